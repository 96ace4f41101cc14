package workspace

import (
	"cmp"
	"context"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/verify"
)

// declared locks each source that has no entry, and each further host of one that has.
func (l *locker) declared(ctx context.Context) error {
	type pending struct {
		declaration
		candidates []*subject
		err        error
	}
	var fresh []*pending
	for _, d := range l.survey.decls {
		switch copies := l.survey.lockedFor(d); {
		case d.Source == "":
		case len(copies) > 0:
			if err := l.moreHosts(ctx, d, copies[0]); err != nil {
				return err
			}
		case l.opts.Check:
			u := l.blank(d.request())
			u.raise(verify.RuleLockOutdated, "is in extlock.toml, and not in the lock")
			l.changedSource(u, l.namesake(d))
			l.shown = append(l.shown, u)
		default:
			fresh = append(fresh, &pending{declaration: d})
		}
	}
	if err := each(ctx, l.Workspace, "resolving", connections, fresh, func(p *pending) {
		if p.candidates, p.err = l.resolveDeclared(ctx, p.declaration); p.err == nil {
			if u := p.candidates[0]; u.offered == nil {
				l.keep(u)
				u.files = nil // lock installs nothing, and there may be thousands
			}
		}
	}); err != nil {
		return err
	}
	for _, p := range fresh {
		if p.err != nil {
			return p.err
		}
		if err := l.first(ctx, p.declaration, p.candidates[0]); err != nil {
			return err
		}
	}
	return nil
}

// resolveDeclared returns the one candidate that a declaration means.
func (w *Workspace) resolveDeclared(ctx context.Context, d declaration) ([]*subject, error) {
	if d.Skill == "*" {
		return nil, usagef("%s: each skill needs a table of its own; write them with: extlock add %s --skill '*'", w.scope.layer.Path, report.ShellWord(d.Source))
	}
	candidates, err := w.resolve(ctx, d.request())
	if err != nil {
		return nil, usagef("%s: %w", w.scope.layer.Path, err)
	}
	candidates[0].decl = &d
	return candidates, nil
}

// placesOf returns the keys that a declaration asks for. With no hosts, those
// are where the scope has an extension of that name already.
func (w *Workspace) placesOf(v *survey, d declaration, kind extlock.Kind, name string) ([]extlock.Key, error) {
	if len(d.Hosts) > 0 {
		return w.targets(d.Hosts, kind, name)
	}
	var keys []extlock.Key
	for _, u := range v.index().called(name) {
		if u.Key.Kind == kind && u.Name == name && u.decl == nil {
			keys = append(keys, u.Key)
		}
	}
	if keys == nil {
		return w.targets(defaultHosts(kind), kind, name)
	}
	return keys, nil
}

// first locks a declaration that has no entry yet.
func (l *locker) first(ctx context.Context, d declaration, u *subject) error {
	if u.table == nil {
		l.shown = append(l.shown, u)
		l.spare(l.namesake(d))
		return nil
	}
	keys, err := l.placesOf(l.survey, d, u.Key.Kind, u.Name)
	if err != nil {
		return err
	}
	for _, key := range keys {
		p, err := l.place(ctx, l.survey, u, key)
		if err != nil {
			return err
		}
		old := p.disk.entry
		switch {
		case l.taken[p.Key]:
			return usagef("%s: two tables would be installed as %s; give one a name", l.scope.layer.Path, p.Path)
		case old != nil && (old.Sourced() || !slices.Equal(old.Files, p.table)):
			p.raise(verify.RuleLockOutdated, "is in extlock.toml, and not in the lock")
			l.changedSource(p.subject, p.disk)
			l.shown = append(l.shown, p.subject)
			l.taken[p.Key] = true
			continue
		}
		l.write(p.subject, l.record(p.subject, p.Key), "")
		l.keep(p.subject)
		p.showDrift(p.disk)
		l.taken[p.Key], l.taken[p.disk.Key] = true, true
	}
	return nil
}

// showDrift reports what is in the place of an entry that has just been recorded, if that is something else.
func (u *subject) showDrift(disk *subject) {
	if u.action != "" && !disk.ev.Absent && disk.edited() {
		u.ev.Question, u.ev.Changes, u.action = verify.Installed, disk.ev.Changes, ""
		u.ev.Errors = append(u.ev.Errors, disk.ev.Errors...)
	}
}

// namesake returns the subject that a declaration without an entry may be about.
func (l *locker) namesake(d declaration) *subject {
	words := []string{cmp.Or(d.Name, d.Skill, d.ref.Source())}
	for i := range len(d.Source) {
		if d.Source[i] == '/' {
			words = append(words, d.Source[i+1:])
		}
	}
	for _, u := range l.survey.index().called(words...) {
		if u.decl == nil && d.mayMean(u) {
			return u
		}
	}
	return nil
}

// spare keeps a subject from being adopted or pruned in place of its source.
func (l *locker) spare(u *subject) {
	if u != nil {
		l.taken[u.Key] = true
	}
}

// changedSource rewords a candidate's last finding when its place is locked
// to something else, which only update may change.
func (l *locker) changedSource(u, old *subject) {
	if l.spare(old); old == nil || old.entry == nil {
		return
	}
	from := old.entry.Reference
	if from == "" {
		from = "the files that were here"
	}
	message := "has the source " + u.reference + " in extlock.toml, and was locked from " + from
	if u.reference == from {
		message = "has another skill, name or kind in extlock.toml than it was locked with"
	}
	u.Name, u.ev.Findings[len(u.ev.Findings)-1].Message = old.Name, message
	u.suggest("See the change, and approve it", "update", old.selector())
}

// hostDropped reports whether a locked copy is in a place that no table of its source asks for.
func (l *locker) hostDropped(u *subject) bool {
	wants := func(d declaration) bool {
		keys, err := l.targets(d.Hosts, u.Key.Kind, u.entry.Name)
		return err != nil || len(keys) == 0 || slices.ContainsFunc(keys, func(key extlock.Key) bool { return slices.Contains(u.keys(), key) })
	}
	return u.decl != nil && u.decl.Source != "" && u.Key.Root != enabledRoot && !wants(*u.decl) &&
		!slices.ContainsFunc(l.survey.decls, func(d declaration) bool { return d.Source != "" && l.describes(d, u) && wants(d) })
}

// moreHosts copies an entry for the hosts that have none, so that every host
// gets the same bytes although the source has moved.
func (l *locker) moreHosts(ctx context.Context, d declaration, sibling *subject) error {
	keys, err := l.targets(d.Hosts, sibling.Key.Kind, sibling.entry.Name)
	if err != nil {
		return err
	}
	for _, key := range keys {
		u, err := l.occupant(l.survey, key, sibling.entry.Name)
		if err != nil {
			return err
		}
		if u.entry != nil {
			continue
		}
		e := *sibling.entry
		if e.Key = key; key.Kind.Defined() && !l.opts.Check {
			// Each host spells a server its own way.
			respelled := l.fromLock(sibling)
			if l.obtain(ctx, respelled); respelled.offered != nil {
				respelled.Key = key
				u.fail(l.spell(respelled))
				e.Files, e.Definition = respelled.table, respelled.server.shown
			}
			u.ev.Errors = append(u.ev.Errors, respelled.ev.Errors...)
		}
		u.locked(e)
		disk := *u
		u.ev.Absent, u.ev.Fingerprint, l.taken[u.Key] = false, e.Fingerprint(), true
		l.write(u, e, "is declared for a host that the lock does not have it for")
		l.inspect(ctx, &disk, hashing)
		u.showDrift(&disk)
	}
	return nil
}
