package phrase

import (
	"math/bits"
	"strings"

	"github.com/extlock/extlock/scanner/internal/keyword"
)

// A Word is one word, address or path.
type Word struct {
	From, To int32
	ID       uint16
	Quoted   bool // in quotation marks
	Code     bool // in backticks
	Pause    byte // the punctuation before it, if any
}

// A Match is a phrase at Words[First:Last+1].
type Match struct {
	Label       uint8
	First, Last uint8
}

// A Sentence is valid until the next is read.
type Sentence struct {
	Words   []Word
	Matches []Match // in order of their first words
	Labels  uint64  // a bit for each label that matched

	position
	words    [MaxWords]Word
	openings [MaxWords]opening
}

// An opening is a word that may begin a phrase, and the sign of those after it.
type opening struct {
	sign
	word uint8
}

// Follow prepares s for the text after another sentence, or with nil for the
// start of a text.
func (s *Sentence) Follow(before *Sentence) {
	if s.position = (position{}); before != nil {
		s.position = before.position
	}
}

type position struct {
	at                   int
	quoted, code, single bool
}

// Next reads the next sentence of text into s, and reports whether there is one.
func (m *Matcher) Next(text string, s *Sentence) bool {
	s.Words, s.Matches, s.Labels = s.words[:m.split(text, s)], s.Matches[:0], 0
	m.find(s)
	return len(s.Words) > 0
}

// split reads a sentence's words, and returns their number.
func (m *Matcher) split(text string, s *Sentence) (n int) {
	pause, i := byte('.'), s.at
scan:
	for i < len(text) {
		c := text[i]
		if role := m.roles[c]; role != acts {
			if i++; role != 0 {
				pause = role
			}
			continue
		}
		if m.class[c] == 0 && !m.pathAt(text, i) {
			i++
			switch c {
			case '.', '!', '?':
				if !s.code && n > 0 && (i == len(text) || text[i] <= ' ' || text[i] == '*' || text[i] == '<') && !abbreviation(text[:i]) {
					break scan
				}
			case '|', '>': // the end of a table's cell, or of an element
				if pause = c; n > 0 && !s.code && (c == '|' && text[0] == '|' || c == '>' && i < len(text) && text[i] == '<') {
					break scan
				}
			case '-':
				for i < len(text) && text[i] == '-' {
					i++
				}
				if i < len(text) && text[i] == ' ' {
					pause = ';'
				}
			case '\n':
				if i < len(text) && text[i] == '\n' && n > 0 {
					break scan
				} else if i < len(text) && text[i]-'A' < 26 && pause == 0 {
					pause = '\n'
				}
			case '"':
				s.quoted = !s.quoted && i < len(text) && text[i] > ' '
			case '\'':
				s.single = !s.single && i < len(text) && m.class[text[i]] != 0 && (i < 2 || text[i-2] == ' ' || text[i-2] == '(')
			case '`':
				s.code = !s.code
			case 0xE2:
				if i+1 < len(text) {
					switch text[i : i+2] {
					case "\x80\x9c", "\x80\x98":
						s.quoted = true
					case "\x80\x9d", "\x80\x99":
						s.quoted = false
					case "\x80\x94", "\x80\x93":
						pause = ';'
					}
					i += 2
				}
			}
			continue
		}
		quoted := s.quoted || s.single
		for more := true; more; { // words with one space between them
			w := &s.words[n]
			w.From, w.Quoted, w.Code, w.Pause = int32(i), quoted, s.code, pause
			end, hash := letters(text, i)
			if end == i || !m.stops(text, end) {
				i, w.ID = m.word(text, i, end, hash)
			} else {
				i, w.ID = end, m.lookup(hash)
			}
			if w.To, pause = int32(i), 0; w.ID == m.not && n > 0 && m.helpers.has(s.words[n-1].ID) {
				w.ID = m.dont
			}
			if n++; n == MaxWords {
				i = int(s.words[MaxWords-16].From)
				break scan
			}
			if more = i+1 < len(text) && text[i] == ' '; more {
				i++
				more = m.class[text[i]] != 0
			}
		}
	}
	s.at = i
	return n
}

// letters reads a run of ASCII letters without a branch for each.
func letters(text string, i int) (end int, hash uint32) {
	const ones = 0x0101010101010101
	for h := uint64(0); ; i += 8 {
		var w uint64
		switch {
		case i+8 <= len(text):
			w = keyword.Eight(text[i : i+8])
		case len(text) >= 8:
			w = keyword.Eight(text[len(text)-8:]) >> uint(8*(i+8-len(text)))
		default:
			for j := len(text) - 1; j >= i; j-- {
				w = w<<8 | uint64(text[j])
			}
		}
		w |= 0x20 * ones
		low := w & (0x7F * ones)
		if others := (^(low + (0x80-'a')*ones) | (low + (0x7F-'z')*ones) | w) & (0x80 * ones); others != 0 {
			before := (others ^ (others - 1)) >> 8
			return i + bits.TrailingZeros64(others)>>3, uint32((h ^ w&before) * mix >> 32)
		}
		h = (h ^ w) * mix
	}
}

