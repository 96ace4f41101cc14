package evidence

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// Rederived takes an entry on nobody's word. It makes the entry again from its
// source, or for an adopted one from the disk, and says where the two differ.
func Rederived(ctx context.Context, locked extension.Ref) *extension.Extension {
	var d draft
	if locked.Sourced() {
		d = draft{OfEntry(locked)}
		d.confirmSource(ctx)
	} else {
		locked.Editable, locked.Generated = false, false
		d = draft{OnDisk(ctx, locked, Recording)}
	}
	if d.Scanned && len(d.Errors) == 0 {
		d.confirmCode(ctx)
	}
	if d.Scanned && len(d.Errors) == 0 {
		d.compareWithEntry()
	}
	d.Tree = nil
	return d.Extension
}

func (d draft) forged(format string, args ...any) { d.raise(verify.RuleLockForged, format, args...) }

// confirmSource checks that the reference could have given the pin, and the pin the files.
func (d draft) confirmSource(ctx context.Context) {
	reference, err := registry.Parse(d.Reference)
	if err != nil {
		d.forged("%v", err)
		return
	}
	if !d.mayFetch() {
		return
	}
	switch {
	case d.failFetch(d.Scope.Client().Confirm(ctx, reference, d.Pin)):
	case d.IsServer():
		d.takeLockedOffer(ctx, d.atSource(ctx), true)
	default:
		d.takeLocked(ctx, d.atSource(ctx), true)
	}
	for i, err := range d.Errors {
		refusal, ok := errors.AsType[*extlock.Refusal](err)
		if !ok || refusal.Rule != extlock.RuleSourceChanged {
			continue
		}
		forged := &extlock.Refusal{Rule: verify.RuleLockForged, Path: refusal.Path, Reason: refusal.Reason}
		if refusal.Path != "" {
			forged.Reason = "is not what " + d.Pin.Source + " has at that pin"
		}
		d.Errors[i] = forged
	}
	if d.Tree != nil && d.Offer == nil {
		d.confirmModes()
		d.scanHeld(ctx)
		d.confirmChoice()
	}
}

func (d draft) confirmModes() {
	for _, change := range d.Table.Diff(d.Entry.Files) {
		// An installer that an entry was adopted from may have dropped the bit, and none adds one.
		if file, _ := d.Entry.Files.Lookup(change.Path); file.Mode == lockfile.Executable || d.Decl != nil {
			d.raiseAt(verify.RuleLockForged, change.Path, "has another mode in "+d.Pin.Source)
		}
	}
}

// confirmChoice refuses an entry that pins another skill of the source than the one that it names.
func (d draft) confirmChoice() {
	if d.Skill == "" || d.Pin.Path == "" {
		return
	}
	bundle, _ := manifest.Identify(d.Tree, ".")
	if d.Skill != bundle.Name && !strings.HasSuffix("/"+d.Pin.Path, path.Clean("/"+d.Skill)) {
		d.forged("pins the folder %q, which is not the skill %q", d.Pin.Path, d.Skill)
	}
}

// compareWithEntry compares the rest of what the entry says with what was found.
func (d draft) compareWithEntry() {
	d.Unrecorded = false
	stated, found := *d.Entry, decide.For(d.Extension, decide.Install).NewEntry()
	stated.Definition = secret.Redact(stated.Definition) // an older extlock hid less
	for _, signer := range stated.Signers {
		if !slices.Contains(found.Signers, signer) {
			d.forged("names the signer %s, who did not sign it", signer)
		}
	}
	diff := report.Between(stated, found)
	if diff.Definition != nil {
		d.forged("shows another definition than it locks")
	}
	if added := diff.Waived.Added; len(added) > 0 {
		d.forged("does not record the waiver of %s, so it would never expire", strings.Join(added, ", "))
	}
	if added := diff.Findings.Added; len(added) > 0 {
		d.raise(verify.RuleNewCapability, "has findings that the lock does not show: %s", strings.Join(added, ", "))
	}
	if added := diff.Capabilities.Added; len(added) > 0 {
		d.raise(verify.RuleNewCapability, "can do more than the lock shows: %s", strings.Join(added, ", "))
	}
}

// confirmCode checks the packages and images in the entry.
func (d draft) confirmCode(ctx context.Context) {
	for _, server := range d.Servers {
		launch, fetches := server.Launch()
		switch {
		case server.Code.IsZero():
		case !fetches || !definition.Satisfies(server.Code, launch):
			d.forged("locks other packages or another image than its command asks for")
		case server.Code.Image != "":
			artifact, err := resolve(ctx, d.Scope.Client(), "oci://"+server.Code.Image)
			if !d.fail(err) {
				d.Main = extlock.Pin{}
				d.takeMain(artifact)
			}
		default:
			d.confirmTree(ctx, launch, server.Code)
		}
	}
}

func (d draft) confirmTree(ctx context.Context, launch cmdline.Launch, code lockfile.Code) {
	confirmed, err := deps.Confirm(ctx, d.DepsOptions(launch), code.Packages)
	if refusal, ok := errors.AsType[*extlock.Refusal](err); ok {
		d.forged("%v", refusal)
		return
	}
	d.fail(err)
	d.Main, d.InPackages = extlock.Pin{}, append(d.InPackages, confirmed.Findings...)
	for _, p := range confirmed.Top {
		if !d.fail(d.scanBuilds(ctx, launch, confirmed, p)) && d.Offer == nil {
			d.checkPackageSignature(ctx, launch, p)
		}
	}
	d.lookUpAdvisories(ctx, definition.Pins(code), true, []cmdline.Launch{launch})
}
