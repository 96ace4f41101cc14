package command

import (
	"context"

	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/report"
)

// restoreEntry gives an adopted server the entry back that it was locked with, if the gate allows.
func restoreEntry(ctx context.Context, change *stage.Change, row *explain.Row) error {
	old := row.Extension
	kept, err := evidence.WithKeptEntry(ctx, old)
	if err != nil {
		row.Fail(err)
		return nil
	}
	row.Case, row.Outcome = decide.For(kept, decide.Load), explain.Outcome{}
	if !row.Allowed() {
		return nil
	}
	row.Action, row.ShownChanges, row.StaysPinned = report.Restored, old.Changes, stage.KeepsPin(kept, old)
	row.SuggestNothing()
	suggestPin(row)
	return change.Put(kept, old)
}
