package command

import (
	"context"

	"github.com/extlock/extlock/internal/app/review"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/start"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
)

// VerifyOptions are the flags of verify.
type VerifyOptions struct {
	Hosts []string // only what these load
	Probe bool     // also compare servers' tools
	Patch bool     // show the lines that differ
}

// Verify compares the disk with the lock and the policy. With no names, that is everything in the scope.
func Verify(ctx context.Context, options scope.Options, names []string, opts VerifyOptions) (*report.Report, error) {
	return reading(ctx, options, scope.Mode{Command: "verify", Offline: !opts.Probe}, func(s *scope.Scope) (*report.Report, error) {
		if s.LockText != nil {
			s.LockText = []byte{} // only a command that writes needs it, and it may be large
		}
		v, err := survey.TakeLocked(s)
		if err != nil {
			return nil, err
		}
		refs, err := chooseForHosts(v, names, opts.Hosts)
		if err != nil {
			return nil, err
		}
		rows, err := verifyAll(ctx, s, refs, opts)
		if err != nil {
			return nil, err
		}
		r := s.NewReport()
		if len(names) == 0 {
			r.AddProblems(v.Problems...)
			explain.NoteEmptyProject(r, s, v)
			explain.NoteUnplaced(r, s, v)
			explain.NoteOldLock(r, s)
			explain.NoteUnheld(r, s, v)
		}
		return explain.Report(s, r, rows...), nil
	})
}

func chooseForHosts(v *survey.Survey, names, hosts []string) ([]*extension.Ref, error) {
	refs, err := v.Choose(v.Lockable(), names, nil)
	if err != nil || len(hosts) == 0 {
		return refs, err
	}
	if refs, err = v.ForHosts(refs, hosts); err != nil {
		return nil, err
	}
	_, err = v.Choose(refs, names, nil) // this fails for a name that the hosts left out
	return refs, err
}

func verifyAll(ctx context.Context, s *scope.Scope, refs []*extension.Ref, opts VerifyOptions) ([]*explain.Row, error) {
	rows, err := inspect(ctx, s, refs, evidence.Hashing)
	for _, row := range rows {
		noteLookalike(row)
		noteMissingLinks(row)
		for _, server := range row.PinnedServers() {
			if len(server.Self().Code.Packages) > 0 && row.Allowed() {
				row.Fail(start.CheckTree(ctx, server))
			}
		}
	}
	if err == nil && opts.Probe {
		err = scope.Each(ctx, s.UI, "probing", scope.Cores, rows, func(row *explain.Row) {
			row.Case, row.Diff = start.Reprobe(ctx, row.Case)
		})
	}
	if err == nil && opts.Patch {
		err = scope.Each(ctx, s.UI, "comparing", scope.Cores, rows, func(row *explain.Row) {
			row.Patches = review.Edits(ctx, row.Extension)
		})
	}
	return rows, err
}

// noteLookalike names the cause when one folder shows as both unlocked and missing.
func noteLookalike(row *explain.Row) {
	if row.Entry != nil || row.IsDefined() {
		return
	}
	if other, ok := row.Scope.Lock.Lookalike(row.Key); ok {
		row.Note("its name differs only in case or Unicode form from %+q, which the lock has", other.Path)
	}
}
