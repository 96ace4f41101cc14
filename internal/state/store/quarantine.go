package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Staged reports whether path lies in one of extlock's temporary folders.
func Staged(path string) bool {
	return strings.Contains(path, string(filepath.Separator)+stagePrefix)
}

// held is where something waits beside its old place while it is copied to
// another file system. It stays there, and is listed, if the copy is cut short.
func (a Aside) held() string {
	return filepath.Join(filepath.Dir(a.From), stagePrefix+a.ID, filepath.Base(a.From))
}

// Quarantine takes the file, folder or link at path away in one step. If only
// what follows that step fails, the error comes with an Aside that has an ID.
func (s Store) Quarantine(path, reason string) (Aside, error) {
	a, err := s.newAside(Aside{From: path, Reason: reason})
	if err == nil && rename(path, a.Path) == nil {
		return a, nil
	}
	held := a.held()
	defer os.Remove(filepath.Dir(held)) // succeeds only once it is empty
	if err == nil {
		err = os.Mkdir(filepath.Dir(held), 0o700)
	}
	if err == nil {
		err = rename(path, held)
	}
	if err != nil {
		s.forget(a)
		return Aside{}, err
	}
	before := stamps(held)
	if err := copyWhole(held, filepath.Dir(a.Path)+".part", a.Path); err != nil {
		a.Path = held
		return a, fmt.Errorf("it is kept in %s, since it could not be copied: %w", held, err)
	}
	if err := deleteUnchanged(before); err != nil {
		return a, fmt.Errorf("part of it is also left in %s: %w", held, err)
	}
	return a, nil
}

type stamp struct {
	path string
	fs.FileInfo
}

func stamps(root string) []stamp {
	var all []stamp
	_ = filepath.Walk(root, func(path string, in fs.FileInfo, err error) error { // the copy meets the same error
		if err == nil {
			all = append(all, stamp{path, in})
		}
		return err
	})
	return all
}

// deleteUnchanged deletes the original of a copy, but nothing that a program
// which still has it open wrote in the meantime.
func deleteUnchanged(before []stamp) error {
	for _, s := range before {
		if s.IsDir() {
			_ = os.Chmod(s.path, s.Mode()|0o700) // if it matters, the removal says so
		}
	}
	var first error
	for _, s := range slices.Backward(before) {
		now, err := os.Lstat(s.path)
		if err == nil && (s.IsDir() || now.Size() == s.Size() && now.ModTime().Equal(s.ModTime())) {
			first = cmp.Or(first, os.Remove(s.path))
		} else if err == nil {
			first = cmp.Or(first, errors.New("it was written to while it was copied"))
		}
	}
	return first
}

// Asides lists what is kept, oldest first. One whose record is lost has no From.
func (s Store) Asides() ([]Aside, error) {
	entries, err := os.ReadDir(s.asideDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []Aside
	for _, e := range entries {
		if !e.IsDir() || filepath.Ext(e.Name()) != "" {
			continue
		}
		dir := filepath.Join(s.asideDir(), e.Name())
		var a Aside
		if _, err := readJSON(dir+".json", &a); err != nil || !filepath.IsAbs(a.From) {
			a = Aside{Reason: "its record cannot be read"}
		}
		a.ID = e.Name()
		if kept, _ := os.ReadDir(dir); len(kept) > 0 {
			a.Path = filepath.Join(dir, kept[0].Name())
		} else if _, err := os.Lstat(a.held()); err == nil && a.From != "" {
			a.Path = a.held()
		} else {
			continue // the move never began, or it was put back
		}
		all = append(all, a)
	}
	slices.SortStableFunc(all, func(a, b Aside) int { return a.Time.Compare(b.Time) })
	return all, nil
}

// Restore moves something out of the quarantine. If anything is at to, it
// fails with [fs.ErrExist].
func (s Store) Restore(a Aside, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	err := rename(a.Path, to)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		stage := filepath.Join(filepath.Dir(to), stagePrefix+a.ID+"-back")
		defer os.Remove(stage)
		// What is there is half a copy, from a run that was killed.
		if err = errors.Join(os.RemoveAll(stage), os.Mkdir(stage, 0o700)); err == nil {
			err = copyWhole(a.Path, filepath.Join(stage, "new"), to)
		}
		// It leaves the list in one step, so that what is listed is always whole.
		if spent := filepath.Dir(a.Path) + ".spent"; err == nil && os.Rename(filepath.Dir(a.Path), spent) == nil {
			_ = deleteUnchanged(stamps(spent))
		}
	}
	if err != nil {
		return err
	}
	if a.Path == a.held() {
		_, _ = os.Remove(filepath.Dir(a.Path)), os.RemoveAll(filepath.Join(s.asideDir(), a.ID+".part"))
	}
	s.forget(a)
	return nil
}
