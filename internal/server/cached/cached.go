// Package cached finds the packages that npx and uvx keep on this machine. For
// a server that is not pinned, those are what really runs. It only reads.
package cached

import (
	"cmp"
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/environ"
	"github.com/extlock/extlock/internal/syntax/pkgname"
	"github.com/extlock/extlock/internal/syntax/text"
)

// A Tree is the packages of one folder in a cache. Of each it has only the type, name and
// version, and for npm the integrity that npm wrote down.
type Tree []extlock.Package

// Caches are one user's. Each is read once, and they are safe for concurrent use.
type Caches struct {
	npx func() map[string]Tree // by the name of its folder
	uv  func() []Tree
}

// New finds the caches as npm and uv do. It does no I/O.
func New(env []string, home string) *Caches {
	u := user{env, home}
	return &Caches{npx: sync.OnceValue(u.readNPX), uv: sync.OnceValue(u.readUV)}
}

// NPX returns the trees that npx may start for some packages, as a command spells them. That is the one which npx
// keeps for that very spelling. If there is none it is all the others, and the caller has to choose.
func (c *Caches) NPX(specs []string) []Tree {
	folder := fmt.Sprintf("%.8x", sha512.Sum512([]byte(strings.Join(slices.Sorted(slices.Values(specs)), "\n"))))
	all := c.npx()
	if tree, ok := all[folder]; ok {
		return []Tree{tree}
	}
	var trees []Tree
	for _, name := range slices.Sorted(maps.Keys(all)) {
		trees = append(trees, all[name])
	}
	return trees
}

// UV returns every environment that uv has made for a tool. It names them by what they
// resolved to, and keeps the old ones, so a command does not tell which of them is its own.
func (c *Caches) UV() []Tree { return c.uv() }

type user struct {
	env  []string
	home string
}

func (u user) get(name string) string { return environ.Get(u.env, name) }

// in returns the entries of a folder, as paths. One that cannot be read has none.
func in(dir ...string) (paths []string) {
	entries, _ := os.ReadDir(filepath.Join(dir...))
	for _, e := range entries {
		paths = append(paths, filepath.Join(filepath.Join(dir...), e.Name()))
	}
	return paths
}

func readJSON(v any, path ...string) bool {
	data, err := text.ReadFile(filepath.Join(path...), extlock.Limits{})
	return err == nil && json.Unmarshal(data, v) == nil
}

func (u user) npmCache() string {
	dir := filepath.Join(u.home, ".npm")
	if runtime.GOOS == "windows" {
		dir = filepath.Join(u.get("LOCALAPPDATA"), "npm-cache")
	}
	settings, _ := text.ReadFile(filepath.Join(u.home, ".npmrc"), extlock.Limits{}) // most have none
	for line := range strings.Lines(string(settings)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "cache" {
			dir = os.Expand(strings.Trim(value, " \t\r\n\"'"), u.get)
		}
	}
	dir = cmp.Or(u.get("npm_config_cache"), u.get("NPM_CONFIG_CACHE"), dir)
	if rest, ok := strings.CutPrefix(dir, "~/"); ok {
		return filepath.Join(u.home, rest)
	}
	return dir
}

func (u user) readNPX() map[string]Tree {
	trees := map[string]Tree{}
	for _, dir := range in(u.npmCache(), "_npx") {
		var record struct {
			Packages map[string]struct{ Version, Integrity string }
		}
		readJSON(&record, dir, "node_modules", ".package-lock.json")
		var tree Tree
		for _, folder := range packageFolders(dir) {
			p, ok := NodePackage(folder)
			rel, _ := filepath.Rel(dir, folder)
			if noted := record.Packages[filepath.ToSlash(rel)]; noted.Version == p.Version {
				p.Integrity = noted.Integrity
			}
			if p.Path = filepath.ToSlash(rel); ok {
				tree = append(tree, p)
			}
		}
		trees[filepath.Base(dir)] = tree
	}
	return trees
}

// packageFolders returns every package's folder below dir, at any depth. It does not go through a link.
func packageFolders(dir string) (folders []string) {
	for _, entry := range in(dir, "node_modules") {
		packages := []string{entry}
		if strings.HasPrefix(filepath.Base(entry), "@") {
			packages = in(entry)
		}
		for _, folder := range packages {
			if info, err := os.Lstat(folder); err == nil && info.IsDir() {
				folders = append(append(folders, folder), packageFolders(folder)...)
			}
		}
	}
	return folders
}

// NodePackage returns the release that a folder's package.json names.
func NodePackage(dir string) (extlock.Package, bool) {
	var manifest struct{ Name, Version string }
	ok := readJSON(&manifest, dir, "package.json") && manifest.Name != ""
	return extlock.Package{Type: extlock.SourceNPM, Name: manifest.Name, Version: manifest.Version}, ok
}

// Environment returns the releases in a virtual environment.
func Environment(dir string) (tree Tree) {
	for _, library := range append(in(dir, "lib"), filepath.Join(dir, "Lib")) {
		for _, entry := range in(library, "site-packages") {
			stem, isInfo := strings.CutSuffix(filepath.Base(entry), ".dist-info")
			if name, version, named := strings.Cut(stem, "-"); isInfo && named {
				tree = append(tree, extlock.Package{Type: extlock.SourcePyPI, Name: pkgname.Python(name), Version: version})
			}
		}
	}
	return tree
}

func (u user) readUV() (trees []Tree) {
	cache := filepath.Join(cmp.Or(u.get("XDG_CACHE_HOME"), filepath.Join(u.home, ".cache")), "uv")
	tools := filepath.Join(cmp.Or(u.get("XDG_DATA_HOME"), filepath.Join(u.home, ".local", "share")), "uv", "tools")
	if runtime.GOOS == "windows" {
		cache, tools = filepath.Join(u.get("LOCALAPPDATA"), "uv", "cache"), filepath.Join(u.get("APPDATA"), "uv", "tools")
	}
	environments := in(cmp.Or(u.get("UV_TOOL_DIR"), tools)) // uvx prefers a tool that is installed
	for _, bucket := range in(cmp.Or(u.get("UV_CACHE_DIR"), cache)) {
		if strings.HasPrefix(filepath.Base(bucket), "archive-v") {
			environments = append(environments, in(bucket)...)
		}
	}
	for _, dir := range environments {
		if _, err := os.Lstat(filepath.Join(dir, "pyvenv.cfg")); err == nil { // the others are unpacked wheels
			trees = append(trees, Environment(dir))
		}
	}
	return trees
}
