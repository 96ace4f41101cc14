package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/verify"
)

// Remove takes extensions out of extlock.toml, the lock and their hosts.
// Whatever could not be fetched again is set aside, not deleted.
func (w *Workspace) Remove(ctx context.Context, names []string) (*report.Report, error) {
	if err := w.begin(ctx, "remove"); err != nil {
		return nil, err
	}
	v, err := w.survey(w.scope)
	if err != nil {
		return nil, err
	}
	var subjects []*subject
	for _, name := range names {
		named, err := w.removable(v, name)
		if err != nil {
			return nil, err
		}
		subjects = append(subjects, slices.DeleteFunc(named, func(u *subject) bool { return slices.Contains(subjects, u) })...)
	}
	if err := w.undeclare(v, subjects); err != nil {
		return nil, err
	}
	for _, u := range slices.SortedStableFunc(slices.Values(subjects), lastFirst) {
		w.inspect(ctx, u, hashing)
		if err := w.uninstall(ctx, u); err != nil {
			return nil, fmt.Errorf("%w; nothing was changed", err)
		}
		if u.entry != nil {
			u.scope.lock.Delete(u.entry.Key)
			u.scope.installed(u.entry.Key, "")
		}
	}
	if err := w.deleteBundles(subjects); err != nil {
		return nil, err
	}
	r := w.newReport("remove")
	if err := w.commit(r); err != nil {
		return nil, err
	}
	return w.report(r, subjects...), nil
}

// lastFirst orders entries so that deleting one from a list moves none that is
// still to go.
func lastFirst(a, b *subject) int {
	return slices.CompareFunc(b.Pointer, a.Pointer, func(x, y string) int { return cmp.Or(len(x)-len(y), strings.Compare(x, y)) })
}

// removable returns what a name stands for: extensions, or else a table that
// was never locked.
func (w *Workspace) removable(v *survey, name string) ([]*subject, error) {
	subjects, err := w.choose(v.subjects, []string{name}, func(u *subject) string {
		if u.entry != nil || u.decl != nil || w.canDelete(u) {
			return ""
		}
		why := "is not in the lock, and extlock cannot take it away: that is for its host or for you"
		if step, ok := hostUninstall(u); ok {
			why += "\n" + step.Why + ": " + step.Command
		}
		return why
	})
	i := slices.IndexFunc(v.decls, func(d declaration) bool {
		return d.Source != "" && len(v.lockedFor(d)) == 0 && slices.Contains([]string{d.Source, d.Name, d.Skill}, name)
	})
	if err == nil || i < 0 {
		return subjects, err
	}
	u := w.blank(v.decls[i].request())
	u.decl, u.ev.Absent = &v.decls[i], true
	return []*subject{u}, nil
}

// canDelete reports whether remove would take a subject out of its hosts' reach.
func (w *Workspace) canDelete(u *subject) bool {
	if u.Key.Kind.Defined() {
		return u.Pointer != nil
	}
	return u.Key.Kind != extlock.Instructions && w.installable(u)
}

// undeclare deletes the tables that are about nothing else, and takes the
// subjects' hosts out of those that still have other copies.
func (w *Workspace) undeclare(v *survey, subjects []*subject) error {
	for _, d := range slices.Backward(v.decls) {
		if !slices.ContainsFunc(subjects, func(u *subject) bool { return w.describes(d, u) || u.decl != nil && u.decl.index == d.index }) {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(v.subjects), func(u *subject) bool { return slices.Contains(subjects, u) || !w.describes(d, u) })
		if len(others) == 0 {
			if err := w.scope.undeclare(d); err != nil {
				return err
			}
			continue
		}
		hosts := slices.DeleteFunc(slices.Clone(d.Hosts), func(id string) bool {
			key, err := w.machine.Target(id, others[0].Key.Kind, w.scope.kind, others[0].Name)
			return err == nil && slices.ContainsFunc(subjects, func(u *subject) bool { return slices.Contains(u.keys(), key) })
		})
		if err := w.scope.setHosts(d, hosts); err != nil {
			return err
		}
	}
	return nil
}

// uninstall stages the removal of a subject from its hosts.
func (w *Workspace) uninstall(ctx context.Context, u *subject) (err error) {
	entry, kept := u.entry, false
	defer func() { u.entry = entry }()
	switch {
	case u.ev.Absent:
	case !w.canDelete(u):
		u.gone(report.Unlocked, verify.NewFinding(verify.RuleNote, "", "was left where it is, and its host still loads it"))
		if step, ok := hostUninstall(u); ok {
			u.next = []report.Step{step}
		}
		return nil
	case u.Key.Kind.Defined():
		kept, err = u.handWritten(), w.deleteDefinition(u)
	default:
		kept = u.onlyCopy() || u.edited() || len(u.mutable) > 0 || u.hadRepository || w.sourceLost(ctx, u)
		err = w.deleteFolder(u, kept)
	}
	if u.gone(report.Removed); kept && w.opts.DryRun {
		u.raise(verify.RuleNote, "would be kept in the quarantine, since no source could give it back")
	}
	return err
}

// sourceLost reports whether a source on disk, which has no history, no longer has a subject's bytes.
func (w *Workspace) sourceLost(ctx context.Context, u *subject) bool {
	if u.entry.Pin.Type != extlock.SourceLocal {
		return false
	}
	again := w.fromLock(u)
	w.refetch(ctx, again, false)
	return again.files == nil
}

func (w *Workspace) deleteFolder(u *subject, keep bool) error {
	old := store.Replace{Was: u.seen(u.mutable)}
	if keep {
		old.Keep = "removed"
	}
	var done []store.Place
	for _, key := range u.keys() {
		located, err := w.machine.Locate(key, u.scope.kind)
		if err != nil {
			continue // its key in the other scope
		}
		place, err := u.scope.place(located.Base, w.pathOf(u.scope, key))
		if err == nil && !slices.Contains(done, place) {
			done, err = append(done, place), w.discard(place, old)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
