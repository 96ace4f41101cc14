package tree

import (
	"errors"
	"path"
	"strings"
)

// maxHops is the number of links that Linux follows in one lookup.
const maxHops = 40

var (
	errLeaves = errors.New("leaves the tree")
	errLoop   = errors.New("loops")
)

// resolve follows the links in name one component at a time, as a kernel
// does: "a/.." is not "." when a is a link. It fails if any step goes above
// the folder top, in which name must lie. The result need not exist.
func (t *Tree) resolve(name string, followLast bool, top string) (string, error) {
	at, hops := ".", 0
	for todo := strings.Split(name, "/"); len(todo) > 0; {
		part := todo[0]
		todo = todo[1:]
		if part == ".." && at == top {
			return "", errLeaves
		}
		next := path.Join(at, part)
		e, _ := t.Lookup(next)
		if e.Link == "" || len(todo) == 0 && !followLast {
			at = next
			continue
		}
		hops++
		if hops > maxHops {
			return "", errLoop
		}
		if absolute(e.Link) {
			return "", errLeaves
		}
		// Windows reads a backslash in a target as a separator.
		todo = append(strings.Split(strings.ReplaceAll(e.Link, `\`, "/"), "/"), todo...)
	}
	return at, nil
}

// absolute reports whether p is absolute on any system.
func absolute(p string) bool {
	return strings.HasPrefix(p, "/") || strings.HasPrefix(p, `\`) || len(p) > 1 && p[1] == ':'
}

// contains reports whether p is dir or lies below it.
func contains(dir, p string) bool {
	return dir == "." || p == dir || strings.HasPrefix(p, dir+"/")
}
