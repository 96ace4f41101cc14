package command

import (
	"cmp"
	"context"
	"errors"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/app/review"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// LockOptions are the flags of lock.
type LockOptions struct {
	Check   bool   // write nothing, and fail where there is something to write
	Since   string // with Check: derive again each entry that changed since this git revision
	Prune   bool   // drop entries that are neither declared nor present
	Probe   bool   // record the tools of each server that has none recorded
	Upgrade bool   // give the lock the latest version of the format, and do nothing else
	// Person, if not nil, decides on what is blocked, changed or gone.
	Person review.Person
}

func (o LockOptions) validate(dryRun bool) error {
	switch {
	case o.Since != "" && !o.Check:
		return scope.Usagef("--since goes with --check")
	case o.Probe && o.Check:
		return scope.Usagef("--probe starts servers and --check starts none; to compare their tools, run: extlock verify --probe")
	case o.Upgrade && (o.Check || o.Prune || o.Probe):
		return scope.Usagef("--upgrade goes with none of --check, --prune and --probe; to see what it would add, pass --dry-run")
	case dryRun && !o.Upgrade:
		return scope.Usagef("--dry-run goes with --upgrade; to see whether the lock is out of date, pass --check")
	}
	return nil
}

// Lock records what is declared or present and not yet locked. Only a person's decision alters a recorded fingerprint.
func Lock(ctx context.Context, options scope.Options, opts LockOptions) (*report.Report, error) {
	if err := opts.validate(options.DryRun); err != nil {
		return nil, err
	}
	s, err := scope.Open(options, scope.Mode{Command: "lock", Write: !opts.Check, Offline: opts.Check && opts.Since == ""})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	r, err := lock(ctx, s, opts)
	logResult(s, r)
	return r, err
}

func lock(ctx context.Context, s *scope.Scope, opts LockOptions) (*report.Report, error) {
	err := s.Load(ctx)
	if errors.Is(err, lockfile.ErrConflict) && !opts.Check && !opts.Upgrade {
		err = mend(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	if opts.Upgrade {
		return upgrade(ctx, s)
	}
	l, err := planLock(ctx, s, opts)
	if err != nil {
		return nil, err
	}
	r := l.notes()
	if !opts.Check {
		if err := l.finish(ctx, r); err != nil {
			return nil, err
		}
	}
	return explain.Report(s, r, l.rows...), nil
}

// planLock stages what is to be locked in a scope that is loaded.
func planLock(ctx context.Context, s *scope.Scope, opts LockOptions) (*locker, error) {
	v, err := survey.Take(s)
	if err != nil {
		return nil, err
	}
	l := &locker{LockOptions: opts, scope: s, survey: v, change: stage.New(s), spokenFor: map[extlock.Key]bool{}}
	for _, step := range []func(context.Context) error{l.lockDeclared, l.lockPresent, l.rederiveChanged} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// finish writes the lock, and then has a person decide on what is left. It adds to r what it sets aside.
func (l *locker) finish(ctx context.Context, r *report.Report) error {
	l.change.EnsureLock() // even an empty lock refuses what comes later
	err := write(l.change, r, l.rows)
	if err == nil && l.Person != nil {
		err = l.askAboutRest(ctx, r)
	}
	if err == nil {
		err = keepProtected(ctx, l.scope, r, l.rows)
	}
	return err
}

type locker struct {
	LockOptions
	scope  *scope.Scope
	survey *survey.Survey
	change *stage.Change

	rows []*explain.Row
	// spokenFor are the keys that a declaration is about, whether or not they were locked.
	spokenFor map[extlock.Key]bool
}

// notes returns a report of what is to be said of the scope as a whole.
func (l *locker) notes() *report.Report {
	s, v := l.scope, l.survey
	r := s.NewReport()
	r.AddProblems(v.Problems...)
	explain.NoteAgentProjects(r, v)
	explain.NoteEmptyProject(r, s, v)
	explain.NoteOldLock(r, s)
	explain.NoteUnheld(r, s, v)
	if s.LockLost() && !l.Check {
		explain.NoteLock(r, s, verify.RuleNote, "was here and is gone, so everything is recorded as it is now, drift included")
	}
	for _, d := range v.IdleDeclarations() {
		message := "has a table for " + cmp.Or(d.Path, d.Name) + ", and no host loads an extension of that path or name"
		explain.Note(r, s, s.Layer.Path, verify.NewFinding(verify.RuleLockStale, "", message))
	}
	if l.Check && s.Lock == nil {
		explain.NoteLock(r, s, verify.RuleLockOutdated, "does not exist", s.Step("Make it", "lock"))
	}
	return r
}

// record locks a row's extension if the gate allows. With --check it says instead what is out of date.
func (l *locker) record(row *explain.Row, entry lockfile.Entry, outdated string) {
	switch {
	case !row.Recordable():
	case l.Check:
		row.Remark(verify.RuleLockOutdated, "%s", outdated)
	default:
		l.change.Record(entry)
		evidence.HoldHere(row.Extension, entry)
		row.Extension, row.Action = row.Against(entry), report.Locked
	}
}
