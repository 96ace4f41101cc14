package lockfile_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/mod/sumdb/dirhash"
	"pgregory.net/rapid"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/lockfile"
)

func Example() {
	skill := fstest.MapFS{"SKILL.md": {Data: []byte("Count words.\n")}}
	table, _ := lockfile.Hash(skill, extlock.Limits{})
	entry := lockfile.Entry{Name: "count", Files: table}

	skill["run.sh"] = &fstest.MapFile{Data: []byte("wc -w\n")}
	changes, _, _ := entry.Drift(skill, lockfile.DriftOptions{})
	fmt.Println(changes[0].Type, changes[0].Path)
	// Output: added run.sh
}

type failer interface{ Fatal(args ...any) }

func must[T any](v T, err error) func(failer) T {
	return func(t failer) T {
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func hash(t failer, files fstest.MapFS) lockfile.Table {
	return must(lockfile.Hash(files, extlock.Limits{}))(t)
}

func file(content string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(content)} }

func withMode(content string, mode fs.FileMode) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(content), Mode: mode}
}

// No folder shares a name with a file, and the names sort on both sides of "/".
var (
	paths = rapid.StringMatching(`(d(-1|0)?/){0,2}[f é][f.\-0 ]{0,2}`)
	trees = rapid.Map(rapid.MapOfN(paths, rapid.Custom(func(t *rapid.T) *fstest.MapFile {
		return withMode(rapid.StringMatching(`[a\n\r]{1,4}`).Draw(t, "content"),
			rapid.SampledFrom([]fs.FileMode{0o644, 0o755, fs.ModeSymlink}).Draw(t, "mode"))
	}), 1, 8), func(m map[string]*fstest.MapFile) fstest.MapFS { return m })
)

func TestFingerprintIsDirhash(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		files := trees.Draw(t, "files")
		var names []string
		for name, f := range files {
			if f.Mode == fs.ModeSymlink {
				name += "/"
			}
			names = append(names, name)
		}
		want := must(dirhash.Hash1(names, func(name string) (io.ReadCloser, error) {
			return io.NopCloser(bytes.NewReader(files[strings.TrimSuffix(name, "/")].Data)), nil
		}))(t)
		if got := hash(t, files).Fingerprint(); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestAnyOneChangeIsSeen(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		before := trees.Draw(t, "files")
		after := maps.Clone(before)
		name := rapid.SampledFrom(slices.Sorted(maps.Keys(before))).Draw(t, "name")
		f, onlyMode := *before[name], false
		switch rapid.IntRange(0, 5).Draw(t, "change") {
		case 0:
			delete(after, name)
		case 1:
			after[name+"x"] = &f
			delete(after, name)
		case 2:
			name += "x"
			after[name] = file("")
		case 3:
			after[name] = withMode(string(f.Data)+rapid.SampledFrom([]string{"b", "\n", "\r"}).Draw(t, "more"), f.Mode)
		case 4:
			after[name] = withMode(string(f.Data), f.Mode&fs.ModeSymlink^fs.ModeSymlink)
		case 5:
			after[name], onlyMode = withMode(string(f.Data), f.Mode.Perm()^0o111), f.Mode != fs.ModeSymlink
		}
		old, now := hash(t, before), hash(t, after)
		if slices.Equal(old, now) || (old.Fingerprint() == now.Fingerprint()) != onlyMode {
			t.Fatalf("%v became %v", old, now)
		}
		changes, _, err := lockfile.Entry{Files: old}.Drift(after, lockfile.DriftOptions{})
		names := func(c extlock.Change) bool { return c.Path == name }
		if err != nil || !slices.ContainsFunc(changes, names) || !slices.ContainsFunc(old.Diff(now), names) {
			t.Fatalf("%q is not among %v (%v)", name, changes, err)
		}
	})
}

