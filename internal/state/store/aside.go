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
	// Copy is set for a settings file as it was before an edit: the file itself is still there.
	Copy bool `json:"copy,omitempty"`
}

func (s Store) asideDir() string { return filepath.Join(s.State, "quarantine") }

// newAside writes the record, which has to be there before anything is moved.
func (s Store) newAside(a Aside) (Aside, error) {
	a.Time = time.Now().UTC()
	a.ID = a.Time.Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
	dir := filepath.Join(s.asideDir(), a.ID)
	a.Path = filepath.Join(dir, filepath.Base(a.From))
	return a, errors.Join(os.MkdirAll(dir, 0o700), writeJSON(dir+".json", a))
}

// forget deletes the record of something that is not in the quarantine.
func (s Store) forget(a Aside) {
	dir := filepath.Join(s.asideDir(), a.ID)
	if err := os.Remove(dir); err == nil || errors.Is(err, fs.ErrNotExist) {
		_ = os.Remove(dir + ".json") // a record of nothing is not listed
	}
}

// setAside moves the file or folder at path, which used to be at a.From. Across
// file systems it copies, and leaves the original for the caller to delete.
func (s Store) setAside(path string, a Aside) (Aside, error) {
	a, err := s.newAside(a)
	if err == nil && rename(path, a.Path) != nil {
		err = copyWhole(path, filepath.Dir(a.Path)+".part", a.Path)
	}
	if err != nil {
		s.forget(a)
		return a, fmt.Errorf("cannot set %s aside (it is kept in %s): %w", a.From, path, err)
	}
	return a, nil
}

// rename never replaces anything, and also moves a folder that is read-only.
func rename(from, to string) error {
	in, err := os.Lstat(from)
	if err != nil {
		return err
	}
	// Unlike a rename, a new link fails if the name is taken at that very moment.
	if in.Mode().IsRegular() && os.Link(from, to) == nil {
		if err = os.Remove(from); err != nil {
			_ = os.Remove(to)
		}
		return err
	}
	if _, err := os.Lstat(to); err == nil {
		return &fs.PathError{Op: "move", Path: to, Err: fs.ErrExist}
	}
	err = os.Rename(from, to)
	if errors.Is(err, fs.ErrPermission) && in.IsDir() && os.Chmod(from, in.Mode()|0o700) == nil {
		if err = os.Rename(from, to); err != nil {
			to = from
		}
		_ = os.Chmod(to, in.Mode())
	}
	return err
}

// copyWhole copies by way of a temporary name, so that half a copy is never
// taken for the thing itself.
func copyWhole(from, temp, to string) error {
	err := filepath.WalkDir(from, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		in, err := d.Info()
		switch target := temp + path[len(from):]; {
		case err != nil:
			return err
		case d.IsDir():
			return os.Mkdir(target, in.Mode().Perm()|0o700)
		case d.Type()&fs.ModeSymlink != 0:
			link, err := os.Readlink(path)
			if err != nil {
				return err
			}
			return os.Symlink(link, target)
		case d.Type().IsRegular():
			return copyFile(path, target, in)
		}
		return nil // a FIFO or socket holds no data
	})
	if err == nil {
		err = rename(temp, to)
	}
	if err != nil {
		_ = os.RemoveAll(temp)
	}
	return err
}

func copyFile(from, to string, info fs.FileInfo) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	if err = errors.Join(err, out.Sync(), out.Close()); err == nil {
		// Not every file system keeps these.
		owner := ownerOf(info)
		_ = os.Chown(to, owner.user, owner.group)
		_, _ = os.Chmod(to, info.Mode().Perm()), os.Chtimes(to, time.Time{}, info.ModTime())
	}
	return err
}
