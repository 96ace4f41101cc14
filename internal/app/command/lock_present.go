package command

import (
	"context"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/start"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/verify"
)

// lockPresent checks what is locked, and adopts what is not.
func (l *locker) lockPresent(ctx context.Context) error {
	ui := l.scope.UI
	refs := survey.Filter(l.survey.Lockable(), func(ref *extension.Ref) bool { return !l.spokenFor[ref.Key] && !ref.InAgentProject })
	rows, err := scope.Map(ctx, ui, "checking", scope.Cores, refs, func(ref *extension.Ref) *explain.Row {
		if !ref.Covered() && !ref.AwaitsUpgrade() {
			return explain.NewRow(evidence.OnDisk(ctx, *ref, evidence.Recording), decide.Adopt)
		}
		row := explain.NewRow(evidence.OnDisk(ctx, *ref, evidence.Hashing), decide.Load)
		checkSetup(row)
		return row
	})
	if err == nil && !l.Check {
		claimed := survey.Filter(rows, func(row *explain.Row) bool { return evidence.HasOpenClaim(row.Extension) })
		err = scope.Each(ctx, ui, "checking origins", scope.Connections, claimed, func(row *explain.Row) {
			row.Extension = evidence.WithClaimChecked(ctx, row.Extension)
		})
	}
	if err == nil && !l.Check {
		err = scope.Each(ctx, ui, "resolving", 2*scope.Cores, rows, func(row *explain.Row) { l.complete(ctx, row) })
	}
	if err != nil {
		return err
	}
	for i, row := range rows {
		l.settle(row, refs[i])
		l.recordLinks(row)
	}
	l.rows = append(l.rows, rows...)
	locked := survey.Filter(rows, func(row *explain.Row) bool { return row.Entry != nil && !row.Editable && !row.Edited() })
	return scope.Each(ctx, ui, "keeping a copy of", scope.Cores, locked, func(row *explain.Row) { evidence.Keep(ctx, row.Extension) })
}

// checkSetup reports a server whose args or env in extlock.toml are not those
// that it was locked with. Like another source, only update takes them.
func checkSetup(row *explain.Row) {
	if !row.IsServer() || row.Entry == nil || !row.Decl.HasSource() {
		return
	}
	same, err := evidence.SameSetup(row.Extension)
	row.Fail(err)
	if err == nil && !same {
		row.Remark(verify.RuleLockOutdated, "has other args or env in extlock.toml than it was locked with")
		row.Suggest("See the change, and approve it", "update", row.Selector())
	}
}

// complete gathers what needs a registry or a running server, for an extension
// that is new or whose entry lacks it.
func (l *locker) complete(ctx context.Context, row *explain.Row) {
	if row.IsEnabled() && row.Entry == nil {
		row.Extension = evidence.FromMarketplace(ctx, row.Extension)
	}
	lockable := !row.Absent && !row.NotFetched() && !row.Editable && !row.Generated && (row.Entry == nil || !row.Edited())
	early := row.Case
	early.Purpose |= decide.Resolve
	if !lockable || row.AwaitsUpgrade() || !row.IsServer() && !row.Fetching() || !early.Allowed() {
		return
	}
	row.Extension = evidence.WithCode(ctx, row.Extension)
	switch {
	case !l.Probe:
	case len(row.Self().Tools) == 0:
		row.Case = start.Probe(ctx, row.Case)
	default:
		row.Case, row.Diff = start.Reprobe(ctx, row.Case)
	}
}

// settle records, drops or leaves one extension's entry.
func (l *locker) settle(row *explain.Row, ref *extension.Ref) {
	if row.Entry != nil && !row.Editable && !row.Edited() {
		evidence.HoldHere(row.Extension, *row.Entry)
	}
	switch {
	case row.Absent:
		l.settleAbsent(row)
	case row.AwaitsUpgrade():
	case !row.Covered():
		l.record(row, row.NewEntry(), "is here, and not in the lock")
	case row.Entry == nil:
	case row.Editable && l.Prune:
		l.prune(row)
	case row.Learned && !row.Edited():
		l.record(row, row.FilledEntry(), "")
	case l.survey.HostDropped(ref):
		row.Remark(verify.RuleLockStale, "is installed for a host that extlock.toml no longer lists")
		row.Suggest("Take this copy away", "remove", row.Key.String())
	}
}

// settleAbsent deals with an entry whose files are not here. That is as it
// should be for a declared source, which install will fetch.
func (l *locker) settleAbsent(row *explain.Row) {
	wanted := row.Decl.HasSource()
	if wanted && len(row.Decl.Hosts) > 0 {
		keys, _ := l.scope.Targets(row.Decl.Hosts, row.Key.Kind, row.Entry.Name) // lockMoreHosts has reported any error
		wanted = slices.Contains(keys, row.Key)
	}
	row.Purpose, row.LockState = decide.Listed, extlock.Missing
	switch {
	case wanted:
		row.LockState = extlock.Locked
	case l.Prune, row.IsSetting() && !l.Check: // an approval must not outlive its setting
		l.prune(row)
	case row.IsSetting():
		row.Purpose = decide.Load
	default:
		row.Remark(verify.RuleLockStale, "is in the lock, but neither declared nor here")
	}
}

func (l *locker) prune(row *explain.Row) {
	if l.Check {
		row.Remark(verify.RuleLockOutdated, "would be pruned")
		row.Suggest("Drop the entry", "lock --prune")
		return
	}
	l.change.Forget(row.Entry.Key)
	row.MarkRemoved(report.Pruned)
}
