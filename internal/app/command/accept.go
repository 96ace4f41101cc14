package command

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/app/review"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/start"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// AcceptOptions are the flags of accept.
type AcceptOptions struct {
	Probe bool // record a server's tools anew
	Patch bool // show the lines that changed
	// Waive lists the rules whose findings may be waived, and Note is the reason.
	Waive []string
	Note  string
	// Person, if not nil, decides on one extension at a time.
	Person review.Person
}

// Accept takes what is on disk as the new record, once the differences are agreed
// to and the gate allows it. With no names, it is about all that differs from the lock.
func Accept(ctx context.Context, options scope.Options, names []string, opts AcceptOptions) (*report.Report, error) {
	return writing(ctx, options, "accept", func(s *scope.Scope) (*report.Report, error) {
		v, err := survey.Take(s)
		if err != nil {
			return nil, err
		}
		r := s.NewReport()
		refs, err := v.Choose(v.Refs, names, nil)
		if len(names) == 0 {
			refs, err = undecided(ctx, s, v)
			r.AddProblems(v.Problems...)
			noteOwnScope(r, s, refs)
		}
		if err != nil {
			return nil, err
		}
		a := newAcceptor(s, v, opts)
		rows, err := a.rows(ctx, refs)
		if err != nil {
			return nil, err
		}
		matters := a.matters(ctx, rows)
		if err := a.decide(rows, matters); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(matters, func(m *review.Matter) bool { return m.Answer != review.Skip }) && opts.Person == nil {
			return explain.Report(s, r, rows...), nil
		}
		if err := a.carryOut(ctx, matters); err != nil {
			return nil, err
		}
		return commitApproved(ctx, s, a.change, r, rows)
	})
}

// undecided returns what is new, changed or gone, and what the gate refuses as it is locked.
func undecided(ctx context.Context, s *scope.Scope, v *survey.Survey) (refs []*extension.Ref, err error) {
	all := survey.Filter(v.Lockable(), func(ref *extension.Ref) bool { return !ref.InAgentProject && !ref.AwaitsUpgrade() })
	rows, err := inspect(ctx, s, all, evidence.Hashing)
	for i, row := range rows {
		if result := row.Judge(); !row.Covered() || !result.Allowed() || result.Lock == extlock.Drifted {
			refs = append(refs, all[i])
		}
	}
	return refs, err
}

// noteOwnScope points from a project with nothing to decide to the user's own lock.
func noteOwnScope(r *report.Report, s *scope.Scope, undecided []*extension.Ref) {
	if _, err := os.Stat(s.User.LockPath()); err == nil && len(undecided) == 0 && !s.IsUser() {
		explain.NoteLock(r, s, verify.RuleNote, "is for this project, and your own extensions were not looked at",
			s.User.Step("For those", "accept"))
	}
}

// rows reads some extensions, and works out the entry of each.
func (a *acceptor) rows(ctx context.Context, refs []*extension.Ref) ([]*explain.Row, error) {
	for _, ref := range refs { // run compares a server's entry even so
		ref.Editable = ref.Editable && (!ref.IsServer() || ref.Entry == nil)
		ref.OwnCodeEditable = false
	}
	rows, err := inspect(ctx, a.scope, refs, evidence.Recording)
	if err != nil {
		return nil, err
	}
	for i, row := range rows {
		a.asFound[row] = *refs[i]
		if a.Patch {
			row.Patches = review.Edits(ctx, row.Extension)
		}
	}
	// A probe runs what has not been approved yet.
	unapproved := survey.Filter(rows, func(row *explain.Row) bool { return row.IsServer() && (row.Entry == nil || row.Edited()) })
	if a.Probe && len(unapproved) > 0 {
		if err := a.scope.UI.Confirm(explain.NewReport(a.scope, unapproved...), "Start it as it is now, to read its tools?"); err != nil {
			return nil, err
		}
	}
	return rows, a.examine(ctx, rows)
}

func (a *acceptor) examine(ctx context.Context, rows []*explain.Row) error {
	entries, err := scope.Map(ctx, a.scope.UI, "checking", 2*scope.Cores, rows, func(row *explain.Row) *lockfile.Entry {
		entry, changed := recordAgain(ctx, row, a.Probe)
		if !changed && a.Person != nil && row.Entry != nil && row.GrantsDiffer() && row.DeclaredGrants() != nil {
			entry, changed, row.Purpose = *row.Entry, true, decide.Grant
			entry.Sandbox, row.Granting = row.DeclaredGrants(), row.DeclaredGrants()
			row.Diff = report.Between(*row.Entry, entry)
		}
		if !changed {
			showUnrecordable(ctx, row)
			return nil
		}
		review.DateFindings(ctx, row)
		return &entry
	})
	for i, entry := range entries {
		if entry != nil {
			a.entries[rows[i]] = *entry
		}
	}
	return err
}

