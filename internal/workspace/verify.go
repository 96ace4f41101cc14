package workspace

import (
	"context"

	"github.com/extlock/extlock/internal/report"
)

// Verify compares the disk with the lock and the policy. With no names, that
// is everything in the scope.
func (w *Workspace) Verify(ctx context.Context, names []string, probe bool) (*report.Report, error) {
	w.network.offline = !probe
	if err := w.open(ctx, "verify"); err != nil {
		return nil, err
	}
	v, err := w.surveyLocked()
	if err != nil {
		return nil, err
	}
	subjects, err := w.choose(lockable(v.subjects), names)
	if err != nil {
		return nil, err
	}
	if err := w.inspectAll(ctx, subjects, hashing); err != nil {
		return nil, err
	}
	if probe {
		if err := each(ctx, w, "probing", cores, subjects, func(u *subject) { w.reprobe(ctx, u) }); err != nil {
			return nil, err
		}
	}
	r := w.newReport("verify")
	if len(names) == 0 {
		r.AddProblems(v.problems...)
	}
	return w.report(r, subjects...), nil
}
