package deps

import (
	"cmp"
	"context"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/mirror"
	"github.com/extlock/extlock/internal/tree"
)

// A package's item in a mirror is its tarball, all its wheels, or the files of its source.
const (
	tarballFile = "package.tgz"
	sourceFile  = "source.tgz"
)

// connections is how many of a tree's packages are moved at once.
const connections = 8

// MirrorKey names a package's item in a mirror, or is "" for one that comes inside another.
func MirrorKey(p extlock.Package) string {
	if p.Bundled {
		return ""
	}
	return mirror.Key(string(p.Type), p.Integrity, p.Digest, strings.Join(p.Wheels, ","))
}

// fetchTarballs puts the packages' tarballs in the cache: from the mirror, and what that lacks from the registry.
func (o Options) fetchTarballs(ctx context.Context, work string, packages []extlock.Package) error {
	_, err := mirror.Or(o.Mirror, func() (bool, error) {
		faults := make([]error, len(packages))
		g, _ := workers(ctx)
		g.SetLimit(connections)
		for i, p := range packages {
			g.Go(func() error {
				faults[i] = o.tarballFromMirror(ctx, filepath.Join(work, fmt.Sprint("mirrored-", i)), p)
				if _, refused := errors.AsType[*extlock.Refusal](faults[i]); refused {
					return faults[i]
				}
				return nil
			})
		}
		refusal := g.Wait()
		return true, cmp.Or(append([]error{refusal}, faults...)...)
	}, func() (bool, error) { return true, o.download(ctx, work, packages) })
	return err
}

// tarballFromMirror uses file as its scratch space.
func (o Options) tarballFromMirror(ctx context.Context, file string, p extlock.Package) error {
	if p.Bundled || p.From != "" || o.hasTarball(p) {
		return nil
	}
	item, err := o.Mirror.Get(ctx, MirrorKey(p))
	if err != nil {
		return err
	}
	data, _ := fs.ReadFile(item, tarballFile) // without it, the integrity is another
	if sum := sha512.Sum512(data); hex.EncodeToString(sum[:]) != integrityHex(p.Integrity) {
		return o.Mirror.Refuse("has other bytes for %s than the lock", p)
	}
	if err := os.WriteFile(file, data, 0o600); err != nil {
		return err
	}
	if err := o.keep(file, integrityHex(p.Integrity)); err != nil {
		return err
	}
	if !o.hasTarball(p) { // only a registry can say that a tarball belongs to a name that it does not give itself
		return fmt.Errorf("the mirror's tarball of %s gives another name", p)
	}
	return nil
}

// mirroredWheels lists a package's wheels in the mirror, which have to be the locked ones.
func (o Options) mirroredWheels(ctx context.Context, p extlock.Package) ([]mirror.File, error) {
	files, err := o.Mirror.List(ctx, MirrorKey(p))
	var sums []string
	for _, f := range files {
		sums = append(sums, f.SHA256)
	}
	if err == nil && !slices.Equal(slices.Sorted(slices.Values(sums)), p.Wheels) {
		return nil, o.Mirror.Refuse("has other wheels of %s than the lock", p)
	}
	return files, err
}

// wheelFromMirror returns the best of a package's locked wheels for this machine.
func (o Options) wheelFromMirror(ctx context.Context, p extlock.Package, tags wheelTags) (*tree.Spool, error) {
	files, err := o.mirroredWheels(ctx, p)
	if err != nil {
		return nil, err
	}
	wheels := make([]remoteWheel, len(files))
	for i, f := range files {
		wheels[i].Path, wheels[i].Hashes.SHA256 = f.Name, f.SHA256
	}
	best, found := tags.best(wheels)
	if !found {
		return nil, fmt.Errorf("the mirror has no wheel of %s for this machine (%s)", p, tags.platforms[0])
	}
	if archive := o.load(best.Hashes.SHA256); archive != nil {
		return archive, nil
	}
	return o.Mirror.Read(ctx, files[slices.Index(wheels, best)])
}

