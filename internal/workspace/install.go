package workspace

import (
	"context"
	"errors"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/deps"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/store"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// Install puts the locked bytes in place. With restore, a copy that was edited
// is set aside and replaced. What cannot be installed does not hold up the rest.
func (w *Workspace) Install(ctx context.Context, names []string, restore bool) (*report.Report, error) {
	if err := w.begin(ctx, "install"); err != nil {
		return nil, err
	}
	if err := w.requireLock(); err != nil {
		return nil, err
	}
	v, err := w.survey(w.scope)
	if err != nil {
		return nil, err
	}
	locked := slices.DeleteFunc(slices.Clone(v.subjects), func(u *subject) bool { return u.entry == nil })
	subjects, err := w.choose(locked, names)
	if err != nil {
		return nil, err
	}
	if err := w.inspectAll(ctx, subjects, hashing); err != nil {
		return nil, err
	}
	var wanted []*subject
	for _, u := range subjects {
		if w.needsFiles(u, restore) {
			wanted = append(wanted, u)
		} else {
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
	return w.report(r, subjects, v.subjects), nil
}

func (w *Workspace) needsFiles(u *subject, restore bool) bool {
	converted := slices.ContainsFunc(u.ev.Changes, func(c extlock.Change) bool { return c.Type == extlock.LineEndings })
	switch {
	case !u.entry.Sourced() || u.ev.Editable || u.Key.Root == enabledRoot:
		return false
	case u.ev.Absent || restore && (u.edited() || converted):
		return true
	}
	return u.edited() && u.superseded()
}

// superseded reports whether a copy is just as extlock left it, and it is the
// lock that has moved on, as it does with a git pull.
func (u *subject) superseded() bool {
	return len(u.ev.Errors) == 0 && u.ev.Fingerprint == u.scope.lastInstalled(u.entry.Key)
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

// tidy gives a copy its execute bits back, and clears its cached bytecode.
func (w *Workspace) tidy(ctx context.Context, u *subject) {
	if u.ev.Absent && !u.entry.Sourced() {
		u.raise(verify.RuleNote, "was adopted, so there is no source to install it from")
	}
	if u.Key.Kind.Defined() || u.Key.Root == enabledRoot || u.ev.Editable || len(u.ev.Errors) > 0 {
		return
	}
	exec, bytecode := map[string]bool{}, []string(nil)
	for _, c := range u.ev.Changes {
		switch f, _ := u.entry.Files.Lookup(c.Path); {
		case c.Type == extlock.Mode && f.Mode != lockfile.Link && !u.edited():
			exec[c.Path] = f.Mode == lockfile.Executable
		case c.Type == extlock.Litter && c.Runs:
			bytecode = append(bytecode, c.Path)
		}
	}
	if len(exec)+len(bytecode) == 0 {
		return
	}
	// The folder itself may be a link, so it is a file in it that must be in reach.
	_, err := u.scope.place(u.Path, u.Path+"/file")
	if err == nil {
		err = store.Mend(u.Path, exec, bytecode)
	}
	if u.fail(err); err == nil {
		u.ev.Findings, u.mutable, u.action = slices.Clone(u.Findings), nil, report.Restored
		w.inspect(ctx, u, hashing)
	}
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
	old := u.replacing(next)
	if next.action = report.Installed; !u.ev.Absent && !u.superseded() {
		next.action, next.changes = report.Restored, u.ev.Changes
	}
	*u = *next
	defer func() { u.files = nil }()
	return w.put(u, old)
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
