package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/agent/installer"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/scanner"
)

// OfEntry returns a locked extension as its entry states it, with no files.
func OfEntry(locked extension.Ref) *extension.Extension {
	entry := locked.Entry
	ref := extension.NewRef(locked.Scope, host.Item{
		Key: entry.Key, Aliases: locked.Keys(), Name: entry.Name, Path: locked.Path, Hosts: locked.Hosts,
		Listing: locked.Listing, Hold: locked.Hold,
	})
	ref.Entry, ref.Decl = entry, locked.Decl
	ext := extension.New(ref)
	ext.Fingerprint = entry.Fingerprint()
	return ext
}

// FromLock gets the bytes of an entry, from the cache or its source, and scans
// them. A lock from someone else vouches for no content.
func FromLock(ctx context.Context, locked extension.Ref) *extension.Extension {
	d := draft{OfEntry(locked)}
	// The cache has no signatures, so a signer that is only claimed is checked at the source.
	unproven := d.SignerUnproven()
	if d.IsServer() {
		if unproven || !d.offerFromCache(ctx) {
			d.takeLockedOffer(ctx, d.anywhere(ctx), unproven)
		}
		return d.Extension
	}
	cached, err := d.Scope.Store.Cached(d.Fingerprint, d.Scope.Limits())
	if err == nil && d.Holdable() {
		cached, err = d.heldFromCache(cached)
	}
	inCache := err == nil && !unproven
	fromCache := inCache && d.setFiles(cached) == nil && d.Fingerprint == d.Entry.Fingerprint()
	if !fromCache {
		d.dropFiles()
		d.takeLocked(ctx, d.anywhere(ctx), unproven)
	}
	if d.Tree == nil {
		if inCache && len(d.Errors) > 0 {
			d.note("the copy in the cache does not match the lock, and was not used")
		}
		return d.Extension
	}
	// The lock has the modes, which a source on another system may have lost.
	entries := slices.Clone(d.Tree.Entries())
	for i, file := range d.Entry.Files {
		entries[i].Exec = file.Mode == lockfile.Executable
	}
	d.Tree, d.Table = tree.New(entries), d.Entry.Files
	d.scanHeld(ctx)
	if !fromCache {
		Cache(decide.For(d.Extension, decide.Install))
	}
	return d.Extension
}

func (d draft) dropFiles() { d.Tree, d.Table, d.Fingerprint = nil, nil, d.Entry.Fingerprint() }

// takeLocked gives the draft the files of its entry's pin. If they are not the
// entry's files, it gives none, and names each that differs.
func (d draft) takeLocked(ctx context.Context, f fetched, withSignature bool) {
	entry, artifact := d.Entry, f.Artifact
	err := d.takeFetched(ctx, f, lockedForm(d.Ref))
	shipped := d.Tree
	// The installer that an entry was adopted from may have left some files out.
	if err == nil && d.Fingerprint != entry.Fingerprint() && d.Decl == nil {
		err = d.setFiles(installer.Trimmed(d.Tree, entry.Files))
	}
	d.Pin, d.Changes = entry.Pin, nil
	if d.failFetch(err) {
		return
	}
	if d.Fingerprint != entry.Fingerprint() {
		for _, change := range entry.Files.Diff(d.Table) {
			reason := fmt.Sprintf("%s in %s since it was locked", change.Type, entry.Pin.Source)
			d.fail(f.changed(change.Path, reason))
		}
		d.dropFiles()
		return
	}
	d.Published = artifact.Published
	d.Findings = append(d.Findings, artifact.BundleFindings(d.Tree)...)
	if withSignature {
		d.addProblems(artifact)
		d.checkSignature(artifact.Attestations, shipped)
	}
}

// SourceHas reports whether the source of an entry still has its bytes.
func SourceHas(ctx context.Context, locked extension.Ref) bool {
	d := draft{OfEntry(locked)}
	d.takeLocked(ctx, d.atSource(ctx), false)
	return d.Tree != nil
}

// FilesAt returns what an entry's pin has, whether or not that is what the entry says.
func FilesAt(ctx context.Context, s *scope.Scope, entry lockfile.Entry) (*tree.Tree, error) {
	d := newDraft(extension.NewRef(s, host.Item{Key: entry.Key, Name: entry.Name}))
	locked := draft{extension.New(d.WithEntry(entry))}
	err := d.takeFetched(ctx, locked.anywhere(ctx), lockedForm(locked.Ref))
	return d.Tree, err
}

// Upgraded returns an entry with what the latest version of the lock adds, as
// far as that could be had. The error says why its findings could not be.
func Upgraded(ctx context.Context, locked extension.Ref) (lockfile.Entry, error) {
	entry := *locked.Entry
	here := !locked.Absent && !locked.NotFetched()
	var d draft
	switch {
	case here:
		locked.Editable = false
		d = draft{OnDisk(ctx, locked, Recording)}
	case entry.Sourced():
		d = draft{FromLock(ctx, locked)}
	default:
		return entry, errors.New("it is not here, and has no source")
	}
	if !d.Scanned || len(d.Errors) > 0 {
		return entry, cmp.Or(errors.Join(d.Errors...), errors.New("it could not be read"))
	}
	if here && (d.IsDefined() || len(d.Imported) > 0) {
		entry.Files, entry.Definition, entry.Installed = d.Table, d.Self().Shown, d.Installed()
		HoldHere(d.Extension, entry)
	}
	found := d.AsEntry()
	entry.Coverage, entry.Uncovered = found.Coverage, found.Uncovered
	if err := d.scanLocked(ctx); err != nil {
		return entry, fmt.Errorf("its packages could not be scanned: %w", err)
	}
	d.Unrecorded = false
	entry.Findings = d.AsEntry().Findings
	return entry, nil
}

// scanLocked scans the tools and the top packages that the draft's entry holds.
func (d draft) scanLocked(ctx context.Context) error {
	for _, server := range d.Servers {
		d.scanTools(server.Tools)
		if len(server.Code.Packages) == 0 {
			continue
		}
		launch, _ := server.Launch()
		confirmed, err := deps.Confirm(ctx, d.DepsOptions(launch), server.Code.Packages)
		if err != nil {
			return err
		}
		for _, p := range confirmed.Top {
			files, err := confirmed.Files(ctx, p)
			if err != nil {
				return err
			}
			if sourceOf(p) == d.Pin.Source { // the package of a sourced server counts among its files
				d.addScan(scanner.Scan(ctx, files, d.packageOptions(launch, p)))
			} else if err := d.scanBuilds(ctx, launch, confirmed, p); err != nil {
				return err
			}
		}
	}
	return errors.Join(d.Errors...)
}
