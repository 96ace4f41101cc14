package store

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/extlock/extlock/internal/tree"
)

const (
	before = "a/SKILL.md=old a/made=by use gone/f=edited lock=old "
	after  = "a/SKILL.md=new a/made=by use b/c/SKILL.md=new lock=new "
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t *testing.T, dir string) string {
	t.Helper()
	var out strings.Builder
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		fmt.Fprintf(&out, "%s=%s ", name, data)
		return err
	}))
	return out.String()
}

// staged returns a transaction that would take a new scope from before to after.
func staged(t *testing.T) (*Tx, string) {
	t.Helper()
	dir := Real(t.TempDir())
	for name, content := range map[string]string{"a/SKILL.md": "old", "a/made": "by use", "gone/f": "edited", "lock": "old"} {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	tx, err := Store{State: t.TempDir()}.Begin(t.Context(), dir, nil)
	check(t, err)
	files := tree.New([]tree.Entry{tree.Bytes("SKILL.md", []byte("new"))})
	check(t, tx.PutTree(Place{dir, "a"}, files, Replace{Carry: []string{"made"}}))
	check(t, tx.Remove(Place{dir, "gone"}, Replace{Keep: "edited"}))
	check(t, tx.PutFile(Place{dir, "lock"}, []byte("new"), 0o666, Replace{}))
	check(t, tx.PutTree(Place{dir, "b/c"}, files, Replace{}))
	return tx, dir
}

// nextRun drops a transaction as a kill would, and starts another.
func nextRun(t *testing.T, tx *Tx) {
	t.Helper()
	tx.release()
	next, err := tx.store.Begin(t.Context(), tx.dir, nil)
	check(t, err)
	next.Close()
	if tx.store.Busy(tx.dir) {
		t.Error("the journal is still there")
	}
}

func TestAKillBeforeTheCommitLeavesTheOldState(t *testing.T) {
	tx, dir := staged(t)
	nextRun(t, tx)
	if got := contents(t, dir); got != before {
		t.Errorf("got %s", got)
	}
}

func TestAKillAtAnyRenameIsFinished(t *testing.T) {
	for done := range 5 {
		for _, halfway := range []bool{false, true} {
			tx, dir := staged(t)
			check(t, tx.record(applying))
			root, steps := tx.roots[dir], tx.journal.Steps
			for _, s := range steps[:done] {
				check(t, s.apply(root))
			}
			if halfway && done < 3 {
				check(t, root.Rename(steps[done].Rel, steps[done].replaced()))
			}
			nextRun(t, tx)
			if got := contents(t, dir); got != after {
				t.Errorf("after %d steps (halfway: %t): got %s", done, halfway, got)
			}
			if kept := contents(t, tx.store.State); !strings.Contains(kept, "gone/f=edited") {
				t.Errorf("after %d steps, the edited file was lost", done)
			}
		}
	}
}

func TestAStepThatFailsTakesTheOthersBack(t *testing.T) {
	tx, dir := staged(t)
	defer tx.Close()
	check(t, os.WriteFile(filepath.Join(dir, "b"), []byte("in the way"), 0o666))
	if _, err := tx.Commit(); err == nil || !strings.Contains(err.Error(), filepath.Join("b", "c")) {
		t.Errorf("got %v", err)
	}
	check(t, os.Remove(filepath.Join(dir, "b")))
	if got := contents(t, dir); got != before {
		t.Errorf("got %s", got)
	}
}
