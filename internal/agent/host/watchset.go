package host

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// A LoadPath is a folder or file that hosts load one kind of extension from.
type LoadPath struct {
	Path          string
	Kind          extlock.Kind
	Scope         extlock.Scope
	Hosts         []string
	File          bool
	NeedsVersion2 bool // a lock of version 1 cannot hold what is there

	risky           []*source
	inWorkingFolder bool
}

// LoadPaths returns every place that any host would load from, existing or
// not, sorted by path. It searches neither the project nor Python's packages.
func (m *Machine) LoadPaths() []LoadPath {
	v, done := m.view()
	defer done()
	sources := append(v.sources(extlock.Project), v.sources(extlock.User)...)
	if rel, ok := below(v.env.Project, v.env.Cwd); ok {
		sources = append(sources, v.nestedAlong(rel)...)
	}
	var paths []LoadPath
	index := map[identity]int{}
	add := func(s *source, kind extlock.Kind) {
		id := identity{kind: kind, path: s.abs}
		i, seen := index[id]
		if !seen {
			i, index[id] = len(paths), len(paths)
			paths = append(paths, LoadPath{Path: s.abs, Kind: kind, Scope: s.scope, File: s.depth == 0 && kind != extlock.Plugin})
			paths[i].NeedsVersion2 = true
		}
		p := &paths[i]
		p.NeedsVersion2 = p.NeedsVersion2 && s.has(version2)
		p.inWorkingFolder = p.inWorkingFolder || s.work == v.env.Project
		if s.risks != nil {
			p.risky = append(p.risky, s)
		}
		if s.scope == extlock.User && v.same(v.env.Project, v.env.Home) {
			p.Scope = s.scope
		}
		if !slices.Contains(p.Hosts, s.by.id) {
			p.Hosts = append(p.Hosts, s.by.id)
		}
	}
	for _, s := range sources {
		if s.has(keysOnly) || s.record != nil && s.record.files != nil {
			continue
		}
		add(s, s.kind)
		if s.has(holdsPlugins) {
			add(s, extlock.Plugin)
		}
	}
	slices.SortFunc(paths, func(a, b LoadPath) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(b.Kind, a.Kind))
	})
	return paths
}

// A WatchSet is every place where a change can alter the inventory.
type WatchSet struct {
	// Loads are [Machine.LoadPaths], and those in the project's subfolders.
	Loads []LoadPath
	// Settings are the files, existing or not, that say where hosts load from.
	Settings []string
	// Searched are the folders in which a new folder may bring a new load path.
	Searched []string
	// Subfolders are the project and those of its folders that are searched, as slash paths in it.
	// A new folder there matters only if [IsSearched] says so, or by its name.
	Subfolders []string
	// Names are those of the files and folders that may bring a new load path to Subfolders.
	Names []string
}

// WatchSet searches the project and Python's packages, as an inventory does.
func (m *Machine) WatchSet() WatchSet {
	r := WatchSet{Loads: m.LoadPaths()}
	v := newView(m.env, m.hosts)
	v.expand()
	for dir := range v.listings {
		if filepath.IsAbs(dir) {
			r.Searched = append(r.Searched, dir)
		}
	}
	r.Subfolders, r.Names = []string{"."}, slices.Clone(boundaries)
	for _, s := range v.nestedIn(func(dir keyedPath) bool {
		r.Subfolders = append(r.Subfolders, dir.path)
		return true
	}) {
		r.Loads = append(r.Loads, LoadPath{Path: s.abs, Kind: s.kind, Scope: s.scope, Hosts: []string{s.by.id},
			File: s.depth == 0 && s.kind != extlock.Plugin})
	}
	for _, s := range v.sources(extlock.Project) {
		first, _, isFolder := strings.Cut(s.path, "/")
		if s.has(nested|nestedInVersion2) && (isFolder || s.kind.Defined()) && !slices.Contains(r.Names, first) {
			r.Names = append(r.Names, first)
		}
	}
	for doc := range v.docs {
		if filepath.IsAbs(doc.path) {
			r.Settings = append(r.Settings, doc.path)
		}
	}
	if !v.searchesSubfolders() {
		r.Subfolders = nil
	}
	return r
}

// InAnyProject reports whether a load path has its name in the project because every project's does.
func (p LoadPath) InAnyProject() bool { return p.inWorkingFolder }

// Deciding returns the settings files that say where hosts load from.
func (m *Machine) Deciding() (files []string) {
	v, done := m.view()
	defer done()
	for _, b := range v.builders {
		files = append(files, b.deciding...)
	}
	return files
}
