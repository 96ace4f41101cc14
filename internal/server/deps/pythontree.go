package deps

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/mirror"
	"github.com/extlock/extlock/internal/tree"
)

// A pythonTree is a virtual environment with the locked packages that are for
// this machine and its interpreter.
type pythonTree struct {
	Options
	python   map[string]string
	packages []extlock.Package
	released []string // those of them that an index has wheels of, as requirements
	compiled bool     // it has bytecode
}

func newPythonTree(ctx context.Context, o Options, packages []extlock.Package) (*pythonTree, error) {
	python, err := o.findPython(ctx, packages)
	if err != nil {
		return nil, err
	}
	t := &pythonTree{Options: o, python: python}
	for _, p := range packages {
		if needed, err := holds(p.Marker, python); err != nil {
			return nil, fmt.Errorf("%s: %w", p, err)
		} else if needed {
			t.packages = append(t.packages, p)
		}
	}
	for _, p := range t.packages {
		if p.From == "" {
			t.released = append(t.released, p.Name+"=="+p.Version)
		}
	}
	if t.packages, err = o.made(ctx, t.packages, python); err != nil {
		return nil, err
	}
	return t, t.chooseBytecode()
}

func (t *pythonTree) identity() any {
	vouchedBy := ""
	if t.compiled {
		vouchedBy = t.StateDir
	}
	return []any{
		"pypi 2", lines(t.packages), t.python["executable"], t.python["library"], t.python["sys_platform"], t.python["platform_machine"],
		vouchedBy,
	}
}

func (t *pythonTree) fetch(ctx context.Context, dir string) error {
	if err := os.Mkdir(filepath.Join(dir, wheelDir), 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	tags, err := t.wheelTags(ctx, t.python)
	if err != nil {
		return err
	}
	list := sync.OnceValues(func() ([]release, error) { return t.listWheels(ctx) })
	g, ctx := workers(ctx)
	g.SetLimit(8)
	for _, p := range t.packages {
		g.Go(func() error {
			if len(p.Wheels) == 1 {
				if archive := t.cachedWheel(p, tags); archive != nil {
					return writeFile(root, wheelFile(p), false, archive.Entry("").Open)
				}
			}
			archive, err := mirror.Or(t.Mirror,
				func() (*tree.Spool, error) { return t.wheelFromMirror(ctx, p, tags) },
				func() (*tree.Spool, error) { return t.wheelOf(ctx, p, tags, list) })
			if err != nil {
				return err
			}
			return writeFile(root, wheelFile(p), false, archive.Entry("").Open)
		})
	}
	return g.Wait()
}

// wheelOf returns the best of a package's locked wheels for this machine.
// Only the index can say which that is, so a cached one has to do where there is no index to ask.
func (t *pythonTree) wheelOf(ctx context.Context, p extlock.Package, tags wheelTags, list func() ([]release, error)) (*tree.Spool, error) {
	releases, err := list()
	if err != nil {
		if archive := t.cachedWheel(p, tags); archive != nil {
			return archive, nil
		}
		return nil, fmt.Errorf("%s is not in the cache, and %w", p, err)
	}
	var offered []remoteWheel
	for _, r := range releases {
		if r.Name == p.Name {
			offered = r.Wheels
		}
	}
	locked := slices.DeleteFunc(slices.Clone(offered), func(w remoteWheel) bool { return !slices.Contains(p.Wheels, w.Hashes.SHA256) })
	if w, found := tags.best(locked); found {
		return t.fetchWheel(ctx, p, w)
	}
	if _, found := tags.best(offered); found {
		return nil, refuse(extlock.RuleSourceChanged, p.String(), "none of the index's wheels for this machine is in the lock")
	}
	return nil, fmt.Errorf("%s has no wheel for Python %s on this machine (%s); if it has one for another Python, "+
		"choose that with \"uv python pin --global\"", p, t.python["python_version"], tags.platforms[0])
}

// listWheels asks the index for the wheels of the tree's releases.
func (t *pythonTree) listWheels(ctx context.Context) ([]release, error) {
	if t.Offline {
		return nil, ErrOffline
	}
	work, err := t.scratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	// The list is for all platforms, so that a release with no wheel for this one is named as such.
	releases, err := t.compile(ctx, work, t.released, "--no-deps", "--universal", "--python="+t.python["executable"],
		"--python-version="+t.python["python_full_version"])
	if err != nil {
		return nil, fmt.Errorf("the locked wheels for Python %s cannot be found: %w", t.python["python_version"], err)
	}
	return releases, nil
}

// cachedWheel returns the best of a package's locked wheels that the cache has, or nil.
func (t *pythonTree) cachedWheel(p extlock.Package, tags wheelTags) (best *tree.Spool) {
	least := 0
	for _, sum := range p.Wheels {
		archive := t.load(sum)
		if archive == nil {
			continue
		}
		for _, tag := range statedTags(archive) {
			if rank, fits := tags.rank(tag); fits && (best == nil || rank < least) {
				best, least = archive, rank
			}
		}
	}
	return best
}

func (t *pythonTree) plan(dir string, built bool) (*plan, error) {
	site := "lib/" + t.python["library"] + "/site-packages"
	wheels, items := make([]*wheel, len(t.packages)), make([]map[string]*item, len(t.packages))
	g, _ := workers(context.Background())
	for i, p := range t.packages {
		g.Go(func() (err error) {
			if wheels[i], err = openWheel(dir, p, true); err == nil {
				items[i], err = wheels[i].items(p, site, t.Limits)
			}
			return err
		})
	}
	err := g.Wait()
	pl := newPlan()
	for _, w := range wheels {
		if w != nil {
			pl.files = append(pl.files, w.file)
		}
	}
	if err != nil {
		pl.close()
		return nil, err
	}
	for i, w := range wheels {
		maps.Copy(pl.items, items[i])
		for name, code := range w.scripts() {
			pl.generate("bin/"+name, scriptHeader+code, true)
		}
	}
	// These come last, so that no wheel can replace them.
	for _, p := range t.packages {
		pl.items[wheelFile(p)] = &item{checked: true}
	}
	// The server's own Python children must not write bytecode here either.
	pl.generate(site+"/00-extlock.pth", "import sys; sys.dont_write_bytecode = True\n", false)
	if runtime.GOOS != "windows" {
		pl.generate("pyvenv.cfg", "home = "+filepath.Dir(t.python["executable"])+"\ninclude-system-site-packages = false\n", false)
		pl.items["bin/python"], pl.items["bin/python3"] = &item{link: t.python["executable"]}, &item{link: "python"}
	}
	if built && t.compiled {
		if err := t.planBytecode(pl, dir); err != nil {
			pl.close()
			return nil, err
		}
	}
	return pl, nil
}

// finish catches a wheel whose RECORD lies, before its tree is put in place.
func (t *pythonTree) finish(ctx context.Context, p *plan, dir string) error {
	err := p.check(ctx, dir, nil, false)
	if r, ok := errors.AsType[*extlock.Refusal](err); ok {
		r.Reason = "is not what its wheel's RECORD says"
	}
	if err != nil || !t.compiled {
		return err
	}
	return t.compileTree(ctx, dir)
}
