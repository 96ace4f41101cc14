package workspace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/report"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/verify"
)

// lockAt reads the scope's lock as a git revision has it; nil if it has none.
func (w *Workspace) lockAt(ctx context.Context, revision string) (*lockfile.Lock, error) {
	git := w.git()
	commit, err := git.Output(ctx, "rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return nil, usagef("%q is not a commit here (a shallow clone has to fetch it first): %w", revision, err)
	}
	at := strings.TrimSpace(string(commit))
	if listed, err := git.Output(ctx, "ls-tree", at, "--", config.LockName); err != nil || len(listed) == 0 {
		return nil, err
	}
	data, err := git.Output(ctx, "cat-file", "blob", at+":./"+config.LockName)
	if err != nil {
		return nil, err
	}
	lock, err := lockfile.Parse(data)
	if err != nil {
		return nil, usagef("the lock at %s %w", revision, err)
	}
	return lock, nil
}

// since takes no entry that changed on its word: it makes each again from its
// source, or for an adopted one from the disk, and puts it through the gate.
func (l *locker) since(ctx context.Context) error {
	if l.opts.Since == "" {
		return nil
	}
	old, err := l.lockAt(ctx, l.opts.Since)
	if err != nil {
		return err
	}
	changed := slices.DeleteFunc(slices.Clone(l.shown), func(u *subject) bool {
		if u.entry == nil {
			return true
		}
		before, ok := old.Get(u.entry.Key)
		return ok && before.Equal(*u.entry) || !l.allowed(u)
	})
	return each(ctx, l.Workspace, "deriving", connections, changed, func(u *subject) {
		before, _ := old.Get(u.entry.Key)
		l.rederive(ctx, u, before)
	})
}

func (l *locker) rederive(ctx context.Context, u *subject, before lockfile.Entry) {
	e := *u.entry
	next := l.fromLock(u)
	switch {
	case u.state == extlock.Missing:
		u.raise(verify.RuleLockForged, "is new in the lock, but neither declared nor here")
		return
	case e.Sourced():
		l.fromSource(ctx, next)
	case u.ev.Fingerprint == "" || u.state != "":
		next.raise(verify.RuleLockForged, "has neither a pin nor files here, so nothing bears it out")
	default:
		next.Item, next.parts = u.Item, u.parts
		l.inspect(ctx, next, recording)
	}
	if next.ev.Scanned && len(next.ev.Errors) == 0 {
		l.confirmCode(ctx, next)
	}
	if next.ev.Scanned && len(next.ev.Errors) == 0 {
		l.compareClaims(next, e)
	}
	if len(before.Signers) > 0 && report.Between(before, e).Signer != nil {
		next.raise(verify.RuleSignerReplaced, "has another signer than at %s, or none", l.opts.Since)
	}
	if before.Sourced() && before.Pin.Source != e.Pin.Source {
		next.raise(verify.RuleSourceReplaced, "came from %s at %s, and now from %s", before.Pin.Source, l.opts.Since, cmp.Or(e.Pin.Source, editedHere))
	}
	if next.files = nil; l.allowed(next) {
		next.action = report.Rederived
	} else if slices.ContainsFunc(l.decide(next).Findings, func(j verify.Judgement) bool { return j.Rule == verify.RuleLockForged }) {
		next.suggest("Do not merge this. To make the entry honestly, take it out and run", "lock")
	}
	*u = *next
}

// fromSource checks that the reference could have given the pin, and the pin the files.
func (l *locker) fromSource(ctx context.Context, u *subject) {
	ref, err := registry.Parse(u.reference)
	if err != nil {
		u.raise(verify.RuleLockForged, "%v", err)
		return
	}
	if !l.allowed(u) {
		return
	}
	if u.fail(fetchError(l.client(u.scope).Confirm(ctx, ref, u.ev.Pin))); len(u.ev.Errors) == 0 {
		if u.Key.Kind == extlock.MCP {
			l.obtainServer(ctx, u, false)
		} else {
			l.refetch(ctx, u, true)
		}
	}
	for i, err := range u.ev.Errors {
		if r, ok := errors.AsType[*extlock.Refusal](err); ok && r.Rule == extlock.RuleSourceChanged {
			reason := r.Reason
			if r.Path != "" {
				reason = "is not what " + u.ev.Pin.Source + " has at that pin"
			}
			u.ev.Errors[i] = &extlock.Refusal{Rule: verify.RuleLockForged, Path: r.Path, Reason: reason}
		}
	}
	if u.files != nil && u.offered == nil {
		for _, c := range u.table.Diff(u.entry.Files) {
			// An installer that an entry was adopted from may have dropped the bit, and none adds one.
			if f, _ := u.entry.Files.Lookup(c.Path); f.Mode == lockfile.Executable || u.decl != nil {
				u.raiseAt(verify.RuleLockForged, c.Path, "has another mode in "+u.ev.Pin.Source)
			}
		}
		l.assess(ctx, u)
		confirmChoice(u)
	}
}

