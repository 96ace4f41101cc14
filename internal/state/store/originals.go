package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

func (s Store) originalsFile(dir string) string {
	return filepath.Join(s.scopeDir(dir), "originals.json")
}

// Originals returns hosts' files as they were before protect, by path. Nil is a file that did not exist.
func (s Store) Originals(dir string) (map[string][]byte, error) {
	originals := map[string][]byte{}
	_, err := readJSON(s.originalsFile(dir), &originals)
	return originals, err
}

// KeepOriginal adds a file to the originals, unless they have it.
func (s Store) KeepOriginal(dir, path string, data []byte) error {
	originals, err := s.Originals(dir)
	if _, kept := originals[path]; kept || err != nil {
		return err
	}
	originals[path] = data
	return writeJSON(s.originalsFile(dir), originals)
}

// ForgetOriginals deletes them.
func (s Store) ForgetOriginals(dir string) error {
	if err := os.Remove(s.originalsFile(dir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
