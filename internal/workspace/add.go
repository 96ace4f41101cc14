package workspace

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// Add checks a reference, then declares, locks and installs it: all of what
// was asked for, or none.
func (w *Workspace) Add(ctx context.Context, want Want, hosts []string) (*report.Report, error) {
	if err := w.begin(ctx, "add"); err != nil {
		return nil, err
	}
	req, err := w.parse(want)
	if err != nil {
		return nil, err
	}
	if err := w.knownHosts(hosts); err != nil {
		return nil, err
	}
	v, err := w.survey(w.scope)
	if err != nil {
		return nil, err
	}
	req.adding = true
	if len(req.skills) > 0 { // without any, a source that has grown lists what it holds
		req.locked = v.sourcedEntries()
	}
	candidates, err := w.resolve(ctx, req)
	if err != nil {
		return nil, err
	}
	var plan []placement
	var shown []*subject
	for _, u := range candidates {
		placed, err := w.planAdd(ctx, v, u, hosts)
		if err != nil {
			return nil, err
		}
		for _, p := range placed {
			if slices.Contains(req.skills, "*") && p.lockedFromSameSource() {
				shown = append(shown, w.leaveLocked(p))
				continue
			}
			if slices.ContainsFunc(plan, func(o placement) bool { return o.Key == p.Key }) {
				return nil, usagef("two of these would be installed as %s; add one of them alone, with --name", p.Path)
			}
			plan, shown = append(plan, p), append(shown, p.subject)
		}
		if placed == nil {
			shown = append(shown, u)
		}
	}
	preview := w.report(w.newReport("add"), shown...)
	if !preview.Verdict.Allowed() || len(plan) == 0 {
		return preview, nil
	}
	if w.opts.DryRun {
		for _, p := range plan {
			if _, err := w.destination(p.subject); err != nil && p.disk.ev.Absent {
				return nil, err
			}
			if p.Key.Kind == extlock.MCP && p.disk.ev.Absent {
				if _, err := w.placeOfFile(p.Path); err != nil {
					return nil, err
				}
			}
			p.action = report.Added
		}
		return w.report(w.newReport("add"), shown...), nil
	}
	if err := w.opts.UI.Confirm(preview, "Add it?"); err != nil {
		return nil, err
	}
	for _, p := range plan {
		if err := w.adopt(p); err != nil {
			return nil, err
		}
		p.action = report.Added
		w.keep(p.subject)
	}
	r := w.newReport("add")
	if err := w.commit(r); err != nil {
		return nil, err
	}
	for _, p := range plan {
		if !p.disk.server.pinned {
			w.suggestPin(p.subject)
		}
	}
	return w.report(r, shown...), nil
}

// planAdd finds a candidate's places, and drafts its declaration.
func (w *Workspace) planAdd(ctx context.Context, v *survey, u *subject, hosts []string) ([]placement, error) {
	if u.files == nil {
		return nil, nil
	}
	i := slices.IndexFunc(v.decls, func(d declaration) bool {
		return d.asksFor(lockfile.Entry{Key: u.Key, Name: u.Name, Reference: u.reference, Skill: u.skill})
	})
	guessed := false
	switch {
	case len(hosts) > 0:
	case i >= 0 && len(v.decls[i].Hosts) > 0:
		hosts = v.decls[i].Hosts
	default:
		if hosts, guessed = w.likelyHosts(u), true; len(hosts) == 0 {
			hosts = defaultHosts(u.Key.Kind)
		}
	}
	keys, err := w.targets(hosts, u.Key.Kind, u.Name)
	if err != nil {
		return nil, err
	}
	var placed []placement
	for _, key := range keys {
		if k := (keepers{}).of(w, key); k != nil {
			return nil, usagef("that agent works in %s, which has a lock of its own\nAdd it there: %s", k.project.dir, k.project.command("add", u.reference, "--host", strings.Join(hosts, ",")))
		}
		p, err := w.place(ctx, v, u, key)
		if err != nil {
			return nil, err
		}
		switch disk := p.disk; {
		case disk.entry != nil:
			p.readd(*disk.entry, disk)
		case !disk.ev.Absent && (disk.edited() || disk.ev.Editable):
			p.raise(verify.RuleOccupied, "something else is there already, and it is not in the lock")
			p.suggest("Use another name with --name, or first", "remove", disk.Key.String())
		}
		placed = append(placed, p)
	}
	if guessed {
		w.noteUnloaded(placed)
	}
	if i < 0 && !slices.ContainsFunc(placed, func(p placement) bool { return !p.lockedFromSameSource() }) {
		return placed, nil // it has a table already, which spells its source another way
	}
	if i < 0 {
		return placed, u.scope.declare(config.Declaration{Source: u.reference, Skill: u.skill, Name: u.Name, Kind: u.Key.Kind, Hosts: hosts, Args: u.setup.Args, Env: u.setup.Env})
	}
	if d := v.decls[i]; !slices.Equal(d.Args, u.setup.Args) || !slices.Equal(d.Env, u.setup.Env) {
		return nil, usagef("%s is in extlock.toml already, with other args or env\nGive the same ones, add a second server with --name, or change them there and run: %s", u.Name, u.scope.command("update", u.Name))
	}
	all := slices.Clone(v.decls[i].Hosts)
	if len(all) == 0 {
		return placed, nil // its places are those that the lock has
	}
	for _, id := range hosts {
		if !slices.Contains(all, id) {
			all = append(all, id)
		}
	}
	return placed, u.scope.setHosts(v.decls[i], all)
}

