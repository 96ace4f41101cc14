package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/source/pick"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// FromSource returns the candidates that a request means now. A source that
// fails gives one candidate, which says why. Only a fault in the request is an error.
func FromSource(ctx context.Context, s *scope.Scope, request Request) ([]*extension.Extension, error) {
	failed := draft{Unresolved(s, request)}
	if denial, allowed := decide.Source(s, request.Reference.Source()); !allowed {
		failed.Findings = []extlock.Finding{denial}
		return []*extension.Extension{failed.Extension}, nil
	}
	if request.Typed {
		label := "checking " + request.Reference.String()
		s.UI.Progress(label, 0, 1)
		defer s.UI.Progress(label, 1, 1)
	}
	artifact, err := request.client(s).Resolve(ctx, request.Reference)
	mistyped := errors.Is(err, registry.ErrNotFound) && request.Typed && request.Reference.Type() == extlock.SourceLocal
	if mistyped || errors.Is(err, registry.ErrReference) || errors.Is(err, registry.ErrAmbiguous) {
		return nil, scope.Usage(err)
	}
	if failed.failFetch(err) {
		return []*extension.Extension{failed.Extension}, nil
	}
	picks, err := pick.From(artifact, pick.Request{
		Ref: request.Reference, Skills: request.Skills, Kind: request.Kind, Locked: request.Locked, DistinctNames: request.Adding,
	})
	if err != nil {
		return nil, scope.Usage(err)
	}
	var candidates []*extension.Extension
	for _, p := range picks {
		if request.Adding && request.Name == "" {
			p = p.AsLocked(request.Reference)
		}
		d := draft{Unresolved(s, request)}
		d.Key.Kind, d.Name, d.Skill, d.Description = p.Kind, cmp.Or(request.Name, p.Called), p.Skill, p.Description
		if err := d.checkSetup(request.Setup, artifact); err != nil {
			return nil, scope.Usage(err)
		}
		newest := extend(d.Extension)
		newest.examine(ctx, artifact, p.Dir, request)
		d = d.newestApproved(ctx, newest, request)
		if request.Typed && len(request.Skills) == 0 {
			d.noteCollected(p.Dir)
		}
		candidates = append(candidates, d.Extension)
	}
	return candidates, nil
}

// OneFromSource is [FromSource] for a request that is to mean one extension.
// A fault in the request is a failure of that one, so that it holds up no other.
func OneFromSource(ctx context.Context, s *scope.Scope, request Request) *extension.Extension {
	candidates, err := FromSource(ctx, s, request)
	if err == nil {
		return candidates[0]
	}
	failed := draft{Unresolved(s, request)}
	failed.fail(err)
	return failed.Extension
}

func (d draft) checkSetup(setup definition.Setup, artifact *registry.Artifact) error {
	if d.IsServer() {
		_, err := setup.Apply(*pick.Launch(artifact))
		return err
	}
	if !setup.IsZero() {
		return fmt.Errorf("%s is a %s, and only a server takes arguments or variables", d.Name, d.Key.Kind)
	}
	return nil
}

// failFetch is [draft.fail] for a source. What only trust would allow is refused.
func (d draft) failFetch(err error) bool {
	if errors.Is(err, registry.ErrUntrusted) {
		err = &extlock.Refusal{Rule: verify.RuleUntrusted, Reason: err.Error()}
	}
	return d.fail(err)
}

func (d draft) addProblems(artifact *registry.Artifact) {
	for _, problem := range artifact.Problems {
		d.fail(errors.New(problem.Message))
	}
}

// examine takes one bundle out of an artifact, and gathers its evidence.
func (d draft) examine(ctx context.Context, artifact *registry.Artifact, dir string, request Request) {
	d.Published = artifact.Published
	d.addProblems(artifact)
	if artifact.HeldBack != "" {
		d.note("version %s was held back: it is newer than min_release_age allows", artifact.HeldBack)
	}
	if d.failFetch(d.takeBundle(ctx, artifact, dir, request.Form)) {
		return
	}
	d.Findings = append(d.Findings, artifact.BundleFindings(d.Tree)...)
	d.checkSignature(artifact.Attestations, d.Tree)
	d.lookUpAdvisories(ctx, []extlock.Pin{d.Pin}, false, nil)
	if d.IsServer() {
		d.examineOffer(ctx, artifact, request.Setup)
		return
	}
	d.scanHeld(ctx)
	d.noteLoose()
	if d.Fetching() && d.mayLockCode() {
		d.lockCode(ctx)
	}
}

// takeBundle gives the draft the files of one bundle, with its pin and its fingerprint.
func (d draft) takeBundle(ctx context.Context, artifact *registry.Artifact, dir string, form Form) error {
	return d.takeBundleOf(ctx, artifact, dir, form, true)
}

// takeBundleOf cleans a source that is a folder on disk, if it was read from there.
func (d draft) takeBundleOf(ctx context.Context, artifact *registry.Artifact, dir string, form Form, fromSource bool) error {
	if d.IsServer() && isEmpty(artifact.Files()) { // it is an image or a remote
		d.Pin = artifact.Pin
		return d.setFiles(tree.New(nil))
	}
	bundle, pin, err := artifact.Bundle(dir)
	if err != nil {
		return err
	}
	d.Pin = pin
	var files *tree.Tree
	if folder, ok := d.SourceFolder(); ok && fromSource {
		files, err = d.cleanFolder(ctx, folder, bundle)
	} else {
		files, err = tree.From(bundle, d.Scope.Limits())
	}
	if err != nil {
		return err
	}
	if d.Key.Kind == extlock.Plugin && dir == "." {
		d.Catalog = parsed(artifact.Catalog)
		if files, err = d.inForm(files, parsed(artifact.Listing), form); err != nil {
			return err
		}
	}
	return d.setFiles(files)
}

func isEmpty(files fs.FS) bool {
	entries, _ := fs.ReadDir(files, ".")
	return len(entries) == 0
}

// cleanFolder returns a source that is a folder on disk without its litter, and in git's form.
func (d draft) cleanFolder(ctx context.Context, folder string, bundle fs.FS) (files *tree.Tree, err error) {
	if bundle, d.Changes, err = lockfile.Sweep(bundle, d.Scope.Limits()); err != nil {
		return nil, err
	}
	if files, err = tree.From(bundle, d.Scope.Limits()); err != nil {
		return nil, err
	}
	if files, err = d.Scope.InGitForm(ctx, folder, files); err != nil {
		return nil, err
	}
	return files, files.Check()
}

// noteLoose says what a bundle relies on that will not be installed with it.
func (d draft) noteLoose() {
	if d.Key.Kind != extlock.Skill {
		return
	}
	for _, link := range pick.LinksOut(d.Tree) {
		d.raiseAt(verify.RuleNote, link.In, "links to "+link.To+", which is outside the skill and is not installed with it")
	}
}

// noteCollected says when a skill that nobody named is an overview of others.
func (d draft) noteCollected(dir string) {
	if d.Key.Kind != extlock.Skill || d.Tree == nil {
		return
	}
	if inside := pick.Collected(d.Tree, dir); len(inside) > 0 {
		d.note("holds other skills, such as %s, which a host may not look for there; --skill '*' takes each", inside[0])
	}
}
