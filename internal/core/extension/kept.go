package extension

import (
	"path/filepath"
	"slices"

	"github.com/extlock/extlock"
)

// KeptEntryName is the name under which the cache has the entry of an adopted server with this fingerprint.
func KeptEntryName(fingerprint string) string { return "entry " + fingerprint }

// Restorable reports whether the cache has a copy of what was locked, and extlock can put that in its place.
// Of an adopted server that is only its entry, since its code lies among other files.
func (e *Extension) Restorable() bool {
	inCode := func(c extlock.Change) bool { return c.Path != filepath.Base(e.Path) }
	switch {
	case e.Entry == nil:
		return false
	case e.IsDefined():
		entryAlone := e.IsServer() && !e.Absent && e.Pointer != nil && !slices.ContainsFunc(e.Changes, inCode)
		return entryAlone && !e.Sourced() && e.Scope.Store.HasBundle(KeptEntryName(e.Entry.Fingerprint()))
	}
	return (e.Installable() || e.Holdable()) && e.Scope.Store.HasBundle(e.Entry.Fingerprint())
}
