package main

// These script commands write the files that a script works on.

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

func init() {
	commands["mkskill"] = cmdMkskill
	commands["put"] = cmdPut
	commands["append"] = cmdAppend
	commands["replace"] = replace
	commands["utf16"] = cmdUTF16
	commands["commit"] = cmdCommit
	commands["pack"] = cmdPack
	commands["members"] = cmdMembers
	commands["shared"] = scriptShared
	commands["plant"] = scriptPlant
}

func smallSkill(name string) testserver.Files {
	return testserver.Files{
		"SKILL.md":        "---\nname: " + name + "\ndescription: Fills forms.\n---\nRun scripts/fill.sh.\n",
		"scripts/fill.sh": "#!/bin/sh\necho one\n",
	}
}

// mkskill DIR... writes skills of two files: SKILL.md, and an executable
// scripts/fill.sh that says "echo one".
func cmdMkskill(ts *testscript.TestScript, _ bool, args []string) {
	for _, dir := range args {
		smallSkill(filepath.Base(dir)).Write(testOf(ts), ts.MkAbs(dir))
	}
}

// put FILE TEXT writes a file, and its folders. TEXT may hold Go's escapes.
func cmdPut(ts *testscript.TestScript, _ bool, args []string) {
	name := ts.MkAbs(args[0])
	ts.Check(os.MkdirAll(filepath.Dir(name), 0o777))
	ts.Check(os.WriteFile(name, []byte(unescaped(ts, args[1])), 0o666))
}

// append FILE TEXT adds a line, in which Go's escapes count, to a file.
func cmdAppend(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(ts.ReadFile(args[0])+unescaped(ts, args[1])+"\n"), 0o666))
}

// replace FILE OLD NEW changes every OLD, of which there must be one. Both may
// hold Go's escapes.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	unescape := func(s string) string {
		if plain, err := strconv.Unquote(`"` + strings.ReplaceAll(s, `"`, `\"`) + `"`); err == nil {
			return plain
		}
		return s
	}
	content, old := ts.ReadFile(args[0]), unescape(args[1])
	if !strings.Contains(content, old) {
		ts.Fatalf("%s does not hold %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(content, old, unescape(args[2]))), 0o666))
}

// utf16 FILE saves a file again as Windows PowerShell's ">" would.
func cmdUTF16(ts *testscript.TestScript, _ bool, args []string) {
	data, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+ts.ReadFile(args[0]))))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o666))
}

// commit DIR commits everything in DIR, which becomes a repository if it is
// none, and sets $COMMIT.
func cmdCommit(ts *testscript.TestScript, _ bool, args []string) {
	testenv.Program(testOf(ts), "git")
	git := func(rest ...string) { ts.Check(ts.Exec("git", append([]string{"-C", ts.MkAbs(args[0])}, rest...)...)) }
	if _, err := os.Stat(ts.MkAbs(filepath.Join(args[0], ".git"))); err != nil {
		git("init", "-q", "-b", "main", "--template=")
	}
	git("add", "-A")
	git("commit", "-q", "--allow-empty", "-m", "change")
	git("rev-parse", "HEAD")
	ts.Setenv("COMMIT", strings.TrimSpace(ts.ReadFile("stdout")))
}

// filesIn reads a folder but for .git. An absent one is empty. With modes, an
// executable file's name ends in "*".
func filesIn(dir string, modes bool) (testserver.Files, error) {
	files, fsys := testserver.Files{}, os.DirFS(dir)
	err := fs.WalkDir(fsys, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && d.Name() == ".git":
			return fs.SkipDir
		case d.Type()&fs.ModeSymlink != 0:
			target, err := fs.ReadLink(fsys, name)
			files[name] = "-> " + target
			return err
		case !d.Type().IsRegular():
			return nil
		}
		data, err := fs.ReadFile(fsys, name)
		if info, _ := d.Info(); modes && info != nil && info.Mode()&0o100 != 0 {
			name += "*"
		}
		files[name] = string(data)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) && len(files) == 0 {
		err = nil
	}
	return files, err
}

