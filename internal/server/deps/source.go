package deps

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/registry"
)

// A source is the files of a package that is no ready release: a commit, an
// archive at an address, or a Python release that has no wheel.
//
// extlock fetches those itself, and shows the resolver a stand-in that has only
// the package's name, version and requirements. So locking runs none of its code.
type source struct {
	from, revision string // as in [extlock.Package]
	digest         string
	files          *tree.Tree
	artifact       *registry.Artifact
}

// A fetcher gets sources, for one resolution or build.
type fetcher struct {
	client  *registry.Client
	allowed bool
	known   map[string]*source // by reference
}

func (o Options) newFetcher(notAfter time.Time) *fetcher {
	user := o.pythonUser()
	return &fetcher{allowed: o.Sources, known: map[string]*source{}, client: registry.New(registry.Options{
		Dir: o.CacheDir, Home: user.Home, Env: user.Env, Trusted: o.Trusted, Offline: o.Offline, Timeout: o.Timeout, Limits: o.Limits,
		NotAfter: notAfter, Services: registry.Services{PyPI: user.Only},
	})}
}

func (f *fetcher) close() { f.client.Close() }

// get returns what a reference means now, unless a lock has settled that.
// Parent is the reference of the package that depends on it, or "" if the user named it.
func (f *fetcher) get(ctx context.Context, reference, parent string) (*source, error) {
	ref, err := registry.Parse(reference)
	switch {
	case err != nil:
		return nil, unpinnable("", "%v", err)
	case !f.allowed:
		return nil, unpinnable(ref.String(), "is no ready release, which only a lock of version 2 can hold; run: extlock lock --upgrade")
	case f.known[ref.String()] != nil:
		return f.known[ref.String()], nil
	}
	if by, err := registry.Parse(parent); err == nil {
		if ref, err = f.client.NamedBy(ctx, ref, by); err != nil {
			return nil, err
		}
	}
	a, err := f.client.Resolve(ctx, ref)
	if errors.Is(err, registry.ErrUntrusted) {
		return nil, unpinnable("", "%v", err)
	} else if err != nil {
		return nil, err
	}
	from := ref.String()
	if a.Pin.Type == extlock.SourcePyPI {
		from = a.Pin.Source + "==" + a.Pin.Version
	}
	return f.open(from, a)
}

// locked returns the source of a package in a lock.
func (f *fetcher) locked(ctx context.Context, p extlock.Package) (*source, error) {
	ref, err := registry.Parse(p.From)
	if err != nil {
		return nil, refuse(extlock.RuleIntegrity, p.String(), "%v", err)
	}
	var a *registry.Artifact
	if ref.Type() == extlock.SourcePyPI {
		a, err = f.client.Fetch(ctx, extlock.Pin{Type: ref.Type(), Source: ref.Source(), Version: p.Version, Revision: p.Revision})
	} else {
		address, _, _ := strings.Cut(p.From, "#")
		if ref, err = registry.Parse(address + "#" + strings.Replace(p.Revision, "sha256:", "sha256=", 1)); err == nil {
			a, err = f.client.Resolve(ctx, ref)
		}
	}
	if err != nil {
		return nil, err
	}
	s, err := f.open(p.From, a)
	if err == nil && s.digest != p.Digest {
		return nil, refuse(extlock.RuleIntegrity, p.String(), "its source has the files %s, where the lock has %s", s.digest, p.Digest)
	}
	return s, err
}

// confirmed is locked for a lock that someone else wrote: the package's reference could have given its revision.
func (f *fetcher) confirmed(ctx context.Context, p extlock.Package) (*source, error) {
	s, err := f.locked(ctx, p)
	if err != nil {
		return nil, err
	}
	ref, _ := registry.Parse(p.From) // locked has parsed it
	return s, f.client.Confirm(ctx, ref, s.artifact.Pin)
}

