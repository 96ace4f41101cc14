package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

// A victim is a project and a home folder in which things go wrong.
type victim struct {
	t        *testing.T
	dir      string // holds project, home and tmp
	env      []string
	upstream *testserver.Repo
}

// got returns a function that gives v, or fails a test with err.
func got[T any](v T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return v
	}
}

// newVictim returns a project that has one skill from its upstream.
func newVictim(t *testing.T) *victim {
	v := emptyVictim(t)
	v.release("one")
	v.ok(v.add("base")...)
	return v
}

func emptyVictim(t *testing.T) *victim {
	v := &victim{t: t, dir: filepath.Join(t.TempDir(), "v"), upstream: testserver.NewRepo(t, t.TempDir())}
	v.env = append(testenv.Env(t), "HOME="+v.path("home"), "USERPROFILE="+v.path("home"), "TMPDIR="+v.path("tmp"),
		"HTTPS_PROXY=http://127.0.0.1:9", "EXTLOCK_ADVISORIES=off", "GOMAXPROCS=2")
	testserver.Files{"project/README": "", "home/README": "", "tmp/README": ""}.Write(t, v.dir)
	return v
}

func (v *victim) path(name string) string { return filepath.Join(v.dir, name) }

// release commits skills in which every file is new.
func (v *victim) release(version string) {
	files := testserver.Files{}
	for _, name := range []string{"base", "pdf", "a", "b", "c", "d"} {
		maps.Copy(files, smallSkill(name).Under(name))
	}
	for i := range 6 {
		files[fmt.Sprintf("pdf/docs/%d.md", i)] = strings.Repeat("Version "+version+".\n", 500)
	}
	v.upstream.Commit(files)
}

func (v *victim) add(name string) []string {
	return []string{"add", "git+" + v.upstream.URL() + "//" + name, "--host", "claude-code", "--host", "agents", "--yes"}
}

func (v *victim) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = v.path("project"), v.env
	return cmd
}

func (v *victim) ok(args ...string) {
	v.t.Helper()
	if out, err := v.command("extlock", args...).CombinedOutput(); err != nil {
		v.t.Fatalf("extlock %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}

func (v *victim) project() testserver.Files { return got(filesIn(v.path("project"), true))(v.t) }

// save returns a function that takes everything back to how it is now.
func (v *victim) save() func() {
	saved := filepath.Join(v.t.TempDir(), "saved")
	got(0, os.CopyFS(saved, os.DirFS(v.dir)))(v.t)
	return func() {
		got(0, os.RemoveAll(v.dir))(v.t)
		got(0, os.CopyFS(v.dir, os.DirFS(saved)))(v.t)
	}
}
