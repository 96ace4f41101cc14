package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/agent/installer"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// fromLock returns a candidate that is to have the bytes of u's entry.
func (w *Workspace) fromLock(u *subject) *subject {
	next := w.newSubject(u.scope, host.Item{Key: u.entry.Key, Aliases: u.keys(), Name: u.entry.Name, Path: u.Path, Hosts: u.Hosts})
	next.locked(*u.entry)
	next.decl, next.ev.Question, next.ev.Fingerprint = u.decl, verify.Candidate, u.ev.Record.Fingerprint
	next.setup = u.decl.setup()
	return next
}

// obtain gives a candidate its entry's bytes, from the cache or the source,
// and scans them: a lock from someone else vouches for no content.
func (w *Workspace) obtain(ctx context.Context, u *subject) {
	if u.Key.Kind == extlock.MCP {
		w.obtainServer(ctx, u, true)
		return
	}
	want := u.ev.Record.Fingerprint
	cached, err := w.store.Cached(want, u.scope.cfg.Limits)
	if err != nil || w.unproven(u) || u.hold(cached) != nil || u.ev.Fingerprint != want {
		u.files, u.table, u.ev.Fingerprint = nil, nil, want
		if w.refetch(ctx, u, w.unproven(u)); u.files == nil {
			if err == nil && !w.unproven(u) && len(u.ev.Errors) > 0 {
				u.raise(verify.RuleNote, "the copy in the cache does not match the lock, and was not used")
			}
			return
		}
		defer w.keep(u)
	}
	// The lock has the modes, which a source on another system may have lost.
	entries := slices.Clone(u.files.Entries())
	for i, f := range u.entry.Files {
		entries[i].Exec = f.Mode == lockfile.Executable
	}
	u.files, u.table = tree.New(entries), u.entry.Files
	w.assess(ctx, u)
}

// unproven reports whether an entry's signer is only the claim of a stranger's
// lock, which this machine has not checked.
func (w *Workspace) unproven(u *subject) bool {
	return u.entry != nil && len(u.entry.Signers) > 0 && !u.scope.trusted && u.scope.lastInstalled(u.entry.Key) != u.ev.Record.Fingerprint
}

// refetch gives a candidate the files of its entry's pin. If they are not the
// entry's files, it gives none, and names each that differs.
func (w *Workspace) refetch(ctx context.Context, u *subject, signature bool) {
	e, want := u.entry, u.ev.Record.Fingerprint
	artifact, err := w.client(u.scope).Fetch(ctx, e.Pin)
	if err == nil {
		err = w.cut(ctx, u, artifact, ".")
	}
	shipped := u.files
	if err == nil && u.ev.Fingerprint != want && u.decl == nil {
		err = u.hold(installer.Trimmed(u.files, e.Files))
	}
	u.ev.Pin, u.ev.Changes = e.Pin, nil
	if err != nil {
		u.fail(fetchError(err))
		return
	}
	if u.ev.Fingerprint != want {
		for _, c := range e.Files.Diff(u.table) {
			u.fail(&extlock.Refusal{Rule: extlock.RuleSourceChanged, Path: c.Path, Reason: fmt.Sprintf("%s in %s since it was locked", c.Type, e.Pin.Source)})
		}
		u.files, u.table, u.ev.Fingerprint = nil, nil, want
		return
	}
	u.ev.Published = artifact.Published
	u.ev.Findings = append(u.ev.Findings, artifact.BundleFindings(u.files)...)
	if signature {
		for _, p := range artifact.Problems {
			u.fail(errors.New(p.Message))
		}
		w.checkSignature(u, artifact.Attestations, shipped)
	}
}
