package evidence

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/server/cached"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/pkgname"
	"github.com/extlock/extlock/lockfile"
)

// Where a package's version was read.
const (
	InLock     = "lock"
	InNPXCache = "npx-cache"
	InUVCache  = "uv-cache"
	Installed  = "installed" // beside a local server
	InCommand  = "command"   // nowhere else, so it may have no version
)

// A Used is a package or an image that an extension runs.
type Used struct {
	extlock.Pin
	From string
	Top  bool // a command names it
}

// Packages returns all that an extension's servers and hooks run, as far as this machine knows.
// A server that is not pinned runs what its launcher has cached, whatever the lock has.
func Packages(ext *extension.Extension, caches *cached.Caches) (all []Used) {
	seen := map[Used]bool{}
	add := func(from string, code lockfile.Code) {
		for i, pin := range definition.Pins(code) {
			used := Used{Pin: pin, From: from, Top: code.Image != "" || code.Packages[i].Top}
			if code.Image == "" && pin.Revision == "" && len(code.Packages[i].Wheels) == 1 {
				used.Revision = "sha256:" + code.Packages[i].Wheels[0]
			}
			if !seen[used] {
				seen[used], all = true, append(all, used)
			}
		}
	}
	for _, server := range ext.Servers {
		add(InLock, server.Code)
		if server.Pinned || ext.StartsThroughExtlock() && !server.Code.IsZero() {
			continue
		}
		launches := server.Launches
		if launch, ok := server.Fetches(); ok {
			launches = []cmdline.Launch{launch}
		}
		for _, launch := range launches {
			from, trees := cachedFor(launch, caches)
			for _, tree := range trees {
				add(from, tree)
			}
		}
		add(Installed, installedPackages(server))
	}
	for _, server := range ext.Servers {
		for _, pin := range server.Runs {
			known := slices.ContainsFunc(all, func(u Used) bool { return u.Source == pin.Source })
			if !known && pin.Type != extlock.SourceURL && pin.Type != extlock.SourceProgram && pin.Type != extlock.SourceLocal {
				all = append(all, Used{Pin: pin, From: InCommand, Top: true})
			}
		}
	}
	return all
}

// cachedFor returns the trees in a launcher's cache that hold what a launch asks for.
func cachedFor(launch cmdline.Launch, caches *cached.Caches) (from string, found []lockfile.Code) {
	var specs, names []string
	for _, p := range launch.Packages {
		specs, names = append(specs, p.Spec), append(names, p.Name, pkgname.Python(p.Name))
	}
	var trees []cached.Tree
	switch launch.Ecosystem() {
	case extlock.SourceNPM:
		from, trees = InNPXCache, caches.NPX(specs)
	case extlock.SourcePyPI:
		from, trees = InUVCache, caches.UV()
	}
	for _, tree := range trees {
		code := lockfile.Code{Packages: slices.Clone(tree)}
		for i, p := range code.Packages {
			code.Packages[i].Top = slices.Contains(names, p.Name) && !strings.Contains(p.Path, "/node_modules/")
		}
		if definition.Satisfies(code, launch) {
			found = append(found, code)
		}
	}
	return from, found
}

// installedPackages returns those that a local server loads from node_modules or a virtual environment.
func installedPackages(server extension.Server) (code lockfile.Code) {
	if server.Loaded == nil {
		return code
	}
	var environments []string
	for _, installed := range server.Loaded.Installed {
		dir := filepath.ToSlash(installed.Dir)
		if environment, _, ok := strings.Cut(dir, "/site-packages/"); ok && !slices.Contains(environments, environment) {
			environments, code.Packages = append(environments, environment), append(code.Packages, cached.Environment(environment)...)
		} else if p, ok := cached.NodePackage(dir); ok && strings.Contains(dir, "/node_modules/") {
			code.Packages = append(code.Packages, p)
		}
	}
	return code
}

// LaunchOf returns how a server on disk is started, which may name its registry. Installed may be nil.
func LaunchOf(installed *extension.Ref) (launch cmdline.Launch) {
	if installed == nil || !installed.IsServer() || installed.Definition == nil {
		return launch
	}
	if server, _, err := Described(*installed); err == nil {
		launch, _ = server.Fetches()
	}
	return launch
}
