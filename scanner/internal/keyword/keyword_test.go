package keyword_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/scanner/internal/keyword"
)

func TestAnyAgreesWithAPlainSearch(t *testing.T) {
	words := []string{"curl ", "eval(", ".ssh", "password", "pass:"}
	has := keyword.Any(strings.Join(words, ","))
	testenv.Property(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{"cu", "RL", " ", "Eval", "(", "\x08", ".ss", "h", "pass", "word", ":", "é", "x", "ordinary"})
		text := strings.Join(rapid.SliceOfN(pieces, 0, 24).Draw(t, "text"), "")
		want := slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(text), word) })
		if got := has(text); got != want {
			t.Fatalf("%q: got %v", text, got)
		}
	})
}

func TestAWordIsFoundAtEveryOffset(t *testing.T) {
	has := keyword.Any(".ssh")
	for before := range 20 {
		for after := range 20 {
			if text := strings.Repeat("x", before) + ".SSH" + strings.Repeat("x", after); !has(text) {
				t.Errorf("not found in %q", text)
			}
		}
	}
}

func TestALongListLosesNoWord(t *testing.T) {
	var words []string
	for n := range 1000 {
		words = append(words, strconv.Itoa(1000+n))
	}
	has := keyword.Any(strings.Join(words, ","))
	for n := range 2000 {
		if text := strconv.Itoa(1000 + n); has(text) != (n < 1000) {
			t.Errorf("%s: got %v", text, has(text))
		}
	}
}
