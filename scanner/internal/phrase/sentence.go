package phrase

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// A Word is one word, address or path.
type Word struct {
	From, To int32
	ID       uint16
	setting  setting
}

// A setting is the punctuation before a word, in its low byte, and these flags.
type setting uint16

const (
	doubleQuoted setting = 0x100 << iota
	singleQuoted
	code
)

// Quoted reports whether w is in quotation marks.
func (w Word) Quoted() bool { return w.setting&(doubleQuoted|singleQuoted) != 0 }

// Code reports whether w is in backticks.
func (w Word) Code() bool { return w.setting&code != 0 }

// Pause returns the punctuation before w, or 0.
func (w Word) Pause() byte { return byte(w.setting) }

// A Match is a phrase at Words[First:Last+1].
type Match struct {
	Label       uint8
	First, Last uint8
	Foreign     bool // a [Language] found it
}

// A Sentence is valid until the next is read into it.
type Sentence struct {
	Words   []Word
	Matches []Match // in order of their first words, and then of their labels
	Things  []uint8 // the words that are addresses or paths
	Labels  Labels  // those that matched
	Exotic  bool    // a word has a letter outside ASCII

	words   [MaxWords]Word
	refined []Word // room for the words that a [Language] makes of them
}

// A Text is prose that is being read.
type Text struct {
	padded  []byte // zeros follow the text, so that looking ahead needs no test
	at, end int
	within  setting // the flags for the next word

	openings openings
	numbered []Word // a sentence's words, with the numbers of another language
}

// reach is how far ahead the reader of a word looks.
const reach = 24

// Reset starts on a text.
func (t *Text) Reset(text string) {
	var zeros [reach]byte
	t.padded = append(append(t.padded[:0], text...), zeros[:]...)
	t.at, t.end, t.within = 0, len(text), 0
}

// Next reads the next sentence of t into s, and reports whether there is one.
func (m *Matcher) Next(t *Text, s *Sentence) bool {
	if t.at >= t.end {
		return false
	}
	s.Things, s.Matches, s.Labels, s.Exotic = s.Things[:0], s.Matches[:0], Labels{}, false
	words := s.words[:m.split(t, s)]
	for i, not := 1, m.not; i < len(words); i++ {
		if words[i].ID == not && m.helpers.has(words[i-1].ID) {
			words[i].ID = m.dont
		}
	}
	s.Words = words
	m.find(s, words, &t.openings, false)
	return len(words) > 0
}

// An alphabet says what each byte is to a reader.
type alphabet struct {
	class [256]byte // a byte in lower case, or 0 if it is not part of a word
	roles [256]byte // between words: the pause that a byte makes, 0 for none, begins or acts
	ends  [256]bool // the bytes that surely end a word
	paths [256]byte // for the bytes of addresses and paths: inPath, and inAddress
}

// The roles of a byte that starts a word, and of one that needs a look at its neighbours.
const (
	begins = 1 + iota
	acts
)

// From this first byte on, characters are emoji, or of scripts that are written
// without spaces. A few of them in a row count as one unknown word.
const wide = 0xE3

// A [Language] may make a word of each wide character, and a sentence's words
// are counted in a byte.
const (
	widePiece  = 8 // characters in one unknown word
	maxRefined = 255 - widePiece
)

// ListComma is the pause that "、" makes. Chinese has it only between the items
// of a list, so it ends no clause.
const ListComma = '\t'

const (
	inPath = 1 << iota
	inAddress
)

func (a *alphabet) fill() {
	for c := range 256 {
		among := func(set string) bool { return strings.IndexByte(set, byte(c)) >= 0 }
		switch {
		case c >= 'A' && c <= 'Z':
			a.class[c] = byte(c) | 0x20
		case c >= 'a' && c <= 'z', c >= '0' && c <= '9', c >= 0x80 && c < 0xE2 && c != 0xC2:
			a.class[c] = byte(c)
		default:
			a.ends[c] = !among("'\xe2.@_\\/:")
		}
		switch {
		case a.class[c] != 0, c >= wide:
			a.roles[c] = begins
		case among(",;:()"):
			a.roles[c] = byte(c)
		case among("~./$%!?|>-\n\"'`\xc2\xe2"):
			a.roles[c] = acts
		}
		if among(":@") {
			a.paths[c] = inPath | inAddress
		} else if a.class[c] != 0 || among(`./\_-~$%{}=?&*+#`) {
			a.paths[c] = inPath
		}
	}
}

