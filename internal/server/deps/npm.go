package deps

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/syntax/pkgname"
)

// npm runs npm in a folder that holds a package.json, with its cache in work.
func (o Options) npm(ctx context.Context, env []string, dir, work string, args ...string) error {
	program, err := launch.Find(o.Env, "npm")
	if err != nil {
		return err
	}
	argv := []string{program}
	if filepath.Ext(program) == ".cmd" { // cmd.exe would read the arguments again
		cli := filepath.Join(filepath.Dir(program), "node_modules", "npm", "bin", "npm-cli.js")
		if node, err := launch.Find(o.Env, "node"); err == nil && exists(cli) {
			argv = []string{node, cli}
		}
	}
	// Without workspaces npm does not look above dir for a project and its
	// .npmrc. An npm too old for --allow-git is left with no git to run.
	argv = append(argv, "--ignore-scripts=true", "--workspaces=false", "--global=false", "--audit=false", "--fund=false",
		"--update-notifier=false", "--loglevel=error", "--color=false", "--logs-max=0", "--cache="+filepath.Join(work, "cache"),
		"--allow-git=none", "--allow-remote=none", "--allow-file=none", "--allow-directory=none", "--git="+filepath.Join(work, "no-git"))
	// By itself npm waits over a minute before it says that a registry is down.
	argv = append(argv, "--fetch-retry-mintimeout=500", "--fetch-retry-maxtimeout=2000")
	if o.Timeout > 0 {
		argv = append(argv, fmt.Sprint("--fetch-timeout=", 4*o.Timeout.Milliseconds())) // which covers a whole download
	}
	if o.Registry != "" {
		argv = append(argv, "--registry="+o.Registry)
	}
	return runTool(ctx, "npm", append(argv, args...), env, dir)
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// fromRegistry reports whether a dependency's range, tag or alias names a
// release in a registry, and not a repository, address or file.
func fromRegistry(spec string) bool {
	if alias, ok := strings.CutPrefix(spec, "npm:"); ok {
		_, spec = pkgname.CutVersion(alias)
	}
	tarball := slices.Contains([]string{".tgz", ".tar", ".gz"}, strings.ToLower(path.Ext(spec)))
	return !strings.ContainsAny(spec, `:/\`) && !strings.HasPrefix(spec, ".") && !tarball
}

const notARelease = "a repository, address or file, whose content the lock cannot pin"

// A lockEntry is a package in package-lock.json.
type lockEntry struct {
	Name, Version, Integrity                             string
	Link, Optional, InBundle, Extraneous, Dev            bool
	Dependencies, OptionalDependencies, PeerDependencies map[string]string
	OS, CPU, LibC                                        words
}

func resolveNPM(ctx context.Context, o Options, r Request) (Tree, error) {
	wanted := map[string]string{}
	for _, spec := range r.Specs {
		name, version := pkgname.CutVersion(spec)
		if name == "" || !fromRegistry(version) || !fromRegistry(strings.Replace(name, "/", "", strings.Count(name[:1], "@"))) {
			return Tree{}, unpinnable(spec, "is %s", notARelease)
		}
		wanted[name] = cmp.Or(version, "*")
	}
	work, err := o.scratch()
	if err != nil {
		return Tree{}, err
	}
	defer os.RemoveAll(work)
	manifest, _ := json.Marshal(map[string]map[string]string{"dependencies": wanted}) // strings always marshal
	if err := os.WriteFile(filepath.Join(work, "package.json"), manifest, 0o600); err != nil {
		return Tree{}, err
	}
	// The layout is fixed, whatever the user's settings. Force lets a package
	// for another platform be locked from this one.
	args := []string{"install", "--package-lock-only", "--package-lock=true", "--lockfile-version=3", "--install-strategy=hoisted",
		"--legacy-peer-deps=false", "--prefer-dedupe=false", "--include=optional", "--include=peer", "--tag=latest", "--force"}
	if !r.Before.IsZero() {
		args = append(args, "--before="+r.Before.UTC().Format(time.RFC3339))
	}
	err = o.npm(ctx, o.Env, work, work, args...)
	if e, ok := errors.AsType[*toolError](err); ok && strings.Contains(e.output, "code EALLOW") &&
		!strings.Contains(e.output, "Refusing to fetch") {
		// npm takes a registry's tarball with bundled packages for a remote one,
		// and refuses a folder without naming it. Reading either runs nothing,
		// and readPackageLock tells them apart.
		err = o.npm(ctx, o.Env, work, work, append(args, "--allow-remote=all", "--allow-directory=all")...)
	}
	if err != nil {
		if e, ok := errors.AsType[*toolError](err); ok &&
			(strings.Contains(e.output, "code EALLOW") || strings.Contains(e.output, "no-git")) {
			return Tree{}, unpinnable(r.Specs[0], "depends on %s:\n%s", notARelease, e.output)
		}
		return Tree{}, fmt.Errorf("cannot resolve %s: %w", r.Specs[0], err)
	}
	packages, err := readPackageLock(filepath.Join(work, "package-lock.json"), wanted)
	if err != nil {
		return Tree{}, err
	}
	packages, dropped, err := o.downloadAvailable(ctx, work, packages)
	if err != nil {
		return Tree{}, err
	}
	g, ctx := workers(ctx)
	for i := range packages {
		g.Go(func() error {
			if ctx.Err() != nil || packages[i].Bundled {
				return ctx.Err()
			}
			return o.describe(&packages[i])
		})
	}
	files := func(_ context.Context, p extlock.Package) (fs.FS, error) {
		t, err := o.openTarball(p)
		if err != nil {
			return nil, err
		}
		return t.Tree, nil
	}
	return Tree{Packages: packages, Dropped: dropped, files: files}, g.Wait()
}

func readPackageLock(file string, wanted map[string]string) (packages []extlock.Package, err error) {
	var lock struct{ Packages map[string]lockEntry }
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &lock)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read what npm resolved (npm 7 or later is needed): %w", err)
	}
	for _, at := range slices.Sorted(maps.Keys(lock.Packages)) {
		e := lock.Packages[at]
		const modules = "node_modules/"
		if !strings.HasPrefix(at, modules) || e.Extraneous || e.Dev { // the root or a link's target; a shrinkwrap's leavings
			continue
		}
		i := strings.LastIndex(at, modules)
		folder := at[i+len(modules):]
		if e.Link {
			return nil, unpinnable(folder+"@file:", "is %s", notARelease)
		}
		p := extlock.Package{Type: extlock.SourceNPM, Name: cmp.Or(e.Name, folder), Version: e.Version, Path: at,
			Top: i == 0 && wanted[folder] != "", Optional: e.Optional, Bundled: e.InBundle}
		if !p.Bundled {
			p.Integrity, p.OS, p.CPU, p.LibC = e.Integrity, e.OS, e.CPU, e.LibC
			for _, needs := range []map[string]string{e.Dependencies, e.OptionalDependencies, e.PeerDependencies} {
				for _, name := range slices.Sorted(maps.Keys(needs)) {
					if !fromRegistry(needs[name]) && !lock.Packages[at+"/"+modules+name].InBundle {
						return nil, unpinnable(p.String(), "depends on %s@%s, %s", name, needs[name], notARelease)
					}
				}
			}
		}
		// The name and version go on npm's command line next.
		probe := extlock.Package{Type: p.Type, Name: p.Name, Version: p.Version, Path: "node_modules/x/" + at, Bundled: true}
		if _, err := probe.MarshalText(); err != nil {
			return nil, unpinnable("", "%v", err)
		}
		packages = append(packages, p)
	}
	return packages, nil
}

// describe completes a package from its tarball. What a registry says of a
// package differs by mirror and by npm's version, and need not be true.
func (o Options) describe(p *extlock.Package) error {
	t, err := o.openTarball(*p)
	if err != nil {
		return err
	}
	m := t.manifest
	_, gyp := t.Lookup("binding.gyp")
	p.Digest, p.OS, p.CPU, p.LibC, p.Scripts = h1(t.list), m.OS, m.CPU, m.LibC, len(m.installSteps(gyp)) > 0
	return nil
}
