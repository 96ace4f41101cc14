package workspace

import (
	"context"
	"errors"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// UpdateOptions are the flags of update.
type UpdateOptions struct {
	Patch   bool     // show the lines that change
	Signers []string // approved by name, for a change of signer
}

// A renewal is one source to ask again, and the locked copies that came from it.
type renewal struct {
	req    request
	decl   *declaration // set when the lock has nothing for it: its source may have changed
	copies []*subject
	next   *subject
}

// Update resolves references again and, once the differences are agreed to,
// records and installs what the gate allows.
func (w *Workspace) Update(ctx context.Context, names []string, opts UpdateOptions) (*report.Report, error) {
	if err := w.begin(ctx, "update"); err != nil {
		return nil, err
	}
	v, err := w.surveyLocked()
	if err != nil {
		return nil, err
	}
	chosen, err := w.choose(v.subjects, names, notLocked)
	if err != nil {
		return nil, err
	}
	renewals, err := w.renew(ctx, v, slices.DeleteFunc(slices.Clone(chosen), func(u *subject) bool { return u.ev.Editable || w.hostsOwn(u) }))
	if err != nil {
		return nil, err
	}
	var shown []*subject
	var plan []placement
	renewed := map[*subject]bool{}
	for _, n := range renewals {
		for _, old := range n.copies {
			renewed[old] = true
			p, changed, err := w.compareRenewal(ctx, v, n, old, opts)
			if err != nil {
				return nil, err
			}
			if shown = append(shown, p.subject); changed && w.allowed(p.subject) {
				p.action, plan = report.Outdated, append(plan, p)
			}
		}
	}
	var trees []*subject
	for _, u := range slices.DeleteFunc(chosen, func(u *subject) bool { return renewed[u] }) {
		if w.renewCode(ctx, u, opts) {
			if shown = append(shown, u); u.action == report.Outdated {
				trees = append(trees, u)
			}
			continue
		}
		shown = append(shown, w.skip(ctx, u))
	}
	preview := w.report(w.newReport("update"), shown...)
	if w.opts.DryRun || len(plan)+len(trees) == 0 {
		return preview, nil
	}
	if err := w.opts.UI.Confirm(preview, "Update?"); err != nil {
		return nil, err
	}
	for _, p := range plan {
		if err := w.replace(p); err != nil {
			return nil, err
		}
	}
	for _, u := range trees {
		u.scope.set(w.record(u, u.entry.Key))
		u.action = report.Updated
	}
	r := w.newReport("update")
	if err := w.commit(r); err != nil {
		return nil, err
	}
	return w.report(r, shown...), nil
}

// skip returns the row of something that update has no source to ask about.
func (w *Workspace) skip(ctx context.Context, u *subject) *subject {
	skipped := w.fromLock(u)
	w.inspect(ctx, u, hashing)
	w.showDisk(skipped, u)
	skipped.action = report.Skipped
	switch _, fetches := u.server.Fetches(); {
	case u.ev.Editable:
		skipped.raise(verify.RuleNote, "is editable, so it is yours to update")
	case w.hostsOwn(u):
		skipped.raise(verify.RuleNote, "is installed by its host: update it there, and then accept it")
	case fetches && u.Key.Kind == extlock.MCP:
		skipped.raise(verify.RuleNote, "what it runs is not locked yet, so there is nothing to update")
		skipped.suggest("Lock that first", "lock")
	default:
		skipped.raise(verify.RuleNote, "was adopted, so there is no source to update it from")
	}
	return skipped
}

// renew resolves the sources of the chosen subjects.
func (w *Workspace) renew(ctx context.Context, v *survey, chosen []*subject) ([]*renewal, error) {
	var renewals []*renewal
	orphans := slices.ContainsFunc(chosen, func(u *subject) bool { return u.decl == nil || u.decl.Source == "" })
	for _, d := range v.decls {
		if orphans && d.Source != "" && len(v.lockedFor(d)) == 0 {
			n := &renewal{req: d.request(), decl: &d}
			for _, u := range chosen {
				if u.decl == nil && d.mayMean(u) {
					n.req.locked = append(n.req.locked, *u.entry)
				}
			}
			renewals = append(renewals, n)
		}
	}
	if err := w.resolveRenewals(ctx, renewals); err != nil {
		return nil, err
	}
	// A table whose source was edited takes over the entries in its places.
	left := slices.Clone(chosen)
	for _, n := range renewals {
		keys, _ := w.placesOf(v, *n.decl, n.next.Key.Kind, n.next.Name) // none, if its source failed
		left = slices.DeleteFunc(left, func(u *subject) bool {
			ours := slices.Contains(keys, u.entry.Key) || n.next.table == nil && n.decl.mayMean(u)
			if ours = ours && (u.decl == nil || u.decl.Source == ""); ours {
				n.copies = append(n.copies, u)
			}
			return ours
		})
	}
	groups := map[string]*renewal{}
	var same []*renewal
	for _, u := range left {
		e := u.entry
		if !e.Sourced() {
			continue
		}
		id := identity(u) + "\x00" + e.Name
		if groups[id] == nil {
			ref, err := registry.Parse(e.Reference)
			if err != nil {
				return nil, usagef("%s: %w", w.scope.lockPath(), err)
			}
			groups[id] = &renewal{req: request{ref: ref, name: e.Name, kind: e.Key.Kind, setup: u.decl.setup(), enabled: e.Key.Root == enabledRoot}}
			groups[id].req.locked = []lockfile.Entry{*e}
			if e.Skill != "" {
				groups[id].req.skills = []string{e.Skill}
			}
			same = append(same, groups[id])
		}
		groups[id].copies = append(groups[id].copies, u)
	}
	return append(renewals, same...), w.resolveRenewals(ctx, same)
}

func (w *Workspace) resolveRenewals(ctx context.Context, renewals []*renewal) error {
	return each(ctx, w, "resolving", connections, renewals, func(n *renewal) {
		candidates, err := w.resolve(ctx, n.req)
		if err != nil { // what was asked for is no longer in the source, which must not hold up the rest
			candidates = []*subject{w.blank(n.req)}
			candidates[0].fail(err)
		}
		n.next = candidates[0]
	})
}

// compareRenewal sets the new candidate against one locked copy, and reports
// whether the entry would change.
func (w *Workspace) compareRenewal(ctx context.Context, v *survey, n *renewal, old *subject, opts UpdateOptions) (placement, bool, error) {
	e := *old.entry
	if n.decl != nil {
		old.decl = n.decl // whose mutable patterns hold although its source was edited
	}
	p, err := w.place(ctx, v, n.next, e.Key)
	if err != nil {
		return p, false, err
	}
	p.Name, p.decl = e.Name, old.decl
	p.against(e)
	p.keepTools()
	p.ev.Question, p.ev.ApprovedSigners, p.ev.Changes = verify.Replacement, opts.Signers, nil
	if p.table == nil {
		p.next = []report.Step{}
		return p, false, nil
	}
	next := w.record(p.subject, e.Key)
	if !w.differs(ctx, n.req.ref, e, next) {
		p.ev.Pin = e.Pin
		w.showDisk(p.subject, p.disk)
		return p, false, nil
	}
	p.noteTools()
	p.diff, p.changes = report.Between(e, next), append([]extlock.Change{}, e.Files.Diff(next.Files)...)
	if opts.Patch {
		w.showUpdate(ctx, p.subject, p.disk, next)
	}
	if e.Key.Root != enabledRoot && p.disk.edited() && !p.disk.superseded() && !slices.Equal(p.disk.table, p.table) {
		for _, c := range p.disk.ev.Changes {
			if verify.IsDrift(c) {
				p.raiseAt(verify.RuleOccupied, c.Path, string(c.Type)+" here, and the update would undo that")
			}
		}
		p.ev.Errors = append(p.ev.Errors, p.disk.ev.Errors...)
		p.next = []report.Step{p.scope.step("Keep the change", "accept", p.selector()), p.scope.step("Set it aside, then update", "install --restore", p.selector())}
	}
	return p, true, nil
}

// showDisk keeps a row that is about a source from reading as if the copy on disk matched.
func (w *Workspace) showDisk(u, disk *subject) {
	if u.state = w.decide(disk).Lock; u.state == extlock.Drifted {
		u.changes = disk.ev.Changes
		u.raise(verify.RuleNote, "the copy on disk differs from the lock; see: %s", u.scope.command("verify"))
	}
}

// differs reports whether an entry has to be written anew. A repository that
// moved on without touching these files is no reason, unless the pinned commit
// has left its history.
func (w *Workspace) differs(ctx context.Context, ref registry.Reference, old, next lockfile.Entry) bool {
	next.Capabilities, next.Findings = old.Capabilities, old.Findings
	if next.Pin.Type == extlock.SourceGit && next.Pin.Revision != old.Pin.Revision && next.Reference == old.Reference {
		moved := next
		if moved.Pin = old.Pin; moved.Equal(old) {
			return w.client(w.scope).Confirm(ctx, ref, old.Pin) != nil
		}
	}
	return !next.Equal(old)
}

// replace records a placement in place of its entry, and stages its files.
func (w *Workspace) replace(p placement) error {
	p.scope.set(w.record(p.subject, p.Key))
	p.action = report.Updated
	w.keep(p.subject)
	if p.Key.Root == enabledRoot || !p.disk.ev.Absent && len(p.disk.ev.Errors) == 0 && slices.Equal(p.disk.table, p.table) {
		return nil
	}
	return w.put(p.subject, p.disk.replacing(p.subject))
}

// renewCode resolves the code of an adopted server or plugin again, and reports
// whether it has any.
func (w *Workspace) renewCode(ctx context.Context, u *subject, opts UpdateOptions) bool {
	if u.ev.Absent || len(u.entry.AllCode()) == 0 {
		return false
	}
	if w.inspect(ctx, u, recording); u.edited() {
		return true
	}
	u.code, u.servers, u.ev.Runs, u.ev.Main = lockfile.Code{}, nil, slices.Clone(u.server.Runs), extlock.Pin{}
	u.ev.Question, u.ev.ApprovedSigners, u.table = verify.Replacement, opts.Signers, u.entry.Files
	u.recorded, u.unscanned = lockfile.Findings{}, false
	u.keepTools()
	w.pinCode(ctx, u)
	next := w.record(u, u.entry.Key)
	if len(next.AllCode()) < len(u.entry.AllCode()) && len(u.gaps)+len(u.ev.Errors) == 0 {
		u.fail(errors.New("what it runs could not be resolved again"))
	}
	if d := report.Between(*u.entry, next); len(u.gaps)+len(u.ev.Errors) == 0 && len(d.Packages.Added)+len(d.Packages.Removed) > 0 {
		if opts.Patch {
			w.showUpdate(ctx, u, u, next)
		}
		if u.diff = d; w.allowed(u) {
			u.action = report.Outdated
			u.noteTools()
		}
	}
	return true
}