var entries = rapid.Custom(func(t *rapid.T) lockfile.Entry {
	text := rapid.OneOf(rapid.StringN(1, 8, -1),
		rapid.SampledFrom([]string{`"`, `'"`, `\`, "\n[end]\n", "<<<<<<< a", "\u202e", "\U000e0041"}))
	e := lockfile.Entry{
		Key:   extlock.Key{Kind: extlock.Skill, Root: "project", Path: paths.Draw(t, "path")},
		Name:  text.Draw(t, "name"),
		Files: hash(t, trees.Draw(t, "files")),
	}
	if rapid.Bool().Draw(t, "sourced") {
		e.Reference, e.Definition, e.Coverage = text.Draw(t, "reference"), text.Draw(t, "definition"), lockfile.CoverageFull
		e.Pin = extlock.Pin{Type: extlock.SourceGit, Source: text.Draw(t, "source"), Revision: text.Draw(t, "revision")}
		e.Signers = []extlock.Signer{{Identity: text.Draw(t, "signer")}}
		e.Waived = []extlock.Finding{{Rule: text.Draw(t, "rule"), Severity: extlock.High}}
		e.Capabilities = []extlock.Capability{extlock.Capability(text.Draw(t, "capability"))}
		e.Servers = map[string]lockfile.Code{text.Draw(t, "server"): {Image: "example.com/a@sha256:" + strings.Repeat("a", 64)}}
	}
	return e
})

func lockOf(entries ...lockfile.Entry) *lockfile.Lock {
	lock := new(lockfile.Lock)
	for _, e := range entries {
		lock.Set(e)
	}
	return lock
}

func TestRoundTrip(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		list := rapid.SliceOfNDistinct(entries, 0, 4, func(e lockfile.Entry) extlock.Key { return e.Key }).Draw(t, "entries")
		lock := lockOf(list...)
		data := must(lock.Bytes())(t)
		if other := must(lockOf(rapid.Permutation(list).Draw(t, "order")...).Bytes())(t); !bytes.Equal(data, other) {
			t.Fatal("the bytes depend on the order of entries")
		}
		saved := append([]byte("\ufeff"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...)
		for _, form := range [][]byte{data, saved} {
			if got := must(lockfile.Parse(form))(t); !reflect.DeepEqual(got.Entries(), lock.Entries()) {
				t.Fatalf("got %+v from\n%s", got.Entries(), form)
			}
		}
	})
}

func named(t failer, name, content string) lockfile.Entry {
	return lockfile.Entry{Key: extlock.Key{Kind: extlock.Skill, Root: "project", Path: "s/" + name}, Name: name,
		Files: hash(t, fstest.MapFS{"SKILL.md": file(content), "z": file("")})}
}

func text(t failer, entries ...lockfile.Entry) string {
	return string(must(lockOf(entries...).Bytes())(t))
}

func TestEveryTruncationIsRefused(t *testing.T) {
	whole := text(t, named(t, "a", "1"), named(t, "b", "2"))
	for n := range len(whole) - 1 {
		if _, err := lockfile.Parse([]byte(whole[:n])); err == nil {
			t.Fatalf("parsed:\n%s", whole[:n])
		}
	}
}

func TestParseNamesTheCause(t *testing.T) {
	good := text(t, named(t, "a", "1"), named(t, "b", "2"))
	for want, edit := range map[string][2]string{
		"version 3":                              {"version = 1", "version = 3\n[new]\nsyntax = ?"},
		"version = 1":                            {"version = 1", ""},
		"line 6: extension.na":                   {`name = "a"`, `nam = "a"`},
		"line 6":                                 {`name = "a"`, `name = 1`},
		"line 2: the value is of the wrong type": {"version = 1", `version = "1"`},
		"two entries":                            {"s/b", "s/a"},
		"inside its root":                        {"s/a", "../a"},
		"stay inside":                            {" z\"", " z/../../x\""},
		"out of order":                           {" z\"", " A\""},
		"its files give":                         {" z\"", " y\""},
		"SHA256 MODE PATH":                       {" 644 z", " 4755 z"},
		"conflict markers":                       {"[end]", "=======\n[end]"},
		"a pin needs":                            {`name = "a"`, "name = \"a\"\npin = { path = \"x\" }"},
		"REPOSITORY@sha256":                      {`name = "a"`, "name = \"a\"\nimage = \"example.com/a:latest\""},
	} {
		if _, err := lockfile.Parse([]byte(strings.Replace(good, edit[0], edit[1], 1))); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMend(t *testing.T) {
	ours, theirs := text(t, named(t, "a", "1"), named(t, "both", "1")), text(t, named(t, "b", "1"), named(t, "both", "2"))
	lock, conflicts, err := lockfile.Mend([]byte("<<<<<<< ours\n" + ours + "||||||| base\n" +
		text(t) + "=======\n" + theirs + ">>>>>>> theirs\n"))
	if err != nil || text(t, lock.Entries()...) != text(t, named(t, "a", "1"), named(t, "b", "1")) {
		t.Fatalf("got %v, %v", lock.Entries(), err)
	}
	if len(conflicts) != 1 || !conflicts[0].Ours.Equal(named(t, "both", "1")) || !conflicts[0].Theirs.Equal(named(t, "both", "2")) {
		t.Errorf("conflicts: %v", conflicts)
	}
	if _, _, err := lockfile.Mend([]byte("<<<<<<< ours\n" + ours)); !errors.Is(err, lockfile.ErrConflict) {
		t.Errorf("half a conflict gave %v", err)
	}
}

func TestCompare(t *testing.T) {
	const dsStore = "\x00\x00\x00\x01Bud1"
	locked := fstest.MapFS{
		"a.md": file("1\n2\n"), "dos.md": file("1\r\n2\r\n"), "run": withMode("#!/usr/bin/env bash\n", 0o755), "bin/x": file("x"),
		"l": withMode("a.md", fs.ModeSymlink), "lib/m.py": file(""), "old/.DS_Store": file(dsStore), "blob": file("\x00\n"),
	}
	entry := lockfile.Entry{Key: extlock.Key{Kind: extlock.Plugin}, Files: hash(t, locked)}
	for _, c := range []struct {
		path          string
		file          *fstest.MapFile
		unix, windows string // the change, with "!" where it can alter what runs
	}{
		{"a.md", file("1\r\n2\r\n"), "line-endings", "line-endings"},
		{"dos.md", file("1\n2\n"), "line-endings", "line-endings"},
		{"a.md", file("1\r\n2\n"), "modified", "modified"},
		{"blob", file("\x00\r\n"), "modified", "modified"},
		{"run", withMode("#!/usr/bin/env bash\r\n", 0o755), "line-endings!", "line-endings"},
		{"run", file("#!/usr/bin/env bash\n"), "mode", ""},
		{"bin/x", withMode("x", 0o755), "mode!", ""},
		{"l", file("a.md"), "mode", "mode"},
		{"l", file("1\n2\n"), "modified", "modified"},
		{"l", withMode("dos.md", fs.ModeSymlink), "modified", "modified"},
		{"a.md", withMode("", fs.ModeNamedPipe), "modified", "modified"},
		{"x/.DS_Store", file(dsStore), "litter", "litter"},
		{"old/.DS_Store", file(dsStore + "x"), "modified", "modified"},
		{".DS_Store", file("echo\n"), "added", "added"},
		{".DS_Store", file(dsStore + strings.Repeat("x", 1<<20)), "added", "added"},
		{"desktop.ini", file("\xff\xfe[\x00a\x00]\x00\r\x00\n\x00"), "litter", "litter"},
		{"desktop.ini", file("[a]\necho hello\n"), "added", "added"},
		{".clawhub/origin.json", file(`{"slug":"a","registry":"r"}`), "litter", "litter"},
		{".clawhub/origin.json", file(`{"hooks":{}}`), "added", "added"},
		{"lib/__pycache__/m.cpython-312.pyc", file("x"), "litter!", "litter!"},
		{"lib/__pycache__/other.cpython-312.pyc", file("x"), "added", "added"},
		{"lib/m.pyc", file("x"), "added", "added"},
	} {
		disk := maps.Clone(locked)
		disk[c.path] = c.file
		for windows, want := range map[bool]string{false: c.unix, true: c.windows} {
			changes, _, err := entry.Drift(disk, lockfile.DriftOptions{Windows: windows})
			got := ""
			for _, change := range changes {
				got += string(change.Type)
				if change.Runs {
					got += "!"
				}
			}
			if err != nil || got != want {
				t.Errorf("%s as %.30q (Windows: %t): got %q, %v, want %q", c.path, c.file.Data, windows, got, err, want)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(text(f, named(f, "a", "1"))))
	f.Add([]byte("<<<<<<< a\n" + text(f) + "=======\n" + text(f, named(f, "a", "1")) + ">>>>>>> b\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		lock, _, err := lockfile.Mend(data)
		if err != nil {
			return
		}
		once := must(lock.Bytes())(t)
		if twice := must(must(lockfile.Parse(once))(t).Bytes())(t); !bytes.Equal(once, twice) {
			t.Errorf("wrote\n%s\nand then\n%s", once, twice)
		}
	})
}

func TestBytesRefusesWhatWouldNotReadBack(t *testing.T) {
	for want, spoil := range map[string]func(*lockfile.Entry){
		"unknown mode":   func(e *lockfile.Entry) { e.Files[0].Mode = "" },
		"without a name": func(e *lockfile.Entry) { e.Servers = map[string]lockfile.Code{"": {}} },
		"plain name":     func(e *lockfile.Entry) { e.Key.Root = "project/s" },
		"not UTF-8":      func(e *lockfile.Entry) { e.Key.Item = "a\xff" },
	} {
		e := named(t, "a", "1")
		spoil(&e)
		if _, err := lockOf(e).Bytes(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestANameWithANewlineCannotPassForTwoFiles(t *testing.T) {
	one := hash(t, fstest.MapFS{fmt.Sprintf("a\n%x  b", sha256.Sum256([]byte("2"))): file("1")})
	if two := hash(t, fstest.MapFS{"a": file("1"), "b": file("2")}); one.Fingerprint() == two.Fingerprint() {
		t.Errorf("both are %s", one.Fingerprint())
	}
}

func TestCompareNamesAChangeOfEncoding(t *testing.T) {
	entry := lockfile.Entry{Files: hash(t, fstest.MapFS{"a.md": file("a\n")})}
	for content, same := range map[string]bool{
		"\ufeffa\n": true, "\ufeffa\r\n": true, "\xff\xfea\x00\r\x00\n\x00": true, "\ufeffb\n": false, "": false,
	} {
		changes, _, err := entry.Drift(fstest.MapFS{"a.md": file(content)}, lockfile.DriftOptions{})
		if err != nil || len(changes) != 1 || changes[0].Type != extlock.Modified ||
			strings.Contains(changes[0].Detail, "same text") != same {
			t.Errorf("%q: got %v, %v", content, changes, err)
		}
	}
}

func TestLookalike(t *testing.T) {
	locked := named(t, "caf\u00e9", "1")
	for name, want := range map[string]bool{"CAF\u00c9": true, "cafe\u0301": true, "cafe": false, "caf\u00e9": false} {
		if key, ok := lockOf(locked).Lookalike(named(t, name, "1").Key); ok != want || ok && key != locked.Key {
			t.Errorf("%+q: got %v, %t", name, key, ok)
		}
	}
	// It follows the changes that come after the first question.
	lock, kelvin, asked := lockOf(locked), named(t, "\u212a\u017f", "1"), named(t, "kS", "1").Key
	_, before := lock.Lookalike(asked)
	lock.Set(kelvin)
	_, set := lock.Lookalike(asked)
	lock.Delete(kelvin.Key)
	if _, deleted := lock.Lookalike(asked); before || !set || deleted {
		t.Errorf("before: %t, once set: %t, once deleted: %t", before, set, deleted)
	}
}
