package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// HandOver notes that a server now runs from the tree in dir. If it last ran
// from another, the files that it made there are copied over, and none is
// overwritten.
func (s Store) HandOver(scope, key, dir string, made func(name string) bool) error {
	record := filepath.Join(s.scopeDir(scope), fmt.Sprintf("tree-%.12x.json", sha256.Sum256([]byte(key))))
	var last string
	if _, err := readJSON(record, &last); err != nil || last == dir {
		return err
	}
	if _, err := os.Stat(last); err == nil {
		if err := copyMade(last, dir, made); err != nil {
			return fmt.Errorf("cannot bring the server's own files over from %s: %w", last, err)
		}
	}
	return writeJSON(record, dir)
}

func copyMade(from, to string, made func(name string) bool) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() || !made(name) {
			return err
		}
		target := filepath.Join(to, name)
		if _, err := os.Lstat(target); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		info, err := d.Info()
		if err == nil {
			err = os.MkdirAll(filepath.Dir(target), 0o777)
		}
		if err != nil {
			return err
		}
		return copyFile(filepath.Join(from, name), target, info)
	})
}
