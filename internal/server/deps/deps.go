// Package deps locks, installs and checks the dependency tree of an MCP server.
//
// The ecosystem's own resolver, npm or uv, chooses the versions and finds the
// archives. This package checks each archive against the lock and unpacks it
// itself, so nothing in one runs, and a tree's bytes do not depend on which
// version of an installer a machine has.
//
// The cache holds
//
//	archives/HEX   a tarball or wheel, named by its digest
//	trees/KEY/     an installed tree, named by what it was built from
//	work/          the resolvers' scratch folders
//
// and none of it is trusted. An npm tree keeps a file list for each package,
// which must hash to the lock's h1:. A Python tree keeps its wheels, which must
// hash to the lock's sha256, and is compared with their contents.
package deps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/confine/sandbox"
	"github.com/extlock/extlock/internal/source/mirror"
)

// Options are the machine's side of the work.
type Options struct {
	CacheDir string
	// StateDir keeps the digests of what is made on this machine. Without one, nothing is.
	StateDir string
	// OwnDir is one server's own folder, which it runs from. Without one, it runs from the cache.
	OwnDir string
	// FormerTree is a tree in the cache that may have the server's mutable files, from before it had a folder.
	FormerTree string
	// Precompile allows the time that it takes to compile a Python tree to bytecode.
	Precompile bool
	// Env is the only environment used: to find programs, and for npm and uv,
	// which take their registry and credentials from it and from the user's
	// own settings. No project's settings are read.
	Env         []string
	Registry    string         // in place of the configured one, as a launcher's --registry or --index-url
	Home        string         // the user's home folder; HOME of Env if empty
	Resolver    []string       // what a launcher's command line tells uv, as uv's variables
	PythonIndex string         // in place of all that uv is configured with, unless the launcher names one
	Client      *http.Client   // for wheels; nil for the default
	Timeout     time.Duration  // for a registry that sends nothing; zero for the tool's own
	Mirror      *mirror.Mirror // asked first for locked packages, and never to resolve or confirm any; nil for none
	Offline     bool
	Limits      extlock.Limits // for each package
	Sources     bool           // packages that are no ready release may be locked
	Trusted     bool           // and may come from a repository on this machine
	// AllowScripts names the npm packages, as NAME or NAME@VERSION, whose install
	// scripts run, and the sources that may be built. See [AllowName] and [Unchecked].
	AllowScripts []string
	// Mutable holds patterns, as for [path.Match], for files and folders that a
	// server writes into its own tree. Each is matched against a base name and
	// against a path in the tree, and never covers locked code.
	Mutable []string

	// RequireSandbox keeps scripts and builds from running where they cannot be confined. Announce is told how they are.
	RequireSandbox bool
	Announce       func(sandbox.Enforcement)

	onlyCheck   bool            // nothing is to be made
	confinement *sandbox.Policy // of npm and uv, while they run a package's code
}

// A Request is what a launcher's command line asks for.
type Request struct {
	Type   extlock.SourceType // npm or pypi
	Specs  []string           // "pkg", "@scope/pkg@^1.2", "pkg[extra]==1.0", "pkg@latest"
	Before time.Time          // if set, nothing published later is chosen
	Python string             // as in "uvx --python": "3.12" or ">=3.11"

	locked []extlock.Package // their sources are confirmed, and not resolved anew
}

// A Tree is a resolved request.
type Tree struct {
	Packages []extlock.Package        // in the lock's order
	Top      []extlock.Package        // those that were asked for
	Undated  []string                 // the Python packages whose index gives no time of upload
	Dropped  []string                 // the optional npm packages for other platforms whose tarball is gone
	Findings []extlock.Finding        // about its sources
	sources  map[string]*pythonSource // by release
	files    func(context.Context, extlock.Package) (fs.FS, error)
	builds   func(context.Context, extlock.Package, func(Build)) (int, error)
}

// A Build is one form in which a package can run: its tarball, or one of its wheels.
type Build struct {
	Revision string // as in a pin
	Files    fs.FS
}

