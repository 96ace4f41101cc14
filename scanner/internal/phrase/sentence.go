package phrase

import (
	"bytes"
	"encoding/binary"
	"math/bits"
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
}

// A Sentence is valid until the next is read into it.
type Sentence struct {
	Words   []Word
	Matches []Match // in order of their first words
	Things  []uint8 // the words that are addresses or paths
	Labels  uint64  // a bit for each label that matched

	words [MaxWords]Word
}

// A Text is prose that is being read.
type Text struct {
	padded  []byte // zeros follow the text, so that looking ahead needs no test
	at, end int
	within  setting // the flags for the next word

	openings openings
}

// reach is how far ahead the reader of a word looks.
const reach = 24

// Reset starts on a text.
func (t *Text) Reset(text string) {
	var zeros [reach]byte
	t.padded = append(append(t.padded[:0], text...), zeros[:]...)
	t.at, t.end, t.within = 0, len(text), 0
}

// ASCII reports whether the text holds nothing else.
func (t *Text) ASCII() bool {
	var all uint64
	for rest := t.padded; len(rest) >= 16; rest = rest[16:] {
		all |= binary.LittleEndian.Uint64(rest) | binary.LittleEndian.Uint64(rest[8:])
	}
	return all&(0x80*ones) == 0
}

// Next reads the next sentence of t into s, and reports whether there is one.
func (m *Matcher) Next(t *Text, s *Sentence) bool {
	if t.at >= t.end {
		return false
	}
	if s.Words == nil {
		s.Words = s.words[:0]
	}
	s.Things, s.Matches, s.Labels = s.Things[:0], s.Matches[:0], 0
	s.Words = s.Words[:m.split(t, s)]
	m.find(s, &t.openings)
	return len(s.Words) > 0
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
// without spaces. A run of them counts as one unknown word.
const wide = 0xE3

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
		case c >= 'a' && c <= 'z', c >= '0' && c <= '9', c >= 0x80 && c < 0xE2:
			a.class[c] = byte(c)
		default:
			a.ends[c] = !among("'\xe2.@_\\/:")
		}
		switch {
		case a.class[c] != 0, c >= wide:
			a.roles[c] = begins
		case among(",;:()"):
			a.roles[c] = byte(c)
		case among("~./$%!?|>-\n\"'`\xe2"):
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
	for {
		if i, pause = m.skip(text[:t.end], i, pause); i >= t.end {
			break
		}
		if m.roles[text[i]] == acts && !m.pathAt(text, i) {
			var ends bool
			if i, pause, ends = m.mark(t, i, pause); ends && n > 0 {
				break
			}
			continue
		}
		first := n
		if text[i] >= wide {
			from := i
			for text[i] >= wide || text[i]&0xC0 == 0x80 {
				i++
			}
			words[n], n = Word{From: int32(from), To: int32(i), setting: t.within}, n+1
		} else if i, n = m.run(text, i, words, n, t.within); !m.stops(text, i) || int(words[n-1].From) == i {
			w := &words[n-1]
			i, w.ID = m.word(text, int(w.From), i, w.ID)
			if w.To = int32(i); w.ID != 0 && w.ID <= Path {
				s.Things = append(s.Things, uint8(n-1))
			}
		}
		words[first].setting |= setting(pause)
		if pause = 0; n == MaxWords {
			i = int(words[MaxWords-16].From)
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
		case "\x80\x9c", "\x80\x98":
			t.within |= doubleQuoted
		case "\x80\x9d", "\x80\x99":
			t.within &^= doubleQuoted
		case "\x80\x94", "\x80\x93":
			pause = ';'
		}
		i += 2
	}
	return i, pause, ends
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
		return (m.class[next] != 0 || next == '/' || next == '.' && c != '.') && (i == 0 || m.class[text[i-1]] == 0)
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
	if holds&inAddress == 0 {
		return i, Path
	}
	chunk := text[from:i]
	if bytes.Contains(chunk, []byte("://")) {
		return i, URL
	}
	if at := bytes.IndexByte(chunk, '@'); at > 0 && bytes.LastIndexByte(chunk, '.') > at+1 && chunk[len(chunk)-1] > '9' {
		return i, Email
	}
	return i, Path
}
