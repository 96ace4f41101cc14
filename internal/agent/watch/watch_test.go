package watch

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

type fixture struct {
	*testing.T
	*Watcher
	root    string
	targets Targets
	marks   int
}

func newFixture(t *testing.T) *fixture {
	root, err := filepath.EvalSymlinks(t.TempDir())
	f := &fixture{T: t, Watcher: New(), root: root}
	f.check(err)
	t.Cleanup(f.Close)
	f.targets = Targets{Trees: []string{f.path("a/tree")}, Anchors: []string{root}, Limit: 100}
	f.write("marks/0")
	f.targets.Trees = append(f.targets.Trees, f.path("marks"))
	return f
}

func (f *fixture) path(name string) string { return filepath.Join(f.root, name) }

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(name string) {
	f.check(os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
	f.check(os.WriteFile(f.path(name), []byte("x"), 0o666))
}

func (f *fixture) link(name, target string) {
	if err := os.Symlink(f.path(target), f.path(name)); err != nil {
		f.Skip(err)
	}
}

func (f *fixture) next() Batch {
	f.Helper()
	select {
	case <-f.Ready():
	case <-time.After(30 * time.Second):
		f.Fatal("no batch came")
	}
	return f.Take()
}

// drain reports whether any batch so far touches name. Events keep their
// order, so once a new mark is seen there are no more to come.
func (f *fixture) drain(name string) (touched bool) {
	f.Helper()
	f.marks++
	mark := filepath.Join("marks", strconv.Itoa(f.marks))
	f.write(mark)
	for {
		b := f.next()
		touched = touched || b.Touches(f.path(name))
		if b.paths[f.path(mark)] {
			return touched
		}
	}
}

// want checks whether a write is noticed, once the watches have caught up.
func (f *fixture) want(noticed bool, name string) {
	f.Helper()
	f.Set(f.targets)
	f.drain(name)
	f.write(name)
	if f.drain(name) != noticed {
		f.Errorf("a write to %s: noticed is %v", name, !noticed)
	}
}

func TestTree(t *testing.T) {
	f := newFixture(t)
	f.want(false, "other/file")
	f.want(true, "a/tree/x/y/file")
	f.want(true, "a/tree/x/y/file")
	f.want(false, "a/beside")

	// The old watches go with the folders that were moved.
	f.check(os.Rename(f.path("a"), f.path("b")))
	f.write("a/tree/x/y/file")
	f.want(true, "a/tree/x/y/file")
	f.want(false, "b/tree/x/y/file")
	f.check(os.Rename(f.path("a/tree/x"), f.path("a/tree/z")))
	f.want(true, "a/tree/z/y/file")

	f.targets.Skip = []string{f.path("a/tree/z/y"), f.path("a/tree/log")}
	f.want(false, "a/tree/z/y/file")
	f.want(false, "a/tree/log")
}

func TestLinks(t *testing.T) {
	f := newFixture(t)
	f.write("a/tree/file")
	f.link("a/tree/later", "far/away")
	f.link("a/tree/loop", "a/tree/loop")
	f.link("a/tree/self", "a/tree")
	f.link("a/tree/home", ".")
	f.want(true, "far/away/x/file")
	f.want(true, "far/away/x/file")
	f.want(false, "far/beside")
}

func TestTreeAroundAnAnchor(t *testing.T) {
	f := newFixture(t)
	f.write("a/tree/project/file")
	f.targets.Anchors = append(f.targets.Anchors, f.path("a/tree/project"))
	f.want(true, "a/tree/new")
	f.want(true, "a/tree/project/file")
}

func TestFilesAndFolders(t *testing.T) {
	f := newFixture(t)
	f.write("src/file")
	f.targets.Files, f.targets.Folders = []string{f.path("etc/settings")}, []string{f.path("src")}
	f.want(true, "etc/settings")
	f.want(true, "etc/settings")
	f.want(false, "etc/other")
	f.want(false, "src/new")
	f.want(true, "src/folder/file")
}

func TestWhatWasNotWatchedCountsAsChanged(t *testing.T) {
	f := newFixture(t)
	f.write("a/tree/file")
	f.Set(f.targets)
	if !f.Take().Touches(f.path("a/tree/file")) {
		t.Error("a new watch is no change")
	}
	f.Set(f.targets)
	if !f.Take().Empty() {
		t.Error("the same watches are a change, so a caller would never rest")
	}
}

func TestTreePastTheLimit(t *testing.T) {
	f := newFixture(t)
	f.write("a/tree/1/2/3/file")
	f.targets.Limit = 2
	f.Set(f.targets)
	if w := f.Take().Warnings; len(w) != 1 || !strings.Contains(w[0], "limits.entries") {
		t.Errorf("warnings: %q", w)
	}
	for b := (Batch{}); !b.Touches(f.path("a/tree/1/2/3/file")); {
		b = f.next() // from the timer
	}
}

func TestSearch(t *testing.T) {
	f := newFixture(t)
	f.write("repo/old/file")
	f.targets.Search = Search{Root: f.path("repo"), Folders: []string{".", "old"}, Names: []string{".host"},
		Enter: func(rel string) bool { return filepath.Base(rel) != "vendor" }}
	f.want(false, "repo/new/deep/file")
	f.check(os.RemoveAll(f.path("repo/old")))
	if f.drain("repo") {
		t.Error("a folder that went was reported")
	}
	// No new targets are set, so the watcher has to have followed the folders by itself.
	for _, step := range []struct {
		name    string
		noticed bool
	}{
		{"repo/new/deep/.host/file", true},
		{"repo/all/at/once/.host/file", true},
		{"repo/old/file", false},
		{"repo/old/.host", true},
		{"repo/new/vendor/.host", false},
	} {
		if f.write(step.name); f.drain(step.name) != step.noticed {
			t.Errorf("a write to %s: noticed is %v", step.name, !step.noticed)
		}
	}
	f.write("outside/inner/.host")
	f.check(os.Rename(f.path("outside"), f.path("repo/moved")))
	if !f.drain("repo/moved/inner/.host") {
		t.Error("a name in a folder that was moved in was not noticed")
	}
}

func TestSearchPastTheLimit(t *testing.T) {
	f := newFixture(t)
	f.write("repo/file")
	f.targets.Limit = 3
	f.targets.Search = Search{Root: f.path("repo"), Folders: []string{"."}, Enter: func(string) bool { return true }}
	f.want(false, "repo/a/b/file")
	if f.write("repo/c/file"); !f.drain("repo/c") {
		t.Error("a folder that is not followed was not reported")
	}
}
