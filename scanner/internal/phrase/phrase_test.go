package phrase

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/extlock/extlock/internal/testenv"
)

// spell gives each number its own word, of 1 to 19 letters.
func spell(n int) string {
	word := strings.Repeat("z", n%17)
	for ; ; n /= 25 {
		if word += string(rune('a' + n%25)); n < 25 {
			return word
		}
	}
}

// With this many words some are moved to their second cell.
func TestAWordIsKnownWhereverItStands(t *testing.T) {
	m := New(nil)
	var s Sentence
	var in Text
	const known = 3000
	for n := range known {
		m.learn(spell(n))
	}
	for n := range 2 * known {
		word, want := spell(n), uint16(0)
		if n < known {
			want = m.learn(word)
		}
		for _, layout := range []string{"%s", "%s.", "%s: x", "(%s)", "-------- %s", "%s-------- x", "%s_ x"} {
			text := fmt.Sprintf(layout, strings.ToUpper(word[:1])+word[1:])
			if in.Reset(text); !m.Next(&in, &s) || s.Words[0].ID != want || int(s.Words[0].To-s.Words[0].From) != len(word) {
				t.Fatalf("%q: got %+v, want word %d", text, s.Words, want)
			}
		}
	}
}

func TestSignsRuleOutNoMatch(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		word := rapid.Map(rapid.IntRange(0, 11), spell)
		slot := rapid.Custom(func(t *rapid.T) string {
			return rapid.SampledFrom([]string{"", "", "~1 ", "~2 ", "~3 ", "~6 ", "^ "}).Draw(t, "gap") + strings.Join(rapid.SliceOfN(word, 1, 3).Draw(t, "words"), "|")
		})
		m := New(nil)
		for i, slots := range rapid.SliceOfN(rapid.SliceOfN(slot, 1, 4), 1, 200).Draw(t, "phrases") {
			m.Add(uint8(i%64), strings.Join(slots, " "))
		}
		var s Sentence
		var in Text
		in.Reset(strings.Join(rapid.SliceOfN(word, 1, 20).Draw(t, "text"), " "))
		m.Next(&in, &s)
		var want []Match
		for i, w := range s.Words {
			for _, start := range m.starts[w.ID] {
				p := m.patterns[start.pattern]
				if last := p.match(s.Words, 1, i); last >= 0 && (!p.starts || w.Pause != 0) {
					want = append(want, Match{p.label, uint8(i), uint8(last)})
				}
			}
		}
		if !slices.Equal(s.Matches, want) {
			t.Fatalf("got %v, want %v", s.Matches, want)
		}
	})
}
