package deps_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testnpm"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/server/proc"
)

// A job makes the test binary do what "extlock run" does with this package.
type job struct {
	CacheDir string
	Env      []string
	Packages []extlock.Package
	Args     []string
	Tools    []extlock.Tool
}

func (j job) argv(tb testing.TB) []string {
	file := filepath.Join(tb.TempDir(), "job")
	check(tb, os.WriteFile(file, must(json.Marshal(j))(tb), 0o600))
	return []string{must(os.Executable())(tb), "run-job", file}
}

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "run-job" {
		fmt.Fprintln(os.Stderr, runJob(os.Args[2]))
		os.Exit(1)
	}
	status := m.Run()
	if registryDir != "" {
		if r, err := startRegistry(); err == nil {
			r.Close()
		}
		os.RemoveAll(registryDir)
	}
	os.Exit(status)
}

var (
	registryDir   string
	startRegistry = sync.OnceValues(func() (_ *testnpm.Registry, err error) {
		if registryDir, err = os.MkdirTemp("", "verdaccio"); err != nil {
			return nil, err
		}
		return testnpm.StartRegistry(registryDir)
	})
)

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func must[T any](v T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		check(tb, err)
		return v
	}
}

func options(tb testing.TB, env ...string) deps.Options {
	return deps.Options{CacheDir: filepath.Join(tb.TempDir(), "ca che é"), Env: append(testenv.Env(tb), env...)}
}

// cold returns the same options with an empty cache, as on another machine.
func cold(tb testing.TB, o deps.Options) deps.Options {
	o.CacheDir = tb.TempDir()
	return o
}

// lock resolves a request and returns its packages as read back from their lines.
func lock(tb testing.TB, o deps.Options, r deps.Request) (packages []extlock.Package) {
	tb.Helper()
	tree := must(deps.Resolve(tb.Context(), o, r))(tb)
	check(tb, json.Unmarshal(must(json.Marshal(tree.Packages))(tb), &packages))
	return packages
}

func names(packages []extlock.Package) string {
	var out []string
	for _, p := range packages {
		out = append(out, p.Name+"@"+p.Version)
	}
	return strings.Join(out, " ")
}

// output installs a tree, runs its program and returns what that prints.
func output(tb testing.TB, o deps.Options, packages []extlock.Package, bin string, args ...string) string {
	tb.Helper()
	dir := must(deps.Ensure(tb.Context(), o, packages))(tb)
	argv := must(deps.Command(tb.Context(), o, dir, packages, bin))(tb)
	env := deps.Environment(launch.Environment(o.Env, nil, nil), dir, argv)
	out, err := proc.Command(slices.Concat(argv, args), env, tb.TempDir()).CombinedOutput()
	if err != nil {
		tb.Fatalf("%v: %s", err, out)
	}
	return strings.TrimSpace(string(out))
}

func wantRefusal(tb testing.TB, err error, rule, mention string) {
	tb.Helper()
	if r, ok := errors.AsType[*extlock.Refusal](err); !ok || r.Rule != rule || !strings.Contains(err.Error(), mention) {
		tb.Errorf("got %v\nwant a %s refusal that mentions %q", err, rule, mention)
	}
}

func write(name, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o755))
}

// A tampering is an edit to a tree, and what its refusal must name.
type tampering struct {
	named string
	edit  func(in func(string) string) error
}

func put(name string) tampering {
	return tampering{name, func(in func(string) string) error { return write(in(name), "planted") }}
}

func remove(name string) tampering {
	return tampering{name, func(in func(string) string) error { return os.RemoveAll(in(name)) }}
}

// relink puts a link in place of something, to the very same content.
func relink(name string) tampering {
	return tampering{name, func(in func(string) string) error {
		aside := in("../aside")
		return errors.Join(os.RemoveAll(aside), os.Rename(in(name), aside), os.Symlink(aside, in(name)))
	}}
}

// refusesEdits makes each edit to a fresh tree, rebuilt with no registry.
func refusesEdits(t *testing.T, o deps.Options, packages []extlock.Package, edits ...tampering) {
	for _, e := range edits {
		dir := must(deps.Ensure(t.Context(), o, packages))(t)
		o.Offline = true
		check(t, e.edit(func(name string) string { return filepath.Join(dir, name) }))
		_, err := deps.Ensure(t.Context(), o, packages)
		wantRefusal(t, err, extlock.RuleIntegrity, e.named)
		check(t, os.RemoveAll(dir))
	}
}
