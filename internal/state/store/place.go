package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

// A Place is somewhere to write, below a folder that the write cannot leave.
type Place struct {
	Root string `json:"root"`
	Rel  string `json:"rel"`
}

// Path returns the place's absolute path.
func (p Place) Path() string { return filepath.Join(p.Root, filepath.FromSlash(p.Rel)) }

// Confine returns the place of an absolute path, and refuses one that links
// lead out of dir or into its .git. The last element is not followed.
func Confine(dir, target string) (Place, error) {
	place := Beside(dir, target)
	inGit := slices.ContainsFunc(strings.Split(place.Rel, "/"), func(s string) bool { return strings.EqualFold(s, ".git") })
	if place.Root != Real(dir) || inGit {
		return Place{}, LinkRefusal(target, place.Path())
	}
	return place, nil
}

// LinkRefusal is the error for a project's path that leads where it may not write.
func LinkRefusal(path, target string) error {
	return &extlock.Refusal{Rule: extlock.RuleUnsafePath,
		Reason: fmt.Sprintf("%s leads through a link to %s, and a project's writes stay among its own files", path, target)}
}

// Beside returns the place of an absolute path in the user's own folders,
// where a link, as to a dotfiles repository, may lead anywhere.
func Beside(dir, target string) Place {
	parent := Real(filepath.Dir(target))
	target = filepath.Join(parent, filepath.Base(target))
	root := Real(dir)
	if _, ok := Within(root, parent); !ok {
		root = filepath.Dir(parent) // files are staged in the root, which no host loads from
	}
	rel, _ := Within(root, target)
	return Place{Root: root, Rel: rel}
}

func perm(e tree.Entry) fs.FileMode {
	if e.Exec {
		return 0o777
	}
	return 0o666
}

// writeTree creates dir with the files of t.
func writeTree(root *os.Root, dir string, t *tree.Tree) error {
	if err := root.Mkdir(dir, 0o777); err != nil {
		return err
	}
	sub, err := root.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer sub.Close()
	made := "."
	for _, e := range t.Entries() {
		if parent := path.Dir(e.Path); parent != made {
			if err := sub.MkdirAll(parent, 0o777); err != nil {
				return err
			}
			made = parent
		}
		if err := writeEntry(sub, e.Path, e); err != nil {
			return err
		}
	}
	return nil
}

func writeEntry(root *os.Root, name string, e tree.Entry) error {
	if e.Link != "" {
		err := root.Symlink(filepath.FromSlash(e.Link), name)
		if err == nil || runtime.GOOS != "windows" {
			return err
		}
		e = tree.Bytes(name, []byte(e.Link)) // as git does where links need a privilege
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm(e))
	if err != nil {
		return err
	}
	return errors.Join(e.CopyTo(f), f.Close())
}

// Mend gives the files in dir the execute bits that exec lists, and deletes
// those that remove lists.
func Mend(dir string, exec map[string]bool, remove []string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, on := range exec {
		in, err := root.Stat(name)
		if err != nil {
			return err
		}
		mode := in.Mode().Perm() &^ 0o111
		if on {
			mode |= mode&0o444>>2 | 0o100
		}
		if err := root.Chmod(name, mode); err != nil {
			return err
		}
	}
	for _, name := range remove {
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		_ = root.Remove(path.Dir(name)) // succeeds only once the folder is empty
	}
	return nil
}
