package command

import (
	"context"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/app/review"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// rederiveChanged takes no entry that changed since a revision on its word. It
// makes each again, and puts it through the gate.
func (l *locker) rederiveChanged(ctx context.Context) error {
	if l.Since == "" {
		return nil
	}
	old, err := l.scope.LockAt(ctx, l.Since)
	if err != nil {
		return err
	}
	changed := survey.Filter(l.rows, func(row *explain.Row) bool {
		if row.Entry == nil {
			return false
		}
		before, existed := old.Get(row.Entry.Key)
		return (!existed || !before.Equal(*row.Entry)) && row.Allowed()
	})
	return scope.Each(ctx, l.scope.UI, "deriving", scope.Connections, changed, func(row *explain.Row) {
		before, _ := old.Get(row.Entry.Key)
		l.rederive(ctx, row, before)
	})
}

func (l *locker) rederive(ctx context.Context, row *explain.Row, before lockfile.Entry) {
	if row.LockState == extlock.Missing {
		row.Remark(verify.RuleLockForged, "is new in the lock, but neither declared nor here")
		return
	}
	entry, ref := *row.Entry, row.Ref
	row.Outcome = explain.Outcome{}
	if ref.Absent && !entry.Sourced() {
		row.Case = decide.For(evidence.OfEntry(ref), decide.Install)
		row.Remark(verify.RuleLockForged, "has neither a pin nor files here, so nothing bears it out")
	} else {
		row.Case = decide.For(evidence.Rederived(ctx, ref), decide.Install)
	}
	if len(before.Signers) > 0 && report.Between(before, entry).Signer != nil {
		row.Remark(verify.RuleSignerReplaced, "has another signer than at %s, or none", l.Since)
	}
	if before.Sourced() && before.Pin.Source != entry.Pin.Source {
		row.Remark(verify.RuleSourceReplaced, "came from %s at %s, and now from %s", before.Pin.Source, l.Since, review.SourceName(entry))
	}
	if result := row.Judge(); result.Allowed() {
		row.Action = report.Rederived
	} else if result.Found(verify.RuleLockForged) {
		row.Suggest("Do not merge this. To make the entry honestly, take it out and run", "lock")
	}
}
