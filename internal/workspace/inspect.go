package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/verify"
	"github.com/extlock/extlock/verify/signature"
)

// depth is how closely to look at what is on disk.
type depth int

const (
	// hashing compares with the lock, and scans only what no lock vouches for.
	hashing depth = iota
	// scanning also scans, and checks a signature that is in the folder.
	scanning
	// recording is scanning of a private copy in git's form, fit to be locked.
	recording
)

// inspect gathers the evidence about a subject on disk.
func (w *Workspace) inspect(ctx context.Context, u *subject, d depth) {
	if e := u.entry; e != nil && e.Findings == nil && secret.Redact(e.Definition) != e.Definition {
		u.raise(verify.RuleLockSecret, "has a credential written out in the lock")
	}
	if u.remote && u.entry != nil {
		u.ev.Fingerprint = u.ev.Record.Fingerprint
	}
	if u.remote || u.ev.Absent || u.Key.Kind.Defined() && u.Definition == nil {
		return
	}
	u.hadRepository = !u.Key.Kind.Defined() && u.hasRepository()
	disk, err := w.load(u)
	if err == nil && d == recording {
		disk, err = w.snapshot(ctx, u, disk)
	}
	if err != nil {
		u.fail(err)
		return
	}
	unsafe := disk.Check()
	if err := w.measure(u, disk, d); err != nil {
		u.fail(errors.Join(unsafe, err))
		return
	}
	u.fail(unsafe)
	u.ev.Follows = w.follows(u)
	if own := w.user.cfg.Policy; w.unproven(u) && (own.RequireSignature || len(own.Signers) > 0) {
		u.raise(verify.RuleUntrusted, "has a signer only on the word of a project that is not trusted")
	}
	if d >= scanning && u.hadRepository {
		u.raiseAt(verify.RuleNote, ".git", "is left out of fingerprints and scans")
	}
	litter := func(keep func(extlock.Change) bool) func(tree.Entry) bool {
		return func(e tree.Entry) bool {
			return slices.ContainsFunc(u.ev.Changes, func(c extlock.Change) bool { return c.Path == e.Path && c.Type == extlock.Litter && keep(c) })
		}
	}
	bytecode, inert := litter(func(c extlock.Change) bool { return c.Runs }), litter(func(c extlock.Change) bool { return !c.Runs })
	switch {
	case d >= scanning || u.needsScan() || u.ev.Editable || u.ev.Follows || u.ev.Generated && u.entry == nil:
		w.scan(ctx, u, disk.Filter(func(e tree.Entry) bool { return !bytecode(e) }))
		// The lock's signers stand for a locked copy, and drift says the rest.
		if (u.entry == nil || d == recording) && !u.Key.Kind.Defined() {
			w.checkSignature(u, nil, disk.Filter(func(e tree.Entry) bool { return !bytecode(e) && !inert(e) }))
		}
	case len(u.ev.Changes) > 0:
		found := scanner.Scan(ctx, disk.Filter(inert), scanner.Options{Kind: u.Key.Kind, Limits: u.scope.cfg.Limits})
		u.ev.Findings = append(u.ev.Findings, found.Findings...)
	}
}

// needsScan reports whether policy asks something about a subject that its entry does not say.
func (u *subject) needsScan() bool {
	cfg := u.scope.cfg
	if u.entry == nil {
		return cfg.FailOnSet || len(cfg.Policy.DenyCapabilities) > 0 || cfg.Policy.WantsSignature(u.ev.Pin)
	}
	return u.entry.Findings != nil && cfg.Policy.FailOn.Compare(extlock.Medium) < 0
}

// load lists what belongs to a subject. A definition counts as one of its files.
func (w *Workspace) load(u *subject) (*tree.Tree, error) {
	var entries []tree.Entry
	if !u.Key.Kind.Defined() {
		disk, err := tree.Dir(u.Path, u.scope.cfg.Limits, u.skipper())
		if _, leads := os.Stat(u.Path); leads != nil && !errors.Is(leads, fs.ErrPermission) && u.entry != nil {
			disk, err = tree.New(nil), nil // a link to nowhere, or to itself
		}
		if err != nil || u.Definition == nil {
			return disk, err
		}
		entries = slices.Clone(disk.Entries())
	}
	more, err := w.definitionFiles(u)
	return tree.New(append(entries, more...)), err
}

// skipper leaves out what is mutable, but never a file that the lock has.
func (u *subject) skipper() func(name string, dir bool) bool {
	patterns := u.patterns()
	if len(patterns) == 0 && u.Files == nil && !u.ClaudeCache {
		return nil
	}
	own := map[string]bool{}
	for _, name := range u.Files {
		for ; name != "." && name != "/"; name = path.Dir(name) {
			own[name] = true
		}
	}
	return func(name string, dir bool) bool {
		switch {
		case u.Files != nil && !own[name]:
			return true
		case u.entry != nil && u.entry.Files.Holds(name):
			return false
		case !dir && u.IsMarker(name):
			return true
		case !patterns.Match(name, dir):
			return false
		case u.entry == nil && strings.EqualFold(name, "SKILL.md"):
			return false
		}
		u.mutable = append(u.mutable, name)
		u.raiseAt(verify.RuleMutable, name, "is mutable, so it was not checked")
		return true
	}
}

