package evidence

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// A Form is how a plugin's marketplace entry counts among its files. That depends on who installs it.
type Form int

const (
	// AsLocked is the form of the lock's entry for the plugin, or else [Standalone].
	AsLocked Form = iota
	// Standalone is for a folder that loads with no marketplace beside it. If the
	// plugin has no manifest, its entry becomes one, and the skills that the entry
	// does not choose are left out.
	Standalone
	// WithEntry is for a copy that Claude Code installs. The hooks and servers of its entry count as one more file.
	WithEntry
	// FilesOnly is for a copy whose host takes nothing from the entry.
	FilesOnly
)

// FormOf returns the form that a plugin has in its place.
func FormOf(ref extension.Ref) Form {
	switch {
	case ref.IsEnabled() || ref.Listing != nil || ref.Entry != nil && ref.Entry.Files.Holds(lockfile.DefinitionPath):
		return WithEntry
	case ref.Installable():
		return Standalone
	}
	return FilesOnly
}

// lockedForm returns the form that gives a locked plugin's files again.
func lockedForm(locked extension.Ref) Form {
	form := FormOf(locked)
	if form == Standalone && !locked.Entry.Files.Holds(manifest.ClaudeManifest) {
		return FilesOnly
	}
	return form
}

// formInLock returns the form of the entry that a candidate would be compared with.
func (d draft) formInLock() Form {
	for _, entry := range d.Scope.Lock.Entries() {
		if name, _, _ := strings.Cut(entry.Name, "@"); entry.Key.Kind == extlock.Plugin && name == d.Name {
			return lockedForm(extension.NewRef(d.Scope, host.Item{Key: entry.Key}).WithEntry(entry))
		}
	}
	return Standalone
}

// inForm returns a plugin's files with what its marketplace entry adds to them.
func (d draft) inForm(files *tree.Tree, listing *conf.Value, form Form) (*tree.Tree, error) {
	if listing == nil {
		return files, nil
	}
	if form == AsLocked {
		form = d.formInLock()
	}
	inline := manifest.Inline(listing)
	found, _ := manifest.Identify(files, ".")
	switch {
	case form == WithEntry:
		return d.withEntry(files, listing)
	case form == Standalone && found.Kind != extlock.Plugin:
		return withManifest(files, listing), nil
	case form == Standalone && inline != nil:
		d.note("its marketplace entry defines hooks or servers of its own, which only the host's installer sets up; " +
			"to have them, enable it in the project's settings and run extlock lock")
	}
	return files, nil
}

func (d draft) withEntry(files *tree.Tree, listing *conf.Value) (*tree.Tree, error) {
	d.Listing, d.Definition = listing, manifest.Inline(listing)
	if d.Definition == nil {
		return files, nil
	}
	canonical, err := d.describe()
	return tree.New(append(slices.Clone(files.Entries()), canonical)), err
}

func withManifest(files *tree.Tree, listing *conf.Value) *tree.Tree {
	unchosen := append(manifest.Unchosen(files, listing), manifest.CatalogFiles()[0]) // the list is about the other plugins
	chosen := files.Filter(func(e tree.Entry) bool {
		return !slices.ContainsFunc(unchosen, func(folder string) bool { return strings.HasPrefix(e.Path+"/", folder+"/") })
	})
	return tree.New(append(slices.Clone(chosen.Entries()), tree.Bytes(manifest.ClaudeManifest, manifest.FromListing(listing))))
}

// parsed returns nil for no JSON. What an artifact holds has been parsed before, so there is no other failure.
func parsed(data []byte) *conf.Value {
	if data == nil {
		return nil
	}
	value, _ := conf.Parse(data, conf.JSON)
	return value
}

// FromMarketplace returns what its marketplace has now for a plugin that the
// project enables. If that cannot be asked, the host's own copy stays, where there is one.
func FromMarketplace(ctx context.Context, copied *extension.Extension) *extension.Extension {
	reference, err := registry.Parse("plugin:" + copied.Name)
	var candidates []*extension.Extension
	if err == nil {
		candidates, err = FromSource(ctx, copied.Scope, Request{
			Reference: reference, Name: copied.Name, Kind: extlock.Plugin, Enabled: true, Form: WithEntry,
		})
	}
	d := extend(copied)
	switch {
	case err != nil && copied.NotFetched():
		d.fail(err)
	case err != nil || candidates[0].Table == nil && !copied.NotFetched():
		d.note("its marketplace could not be asked, so the copy on this machine is locked by its bytes")
	default:
		d = draft{candidates[0]}
		d.Hosts, d.Path, d.Decl, d.Tree = copied.Hosts, copied.Path, copied.Decl, nil
		if !copied.NotFetched() && slices.ContainsFunc(d.Table.Diff(copied.Table), verify.IsDrift) {
			d.note("the copy on this machine is another version, which verify will refuse; update it in its host")
		}
	}
	return d.Extension
}

// CopyIn returns what is in another folder, as if it were a plugin's own.
func CopyIn(ctx context.Context, dir string, plugin *extension.Extension) *extension.Extension {
	place := plugin.Ref
	_, err := os.Lstat(dir)
	place.Path, place.PartItems, place.Absent, place.Editable = dir, nil, errors.Is(err, fs.ErrNotExist), false
	return Occupant(ctx, place, plugin)
}

// WithFiles returns a copy on disk that holds the very files that were measured.
func WithFiles(ext *extension.Extension) *extension.Extension {
	d := extend(ext)
	again := newDraft(ext.Ref)
	files, err := again.list(context.Background(), Hashing) // a folder asks nothing of git
	if err == nil {
		files, err = files.Filter(func(e tree.Entry) bool { return ext.Table.Holds(e.Path) }).Freeze()
	}
	if err == nil {
		err = again.setFiles(files)
	}
	if err == nil && len(ext.Table.Diff(again.Table)) > 0 {
		err = &store.ChangedError{Path: ext.Path}
	}
	if !d.fail(err) {
		d.Tree = files
	}
	return d.Extension
}

// heldFromCache returns the cached files of a plugin that its host loads, with the entry that it has there.
// The cache has no entry, so it serves only where the source is not to be asked, or the entry is known to fit.
func (d draft) heldFromCache(cached *tree.Tree) (*tree.Tree, error) {
	entryFits := d.Held() && d.Scope.LastInstalled(d.Entry.Key) == d.Entry.Fingerprint()
	if !entryFits && d.Sourced() && !d.Scope.Offline {
		return nil, fs.ErrNotExist
	}
	return d.withEntry(extension.Content{Tree: cached}.OwnFiles(), d.Listing)
}
