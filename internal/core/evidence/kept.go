package evidence

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/internal/tree"
)

// maxKept is the size of the largest extension that [Keep] copies.
const maxKept = 64 << 20

// Keep puts a copy of what is on disk in the cache, so that a later edit can be shown
// line by line, and taken back. Whoever takes the copy out compares it with the lock.
func Keep(ctx context.Context, ext *extension.Extension) {
	s := ext.Scope
	keepEntry(ext)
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

const keptEntryFile = "entry.json"

// keepEntry keeps an adopted server's entry, as it is without a pin, unless a credential is written in it.
func keepEntry(ext *extension.Extension) {
	s, self, name := ext.Scope, ext.Self(), extension.KeptEntryName(ext.Fingerprint)
	if !ext.IsServer() || ext.Definition == nil || !ext.Pin.IsZero() || !s.Writing() || s.Store.HasBundle(name) {
		return
	}
	data, err := json.Marshal(self.Definition)
	if err == nil && len(self.Secrets) == 0 && secret.Redact(string(self.Definition.Raw)) == string(self.Definition.Raw) {
		_ = s.Store.Keep(name, tree.New([]tree.Entry{tree.Bytes(keptEntryFile, data)})) // without it, there is no restoring
	}
}

// WithKeptEntry returns an adopted server as it would be with the entry that [Keep] has kept.
func WithKeptEntry(ctx context.Context, server *extension.Extension) (*extension.Extension, error) {
	s, ref := server.Scope, server.Ref
	ref.Definition = new(extlock.Definition)
	files, err := s.Store.Cached(extension.KeptEntryName(ref.Entry.Fingerprint()), s.Limits())
	if err == nil {
		var data []byte
		data, err = fs.ReadFile(files, keptEntryFile)
		err = errors.Join(err, json.Unmarshal(data, ref.Definition))
	}
	if err != nil {
		return nil, errors.New("the copy of its entry in the cache cannot be read")
	}
	return OnDisk(ctx, ref, Hashing), nil
}
