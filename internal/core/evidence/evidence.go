// Package evidence learns what there is to know of an extension: its
// fingerprint, findings, signature, packages and advisories. It is the only
// package that fills in an [extension.Extension].
//
// Evidence comes from three places, each with one entry point:
//
//   - [OnDisk] reads what is installed.
//   - [FromSource] resolves a reference.
//   - [FromLock] gets the bytes of a lock's entry.
//
// The other functions return a copy of an extension with more evidence, and
// leave their argument as it is. A failure is evidence too: it goes into the
// extension's errors, and the gate weighs it.
package evidence

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/verify"
	"github.com/extlock/extlock/verify/signature"
)

// A draft is an extension while its evidence is being gathered.
type draft struct{ *extension.Extension }

func newDraft(ref extension.Ref) draft { return draft{extension.New(ref)} }

// extend returns a draft that starts from what is known of an extension.
func extend(ext *extension.Extension) draft { return draft{ext.Clone()} }

// raise adds a finding of one of the gate's own rules.
func (d draft) raise(rule, format string, args ...any) {
	d.raiseAt(rule, "", fmt.Sprintf(format, args...))
}

func (d draft) raiseAt(rule, path, message string) {
	d.Findings = append(d.Findings, verify.NewFinding(rule, path, message))
}

func (d draft) note(format string, args ...any) { d.raise(verify.RuleNote, format, args...) }

// fail adds an error, unless it is nil. It reports whether there was one.
func (d draft) fail(err error) bool {
	if err != nil {
		d.Errors = append(d.Errors, err)
	}
	return err != nil
}

// mayFetch asks the gate before anything more is requested for a candidate.
func (d draft) mayFetch() bool { return decide.For(d.Extension, decide.Install|decide.Fetch).Allowed() }

// setFiles makes files the bytes that are hashed, scanned and installed.
func (d draft) setFiles(files *tree.Tree) error {
	table, err := lockfile.Hash(files, d.Scope.Limits())
	d.Table = table
	if err == nil {
		d.Tree, d.Fingerprint = files, table.Fingerprint()
	}
	return err
}

func (d draft) addCapabilities(more []extlock.Capability) {
	d.Capabilities = slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.Capabilities, more))))
}

// addScan adds what the scanner found in something that the fingerprint covers.
func (d draft) addScan(found scanner.Result) {
	d.Findings = append(d.Findings, found.Findings...)
	d.addCapabilities(found.Capabilities)
	for _, problem := range found.Problems {
		d.fail(problem)
	}
}

// addOuterScan adds what the scanner found in a package or a tool, and returns
// the findings, which belong under a digest of their own.
func (d draft) addOuterScan(found scanner.Result) []extlock.Finding {
	findings := found.Findings
	found.Findings = nil
	d.addScan(found)
	if !d.Scanned && d.Entry != nil {
		d.addCapabilities(d.Entry.Capabilities)
	}
	return findings
}

// scan adds the findings and capabilities of the extension's files and definition.
func (d draft) scan(ctx context.Context, files *tree.Tree) {
	if d.IsSetting() { // its host has said what it does
		d.Scanned = true
		return
	}
	opts := scanner.Options{Kind: d.Key.Kind, Name: d.Name, Limits: d.Scope.Limits(), Launch: d.startOfFiles()}
	for _, part := range d.Parts {
		if part.Definition == nil {
			opts.Parts = append(opts.Parts, part.Rel)
		}
	}
	found := scanner.Scan(ctx, files.Filter(func(e tree.Entry) bool { return e.Path != lockfile.DefinitionPath && !e.Special }), opts)
	d.addScan(found)
	if d.IsDefined() && d.Definition != nil {
		d.addScan(scanner.ScanDefinition(d.Self().Definition, opts))
	}
	for i, part := range d.Parts {
		if part.Definition == nil {
			d.Parts[i].Capabilities = found.Parts[part.Rel]
			continue
		}
		own := scanner.ScanDefinition(*part.Definition, scanner.Options{Kind: part.Key.Kind, Name: part.Name})
		d.Parts[i].Capabilities = own.Capabilities
		// A marketplace may declare parts that are in none of a plugin's files.
		if d.Definition != nil {
			d.addScan(scanner.ScanDefinition(*part.Definition, opts))
		}
	}
	d.Scanned = true
}

// scanHeld scans the files that the draft holds, and lists a plugin's parts from them.
func (d draft) scanHeld(ctx context.Context) {
	if d.Key.Kind == extlock.Plugin {
		parts, problems := manifest.PartsWith(d.OwnFiles(), d.Listing)
		for _, p := range parts {
			d.addPart(host.Item{Key: extlock.Key{Kind: p.Kind, Path: p.Path}, Name: p.Name, Definition: p.Definition}, p.Path)
		}
		for _, problem := range problems {
			d.fail(problem)
		}
		d.followParts(d.Tree)
	}
	d.scan(ctx, d.Tree)
}

func (d draft) checkSignature(attestations []extlock.Attestation, files fs.FS) {
	trust := d.Scope.WithTrustedRoot(d.Scope.Config.Trust(cmp.Or(d.Pin, d.Main)))
	found := signature.Check(trust, attestations, files)
	d.Signature = &found
}

// InHand returns the evidence of files that extlock has made itself.
func InHand(ctx context.Context, ref extension.Ref, files *tree.Tree) (*extension.Extension, error) {
	d := newDraft(ref)
	if err := d.setFiles(files); err != nil {
		return nil, err
	}
	d.scanHeld(ctx)
	return d.Extension, nil
}
