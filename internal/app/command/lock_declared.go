package command

import (
	"cmp"
	"context"
	"slices"

	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/verify"
)

// lockDeclared locks each source that has no entry, and each further host of one that has.
func (l *locker) lockDeclared(ctx context.Context) error {
	var unlocked []scope.Declaration
	for _, d := range l.survey.Declarations {
		copies := l.survey.LockedFor(d)
		switch {
		case d.Source == "":
		case len(copies) > 0:
			if err := l.lockMoreHosts(ctx, d, *copies[0]); err != nil {
				return err
			}
		case l.Check:
			l.refuseChangedSource(declaredRow(l.scope, d), l.survey.Namesake(d))
		default:
			unlocked = append(unlocked, d)
		}
	}
	type resolved struct {
		candidate *extension.Extension
		err       error
	}
	results, err := scope.Map(ctx, l.scope.UI, "resolving", scope.Connections, unlocked, func(d scope.Declaration) resolved {
		candidate, err := l.resolve(ctx, d)
		return resolved{candidate, err}
	})
	for i := 0; err == nil && i < len(results); i++ {
		if err = results[i].err; err == nil {
			err = l.lockFirst(ctx, unlocked[i], results[i].candidate)
		}
	}
	return err
}

// resolve returns the one candidate that a declaration means.
func (l *locker) resolve(ctx context.Context, d scope.Declaration) (*extension.Extension, error) {
	s := l.scope
	if d.Skill == "*" {
		return nil, scope.Usagef("%s: each skill needs a table of its own; write them with: extlock add %s --skill '*'",
			s.Layer.Path, report.ShellWord(d.Source))
	}
	candidates, err := evidence.FromSource(ctx, s, evidence.Declared(d))
	if err != nil {
		return nil, scope.Usagef("%s: %w", s.Layer.Path, err)
	}
	candidate := candidates[0]
	if candidate.Offer != nil { // a server has a fingerprint only once it has a place
		return candidate, nil
	}
	evidence.Cache(decide.For(candidate, decide.Install))
	return candidate.WithoutTree(), nil // lock installs nothing, and there may be thousands
}

// lockFirst locks a declaration that has no entry yet.
func (l *locker) lockFirst(ctx context.Context, d scope.Declaration, candidate *extension.Extension) error {
	if candidate.Table == nil {
		l.rows = append(l.rows, explain.NewRow(candidate, decide.Install))
		l.spare(l.survey.Namesake(d))
		return nil
	}
	keys, err := l.survey.PlacesOf(d, candidate.Key.Kind, candidate.Name)
	if err != nil {
		return err
	}
	for _, key := range keys {
		occupant, err := l.survey.Occupant(key, candidate.Name)
		if err != nil {
			return err
		}
		p := place(ctx, candidate, key, occupant)
		if l.spokenFor[p.Key] {
			return scope.Usagef("%s: two tables would be installed as %s; give one a name", l.scope.Layer.Path, p.Path)
		}
		l.spokenFor[p.Key], l.spokenFor[occupant.Key] = true, true
		if old := occupant.Entry; old != nil && (old.Sourced() || !slices.Equal(old.Files, p.Table)) {
			l.refuseChangedSource(p.Row, &occupant)
			continue
		}
		l.rows = append(l.rows, p.Row)
		l.record(p.Row, p.NewEntry(), "")
		evidence.Cache(p.Case)
		p.showDrift()
	}
	return nil
}

// showDrift reports what is in the place of an entry that has just been recorded, if that is something else.
func (p placement) showDrift() {
	if p.Action != "" && !p.occupant.Absent && p.occupant.Edited() {
		p.Extension, p.Purpose, p.Action = evidence.WithOccupant(p.Extension, p.occupant), decide.Listed, ""
	}
}

// spare keeps an extension from being adopted or pruned in place of its source.
func (l *locker) spare(ref *extension.Ref) {
	if ref != nil {
		l.spokenFor[ref.Key] = true
	}
}

// refuseChangedSource adds the row of a declaration that is not locked. Old is
// what it may be about. If that is locked to something else, only update may change it.
func (l *locker) refuseChangedSource(row *explain.Row, old *extension.Ref) {
	l.rows = append(l.rows, row)
	l.spare(old)
	if old == nil || old.Entry == nil {
		row.Remark(verify.RuleLockOutdated, notLockedYet)
		return
	}
	if from := cmp.Or(old.Entry.Reference, "the files that were here"); from != row.Reference {
		row.Remark(verify.RuleLockOutdated, "has the source %s in extlock.toml, and was locked from %s", row.Reference, from)
	} else {
		row.Remark(verify.RuleLockOutdated, "has another skill, name or kind in extlock.toml than it was locked with")
	}
	row.ShownName = old.Name
	row.Suggest("See the change, and approve it", "update", old.Selector())
}

// lockMoreHosts copies an entry for the hosts that have none, so that every
// host gets the same bytes although the source has moved.
func (l *locker) lockMoreHosts(ctx context.Context, d scope.Declaration, sibling extension.Ref) error {
	keys, err := l.scope.Targets(d.Hosts, sibling.Key.Kind, sibling.Entry.Name)
	if err != nil {
		return err
	}
	for _, key := range keys {
		occupant, err := l.survey.Occupant(key, sibling.Entry.Name)
		if err != nil {
			return err
		}
		if occupant.Entry != nil {
			continue
		}
		entry := *sibling.Entry
		entry.Key = key
		var failures []error
		if key.Kind.Defined() && !l.Check { // each host spells a server its own way
			respelled := evidence.Respelled(ctx, sibling, key)
			if respelled.Offer != nil {
				entry.Files, entry.Definition = respelled.Table, respelled.Self().Shown
			}
			failures = respelled.Errors
		}
		occupant = occupant.WithEntry(entry)
		row := explain.NewRow(evidence.Unread(occupant), decide.Listed)
		row.Fail(failures...)
		l.rows, l.spokenFor[occupant.Key] = append(l.rows, row), true
		l.record(row, entry, "is declared for a host that the lock does not have it for")
		placement{row, evidence.OnDisk(ctx, occupant, evidence.Hashing)}.showDrift()
	}
	return nil
}