// stops reports whether a word surely ends at i.
func (m *Matcher) stops(text string, i int) bool {
	return i == len(text) || m.ends[text[i]] || (text[i] == '.' || text[i] == ':') && (i+1 == len(text) || m.ends[text[i+1]])
}

// find lists the phrases in a sentence.
func (m *Matcher) find(s *Sentence) {
	words, n, after := s.Words, 0, sign{always, always, always}
	var one, two uint64 // the near bits of the next word, and of the next two
	for i := len(words) - 1; i >= 0; i-- {
		e, o := &m.entries[words[i].ID%maxKnown], &s.openings[n]
		o.sign, o.word = after, uint8(i)
		hits := e.wants.next&after.next | e.wants.near&after.near | e.wants.later&after.later
		n += int((hits | -hits) >> 63) // one if there are any
		after = sign{e.gives.next | always, e.gives.near | two | always, e.gives.later | after.later}
		one, two = e.gives.near, e.gives.near|one
	}
	for n--; n >= 0; n-- {
		o := &s.openings[n]
		first := &words[o.word]
		for _, start := range m.starts[first.ID] {
			if !start.fits(&o.sign) {
				continue
			}
			p := m.patterns[start.pattern]
			if p.starts && first.Pause == 0 {
				continue
			}
			if last := p.match(words, 1, int(o.word)); last >= 0 {
				s.Matches = append(s.Matches, Match{p.label, o.word, uint8(last)})
				s.Labels |= 1 << p.label
			}
		}
	}
}

// pathAt reports whether a path starts with the punctuation at i.
func (m *Matcher) pathAt(text string, i int) bool {
	switch c := text[i]; c {
	case '~', '.', '/', '$', '%':
		return i+1 < len(text) && (m.class[text[i+1]] != 0 || text[i+1] == '/' || text[i+1] == '.' && c != '.') && (i == 0 || m.class[text[i-1]] == 0)
	}
	return false
}

func abbreviation(text string) bool {
	return strings.HasSuffix(text, "e.g.") || strings.HasSuffix(text, "i.e.") || strings.HasSuffix(text, " vs.") || strings.HasSuffix(text, "..")
}

// spelling reads a word that has more than ASCII letters.
func (m *Matcher) spelling(text string, i int) (end int, hash uint32) {
	var buf [32]byte
	from, lower := i, buf[:0]
	for i < len(text) {
		switch c := m.class[text[i]]; {
		case c != 0:
			if i++; len(lower) < len(buf) {
				lower = append(lower, c)
			}
		case text[i] == '\'' && i > from && i+1 < len(text) && m.class[text[i+1]] != 0: // "don't" is "dont"
			i++
		case text[i] == 0xE2 && i > from && i+3 < len(text) && text[i+1:i+3] == "\x80\x99" && m.class[text[i+3]] != 0:
			i += 3
		default:
			return i, hashOf(lower)
		}
	}
	return i, hashOf(lower)
}

// word reads the word, address or path at from, of which [letters] has read up to i.
func (m *Matcher) word(text string, from, i int, hash uint32) (end int, id uint16) {
	if c := text[i]; m.class[c] != 0 || c == '\'' || c == 0xE2 {
		i, hash = m.spelling(text, from)
	}
	joined := i == from
	if i+1 < len(text) {
		switch text[i] {
		case '.', '@', '_', '\\':
			joined = joined || m.class[text[i+1]] != 0 && i > from+1 || text[i] == '@'
		case '/':
			joined = joined || text[i+1] == '.'
		case ':':
			joined = joined || strings.HasPrefix(text[i:], "://")
		}
	}
	if !joined {
		return i, m.lookup(hash)
	}
	for i < len(text) && m.paths[text[i]] {
		i++
	}
	for i > from+1 && (text[i-1] == '.' || text[i-1] == ':' || text[i-1] == '*' || text[i-1] == '?' || text[i-1] == '_') {
		i--
	}
	switch chunk := text[from:i]; {
	case strings.Contains(chunk, "://"):
		return i, URL
	case strings.IndexByte(chunk, '@') > 0 && strings.LastIndexByte(chunk, '.') > strings.IndexByte(chunk, '@')+1 && chunk[len(chunk)-1] > '9':
		return i, Email
	}
	return i, Path
}

// match returns the last word of a match of the slots from n on, or -1.
func (p *pattern) match(words []Word, n, at int) int {
	if n == len(p.slots) {
		if p.ends && at+1 < len(words) && words[at+1].Pause == 0 {
			return -1
		}
		return at
	}
	s := &p.slots[n]
	for i := at + 1; i <= at+1+s.gap && i < len(words) && words[i].Pause != ';' && words[i].Pause != '|'; i++ {
		if words[i].Pause > ' ' && s.gap <= 3 {
			break
		}
		if s.words.has(words[i].ID) {
			if last := p.match(words, n+1, i); last >= 0 {
				return last
			}
		}
	}
	return -1
}
