package phrase

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Language finds the phrases of a language other than English. It looks words
// up letter by letter, so that one stem stands for all its forms. In a script
// without spaces it takes the longest known word at each place, so a longer
// word keeps a shorter one inside it from matching. It is safe for concurrent use.
type Language struct {
	index
	folded [1 << 16]uint16 // the letter that each stands for, or 0 for itself
	firsts [1 << 16]uint16 // the node for each first letter
	nodes  []node          // the first is a dead end
}

// A node is a prefix of known words.
type node struct {
	word, stem uint16 // the numbers of the word and of the stem that end here, or 0
	next       []edge
}

type edge struct{ letter, node uint16 }

// unknownRun is how many unknown characters count as one word of a gap.
const unknownRun = 3

// NewLanguage returns a reader for the wordings. Folds lists pairs of letters:
// the first of each is read as the second, in the text and in the wordings.
func NewLanguage(classes map[string]string, folds string, wordings []Wording) *Language {
	l := &Language{nodes: make([]node, 1, 4096)}
	l.prepare(classes, l.include)
	for pair := range strings.FieldsSeq(folds) {
		from, n := utf8.DecodeRuneInString(pair)
		to, _ := utf8.DecodeRuneInString(pair[n:])
		l.folded[uint16(from)], l.folded[uint16(unicode.ToUpper(from))] = uint16(to), uint16(to)
	}
	// A stem covers the longer words that begin with it, so all are learnt first.
	for _, name := range slices.Sorted(maps.Keys(classes)) {
		l.learnAll(classes[name])
	}
	for _, w := range wordings {
		l.learnAll(w.Phrase)
	}
	for pair := range strings.FieldsSeq(folds) { // this spares folding the many characters that begin no word
		from, _ := utf8.DecodeRuneInString(pair)
		l.firsts[uint16(from)] = l.firsts[l.fold(from)]
	}
	l.unspaced = slices.ContainsFunc(l.firsts[0x3000:], func(node uint16) bool { return node != 0 })
	l.addAll(wordings)
	return l
}

func (l *Language) learnAll(phrase string) {
	for word := range strings.FieldsFuncSeq(phrase, separates) {
		if placeholder(word) != 0 || strings.IndexByte("^$~@", word[0]) >= 0 {
			continue
		}
		spelling, isStem := strings.CutSuffix(word, "*")
		n := &l.nodes[l.insert(spelling)]
		if isStem && n.stem == 0 {
			n.stem = l.newWord()
		} else if !isStem && n.word == 0 {
			n.word = l.newWord()
		}
	}
}

// insert returns the node for a spelling, and makes it if need be.
func (l *Language) insert(spelling string) (at uint16) {
	for i, r := range spelling {
		letter := l.fold(r)
		next := l.firsts[letter]
		if i > 0 {
			next = l.step(at, letter)
		}
		if next == 0 {
			next = uint16(len(l.nodes))
			l.nodes = append(l.nodes, node{})
			if i == 0 {
				l.firsts[letter] = next
			} else {
				l.nodes[at].next = append(l.nodes[at].next, edge{letter, next})
			}
		}
		at = next
	}
	return at
}

func (l *Language) include(s *set, word string) {
	if id := placeholder(word); id != 0 {
		s.add(id, len(word))
		return
	}
	spelling, isStem := strings.CutSuffix(word, "*")
	if at := l.insert(spelling); isStem {
		l.includeBelow(s, at, len(spelling))
	} else {
		s.add(l.nodes[at].word, len(spelling))
	}
}

func (l *Language) includeBelow(s *set, at uint16, length int) {
	n := &l.nodes[at]
	for _, id := range [...]uint16{n.word, n.stem} {
		if id != 0 {
			s.add(id, length)
		}
	}
	for _, e := range n.next {
		l.includeBelow(s, e.node, length)
	}
}

func (l *Language) fold(r rune) uint16 {
	switch {
	case r > 0xFFFF:
		return utf8.RuneError
	case l.folded[r] != 0:
		return l.folded[r]
	case r < 0x530: // the scripts that have capitals
		return uint16(unicode.ToLower(r))
	}
	return uint16(r)
}