// sourceFiles returns the files of a package that is no ready release.
func (o Options) sourceFiles(ctx context.Context, p extlock.Package) (*tree.Tree, error) {
	return mirror.Or(o.Mirror, func() (*tree.Tree, error) {
		files, err := o.Mirror.List(ctx, MirrorKey(p))
		if err != nil || len(files) != 1 {
			return nil, cmp.Or(err, o.Mirror.Refuse("has something else for %s than its source", p))
		}
		archive, err := o.Mirror.Read(ctx, files[0])
		if err != nil {
			return nil, err
		}
		source, err := tree.Unpack(archive, archive.Size(), o.Limits)
		if err == nil {
			if digest, _ := sourceDigest(source); digest == p.Digest {
				return source, source.Check()
			}
		}
		return nil, o.Mirror.Refuse("has other files for %s than the lock", p)
	}, func() (*tree.Tree, error) {
		f := o.newFetcher(time.Time{})
		defer f.close()
		s, err := f.locked(ctx, p)
		if err != nil {
			return nil, err
		}
		return s.files, nil
	})
}

// Push stores some packages of a tree in a mirror, for every platform, and returns how many bytes the mirror lacked.
func Push(ctx context.Context, o Options, to *mirror.Mirror, all, some []extlock.Package) (_ int64, err error) {
	if o, err = o.prepare(); err != nil || len(some) == 0 {
		return 0, err
	}
	work, err := o.scratch()
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(work)
	if some[0].Type == extlock.SourceNPM {
		if err := os.WriteFile(filepath.Join(work, "package.json"), []byte("{}"), 0o600); err != nil {
			return 0, err
		}
		if err := o.fetchTarballs(ctx, work, slices.Clone(some)); err != nil {
			return 0, err
		}
	} else {
		o.CacheDir = work // the wheels of other platforms are large, and of no use here
	}
	index := sync.OnceValues(func() ([]release, error) { return o.listAllWheels(ctx, work, all) })
	var sent atomic.Int64
	g, ctx := workers(ctx)
	g.SetLimit(connections)
	for _, p := range some {
		g.Go(func() error {
			files, err := o.item(ctx, p, index)
			if err != nil {
				return fmt.Errorf("%s: %w", p, err)
			}
			n, err := to.Put(ctx, MirrorKey(p), files...)
			sent.Add(n)
			return err
		})
	}
	err = g.Wait()
	return sent.Load(), err
}

// item returns the files of a package's item.
func (o Options) item(ctx context.Context, p extlock.Package, index func() ([]release, error)) ([]tree.Entry, error) {
	switch {
	case p.From != "":
		files, err := o.sourceFiles(ctx, p)
		if err != nil {
			return nil, err
		}
		archive, err := files.Pack()
		return []tree.Entry{archive.Entry(sourceFile)}, err
	case p.Type == extlock.SourceNPM:
		archive := o.load(integrityHex(p.Integrity))
		if archive == nil {
			return nil, errors.New("its tarball has left the cache")
		}
		return []tree.Entry{archive.Entry(tarballFile)}, nil
	}
	return mirror.Or(o.Mirror, func() (wheels []tree.Entry, err error) {
		files, err := o.mirroredWheels(ctx, p)
		for _, f := range files {
			archive, err := o.Mirror.Read(ctx, f)
			if err != nil {
				return nil, err
			}
			wheels = append(wheels, archive.Entry(f.Name))
		}
		return wheels, err
	}, func() ([]tree.Entry, error) { return o.allWheels(ctx, p, index) })
}

func (o Options) allWheels(ctx context.Context, p extlock.Package, index func() ([]release, error)) (wheels []tree.Entry, err error) {
	releases, err := index()
	if err != nil {
		return nil, err
	}
	offered := map[string]remoteWheel{}
	for _, r := range releases {
		for _, w := range r.Wheels {
			offered[w.Hashes.SHA256] = w
		}
	}
	for _, sum := range p.Wheels {
		w, ok := offered[sum]
		if !ok {
			return nil, refuse(extlock.RuleSourceChanged, "", "the index no longer offers the wheel with the SHA-256 %s", sum)
		}
		archive, err := o.fetchWheel(ctx, p, w)
		if err != nil {
			return nil, err
		}
		wheels = append(wheels, archive.Entry(w.name()))
	}
	return wheels, nil
}

// listAllWheels asks the index for the wheels of a tree's releases, for every machine that it was resolved for.
func (o Options) listAllWheels(ctx context.Context, work string, packages []extlock.Package) ([]release, error) {
	if o.Offline {
		return nil, ErrOffline
	}
	var requirements []string
	python := fmt.Sprint("3.", oldestPython)
	for _, p := range packages {
		if p.From == "" {
			requirements = append(requirements, strings.TrimSuffix(p.Name+"=="+p.Version+" ; "+p.Marker, " ; "))
		}
		python = cmp.Or(strings.TrimSuffix(p.Python, "+"), python)
	}
	return o.compile(ctx, work, requirements, "--no-deps", "--universal", "--python-version="+python)
}
