// Command pack makes the files of a release, and their checksums:
//
//	pack VERSION EPOCH OUT FOLDER...
//
// Each FOLDER is named extlock_VERSION_OS_ARCH, and holds that platform's binary,
// licence, man pages and completions. It becomes an archive, an npm package and a
// wheel. Beside those come the npm launcher and a Homebrew formula.
//
// Times, owners and modes are fixed. The tools of the system, npm and Python
// would give other bytes from one machine to the next.
package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// What every package says of itself.
const (
	homepage = "https://github.com/extlock/extlock"
	summary  = "Lockfile and gate for the skills, plugins and MCP servers of AI agents"
	licence  = "Apache-2.0"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "pack:", err)
		os.Exit(1)
	}
}

// A release is the files of one version while they are being written.
type release struct {
	version string // without its v
	time    time.Time
	out     string
	sums    map[string][sha256.Size]byte // by the file's name
}

// A build is one platform's folder.
type build struct {
	folder, os, arch string
	files            []file // in order of name
	program, licence file
}

func run(args []string) error {
	if len(args) < 4 {
		return errors.New("usage: pack VERSION EPOCH OUT FOLDER [FOLDER...]")
	}
	epoch, err := strconv.ParseInt(args[1], 10, 64)
	if err != nil {
		return err
	}
	r := release{strings.TrimPrefix(args[0], "v"), time.Unix(epoch, 0).UTC(), args[2], map[string][sha256.Size]byte{}}
	var builds []build
	for _, folder := range args[3:] {
		b, err := readBuild(folder)
		if err != nil {
			return err
		}
		if err := errors.Join(r.archive(b), r.npmPlatform(b), r.wheel(b)); err != nil {
			return err
		}
		b.files, b.program = nil, file{}
		builds = append(builds, b)
	}
	if err := errors.Join(r.npmLauncher(builds), r.formula(builds)); err != nil {
		return err
	}
	var list strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r.sums)) {
		fmt.Fprintf(&list, "%x  %s\n", r.sums[name], name)
	}
	return r.write("checksums.txt", []byte(list.String()), nil)
}

func readBuild(folder string) (build, error) {
	b := build{folder: filepath.Base(folder)}
	words := strings.Split(b.folder, "_")
	if len(words) != 4 {
		return b, fmt.Errorf("%s is not named extlock_VERSION_OS_ARCH", folder)
	}
	b.os, b.arch = words[2], words[3]
	root := os.DirFS(folder)
	err := fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		f := file{name: name, executable: strings.TrimSuffix(name, ".exe") == "extlock"}
		f.data, err = fs.ReadFile(root, name)
		if f.executable {
			b.program = f
		} else if name == "LICENSE" {
			b.licence = f
		}
		b.files = append(b.files, f)
		return err
	})
	if err == nil && (b.program.name == "" || b.licence.name == "") {
		err = fmt.Errorf("%s lacks the program or its licence", folder)
	}
	return b, err
}

// write saves a file of the release, unless making it has failed.
func (r release) write(name string, data []byte, err error) error {
	if err != nil {
		return err
	}
	r.sums[name] = sha256.Sum256(data)
	return os.WriteFile(filepath.Join(r.out, name), data, 0o666)
}

func (b build) archiveName() string {
	if b.os == "windows" {
		return b.folder + ".zip"
	}
	return b.folder + ".tar.gz"
}

func (r release) archive(b build) error {
	pack := tarball
	if b.os == "windows" {
		pack = zipped
	}
	data, err := pack(below(b.folder, b.files...), r.time)
	return r.write(b.archiveName(), data, err)
}
