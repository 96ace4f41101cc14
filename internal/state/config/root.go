package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ProjectRoot is the nearest folder with one of extlock's files, else the
// repository's root, else cwd.
func ProjectRoot(cwd string, user Dirs) string {
	for _, marks := range []func(dir string) bool{
		func(dir string) bool {
			return dir != user.Config && HoldsScope(dir)
		},
		func(dir string) bool { return dir != user.Home && holdsAny(dir, ".git") }, // a repository of dotfiles is no project
	} {
		for dir := cwd; ; dir = filepath.Dir(dir) {
			if marks(dir) && !installed(dir, marks) {
				return dir
			}
			if dir == filepath.Dir(dir) {
				break
			}
		}
	}
	return cwd
}

// installed reports whether dir lies among another project's skills or plugins.
// An extension that ships extlock's files must not become a project by that.
func installed(dir string, isProject func(string) bool) bool {
	for above := filepath.Dir(dir); above != filepath.Dir(above); above = filepath.Dir(above) {
		host := filepath.Dir(above)
		if name := filepath.Base(above); (name == "skills" || name == "plugins") &&
			strings.HasPrefix(filepath.Base(host), ".") && isProject(filepath.Dir(host)) {
			return true
		}
	}
	return false
}

func holdsAny(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

// HoldsScope reports whether dir has an extlock.toml or a lock.
func HoldsScope(dir string) bool { return holdsAny(dir, ManifestName, LockName) }
