package command

import (
	"context"
	"fmt"
	"slices"

	"github.com/extlock/extlock/internal/app/review"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// An acceptor works out what could be recorded of what is on disk, and stages what a person decides.
type acceptor struct {
	AcceptOptions
	scope  *scope.Scope
	survey *survey.Survey
	change *stage.Change

	entries map[*explain.Row]lockfile.Entry // of the rows that have something new to record
	asFound map[*explain.Row]extension.Ref
}

func newAcceptor(s *scope.Scope, v *survey.Survey, opts AcceptOptions) *acceptor {
	return &acceptor{
		AcceptOptions: opts, scope: s, survey: v, change: stage.New(s),
		entries: map[*explain.Row]lockfile.Entry{}, asFound: map[*explain.Row]extension.Ref{},
	}
}

// matters returns a matter for each extension that differs from the lock, or that the gate refuses as it is.
func (a *acceptor) matters(ctx context.Context, rows []*explain.Row) (matters []*review.Matter) {
	same := map[string]*review.Matter{}
	for _, row := range rows {
		if _, changed := a.entries[row]; !changed && row.Allowed() {
			continue
		}
		identity := fmt.Sprint(row.Key.Kind, row.Name, row.Fingerprint, row.Absent, row.Entry == nil, row.Changes)
		if m := same[identity]; m != nil {
			m.Rows = append(m.Rows, row)
			m.Others = survey.Filter(m.Others, func(other review.Answer) bool { return slices.Contains(a.others(row), other) })
			continue
		}
		m := &review.Matter{Rows: []*explain.Row{row}, What: whatHappened(row), Others: a.others(row)}
		if onlyEntry := row.IsDefined() && len(row.Table) < 2; !onlyEntry && !row.Absent && (row.Entry == nil || row.Edited()) {
			m.Patches = func() []report.Patch { return review.Edits(ctx, row.Extension) }
		}
		if a.Probe { // a server is not started while it is blocked
			m.Again = func() { _ = a.examine(ctx, m.Rows) } // an interruption shows in the rows too
		}
		same[identity], matters = m, append(matters, m)
	}
	return matters
}

func whatHappened(row *explain.Row) string {
	switch {
	case row.Absent:
		return "is gone"
	case row.Entry == nil && !row.Editable:
		return "is new"
	case row.Edited() || row.Diff != nil:
		return "has changed"
	}
	return "is blocked"
}

// others returns what can be done with an extension, short of accepting it.
func (a *acceptor) others(row *explain.Row) (answers []review.Answer) {
	if (row.Absent || row.Edited()) && (row.Restorable() || row.Sourced() && (!row.OnlyHostInstalls() || row.Holdable() && !row.Absent)) {
		answers = append(answers, review.Restore)
	}
	if whyNotOwn(row) == "" {
		answers = append(answers, review.Mine)
	}
	if row.Entry == nil && !row.Editable && row.Removable() {
		answers = append(answers, review.SetAside)
	}
	return answers
}

// carryOut stages the answers.
func (a *acceptor) carryOut(ctx context.Context, matters []*review.Matter) error {
	var removed []*explain.Row
	for _, m := range matters {
		for _, row := range m.Rows {
			var err error
			switch {
			case m.Answer == review.SetAside, m.Answer == review.Accept && row.Absent:
				removed = append(removed, row)
			case m.Answer == review.Accept:
				a.record(ctx, row)
			case m.Answer == review.Mine:
				err = declareOwn(a.change, row)
			case m.Answer == review.Restore:
				err = a.restore(ctx, row)
			default:
				a.showAsFound(ctx, row)
			}
			if err != nil {
				return err
			}
		}
	}
	if err := a.remove(ctx, removed); err != nil {
		return err
	}
	return stageWaivers(a.change, matters)
}

func (a *acceptor) record(ctx context.Context, row *explain.Row) {
	row.Action = report.Accepted
	entry, changed := a.entries[row]
	if !changed || a.scope.DryRun { // only a waiver was lacking
		return
	}
	for _, f := range row.Judge().Waived() {
		if !extension.HasRule(entry.Waived, f.Rule) {
			entry.Waived = append(slices.Clip(entry.Waived), f)
		}
	}
	a.change.Record(entry)
	evidence.HoldHere(row.Extension, entry)
	evidence.Keep(ctx, row.Extension)
	a.scope.SetInstalled(entry.Key, "")
	if row.Entry == nil {
		row.Extension = row.Against(entry)
	}
}

func (a *acceptor) restore(ctx context.Context, row *explain.Row) error {
	row.Extension, row.Purpose = evidence.OnDisk(ctx, a.asFound[row], evidence.Hashing), decide.Load
	err := reinstall(ctx, a.change, row)
	row.Shown = row.Allowed()
	return err
}

// showAsFound has the row of what was skipped say that it still differs from the lock.
func (a *acceptor) showAsFound(ctx context.Context, row *explain.Row) {
	if _, changed := a.entries[row]; changed && (row.Shown || row.Allowed()) {
		row.Case = decide.For(evidence.OnDisk(ctx, a.asFound[row], evidence.Hashing), decide.Load)
		if row.Entry != nil && len(row.Diff.Tools.Added) > 0 {
			row.Remark(verify.RuleDrift, "has other tools than the lock")
		}
		row.Diff = nil
	}
}

func (a *acceptor) remove(ctx context.Context, rows []*explain.Row) error {
	refs := survey.Filter(a.survey.Refs, func(ref *extension.Ref) bool {
		return slices.ContainsFunc(rows, func(row *explain.Row) bool { return row.Key == ref.Key })
	})
	if err := undeclare(a.scope, a.survey, a.change, refs, nil); err != nil {
		return err
	}
	for _, row := range rows {
		row.Extension = evidence.OnDisk(ctx, a.asFound[row], evidence.Hashing) // as it is, and not in git's form
	}
	return uninstallAll(ctx, a.scope, a.change, rows)
}

// stageWaivers writes the waivers that a person has given. It comes after the entries, since a
// waiver that they replace is taken out only if no entry needs it.
func stageWaivers(change *stage.Change, matters []*review.Matter) error {
	for _, m := range matters {
		if err := change.Waive(m.Waivers, m.Lapsed); err != nil {
			return err
		}
	}
	return nil
}
