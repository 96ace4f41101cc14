package config

import (
	"cmp"
	"path/filepath"
	"runtime"
	"strings"
)

// The files of a scope.
const (
	ManifestName      = "extlock.toml"
	LockName          = "extlock.lock"
	LockSignatureName = LockName + ".sigstore.json"
)

// ScopeFiles returns the three names above.
func ScopeFiles() []string { return []string{ManifestName, LockName, LockSignatureName} }

// Env is a process's environment, as NAME=value.
type Env []string

// Get returns a variable's last value.
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// Lookup is [Env.Get], and also reports whether the variable is set.
func (e Env) Lookup(name string) (string, bool) {
	for i := len(e) - 1; i >= 0; i-- {
		key, value, _ := strings.Cut(e[i], "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}

// Dirs are the folders that extlock keeps for a user.
type Dirs struct {
	Home   string
	Config string // the user's extlock.toml and extlock.lock
	Cache  string // safe to delete
	State  string // trust, journals, logs and what was set aside
}

// UserDirs follows the XDG variables where they are set, and otherwise uses
// their defaults, or AppData on Windows.
func UserDirs(home string, env Env) Dirs {
	pick := func(xdg, unix, windowsVar, windows, sub string) string {
		if dir := env.Get(xdg); filepath.IsAbs(dir) {
			return filepath.Join(dir, "extlock")
		}
		if runtime.GOOS == "windows" {
			return filepath.Join(cmp.Or(env.Get(windowsVar), filepath.Join(home, "AppData", windows)), "extlock", sub)
		}
		return filepath.Join(home, unix, "extlock")
	}
	return Dirs{
		Home:   home,
		Config: pick("XDG_CONFIG_HOME", ".config", "APPDATA", "Roaming", ""),
		Cache:  pick("XDG_CACHE_HOME", ".cache", "LOCALAPPDATA", "Local", "cache"),
		State:  pick("XDG_STATE_HOME", ".local/state", "LOCALAPPDATA", "Local", "state"),
	}
}

// SystemFile is the administrator's policy. No variable moves it, since an
// agent could set one.
func SystemFile() string {
	switch runtime.GOOS {
	case "windows":
		return `C:\ProgramData\extlock\` + ManifestName
	case "darwin":
		return "/Library/Application Support/extlock/" + ManifestName
	}
	return "/etc/extlock/" + ManifestName
}

// Abs reads a path as a person wrote it in a file in dir.
func Abs(path, dir, home string) string {
	path = filepath.FromSlash(strings.ReplaceAll(path, `\`, "/"))
	if rest, ok := strings.CutPrefix(path, "~"+string(filepath.Separator)); ok {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func absUnlessAddress(path, dir, home string) string {
	if strings.Contains(path, "://") {
		return path
	}
	return Abs(path, dir, home)
}