func (f *fetcher) open(from string, a *registry.Artifact) (*source, error) {
	if !slices.Contains([]extlock.SourceType{extlock.SourceGit, extlock.SourceURL, extlock.SourcePyPI}, a.Pin.Type) {
		return nil, unpinnable(from, "is neither a repository nor an archive")
	}
	bundle, _, err := a.Bundle(".")
	if err != nil {
		return nil, err
	}
	s := &source{from: from, revision: a.Pin.Revision, artifact: a}
	if s.files, err = tree.From(bundle, extlock.Limits{}); err != nil { // Bundle has applied the limits
		return nil, err
	}
	if s.digest, err = sourceDigest(s.files); err != nil {
		return nil, err
	}
	f.known[from] = s
	return s, nil
}

func sourceDigest(files *tree.Tree) (string, error) {
	var list []byte
	for _, e := range files.Entries() {
		h := sha256.New()
		if e.Link != "" {
			h.Write([]byte(e.Link))
		} else if err := e.CopyTo(h); err != nil {
			return "", err
		}
		list = fmt.Appendf(list, "%x  %s\n", h.Sum(nil), e.Path)
	}
	return h1(list), nil
}

// findings returns what the sources' forges and indexes say of them.
func (f *fetcher) findings() (all []extlock.Finding) {
	for _, s := range f.known {
		if s.artifact.Pin.Type != extlock.SourcePyPI { // a release is looked up like any other
			all = append(all, s.artifact.Findings...)
		}
	}
	slices.SortFunc(all, extlock.Finding.Compare)
	return all
}

// lend puts a source into a package's line.
func (s *source) lend(p *extlock.Package) {
	p.From, p.Revision, p.Digest = s.from, s.revision, s.digest
}

func (s *source) read(name string) []byte {
	data, _ := fs.ReadFile(s.files, name) // the caller does without
	return data
}

// AllowName returns the word in [Options.AllowScripts] that lets a package run
// code when it is installed. For one from a source that is the source, since any repository can claim a name.
func AllowName(p extlock.Package) string {
	if p.From == "" {
		return p.Name
	}
	ref, _ := registry.Parse(p.From) // one that cannot be read is never fetched
	return cmp.Or(ref.Source(), p.From)
}

// asTarball packs files as npm would, without their links.
func asTarball(files *tree.Tree) ([]byte, error) {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	w := tar.NewWriter(z)
	for _, e := range files.Entries() {
		if e.Link != "" {
			continue
		}
		if err := w.WriteHeader(&tar.Header{Name: "package/" + e.Path, Mode: int64(modeOf(e)), Size: e.Size}); err != nil {
			return nil, err
		}
		if err := e.CopyTo(w); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), z.Close())
	return out.Bytes(), err
}

// asWheel packs the files of a wheel.
func asWheel(files *tree.Tree) ([]byte, error) {
	var out bytes.Buffer
	z := zip.NewWriter(&out)
	for _, e := range files.Entries() {
		header := &zip.FileHeader{Name: e.Path, Method: zip.Deflate}
		header.SetMode(modeOf(e))
		w, err := z.CreateHeader(header)
		if err == nil {
			err = e.CopyTo(w)
		}
		if err != nil {
			return nil, err
		}
	}
	err := z.Close()
	return out.Bytes(), err
}

func modeOf(e tree.Entry) fs.FileMode {
	if e.Exec {
		return 0o755
	}
	return 0o644
}

// maxSources bounds the sources of one tree, each of which takes another resolution.
const maxSources = 32

// fromAddress reports whether a package comes from a repository or an address, and so from no registry.
func fromAddress(p extlock.Package) bool { return p.From != "" && p.From != p.String() }

// sameAddress reports whether two references ask for the same ref and folder of one source.
func sameAddress(a, b string) bool {
	x, errA := registry.Parse(a)
	y, errB := registry.Parse(b)
	selects := func(reference string) string {
		address, ref, _ := strings.Cut(reference, "#")
		_, place, _ := strings.Cut(address, "://")
		_, folder, _ := strings.Cut(place, "//")
		return folder + "#" + ref
	}
	return errA == nil && errB == nil && x.Source() == y.Source() && selects(a) == selects(b)
}
