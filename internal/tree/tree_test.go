package tree

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/extlock/extlock"
)

// build makes a tree from "PATH" and "PATH -> TARGET". A file holds its own path.
func build(specs ...string) *Tree {
	var entries []Entry
	for _, spec := range specs {
		if name, target, ok := strings.Cut(spec, " -> "); ok {
			entries = append(entries, Entry{Path: name, Link: target})
		} else {
			entries = append(entries, Bytes(spec, []byte(spec)))
		}
	}
	return New(entries)
}

// describe is the reverse of build, with "=CONTENT" where a file holds another path.
func describe(t *testing.T, tree *Tree) string {
	t.Helper()
	var specs []string
	for _, e := range tree.Entries() {
		spec := e.Path + " -> " + e.Link
		if e.Link == "" {
			content, err := e.ReadAll()
			if err != nil {
				t.Fatal(err)
			}
			spec = strings.TrimSuffix(e.Path+"="+string(content), "="+e.Path)
		}
		specs = append(specs, spec)
	}
	return strings.Join(specs, ", ")
}

func wantRefusal(t *testing.T, err error, rule, text string) {
	t.Helper()
	if r, ok := errors.AsType[*extlock.Refusal](err); !ok || r.Rule != rule || !strings.Contains(r.Error(), text) {
		t.Errorf("got %v, want a refusal under %s with %q", err, rule, text)
	}
}

func TestIsAFileSystem(t *testing.T) {
	tree := build("a/b/c", "a.txt", "a-b", "a/z", "a0", "l -> a/z")
	if err := fstest.TestFS(tree, "a/b/c", "a.txt", "a-b", "a/z", "a0", "l"); err != nil {
		t.Fatal(err)
	}
	if got, err := fs.ReadFile(build("a/b/c", "d -> a/b"), "d/c"); string(got) != "a/b/c" {
		t.Errorf("through a link: %q, %v", got, err)
	}
}

func TestBundle(t *testing.T) {
	for _, c := range []struct {
		source []string
		want   string
	}{
		{[]string{"s/f", "s/l -> f", "other"}, "f=s/f, l -> f"},
		{[]string{"s/l -> ../shared/f", "shared/f"}, "l=shared/f"},
		{[]string{"s/d -> ../shared", "shared/f", "shared/l -> f", "shared/up -> ../top", "top"}, "d/f=shared/f, d/l -> f, d/up=top"},
		{[]string{"s/f", "s/l -> ../s/f"}, "f=s/f, l=s/f"},
		{[]string{"s/f", "s/.git/config", "s/a/.GIT/config", "s/.gitignore"}, ".gitignore=s/.gitignore, f=s/f"},
		{[]string{"s -> real", "real/f"}, "f=real/f"},
		{[]string{"s/f", "s/l -> absent", "A", "a"}, "f=s/f, l -> absent"},
	} {
		got, err := build(c.source...).Bundle("s", extlock.Limits{})
		if err != nil || describe(t, got) != c.want {
			t.Errorf("%q: got %v, want %s", c.source, err, c.want)
		}
	}
}

func TestBundleRefuses(t *testing.T) {
	for text, source := range map[string][]string{
		"outside the bundle":    {"s/l -> ../../etc/passwd"},
		"/etc/passwd":           {"s/l -> /etc/passwd"},
		`C:\Users`:              {`s/l -> C:\Users`},
		`..\..\x`:               {`s/l -> ..\..\x`},
		"l: is a link to d/..":  {"s/a/d -> ../b", "s/b/f", "s/a/l -> d/../../../x"},
		"../.git/config":        {"s/l -> ../.git/config", ".git/config"},
		"does not hold":         {"s/l -> ../absent"},
		"a: is a link to b, wh": {"s/a -> b", "s/b -> a"},
		"link to .., which":     {"s/a/up -> .."},
		"link to ../s, which":   {"s/d -> ../t", "t/back -> ../s"},
		"ignore case":           {"s/README", "s/readme"},
		"Unicode form":          {"s/caf\u00e9/a", "s/cafe\u0301/b"},
		"control characters":    {"s/a\nb"},
		"not UTF-8":             {"s/a\xff"},
		// Where case is ignored, Q/R is the link q/r.
		"x: is a link to Q/R": {"s/q/r -> ../b", "s/b/f", "s/x -> Q/R/../../y"},
	} {
		_, err := build(source...).Bundle("s", extlock.Limits{})
		wantRefusal(t, err, extlock.RuleUnsafePath, text)
	}
}

func TestLinksCannotMultiplyPastTheLimit(t *testing.T) {
	source := []string{"d30/f"}
	for i := range 30 {
		source = append(source, fmt.Sprintf("d%d/a -> ../d%d", i, i+1), fmt.Sprintf("d%d/b -> ../d%d", i, i+1))
	}
	_, err := build(source...).Bundle("d0", extlock.Limits{Entries: 1000})
	wantRefusal(t, err, extlock.RuleLimit, "limits.entries")
}