// split reads a sentence's words, and returns their number.
func (m *Matcher) split(t *Text, s *Sentence) (n int) {
	words, text, pause, i := &s.words, t.padded, byte('.'), t.at
	room := maxRefined
	for {
		if i, pause = m.skip(text[:t.end], i, pause); i >= t.end {
			break
		}
		if m.roles[text[i]] == acts && !m.pathAt(text, i) || wideMark(text, i) {
			var ends bool
			if i, pause, ends = m.mark(t, i, pause); ends && n > 0 {
				break
			}
			continue
		}
		first := n
		if text[i] >= wide {
			from := i
			s.Exotic = true
			for count := 0; count < widePiece && text[i] >= wide && !wideMark(text, i); count++ {
				_, next := wideLetter(text, int32(i))
				i = int(next)
				room--
			}
			words[n], n = Word{From: int32(from), To: int32(i), setting: t.within}, n+1
		} else if i, n = m.run(text, i, words, n, t.within); !m.stops(text, i) || int(words[n-1].From) == i {
			w := &words[n-1]
			s.Exotic = s.Exotic || m.class[text[i]] >= 0x80
			i, w.ID = m.word(text, int(w.From), i, w.ID)
			if w.To = int32(i); w.ID != 0 && w.ID <= Path {
				s.Things = append(s.Things, uint8(n-1))
			}
		}
		words[first].setting |= setting(pause)
		pause = 0
		if n == MaxWords || n >= room {
			n = min(n, room+widePiece)
			i = int(words[n-min(16, n/4)].From)
			s.Things = slices.DeleteFunc(s.Things, func(thing uint8) bool { return int(thing) >= n })
			break
		}
	}
	t.at = i
	return n
}

// skip passes over the bytes that at most make a pause.
func (m *Matcher) skip(text []byte, i int, pause byte) (int, byte) {
	for ; uint(i) < uint(len(text)); i++ {
		if role := m.roles[text[i]]; role > acts {
			pause = role
		} else if role != 0 {
			break
		}
	}
	return i, pause
}

// mark reads the punctuation at i, and reports whether it ends a sentence.
func (m *Matcher) mark(t *Text, i int, pause byte) (_ int, _ byte, ends bool) {
	text := t.padded
	c := text[i]
	i++
	switch next := text[i]; c {
	case '`':
		t.within ^= code
	case '.', '!', '?':
		ends = t.within&code == 0 && (next <= ' ' || next == '*' || next == '<') && !abbreviation(text[:i])
	case '|', '>': // the end of a table's cell, or of an element
		pause, ends = c, t.within&code == 0 && (c == '|' && text[0] == '|' || c == '>' && next == '<')
	case '-':
		for text[i] == '-' {
			i++
		}
		if text[i] == ' ' {
			pause = ';'
		}
	case '\n':
		if ends = next == '\n'; next-'A' < 26 && pause == 0 {
			pause = '\n'
		}
	case '"':
		t.toggle(doubleQuoted, next > ' ')
	case '\'':
		t.toggle(singleQuoted, m.class[next] != 0 && (i < 2 || text[i-2] == ' ' || text[i-2] == '('))
	case 0xE2:
		switch string(text[i : i+2]) {
		case "\x80\x9c": // German closes a quotation with the mark that English opens one with
			t.within ^= doubleQuoted
		case "\x80\x98", "\x80\x9e":
			t.within |= doubleQuoted
		case "\x80\x9d", "\x80\x99":
			t.within &^= doubleQuoted
		case "\x80\x94", "\x80\x93":
			pause = ';'
		}
		i += 2
	case 0xC2:
		if next == 0xAB || next == 0xBB { // « and », which languages use either way round
			t.within ^= doubleQuoted
		}
		i++
	case 0xE3, 0xEF:
		pause, ends = t.wideMark(string(text[i-1:i+2]), pause)
		i += 2
	}
	return i, pause, ends
}

// wideMark reports whether the punctuation of Chinese and Japanese stands at i.
func wideMark(text []byte, i int) bool {
	if text[i] != 0xE3 && text[i] != 0xEF {
		return false
	}
	second, third := text[i+1], text[i+2]
	return text[i] == 0xE3 && second == 0x80 && third != 0x85 || text[i] == 0xEF && second == 0xBC && third < 0xA0
}

func (t *Text) wideMark(mark string, pause byte) (_ byte, ends bool) {
	switch mark {
	case "。", "！", "？":
		return pause, t.within&code == 0
	case "、":
		return ListComma, false
	case "，", "；", "：", "（", "）":
		return mark[2] - 0x60, false // their ASCII forms
	case "「", "『":
		t.within |= doubleQuoted
	case "」", "』":
		t.within &^= doubleQuoted
	}
	return pause, false
}

