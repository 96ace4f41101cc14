package phrase

import (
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

// longest returns the known word that text starts with, or else 0 and the length of one character.
func (l *Language) longest(text []byte) (id uint16, length int) {
	r, i := utf8.DecodeRune(text)
	length = i
	for at := l.firsts[l.fold(r)]; at != 0; {
		if n := &l.nodes[at]; n.word != 0 {
			id, length = n.word, i
		} else if n.stem != 0 {
			id, length = n.stem, i
		}
		if i == len(text) {
			break
		}
		r, size := utf8.DecodeRune(text[i:])
		at, i = l.step(at, l.fold(r)), i+size
	}
	return id, length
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

// unknownAt reports whether a character of three bytes stands here, and begins no word. Most do.
func (l *Language) unknownAt(text []byte, at int32) bool {
	b := (*[3]byte)(text[at:])
	r := uint16(b[0])<<12 | uint16(b[1]&0x3F)<<6 | uint16(b[2]&0x3F)
	return b[0]&0xF0 == 0xE0 && b[1]&0xC0 == 0x80 && b[2]&0xC0 == 0x80 && l.firsts[r]|l.folded[r] == 0
}

// segment appends the words of a run of wide characters.
func (l *Language) segment(words []Word, text []byte, run Word) []Word {
	unknown := 0 // characters in the last word, if it is not known
	for at := run.From; at < run.To; {
		id, length := uint16(0), 3
		if !l.unknownAt(text, at) {
			id, length = l.longest(text[at:run.To])
		}
		end := at + int32(length)
		if id == 0 && (unknown > 0 && unknown < unknownRun || !utf8.RuneStart(text[at]) && at > run.From) {
			words[len(words)-1].To = end
			unknown++
		} else {
			words = append(words, Word{From: at, To: end, ID: id, setting: run.setting})
			run.setting &^= 0xFF // the pause belongs to the first word
			unknown = 1
			if id != 0 {
				unknown = 0
			}
		}
		at = end
	}
	return words
}
