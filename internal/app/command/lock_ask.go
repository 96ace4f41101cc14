package command

import (
	"context"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/app/review"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
)

// needsDecision reports whether lock leaves an extension blocked, changed or gone.
func needsDecision(row *explain.Row) bool {
	gone := row.LockState == extlock.Missing && !row.IsSetting()
	return row.Action == "" && !row.AwaitsUpgrade() && (gone || row.Judge().Worst() == extlock.Block)
}

// askAboutRest has a person decide on what the lock, as it has just been written, still lacks or differs from.
func (l *locker) askAboutRest(ctx context.Context, r *report.Report) error {
	s := l.scope
	for asked := map[extlock.Key]bool{}; ; {
		open := survey.Filter(l.rows, func(row *explain.Row) bool { return needsDecision(row) && !asked[row.Key] })
		if len(open) == 0 {
			return nil
		}
		v, err := surveyAgain(ctx, s) // making the first lock has made the project trusted
		if err != nil {
			return err
		}
		declared := survey.Filter(open, func(row *explain.Row) bool { return row.Purpose.Has(decide.Install) })
		a := newAcceptor(s, v, AcceptOptions{Person: l.Person})
		onDisk, err := a.rows(ctx, survey.Filter(v.Refs, func(ref *extension.Ref) bool {
			return slices.ContainsFunc(open, func(row *explain.Row) bool { return row.Key == ref.Key && !slices.Contains(declared, row) })
		}))
		if err != nil {
			return err
		}
		matters, sources := a.matters(ctx, onDisk), blockedCandidates(declared)
		err = review.Walk(s, l.Person, slices.Concat(matters, sources))
		if err == nil {
			err = a.carryOut(ctx, matters)
		}
		if err == nil {
			err = stageWaivers(a.change, sources)
		}
		if err == nil {
			err = write(a.change, r, onDisk)
		}
		if err != nil {
			return err
		}
		for _, row := range open {
			asked[row.Key] = !row.Purpose.Has(decide.Install) || !row.Allowed() // a waiver may uncover more in a server's packages
		}
		l.takeRows(survey.Filter(onDisk, func(row *explain.Row) bool { return row.Shown }))
		if slices.ContainsFunc(sources, func(m *review.Matter) bool { return m.Waivers != nil }) {
			if err := l.lockWaivedSources(ctx, r); err != nil {
				return err
			}
		}
	}
}

// takeRows puts newer rows in place of those about the same extensions.
func (l *locker) takeRows(newer []*explain.Row) {
	for _, row := range newer {
		if i := slices.IndexFunc(l.rows, func(old *explain.Row) bool { return old.Key == row.Key }); i >= 0 {
			row.Shown, l.rows[i] = row.Shown || l.rows[i].Shown && row.Allowed(), row
		}
	}
}

func (l *locker) lockWaivedSources(ctx context.Context, r *report.Report) error {
	if err := l.scope.Load(ctx); err != nil {
		return err
	}
	again, err := planLock(ctx, l.scope, l.LockOptions)
	if err != nil {
		return err
	}
	l.takeRows(survey.Filter(again.rows, func(row *explain.Row) bool { return row.Purpose.Has(decide.Install) }))
	return write(again.change, r, again.rows)
}

// blockedCandidates returns a matter for each candidate from a source that the gate refuses.
func blockedCandidates(rows []*explain.Row) (matters []*review.Matter) {
	for _, row := range survey.Filter(rows, func(row *explain.Row) bool { return !row.Allowed() }) {
		i := slices.IndexFunc(matters, func(m *review.Matter) bool { return m.Rows[0].Fingerprint == row.Fingerprint })
		if i < 0 {
			i, matters = len(matters), append(matters, &review.Matter{What: "is blocked"})
		}
		matters[i].Rows = append(matters[i].Rows, row)
	}
	return matters
}
