package evidence

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/installer"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/registry"
)

// ClaimedReference returns the reference that another installer left, as a lock
// would spell it, or "" if there is none that holds on every machine.
func ClaimedReference(ref extension.Ref) string {
	if ref.Claim == nil {
		return ""
	}
	reference, err := registry.Parse(ref.Claim.Reference)
	if err != nil || reference.Type() == extlock.SourceLocal {
		return ""
	}
	spelled := reference.String()
	if reference.Type() != registry.Marketplace {
		return spelled
	}
	// A marketplace's name is only this machine's word for it, and can be given to another.
	at := strings.LastIndex(spelled, "@") + 1
	market, err := registry.Parse(ref.Scope.Machine.Marketplaces()[spelled[at:]])
	if err != nil || market.Type() == extlock.SourceLocal {
		return spelled
	}
	return spelled[:at] + market.String()
}

// HasOpenClaim reports whether an extension is known only by its bytes, and
// another installer names a source for it that is worth asking.
func HasOpenClaim(ext *extension.Extension) bool {
	if ext.Editable || ext.Generated || ext.Table == nil || ext.IsDefined() || ext.IsEnabled() {
		return false
	}
	refuted := ext.Scope.Memory().Refuted[ext.Key.String()] == ext.Fingerprint
	settled := ext.Sourced() || ext.Decl.HasSource() || ext.Edited() || ext.Scope.Offline || refuted
	return (ext.Entry == nil || !settled) && ClaimedReference(ext.Ref) != ""
}

// WithClaimChecked returns an extension with its claimed source as its pin, if
// that source has these very bytes.
func WithClaimChecked(ctx context.Context, ext *extension.Extension) *extension.Extension {
	d := extend(ext)
	reference := ClaimedReference(d.Ref)
	if why := d.checkClaim(ctx, reference); why != "" {
		d.note("%s says it came from %s, but %s; it is locked by its bytes alone", d.Claim.Installer, reference, why)
	}
	return d.Extension
}

// checkClaim returns what speaks against the claim, or "".
func (d draft) checkClaim(ctx context.Context, reference string) string {
	if d.Scope.Offline {
		return "that was not checked offline"
	}
	release, err := d.claimedRelease(ctx, reference)
	if err != nil {
		d.refute(err)
		first, _, _ := strings.Cut(err.Error(), "\n")
		return "that could not be checked: " + first
	}
	if release.Table == nil {
		d.refute(errors.Join(release.Errors...))
		return "that could not be checked: " + decide.For(release, decide.Install).Judge().Findings[0].Message
	}
	by := d.Claim.Installer
	differs, allowed := installer.Compare(by, release.Table, d.Table)
	if why := installer.Rewritten(by, release.Pin, release.Tree, d.Path, differs, d.Scope.Limits()); why != "" {
		d.refute(nil)
		d.note("matches %s, allowing for %s. The source cannot give these very bytes, so there is no pin until it is added from there",
			reference, why)
		return ""
	}
	if len(differs) > 0 {
		d.refute(nil)
		return "the source differs in " + strings.Join(differs[:min(len(differs), 5)], ", ")
	}
	if len(allowed) > 0 {
		d.note("matches %s, allowing for what %s changes: %s", reference, by, strings.Join(allowed, "; "))
	}
	d.takeOrigin(release, reference)
	return ""
}

func (d draft) takeOrigin(release *extension.Extension, reference string) {
	d.Pin, d.Reference, d.Skill, d.Published = release.Pin, reference, release.Skill, release.Published
	d.Errors, d.Learned = append(d.Errors, release.Errors...), true
	for _, f := range release.Findings {
		if f.Path == "" && !slices.Contains(d.Findings, f) {
			d.Findings = append(d.Findings, f)
		}
	}
	if release.Fingerprint == d.Fingerprint {
		d.Signature = release.Signature
		Cache(decide.For(release, decide.Install))
	}
}

// refute remembers a claim that its source did not bear out, so that the next
// lock does not ask again. An outage settles nothing.
func (d draft) refute(why error) {
	if !errors.Is(why, registry.ErrUnreachable) {
		d.Scope.SetRefuted(d.Key, d.Fingerprint)
	}
}

// claimedRelease fetches the release that the claim names, or else the newest.
func (d draft) claimedRelease(ctx context.Context, reference string) (*extension.Extension, error) {
	floating, err := registry.Parse(reference)
	if err != nil {
		return nil, err
	}
	exact := reference
	switch claim := d.Claim; {
	case floating.Type() == extlock.SourceGit && claim.Revision != "":
		repository, _, _ := strings.Cut(reference, "#")
		exact = repository + "#" + claim.Revision
	case floating.Type() == extlock.SourceClawHub && claim.Version != "" && !strings.HasSuffix(reference, "@"+claim.Version):
		exact += "@" + claim.Version
	}
	request := Request{Kind: d.Key.Kind, Form: FormOf(d.Ref)}
	if request.Reference, err = registry.Parse(exact); err != nil {
		return nil, err
	}
	candidates, err := FromSource(ctx, d.Scope, request)
	if err != nil { // the source holds several
		request.Skills = []string{d.Name}
		candidates, err = FromSource(ctx, d.Scope, request)
	}
	if err != nil {
		return nil, err
	}
	release := candidates[0]
	if floating.Type() == registry.Marketplace {
		return d.orAtInstalledCommit(ctx, request, release), nil
	}
	if exact != reference && release.Table != nil {
		// A commit can be fetched from a repository whose branches never had it.
		return release, d.Scope.Client().Confirm(ctx, floating, release.Pin)
	}
	return release, nil
}

// orAtInstalledCommit returns the newest release of a plugin if it has the copy's
// files. Otherwise it tries the commit of the marketplace that the host installed from.
func (d draft) orAtInstalledCommit(ctx context.Context, request Request, newest *extension.Extension) *extension.Extension {
	floating, commit := request.Reference, d.Claim.Revision
	if newest.Table == nil || newest.Fingerprint == d.Fingerprint || commit == "" || newest.Pin.Type != extlock.SourceGit {
		return newest
	}
	unversioned, _, _ := strings.Cut(floating.String(), "#")
	exact, err := registry.Parse(unversioned + "#" + commit)
	if err != nil {
		return newest
	}
	request.Reference = exact
	installed := draft{OneFromSource(ctx, d.Scope, request)}
	installed.Pin.Via, installed.Pin.Version = newest.Pin.Via, newest.Pin.Version
	// A commit can be fetched from a repository whose branches never had it.
	if installed.Table == nil || d.Scope.Client().Confirm(ctx, floating, installed.Pin) != nil {
		return newest
	}
	return installed.Extension
}

// WithSourceKept returns a plugin or skill that another installer has replaced,
// with a pin again if the source that the installer names has its new files.
func WithSourceKept(ctx context.Context, ext *extension.Extension) *extension.Extension {
	d := extend(ext)
	reference := ClaimedReference(d.Ref)
	if d.IsEnabled() {
		reference = "plugin:" + d.Name // as the project's settings name it
	}
	if d.Key.Kind != extlock.Plugin && d.Key.Kind != extlock.Skill || d.Claim == nil || reference == "" {
		return ext
	}
	if why := d.checkClaim(ctx, reference); why != "" {
		d.note("%s says it came from %s, but %s", d.Claim.Installer, reference, why)
	}
	return d.Extension
}
