package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/verify"
)

func (w *Workspace) depsOptions(u *subject, l cmdline.Launch) deps.Options {
	cfg := u.scope.cfg
	opts := deps.Options{CacheDir: filepath.Join(w.dirs.Cache, "servers"), Env: w.opts.Env, Registry: l.Registry, Client: w.httpClient(),
		Offline: w.offline(), Timeout: cfg.Timeout, Limits: cfg.Limits, AllowScripts: cfg.Run.AllowScripts}
	for _, pattern := range u.patterns() {
		opts.Mutable = append(opts.Mutable, strings.TrimSuffix(pattern, "/"))
	}
	return opts
}

// ensure returns the folder of a server's locked tree, every file of it checked.
func (w *Workspace) ensure(ctx context.Context, u *subject) (string, error) {
	l, _ := u.server.Fetches()
	dir, err := deps.Ensure(ctx, w.depsOptions(u, l), u.code.Packages)
	if r, ok := errors.AsType[*extlock.Refusal](err); ok && strings.Contains(r.Reason, "added") {
		err = fmt.Errorf("%w\nIf the server writes that file itself, say so in extlock.toml:\n[[extension]]\nname = %q\nmutable = [%q]", err, u.Name, r.Path)
	}
	if _, refused := errors.AsType[*extlock.Refusal](err); err != nil && !refused && !isEdited(err) && u.server.pinned {
		u.suggest("Once that is mended, build its tree", "install", u.selector())
	}
	if patterns := u.patterns(); err == nil && len(patterns) > 0 {
		err = w.store.HandOver(u.scope.dir, u.Key.String(), dir, func(name string) bool { return patterns.Match(name, false) })
	}
	return dir, err
}

// launches returns what a subject fetches at start: under "" its own, and for
// a plugin that of each server, by name.
func (u *subject) launches() map[string]cmdline.Launch {
	all := map[string]cmdline.Launch{}
	if l, ok := u.server.Fetches(); ok && u.Key.Kind == extlock.MCP {
		all[""] = l
	}
	for _, part := range u.parts {
		if part.Key.Kind != extlock.MCP || part.Definition == nil {
			continue
		}
		if l, ok := server.Describe(*part.Definition, nil, server.Loose).Fetches(); ok && part.Name != "" {
			all[part.Name] = l
		}
	}
	return all
}

func (u *subject) codeOf(name string) lockfile.Code {
	if name == "" {
		return u.code
	}
	return u.servers[name]
}

func (u *subject) setCode(name string, code lockfile.Code) {
	if name == "" {
		u.code = code
		return
	}
	servers := map[string]lockfile.Code{name: code}
	maps.Copy(servers, u.servers) // which its entry may share
	u.servers = servers
}

// pinCode resolves whatever a subject fetches at start and has not pinned yet.
func (w *Workspace) pinCode(ctx context.Context, u *subject) {
	launches := u.launches()
	for _, name := range slices.Sorted(maps.Keys(launches)) {
		l := launches[name]
		if !u.codeOf(name).IsZero() {
			continue
		}
		what := l.Packages[0].Spec
		if w.offline() {
			u.raise(verify.RuleNote, "%s is not locked yet, since extlock is offline; a later lock fills it in", what)
			continue
		}
		code, err := w.resolveCode(ctx, u, l)
		refusal, refused := errors.AsType[*extlock.Refusal](err)
		switch {
		case refused && refusal.Rule == extlock.RuleUnpinnable:
			u.raise(verify.RuleNote, "only its definition is locked: %v", err)
			u.unpinnable = true
		case refused:
			u.fail(err)
		case err != nil:
			u.gaps = append(u.gaps, fmt.Errorf("%s could not be locked: %w", what, err))
		default:
			u.setCode(name, code)
			u.ev.Runs, u.learned = append(u.ev.Runs, server.Pins(code)...), true
		}
	}
}

// followServers is [Workspace.pinCode] for a plugin that is about to be installed.
func (w *Workspace) followServers(ctx context.Context, u *subject) {
	if len(u.parts) > 0 && w.allowed(u) {
		w.pinCode(ctx, u)
	}
}

