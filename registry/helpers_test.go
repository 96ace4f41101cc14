package registry

import (
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	ts "github.com/extlock/extlock/internal/dev/testserver"
	"github.com/extlock/extlock/internal/tree"
)

func skill(body string) ts.Files { return ts.Files{skillFile: body} }

// options are those of a trusted project on a machine with no configuration.
func options(tb testing.TB, env ...string) Options {
	tb.Helper()
	return Options{
		Dir: tb.TempDir(), Env: slices.Concat(testenv.Env(tb), []string{"npm_config_prefix=" + tb.TempDir()}, env), Trusted: true,
	}
}

func open(tb testing.TB, opts Options) *Client {
	tb.Helper()
	c := New(opts)
	tb.Cleanup(func() { ok(tb, c.Close()) })
	return c
}

func ok(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func ref(tb testing.TB, s string) Reference {
	tb.Helper()
	r, err := Parse(s)
	ok(tb, err)
	return r
}

func try(tb testing.TB, c *Client, s string) error {
	tb.Helper()
	a, err := c.Resolve(tb.Context(), ref(tb, s))
	if err == nil {
		_, _, err = a.Bundle(".")
	}
	return err
}

// resolve also holds every pin to its promise: that it is confirmed by the
// reference that gave it, and gives the same files again.
func resolve(tb testing.TB, c *Client, s string) *Artifact {
	tb.Helper()
	a, err := c.Resolve(tb.Context(), ref(tb, s))
	ok(tb, err)
	if source := c.Portable(ref(tb, s)).Source(); source != "" && a.Pin.Via == "" {
		equal(tb, "the source of "+s, a.Pin.Source, source)
	}
	ok(tb, c.Confirm(tb.Context(), ref(tb, s), a.Pin))
	again, err := c.Fetch(tb.Context(), a.Pin)
	ok(tb, err)
	equal(tb, "the pin fetched", again.Pin, a.Pin)
	if got, want := contents(tb, again.Files()), contents(tb, a.Files()); !maps.Equal(got, want) {
		tb.Errorf("%s: fetched %q, resolved %q", s, got, want)
	}
	return a
}

func contents(tb testing.TB, fsys fs.FS) ts.Files {
	tb.Helper()
	files := ts.Files{}
	for _, e := range fsys.(*tree.Tree).Entries() {
		files[e.Path] = "-> " + e.Link
		if e.Open != nil {
			data, err := e.ReadAll()
			ok(tb, err)
			files[e.Path] = string(data)
		}
	}
	return files
}

func wantFiles(tb testing.TB, a *Artifact, want ts.Files) {
	tb.Helper()
	bundle, _, err := a.Bundle(".")
	ok(tb, err)
	if got := contents(tb, bundle); !maps.Equal(got, want) {
		tb.Errorf("%s holds\n     %q\nwant %q", a.Pin.Source, got, want)
	}
}

func wantError(tb testing.TB, err, kind error, words ...string) {
	tb.Helper()
	if _, refused := errors.AsType[*extlock.Refusal](err); refused || !errors.Is(err, kind) {
		tb.Fatalf("got %v, want %q", err, kind)
	}
	wantWords(tb, err.Error(), words...)
}

func wantRefusal(tb testing.TB, err error, rule string, words ...string) {
	tb.Helper()
	r, refused := errors.AsType[*extlock.Refusal](err)
	if !refused || r.Rule != rule {
		tb.Fatalf("got %#v (%v), want a refusal by %s", r, err, rule)
	}
	wantWords(tb, r.Error(), words...)
}

func wantWords(tb testing.TB, s string, words ...string) {
	tb.Helper()
	for _, w := range words {
		if !strings.Contains(s, w) {
			tb.Errorf("%q does not say %q", s, w)
		}
	}
}

func wantFindings(tb testing.TB, findings []extlock.Finding, rules ...string) {
	tb.Helper()
	var got []string
	for _, f := range findings {
		got = append(got, f.Rule)
		if !slices.ContainsFunc(Rules(), func(r extlock.Rule) bool { return r.ID == f.Rule && r.Severity.Compare(f.Severity) >= 0 }) {
			tb.Errorf("Rules does not describe %+v", f)
		}
	}
	if !slices.Equal(got, rules) {
		tb.Errorf("findings %+v, want %q", findings, rules)
	}
}

func fetchError(tb testing.TB, opts Options, pin extlock.Pin) error {
	tb.Helper()
	_, err := open(tb, opts).Fetch(tb.Context(), pin)
	return err
}

// noise returns bytes that do not compress.
func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}
