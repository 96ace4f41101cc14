package host

import (
	"path/filepath"

	"github.com/extlock/extlock"
)

// A Reach is every place where a change can alter the inventory.
type Reach struct {
	// Loads are [Machine.LoadPaths], and those in the project's subfolders.
	Loads []LoadPath
	// Settings are the files, existing or not, that say where hosts load from.
	Settings []string
	// Searched are the folders in which a new folder may bring a new load path.
	Searched []string
}

// Reach searches the project and Python's packages, as an inventory does.
func (m *Machine) Reach() Reach {
	r := Reach{Loads: m.LoadPaths()}
	v := newView(m.env, m.hosts)
	v.expand()
	for _, s := range v.nestedSources() {
		r.Loads = append(r.Loads, LoadPath{Path: s.abs, Kind: s.kind, Scope: s.scope, Hosts: []string{s.by.id},
			File: s.depth == 0 && s.kind != extlock.Plugin, Nested: true})
	}
	for doc := range v.docs {
		if filepath.IsAbs(doc.path) {
			r.Settings = append(r.Settings, doc.path)
		}
	}
	for dir := range v.listings {
		if filepath.IsAbs(dir) {
			r.Searched = append(r.Searched, dir)
		}
	}
	return r
}