// resolveCode pins one launch. What it asks for by name goes through the gate
// as any source does, and the rest of its tree answers to policy and advisories.
func (w *Workspace) resolveCode(ctx context.Context, u *subject, l cmdline.Launch) (lockfile.Code, error) {
	if l.Packages[0].Type == extlock.SourceOCI {
		ref, err := registry.Parse(l.Packages[0].Reference())
		if err != nil {
			return lockfile.Code{}, err
		}
		a, err := w.client(u.scope).Resolve(ctx, ref)
		if err != nil {
			return lockfile.Code{}, err
		}
		w.vouch(u, a)
		return lockfile.Code{Image: strings.TrimPrefix(a.Pin.Source, "oci://") + "@" + a.Pin.Revision}, nil
	}
	req := deps.Request{Type: l.Packages[0].Type, Python: l.Python}
	for _, p := range l.Packages {
		if req.Specs = append(req.Specs, p.Spec); p.Type == extlock.SourcePyPI {
			req.Specs[len(req.Specs)-1] = p.Requirement()
		}
	}
	if age := u.scope.cfg.Policy.MinReleaseAge; age > 0 {
		req.Before = w.now.Add(-age)
	}
	t, err := deps.Resolve(ctx, w.depsOptions(u, l), req)
	if err != nil && !req.Before.IsZero() {
		req.Before = time.Time{}
		if _, without := deps.Resolve(ctx, w.depsOptions(u, l), req); without == nil {
			err = &extlock.Refusal{Rule: verify.RuleReleaseAge, Reason: "needs a release that is newer than min_release_age allows\n" + err.Error()}
		}
	}
	if err != nil {
		return lockfile.Code{}, err
	}
	code := lockfile.Code{Packages: t.Packages}
	for _, p := range t.Top {
		if pin := server.Pins(lockfile.Code{Packages: []extlock.Package{p}})[0]; u.offered != nil && pin.Source == u.ev.Pin.Source {
			if p.Integrity != "" && strings.HasPrefix(u.ev.Pin.Revision, "sha512-") && p.Integrity != u.ev.Pin.Revision {
				return code, &extlock.Refusal{Rule: extlock.RuleIntegrity, Reason: "npm resolves " + p.String() + " to other bytes than were checked"}
			}
			continue // it was examined as the candidate itself
		}
		files, err := t.Files(ctx, p)
		if err != nil {
			return code, err
		}
		u.absorbFrom(p, scanner.Scan(ctx, files, scanner.Options{Kind: extlock.MCP, Name: p.Name, Limits: u.scope.cfg.Limits}))
		w.vouchPackage(ctx, u, l, p)
	}
	w.lookUpAdvisories(ctx, u, server.Pins(code), true, l)
	var scripts []string
	for _, p := range t.Packages {
		if p.Scripts {
			scripts = append(scripts, p.Name)
		}
	}
	if scripts != nil {
		u.raise(verify.RuleNote, "the install scripts of %s run only if run.allow_scripts names the package", strings.Join(slices.Compact(scripts), ", "))
	}
	return code, nil
}

// absorbFrom adds the scan of one of a server's packages.
func (u *subject) absorbFrom(p extlock.Package, found scanner.Result) {
	for i := range found.Findings {
		found.Findings[i].Path = p.Name + "!" + found.Findings[i].Path
	}
	u.inCode, found.Findings = append(u.inCode, found.Findings...), nil
	if !u.ev.Scanned && u.entry != nil {
		found.Capabilities = append(found.Capabilities, u.entry.Capabilities...)
	}
	u.absorb(found)
}

// vouchPackage checks the signatures of the package that an adopted server runs.
func (w *Workspace) vouchPackage(ctx context.Context, u *subject, l cmdline.Launch, p extlock.Package) {
	if l.Registry != "" || u.Key.Kind != extlock.MCP {
		return
	}
	ref, err := registry.Parse(p.String())
	var a *registry.Artifact
	if err == nil {
		// The project's .npmrc has no say in a server's tree either.
		a, err = w.clientFor(u.scope, false).Resolve(ctx, ref)
	}
	switch {
	case err != nil:
		u.gaps = append(u.gaps, fmt.Errorf("the signatures of %s could not be checked: %w", p, err))
	case p.Integrity != "" && strings.HasPrefix(a.Pin.Revision, "sha512-") && a.Pin.Revision != p.Integrity:
		u.fail(&extlock.Refusal{Rule: extlock.RuleIntegrity, Reason: "the registry gave two different tarballs for " + p.String()})
	default:
		w.vouch(u, a)
	}
}

// vouch gives an adopted server the signature and the age of the first thing that it runs.
func (w *Workspace) vouch(u *subject, a *registry.Artifact) {
	if u.Key.Kind != extlock.MCP || u.offered != nil || !u.ev.Main.IsZero() {
		return
	}
	u.ev.Main, u.ev.Published = a.Pin, a.Published
	u.inCode = append(u.inCode, a.Findings...)
	for _, p := range a.Problems {
		u.gaps = append(u.gaps, errors.New(p.Message))
	}
	w.checkSignature(u, a.Attestations, nil)
}

// recheckCode keeps the code of an edited subject where it still runs the
// same packages, and resolves it where it does not.
func (w *Workspace) recheckCode(ctx context.Context, u *subject) {
	launches, old := u.launches(), *u
	u.code, u.servers, u.ev.Runs = lockfile.Code{}, nil, slices.Clone(u.server.Runs)
	for name, l := range launches {
		if code := old.codeOf(name); server.Satisfies(code, l) {
			u.setCode(name, code)
			u.ev.Runs = append(u.ev.Runs, server.Pins(code)...)
		}
	}
	if !u.hasCode() {
		u.recorded.Packages, u.unscanned = nil, u.unscanned && len(u.tools) > 0
	}
	if u.code.IsZero() || u.entry == nil || !u.entry.Sourced() { // only the package of a sourced server counts among its files
		u.recorded.Files = nil
	}
	if kept := !u.code.IsZero(); kept && u.entry != nil {
		// What was learned of that code still holds.
		u.keepWaived()
		u.ev.Signature = signatureOf(*u.entry)
		u.absorb(scanner.Result{Capabilities: u.entry.Capabilities})
	} else if u.Key.Kind == extlock.MCP {
		u.ev.Main = extlock.Pin{}
	}
	w.pinCode(ctx, u)
}

func signatureOf(e lockfile.Entry) *extlock.Signature {
	if len(e.Signers) == 0 {
		return &extlock.Signature{Status: extlock.Unsigned}
	}
	return &extlock.Signature{Status: extlock.Verified, Signers: e.Signers}
}

// isEdited reports whether an error is that of a tree which differs from the lock.
func isEdited(err error) bool {
	_, ok := errors.AsType[*deps.EditedError](err)
	return ok
}
