package command

import (
	"context"
	"fmt"

	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// upgrade gives the lock the latest version, and its entries what that adds:
// their findings, and for a definition its fingerprint under the new mask. An
// entry that cannot be read keeps what it has, and a later upgrade tries again.
// It also locks what only the latest version can hold.
func upgrade(ctx context.Context, s *scope.Scope) (*report.Report, error) {
	v, err := survey.TakeLocked(s)
	if err != nil {
		return nil, err
	}
	old := survey.Filter(v.Refs, func(ref *extension.Ref) bool { return ref.Entry != nil && ref.Entry.Findings == nil })
	rows, err := inspect(ctx, s, old, evidence.Hashing)
	if err != nil {
		return nil, err
	}
	added := survey.Filter(v.Lockable(), func(ref *extension.Ref) bool {
		return ref.AwaitsUpgrade() && !ref.Covered() && !ref.InAgentProject
	})
	s.Lock.Upgrade()
	if err := scope.Each(ctx, s.UI, "scanning", scope.Cores, rows, func(row *explain.Row) { upgradeRow(ctx, row) }); err != nil {
		return nil, err
	}
	change := stage.New(s)
	gainsFiles := false
	for _, row := range rows {
		was, _ := s.Lock.Get(row.Entry.Key)
		gainsFiles = gainsFiles || len(row.Entry.Files) > len(was.Files) || len(row.Entry.Installed) > 0
		change.Record(*row.Entry)
		if s.LastInstalled(was.Key) == was.Fingerprint() {
			s.SetInstalled(was.Key, row.Entry.Fingerprint())
		}
		if err := change.MoveWaivers(was.Fingerprint(), row.Entry.Fingerprint()); err != nil {
			return nil, err
		}
	}
	// An entry that could not be read from here may hold a password too.
	for _, entry := range s.Lock.Entries() {
		entry.Definition = secret.Redact(entry.Definition)
		change.Record(entry)
	}
	adopted, err := adopt(ctx, s, change, added)
	if err != nil {
		return nil, err
	}
	rows = append(rows, adopted...)
	if (gainsFiles || len(adopted) > 0) && !s.DryRun {
		if err := s.UI.Confirm(explain.NewReport(s, rows...), "Lock what is added, as it is now?"); err != nil {
			return nil, err
		}
	}
	r, verb := s.NewReport(), "has"
	if s.DryRun {
		verb = "would have"
	}
	explain.NoteLock(r, s, verify.RuleNote, fmt.Sprintf("%s version %d", verb, lockfile.Latest))
	explain.NoteOldLock(r, s)
	return commit(s, change, r, rows)
}

// adopt locks those of refs that the gate allows, and returns a row for each.
func adopt(ctx context.Context, s *scope.Scope, change *stage.Change, refs []*extension.Ref) ([]*explain.Row, error) {
	found, err := evidence.AllOnDisk(ctx, s.UI, refs, evidence.Recording)
	if err != nil {
		return nil, err
	}
	rows := explain.NewRows(found, decide.Adopt)
	for _, row := range rows {
		if row.Allowed() {
			entry := row.NewEntry()
			change.Record(entry)
			row.Extension, row.Action = row.Against(entry), report.Locked
		}
	}
	return rows, nil
}

// upgradeRow makes a row be about its upgraded entry, if it has one.
func upgradeRow(ctx context.Context, row *explain.Row) {
	was := *row.Entry
	row.Purpose = decide.Listed
	// A definition that policy refuses keeps its fingerprint, or deny_digests would lose sight of it.
	if row.Edited() || row.IsDefined() && !row.Allowed() {
		row.Note("keeps its entry as it is, since it does not pass")
		return
	}
	next, err := evidence.Upgraded(ctx, row.Ref)
	if !next.Equal(was) {
		row.Extension = evidence.OnDisk(ctx, row.WithEntry(next), evidence.Hashing)
		row.Action, row.Diff, row.ShownChanges = report.Upgraded, report.Between(was, next), was.Files.Diff(next.Files)
		row.Diff.Definition = nil // the old one may hold a password
	}
	if err != nil {
		row.Note("has no findings recorded, since %v", err)
	}
}
