package stage

import (
	"slices"

	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/confedit"
	"github.com/extlock/extlock/lockfile"
)

// RemoveDefinition takes a server or hook out of its settings file. With keep,
// the file as it was is set aside.
func (c *Change) RemoveDefinition(ext *extension.Extension, keep bool) error {
	reason := ""
	if keep {
		reason = "as it was before " + ext.Name + " was removed"
	}
	return c.edit(ext.Item, reason, func(doc []byte, syntax confedit.Syntax) ([]byte, error) {
		left, err := confedit.Delete(doc, syntax, ext.Pointer)
		return append([]byte{}, left...), err // a file that is left empty stays
	})
}

// RemoveFolder stages the removal of an extension's folder, and of each link
// that hosts reach it by. With keep, they are set aside.
func (c *Change) RemoveFolder(ext *extension.Extension, keep bool) error {
	s := c.scope
	old := store.Replace{Was: seen(ext, ext.Unread)}
	if keep {
		old.Keep = "removed"
	}
	var done []store.Place
	for _, key := range ext.Keys() {
		located, err := s.Machine.Locate(key, s.Kind)
		if err != nil {
			continue // this is its key in the other scope
		}
		place, err := s.WritePlace(located.Base, s.PathOf(key))
		if err != nil {
			return err
		}
		if slices.Contains(done, place) {
			continue
		}
		done = append(done, place)
		if err := c.remove(place, old); err != nil {
			return err
		}
	}
	return nil
}

// RemoveUnusedBundle sets aside the files of a server that has left the lock, unless another entry still runs them.
func (c *Change) RemoveUnusedBundle(removed extension.Ref) error {
	dir, _ := c.scope.BundleDir(removed.Name)
	uses := func(entry lockfile.Entry) bool { return entry.Files.Holds(c.scope.ScriptName(dir)) }
	if removed.Entry == nil || !removed.IsDefined() || !uses(*removed.Entry) || slices.ContainsFunc(c.scope.Lock.Entries(), uses) {
		return nil
	}
	place, first, err := c.bundlePlace(removed.Name)
	if err != nil || !first {
		return err
	}
	return c.remove(place, store.Replace{Was: store.Unread(), Keep: "removed"})
}
