package workspace

import (
	"cmp"
	"context"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// AcceptOptions are the flags of accept.
type AcceptOptions struct {
	Probe bool // record a server's tools anew
	Patch bool // show the lines that changed
}

// Accept takes what is on disk as the new record, once the differences are
// agreed to and the gate allows it.
func (w *Workspace) Accept(ctx context.Context, names []string, opts AcceptOptions) (*report.Report, error) {
	if err := w.begin(ctx, "accept"); err != nil {
		return nil, err
	}
	v, err := w.survey(w.scope)
	if err != nil {
		return nil, err
	}
	subjects, err := w.choose(v.subjects, names, nil)
	if err != nil {
		return nil, err
	}
	if err := w.inspectAll(ctx, subjects, recording); err != nil {
		return nil, err
	}
	for _, u := range subjects {
		if opts.Patch {
			w.showEdits(ctx, u)
		}
	}
	if edited := slices.DeleteFunc(slices.Clone(subjects), func(u *subject) bool {
		return u.Key.Kind != extlock.MCP || u.entry != nil && !u.edited()
	}); opts.Probe && len(edited) > 0 {
		// A probe runs what has not been approved yet.
		if err := w.opts.UI.Confirm(w.report(w.newReport("accept"), edited...), "Start it as it is now, to read its tools?"); err != nil {
			return nil, err
		}
	}
	records := map[*subject]lockfile.Entry{}
	for _, u := range subjects {
		if e, changed := w.rerecord(ctx, u, opts.Probe); changed && w.allowed(u) {
			records[u] = e
		} else if !changed {
			w.showUnrecordable(ctx, u)
		}
	}
	preview := w.report(w.newReport("accept"), subjects...)
	if w.opts.DryRun {
		for u := range records {
			u.action = report.Accepted
		}
		return w.report(w.newReport("accept"), subjects...), nil
	}
	if len(records) == 0 {
		return preview, nil
	}
	if err := w.opts.UI.Confirm(preview, "Accept?"); err != nil {
		return nil, err
	}
	for u, e := range records {
		u.scope.set(e)
		u.scope.installed(e.Key, "")
		if u.action = report.Accepted; u.entry == nil {
			u.against(e)
		}
	}
	r := w.newReport("accept")
	if err := w.commit(r); err != nil {
		return nil, err
	}
	return w.report(r, subjects...), nil
}

// rerecord returns the entry for what is on disk, and whether it is a new one.
func (w *Workspace) rerecord(ctx context.Context, u *subject, probe bool) (lockfile.Entry, bool) {
	if len(u.table) == 0 || u.ev.Editable || u.ev.Generated && u.entry == nil {
		return lockfile.Entry{}, false
	}
	old := lockfile.Entry{Key: u.Key}
	if u.entry != nil {
		old = *u.entry
		u.keepTools()
	}
	inOldTools := u.inTools
	// What the lock tolerates is no reason to give up a pin.
	edited := !slices.Equal(old.Files, u.table) && (!old.Sourced() || u.edited())
	if edited {
		w.asCandidate(u)
		w.recheckCode(ctx, u)
		if u.entry != nil {
			// These are no longer the source's bytes, nor those that anyone signed.
			u.ev.Question, u.ev.Pin, u.ev.ApprovedSigners = verify.Replacement, extlock.Pin{}, []string{verify.NoSigner}
			u.ev.Signature = cmp.Or(u.ev.Signature, &extlock.Signature{Status: extlock.Unsigned})
		}
		if old.Sourced() {
			u.raise(verify.RuleNote, "is now known only by its bytes: install cannot fetch it, and update does not ask its source")
		}
	} else {
		u.ev.Signature = nil // only one that is in the folder was seen, so the lock's stands
	}
	if probe && w.allowed(u) {
		w.probe(ctx, u)
	}
	e := w.record(u, old.Key)
	if !edited {
		e = w.filled(u)
		e.Capabilities = old.Capabilities
		if len(inOldTools) > 0 { // what the new tools are rid of needs no waiver
			needed := slices.Concat(w.decide(u).Waived(), u.waivedIn(server.CodeDigest(u.allCode())))
			e.Waived = slices.DeleteFunc(slices.Clone(e.Waived), func(f extlock.Finding) bool { return hasRule(inOldTools, f.Rule) && !hasRule(needed, f.Rule) })
		}
	}
	if e.Equal(old) {
		return e, false
	}
	u.diff = report.Between(old, e)
	u.diff.Version = nil
	return e, true
}

// showUnrecordable reports what verify sees and accept cannot record: a mode or
// line endings that git's form of the files does not have.
func (w *Workspace) showUnrecordable(ctx context.Context, u *subject) {
	if u.entry == nil || u.ev.Editable || len(u.table) == 0 || len(u.ev.Changes) > 0 {
		return
	}
	disk := &subject{Item: u.Item, scope: u.scope, entry: u.entry, decl: u.decl, ev: verify.Evidence{Record: u.ev.Record}}
	w.inspect(ctx, disk, hashing)
	u.ev.Changes = slices.DeleteFunc(disk.ev.Changes, func(c extlock.Change) bool { return c.Type != extlock.Mode && c.Type != extlock.LineEndings })
	if len(u.ev.Changes) == 0 {
		return
	}
	u.raise(verify.RuleNote, "has nothing to record, since the lock holds git's form of its files")
	if step, ok := w.gitRestore(u); u.entry.Sourced() {
		u.suggest("Put the locked files back", "install --restore", u.selector())
	} else if ok {
		u.next = []report.Step{step}
	}
}
