package tree

import (
	"io"
	"io/fs"

	"github.com/extlock/extlock"
)

// From lists any file system as a tree, following no link. A tree is returned
// as it is. Public packages take an [fs.FS], and this is their way in.
func From(fsys fs.FS, limits extlock.Limits) (*Tree, error) {
	if t, ok := fsys.(*Tree); ok {
		return t, nil
	}
	var entries []Entry
	budget := newBudget(limits)
	err := fs.WalkDir(fsys, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case name == ".git" && d.IsDir():
			return fs.SkipDir
		case name == ".git":
			return nil
		case d.IsDir():
			return budget.spend(name, 0)
		}
		e, err := entryIn(fsys, name, d)
		if err != nil {
			return err
		}
		entries = append(entries, e)
		return budget.spend(name, e.Size)
	})
	if err != nil {
		return nil, err
	}
	return New(entries), nil
}

func entryIn(fsys fs.FS, name string, d fs.DirEntry) (Entry, error) {
	if d.Type()&fs.ModeSymlink != 0 {
		target, err := fs.ReadLink(fsys, name)
		return Entry{Path: name, Link: target}, err
	}
	if !d.Type().IsRegular() {
		return Entry{Path: name, Special: true}, nil
	}
	in, err := d.Info()
	if err != nil {
		return Entry{}, err
	}
	open := func() (io.ReadCloser, error) { return fsys.Open(name) }
	return Entry{Path: name, Size: in.Size(), Exec: in.Mode()&0o100 != 0, Open: open}, nil
}
