package tree

import (
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/extlock/extlock"
)

// Dir lists a folder on disk, without its own .git. Root may be a link, or a
// lone file, which gives a tree of that file. No link below root is followed.
// Skip, if not nil, leaves out a file or a whole folder.
//
// The tree is a live view: see [Tree.Freeze]. It has not passed [Tree.Check],
// so that a caller can still compare it with a record.
func Dir(root string, limits extlock.Limits, skip func(path string, dir bool) bool) (*Tree, error) {
	in, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	w := walker{budget: newBudget(limits), skip: skip}
	if in.IsDir() {
		err = w.walk(root, ".")
	} else {
		err = w.add(root, filepath.Base(root), in)
	}
	if err != nil {
		return nil, err
	}
	return New(w.entries), nil
}

type walker struct {
	budget  *budget
	skip    func(path string, dir bool) bool
	entries []Entry
}

func (w *walker) walk(dir, rel string) error {
	list, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, d := range list {
		name, full := path.Join(rel, d.Name()), dir+string(filepath.Separator)+d.Name()
		if name == ".git" || w.skip != nil && w.skip(name, d.IsDir()) {
			continue
		}
		if err := w.visit(full, name, d); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) visit(full, name string, d fs.DirEntry) error {
	if d.IsDir() {
		if err := w.budget.spend(name, 0); err != nil {
			return err
		}
		return w.walk(full, name)
	}
	in, err := d.Info()
	if err != nil {
		return err
	}
	return w.add(full, name, in)
}

func (w *walker) add(full, name string, in fs.FileInfo) error {
	e := Entry{Path: name}
	switch mode := in.Mode(); {
	case mode.IsRegular():
		e.Size, e.Exec = in.Size(), mode&0o100 != 0
		e.Open = func() (io.ReadCloser, error) { return open(full) }
	case mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(full)
		if err != nil {
			return err
		}
		e.Link = filepath.ToSlash(target)
	default:
		e.Special = true
	}
	w.entries = append(w.entries, e)
	return w.budget.spend(name, e.Size)
}
