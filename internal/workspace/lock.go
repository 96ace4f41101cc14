package workspace

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// LockOptions are the flags of lock.
type LockOptions struct {
	Check bool // write nothing, and fail where there is something to write
	Prune bool // drop entries that are neither declared nor present
	Probe bool // record the tools of each server that has none recorded
	// Upgrade gives the lock the latest version of the format, and does nothing else.
	Upgrade bool
	Since   string // with Check: derive again each entry changed since this git revision
}

// Lock records what is declared or present and not yet locked. It never
// alters a recorded fingerprint.
func (w *Workspace) Lock(ctx context.Context, opts LockOptions) (*report.Report, error) {
	if opts.Since != "" && !opts.Check {
		return nil, usagef("--since goes with --check")
	}
	if opts.Probe && opts.Check {
		return nil, usagef("--probe starts servers and --check starts none; to compare their tools, run: extlock verify --probe")
	}
	if opts.Upgrade && (opts.Check || opts.Prune || opts.Probe) {
		return nil, usagef("--upgrade goes with none of --check, --prune and --probe; to see what it would add, pass --dry-run")
	} else if opts.Upgrade {
		return w.upgrade(ctx)
	} else if w.opts.DryRun {
		return nil, usagef("--dry-run goes with --upgrade; to see whether the lock is out of date, pass --check")
	}
	w.network.offline = opts.Check && opts.Since == ""
	start := w.begin
	if opts.Check {
		start = w.open
	}
	err := start(ctx, "lock")
	if errors.Is(err, lockfile.ErrConflict) && !opts.Check {
		err = w.mend(ctx)
	}
	if err != nil {
		return nil, err
	}
	v, err := w.survey(w.scope)
	if err != nil {
		return nil, err
	}
	l := locker{Workspace: w, opts: opts, survey: v, taken: map[extlock.Key]bool{}}
	for _, step := range []func(context.Context) error{l.declared, l.present, l.since} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	r := w.newReport("lock")
	r.AddProblems(v.problems...)
	w.noteKept(r, v)
	w.noteEmpty(r, v)
	w.noteOldLock(r, w.scope)
	if s := w.scope; s.lost() && !opts.Check {
		w.note(r, s, s.lockPath(), verify.NewFinding(verify.RuleNote, "", "was here and is gone, so everything is recorded as it is now, drift included"))
	}
	for _, d := range v.decls {
		if d.Source == "" && !slices.ContainsFunc(v.index().called(w.wordFor(w.scope, d)), func(u *subject) bool { return w.describes(d, u) }) {
			w.note(r, w.scope, w.scope.layer.Path, verify.NewFinding(verify.RuleLockStale, "", "has a table for "+cmp.Or(d.Path, d.Name)+", and no host loads an extension of that path or name"))
		}
	}
	switch s := w.scope; {
	case opts.Check && s.lock == nil:
		w.note(r, s, s.lockPath(), verify.NewFinding(verify.RuleLockOutdated, "", "does not exist"),
			s.step("Make it", "lock"))
	case !opts.Check:
		if s.lock == nil {
			s.lock = lockfile.New() // even an empty lock refuses what comes later
		}
		if err := w.commit(r); err != nil {
			return nil, err
		}
	}
	return w.report(r, l.shown...), nil
}

type locker struct {
	*Workspace
	opts   LockOptions
	survey *survey

	shown []*subject
	// taken are the keys that a declaration has spoken for, locked or not.
	taken map[extlock.Key]bool
}

// write records a subject if the gate allows, or says that it would.
func (l *locker) write(u *subject, e lockfile.Entry, what string) {
	l.shown = append(l.shown, u)
	switch {
	case !l.recordable(u):
	case l.opts.Check:
		u.raise(verify.RuleLockOutdated, "%s", what)
	default:
		u.scope.set(e)
		u.against(e)
		u.action = report.Locked
	}
}

