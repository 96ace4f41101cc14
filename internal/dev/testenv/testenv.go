// Package testenv finds the programs and data that tests need. What is absent
// skips the test with a reason, except in CI, where it fails the test.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// CI reports whether tests may not skip.
func CI() bool { return os.Getenv("CI") != "" }

// Lacks skips the test, or fails it in CI.
func Lacks(tb testing.TB, format string, args ...any) {
	tb.Helper()
	if CI() {
		tb.Fatalf(format, args...)
	}
	tb.Skipf(format, args...)
}

// Root returns the folder that holds go.mod.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Program returns the path of a program on PATH.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Lacks(tb, "needs %s on PATH (.ci/run installs it)", name)
	}
	return path
}

// Agent returns the path of a real agent in the folder in EXTLOCK_TEST_AGENTS.
// One on PATH will not do, since it may be the one that a person works with.
func Agent(tb testing.TB, name string) string {
	tb.Helper()
	dir := os.Getenv("EXTLOCK_TEST_AGENTS")
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil || dir == "" {
		Lacks(tb, "needs %s in $EXTLOCK_TEST_AGENTS (.ci/run installs it)", name)
	}
	return path
}

// Shared returns a path inside the test data that lies beside the checkout.
func Shared(tb testing.TB, elem ...string) string {
	tb.Helper()
	path := filepath.Join(append([]string{Root(), "..", "shared"}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		Lacks(tb, "needs the shared test data: %v", err)
	}
	return path
}

// Package returns the tarball of a real npm package, named as "npm pack" names
// it, from the folder in EXTLOCK_TEST_PACKAGES.
func Package(tb testing.TB, tarball string) string {
	tb.Helper()
	dir := os.Getenv("EXTLOCK_TEST_PACKAGES")
	path := filepath.Join(dir, tarball)
	if _, err := os.Stat(path); err != nil || dir == "" {
		Lacks(tb, "needs %s in $EXTLOCK_TEST_PACKAGES (.ci/run packs it)", tarball)
	}
	return path
}

// Env returns a scrubbed environment with a new, empty home folder.
func Env(tb testing.TB) []string {
	tb.Helper()
	home := tb.TempDir()
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "USERPROFILE=" + home, "TMPDIR=" + tb.TempDir(),
		"GIT_CONFIG_NOSYSTEM=1", "DO_NOT_TRACK=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}
