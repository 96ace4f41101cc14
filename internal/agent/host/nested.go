package host

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// nestedDepth is how far below the project's top a subfolder's own sources
// are looked for.
const nestedDepth = 4

// searched reports whether a subfolder may hold sources. Those that hold
// dependencies or build output differ between checkouts, and are large.
func searched(name string) bool {
	switch name {
	case "node_modules", "apm_modules", "vendor", "venv", "site-packages", "__pycache__", "target", "build", "dist", "out":
		return false
	}
	return name != "" && name[0] != '.'
}

// IsSearched reports whether a subfolder, as a slash path in the project, is searched if its parent is.
func IsSearched(rel string) bool {
	return strings.Count(rel, "/") < nestedDepth && searched(path.Base(rel))
}

// boundaries mark a folder as another project's.
var boundaries = []string{".git", "extlock.lock", "extlock.toml"}

func (v *view) searchesSubfolders() bool {
	top := v.project().abs
	return top != "" && !v.same(top, v.env.Home) && filepath.Dir(top) != top
}

// under returns a project source as it applies to a subfolder.
func (s *source) under(dir keyedPath) *source {
	moved := *s
	moved.keyedPath, moved.rank = dir.join(s.path), 0
	if s.has(nestedInVersion2) { // a host reads it when it starts in that folder
		moved.work, moved.traits = dir.abs, s.traits|version2
	}
	return &moved
}

// nestedSources finds the sources in the project's subfolders. It leaves out
// other repositories and folders with a lock of their own, and never searches
// a home folder.
func (v *view) nestedSources() []*source { return v.nestedIn(func(keyedPath) bool { return true }) }

// nestedToward finds those of the subfolders on the way to some folders.
func (v *view) nestedToward(folders []string) []*source {
	var ways []string
	for _, folder := range folders {
		if rel, ok := below(v.real(v.env.Project), v.real(folder)); ok {
			ways = append(ways, strings.ToLower(rel)+"/") // some file systems ignore case
		}
	}
	return v.nestedIn(func(dir keyedPath) bool {
		return slices.ContainsFunc(ways, func(way string) bool { return strings.HasPrefix(way, strings.ToLower(dir.path)+"/") })
	})
}

func (v *view) nestedIn(enter func(dir keyedPath) bool) []*source {
	top := v.project()
	if !v.searchesSubfolders() {
		return nil
	}
	onlyAtTop := func(s *source) bool { return !s.has(nested | nestedInVersion2) }
	patterns := slices.DeleteFunc(slices.Clone(v.sources(extlock.Project)), onlyAtTop)
	var found []*source
	budget := v.env.Limits.Entries
	var walk func(dir keyedPath, depth int)
	walk = func(dir keyedPath, depth int) {
		entries, _ := v.listing(dir.abs) // a host cannot load from there either
		has := func(name string) bool {
			_, ok := find(entries, name)
			return ok
		}
		if depth > 0 {
			if slices.ContainsFunc(boundaries, has) || dir.abs == v.env.Home {
				return
			}
			for _, s := range patterns {
				if first, _, _ := strings.Cut(s.path, "/"); has(first) {
					found = append(found, s.under(dir))
				}
			}
		}
		for _, e := range entries {
			if depth == nestedDepth || !e.IsDir() || !searched(e.Name()) || budget < 0 {
				continue
			}
			if sub := dir.join(e.Name()); enter(sub) {
				if budget--; budget >= 0 {
					walk(sub, depth+1)
				}
			}
		}
	}
	walk(top, 0)
	if budget < 0 {
		v.fail(top,
			fmt.Errorf("has more than %d folders (limits.entries), and the rest were not searched for skills", v.env.Limits.Entries))
	}
	return found
}

// nestedAlong returns the sources that the subfolders on a path could hold.
func (v *view) nestedAlong(rel string) []*source {
	var found []*source
	dir, all := v.project(), v.sources(extlock.Project)
	for i, name := range strings.Split(rel, "/") {
		if i == nestedDepth || !searched(name) {
			break
		}
		dir = dir.join(name)
		for _, s := range all {
			if s.has(nested | nestedInVersion2) {
				found = append(found, s.under(dir))
			}
		}
	}
	return found
}
