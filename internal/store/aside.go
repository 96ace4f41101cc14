package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// An Aside is something that was taken out of a host's reach, and kept.
type Aside struct {
	ID     string    `json:"id"`
	From   string    `json:"from"` // where it was
	Path   string    `json:"path"` // where it is
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
}

func (s Store) asideDir() string { return filepath.Join(s.State, "quarantine") }

// setAside moves the file or folder at path, which used to be at from.
func (s Store) setAside(path, from, reason string) (Aside, error) {
	a := Aside{From: from, Reason: reason, Time: time.Now().UTC()}
	a.ID = a.Time.Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
	dir := filepath.Join(s.asideDir(), a.ID)
	a.Path = filepath.Join(dir, filepath.Base(from))
	err := errors.Join(os.MkdirAll(dir, 0o700), writeJSON(dir+".json", a))
	if err == nil {
		err = move(path, a.Path)
	}
	if err != nil {
		_, _ = os.RemoveAll(dir), os.Remove(dir+".json")
		return a, fmt.Errorf("cannot set %s aside (it is kept in %s): %w", from, path, err)
	}
	return a, nil
}

// move renames, or copies where the two paths are on different file systems.
// After a copy the original is left for the caller to delete.
func move(from, to string) error {
	if os.Rename(from, to) == nil {
		return nil
	}
	return filepath.WalkDir(from, func(path string, d fs.DirEntry, err error) error {
		target := to + path[len(from):]
		switch {
		case err != nil:
			return err
		case d.IsDir():
			return os.Mkdir(target, 0o777)
		case d.Type()&fs.ModeSymlink != 0:
			link, err := os.Readlink(path)
			if err != nil {
				return err
			}
			return os.Symlink(link, target)
		case d.Type().IsRegular():
			return copyFile(path, target)
		}
		return nil // a FIFO or socket holds no data
	})
}

func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Sync(), out.Close())
}
