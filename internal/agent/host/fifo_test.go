//go:build unix

package host

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/extlock/extlock/internal/dev/testenv"
)

func fifo(t *testing.T, name string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mkfifo(name, 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestFIFOIsAProblem(t *testing.T) {
	env := setUp(t, "-- project/.claude/skills/kit/.claude-plugin/plugin.json --\n{}")
	want := []string{".claude/skills/a/SKILL.md", ".claude/skills/kit/.mcp.json", ".mcp.json", "AGENTS.md"}
	for _, name := range append(want, ".agents/skills", ".claude/skills/kit/skills") {
		fifo(t, filepath.Join(env.Project, name))
	}
	var got []string
	for _, p := range inventory(t, env).Problems {
		rel, _ := below(env.Project, p.Path)
		got = append(got, rel)
	}
	same(t, got, want)
}

// A hang here ends in the test's time limit.
func TestNoFileOrFolderCanHangIt(t *testing.T) {
	for _, sample := range testenv.Samples(t) {
		home, project := testenv.Sample(t, sample)
		var names []string
		_ = filepath.WalkDir(filepath.Dir(home), func(name string, _ os.DirEntry, _ error) error {
			names = append(names, name)
			return nil
		})
		slices.Reverse(names)
		for _, name := range names[:len(names)-1] {
			if err := os.Rename(name, name+"~"); err != nil {
				t.Fatal(err)
			}
			for _, replace := range []func(){func() { fifo(t, name) }, func() { _ = os.Symlink(filepath.Base(name), name) }} {
				replace()
				Open(envFor(home, project)).Inventory()
				if err := os.Remove(name); err != nil {
					t.Fatal(err)
				}
			}
			if err := os.Rename(name+"~", name); err != nil {
				t.Fatal(err)
			}
		}
	}
}
