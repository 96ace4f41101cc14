package workspace

import (
	"context"
	"fmt"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/store"
	"github.com/extlock/extlock/verify"
)

// Remove takes an extension out of extlock.toml, the lock and its hosts.
// Whatever could not be fetched again is set aside, not deleted.
func (w *Workspace) Remove(ctx context.Context, name string) (*report.Report, error) {
	if err := w.begin(ctx, "remove"); err != nil {
		return nil, err
	}
	v, err := w.survey(w.scope)
	if err != nil {
		return nil, err
	}
	subjects, err := w.choose(v.subjects, []string{name})
	if err != nil {
		i := slices.IndexFunc(v.decls, func(d declaration) bool {
			return d.Source != "" && len(v.lockedFor(d)) == 0 && slices.Contains([]string{d.Source, d.Name, d.Skill}, name)
		})
		if i < 0 {
			return nil, err
		}
		subjects = []*subject{w.blank(v.decls[i].request())}
		subjects[0].decl, subjects[0].ev.Absent = &v.decls[i], true
	}
	if err := w.undeclare(v, subjects); err != nil {
		return nil, err
	}
	for _, u := range subjects {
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
			key, err := w.machine.Target(id, subjects[0].Key.Kind, w.scope.kind, others[0].Name)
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
	entry := u.entry
	defer func() { u.entry = entry }()
	place, _ := w.locate(u.scope, u.Key)
	switch {
	case u.ev.Absent:
	case u.Key.Kind.Defined() && u.Pointer != nil:
		err = w.deleteDefinition(u)
	case u.Key.Kind.Defined() || u.Key.Kind == extlock.Instructions || !place.Installable:
		u.gone(report.Removed, verify.Finding(verify.RuleNote, "", "is no longer locked, and was left where it is; its host can uninstall it"))
		return nil
	default:
		err = w.deleteFolder(ctx, u)
	}
	u.gone(report.Removed)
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

func (w *Workspace) deleteFolder(ctx context.Context, u *subject) error {
	var old store.Replace
	if u.onlyCopy() || u.edited() || len(u.mutable) > 0 || u.hasRepository() || w.sourceLost(ctx, u) {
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
			done, err = append(done, place), w.tx.Remove(place, old)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
