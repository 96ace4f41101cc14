package evidence

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/source/mirror"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
)

// A fetched is the artifact of an entry's pin, and where it was got.
type fetched struct {
	*registry.Artifact
	mirror *mirror.Mirror // nil if it is from the source
	err    error
}

// MirrorKey names an entry's item in a mirror. The same pin may be signed again, and the lock then names other signers.
func MirrorKey(entry lockfile.Entry) string {
	identity, _ := json.Marshal([]any{entry.Pin, entry.Signers}) // they hold only strings
	return mirror.Key(string(entry.Key.Kind), string(identity), entry.Fingerprint())
}

// fetchPin asks the catalogue, where one gave a server's launch, and else the source.
func fetchPin(ctx context.Context, client *registry.Client, kind extlock.Kind, pin extlock.Pin) (*registry.Artifact, error) {
	if via, err := registry.Parse(pin.Via); err == nil && kind == extlock.MCP {
		return client.Resolve(ctx, via)
	}
	return client.Fetch(ctx, pin)
}

// atSource is for a question about the source itself, which a mirror cannot answer.
func (d draft) atSource(ctx context.Context) (f fetched) {
	if !d.Sourced() {
		return fetched{err: errors.New("its locked files are not in the cache, and it has no source")}
	}
	f.Artifact, f.err = fetchPin(ctx, d.Scope.Client(), d.Key.Kind, d.Entry.Pin)
	return f
}

// anywhere asks the mirror first, if there is one.
func (d draft) anywhere(ctx context.Context) fetched {
	m := d.Scope.Mirror()
	if !d.Sourced() {
		m = nil
	}
	f, err := mirror.Or(m, func() (fetched, error) {
		snapshot, err := m.Get(ctx, MirrorKey(*d.Entry))
		if err != nil {
			return fetched{}, err
		}
		artifact, err := d.Scope.Client().Restore(ctx, d.Entry.Pin, snapshot)
		if err != nil {
			err = m.Refuse("has something else for %s: %v", d.Entry.Pin.Source, err)
		}
		return fetched{Artifact: artifact, mirror: m}, err
	}, func() (fetched, error) {
		f := d.atSource(ctx)
		return f, f.err
	})
	f.err = err
	return f
}

// changed returns the refusal of a difference from the entry, which is the fault of whoever gave it.
func (f fetched) changed(path, atSource string) error {
	if f.mirror == nil {
		return &extlock.Refusal{Rule: extlock.RuleSourceChanged, Path: path, Reason: atSource}
	}
	return &extlock.Refusal{Rule: extlock.RuleIntegrity, Path: path, Reason: "is not as it was locked, in the mirror " + f.mirror.Address}
}

// takeFetched is [draft.takeBundle] for an entry's pin. A mirror's copy of a folder is clean already, and the folder may be gone.
func (d draft) takeFetched(ctx context.Context, f fetched, form Form) error {
	if f.err != nil {
		return f.err
	}
	return d.takeBundleOf(ctx, f.Artifact, ".", form, f.mirror == nil)
}

// ForMirror gets a locked extension with its signatures, as [FromLock] would with an empty cache.
// It returns the files of its item in a mirror, unless the extension has errors.
func ForMirror(ctx context.Context, locked extension.Ref) (*extension.Extension, []tree.Entry) {
	d := draft{OfEntry(locked)}
	f := d.anywhere(ctx)
	if d.IsServer() {
		d.takeLockedOffer(ctx, f, true)
	} else if d.takeLocked(ctx, f, true); d.Tree != nil {
		d.scanHeld(ctx)
	}
	if len(d.Errors) > 0 {
		return d.Extension, nil
	}
	d.addProblems(f.Artifact)
	files, err := d.snapshotOf(ctx, f)
	d.fail(err)
	return d.WithoutTree(), files
}

func (d draft) snapshotOf(ctx context.Context, f fetched) ([]tree.Entry, error) {
	var bundle fs.FS
	bundle, _, err := f.Bundle(".")
	if folder, ok := d.SourceFolder(); ok && f.mirror == nil && err == nil {
		bundle, err = extend(d.Extension).cleanFolder(ctx, folder, bundle)
	}
	if err != nil {
		return nil, err
	}
	snapshot, err := f.Snapshot(bundle)
	if err != nil {
		return nil, err
	}
	return snapshot.(*tree.Tree).Entries(), nil
}
