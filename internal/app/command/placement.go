package command

import (
	"context"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/verify"
)

// A placement is a candidate for one place, and what is in that place now.
type placement struct {
	*explain.Row
	occupant *extension.Extension
}

// place pairs a candidate with what is under a key.
func place(ctx context.Context, candidate *extension.Extension, key extlock.Key, occupant extension.Ref) placement {
	row := explain.NewRow(evidence.Placed(candidate, key, occupant), decide.Install)
	if !row.IsEnabled() {
		checkPlace(row)
	}
	return placement{row, evidence.Occupant(ctx, occupant, row.Extension)}
}

// checkPlace refuses a place that would not hold on every machine, or that
// overlaps the folder that it is copied from.
func checkPlace(row *explain.Row) {
	if other, ok := row.Scope.Lock.Lookalike(row.Key); ok && !row.IsDefined() {
		row.Remark(verify.RuleOccupied, "differs only by case or Unicode form from %s, and on macOS or Windows those are one folder",
			other.Path)
	}
	folder, ok := row.SourceFolder()
	if !ok {
		return
	}
	source, destination := store.Real(folder), store.Real(row.Path)
	_, holds := store.Within(source, destination)
	_, held := store.Within(destination, source)
	if holds || held {
		row.Remark(verify.RuleOccupied, "would be installed into its own source, %s", row.Pin.Source)
		row.Suggest("Lock what is in a host's folder already as it is", "lock")
	}
}

// put stages the candidate's files in place of the occupant's.
func (p placement) put(ctx context.Context, change *stage.Change) error {
	if p.occupant.Holdable() {
		return p.hold(ctx, change)
	}
	p.StaysPinned = stage.KeepsPin(p.Extension, p.occupant)
	return change.Put(p.Extension, p.occupant)
}

// showOccupant keeps a row that is about a source from reading as if the copy on disk matched.
func showOccupant(row *explain.Row, occupant *extension.Extension) {
	row.LockState = decide.For(occupant, decide.Load).Judge().Lock
	if row.LockState == extlock.Drifted {
		row.ShownChanges = occupant.Changes
		row.Note("the copy on disk differs from the lock; see: %s", row.Scope.Command("verify"))
	}
}

// skippedRow returns the row of a locked copy that a command leaves as it is.
func skippedRow(occupant *extension.Extension) *explain.Row {
	row := explain.NewRow(evidence.OfEntry(occupant.Ref), decide.Install)
	row.Action = report.Skipped
	showOccupant(row, occupant)
	return row
}

// suggestPin is for a server that has just been written to its host's settings.
func suggestPin(row *explain.Row) {
	switch {
	case row.Pinned():
		return
	case row.Grants() != nil:
		row.Suggest("Have the host start it in its sandbox", "pin", row.Selector())
	case row.Self().Code.IsZero():
		return
	default:
		row.Suggest("Have the host run only these bytes", "pin", row.Selector())
	}
	if allowListed(row.Extension) {
		row.Note(allowListNote)
	}
}