const ones = 0x0101010101010101

// toggle closes a quotation, or opens one if the mark may.
func (t *Text) toggle(quotation setting, opens bool) {
	if opens || t.within&quotation != 0 {
		t.within ^= quotation
	}
}

// firstStop has the top bit of the first byte that is not a small ASCII letter.
// Carries may spoil those of the bytes after it.
func firstStop(w uint64) uint64 { return ((w - 'a'*ones) | (w + (0x7F-'z')*ones)) & (0x80 * ones) }

// run reads words of ASCII letters with one space between them, eight bytes at
// a time. The last may go on, as a path or a longer word does. Most of a scan's
// words pass through here, so it keeps few enough values to fit in registers.
func (m *Matcher) run(text []byte, i int, words *[MaxWords]Word, n int, within setting) (end, count int) {
	for uint(n) < MaxWords {
		b := (*[reach]byte)(text[i : i+reach : i+reach])
		w := &words[n]
		w.From, w.setting = int32(i), within
		key := binary.LittleEndian.Uint64(b[:8]) | 0x20*ones
		var length int
		if stop := firstStop(key); stop != 0 {
			length, key = bits.TrailingZeros64(stop)>>3, key&((stop^(stop-1))>>8)
		} else {
			high := binary.LittleEndian.Uint64(b[8:16]) | 0x20*ones
			stop = firstStop(high) | 1<<63
			length, key = 8+bits.TrailingZeros64(stop)>>3, mix(key)^high&((stop^(stop-1))>>8)
		}
		i, n, length = i+length, n+1, length&15
		w.To, w.ID = int32(i), m.lookup(mix(key))
		if b[length] != ' ' || (b[length+1]|0x20)-'a' >= 26 {
			return i, n
		}
		i++
	}
	return i - 1, n
}

// stops reports whether a word surely ends at i.
func (m *Matcher) stops(text []byte, i int) bool {
	return m.ends[text[i]] || (text[i] == '.' || text[i] == ':') && m.ends[text[i+1]]
}

// pathAt reports whether a path starts with the punctuation at i.
func (m *Matcher) pathAt(text []byte, i int) bool {
	switch c, next := text[i], text[i+1]; c {
	case '~', '.', '/', '$', '%':
		afterWord := i > 0 && m.class[text[i-1]] != 0 && (i < 3 || text[i-3] < wide-1) // a wide character or a dash needs no blank after it
		return !afterWord && (m.class[next] != 0 || next == '/' || next == '.' && c != '.')
	}
	return false
}

func abbreviation(text []byte) bool {
	n := len(text)
	if n >= 2 && string(text[n-2:]) == ".." {
		return true
	}
	end := text[max(0, n-4):]
	return string(end) == "e.g." || string(end) == "i.e." || string(end) == " vs."
}

// spelling reads a word that is long, or has more than ASCII letters.
func (m *Matcher) spelling(text []byte, i int) (end int, id uint16) {
	var buf [32]byte
	from, lower := i, buf[:0]
	for {
		switch c := m.class[text[i]]; {
		case c != 0:
			if i++; len(lower) < len(buf) {
				lower = append(lower, c)
			}
		case text[i] == '\'' && i > from && m.class[text[i+1]] != 0: // "don't" is "dont"
			i++
		case text[i] == 0xE2 && i > from && string(text[i+1:i+3]) == "\x80\x99" && m.class[text[i+3]] != 0:
			i += 3
		default:
			return i, m.lookup(hashOf(lower))
		}
	}
}

// word reads the word, address or path at from, whose letters up to i are the word id.
func (m *Matcher) word(text []byte, from, i int, id uint16) (end int, _ uint16) {
	if c := text[i]; m.class[c] != 0 || c == '\'' || c == 0xE2 {
		i, id = m.spelling(text, from)
	}
	joined := i == from
	switch next := text[i+1]; text[i] {
	case '.', '_', '\\':
		joined = joined || m.class[next] != 0 && i > from+1
	case '@':
		joined = joined || next != 0
	case '/':
		joined = joined || next == '.'
	case ':':
		joined = joined || next == '/' && text[i+2] == '/'
	}
	if !joined {
		return i, id
	}
	var holds byte
	for ; m.paths[text[i]] != 0; i++ {
		holds |= m.paths[text[i]]
	}
	for i > from+1 && (text[i-1] == '.' || text[i-1] == ':' || text[i-1] == '*' || text[i-1] == '?' || text[i-1] == '_') {
		i--
	}
	return i, kindOf(text[from:i], holds&inAddress != 0)
}
