package watch

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Targets say what to watch. All paths are absolute, and none need exist.
type Targets struct {
	// Trees are watched with everything below them, through links too.
	Trees []string
	// Files are watched by name.
	Files []string
	// Folders are watched only for the folders and links that appear in them.
	Folders []string
	// Search is a tree in which only some names matter.
	Search Search
	// Skip are files and folders inside Trees whose changes do not matter.
	Skip []string
	// Anchors are folders that are taken to stay where they are. Nothing above
	// them is watched, and no link in a tree is followed to them or above them.
	Anchors []string
	// Limit is the most folders that one tree may have.
	Limit int
}

// An interest is which changes in one folder matter.
type interest struct {
	info         fs.FileInfo
	all, folders bool
	searched     bool // it is a folder of the [Search]
	names        map[string]bool
}

// A plan is the folders to watch, by their real paths: the system watches a
// folder once, however many links lead to it.
type plan struct {
	dirs     map[string]*interest
	skip     map[string]bool
	anchors  []string
	resolved map[string]string
	search   Search // with its real root
	budget   int
	tooLarge []string
}

func newPlan(t Targets) *plan {
	p := &plan{dirs: map[string]*interest{}, skip: map[string]bool{}, resolved: map[string]string{}}
	for _, dir := range t.Anchors {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			p.anchors = append(p.anchors, resolved)
			p.resolved[dir], p.resolved[resolved] = resolved, resolved
		}
	}
	for _, path := range t.Skip {
		if dir := p.follow(filepath.Dir(path)); dir != "" {
			p.skip[filepath.Join(dir, filepath.Base(path))] = true
		}
	}
	for _, path := range t.Trees {
		p.budget = t.Limit
		p.tree(p.follow(path))
		if p.budget < 0 {
			p.tooLarge = append(p.tooLarge, path)
		}
	}
	for _, path := range t.Files {
		p.follow(path)
	}
	for _, path := range t.Folders {
		if in := p.folder(p.follow(path)); in != nil {
			in.folders = true
		}
	}
	p.addSearch(t.Search, t.Limit)
	return p
}

// folder returns the interest in a real path, or nil if that is no folder.
func (p *plan) folder(dir string) *interest {
	if p.dirs[dir] == nil && dir != "" {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			p.dirs[dir] = &interest{info: info, names: map[string]bool{}}
		}
	}
	return p.dirs[dir]
}

// follow watches each name on the way to path, so that the path is noticed
// however it comes to be. It returns the real path, or "" if there is none.
func (p *plan) follow(path string) string {
	if resolved, ok := p.resolved[path]; ok {
		return resolved
	}
	if filepath.Dir(path) == path {
		return path
	}
	p.resolved[path] = "" // which also ends a loop of links
	dir, name := p.follow(filepath.Dir(path)), filepath.Base(path)
	in := p.folder(dir)
	if in == nil {
		return ""
	}
	in.names[name] = true
	resolved := filepath.Join(dir, name)
	if target, err := os.Readlink(resolved); err == nil {
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		// Cleaning "link/.." gives another place than the system does.
		if actual, err := filepath.EvalSymlinks(resolved); err == nil && actual != p.follow(filepath.Clean(target)) {
			target = actual
		}
		resolved = p.follow(filepath.Clean(target))
	}
	p.resolved[path] = resolved
	return resolved
}

func (p *plan) tree(dir string) {
	in := p.folder(dir)
	if in == nil || in.all {
		return
	}
	in.all = true
	entries, _ := os.ReadDir(dir) // what cannot be read cannot be watched, which is reported then
	for _, e := range entries {
		switch path := filepath.Join(dir, e.Name()); {
		case e.Type().IsRegular() || p.skip[path]:
		case p.budget <= 0:
			p.budget = -1
		case e.IsDir():
			p.budget--
			p.tree(path)
		default:
			p.budget--
			target := p.follow(path)
			if !slices.ContainsFunc(p.anchors, func(anchor string) bool { return within(target, anchor) }) {
				p.tree(target)
			}
		}
	}
}

// matters reports whether a change to path is one that was asked about.
func (p *plan) matters(path string, created bool) bool {
	in := p.dirs[filepath.Dir(path)]
	switch {
	case p.dirs[path] != nil:
		return true
	case in == nil:
		return false
	case in.names[filepath.Base(path)] || in.all && !p.skip[path]:
		return true
	case in.searched && slices.Contains(p.search.Names, filepath.Base(path)):
		return true
	case in.folders && created:
		info, err := os.Lstat(path)
		return err == nil && !info.Mode().IsRegular()
	}
	return false
}

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