// confirmChoice refuses an entry that pins another skill of the source than
// the one that it names.
func confirmChoice(u *subject) {
	b, _ := manifest.Identify(u.files, ".")
	folder := "/" + u.ev.Pin.Path
	if u.skill != "" && u.skill != b.Name && u.ev.Pin.Path != "" && !strings.HasSuffix(folder, path.Clean("/"+u.skill)) {
		u.raise(verify.RuleLockForged, "pins the folder %q, which is not the skill %q", u.ev.Pin.Path, u.skill)
	}
}

// compareClaims compares the rest of what an entry says with what was found.
func (l *locker) compareClaims(u *subject, claimed lockfile.Entry) {
	u.unscanned = false
	found := l.record(u, claimed.Key)
	claimed.Definition = secret.Redact(claimed.Definition) // an older extlock hid less
	d := report.Between(claimed, found)
	for _, signer := range claimed.Signers {
		if !slices.Contains(found.Signers, signer) {
			u.raise(verify.RuleLockForged, "names the signer %s, who did not sign it", signer)
		}
	}
	if d.Definition != nil {
		u.raise(verify.RuleLockForged, "shows another definition than it locks")
	}
	if len(d.Waived.Added) > 0 {
		u.raise(verify.RuleLockForged, "does not record the waiver of %s, so it would never expire", strings.Join(d.Waived.Added, ", "))
	}
	if len(d.Findings.Added) > 0 {
		u.raise(verify.RuleNewCapability, "has findings that the lock does not show: %s", strings.Join(d.Findings.Added, ", "))
	}
	if len(d.Capabilities.Added) > 0 {
		u.raise(verify.RuleNewCapability, "can do more than the lock shows: %s", strings.Join(d.Capabilities.Added, ", "))
	}
}

// confirmCode checks the code in an entry that is taken on nobody's word.
func (l *locker) confirmCode(ctx context.Context, u *subject) {
	launches := u.launches()
	for _, name := range append([]string{""}, slices.Sorted(maps.Keys(u.servers))...) {
		code, launch := u.codeOf(name), launches[name]
		switch {
		case code.IsZero():
		case !server.Satisfies(code, launch):
			u.raise(verify.RuleLockForged, "locks other packages or another image than its command asks for")
		case code.Image != "":
			ref, err := registry.Parse("oci://" + code.Image)
			var a *registry.Artifact
			if err == nil {
				a, err = l.client(u.scope).Resolve(ctx, ref)
			}
			if u.fail(err); err == nil {
				u.ev.Main = extlock.Pin{}
				l.vouch(u, a)
			}
		default:
			l.confirmTree(ctx, u, launch, code)
		}
	}
}

func (l *locker) confirmTree(ctx context.Context, u *subject, launch cmdline.Launch, code lockfile.Code) {
	t, err := deps.Confirm(ctx, l.depsOptions(u, launch), code.Packages)
	if r, ok := errors.AsType[*extlock.Refusal](err); ok {
		u.raise(verify.RuleLockForged, "%v", r)
		return
	}
	u.fail(err)
	u.ev.Main = extlock.Pin{}
	for _, p := range t.Top {
		files, err := t.Files(ctx, p)
		if u.fail(err); err == nil && u.offered == nil {
			u.absorbFrom(p, scanner.Scan(ctx, files, scanner.Options{Kind: extlock.MCP, Name: p.Name, Limits: u.scope.cfg.Limits}))
			l.vouchPackage(ctx, u, launch, p)
		}
	}
	l.lookUpAdvisories(ctx, u, server.Pins(code), true, launch)
}

const editedHere = "no source: it was edited here"
