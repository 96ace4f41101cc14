package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/agent/manifest"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/source/pick"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// A request asks a source for some of what it holds.
type request struct {
	ref     registry.Reference
	skills  []string // by name or folder; "*" for all
	name    string
	kind    extlock.Kind
	setup   server.Setup
	enabled bool // it is a plugin that the project's settings enable
	typed   bool // by a person, and not read from the project's files
	adding  bool // what it selects is to be installed side by side

	// locked are the entries whose folders the request prefers.
	locked []lockfile.Entry
}

func (d declaration) request() request {
	r := request{ref: d.ref, name: d.Name, kind: d.Kind, setup: d.setup()}
	if d.Skill != "" {
		r.skills = []string{d.Skill}
	}
	return r
}

// setup may be asked of no declaration, too.
func (d *declaration) setup() server.Setup {
	if d == nil {
		return server.Setup{}
	}
	return server.Setup{Args: d.Args, Env: d.Env}
}

// clientOf lets a person name a local source anywhere, trusted project or not.
func (w *Workspace) clientOf(req request) *registry.Client {
	local := req.ref.Type() == extlock.SourceLocal || strings.Contains(req.ref.String(), "file://") ||
		req.ref.Type() == registry.Marketplace && strings.Contains(req.ref.String(), "@.")
	return w.clientFor(w.scope, w.scope.trusted || req.typed && local)
}

// blank returns a candidate of which only the request is known.
func (w *Workspace) blank(req request) *subject {
	u := w.newSubject(w.scope, host.Item{Key: extlock.Key{Kind: req.kind}, Name: cmp.Or(req.name, req.ref.String())})
	u.ev.Question, u.reference = verify.Candidate, req.ref.String()
	if req.enabled {
		u.Key.Root, u.Key.Path = enabledRoot, req.name
	}
	return u
}

// resolve returns the candidates that a request means now, examined. A source
// that fails gives one that says why. Only a fault in the request is an error.
func (w *Workspace) resolve(ctx context.Context, req request) ([]*subject, error) {
	failed := w.blank(req)
	if d := verify.DecideSource(req.ref.Source(), w.scope.cfg.Policy); !d.Verdict.Allowed() {
		failed.ev.Findings = []extlock.Finding{d.Findings[0].Finding}
		return []*subject{failed}, nil
	}
	if req.typed {
		defer w.busy("checking " + req.ref.String())()
	}
	artifact, err := w.clientOf(req).Resolve(ctx, req.ref)
	if errors.Is(err, registry.ErrReference) || errors.Is(err, registry.ErrAmbiguous) ||
		errors.Is(err, registry.ErrNotFound) && req.typed && req.ref.Type() == extlock.SourceLocal {
		return nil, &UsageError{err}
	} else if err != nil {
		failed.fail(fetchError(err))
		return []*subject{failed}, nil
	}
	picks, err := pick.From(artifact, pick.Request{
		Ref: req.ref, Skills: req.skills, Kind: req.kind, Locked: req.locked, DistinctNames: req.adding,
	})
	if err != nil {
		return nil, &UsageError{err}
	}
	candidates := make([]*subject, len(picks))
	for i, p := range picks {
		if req.adding && req.name == "" {
			p = p.AsLocked(req.ref)
		}
		u := w.blank(req)
		u.Key.Kind, u.ev.Kind, u.skill, u.description = p.Kind, p.Kind, p.Skill, p.Description
		u.Name = cmp.Or(req.name, p.Called)
		if u.setup = req.setup; p.Kind == extlock.MCP {
			if _, err := u.setup.Apply(*pick.Launch(artifact)); err != nil {
				return nil, &UsageError{err}
			}
		} else if !req.setup.IsZero() {
			return nil, usagef("%s is a %s, and only a server takes arguments or variables", u.Name, p.Kind)
		}
		w.examine(ctx, u, artifact, p.Dir)
		if req.typed && len(req.skills) == 0 {
			u.noteCollected(p.Dir)
		}
		candidates[i] = u
	}
	return candidates, nil
}

// fetchError makes a refusal of what only trust would allow.
func fetchError(err error) error {
	if errors.Is(err, registry.ErrUntrusted) {
		return &extlock.Refusal{Rule: verify.RuleUntrusted, Reason: err.Error()}
	}
	return err
}

