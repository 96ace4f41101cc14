package workspace

import (
	"context"
	"errors"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/verify"
)

// Install puts the locked bytes in place. With restore, a copy that was edited
// is set aside and replaced. What cannot be installed does not hold up the rest.
func (w *Workspace) Install(ctx context.Context, names []string, restore bool) (*report.Report, error) {
	if err := w.begin(ctx, "install"); err != nil {
		return nil, err
	}
	v, err := w.surveyLocked()
	if err != nil {
		return nil, err
	}
	subjects, err := w.choose(v.subjects, names, notLocked)
	if err != nil {
		return nil, err
	}
	if err := w.inspectAll(ctx, subjects, hashing); err != nil {
		return nil, err
	}
	var wanted []*subject
	for _, u := range subjects {
		switch {
		case u.needsFiles(restore) && w.hostsOwn(u):
			u.raise(verify.RuleNote, "is installed by its host, so install it again there")
		case u.needsFiles(restore):
			wanted = append(wanted, u)
		case !u.entry.Sourced() && (u.ev.Absent || restore && u.edited()):
			u.raise(verify.RuleNote, "was adopted, so there is no source to install it from")
		default:
			w.tidy(ctx, u)
		}
	}
	r := w.newReport("install")
	if err := each(ctx, w, "checking servers", 1, subjects, func(u *subject) { w.installTree(ctx, r, u, restore) }); err != nil {
		return nil, err
	}
	var faults []error
	err = each(ctx, w, "installing", connections, wanted, func(u *subject) {
		if err := w.reinstall(ctx, u); err != nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			faults = append(faults, err)
		}
	})
	if err != nil || len(faults) > 0 {
		return nil, append(faults, err)[0]
	}
	if err := w.commit(r); err != nil {
		return nil, err
	}
	if len(names) == 0 {
		subjects = append(subjects, w.unlockedDeclarations(v)...)
	}
	return w.report(r, subjects...), nil
}

func (u *subject) needsFiles(restore bool) bool {
	converted := slices.ContainsFunc(u.ev.Changes, func(c extlock.Change) bool { return c.Type == extlock.LineEndings })
	switch {
	case !u.entry.Sourced() || u.ev.Editable || u.Key.Root == enabledRoot:
		return false
	case u.ev.Absent || restore && (u.edited() || converted):
		return true
	}
	return u.edited() && u.superseded()
}

// installTree builds a pinned server's tree, so that it starts with the network off.
func (w *Workspace) installTree(ctx context.Context, r *report.Report, u *subject, restore bool) {
	if !u.server.pinned || len(u.code.Packages) == 0 || !w.allowed(u) {
		return
	}
	_, err := w.ensure(ctx, u)
	if edited, ok := errors.AsType[*deps.EditedError](err); ok && restore {
		var aside store.Aside
		if aside, err = w.store.Quarantine(edited.Dir, "the edited tree of "+u.Name); err == nil {
			r.SetAside, u.action = append(r.SetAside, report.Move{From: aside.From, To: aside.Path}), report.Restored
			_, err = w.ensure(ctx, u)
		}
	}
	u.fail(err)
}

// reinstall gets a subject's locked bytes, and stages them if the gate allows.
// The subject then stands for the new copy.
func (w *Workspace) reinstall(ctx context.Context, u *subject) error {
	next := w.fromLock(u)
	_, err := w.destination(next)
	if next.fail(err); w.allowed(next) { // policy is asked before any source is
		w.obtain(ctx, next)
	}
	if !w.allowed(next) {
		next.state = w.decide(u).Lock
		*u = *next
		return nil
	}
	was := *u // which next is about to overwrite
	old := was.replacing(next)
	if next.action = report.Installed; !u.ev.Absent && !u.superseded() {
		next.action, next.changes = report.Restored, u.ev.Changes
	}
	*u = *next
	defer func() { u.files = nil }()
	err = w.put(u, old)
	w.suggestPin(u)
	return err
}

// unlockedDeclarations returns a blocked subject for each source that the
// lock has nothing for.
func (w *Workspace) unlockedDeclarations(v *survey) []*subject {
	var subjects []*subject
	for _, d := range v.decls {
		if d.Source != "" && len(v.lockedFor(d)) == 0 {
			u := w.blank(d.request())
			u.raise(verify.RuleLockOutdated, "is in extlock.toml, and not in the lock")
			subjects = append(subjects, u)
		}
	}
	return subjects
}
