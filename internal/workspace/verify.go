package workspace

import (
	"context"
	"strings"

	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/verify"
)

// VerifyOptions are the flags of verify.
type VerifyOptions struct {
	Hosts []string // only what these load
	Probe bool     // also compare servers' tools
	Patch bool     // show the lines that differ
}

// Verify compares the disk with the lock and the policy. With no names, that
// is everything in the scope.
func (w *Workspace) Verify(ctx context.Context, names []string, opts VerifyOptions) (*report.Report, error) {
	w.network.offline = !opts.Probe
	if err := w.open(ctx, "verify"); err != nil {
		return nil, err
	}
	if w.scope.lockText != nil {
		w.scope.lockText = []byte{} // only a command that writes needs it, and it may be large
	}
	v, err := w.surveyLocked()
	if err != nil {
		return nil, err
	}
	subjects, err := w.choose(lockable(v.subjects), names, nil)
	if err == nil {
		subjects, err = w.forHosts(subjects, opts.Hosts)
	}
	if err != nil {
		return nil, err
	}
	if len(names) > 0 && len(opts.Hosts) > 0 {
		if _, err := w.choose(subjects, names, nil); err != nil { // a name that --host left out
			return nil, err
		}
	}
	if err := w.inspectAll(ctx, subjects, hashing); err != nil {
		return nil, err
	}
	for _, u := range subjects {
		u.noteLookalike()
	}
	if opts.Probe {
		if err := each(ctx, w, "probing", cores, subjects, func(u *subject) { w.reprobe(ctx, u) }); err != nil {
			return nil, err
		}
	}
	if opts.Patch {
		if err := each(ctx, w, "comparing", cores, subjects, func(u *subject) { w.showEdits(ctx, u) }); err != nil {
			return nil, err
		}
	}
	r := w.newReport("verify")
	if len(names) == 0 {
		r.AddProblems(v.problems...)
		w.noteEmpty(r, v)
		w.noteElsewhere(r)
		w.noteOldLock(r, w.scope)
	}
	return w.report(r, subjects...), nil
}

// noteElsewhere names the entries whose places cannot be found from here.
func (w *Workspace) noteElsewhere(r *report.Report) {
	if names := w.scope.elsewhere; names != nil {
		w.note(r, w.scope, w.scope.lockPath(), verify.NewFinding(verify.RuleNote, "",
			"also has what was not checked, since it belongs to another project or to a host that was not found from here: "+strings.Join(report.Few(names, 5), ", ")))
	}
}

// noteLookalike names the cause when one folder shows as both unlocked and missing.
func (u *subject) noteLookalike() {
	if u.entry != nil || u.Key.Kind.Defined() {
		return
	}
	if other, ok := u.scope.lock.Lookalike(u.Key); ok {
		u.raise(verify.RuleNote, "its name differs only in case or Unicode form from %+q, which the lock has", other.Path)
	}
}