func (w *Workspace) snapshot(ctx context.Context, u *subject, disk *tree.Tree) (*tree.Tree, error) {
	frozen, err := disk.Freeze()
	switch {
	case err != nil:
		return nil, err
	case !u.Key.Kind.Defined():
		return w.network.gitform.Apply(ctx, u.Path, frozen)
	}
	// A definition's scripts are named from the project's root.
	scripts, err := w.network.gitform.Apply(ctx, w.project.dir, frozen.Sub(projectScripts))
	if err != nil {
		return nil, err
	}
	entries := slices.Clone(frozen.Entries())
	for i, e := range entries {
		if script, ok := scripts.Lookup(strings.TrimPrefix(e.Path, projectScripts+"/")); ok {
			entries[i] = script
			entries[i].Path = e.Path
		}
	}
	return tree.New(entries), nil
}

// measure takes the fingerprint, and names what differs from the lock.
func (w *Workspace) measure(u *subject, disk *tree.Tree, d depth) (err error) {
	limits := u.scope.cfg.Limits
	if u.entry != nil && !u.ev.Editable {
		opts := lockfile.DriftOptions{Windows: runtime.GOOS == "windows" && d != recording, Limits: limits}
		u.ev.Changes, u.table, err = u.entry.Drift(disk, opts)
	} else {
		var clean fs.FS
		if clean, u.ev.Changes, err = lockfile.Sweep(disk.Filter(func(e tree.Entry) bool { return !e.Special }), limits); err == nil {
			u.table, err = lockfile.Hash(clean, limits)
		}
	}
	if err != nil {
		return err
	}
	u.ev.Fingerprint = u.table.Fingerprint()
	if u.entry != nil && len(u.ev.Changes) == 0 && !u.ev.Editable {
		u.table = u.entry.Files // the same, and already in memory
	}
	for i, c := range u.ev.Changes {
		if c.Path == lockfile.DefinitionPath && u.entry != nil {
			u.ev.Changes[i].Path, u.ev.Changes[i].Detail = filepath.Base(u.Path), server.Changed(u.entry.Definition, u.server.shown)
		}
	}
	return nil
}

// follows reports whether a host may have replaced a plugin, and its record
// still names the source that was locked.
func (w *Workspace) follows(u *subject) bool {
	return u.decl != nil && u.decl.Follow && u.scope.cfg.Exceptions && u.Key.Kind == extlock.Plugin &&
		u.entry != nil && slices.ContainsFunc(u.ev.Changes, verify.IsDrift) &&
		u.entry.Reference != "" && (w.claimed(u) == u.entry.Reference || u.Key.Root == enabledRoot)
}

// scan adds the findings and capabilities of a subject's files and definition.
func (w *Workspace) scan(ctx context.Context, u *subject, files *tree.Tree) {
	opts := scanner.Options{Kind: u.Key.Kind, Name: u.Name, Limits: u.scope.cfg.Limits}
	files = files.Filter(func(e tree.Entry) bool { return e.Path != lockfile.DefinitionPath && !e.Special })
	for _, part := range u.parts {
		if part.Definition == nil {
			opts.Parts = append(opts.Parts, u.pathOfPart(part))
		}
	}
	found := scanner.Scan(ctx, files, opts)
	u.absorb(found)
	u.partsCan = found.Parts
	if u.Key.Kind.Defined() && u.Definition != nil {
		u.absorb(scanner.ScanDefinition(u.server.plain, opts))
	}
	// A marketplace may declare parts that are in none of a plugin's files.
	for _, part := range u.parts {
		if part.Definition != nil && u.Definition != nil {
			u.absorb(scanner.ScanDefinition(*part.Definition, opts))
		}
	}
	u.ev.Scanned = true
}

// pathOfPart is where a part lies in its plugin. One that was listed from files
// in hand has no place on disk yet.
func (u *subject) pathOfPart(part host.Item) string {
	if part.Key.Root == "" {
		return part.Key.Path
	}
	rel, _ := store.Within(u.Path, part.Path)
	return rel
}

func (w *Workspace) checkSignature(u *subject, attestations []extlock.Attestation, files fs.FS) {
	sig := signature.Check(w.withRoot(u.scope.cfg.Trust(cmp.Or(u.ev.Pin, u.ev.Main))), attestations, files)
	u.ev.Signature = &sig
}

// inspectAll inspects subjects on every core.
func (w *Workspace) inspectAll(ctx context.Context, subjects []*subject, d depth) error {
	return each(ctx, w, "checking", cores, subjects, func(u *subject) { w.inspect(ctx, u, d) })
}
