package evidence

import (
	"context"

	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/tree"
)

// maxKept is the size of the largest extension that [Keep] copies.
const maxKept = 64 << 20

// Keep puts a copy of what is on disk in the cache, so that a later edit can be shown
// line by line, and taken back. Whoever takes the copy out compares it with the lock.
func Keep(ctx context.Context, ext *extension.Extension) {
	s := ext.Scope
	onlyEntry := ext.IsDefined() && (!ext.Pin.IsZero() || len(ext.Table) < 2) // the lock shows a definition
	if onlyEntry || ext.Absent || ext.NotFetched() || len(ext.Table) == 0 || !s.Writing() || s.Store.HasBundle(ext.Fingerprint) {
		return
	}
	files, err := newDraft(ext.Ref).list(ctx, Glancing)
	if err != nil {
		return
	}
	size := int64(0)
	files = files.Filter(func(e tree.Entry) bool { return ext.Table.Holds(e.Path) && !e.Special })
	for _, e := range files.Entries() {
		size += e.Size
	}
	if size > maxKept {
		return
	}
	// A copy that does not match would stand in the way of one that does, so it is made in the lock's form, or not at all.
	d := newDraft(ext.Ref)
	if files, err = files.Freeze(); err == nil && d.setFiles(files) == nil && d.Fingerprint != ext.Fingerprint {
		if files, err = d.snapshot(ctx, files); err == nil {
			err = d.setFiles(files)
		}
	}
	if err == nil && d.Fingerprint == ext.Fingerprint {
		_ = s.Store.Keep(ext.Fingerprint, files) // without it, a patch says what it lacks
	}
}
