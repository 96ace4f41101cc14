package mount

import (
	"os"
	slashed "path" // filepath would delay a helper's start
	"strings"
)

// A Walker follows paths as the kernel does. It reads each link once, so it serves for one moment.
type Walker struct {
	links   map[string]string
	missing map[string]bool // nothing below one of these needs a look
}

// Link returns what a link says, or "" for anything else.
func (w *Walker) Link(path string) string {
	leads, known := w.links[path]
	if known {
		return leads
	}
	if w.links == nil {
		w.links, w.missing = map[string]string{}, map[string]bool{}
	}
	err := os.ErrNotExist
	if !w.missing[slashed.Dir(path)] {
		leads, err = os.Readlink(path)
	}
	w.links[path], w.missing[path] = leads, os.IsNotExist(err)
	return leads
}

// Walk returns where a path leads, whether that exists or not, and every folder and link on the way there.
func (w *Walker) Walk(path string) (target string, way []string) {
	const maxLinks = 40
	target, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		if target != "/" && rest[0] != "" {
			way = append(way, target)
		}
		next := slashed.Join(target, rest[0])
		rest = rest[1:]
		leads := w.Link(next)
		if leads == "" || links == maxLinks {
			target = next
			continue
		}
		links, way, rest = links+1, append(way, next), append(strings.Split(leads, "/"), rest...)
		if slashed.IsAbs(leads) {
			target = "/"
		}
	}
	return target, way
}

// Walk is [Walker.Walk] for a single path.
func Walk(path string) (target string, way []string) { return new(Walker).Walk(path) }
