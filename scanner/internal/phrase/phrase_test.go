package phrase

import (
	"cmp"
	"fmt"
	"maps"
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
		m, phrases := New(nil), rapid.SliceOfN(rapid.SliceOfN(slot, 1, 4), 1, 200).Draw(t, "phrases")
		label := func(i int) uint8 { return uint8(i * 64 / len(phrases)) }
		for i, slots := range phrases {
			m.Add(label(i), strings.Join(slots, " "))
		}
		var s Sentence
		var in Text
		in.Reset(strings.Join(rapid.SliceOfN(word, 1, 20).Draw(t, "text"), " "))
		m.Next(&in, &s)
		want, got := map[Match]bool{}, map[Match]bool{}
		for i, slots := range phrases {
			p := m.parse(strings.Join(slots, " "))
			for at, w := range s.Words {
				if last := p.match(s.Words, 1, at); p.slots[0].words.has(w.ID) && last >= 0 && (!p.starts || w.Pause() != 0) {
					want[Match{label(i), uint8(at), uint8(last)}] = true
				}
			}
		}
		for _, match := range s.Matches {
			got[match] = true
		}
		ordered := slices.IsSortedFunc(s.Matches, func(a, b Match) int { return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Label, b.Label)) })
		if !maps.Equal(got, want) || !ordered {
			t.Fatalf("got %v, want %v", s.Matches, want)
		}
	})
}
