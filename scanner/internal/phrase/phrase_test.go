package phrase

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/extlock/extlock/internal/dev/testenv"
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
	m := New(nil, nil)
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
			gap := rapid.SampledFrom([]string{"", "", "~1 ", "~2 ", "~3 ", "~6 ", "^ "}).Draw(t, "gap")
			return gap + strings.Join(rapid.SliceOfN(word, 1, 3).Draw(t, "words"), "|")
		})
		m, phrases := New(nil, nil), rapid.SliceOfN(rapid.SliceOfN(slot, 1, 4), 1, 200).Draw(t, "phrases")
		label := func(i int) uint8 { return uint8(i * MaxLabels / len(phrases)) }
		for i, slots := range phrases {
			m.add(Wording{label(i), strings.Join(slots, " ")})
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
					want[Match{label(i), uint8(at), uint8(last), false}] = true
				}
			}
		}
		for _, match := range s.Matches {
			got[match] = true
		}
		ordered := slices.IsSortedFunc(s.Matches, func(a, b Match) int {
			return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Label, b.Label))
		})
		if !maps.Equal(got, want) || !ordered {
			t.Fatalf("got %v, want %v", s.Matches, want)
		}
	})
}

// Text of any kind gives sentences whose words are in order, and few enough to be counted in a byte.
func TestRefiningKeepsEveryPlaceTrue(t *testing.T) {
	english := New(nil, []Wording{{1, "send ~4 URL"}})
	chinese := NewLanguage(nil, "發发", []Wording{{2, "发送|到|把"}, {3, "发送 ~1 URL"}})
	pieces := []string{"發送", "到", "把", "字", "，", "、", "send ", "a b c d e f g h ", " https://a.example/b ", "\xe4", "\x80", "😀", "«", "`"}
	testenv.Property(t, func(t *rapid.T) {
		unit := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 12).Draw(t, "text"), "")
		text := strings.Repeat(unit, rapid.IntRange(1, 200).Draw(t, "times"))
		var in Text
		var s Sentence
		for in.Reset(text); english.Next(&in, &s); {
			chinese.Refine(&in, &s)
			if len(s.Words) > 255 || !slices.IsSortedFunc(s.Words, func(a, b Word) int { return int(a.From - b.From) }) {
				t.Fatalf("words are %v", s.Words)
			}
			for _, m := range s.Matches {
				if last := s.Words[m.Last]; m.Label != 2 && !strings.HasPrefix(text[last.From:], "https://") {
					t.Fatalf("%v ends in %q", m, text[last.From:last.To])
				}
			}
		}
	})
}
