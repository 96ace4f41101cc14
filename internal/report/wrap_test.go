package report

import (
	"slices"
	"strings"
	"testing"
)

func TestWrap(t *testing.T) {
	for _, c := range []struct{ name, label, text, want string }{
		{"a line that fits", "", "one two", "one two"},
		{"between words", "", "  one two three four five six", "  one two three four\n    five six"},
		{"below the label", "can  ", "one two three four five", "can  one two three\n     four five"},
		{"colours take no room", "", "\x1b[31mone two three four\x1b[0m x y", "\x1b[31mone two three four\x1b[0m x\n  y"},
		{"wide letters take two columns", "", "日本語 日本語 日本語 日本語", "日本語 日本語 日本語\n  日本語"},
		{"a digest gives up its indent", "is    ", "sha256:0123456789", "is\n   sha256:0123456789"},
		{"a long word stays whole", "", "see abcdefghijklmnopqrstuvwxyz now", "see\n  abcdefghijklmnopqrstuvwxyz\n  now"},
		{"a command stays whole", "", "Add it: extlock add a/b --skill c", "Add it:\n  extlock add a/b --skill c"},
	} {
		if got := wrapLine(c.label, c.text, 20); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", c.name, got, c.want)
		}
	}
}

func FuzzWrapKeepsWordsAndFits(f *testing.F) {
	f.Add("  the quick brown fox  jumps over the lazy dog", uint8(12))
	f.Add("é 日本語 e\u0301 averyveryverylongword x", uint8(7))
	f.Fuzz(func(t *testing.T, s string, columns uint8) {
		s = Visible(s)
		wrapped := Wrap(s, int(columns))
		if !slices.Equal(strings.Fields(wrapped), strings.Fields(s)) {
			t.Errorf("%q has other words than %q", wrapped, s)
		}
		for line := range strings.SplitSeq(wrapped, "\n") {
			breakable := strings.Contains(strings.Trim(line, " "), " ") && !strings.Contains(line, "extlock")
			if columns > 0 && cells(line) > int(columns) && breakable {
				t.Errorf("%q is wider than %d", line, columns)
			}
		}
	})
}

func TestFit(t *testing.T) {
	for s, want := range map[string]string{"abcde": "abcde", "abcdef": "abcd…", "日本語": "日本…"} {
		if got := Fit(s, 5); got != want {
			t.Errorf("%q gives %q, want %q", s, got, want)
		}
	}
}
