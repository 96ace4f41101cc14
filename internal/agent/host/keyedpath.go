package host

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/extlock/extlock"
)

// A keyedPath is a place on disk together with its name in a key. The zero keyedPath is
// nowhere: nothing exists or loads there.
type keyedPath struct {
	scope      extlock.Scope
	root, path string // as in [extlock.Key]; path is "." for the root itself
	abs        string
	work       string // the working folder that it belongs to, if there is one
}

func (s keyedPath) join(rel string) keyedPath {
	switch {
	case s.abs == "":
	case s.path == "." || rel == "." || !fs.ValidPath(rel):
		s.path, s.abs = path.Join(s.path, rel), filepath.Join(s.abs, filepath.FromSlash(rel))
	default: // nothing to clean, which was most of the time of an inventory
		s.path, s.abs = s.path+"/"+rel, s.abs+string(filepath.Separator)+filepath.FromSlash(rel)
	}
	return s
}

// at returns s with the same key and another place on disk.
func (s keyedPath) at(abs string) keyedPath {
	s.abs = abs
	return s
}

// entry returns the keyedPath of something that s knows by name, wherever its files are.
func (s keyedPath) entry(name, abs string) keyedPath {
	s.path, s.abs = strings.TrimPrefix(s.path+"/"+name, "./"), abs
	return s
}

func (s keyedPath) key(kind extlock.Kind, item string) extlock.Key {
	return extlock.Key{Kind: kind, Root: s.root, Path: s.path, Item: item}
}

func (s keyedPath) exists() bool {
	_, err := os.Stat(s.abs)
	return err == nil
}

// root returns a folder of the user's under a symbolic name.
func root(name, dir string) keyedPath {
	return keyedPath{scope: extlock.User, root: name, path: ".", abs: dir}
}

func (v *view) home() keyedPath { return root("home", v.env.Home) }

func (v *view) project() keyedPath {
	return keyedPath{scope: extlock.Project, root: "project", path: ".", abs: v.env.Project, work: v.env.Project}
}

// named returns a folder that only a setting identifies. Its root is
// LABEL@NAME-DIGEST, where the digest is of its path relative to the home
// folder, so that a key holds no absolute path and survives a move of the home.
func (v *view) named(label, dir string) keyedPath {
	if dir == "" {
		return keyedPath{}
	}
	id, name := filepath.ToSlash(dir), filepath.Base(dir)
	if rel, ok := below(v.env.Home, dir); ok {
		id, name = "~/"+rel, path.Base("home/"+strings.TrimPrefix(rel, "."))
	}
	sum := sha256.Sum256([]byte(id))
	return root(label+"@"+plain(name)+"-"+hex.EncodeToString(sum[:4]), dir)
}

// fromSetting reports whether a root lasts only as long as some setting names it.
func fromSetting(root string) bool { return strings.Contains(root, "@") }

// local returns the user's private part of a working folder, such as
// settings.local.json. It answers to the user's lock.
func (v *view) local(dir string) keyedPath {
	if dir == "" {
		return keyedPath{}
	}
	resolved := v.real(dir) // one project has one root, by whatever link it is entered
	if rel, ok := below(v.real(v.env.Home), resolved); ok {
		resolved = v.home().join(rel).abs
	}
	s := v.named("local", resolved)
	s.abs, s.work = dir, dir
	return s
}

// plain replaces each character that is not in A-Za-z0-9._- by an underscore.
func plain(s string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("._-", r) {
			return r
		}
		return '_'
	}, s)
}

// below returns the slash path of name inside dir, or "." for dir itself.
func below(dir, name string) (string, bool) {
	rel, err := filepath.Rel(dir, name)
	return filepath.ToSlash(rel), dir != "" && name != "" && err == nil && filepath.IsLocal(rel)
}

// resolve makes a path from a setting absolute. It keeps "" as it is.
func (v *view) resolve(from, name string) string {
	switch {
	case name == "":
		return ""
	case name == "~" || strings.HasPrefix(name, "~/") || strings.HasPrefix(name, `~\`):
		return filepath.Join(v.env.Home, name[1:])
	case filepath.IsAbs(name):
		return filepath.Clean(name)
	}
	return filepath.Join(from, name)
}

// variable returns the path that an environment variable holds, or "".
func (v *view) variable(name string) string {
	return v.resolve(v.env.Cwd, strings.TrimSpace(v.env.Getenv(name)))
}

// movable returns a root that lies in the home folder unless a variable moves it.
func (v *view) movable(name, variable, rel string) keyedPath {
	return root(name, cmp.Or(v.variable(variable), v.home().join(rel).abs))
}

// xdg returns a root under ~/.config, on every system.
func (v *view) xdg(name, rel string) keyedPath {
	return root(name, v.movable(name, "XDG_CONFIG_HOME", ".config").join(rel).abs)
}

// appData returns a root where desktop programs keep their settings.
func (v *view) appData(name, rel string) keyedPath {
	switch v.env.GOOS {
	case "darwin":
		return root(name, v.home().join("Library/Application Support").join(rel).abs)
	case "windows":
		return root(name, v.movable(name, "APPDATA", "AppData/Roaming").join(rel).abs)
	}
	return v.xdg(name, rel)
}

// system returns an administrator's folder, given relative to [Env.System] for each system.
func (v *view) system(name, linux, darwin, windows string) keyedPath {
	rel := linux
	switch v.env.GOOS {
	case "darwin":
		rel = darwin
	case "windows":
		rel = windows
	}
	if v.env.System == "" {
		return root(name, "")
	}
	return root(name, filepath.Join(v.env.System, filepath.FromSlash(rel)))
}

// beside returns the keyedPath of one folder or file that a setting names.
func (b *builder) beside(name string) keyedPath {
	if name == "" {
		return keyedPath{}
	}
	return b.named(b.id, filepath.Dir(name)).join(filepath.Base(name))
}
