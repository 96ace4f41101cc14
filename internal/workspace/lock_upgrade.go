package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/verify"
)

// upgrade gives the lock the latest version, and its entries what that adds:
// their findings, and for a definition its fingerprint under the new mask. An
// entry that cannot be read keeps what it has, and a later upgrade tries again.
func (w *Workspace) upgrade(ctx context.Context) (*report.Report, error) {
	if err := w.begin(ctx, "lock"); err != nil {
		return nil, err
	}
	v, err := w.surveyLocked()
	if err != nil {
		return nil, err
	}
	s := w.scope
	old := slices.DeleteFunc(slices.Clone(v.subjects), func(u *subject) bool { return u.entry == nil || u.entry.Findings != nil })
	if err := w.inspectAll(ctx, old, hashing); err != nil {
		return nil, err
	}
	s.lock.Upgrade()
	if err := each(ctx, w, "scanning", cores, old, func(u *subject) { w.upgradeEntry(ctx, u) }); err != nil {
		return nil, err
	}
	// The entries of other projects' servers cannot be read from here, and may hold a password too.
	for _, e := range s.lock.Entries() {
		e.Definition = secret.Redact(e.Definition)
		s.set(e)
	}
	gained := false
	for _, u := range old {
		was, _ := s.lock.Get(u.entry.Key)
		if u.action == "" {
			continue
		}
		gained = gained || len(u.entry.Files) > len(was.Files)
		if err := w.renameFingerprint(was, *u.entry); err != nil {
			return nil, err
		}
		s.set(*u.entry)
	}
	r := w.newReport("lock")
	if gained && !w.opts.DryRun {
		if err := w.opts.UI.Confirm(w.report(w.newReport("lock"), old...), "Lock the added files as they are now?"); err != nil {
			return nil, err
		}
	}
	if err := w.commit(r); err != nil {
		return nil, err
	}
	verb := "has"
	if w.opts.DryRun {
		verb = "would have"
	}
	w.note(r, s, s.lockPath(), verify.NewFinding(verify.RuleNote, "", fmt.Sprintf("%s version %d", verb, lockfile.Latest)))
	w.noteOldLock(r, s)
	return w.report(r, old...), nil
}

// upgradeEntry makes a subject that matches its entry stand for the upgraded entry.
func (w *Workspace) upgradeEntry(ctx context.Context, u *subject) {
	was := *u.entry
	// What policy refuses keeps its fingerprint, or deny_digests would lose sight of it.
	if !u.ev.Absent && (u.edited() || u.Key.Kind.Defined() && !w.allowed(u)) {
		u.raise(verify.RuleNote, "keeps its entry as it is, since it does not pass")
		return
	}
	found := w.fromLock(u)
	switch {
	case (u.remote || u.ev.Absent) && !was.Sourced():
		u.raise(verify.RuleNote, "keeps its entry as it is, since it is not here and has no source")
		return
	case u.remote || u.ev.Absent:
		w.obtain(ctx, found)
	default:
		found.Item, found.parts = u.Item, u.parts
		w.inspect(ctx, found, recording)
	}
	if !found.ev.Scanned || len(found.ev.Errors) > 0 {
		u.raise(verify.RuleNote, "keeps its entry as it is, since it could not be read: %v", errors.Join(found.ev.Errors...))
		return
	}
	next := was
	if u.Key.Kind.Defined() && !u.ev.Absent {
		next.Files, next.Definition, next.Coverage = found.table, found.server.shown, found.coverage()
	}
	if err := w.scanLocked(ctx, found); err != nil {
		u.raise(verify.RuleNote, "its packages could not be scanned, so its findings are not recorded: %v", err)
	} else {
		found.unscanned = false
		next.Findings = found.findings()
	}
	if next.Equal(was) {
		return
	}
	fresh := w.newSubject(u.scope, u.Item)
	fresh.parts, fresh.decl, fresh.ev.Absent, fresh.ev.Editable = u.parts, u.decl, u.ev.Absent, u.ev.Editable
	fresh.locked(next)
	w.inspect(ctx, fresh, hashing)
	if fresh.ev.Absent { // as it should be, for a source that install will fetch
		fresh.ev.Absent, fresh.ev.Fingerprint = false, next.Fingerprint()
	}
	fresh.action, fresh.diff, fresh.changes = report.Upgraded, report.Between(was, next), was.Files.Diff(next.Files)
	fresh.diff.Definition = nil // the old one may hold a password
	*u = *fresh
}

// scanLocked scans the tools and the top packages that a subject's entry holds.
func (w *Workspace) scanLocked(ctx context.Context, u *subject) error {
	limits := u.scope.cfg.Limits
	for _, t := range u.tools {
		u.inTools = append(u.inTools, scanner.ScanTool(t, scanner.Options{Limits: limits}).Findings...)
	}
	launches := u.launches()
	for _, name := range append([]string{""}, slices.Sorted(maps.Keys(u.servers))...) {
		code := u.codeOf(name)
		if len(code.Packages) == 0 {
			continue
		}
		t, err := deps.Confirm(ctx, w.depsOptions(u, launches[name]), code.Packages)
		if err != nil {
			return err
		}
		for _, p := range t.Top {
			files, err := t.Files(ctx, p)
			if err != nil {
				return err
			}
			found := scanner.Scan(ctx, files, scanner.Options{Kind: extlock.MCP, Name: p.Name, Limits: limits})
			if string(p.Type)+":"+p.Name == u.ev.Pin.Source {
				u.absorb(found) // the package of a sourced server counts among its files
			} else {
				u.absorbFrom(p, found)
			}
		}
	}
	return errors.Join(u.ev.Errors...)
}

// renameFingerprint carries the scope's waivers, and what was installed, over to an entry's new fingerprint.
func (w *Workspace) renameFingerprint(was, next lockfile.Entry) error {
	s, old, now := w.scope, was.Fingerprint(), next.Fingerprint()
	if old == now {
		return nil
	}
	if s.lastInstalled(was.Key) == old {
		s.installed(was.Key, now)
	}
	for i, waiver := range s.cfg.Policy.Waivers {
		if waiver.Digest == old && bytes.Contains(s.layer.Text, []byte(old)) {
			s.cfg.Policy.Waivers[i].Digest = now
		}
	}
	for i, digest := range s.layer.WaivedDigests() {
		if digest == old {
			if err := s.setInManifest(now, "waiver", strconv.Itoa(i), "digest"); err != nil {
				return err
			}
		}
	}
	return nil
}