// EachBuild visits the builds of one of the tree's packages. Of a release with
// many large wheels it leaves some out, but never the one that this machine runs.
func (t Tree) EachBuild(ctx context.Context, p extlock.Package, visit func(Build)) (left int, err error) {
	if t.builds != nil && p.From == "" {
		return t.builds(ctx, p, visit)
	}
	files, err := t.files(ctx, p)
	if err == nil {
		visit(Build{Revision: cmp.Or(p.Revision, p.Integrity), Files: files})
	}
	return 0, err
}

// Files returns the locked files of one of the tree's packages. Of a release
// with several wheels, they are those of the same wheel on every machine.
func (t Tree) Files(ctx context.Context, p extlock.Package) (fs.FS, error) { return t.files(ctx, p) }

// ErrOffline is wrapped by the error for work that needs a registry.
var ErrOffline = errors.New("extlock is offline")

// Resolve locks a request for all platforms. It runs no code from any package.
func Resolve(ctx context.Context, o Options, r Request) (t Tree, err error) {
	if o, err = o.prepare(); err != nil {
		return Tree{}, err
	}
	switch {
	case len(r.Specs)+len(r.locked) == 0:
		err = errors.New("the command names no package")
	case o.Offline:
		err = fmt.Errorf("cannot resolve its dependencies: %w", ErrOffline)
	case r.Type == extlock.SourceNPM:
		t, err = resolveNPM(ctx, o, r)
	case r.Type == extlock.SourcePyPI:
		t, err = resolvePyPI(ctx, o, r)
	default:
		err = fmt.Errorf("a source of type %q has no dependency tree", r.Type)
	}
	if err != nil {
		return Tree{}, err
	}
	if t.Packages, err = canonical(t.Packages); err != nil {
		return Tree{}, unpinnable("", "%v", err)
	}
	t.Top = slices.DeleteFunc(slices.Clone(t.Packages), func(p extlock.Package) bool { return !p.Top })
	return t, nil
}

// Unchecked returns the packages whose install scripts the options allow. A
// script may write anything into its package's folder, so nothing in those
// folders is compared with the lock after the archive itself has been.
func Unchecked(o Options, packages []extlock.Package) []extlock.Package {
	return slices.DeleteFunc(slices.Clone(packages), func(p extlock.Package) bool { return !o.runsScripts(p) })
}

func (o Options) runsScripts(p extlock.Package) bool {
	name := AllowName(p)
	return p.Scripts && !p.Bundled && (slices.Contains(o.AllowScripts, name) || slices.Contains(o.AllowScripts, name+"@"+p.Version))
}

func (o Options) prepare() (_ Options, err error) {
	if o.CacheDir == "" {
		return o, errors.New("no cache folder is set")
	}
	o.Limits = o.Limits.OrDefault()
	o.CacheDir, err = filepath.Abs(o.CacheDir)
	return o, err
}

// canonical validates packages and returns them in the order of their lines.
func canonical(packages []extlock.Package) ([]extlock.Package, error) {
	if len(packages) == 0 {
		return nil, errors.New("the tree has no packages")
	}
	byLine, places := map[string]extlock.Package{}, map[string]bool{}
	var lines []string
	for _, p := range packages {
		line, err := p.MarshalText()
		if err != nil {
			return nil, err
		}
		if p.Type != packages[0].Type || p.Path != "" && places[p.Path] {
			return nil, fmt.Errorf("%s is of another ecosystem than the rest of the tree, or in another package's place", p)
		}
		byLine[string(line)], places[p.Path], lines = p, true, append(lines, string(line))
	}
	slices.Sort(lines)
	out := make([]extlock.Package, 0, len(lines))
	for _, line := range slices.Compact(lines) {
		out = append(out, byLine[line])
	}
	return out, nil
}

func refuse(rule, path, format string, args ...any) error {
	return &extlock.Refusal{Rule: rule, Path: path, Reason: fmt.Sprintf(format, args...)}
}

func unpinnable(what, format string, args ...any) error {
	return refuse(extlock.RuleUnpinnable, what, format, args...)
}
