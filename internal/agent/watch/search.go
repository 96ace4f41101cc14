package watch

import (
	"os"
	"path/filepath"
	"slices"
)

// A Search is a tree in which only some names matter. The watcher itself follows
// the folders that come and go in it, so those make no batch.
type Search struct {
	Root string
	// Folders are those that it has now, as slash paths below Root. None is a link.
	Folders []string
	Names   []string
	// Enter reports whether a new folder in one of them belongs to it.
	Enter func(rel string) bool

	room int // how many more folders it may have
}

func (p *plan) addSearch(s Search, limit int) {
	if len(s.Folders) == 0 {
		return
	}
	if s.Root, s.room = p.follow(s.Root), limit-len(s.Folders); s.Root == "" {
		return
	}
	p.search = s
	for _, rel := range s.Folders {
		if in := p.folder(filepath.Join(s.Root, filepath.FromSlash(rel))); in != nil {
			in.searched = true
		}
	}
}

// onlySearched reports whether a path could be a folder of the search, and matters for nothing else.
func (p *plan) onlySearched(path string) bool {
	parent, own, name := p.dirs[filepath.Dir(path)], p.dirs[path], filepath.Base(path)
	if parent == nil || !parent.searched || parent.all || parent.folders || parent.names[name] || slices.Contains(p.search.Names, name) {
		return false
	}
	rel, _ := filepath.Rel(p.search.Root, path) // its parent is in the search
	return p.search.Enter(filepath.ToSlash(rel)) && (own == nil || !own.all && !own.folders && len(own.names) == 0)
}

// followSearch brings the plan up to date with what has come and gone in the search.
func (w *Watcher) followSearch() {
	w.mu.Lock()
	visits := w.visits
	w.visits = map[string]bool{}
	w.mu.Unlock()
	for path := range visits {
		if !w.visit(path) {
			w.mu.Lock()
			w.batch.add(path)
			w.mu.Unlock()
		}
	}
}

// visit watches a new folder and those in it, or forgets one that is gone.
// It returns false if what is there has to be looked at.
func (w *Watcher) visit(dir string) bool {
	w.mu.Lock()
	p := w.plan
	quiet := p.onlySearched(dir)
	if quiet && p.dirs[dir] != nil {
		delete(p.dirs, dir)
		p.search.room++
	}
	var in *interest
	if quiet {
		if in = p.folder(dir); in != nil {
			in.searched = true
			p.search.room--
		}
	}
	w.mu.Unlock()
	if in == nil {
		return quiet || p.dirs[filepath.Dir(dir)] == nil // a parent that is gone took it along
	}
	// It is watched before it is listed, so that nothing can arrive between the two.
	if p.search.room < 0 || w.system.Add(dir) != nil {
		return false
	}
	entries, err := os.ReadDir(dir)
	return err == nil && !slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		path := filepath.Join(dir, e.Name())
		return slices.Contains(p.search.Names, e.Name()) || e.IsDir() && p.onlySearched(path) && !w.visit(path)
	})
}
