package tree

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// Bundle cuts the extension at dir out of a whole commit or archive, ready to
// be fingerprinted and installed. Anything named .git is left out. A link that
// leaves dir is replaced by its target, which must lie in t. The result is
// within the limits and has passed [Tree.Check].
func (t *Tree) Bundle(dir string, limits extlock.Limits) (*Tree, error) {
	dir = path.Clean(dir)
	top, err := t.resolve(dir, true, ".")
	if err != nil {
		return nil, unsafe(dir, "is a link that %v", err)
	}
	c := cutter{source: t, budget: newBudget(limits)}
	if e, ok := t.Lookup(top); ok {
		err = c.add(path.Base(dir), e)
	} else {
		err = c.copy(top, ".", nil)
	}
	if err != nil {
		return nil, err
	}
	if len(c.entries) == 0 {
		return nil, pathError("open", dir, fs.ErrNotExist)
	}
	bundle := New(c.entries)
	return bundle, bundle.Check()
}

type cutter struct {
	source  *Tree
	budget  *budget
	entries []Entry
}

func (c *cutter) add(name string, e Entry) error {
	e.Path = name
	c.entries = append(c.entries, e)
	return c.budget.spend(name, e.Size)
}

// copy adds the source's folder from under the name to. Open lists the
// folders whose copying led here.
func (c *cutter) copy(from, to string, open []string) error {
	for _, e := range c.source.Sub(from).entries {
		if inGitDir(e.Path) {
			continue
		}
		name, origin := e.Path, ""
		if to != "." {
			name = path.Join(to, e.Path)
		}
		leaves := false
		if e.Link != "" {
			origin = path.Join(from, e.Path)
			_, err := c.source.resolve(origin, true, from)
			leaves = errors.Is(err, errLeaves)
		}
		var err error
		if leaves {
			err = c.inline(name, origin, e.Link, append(open[:len(open):len(open)], from))
		} else {
			err = c.add(name, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// inline adds the target of the link at origin under name.
func (c *cutter) inline(name, origin, link string, open []string) error {
	target, err := c.source.resolve(origin, true, ".")
	switch {
	case errors.Is(err, errLeaves) || inGitDir(target):
		return unsafe(name, "is a link to %s, outside the bundle and its source", link)
	case err != nil || slices.ContainsFunc(open, func(dir string) bool { return contains(target, dir) }):
		return unsafe(name, "is a link to %s, which makes a loop", link)
	}
	if e, ok := c.source.Lookup(target); ok {
		return c.add(name, e)
	}
	if len(c.source.below(target)) == 0 {
		return unsafe(name, "is a link to %s, which its source does not hold", link)
	}
	if err := c.budget.spend(name, 0); err != nil {
		return err
	}
	return c.copy(target, name, open)
}

func inGitDir(p string) bool {
	for part := range strings.SplitSeq(p, "/") {
		if strings.EqualFold(part, ".git") {
			return true
		}
	}
	return false
}