func scriptFiles(ts *testscript.TestScript, dir string, modes bool) testserver.Files {
	files, err := filesIn(ts.MkAbs(dir), modes)
	ts.Check(err)
	return files
}

// pack DIR FILE makes a zip, or else a gzipped tar, of what DIR holds.
func cmdPack(ts *testscript.TestScript, _ bool, args []string) {
	files := scriptFiles(ts, args[0], false)
	data := files.TarGz()
	if strings.HasSuffix(args[1], ".zip") {
		data = files.Zip()
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), data, 0o666))
}

// members FILE MEMBER... makes an archive of a SKILL.md and then exactly these
// members: NAME, NAME:link:TARGET, NAME:zeros:COUNT, and for a tar
// NAME:hardlink:TARGET, NAME:fifo and NAME:device.
func cmdMembers(ts *testscript.TestScript, _ bool, args []string) {
	var tarred, zipped bytes.Buffer
	gz := gzip.NewWriter(&tarred)
	tw, zw := tar.NewWriter(gz), zip.NewWriter(&zipped)
	for _, member := range append([]string{"SKILL.md"}, args[1:]...) {
		f := strings.SplitN(unescaped(ts, member)+"::", ":", 4)
		h, body := &tar.Header{Name: f[0], Mode: 0o644}, ""
		switch f[1] {
		case "":
			body = smallSkill("pdf")["SKILL.md"]
		case "zeros":
			body = strings.Repeat("\x00", scriptInt(ts, f[2]))
		default:
			types := map[string]byte{"link": tar.TypeSymlink, "hardlink": tar.TypeLink, "fifo": tar.TypeFifo, "device": tar.TypeChar}
			h.Typeflag, h.Linkname = types[f[1]], f[2]
		}
		h.Size = int64(len(body))
		ts.Check(tw.WriteHeader(h))
		zh := &zip.FileHeader{Name: h.Name, Method: zip.Deflate}
		zh.SetMode(h.FileInfo().Mode())
		w, err := zw.CreateHeader(zh)
		ts.Check(err)
		_, err = io.WriteString(w, body+h.Linkname)
		ts.Check(err)
		_, err = io.WriteString(tw, body)
		ts.Check(err)
	}
	ts.Check(errors.Join(tw.Close(), gz.Close(), zw.Close()))
	if strings.HasSuffix(args[0], ".zip") {
		tarred = zipped
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), tarred.Bytes(), 0o666))
}

// shared copies the real signed data to $WORK/vectors, and sets $V to that.
// shared TARBALL copies a real npm package to the working folder instead.
func scriptShared(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) > 0 {
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(ts.ReadFile(testenv.Package(testOf(ts), args[0]))), 0o600))
		return
	}
	dir := filepath.Join(ts.Getenv("WORK"), "vectors")
	ts.Check(os.CopyFS(dir, os.DirFS(testenv.Shared(testOf(ts), "vectors"))))
	ts.Setenv("V", dir)
}

// plant FILE... puts made-up credentials in place of @GITHUB@, @SLACK@, @AWS@ and
// @RANDOM@, which has no known shape. $PLANTED matches a part of any of them.
func scriptPlant(ts *testscript.TestScript, _ bool, args []string) {
	const body = "q8Zr2LmX0vTb7YwK4nHsD6fJ1cPe9GuA3oRi"
	fill := strings.NewReplacer("@GITHUB@", "ghp"+"_"+body, "@SLACK@", "xoxb"+"-2847193650-8273645190-"+body[:24],
		"@AWS@", "AKIA"+strings.ToUpper(body[4:20]), "@RANDOM@", body[:28])
	for _, name := range args {
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(fill.Replace(ts.ReadFile(name))), 0o600))
	}
	ts.Setenv("PLANTED", "(?i)"+body[6:16])
}
