package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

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
	seen := func(name string, except ...string) Seen {
		found, err := look(filepath.Join(dir, name), except)
		check(t, err)
		return found
	}
	check(t, tx.PutTree(Place{dir, "a"}, files, Replace{Was: seen("a", "made"), Carry: []string{"made"}}))
	check(t, tx.Remove(Place{dir, "gone"}, Replace{Was: seen("gone"), Keep: "edited"}))
	check(t, tx.PutFile(Place{dir, "lock"}, []byte("new"), 0o666, Replace{Was: SeenFile([]byte("old"))}))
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

// A save is another program's write, and where it has to be found afterwards.
type save struct {
	name   string
	atomic bool // by a rename, as editors and hosts do it
}

func (s save) make(t *testing.T, dir string) {
	t.Helper()
	path := filepath.Join(dir, s.name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	if !s.atomic {
		check(t, os.WriteFile(path, []byte("theirs"), 0o666))
		return
	}
	check(t, os.WriteFile(path+".tmp", []byte("theirs"), 0o666))
	check(t, os.Rename(path+".tmp", path))
}

var saves = []save{
	{"a/SKILL.md", false}, {"a/mine", false}, {"a/.git/HEAD", false}, {"gone/more", false},
	{"lock", false}, {"lock", true}, {"b/c/SKILL.md", false},
}

func TestAWriteBeforeTheCommitStopsIt(t *testing.T) {
	for _, s := range saves {
		tx, dir := staged(t)
		s.make(t, dir)
		_, err := tx.Commit()
		tx.Close()
		if _, changed := errors.AsType[*ChangedError](err); !changed {
			t.Errorf("%v: got %v", s, err)
		}
		if got := contents(t, dir); !strings.Contains(got, s.name+"=theirs") || strings.Contains(got, "new") {
			t.Errorf("%v: got %s", s, got)
		}
	}
}

// The write comes after the look, and before the step's own renames.
func TestAWriteDuringTheCommitIsKept(t *testing.T) {
	for _, s := range saves {
		tx, dir := staged(t)
		check(t, tx.record(applying))
		s.make(t, dir)
		var err error
		for _, step := range tx.journal.Steps {
			if err == nil {
				err = step.apply(tx.roots[dir])
			}
		}
		if _, changed := errors.AsType[*ChangedError](err); !changed {
			t.Fatalf("%v: got %v", s, err)
		}
		nextRun(t, tx)
		if got := contents(t, dir); !strings.Contains(got, s.name+"=theirs") || strings.Contains(got, "new") {
			t.Errorf("%v: got %s", s, got)
		}
	}
}

func TestRecoveryKeepsWhatWasWrittenSince(t *testing.T) {
	for _, version := range []int{0, journalVersion} {
		for done := range 5 {
			for _, s := range saves {
				tx, dir := staged(t)
				check(t, tx.record(applying))
				for _, step := range tx.journal.Steps[:done] {
					check(t, step.apply(tx.roots[dir]))
				}
				if version == 0 {
					asFirstRelease(t, tx)
				}
				s.make(t, dir)
				nextRun(t, tx)
				if got := contents(t, dir); !strings.Contains(got, s.name+"=theirs") {
					t.Errorf("version %d, after %d steps, %v: got %s", version, done, s, got)
				}
				if all := contents(t, dir) + contents(t, tx.store.State); !strings.Contains(all, "made=by use") ||
					!strings.Contains(all, "f=edited") {
					t.Errorf("version %d, after %d steps, %v: something is lost: %s", version, done, s, all)
				}
				if told := tx.store.TakeMessages(dir); len(told) != 1 || tx.store.TakeMessages(dir) != nil {
					t.Errorf("version %d, after %d steps, %v: told %q", version, done, s, told)
				}
			}
		}
	}
}

// asFirstRelease writes the journal without what its steps expect, an hour ago.
func asFirstRelease(t *testing.T, tx *Tx) {
	t.Helper()
	old := tx.journal
	old.Version, old.Steps = 0, slices.Clone(old.Steps)
	for i := range old.Steps {
		old.Steps[i].Was, old.Steps[i].Now = Seen{}, Seen{}
	}
	check(t, writeJSON(tx.store.journalFile(tx.dir), old))
	then := time.Now().Add(-time.Hour)
	for _, s := range append(stamps(tx.dir), stamp{path: tx.store.journalFile(tx.dir)}) {
		check(t, os.Chtimes(s.path, then, then))
	}
}

func TestAKillWithinASwapIsSettled(t *testing.T) {
	for reached := range 3 {
		tx, dir := staged(t)
		check(t, tx.record(applying))
		root, s := tx.roots[dir], tx.journal.Steps[2]
		check(t, root.Link(s.staged(), s.staged()+swapSuffix))
		if reached > 0 {
			if err := renameAt(root, s.staged()+swapSuffix, s.Rel, exchange); errors.Is(err, errors.ErrUnsupported) {
				t.Skip("the file system cannot exchange two names")
			}
		}
		if reached > 1 {
			check(t, root.Remove(s.staged()))
		}
		nextRun(t, tx)
		if got := contents(t, dir); got != after {
			t.Errorf("at %d: got %s", reached, got)
		}
	}
}