// sourcedEntries returns the entries that have a source.
func (v *survey) sourcedEntries() []lockfile.Entry {
	var entries []lockfile.Entry
	for _, u := range v.subjects {
		if u.entry != nil && u.entry.Sourced() {
			entries = append(entries, *u.entry)
		}
	}
	return entries
}

// lockedFromSameSource reports whether a candidate's place is declared and
// locked from the candidate's source already. A missing copy that the candidate
// can put back exactly does not count.
func (p placement) lockedFromSameSource() bool {
	e := p.disk.entry
	if e == nil || p.disk.decl == nil || !e.Sourced() || e.Pin.Source != p.ev.Pin.Source {
		return false
	}
	sameRequest := e.Reference == p.reference && e.Skill == p.skill
	return !p.disk.ev.Absent || !sameRequest || !slices.Equal(e.Files, p.table)
}

// leaveLocked returns the row of an entry that "*" leaves as it is.
func (w *Workspace) leaveLocked(p placement) *subject {
	row := w.fromLock(p.disk)
	row.action = report.Skipped
	w.showDisk(row, p.disk)
	if slices.Equal(p.disk.entry.Files, p.table) {
		row.raise(verify.RuleNote, "is locked already")
		return row
	}
	row.raise(verify.RuleNote, "is locked already, and its source has other files now")
	row.suggest("See the change, and approve it", "update", row.selector())
	return row
}

// readd holds a candidate against the entry that its place has already. Only
// update and accept may change that entry's fingerprint.
func (p placement) readd(e lockfile.Entry, disk *subject) {
	p.compareTo(e)
	switch {
	case hasRule(p.ev.Findings, verify.RuleOccupied): // another source's files are no drift of this one
		p.ev.Record, p.ev.Changes = nil, nil
	case slices.ContainsFunc(p.ev.Changes, verify.IsDrift):
	case disk.edited():
		p.ev.Question, p.ev.Changes = verify.Installed, disk.ev.Changes
		p.ev.Errors = append(p.ev.Errors, disk.ev.Errors...)
	case e.Reference != "" && (e.Reference != p.reference || e.Skill != p.skill):
		p.raise(verify.RuleOccupied, "is locked already, from %s", e.Reference)
		p.suggest("Change its source in extlock.toml, then", "update", p.selector())
	}
}

// likelyHosts are the hosts in use here that can take a candidate.
func (w *Workspace) likelyHosts(u *subject) []string {
	return slices.DeleteFunc(w.machine.Detected(u.scope.kind), func(id string) bool {
		_, err := w.machine.Target(id, u.Key.Kind, u.scope.kind, u.Name)
		return err != nil && !errors.Is(err, host.ErrSettings) // which then stops the command
	})
}

// noteUnloaded says when places that nobody chose are none that a host in use loads from.
func (w *Workspace) noteUnloaded(placed []placement) {
	inUse := func(id string) bool { return slices.Contains(w.inUse, id) }
	if len(w.inUse) == 0 || slices.ContainsFunc(placed, func(p placement) bool { return slices.ContainsFunc(p.Hosts, inUse) }) {
		return
	}
	for _, p := range placed {
		for _, id := range w.inUse {
			if _, err := w.machine.Target(id, p.Key.Kind, p.scope.kind, p.Name); err != nil {
				p.raise(verify.RuleNote, "%s, which is in use here, will not load it: %v", id, err)
			}
		}
	}
}

// adopt records a placement, and stages its files unless they are there.
func (w *Workspace) adopt(p placement) error {
	e := w.record(p.subject, p.Key)
	if old := p.disk.entry; old != nil && old.Sourced() {
		e = *old
	}
	p.scope.set(e)
	p.against(e)
	p.ev.Changes = nil
	if !p.disk.ev.Absent {
		return nil
	}
	return w.put(p.subject, store.Replace{})
}
