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
	return o.runTool(ctx, "npm", append(argv, args...), env, dir)
}

// InstallFromLock has npm install what the lock in a folder names, from the registry alone and without scripts.
func InstallFromLock(ctx context.Context, o Options, dir string) error {
	work, err := o.scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	return o.npm(ctx, o.Env, dir, work, "ci")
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

const notARelease = "a path or an address whose content the lock cannot pin"

// A lockEntry is a package in package-lock.json.
type lockEntry struct {
	Name, Version, Resolved, Integrity                   string
	Link, Optional, InBundle, Extraneous, Dev            bool
	Dependencies, OptionalDependencies, PeerDependencies map[string]string
	OS, CPU, LibC                                        words
}

// An npmSolver has npm resolve one request.
type npmSolver struct {
	Options
	Request
	work      string
	wanted    map[string]string      // the top packages' specs, by name
	sources   map[string]*nodeSource // by the name that they are installed under
	overrides map[string]string      // the stand-ins of those that other packages ask for
}

func resolveNPM(ctx context.Context, o Options, r Request) (Tree, error) {
	work, err := o.scratch()
	if err != nil {
		return Tree{}, err
	}
	defer os.RemoveAll(work)
	f := o.newFetcher(r.Before)
	defer f.close()
	s := &npmSolver{o, r, work, map[string]string{}, map[string]*nodeSource{}, map[string]string{}}
	for _, spec := range r.Specs {
		if err := s.want(ctx, f, spec); err != nil {
			return Tree{}, err
		}
	}
	for {
		packages, err := s.solve(ctx)
		needed, ok := errors.AsType[*sourceNeeded](err)
		if err == nil {
			return s.tree(ctx, f, packages)
		} else if !ok || pkgname.NPMAddress(needed.spec) == "" || s.sources[needed.name] != nil || len(s.sources) == maxSources {
			return Tree{}, err
		}
		source, err := f.nodeSource(ctx, work, pkgname.NPMAddress(needed.spec), s.parentOf(needed))
		if err != nil {
			return Tree{}, fmt.Errorf("its dependency %s: %w", needed.name, err)
		}
		s.sources[needed.name], s.overrides[needed.name] = source, source.standIn
	}
}

func (s *npmSolver) want(ctx context.Context, f *fetcher, spec string) error {
	if address := pkgname.NPMAddress(spec); address != "" {
		source, err := f.nodeSource(ctx, s.work, address, "")
		if err == nil {
			s.sources[source.manifest.Name], s.wanted[source.manifest.Name] = source, source.standIn
		}
		return err
	}
	name, version := pkgname.CutVersion(spec)
	if name == "" || !fromRegistry(version) || !fromRegistry(strings.Replace(name, "/", "", strings.Count(name[:1], "@"))) {
		return unpinnable(spec, "is %s", notARelease)
	}
	s.wanted[name] = cmp.Or(version, "*")
	return nil
}

// solve returns the packages that npm chooses, or a [sourceNeeded].
func (s *npmSolver) solve(ctx context.Context) ([]extlock.Package, error) {
	o, r, work := s.Options, s.Request, s.work
	manifest, _ := json.Marshal(map[string]map[string]string{"dependencies": s.wanted, "overrides": s.overrides}) // strings always marshal
	os.Remove(filepath.Join(work, "package-lock.json"))                                                           // that of an earlier try
	if err := os.WriteFile(filepath.Join(work, "package.json"), manifest, 0o600); err != nil {
		return nil, err
	}
	// The layout is fixed, whatever the user's settings. Force lets a package
	// for another platform be locked from this one.
	args := []string{"install", "--package-lock-only", "--package-lock=true", "--lockfile-version=3", "--install-strategy=hoisted",
		"--legacy-peer-deps=false", "--prefer-dedupe=false", "--include=optional", "--include=peer", "--tag=latest", "--force"}
	if !r.Before.IsZero() {
		args = append(args, "--before="+r.Before.UTC().Format(time.RFC3339))
	}
	if len(s.sources) > 0 { // readPackageLock refuses any file but a stand-in
		args = append(args, "--allow-file=all")
	}
	err := o.npm(ctx, o.Env, work, work, args...)
	if e, ok := errors.AsType[*toolError](err); ok && strings.Contains(e.output, "code EALLOW") &&
		!strings.Contains(e.output, "Refusing to fetch") {
		// npm takes a registry's tarball with bundled packages for a remote one,
		// and refuses a folder without naming it. Reading either runs nothing,
		// and readPackageLock tells them apart.
		err = o.npm(ctx, o.Env, work, work, append(args, "--allow-remote=all", "--allow-directory=all")...)
	}
	if needed := refusedSource(r.Specs[0], err); needed != nil {
		return nil, needed
	} else if said(err, "code EALLOW") || said(err, "no-git") {
		return nil, unpinnable(r.Specs[0], "depends on %s:\n%v", notARelease, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot resolve %s: %w", r.Specs[0], err)
	}
	return s.readPackageLock(filepath.Join(work, "package-lock.json"))
}

func (s *npmSolver) tree(ctx context.Context, f *fetcher, packages []extlock.Package) (Tree, error) {
	packages, dropped, err := s.downloadAvailable(ctx, s.work, packages)
	if err != nil {
		return Tree{}, err
	}
	g, ctx := workers(ctx)
	for i := range packages {
		g.Go(func() error {
			if ctx.Err() != nil || packages[i].Bundled || packages[i].From != "" {
				return ctx.Err()
			}
			return s.describe(&packages[i])
		})
	}
	files := func(_ context.Context, p extlock.Package) (fs.FS, error) {
		if p.From != "" {
			return f.known[p.From].files, nil
		}
		t, err := s.openTarball(p)
		if err != nil {
			return nil, err
		}
		return t.Tree, nil
	}
	return Tree{Packages: packages, Dropped: dropped, Findings: f.findings(), files: files}, g.Wait()
}

func (s *npmSolver) readPackageLock(file string) (packages []extlock.Package, err error) {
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
			Top: i == 0 && s.wanted[folder] != "", Optional: e.Optional, Bundled: e.InBundle}
		if !p.Bundled {
			p.Integrity, p.OS, p.CPU, p.LibC = e.Integrity, e.OS, e.CPU, e.LibC
			for _, needs := range []map[string]string{e.Dependencies, e.OptionalDependencies, e.PeerDependencies} {
				for _, name := range slices.Sorted(maps.Keys(needs)) {
					// A stand-in takes the place of every package of its name, so all have to ask for its source.
					asked := s.sources[name].gives(needs[name]) || s.overrides[name] == "" && fromRegistry(needs[name])
					if !asked && !lock.Packages[at+"/"+modules+name].InBundle {
						return nil, &sourceNeeded{p.String(), name, needs[name]}
					}
				}
			}
			if source := s.sources[folder]; source != nil && strings.HasPrefix(e.Resolved, "file:") {
				source.describe(&p)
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
