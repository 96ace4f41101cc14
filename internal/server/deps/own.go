package deps

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/extlock/extlock"
)

// A server does not run from the tree in the cache, which every project shares,
// but from its own copy in [Options.OwnDir]. The copy's files are hard links, so
// it takes no space and needs no second hashing. What the server writes beside
// its code thus belongs to one project, and outlives the cache.
//
// OwnDir holds
//
//	KEY/     a copy, named by its tree and by what is mutable in it
//	KEY.from the path of that tree
//	last     the path of the copy that has the server's data
const (
	lastFile    = "last"
	fromSuffix  = ".from"
	shippedFile = "extlock-shipped" // in a copy, the names of the files that came from the tree
)

// ownPath returns where a server's copy of a tree belongs.
func (o Options) ownPath(shared string) string {
	identity := fmt.Appendf(nil, "%q", append([]string{filepath.Base(shared)}, o.Mutable...))
	return filepath.Join(o.OwnDir, fmt.Sprintf("%.6x", sha256.Sum256(identity)))
}

// TreesOf returns the trees in the cache that a server's [Options.OwnDir] has copies of, or is about to have.
func TreesOf(ownDir string) (trees []string) {
	entries, _ := os.ReadDir(ownDir) // absent before the first start
	for _, e := range entries {
		if tree, err := os.ReadFile(filepath.Join(ownDir, e.Name())); err == nil && filepath.Ext(e.Name()) == fromSuffix {
			trees = append(trees, string(tree))
		}
	}
	return trees
}

// Prepare builds the tree in the cache, and leaves the server's copy for [Ensure] to make.
func Prepare(ctx context.Context, o Options, packages []extlock.Package) error {
	ownDir := o.OwnDir
	o.OwnDir = ""
	shared, err := Ensure(ctx, o, packages)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(ownDir, 0o700), os.WriteFile(filepath.Join(ownDir, "next"+fromSuffix), []byte(shared), 0o600))
}

func (o Options) lastCopy() string {
	last, _ := os.ReadFile(filepath.Join(o.OwnDir, lastFile)) // absent before the first start
	return string(last)
}

func (o Options) setLastCopy(dir string) error {
	file := filepath.Join(o.OwnDir, lastFile)
	if err := os.WriteFile(file+".new", []byte(dir), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// Moved notes that the folder of an [EditedError] now lies elsewhere. If it has
// the server's data, the next copy takes that from there.
func Moved(o Options, from, to string) error {
	if o.lastCopy() != from {
		return nil
	}
	return o.setLastCopy(to)
}

// ensureOwn makes the server's copy of a checked tree, with the data of the copy before it.
func (o Options) ensureOwn(ctx context.Context, p *plan, shared, own string) error {
	current := func() bool { return o.lastCopy() == own && exists(own) }
	if current() {
		return nil
	}
	unlock, err := lockFolder(ctx, filepath.Join(o.OwnDir, lastFile))
	if err != nil {
		return err
	}
	defer unlock()
	if current() {
		return nil
	}
	stage, last := own+".new", o.lastCopy()
	if err := os.RemoveAll(stage); err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	if err := o.copyTree(p, shared, stage); err != nil {
		return fmt.Errorf("cannot make the server's copy of its tree: %w", err)
	}
	from := cmp.Or(last, o.FormerTree)
	taken, err := o.takeData(p, from, stage)
	if err != nil {
		return fmt.Errorf("cannot bring the server's own files over from %s: %w", from, err)
	}
	// A copy that is there, and is not the last, has only older data.
	if err := errors.Join(os.RemoveAll(own), os.WriteFile(own+fromSuffix, []byte(shared), 0o600)); err != nil {
		return err
	}
	if err := os.Rename(stage, own); err != nil {
		return err
	}
	if err := o.setLastCopy(own); err != nil {
		return err
	}
	if last == "" {
		for _, name := range taken { // in the cache, they would have another project's server refused
			os.Remove(filepath.Join(from, name))
		}
	}
	o.pruneCopies(own, last)
	return nil
}

// pruneCopies keeps the copy before the present one too, since a server may still run from it.
func (o Options) pruneCopies(own, last string) {
	entries, _ := os.ReadDir(o.OwnDir) // what is left costs only space
	for _, e := range entries {
		if dir := filepath.Join(o.OwnDir, e.Name()); e.IsDir() && dir != own && dir != last {
			os.RemoveAll(dir)
			os.Remove(dir + fromSuffix)
		}
	}
}

func (o Options) copyTree(p *plan, shared, stage string) error {
	var shipped strings.Builder
	err := fs.WalkDir(os.DirFS(shared), ".", func(name string, e fs.DirEntry, err error) error {
		from, to := filepath.Join(shared, name), filepath.Join(stage, name)
		switch {
		case err != nil:
			return err
		case e.IsDir() && (p.folders()[name] || p.loose(name)):
			return os.Mkdir(to, 0o700)
		case e.IsDir():
			return fs.SkipDir
		case p.items[name] == nil && !p.loose(name):
			return nil
		}
		shipped.WriteString(name + "\n")
		if e.Type() == fs.ModeSymlink {
			target, err := os.Readlink(from)
			return cmp.Or(err, os.Symlink(target, to))
		}
		if isStore(name) || mutableSet(o.Mutable).mayChange(name) { // a write through a link would reach the shared tree
			return copyFile(from, to)
		}
		return linkFile(from, to)
	})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(stage, shippedFile), []byte(shipped.String()), 0o600)
}

// takeData links into a new copy what the server wrote into an old one, and returns the names of the files that it added.
func (o Options) takeData(p *plan, from, stage string) (added []string, err error) {
	if from == "" || !exists(from) {
		return nil, nil
	}
	list, listErr := os.ReadFile(filepath.Join(from, shippedFile))
	isCopy, shipped := listErr == nil, map[string]bool{}
	for name := range strings.SplitSeq(string(list), "\n") {
		shipped[name] = true
	}
	mutable := mutableSet(o.Mutable)
	err = fs.WalkDir(os.DirFS(from), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() {
			return err
		}
		to := filepath.Join(stage, name)
		switch {
		case p.items[name] != nil || shipped[name]:
			if !isCopy || !mutable.mayChange(name) {
				return nil
			}
		case mutable.covers(name) || isCopy && p.isData(name) && p.takesFolder(path.Dir(name)) && !executable(e):
			added = append(added, name)
		default:
			return nil
		}
		if p.items[name] == nil && !mutable.covers(name) && !p.takesFolder(path.Dir(name)) {
			return nil // its package has left the tree
		}
		os.Remove(to) // the server's own version of a shipped file wins
		if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
			return err
		}
		return linkFile(filepath.Join(from, name), to)
	})
	return added, err
}

// takesFolder reports whether a folder is in the plan, or is one that a server may make.
func (p *plan) takesFolder(name string) bool {
	for ; !p.folders()[name]; name = path.Dir(name) {
		if !mayHoldData(name) {
			return false
		}
	}
	return true
}

// linkFile makes a hard link, or a copy where the file system cannot.
func linkFile(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	return copyFile(from, to)
}

func copyFile(from, to string) error {
	in, _, err := openRegular(from)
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
	return errors.Join(err, out.Close())
}
