package registry

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

// The files of a snapshot. Those of an OCI artifact are named by their digests.
const (
	aboutFile   = "about.json"
	archiveFile = "archive"    // as its source served it
	bundleFile  = "bundle.tgz" // from a source that serves no archive which its pin names
)

// A snapshotAbout is what a source said of an artifact.
type snapshotAbout struct {
	Name         string                `json:"name"`
	Archive      string                `json:"archive,omitempty"` // its name at the source
	Published    time.Time             `json:"published,omitzero"`
	Attestations []extlock.Attestation `json:"attestations,omitempty"`
	Findings     []extlock.Finding     `json:"findings,omitempty"`
	Server       *extlock.Definition   `json:"server,omitempty"`
	Command      *extlock.Definition   `json:"command,omitempty"`
	Inline       json.RawMessage       `json:"inline,omitempty"`
	Listing      json.RawMessage       `json:"listing,omitempty"`
}

// Snapshot returns a few files from which [Client.Restore] makes the artifact again, with no request.
// Bundle is its files, as [Artifact.Bundle] gives them. It is kept only if the pin names no archive.
func (a *Artifact) Snapshot(bundle fs.FS) (fs.FS, error) {
	about := marshal(snapshotAbout{
		a.Name, a.archiveName, a.Published, a.Attestations, a.Findings, a.Server, a.Command, a.Inline, a.Listing,
	})
	files := append([]tree.Entry{tree.Bytes(aboutFile, about)}, a.served...)
	if len(a.served) > 0 {
		return tree.New(files), nil
	}
	t, err := tree.From(bundle, a.client.opts.Limits)
	if err != nil || len(t.Entries()) == 0 {
		return tree.New(files), err
	}
	archive, err := t.Pack()
	return tree.New(append(files, archive.Entry(bundleFile))), err
}

// Restore is [Client.Fetch] from a snapshot, which it takes on nobody's word. An archive has to have the
// pin's revision, and attestations are bound to those bytes. Where the pin names no archive, as with a commit,
// the caller's fingerprint is the only check. The same goes for the launch of a server.
func (c *Client) Restore(ctx context.Context, pin extlock.Pin, snapshot fs.FS) (*Artifact, error) {
	ref, err := c.referenceOf(pin)
	if err != nil {
		return nil, err
	}
	files, err := tree.From(snapshot, extlock.Limits{FileBytes: c.opts.Limits.BundleBytes, BundleBytes: 2 * c.opts.Limits.BundleBytes})
	if err != nil {
		return nil, err
	}
	var about snapshotAbout
	if err := c.readJSON(files, aboutFile, &about); err != nil {
		return nil, refuse(extlock.RuleIntegrity, "%v", err)
	}
	a := &Artifact{Pin: pin}
	if err := c.restoreFiles(ctx, a, ref, about.Archive, files); err != nil {
		return nil, err
	}
	a.Pin = pin
	if err := c.open(a); err != nil {
		return nil, err
	}
	a.Name, a.Published, a.Findings = about.Name, about.Published, about.Findings
	a.Server, a.Command, a.Inline, a.Listing = about.Server, about.Command, about.Inline, about.Listing
	subjects := map[extlock.SourceType]string{
		extlock.SourceNPM: ref.name + "@" + pin.Version, extlock.SourcePyPI: about.Archive, extlock.SourceOCI: ref.name,
	}
	for _, attestation := range about.Attestations {
		if attestation.Digests, attestation.Subject = a.digests, subjects[pin.Type]; a.digests != nil {
			a.Attestations = append(a.Attestations, attestation)
		}
	}
	return a, nil
}

func (c *Client) restoreFiles(ctx context.Context, a *Artifact, ref Reference, name string, files *tree.Tree) error {
	pin := a.Pin
	archives := []extlock.SourceType{extlock.SourceNPM, extlock.SourcePyPI, extlock.SourceURL, extlock.SourceLocal}
	switch {
	case pin.Type == extlock.SourceOCI:
		r := &ociRepository{Client: c, key: "restored " + pin.Revision + " ", held: files}
		top, err := r.manifest(ctx, pin.Revision)
		if err != nil {
			return err
		}
		a.digests = map[string]string{"sha256": strings.TrimPrefix(top.digest, "sha256:")}
		return r.read(ctx, a, top)
	case pin.Revision == "" || !slices.Contains(archives, pin.Type):
		return c.restoreBundle(ctx, a, files)
	}
	b, err := heldBlob(files, archiveFile)
	if err != nil {
		return err
	}
	if integrity := b.integrity(); pin.Revision != integrity && pin.Revision != b.digest() {
		return refuse(extlock.RuleIntegrity, "its archive is not the one that was pinned as %s", pin.Revision)
	}
	switch pin.Type {
	case extlock.SourceNPM:
		return c.takeTarball(ctx, a, b)
	case extlock.SourcePyPI:
		return c.takeDistribution(ctx, a, b, name)
	}
	return c.take(ctx, a, b, ref.source)
}

func (c *Client) restoreBundle(ctx context.Context, a *Artifact, files *tree.Tree) error {
	if _, has := files.Lookup(bundleFile); !has {
		return nil // it is a remote server
	}
	b, err := heldBlob(files, bundleFile)
	if err != nil {
		return err
	}
	bundle, err := c.unpack(ctx, b)
	if err != nil {
		return err
	}
	entries := slices.Clone(bundle.Entries())
	for i, e := range entries {
		entries[i].Path = path.Join(a.Pin.Path, e.Path)
	}
	a.root = tree.New(entries)
	return nil
}

func heldBlob(files *tree.Tree, name string) (*blob, error) {
	e, ok := files.Lookup(name)
	if !ok {
		return nil, refuse(extlock.RuleIntegrity, "it lacks %s", name)
	}
	b := newBlob()
	return b, e.CopyTo(b)
}

// keep notes the archive that an artifact was made from.
func (a *Artifact) keep(b *blob, name string) {
	a.digests, a.served, a.archiveName = b.digests(), []tree.Entry{b.spool.Entry(archiveFile)}, path.Base(name)
}

func (a *Artifact) keepByDigest(b *blob) {
	a.served = append(a.served, b.spool.Entry(heldName(b.digest())))
}

func heldName(digest string) string { return strings.Replace(digest, ":", "-", 1) }

// integrity is the blob's digest as npm writes it.
func (b *blob) integrity() string {
	return "sha512-" + base64.StdEncoding.EncodeToString(b.sha512.Sum(nil))
}
