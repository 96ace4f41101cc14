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
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

// A pythonTree is a virtual environment with the locked packages that are for
// this machine and its interpreter.
type pythonTree struct {
	Options
	python   map[string]string
	packages []extlock.Package
}

func newPythonTree(ctx context.Context, o Options, packages []extlock.Package) (*pythonTree, error) {
	python, err := findPython(ctx, o.Env, packages)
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
	return t, nil
}

func (t *pythonTree) identity() any {
	return []any{
		"pypi 1", lines(t.packages), t.python["executable"], t.python["library"], t.python["sys_platform"], t.python["platform_machine"],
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
	put := func(p extlock.Package, archive *tree.Spool) error {
		return writeFile(root, wheelFile(p), false, archive.Entry("").Open)
	}
	var missing []extlock.Package
	var pins []string
	for _, p := range t.packages {
		// Of several wheels, only uv knows which suits the interpreter.
		if archive := t.load(p.Wheels[0]); archive == nil || len(p.Wheels) > 1 {
			missing, pins = append(missing, p), append(pins, p.Name+"=="+p.Version)
		} else if err := put(p, archive); err != nil {
			return err
		}
	}
	if len(missing) == 0 {
		return nil
	} else if t.Offline {
		return fmt.Errorf("%s is not in the cache, and %w", missing[0], ErrOffline)
	}
	work, err := t.scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	releases, err := t.compile(ctx, work, pins, "--no-deps", "--python="+t.python["executable"])
	if err != nil {
		return fmt.Errorf("cannot find the locked wheels for Python %s: %w", t.python["python_version"], err)
	}
	g, ctx := workers(ctx)
	g.SetLimit(8)
	for _, p := range missing {
		var wheels []remoteWheel
		for _, r := range releases {
			if r.Name == p.Name {
				wheels = slices.DeleteFunc(r.Wheels, func(w remoteWheel) bool { return !slices.Contains(p.Wheels, w.Hashes.SHA256) })
			}
		}
		// Compiled code is preferred to its fallback.
		if compiled := slices.DeleteFunc(slices.Clone(wheels), func(w remoteWheel) bool {
			return strings.HasSuffix(w.name(), "-any.whl")
		}); len(compiled) > 0 {
			wheels = compiled
		}
		g.Go(func() error {
			if len(wheels) == 0 {
				return refuse(extlock.RuleSourceChanged, p.String(), "none of the index's wheels for this machine is in the lock")
			}
			archive, err := t.fetchWheel(ctx, p, bestWheel(wheels, ""))
			if err != nil {
				return err
			}
			return put(p, archive)
		})
	}
	return g.Wait()
}

func (t *pythonTree) plan(dir string) (*plan, error) {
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
			pl.generate("bin/"+name, "#!/bin/sh\nexec \"${0%/*}/python\" -I -B -c '"+code+"' \"$@\"\n", true)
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
	return pl, nil
}

// finish catches a wheel whose RECORD lies, before its tree is put in place.
func (t *pythonTree) finish(ctx context.Context, dir string) error {
	err := verify(ctx, t, dir, nil)
	if r, ok := errors.AsType[*extlock.Refusal](err); ok {
		r.Reason = "is not what its wheel's RECORD says"
	}
	return err
}