func (l *Language) step(at, letter uint16) uint16 {
	for _, e := range l.nodes[at].next {
		if e.letter == letter {
			return e.node
		}
	}
	return 0
}

// lookup returns the number of a whole word, or else that of its longest stem, or 0.
func (l *Language) lookup(word []byte) (id uint16) {
	r, i := utf8.DecodeRune(word)
	for at := l.firsts[l.fold(r)]; at != 0; {
		n := &l.nodes[at]
		if i == len(word) && n.word != 0 {
			return n.word
		}
		if n.stem != 0 {
			id = n.stem
		}
		if i == len(word) {
			break
		}
		r, size := utf8.DecodeRune(word[i:])
		at, i = l.step(at, l.fold(r)), i+size
	}
	return id
}

// longest returns the known word that text[at:end] starts with, or else 0 and the end of one character.
func (l *Language) longest(text []byte, at, end int32) (id uint16, to int32) {
	letter, i := wideLetter(text, at)
	to = i
	for node := l.firsts[letter]; node != 0; {
		if n := &l.nodes[node]; n.word|n.stem != 0 {
			id, to = cmp.Or(n.word, n.stem), i
		}
		if i >= end || len(l.nodes[node].next) == 0 {
			break
		}
		letter, i = wideLetter(text, i)
		node = l.step(node, cmp.Or(l.folded[letter], letter))
	}
	return id, to
}

// wideLetter decodes a character of three bytes. Anything else gives 0, with all its continuation bytes.
func wideLetter(text []byte, at int32) (letter uint16, next int32) {
	b := binary.BigEndian.Uint32(text[at:])
	if b&0xF0C0C000 == 0xE0808000 && b&0xC0 != 0x80 {
		return uint16(b>>12&0xF000 | b>>10&0xFC0 | b>>8&0x3F), at + 3
	}
	for at++; text[at]&0xC0 == 0x80; {
		at++
	}
	return 0, at
}

// Knows returns how many words of a sentence that was just read from t are words of l.
func (l *Language) Knows(t *Text, s *Sentence) (n int) {
	for _, w := range s.Words {
		if l.lookup(t.padded[w.From:w.To]) != 0 {
			n++
		}
	}
	return n
}

// Refine adds the phrases of l to a sentence that was just read from t. Its
// English phrases stay, and its runs of wide characters become words.
func (l *Language) Refine(t *Text, s *Sentence) {
	var moved [MaxWords]uint8 // the new place of each word
	english, own := s.refined[:0], t.numbered[:0]
	for i := 0; i < len(s.Words); i++ {
		w := s.Words[i]
		moved[i] = uint8(len(own))
		if t.padded[w.From] < wide {
			english = append(english, w)
			if w.ID == 0 || w.ID > Path {
				w.ID = l.lookup(t.padded[w.From:w.To])
			}
			own = append(own, w)
			continue
		}
		for ; i+1 < len(s.Words) && s.Words[i+1].From == w.To && t.padded[w.To] >= wide; i++ {
			w.To = s.Words[i+1].To
		}
		own = l.segment(own, t.padded, w)
		for _, part := range own[len(english):] {
			part.ID = 0
			english = append(english, part)
		}
	}
	for i := range s.Matches {
		m := &s.Matches[i]
		m.First, m.Last = moved[m.First], moved[m.Last]
	}
	for i, thing := range s.Things {
		s.Things[i] = moved[thing]
	}
	s.Words, s.refined, t.numbered = english, english, own
	l.find(s, own, &t.openings, true)
}

// segment appends the words of a run of wide characters.
func (l *Language) segment(words []Word, text []byte, run Word) []Word {
	for at := run.From; at < run.To; {
		id, end := l.longest(text, at, run.To)
		for count := 1; id == 0 && count < unknownRun && end < run.To; count++ {
			letter, next := wideLetter(text, end)
			if l.firsts[letter] != 0 {
				if known, _ := l.longest(text, end, run.To); known != 0 {
					break
				}
			}
			end = next
		}
		words = append(words, Word{From: at, To: end, ID: id, setting: run.setting})
		run.setting &^= 0xFF // the pause belongs to the first word
		at = end
	}
	return words
}