// examine takes one bundle out of an artifact, and gathers its evidence.
func (w *Workspace) examine(ctx context.Context, u *subject, a *registry.Artifact, dir string) {
	u.ev.Published = a.Published
	for _, p := range a.Problems {
		u.fail(errors.New(p.Message))
	}
	if a.HeldBack != "" {
		u.raise(verify.RuleNote, "version %s was held back: it is newer than min_release_age allows", a.HeldBack)
	}
	if err := w.cut(ctx, u, a, dir); err != nil {
		u.fail(fetchError(err))
		return
	}
	u.ev.Findings = append(u.ev.Findings, a.BundleFindings(u.files)...)
	w.checkSignature(u, a.Attestations, u.files)
	w.assess(ctx, u)
	w.lookUpAdvisories(ctx, u, []extlock.Pin{u.ev.Pin}, false)
	if u.Key.Kind == extlock.MCP {
		w.asServer(ctx, u, a)
	} else {
		u.noteLoose(a)
		w.followServers(ctx, u)
	}
}

// cut gives a subject the files of one bundle, its pin and its fingerprint.
func (w *Workspace) cut(ctx context.Context, u *subject, a *registry.Artifact, dir string) error {
	limits := u.scope.cfg.Limits
	if u.Key.Kind == extlock.MCP && isEmpty(a.Files()) { // an image or a remote
		u.ev.Pin = a.Pin
		return u.hold(tree.New(nil))
	}
	files, pin, err := a.Bundle(dir)
	if err != nil {
		return err
	}
	u.ev.Pin = pin
	root, folder := w.sourceFolder(u)
	if folder {
		if files, u.ev.Changes, err = lockfile.Sweep(files, limits); err != nil {
			return err
		}
	}
	t, err := tree.From(files, limits)
	if err == nil && folder {
		if t, err = w.network.gitform.Apply(ctx, root, t); err == nil {
			err = t.Check()
		}
	}
	if err == nil && a.Inline != nil && u.Key.Root == enabledRoot {
		var inline tree.Entry
		u.Definition = &extlock.Definition{Raw: a.Inline}
		inline, err = w.describe(u)
		t = tree.New(append(slices.Clone(t.Entries()), inline))
	}
	if err != nil {
		return err
	}
	return u.hold(t)
}

// sourceFolder returns the folder on disk that a subject's pin names, if it names one.
func (w *Workspace) sourceFolder(u *subject) (string, bool) {
	pin := u.ev.Pin
	if pin.Type != extlock.SourceLocal || pin.Revision != "" {
		return "", false
	}
	return filepath.Join(config.Abs(pin.Source, u.scope.dir, w.opts.Home), filepath.FromSlash(pin.Path)), true
}

func isEmpty(files fs.FS) bool {
	entries, _ := fs.ReadDir(files, ".")
	return len(entries) == 0
}

// assess scans the files that a subject holds, and lists a plugin's parts.
func (w *Workspace) assess(ctx context.Context, u *subject) {
	if u.parts = nil; u.Key.Kind == extlock.Plugin {
		parts, problems := manifest.Parts(u.files.Filter(func(e tree.Entry) bool { return e.Path != lockfile.DefinitionPath }))
		for _, p := range parts {
			u.parts = append(u.parts, host.Item{Key: extlock.Key{Kind: p.Kind, Path: p.Path}, Name: p.Name, Definition: p.Definition})
		}
		for _, p := range problems {
			u.fail(p)
		}
	}
	w.scan(ctx, u, u.files)
}

// noteLoose says what a bundle relies on that will not be installed with it.
func (u *subject) noteLoose(a *registry.Artifact) {
	if a.Inline != nil && u.Key.Root != enabledRoot {
		u.raise(verify.RuleNote, "its marketplace entry defines hooks or servers of its own, which only the host's installer sets up; to have them, enable it in the project's settings and run extlock lock")
	}
	if u.Key.Kind == extlock.Skill {
		for _, link := range pick.LinksOut(u.files) {
			u.raiseAt(verify.RuleNote, link.In, "links to "+link.To+", which is outside the skill and is not installed with it")
		}
	}
}

// noteCollected says when a skill that nobody named is an overview of others.
func (u *subject) noteCollected(dir string) {
	if u.Key.Kind != extlock.Skill || u.files == nil {
		return
	}
	if inside := pick.Collected(u.files, dir); len(inside) > 0 {
		u.raise(verify.RuleNote, "holds other skills, such as %s, which a host may not look for there; --skill '*' takes each", inside[0])
	}
}

// keep caches what the gate allows, so that it can be installed offline.
func (w *Workspace) keep(u *subject) {
	if u.files == nil || u.Key.Root == enabledRoot || !w.allowed(u) {
		return
	}
	files := u.files
	if u.offered != nil {
		files = u.offer()
	}
	_ = w.store.Keep(u.ev.Fingerprint, files) // without it, the next install fetches again
}