// decide gives each matter its answer: a person's, or else the one that the flags ask for.
func (a *acceptor) decide(rows []*explain.Row, matters []*review.Matter) error {
	if a.Person != nil {
		return review.Walk(a.scope, a.Person, matters)
	}
	open := false
	for _, m := range matters {
		unnamed := func(w verify.Waiver) bool { return !slices.Contains(a.Waive, w.Rule) }
		if !slices.ContainsFunc(m.Needed(), unnamed) {
			m.Waive(a.Note)
		}
		m.Answer = review.Skip
		if !m.Rows[0].Absent && !slices.ContainsFunc(m.Rows, func(row *explain.Row) bool { return !row.Allowed() }) {
			m.Answer, open = review.Accept, open || !m.Vouched()
		} else {
			m.Waivers, m.Lapsed = nil, nil
		}
	}
	if !open || a.scope.DryRun {
		return nil
	}
	return a.scope.UI.Confirm(explain.NewReport(a.scope, rows...), "Accept?")
}

// recordAgain returns the entry for what is on disk, and whether it is a new one.
func recordAgain(ctx context.Context, row *explain.Row, probe bool) (lockfile.Entry, bool) {
	if len(row.Table) == 0 || row.Editable || row.Generated && row.Entry == nil {
		return lockfile.Entry{}, false
	}
	old := *cmp.Or(row.Entry, &lockfile.Entry{Key: row.Key})
	// What the lock tolerates is no reason to give up a pin.
	edited := !slices.Equal(old.Files, row.Table) && (!old.Sourced() || row.Edited())
	reinstalled := row.IsDefined() && (row.Edited() || !slices.Equal(old.Installed, row.Installed()))
	edited = edited || reinstalled
	switch {
	case !edited:
		row.Extension = evidence.AsUnedited(row.Extension)
	case row.Entry == nil:
		row.Case = decide.For(evidence.AsEdited(ctx, row.Extension), decide.Adopt)
	default:
		row.Case = decide.For(evidence.AsEdited(ctx, row.Extension), decide.Accept)
	}
	if edited {
		row.Extension = evidence.WithSourceKept(ctx, row.Extension)
	}
	if edited && old.Sourced() && row.Pin.IsZero() {
		row.Note("is now known only by its bytes: install cannot fetch it, and update does not ask its source")
	}
	inOldTools := row.InTools
	if probe && row.Allowed() {
		row.Case = start.Probe(ctx, row.Case)
	}
	entry := row.NewEntry()
	if !edited {
		entry = withNewTools(row.Case, inOldTools)
	}
	entry.Key = old.Key
	if entry.Equal(old) && !reinstalled {
		return entry, false
	}
	row.Diff = report.Between(old, entry)
	row.Diff.Version = nil
	return entry, true
}

// withNewTools returns the entry of an unedited server. A finding that was only in its old tools needs no waiver now.
func withNewTools(c decide.Case, inOldTools []extlock.Finding) lockfile.Entry {
	entry := c.FilledEntry()
	entry.Capabilities = c.Entry.Capabilities
	needed := slices.Concat(c.Judge().Waived(), c.WaivedIn(definition.CodeDigest(c.Code())))
	entry.Waived = survey.Filter(entry.Waived, func(f extlock.Finding) bool {
		return !extension.HasRule(inOldTools, f.Rule) || extension.HasRule(needed, f.Rule)
	})
	return entry
}

// showUnrecordable reports what verify sees and accept cannot record: a mode or
// line endings that git's form of the files does not have.
func showUnrecordable(ctx context.Context, row *explain.Row) {
	if row.Entry == nil || row.Editable || len(row.Table) == 0 || len(row.Changes) > 0 {
		return
	}
	asItIs := evidence.OnDisk(ctx, row.Ref, evidence.Hashing)
	if !asItIs.HasChange(extlock.Mode, extlock.LineEndings) {
		return
	}
	row.Extension = evidence.WithOccupant(row.Extension, asItIs)
	row.Note("has nothing to record, since the lock holds git's form of its files")
	if row.Sourced() {
		row.Suggest("Put the locked files back", "install --restore", row.Selector())
	} else if step, ok := explain.GitRestore(row.Extension); ok {
		row.Next = []report.Step{step}
	}
}
