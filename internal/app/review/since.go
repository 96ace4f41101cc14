package review

import (
	"context"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/source/catalog"
	"github.com/extlock/extlock/lockfile"
)

// ShowSinceApproved gives a row what its entry, next, has changed since the nearest of the approved releases.
func ShowSinceApproved(ctx context.Context, row *explain.Row, next lockfile.Entry, approved []catalog.Approval) {
	if len(approved) == 0 {
		return
	}
	nearest := nearest(ctx, row, next, approved)
	old := *nearest.Entry
	row.Note("is compared with the approval by %s on %s, in %s", nearest.By, nearest.Time.Format("2006-01-02"), nearest.File)
	row.Diff, row.ShownChanges = report.Between(old, next), append([]extlock.Change{}, old.Files.Diff(next.Files)...)
	f := &finder{place: row.Ref, held: fileSet{}}
	if row.Path != "" && !row.Absent {
		f.installed, f.commits = &row.Ref, []string{"HEAD"}
	}
	if row.Tree != nil {
		f.held.add(row.Tree.Entries()...)
	}
	var editions [2]evidence.Edition
	for i, pair := range [][2]lockfile.Entry{{old, next}, {next, old}} {
		_ = f.findFiles(ctx, pair[0]) // each patch says what it lacks
		if editions[i] = f.edition(ctx, pair[0], pair[1], false); editions[i].Err != nil {
			row.Note("its packages could not be compared: %v", editions[i].Err)
		}
	}
	row.Patches = f.patches(editions[0], editions[1])
}

// nearest returns the approval that leaves the least to read. Of several such,
// it takes the release before next, or else the one after it.
func nearest(ctx context.Context, row *explain.Row, next lockfile.Entry, approved []catalog.Approval) catalog.Approval {
	slices.SortStableFunc(approved, func(a, b catalog.Approval) int { return b.Time.Compare(a.Time) })
	pins := []extlock.Pin{catalog.ReleaseOf(next)}
	for _, a := range approved {
		pins = append(pins, catalog.ReleaseOf(*a.Entry))
	}
	_ = row.Scope.Client().Sort(ctx, pins) // they then stay in the order of their approval
	at := slices.Index(pins, catalog.ReleaseOf(next))
	distance := func(a catalog.Approval) []int {
		packages := report.Between(*a.Entry, next).Packages
		place := slices.Index(pins, catalog.ReleaseOf(*a.Entry)) - at
		if place < 0 {
			place = len(pins) - place
		}
		return []int{len(a.Entry.Files.Diff(next.Files)) + len(packages.Added), place}
	}
	return slices.MinFunc(approved, func(a, b catalog.Approval) int { return slices.Compare(distance(a), distance(b)) })
}
