package registry

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

// An Artifact is a pinned thing and all that its source says about it. Only
// [Client.Resolve] and [Client.Fetch] make one.
type Artifact struct {
	Pin extlock.Pin
	// Name is what to call a bundle at the root of Files that names itself nothing.
	Name string
	// Select is the skill chosen by owner/repo@skill.
	Select string
	// Published is zero unless a registry gives it. A git date is never used,
	// since its author chooses it.
	Published time.Time
	// HeldBack is a newer version that [Options.NotAfter] passed over.
	HeldBack string
	// Attestations are unverified.
	Attestations []extlock.Attestation
	// Findings concern the whole artifact. See also [Artifact.BundleFindings].
	Findings []extlock.Finding
	// Problems are what could not be checked, such as a signature that could
	// not be fetched. A caller that drops them takes unchecked for passed.
	Problems []extlock.Problem
	// Server is the launch of an MCP server, at the pinned version. Variables
	// that it needs are written ${NAME}; ${__dirname} is an MCPB's own folder.
	Server *extlock.Definition
	// Command is the launch of an npm package that has one, where Server is
	// nil because the package looks like a set of skills.
	Command *extlock.Definition
	// Inline is the object of those fields of a plugin's marketplace entry that
	// define hooks and servers, if it has any.
	Inline json.RawMessage
	// Listing is the whole of that entry, and Catalog the marketplace's list that holds it.
	Listing, Catalog json.RawMessage

	// digests are those of the archive, file or manifest that was fetched, in
	// hex, by algorithm. A folder and a commit have none.
	digests map[string]string
	// siblings are the SHA-256 of the other files of a Python release, as its index states them.
	siblings []string
	// served is what the pin's revision is the digest of, as its source served it: an
	// archive, which had the name archiveName there, or an OCI artifact's manifests and layer.
	served      []tree.Entry
	archiveName string

	root   *tree.Tree // the whole commit or archive
	files  *tree.Tree // what lies at Pin.Path
	folder string     // in place of root, for a folder on disk
	origin string     // the host that served it; empty if it came from disk
	client *Client
}

// open finds the files at the pin's path.
func (c *Client) open(a *Artifact) (err error) {
	a.client = c
	if a.Pin.Path != "" && a.Pin.Via == "" || a.Name == "" {
		a.Name = path.Base(cmp.Or(a.Pin.Path, a.Pin.Source))
	}
	switch {
	case a.folder != "":
		a.files, err = c.listFolder(a.folder, a.Pin.Path)
		return err
	case a.root == nil:
		a.root = tree.New(nil)
	}
	if a.files = a.root.Sub(a.Pin.Path); a.Pin.Path == "" || len(a.files.Entries()) > 0 {
		return nil
	}
	// The path is a lone file, goes through a link, or is not there.
	a.files, err = a.cut(a.Pin.Path)
	return err
}

// Files returns everything at Pin.Path, unchecked, to look for bundles in. It
// is empty for a remote server or an image. For a folder on disk it leaves out
// node_modules.
func (a *Artifact) Files() fs.FS { return a.files }

// Bundle returns the extension at dir in [Artifact.Files] ("." for all), and
// the pin that names it. The files are a private copy, within the limits and
// fit to be written to any file system.
func (a *Artifact) Bundle(dir string) (fs.FS, extlock.Pin, error) {
	if !fs.ValidPath(dir) {
		return nil, extlock.Pin{}, failf(ErrReference, "%q is not a folder inside %s", dir, a.Pin.Source)
	}
	pin := a.Pin
	if dir != "." {
		pin.Path = path.Join(pin.Path, dir)
	}
	var bundle *tree.Tree
	var err error
	switch {
	case a.folder != "":
		bundle, err = a.client.cutFolder(a.folder, pin.Path)
	case pin.Path == "" && len(a.root.Entries()) == 0:
		bundle = a.root
	default:
		bundle, err = a.cut(pin.Path)
	}
	// What came from a download is in a private spool already.
	if err == nil && (a.folder != "" || pin.Type == extlock.SourceGit) {
		bundle, err = bundle.Freeze()
	}
	if err != nil {
		return nil, extlock.Pin{}, about(pin.Source, err)
	}
	return bundle, pin, nil
}

func (a *Artifact) cut(dir string) (*tree.Tree, error) {
	bundle, err := a.root.Bundle(dir, a.client.opts.Limits)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, failf(ErrNotFound, "it has no folder %q", cmp.Or(dir, "."))
	}
	if bundle != nil {
		// Archives refuse special files outright, so this is a commit.
		if i := slices.IndexFunc(bundle.Entries(), func(e tree.Entry) bool { return e.Special }); i >= 0 {
			return nil, &extlock.Refusal{Rule: extlock.RuleUnpinnable, Path: bundle.Entries()[i].Path,
				Reason: "is a git submodule, whose files are not in this commit; name its own repository, or a folder without it"}
		}
	}
	return bundle, err
}

// BundleFindings returns Findings, and those about the files of one bundle
// that [Artifact.Bundle] returned.
func (a *Artifact) BundleFindings(bundle fs.FS) []extlock.Finding {
	findings := slices.Clone(a.Findings)
	t, err := tree.From(bundle, a.client.opts.Limits)
	if err != nil { // which hashing the bundle reports
		return findings
	}
	for _, e := range t.Entries() {
		if e.Open == nil || e.Size < 100 || e.Size >= 1024 { // the sizes that a pointer can have
			continue
		}
		if data, err := e.ReadAll(); err == nil && bytes.HasPrefix(data, []byte("version https://git-lfs.github.com/spec/")) {
			findings = append(findings, extlock.Finding{Rule: ruleLFSPointer, Severity: extlock.Medium, Path: e.Path,
				Message: "is a Git LFS pointer: its content is not in the source, and is neither checked nor installed"})
		}
	}
	return findings
}
