package evidence

import (
	"context"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/scanner"
)

// An Edition is one of two entries that are compared, and what could be had of its files.
type Edition struct {
	Entry lockfile.Entry
	// Files are the entry's own, or nil if they are the same in both.
	Files *tree.Tree
	// Releases are its top packages that the other entry does not have.
	Releases []Release
	Err      error // why its files could not be had
}

// A Release is the files of a package that a server's command names.
type Release struct {
	extlock.Package
	Files *tree.Tree
}

// OfChange returns a new entry as it states itself, so that policy says of it
// what it will say in verify. Its findings are those that the old edition lacks.
// Installed is what is in its place now, or nil.
func OfChange(ctx context.Context, place extension.Ref, old, next Edition, installed *extension.Ref) *extension.Extension {
	stated := next.Entry
	// What was waived has a line of its own in a diff.
	unwaived := func(found []extlock.Finding) []extlock.Finding {
		return slices.DeleteFunc(slices.Clone(found), func(f extlock.Finding) bool { return extension.HasRule(next.Entry.Waived, f.Rule) })
	}
	if f := stated.Findings; f != nil {
		stated.Findings = &lockfile.Findings{Files: unwaived(f.Files), Packages: unwaived(f.Packages), Tools: unwaived(f.Tools)}
	}
	stated.Waived = nil
	place.Absent, place.Generated = false, installed != nil && installed.Generated
	d := newDraft(place.WithEntry(stated))
	d.Table, d.Fingerprint, d.Signature = stated.Files, stated.Fingerprint(), extension.SignatureOf(stated)
	d.Capabilities = stated.Capabilities
	if next.Err == nil {
		d.addNewFindings(ctx, old, next)
		d.Entry.Capabilities = d.Capabilities
	}
	switch {
	case !d.IsDefined() || SameDefinition(old.Entry.Files, stated.Files):
	case d.IsSetting():
		d.explainSetting(installed)
	default:
		d.scanInstalledDefinition(installed)
	}
	return d.Extension
}

func (d draft) scanEdition(ctx context.Context, edition Edition) draft {
	scanned := newDraft(extension.NewRef(d.Scope, host.Item{Key: d.Key, Name: d.Name}))
	if edition.Err != nil {
		return scanned
	}
	if edition.Files != nil {
		scanned.scan(ctx, edition.Files)
	}
	for _, release := range edition.Releases {
		scanned.scanPackage(ctx, cmdline.Launch{}, release.Package, release.Files) // a lock shows too little of the launch
	}
	return scanned
}

// addNewFindings keeps the findings and capabilities that the old edition lacks.
func (d draft) addNewFindings(ctx context.Context, old, next Edition) {
	before, after := d.scanEdition(ctx, old), d.scanEdition(ctx, next)
	d.Errors = append(d.Errors, after.Errors...)
	// A finding that only moved to another line is not new.
	unplaced := func(f extlock.Finding) extlock.Finding {
		f.Line, f.Origin, f.Via = 0, "", ""
		return f
	}
	known := map[extlock.Finding]int{}
	for _, f := range slices.Concat(before.Findings, before.InPackages) {
		known[unplaced(f)]++
	}
	isNew := func(f extlock.Finding) bool {
		known[unplaced(f)]--
		name, _, _ := strings.Cut(f.Path, "!")
		was, existed := old.Entry.Files.Lookup(name)
		is, _ := next.Entry.Files.Lookup(name)
		// Without the old files, only a finding in a file that has not changed is known to be old.
		return known[unplaced(f)] < 0 && (old.Err == nil || !existed || was != is)
	}
	for _, f := range after.Findings {
		if isNew(f) {
			d.Findings = append(d.Findings, f)
		}
	}
	for _, f := range after.InPackages {
		switch {
		case !isNew(f):
		case d.Sourced(): // its package counts among its files
			d.Findings = append(d.Findings, f)
		default:
			d.InPackages = append(d.InPackages, f)
		}
	}
	// The entry's own list is only a claim, which could leave one out.
	d.addCapabilities(slices.DeleteFunc(after.Capabilities, func(c extlock.Capability) bool {
		return slices.Contains(before.Capabilities, c)
	}))
}

// scanInstalledDefinition scans a definition that is new or changed. A lock
// shows too little of one, so it has to be the one on disk.
func (d draft) scanInstalledDefinition(installed *extension.Ref) {
	if installed != nil && installed.Definition != nil {
		server, canonical, err := Described(*installed)
		var table lockfile.Table
		if err == nil {
			table, err = lockfile.Hash(tree.New([]tree.Entry{canonical}), d.Scope.Limits())
		}
		if err == nil && SameDefinition(table, d.Table) {
			found := scanner.ScanDefinition(server.Definition, scanner.Options{Kind: d.Key.Kind, Name: d.Name, Limits: d.Scope.Limits()})
			d.Findings, d.self().Runs = append(d.Findings, found.Findings...), server.Runs
			return
		}
	}
	d.note("its new definition is not the one on disk, so it was not scanned")
}
