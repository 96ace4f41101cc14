package launch

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock/internal/syntax/environ"
)

// Where installers and version managers put programs. An app started from the
// desktop has none of these on its PATH. Of several versions, the newest is first.
const (
	placesUnix = `$VOLTA_HOME/bin
$HOME/.volta/bin
$NVM_DIR/versions/node/$NVM_DEFAULT*/bin
$NVM_DIR/versions/node/*/bin
$FNM_DIR/aliases/default/bin
$HOME/.local/share/fnm/aliases/default/bin
$HOME/Library/Application Support/fnm/aliases/default/bin
$HOME/.fnm/aliases/default/bin
$HOME/.local/share/mise/shims
$HOME/.asdf/shims
$HOME/.local/bin
$HOME/.cargo/bin
/opt/homebrew/bin
/home/linuxbrew/.linuxbrew/bin
/usr/local/bin
/opt/local/bin
$HOME/.nix-profile/bin
/run/current-system/sw/bin
$HOME/.docker/bin
$HOME/.orbstack/bin
$HOME/.rd/bin
/Applications/Docker.app/Contents/Resources/bin
/snap/bin
/usr/bin
/bin
$UV_PYTHON_INSTALL_DIR/*/bin
$XDG_DATA_HOME/uv/python/*/bin
$HOME/.local/share/uv/python/*/bin
$HOME/.pyenv/versions/*/bin
/Library/Frameworks/Python.framework/Versions/*/bin`
	placesWindows = `$LOCALAPPDATA/Volta/bin
$PROGRAMFILES/Volta
$NVM_SYMLINK
$APPDATA/fnm/aliases/default
$PROGRAMFILES/nodejs
$USERPROFILE/scoop/shims
$USERPROFILE/.local/bin
$USERPROFILE/.cargo/bin
$PROGRAMFILES/Docker/Docker/resources/bin
$UV_PYTHON_INSTALL_DIR/*
$APPDATA/uv/python/*
$LOCALAPPDATA/Programs/Python/Python3*
$PROGRAMFILES/Python3*`
)

// Find returns the path of a program: the first on env's PATH, or else in the
// usual places. Relative folders on PATH are ignored, since the working
// directory is a project's. A name with a slash is returned as it is.
func Find(env []string, name string) (string, error) {
	if filepath.Base(name) != name {
		return name, nil
	}
	for path := range Candidates(env, name) {
		return path, nil
	}
	return "", fmt.Errorf("%s is not on PATH or in the usual places; install it, or add its folder to PATH: %w", name, exec.ErrNotFound)
}

// Candidates yields every program with one of the names, best place first.
func Candidates(env []string, names ...string) iter.Seq[string] {
	suffixes, places := []string{""}, placesUnix
	if runtime.GOOS == "windows" {
		suffixes, places = []string{".exe", ".cmd", ".bat", ""}, placesWindows
	}
	return func(yield func(string) bool) {
		search := func(dirs []string) bool {
			for _, dir := range dirs {
				for _, name := range names {
					for _, suffix := range suffixes {
						path := filepath.Join(dir, name+suffix)
						if filepath.IsAbs(path) && executable(path) && !yield(path) {
							return false
						}
					}
				}
			}
			return true
		}
		if !search(filepath.SplitList(environ.Get(env, "PATH"))) {
			return
		}
		for place := range strings.SplitSeq(places, "\n") {
			if !search(expand(env, place)) {
				return
			}
		}
	}
}

func executable(path string) bool {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return false
	}
	if runtime.GOOS == "windows" {
		return filepath.Ext(path) != ""
	}
	return info.Mode()&0o111 != 0
}

// expand returns the folders that a place stands for: none if it uses a
// variable that is not set.
func expand(env []string, place string) []string {
	nvm := cmp.Or(environ.Get(env, "NVM_DIR"), filepath.Join(environ.Get(env, "HOME"), ".nvm"))
	unset := false
	head, tail, wild := strings.Cut(place, "*")
	head = filepath.FromSlash(os.Expand(head, func(name string) string {
		value := environ.Get(env, name)
		switch name {
		case "NVM_DIR":
			value = nvm
		case "NVM_DEFAULT":
			alias, _ := os.ReadFile(filepath.Join(nvm, "alias", "default")) // without one, the newest is used
			value = "v" + strings.TrimPrefix(strings.TrimSpace(string(alias)), "v")
		}
		unset = unset || value == ""
		return value
	}))
	if unset {
		return nil
	} else if !wild {
		return []string{head}
	}
	parent, prefix := filepath.Split(head)
	entries, _ := os.ReadDir(parent) // most places do not exist
	slices.SortStableFunc(entries, func(a, b os.DirEntry) int { return slices.Compare(numbers(b.Name()), numbers(a.Name())) })
	var dirs []string
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), prefix) {
			dirs = append(dirs, filepath.Join(parent, e.Name(), tail))
		}
	}
	return dirs
}

func numbers(s string) (out []int) {
	for digits := range strings.FieldsFuncSeq(s, func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.Atoi(digits) // too large sorts as largest
		out = append(out, n)
	}
	return out
}
