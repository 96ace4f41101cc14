package stage

import (
	"path/filepath"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/confedit"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
)

// Put stages a candidate's files in place of old, which is what is there now.
func (c *Change) Put(next, old *extension.Extension) error {
	place, err := next.Destination()
	switch {
	case err != nil:
	case next.IsServer():
		err = c.putServer(next, old)
	case isLoneFile(next):
		err = c.putLoneFile(place, next.Tree.Entries()[0], replacing(old, next))
	default:
		err = c.scope.Tx().PutTree(place, next.Tree, replacing(old, next))
	}
	if err != nil {
		return &store.RolledBackError{Cause: err}
	}
	c.scope.SetInstalled(next.Key, next.Fingerprint)
	return nil
}

// isLoneFile reports whether an extension is one file with no folder, as a prompt is.
func isLoneFile(ext *extension.Extension) bool {
	return len(ext.Table) == 1 && ext.Table[0].Path == filepath.Base(ext.Path) && filepath.Ext(ext.Path) != ""
}

func (c *Change) putLoneFile(place store.Place, file tree.Entry, old store.Replace) error {
	data, err := file.ReadAll()
	if err != nil {
		return err
	}
	return c.scope.Tx().PutFile(place, data, 0o666, old)
}

// replacing says what to keep of the copy on disk when next takes its place.
// What is mutable moves over, and anything else that is not in the lock is set aside.
func replacing(old, next *extension.Extension) store.Replace {
	var r store.Replace
	for _, name := range old.Unread {
		r.Carry = append(r.Carry, mutablePaths(old, name, next.Table)...)
	}
	for _, change := range old.Changes {
		if change.Type == extlock.Litter && !change.Runs && !next.Table.Holds(change.Path) {
			r.Carry = append(r.Carry, change.Path)
		}
	}
	r.Was = seen(old, r.Carry)
	switch {
	case old.Absent:
	case old.Edited() && (old.Entry == nil || !old.Superseded()):
		r.Keep = "edited, and then replaced"
	case old.Entry != nil && old.OnlyCopy():
		r.Keep = "replaced, and no source has it"
	case slices.ContainsFunc(r.Carry, next.Table.Holds):
		r.Keep = "held mutable files that the new version ships"
	case old.HasRepository:
		r.Keep = "held a git repository"
	}
	return r
}

// mutablePaths returns a mutable path, or its files one by one if it is a folder that the new version ships too.
func mutablePaths(old *extension.Extension, name string, shipped lockfile.Table) []string {
	if _, isFile := shipped.Lookup(name); isFile || !shipped.Holds(name) {
		return []string{name}
	}
	inside, err := tree.Dir(filepath.Join(old.Path, name), old.Scope.Limits(), nil)
	if err != nil {
		return []string{name}
	}
	var paths []string
	for _, e := range inside.Entries() {
		paths = append(paths, name+"/"+e.Path)
	}
	return paths
}

// seen returns what was read in an extension's place, apart from some paths that were not.
func seen(ext *extension.Extension, except []string) store.Seen {
	switch {
	case ext.Absent:
		return store.Seen{}
	case len(ext.Errors) > 0:
		return store.Unread()
	}
	except = slices.Clone(except)
	for _, change := range ext.Changes {
		if change.Type == extlock.Litter {
			except = append(except, change.Path)
		}
	}
	if ext.HasRepository {
		except = append(except, ".git")
	}
	if ext.Key.Kind == extlock.Plugin {
		except = append(append(except, ext.MarkerPlaces()...), lockfile.DefinitionPath)
	}
	return store.SeenFiles(ext.Table, except)
}

// KeepsPin reports whether a server that takes old's place starts through extlock, as old does.
func KeepsPin(next, old *extension.Extension) bool {
	return old.Pointer != nil && old.Self().Pinned && next.Definition != nil && next.Definition.Command != ""
}

// putServer stages a server's entry, and its bundle if it has one.
func (c *Change) putServer(next, old *extension.Extension) (err error) {
	found := host.Item{Key: next.Key, Path: next.Path}
	pointer, def, keep := slices.Clone(next.Pointer), *next.Definition, replacing(old, next).Keep
	if !old.Absent {
		found.Definition, found.Pointer = old.Definition, old.Pointer
	}
	last := len(pointer) - 1
	if old.Pointer != nil {
		found.Path, pointer = old.Path, old.Pointer
	} else if pointer[last] != next.Key.Item {
		pointer[last] = "-" // the end of a list, however many are added
	}
	if KeepsPin(next, old) {
		if def, err = definition.Starting(def, definition.Wrap(old.Definition.Command, next.Key, def)); err != nil {
			return err
		}
	}
	// What a host cannot read as a server is not listed, and is still someone's text.
	if found.Definition == nil && c.holdsValue(found.Path, pointer) {
		keep = "as it was before " + next.Name + " was replaced"
	}
	err = c.edit(found, keep, func(doc []byte, syntax confedit.Syntax) ([]byte, error) {
		return confedit.Set(doc, syntax, pointer, def.Raw)
	})
	if err != nil || next.Offer == nil || !next.Offer.IsBundle() {
		return err
	}
	place, first, err := c.bundlePlace(next.Name)
	if err != nil || !first {
		return err
	}
	return c.scope.Tx().PutTree(place, next.Tree, store.Replace{Was: store.Unread(), Keep: "a server's files, before they were replaced"})
}

func (c *Change) holdsValue(path string, pointer []string) bool {
	doc, _ := text.ReadIfPresent(path, c.scope.Limits()) // the edit reports a file that cannot be read
	_, err := confedit.Get(doc, confedit.SyntaxOf(path), pointer)
	return err == nil
}

// bundlePlace returns the place of a server's own files. Several hosts may share
// it, so it also reports whether this change meets it for the first time.
func (c *Change) bundlePlace(name string) (place store.Place, first bool, err error) {
	dir, _ := c.scope.BundleDir(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	first, c.bundles[dir] = !c.bundles[dir], true
	place, err = c.scope.WritePlace(c.scope.Dir, dir)
	return place, first, err
}
