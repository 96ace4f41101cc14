package launch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/extlock/extlock/internal/source/gitcmd"
)

// ErrInCache is for a program that was fetched for one call.
var ErrInCache = errors.New("a host would lose extlock when that cache is cleared; install it for good first, " +
	"with npm install --global, uv tool install or pipx install")

// Self returns an absolute path of this very binary that will still lead to
// extlock after an upgrade. It is never that of npm's launcher, which needs Node.
func Self(env []string) (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	link, _ := gitcmd.LookPath(env, "extlock") // there may be none
	return lasting(program, link, IsSelf)
}

// lasting chooses among the program's own path, its name on PATH, and the links that package managers keep.
func lasting(program, onPath string, isSelf func(string) bool) (string, error) {
	if inCache(program) {
		return program, fmt.Errorf("this program is %s, and %w", program, ErrInCache)
	}
	for _, path := range []string{withoutVersion(onPath), withoutVersion(program)} {
		if isSelf(path) && isNamed(path) {
			return path, nil
		}
	}
	if !isNamed(program) {
		return program, fmt.Errorf("this program is %s; rename it to extlock, so that its entries can be found again", program)
	}
	return program, nil
}

func isNamed(path string) bool {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe") == "extlock"
}

// inCache reports whether npx, pnpm dlx, bunx, uvx or pipx run has fetched a program for one call.
func inCache(path string) bool {
	caches := regexp.MustCompile(`/(_npx|pnpm/dlx|bunx-[^/]+|archive-v\d+|environments-v\d+|(?i:\.?caches?/pipx|pipx/\.?cache))/`)
	return caches.MatchString(filepath.ToSlash(path))
}

// withoutVersion returns the link that Homebrew or pnpm keeps to a folder whose name changes with each release.
func withoutVersion(path string) string {
	path = filepath.ToSlash(path)
	path = regexp.MustCompile(`/Cellar/(extlock)/[^/]+/`).ReplaceAllString(path, "/opt/$1/")
	path = regexp.MustCompile(`/\.pnpm/@extlock\+[^/]+/`).ReplaceAllString(path, "/.pnpm/")
	return filepath.FromSlash(path)
}

// IsSelf reports whether path is this very program.
func IsSelf(path string) bool {
	own, _ := os.Executable()
	a, errA := os.Stat(own)
	b, errB := os.Stat(path)
	return errA == nil && errB == nil && os.SameFile(a, b)
}