func tarGz(t testing.TB, headers ...tar.Header) []byte {
	t.Helper()
	var buf bytes.Buffer
	z := gzip.NewWriter(&buf)
	w := tar.NewWriter(z)
	for _, h := range headers {
		if err := w.WriteHeader(&h); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write(bytes.Repeat([]byte("x"), int(h.Size))); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(w.Close(), z.Close()); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func zipped(t testing.TB, names ...string) []byte {
	t.Helper()
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	for _, name := range names {
		if _, err := w.Create(name); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func unpack(data []byte, limits extlock.Limits) (*Tree, error) {
	return Unpack(bytes.NewReader(data), int64(len(data)), limits)
}

func TestUnpack(t *testing.T) {
	tree, err := unpack(tarGz(t,
		tar.Header{Name: "./", Typeflag: tar.TypeDir}, tar.Header{Name: "./w/run", Size: 2, Mode: 0o4755},
		tar.Header{Name: "w/again", Typeflag: tar.TypeLink, Linkname: "./w/run"},
		tar.Header{Name: "w/l", Typeflag: tar.TypeSymlink, Linkname: "run"},
	), extlock.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	if run, _ := tree.Lookup("w/run"); !run.Exec || describe(t, tree.Unwrap()) != "again=xx, l -> run, run=xx" {
		t.Errorf("got %s", describe(t, tree))
	}
	tree, err = unpack(zipped(t, `w\`, `w\a\b`, "__MACOSX/w/._b"), extlock.Limits{})
	if err != nil || describe(t, tree.Unwrap()) != "a/b=" {
		t.Errorf("a zip from Windows or Finder: %v", err)
	}
}

func TestUnpackRefuses(t *testing.T) {
	for text, archive := range map[string][]byte{
		"../x: would be":    zipped(t, "../x"),
		`a\..\..\x`:         zipped(t, `a\..\..\x`),
		"/etc/x: would be":  tarGz(t, tar.Header{Name: "/etc/x"}),
		"C:x":               zipped(t, "C:x"),
		"appears twice":     zipped(t, "a", "./a"),
		"collides":          zipped(t, "a/x", "A/y"),
		"both a folder":     tarGz(t, tar.Header{Name: "l", Typeflag: tar.TypeSymlink, Linkname: "/tmp"}, tar.Header{Name: "l/x"}),
		"device":            tarGz(t, tar.Header{Name: "d", Typeflag: tar.TypeChar}),
		"hard link to /etc": tarGz(t, tar.Header{Name: "h", Typeflag: tar.TypeLink, Linkname: "/etc/passwd"}),
	} {
		_, err := unpack(archive, extlock.Limits{})
		wantRefusal(t, err, extlock.RuleUnsafePath, text)
	}
	limits := extlock.Limits{FileBytes: 1024, BundleBytes: 2048, Entries: 4, PathDepth: 3}
	again := func(name string) tar.Header { return tar.Header{Name: name, Typeflag: tar.TypeLink, Linkname: "a"} }
	for text, archive := range map[string][]byte{
		"1 KiB for one file":  tarGz(t, tar.Header{Name: "a", Size: 1025}),
		"limits.bundle_bytes": tarGz(t, tar.Header{Name: "a", Size: 1024}, again("b"), again("c")),
		"limits.entries":      zipped(t, "a/", "b/", "c/", "d/", "e/"),
		"limits.path_depth":   zipped(t, "a/b/c/d"),
	} {
		_, err := unpack(archive, limits)
		wantRefusal(t, err, extlock.RuleLimit, text)
	}
}

func TestACutArchiveNeverUnpacks(t *testing.T) {
	whole := tarGz(t, tar.Header{Name: "a", Size: 700}, tar.Header{Name: "b", Size: 700})
	for n := range len(whole) {
		if _, err := unpack(whole[:n], extlock.Limits{}); err == nil {
			t.Fatalf("its first %d of %d bytes unpacked", n, len(whole))
		}
	}
}

func TestFreezeOutlivesTheOriginal(t *testing.T) {
	dir, large := t.TempDir(), bytes.Repeat([]byte("x"), 2*spillAt)
	write := func(name string, data []byte) {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("a", []byte("old"))
	write("b", large)
	live, err := Dir(dir, extlock.Limits{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	frozen, err := live.Freeze()
	if err != nil {
		t.Fatal(err)
	}
	write("a", []byte("longer"))
	if got := describe(t, frozen); got != "a=old, b="+string(large) {
		t.Errorf("got %.20s", got)
	}
	if _, err := live.Freeze(); !errors.Is(err, errResized) {
		t.Errorf("a file that grew was read: %v", err)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(zipped(f, "a/b", "c"))
	f.Add(tarGz(f, tar.Header{Name: "a", Size: 3}, tar.Header{Name: "l", Typeflag: tar.TypeSymlink, Linkname: "a"}))
	f.Fuzz(func(t *testing.T, data []byte) {
		tree, err := unpack(data, extlock.Limits{BundleBytes: 1 << 20, Entries: 100})
		if err != nil {
			return
		}
		for _, e := range tree.Entries() {
			if !fs.ValidPath(e.Path) || e.Path == "." {
				t.Errorf("unpacked %q", e.Path)
			}
		}
	})
}
