// Command pack makes a release's archives, and prints their checksums:
//
//	pack EPOCH FOLDER.tar.gz FOLDER.zip ...
//
// Each holds the folder of its name, with fixed times, owners and modes. The
// system's tar and zip would give other bytes from one machine to the next.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "pack:", err)
		os.Exit(1)
	}
}

func run(args []string, sums io.Writer) error {
	if len(args) < 2 {
		return errors.New("usage: pack EPOCH ARCHIVE [ARCHIVE...]")
	}
	epoch, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil {
		return err
	}
	for _, name := range args[1:] {
		write, folder := writeTar, strings.TrimSuffix(name, ".tar.gz")
		if folder == name {
			write, folder = writeZip, strings.TrimSuffix(name, ".zip")
		}
		files, err := read(folder)
		if err != nil {
			return err
		}
		var archive bytes.Buffer
		if err := write(&archive, files, time.Unix(epoch, 0).UTC()); err != nil {
			return err
		}
		if err := os.WriteFile(name, archive.Bytes(), 0o666); err != nil {
			return err
		}
		fmt.Fprintf(sums, "%x  %s\n", sha256.Sum256(archive.Bytes()), filepath.Base(name))
	}
	return nil
}

type file struct {
	name string
	mode fs.FileMode
	data []byte
}

// read returns a folder's files in order of name.
func read(folder string) (files []file, err error) {
	parent := os.DirFS(filepath.Dir(folder))
	err = fs.WalkDir(parent, filepath.Base(folder), func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		f := file{name: name, mode: 0o644}
		if strings.TrimSuffix(path.Base(name), ".exe") == "extlock" {
			f.mode = 0o755
		}
		f.data, err = fs.ReadFile(parent, name)
		files = append(files, f)
		return err
	})
	return files, err
}

func writeTar(w io.Writer, files []file, at time.Time) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: at}); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func writeZip(w io.Writer, files []file, at time.Time) error {
	archive := zip.NewWriter(w)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: at}
		header.SetMode(f.mode)
		member, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := member.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
