package evidence

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/source/pick"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
)

// A Bundle is one extension among the files at some path, which no lock or host need know.
type Bundle struct {
	path     string
	source   *tree.Tree
	err      error // in place of a source
	manifest manifest.Bundle
	onDisk   bool // it is a folder, and so may hold litter
}

// ProgressName says what scan is waiting for.
func (b *Bundle) ProgressName() string { return cmp.Or(b.manifest.Name, filepath.Base(b.path)) }

// BundlesAt returns the bundle that a folder, archive or file is, or else each bundle below it.
func BundlesAt(s *scope.Scope, path string) ([]*Bundle, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, scope.Usagef("there is no %s", path)
	}
	var source *tree.Tree
	if err == nil {
		source, err = openPath(path, info, s.Limits())
	}
	whole := manifest.Bundle{Dir: ".", Kind: extlock.Skill}
	if err != nil {
		//nolint:nilerr // Its row reports the error, and other paths are still scanned.
		return []*Bundle{{path: path, err: err, manifest: whole}}, nil
	}
	bundle := func(m manifest.Bundle) *Bundle {
		at := path
		if info.IsDir() {
			at = filepath.Join(path, filepath.FromSlash(m.Dir))
		} else if m.Dir != "." {
			at += "!" + m.Dir
		}
		return &Bundle{path: at, source: source, manifest: m, onDisk: info.IsDir()}
	}
	var bundles []*Bundle
	for _, m := range pick.Locate(source, "", false) {
		bundles = append(bundles, bundle(m))
	}
	if bundles != nil && bundles[0].manifest.Dir == "." {
		return bundles, nil
	}
	hasOwn := bundles != nil
	if info.IsDir() {
		for _, link := range linkedBundles(path, source, bundles) {
			linked, err := BundlesAt(s, link)
			if err != nil {
				return nil, err
			}
			bundles = append(bundles, linked...)
			source = source.Filter(func(e tree.Entry) bool { return filepath.Join(path, filepath.FromSlash(e.Path)) != link })
		}
	}
	// A package runs its own code, whatever skills it also ships.
	if name, ok := manifest.ServerPackage(source); ok {
		return append(bundles, bundle(manifest.Bundle{Dir: ".", Kind: extlock.MCP, Name: name})), nil
	}
	// With no bundle of its own the folder is one, unless it holds only links to others.
	if !hasOwn && (bundles == nil || len(source.Entries()) > 0) {
		bundles = append(bundles, bundle(whole))
	}
	return bundles, nil
}

// linkedBundles returns the links in a folder, outside its own bundles, that
// lead to a bundle elsewhere. Installers make those for a second host.
func linkedBundles(dir string, source *tree.Tree, own []*Bundle) (links []string) {
	for _, e := range source.Entries() {
		if e.Link == "" || slices.ContainsFunc(own, func(b *Bundle) bool { return strings.HasPrefix(e.Path, b.manifest.Dir+"/") }) {
			continue
		}
		link := filepath.Join(dir, filepath.FromSlash(e.Path))
		target, err := os.Stat(link)
		isTarget := func(b *Bundle) bool {
			info, err := os.Stat(b.path)
			return err == nil && os.SameFile(info, target)
		}
		if err != nil || !target.IsDir() || slices.ContainsFunc(own, isTarget) {
			continue
		}
		if _, ok := manifest.Identify(os.DirFS(link), "."); ok {
			links = append(links, link)
		}
	}
	return links
}

func openPath(path string, info fs.FileInfo, limits extlock.Limits) (*tree.Tree, error) {
	if info.Mode().IsRegular() {
		// What does not unpack is left to the scanner, as a file like any other.
		unpacked, err := tree.Archive(path, limits)
		if _, refused := errors.AsType[*extlock.Refusal](err); refused {
			return nil, err
		} else if err == nil {
			return unpacked.Unwrap(), nil
		}
	}
	// Sizes are limited for each bundle, so that one file does not hide the findings in the others.
	limits.BundleBytes, limits.FileBytes, limits.Entries = math.MaxInt64, math.MaxInt64, limits.Entries*10
	return tree.Dir(path, limits, nil)
}

// A scanBuffer holds a bundle's first megabytes, for both the fingerprint and the scan.
type scanBuffer [4 << 20]byte

var scanBuffers = sync.Pool{New: func() any { return new(scanBuffer) }}

// Scan returns the bundle's findings and capabilities. It lets go of the
// bundle's files, so that a large scan stays small, and can be called only once.
func (b *Bundle) Scan(ctx context.Context, s *scope.Scope) *extension.Extension {
	d := newDraft(extension.NewRef(s, host.Item{Key: extlock.Key{Kind: b.manifest.Kind}, Name: filepath.Base(b.path), Path: b.path}))
	defer func() { b.source, d.Tree = nil, nil }()
	if d.fail(b.err) {
		return d.Extension
	}
	all := b.source.Sub(b.manifest.Dir)
	files, err := b.source.Bundle(b.manifest.Dir, s.Limits())
	if err != nil {
		if errors.Is(err, fs.ErrNotExist) {
			err = errors.New("holds no files")
		}
		d.fail(err)
		d.Name, d.Tree = b.name(all), all
		d.scanHeld(ctx)
		return d.Extension
	}
	buffer := scanBuffers.Get().(*scanBuffer)
	defer scanBuffers.Put(buffer)
	files = files.Preload(buffer[:])
	d.Name = b.name(files)
	// The fingerprint is the one that add would give, so that a waiver fits both.
	fingerprinted := files
	if b.onDisk {
		if clean, _, err := lockfile.Sweep(files, s.Limits()); err == nil {
			fingerprinted, _ = tree.From(clean, s.Limits())
		}
	}
	d.fail(d.setFiles(fingerprinted))
	// A .git below the top is never installed from here, but it is in a copy on disk.
	nested := all.Filter(func(e tree.Entry) bool { return strings.Contains(strings.ToLower(e.Path), "/.git/") })
	d.Tree = tree.New(slices.Concat(files.Entries(), nested.Entries()))
	d.scanHeld(ctx)
	d.checkFormat()
	d.askOpinion(ctx, nil)
	return d.Extension
}

// name takes a skill's name from its files. Its description is left out, since a scan is about what it does.
func (b *Bundle) name(files *tree.Tree) string {
	name, folder := b.manifest.Name, filepath.Base(b.path)
	if e, ok := files.Lookup(b.manifest.Unread); ok && e.Held != nil {
		name = manifest.SkillName(e.Held.Data, folder)
	} else if b.manifest.Unread != "" {
		name = manifest.Bundle{Dir: ".", Unread: b.manifest.Unread}.Described(files).Name
	}
	return cmp.Or(name, folder)
}