// present checks what is locked, and adopts what is not.
func (l *locker) present(ctx context.Context) error {
	subjects := slices.DeleteFunc(lockable(l.survey.subjects), func(u *subject) bool { return l.taken[u.Key] || u.kept })
	if err := each(ctx, l.Workspace, "checking", cores, subjects, func(u *subject) {
		if u.entry != nil || u.ev.Editable || u.ev.Generated {
			l.inspect(ctx, u, hashing)
			l.changedSetup(u)
			return
		}
		l.inspect(ctx, u, recording)
		l.asCandidate(u)
	}); err != nil {
		return err
	}
	if err := l.checkClaims(ctx, subjects); err != nil {
		return err
	}
	if !l.opts.Check {
		if err := each(ctx, l.Workspace, "resolving", cores*2, subjects, func(u *subject) { l.complete(ctx, u) }); err != nil {
			return err
		}
	}
	for _, u := range subjects {
		switch {
		case u.ev.Absent:
			l.absent(u)
		case u.entry != nil && u.ev.Editable && l.opts.Prune:
			l.drop(u)
		case u.entry != nil && u.learned && !u.edited():
			l.write(u, l.filled(u), "")
		case u.entry != nil && l.hostDropped(u):
			u.raise(verify.RuleLockStale, "is installed for a host that extlock.toml no longer lists")
			u.suggest("Take this copy away", "remove", u.Key.String())
			l.shown = append(l.shown, u)
		case u.entry != nil || u.ev.Editable || u.ev.Generated:
			l.shown = append(l.shown, u)
		default:
			l.write(u, l.record(u, u.Key), "is here, and not in the lock")
		}
	}
	return nil
}

// complete gathers what needs a registry or a running server, for a subject
// that is new or whose entry lacks it.
func (l *locker) complete(ctx context.Context, u *subject) {
	if u.Key.Root == enabledRoot && u.entry == nil {
		l.fromMarketplace(ctx, u)
	}
	if u.ev.Absent || u.remote || u.ev.Editable || u.ev.Generated || u.entry != nil && u.edited() || !l.mayResolve(u) {
		return
	}
	l.pinCode(ctx, u)
	if l.opts.Probe && len(u.tools) == 0 {
		l.probe(ctx, u)
	} else if l.opts.Probe {
		l.reprobe(ctx, u)
	}
}

// filled returns a subject's entry with the fields that it lacked.
func (w *Workspace) filled(u *subject) lockfile.Entry {
	e, found := *u.entry, w.record(u, u.entry.Key)
	e.Code, e.Coverage, e.Servers, e.Tools = found.Code, found.Coverage, found.Servers, found.Tools
	if !e.Sourced() && found.Sourced() {
		e.Pin, e.Reference, e.Skill = found.Pin, found.Reference, found.Skill
	}
	if e.Findings != nil && found.Findings != nil {
		e.Findings = &lockfile.Findings{Files: e.Findings.Files, Packages: found.Findings.Packages, Tools: found.Findings.Tools}
	}
	if len(e.Signers) == 0 {
		e.Signers = found.Signers
	}
	e.Capabilities = slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.Capabilities, found.Capabilities))))
	for _, f := range found.Waived {
		if !slices.Contains(e.Waived, f) {
			e.Waived = append(slices.Clone(e.Waived), f)
		}
	}
	return e
}

// asCandidate readies what is on disk to be recorded.
func (w *Workspace) asCandidate(u *subject) {
	u.ev.Question = verify.Candidate
	// Recording it would give another lock than a trusted machine makes.
	if u.withheld() && !u.scope.trusted && (u.decl.Editable || slices.ContainsFunc(u.table, func(f lockfile.File) bool {
		return u.decl.Mutable.Match(f.Path, false) && (u.entry == nil || !u.entry.Files.Holds(f.Path))
	})) {
		u.raise(verify.RuleUntrusted, "is declared editable or mutable, and the project is not trusted")
	}
	if u.Key.Kind == extlock.Plugin && u.reference == "" {
		u.reference = w.claimed(u) // so that follow can tell later that the source is the same
	}
}

// absent deals with an entry whose files are not here. That is as it should be
// for a declared source, which install will fetch.
func (l *locker) absent(u *subject) {
	wanted := u.decl != nil && u.decl.Source != ""
	if wanted && len(u.decl.Hosts) > 0 {
		keys, _ := l.targets(u.decl.Hosts, u.Key.Kind, u.entry.Name) // moreHosts has reported any error
		wanted = slices.Contains(keys, u.Key)
	}
	u.ev.Absent, u.ev.Fingerprint, u.state = false, u.ev.Record.Fingerprint, extlock.Missing
	switch {
	case wanted:
		u.state = extlock.Locked
	case l.opts.Prune:
		l.drop(u)
		return
	default:
		u.raise(verify.RuleLockStale, "is in the lock, but neither declared nor here")
	}
	l.shown = append(l.shown, u)
}

func (l *locker) drop(u *subject) {
	l.shown = append(l.shown, u)
	if l.opts.Check {
		u.raise(verify.RuleLockOutdated, "would be pruned")
		u.suggest("Drop the entry", "lock --prune")
		return
	}
	u.scope.lock.Delete(u.entry.Key)
	u.gone(report.Pruned)
}
