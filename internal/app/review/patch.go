package review

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
)

// patches returns the lines in which two editions differ. Each patch says what it lacks.
func (f *finder) patches(old, next evidence.Edition) []report.Patch {
	patches := f.held.patches(old.Entry.Files, next.Entry.Files)
	// The whole of a first release would bury the rest.
	if len(old.Releases) > 0 && len(next.Releases) > 0 {
		patches = append(patches, f.held.patches(f.releaseFiles(old), f.releaseFiles(next))...)
	}
	return patches
}

// releaseFiles holds the files of an edition's releases, and lists them under the names that findings have.
func (f *finder) releaseFiles(edition evidence.Edition) (all lockfile.Table) {
	for _, release := range edition.Releases {
		f.held.add(release.Files.Entries()...)
		table, _ := lockfile.Hash(release.Files, f.place.Scope.Limits()) // they are a private copy that was just read
		for _, file := range table {
			file.Path = release.Name + "!" + file.Path
			all = append(all, file)
		}
	}
	slices.SortFunc(all, func(a, b lockfile.File) int { return strings.Compare(a.Path, b.Path) })
	return all
}

// Edits returns the lines in which a copy on disk differs from its entry.
func Edits(ctx context.Context, ext *extension.Extension) []report.Patch {
	if len(ext.Table) == 0 || ext.Editable || ext.Generated || ext.Entry != nil && !ext.Edited() {
		return nil
	}
	old := *cmp.Or(ext.Entry, new(lockfile.Entry))
	f := &finder{place: ext.Ref, commits: []string{"HEAD"}, held: fileSet{}}
	f.held.add(evidence.InstalledFiles(ctx, ext.Ref, ext.Table)...)
	_ = f.findFiles(ctx, old) // each patch says what it lacks
	return f.held.patches(old.Files, ext.Table)
}

// ShowUpdate gives a row the lines in which next differs from the row's entry,
// in its own files and in the packages that its command names.
func ShowUpdate(ctx context.Context, row *explain.Row, installed extension.Ref, next lockfile.Entry) {
	f := &finder{place: row.Ref, installed: &installed, commits: []string{"HEAD"}, held: fileSet{}}
	if row.Tree != nil {
		f.held.add(row.Tree.Entries()...)
	}
	_ = f.findFiles(ctx, *row.Entry) // each patch says what it lacks
	before, after := f.edition(ctx, *row.Entry, next, false), f.edition(ctx, next, *row.Entry, false)
	if err := cmp.Or(before.Err, after.Err); err != nil {
		row.Note("its packages could not be compared: %v", err)
	}
	row.Patches = f.patches(before, after)
}

// ApprovedFiles returns the files of the release that a successor is to replace, or nil if they cannot be had.
func ApprovedFiles(ctx context.Context, successor *extension.Extension, installed extension.Ref) *tree.Tree {
	entry := *successor.Entry
	if successor.Offer == nil {
		f := &finder{place: successor.Ref, installed: &installed, commits: []string{"HEAD"}, held: fileSet{}}
		if f.findFiles(ctx, entry) != nil {
			return nil
		}
		return f.held.tree(entry.Files)
	}
	// A server's entry lists none of its package's files.
	if mayAsk(successor.Scope, entry.Pin) != nil {
		return nil
	}
	files, _ := evidence.FilesAt(ctx, successor.Scope, entry) // they are nil after an error
	return files
}
