// Package phrase finds many phrases in one pass over text. It splits the text
// into sentences and words, gives each known word a number by its hash, and
// tries only the phrases that start with that word.
//
// A phrase is written as slots with spaces between them. A slot lists words
// with "|" between them, or names a class with "@". A word that ends in "+"
// takes its regular endings too. "~N" allows up to N other words, "^" is the
// start of a clause and "$" its end. The "not" of "do not", "must not" and the
// like reads as "dont". A gap of up to 3 words does not reach past punctuation.
package phrase

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
)

// MaxWords bounds a sentence. A longer one is read as several that overlap.
const MaxWords = 160

const (
	tableSize = 1 << 13
	maxKnown  = 1 << 11
)

// The words that stand for any address and any path. Write them as "URL",
// "EMAIL" and "PATH" in a phrase.
const (
	URL = iota + 1
	Email
	Path
)

type set [maxKnown / 64]uint64

func (s *set) has(id uint16) bool { return s[id>>6]&(1<<(id&63)) != 0 }

type slot struct {
	words *set
	gap   int // before it
}

type pattern struct {
	slots        []slot
	label        uint8
	starts, ends bool
}

// A start is a phrase that begins with some word. It is tried only if the
// sentence has a word of its last slot, for which mark stands.
type start struct {
	*pattern
	mark uint8
}

type marks [4]uint64

func (m *marks) has(mark uint8) bool { return m[mark>>6]&(1<<(mark&63)) != 0 }

func (m *marks) or(n *marks) { m[0], m[1], m[2], m[3] = m[0]|n[0], m[1]|n[1], m[2]|n[2], m[3]|n[3] }

// all yields the words of a set.
func (s *set) all(yield func(id int) bool) {
	for i, in := range s {
		for ; in != 0; in &= in - 1 {
			if !yield(i*64 + bits.TrailingZeros64(in)) {
				return
			}
		}
	}
}

// A Matcher is a set of labelled phrases. It is safe for concurrent use.
type Matcher struct {
	hashes    [tableSize]uint32
	ids       [tableSize]uint16
	starts    [][]start // by first word
	opens     [maxKnown]uint8
	needs     [maxKnown]marks
	ends      [256]bool // the bytes that surely end a word
	added     int
	shortest  map[*set]int
	classes   map[string]string
	sets      map[string]*set
	helpers   set // the verbs before "not" that make it "dont"
	not, dont uint16
	class     [256]byte // a byte in lower case, or 0 if it is not part of a word
}

// New returns an empty matcher that knows the given classes of words.
func New(classes map[string]string) *Matcher {
	m := &Matcher{starts: make([][]start, Path+1, maxKnown), classes: classes, sets: map[string]*set{}, shortest: map[*set]int{}}
	for _, c := range " \n\r,;)*`\"|]?!" {
		m.ends[c] = true
	}
	for c := range 256 {
		switch {
		case c >= 'A' && c <= 'Z':
			m.class[c] = byte(c) | 0x20
		case c >= 'a' && c <= 'z', c >= '0' && c <= '9', c >= 0x80 && c < 0xE2:
			m.class[c] = byte(c)
		}
	}
	m.fill(&m.helpers, "do must should shall may need")
	m.not, m.dont = m.learn("not"), m.learn("dont")
	return m
}

// Words returns a test for the words of a slot.
func (m *Matcher) Words(words string) func(Word) bool {
	s := new(set)
	m.fill(s, words)
	return func(w Word) bool { return s.has(w.ID) }
}

const mix = 0x9E3779B97F4A7C15

// hashOf takes a word in lower case eight bytes at a time, as [letters] does.
func hashOf(word []byte) uint32 {
	var h uint64
	for ; len(word) >= 8; word = word[8:] {
		h = (h ^ binary.LittleEndian.Uint64(word)) * mix
	}
	var rest [8]byte
	copy(rest[:], word)
	return uint32((h ^ binary.LittleEndian.Uint64(rest[:])) * mix >> 32)
}

// letters reads a run of ASCII letters without a branch for each. It stops
// short within eight bytes of the end.
func letters(text string, i int) (end int, hash uint32) {
	const ones = 0x0101010101010101
	var h uint64
	for ; i+8 <= len(text); i += 8 {
		t := text[i : i+8]
		w := uint64(t[0]) | uint64(t[1])<<8 | uint64(t[2])<<16 | uint64(t[3])<<24 | uint64(t[4])<<32 | uint64(t[5])<<40 | uint64(t[6])<<48 | uint64(t[7])<<56 | 0x20*ones
		low := w & (0x7F * ones)
		if others := (^(low + (0x80-'a')*ones) | (low + (0x7F-'z')*ones) | w) & (0x80 * ones); others != 0 {
			n := bits.TrailingZeros64(others) &^ 7
			return i + n/8, uint32((h ^ w&(1<<n-1)) * mix >> 32)
		}
		h = (h ^ w) * mix
	}
	return i, 0
}

func (m *Matcher) lookup(hash uint32) (id uint16, at uint32) {
	for at = hash >> 19; m.ids[at] != 0 && m.hashes[at] != hash; {
		at = (at + 1) % tableSize
	}
	return m.ids[at], at
}

func (m *Matcher) learn(word string) uint16 {
	switch word {
	case "URL":
		return URL
	case "EMAIL":
		return Email
	case "PATH":
		return Path
	}
	hash := hashOf([]byte(word))
	id, at := m.lookup(hash)
	if id == 0 {
		id = uint16(len(m.starts))
		m.hashes[at], m.ids[at], m.starts = hash, id, append(m.starts, nil)
	}
	return id
}

func (m *Matcher) fill(s *set, words string) {
	for word := range strings.FieldsFuncSeq(words, func(r rune) bool { return r == '|' || r <= ' ' }) {
		if name, ok := strings.CutPrefix(word, "@"); ok {
			if m.classes[name] == "" {
				panic("phrase: no class " + word)
			}
			m.fill(s, m.classes[name])
			continue
		}
		for _, form := range forms(word) {
			id := m.learn(form)
			s[id>>6] |= 1 << (id & 63)
			if n, ok := m.shortest[s]; !ok || len(form) < n {
				m.shortest[s] = len(form)
			}
		}
	}
}

func forms(word string) []string {
	base, inflects := strings.CutSuffix(word, "+")
	switch stem := base[:len(base)-1]; {
	case !inflects:
		return []string{base}
	case strings.HasSuffix(base, "e"):
		return []string{base, base + "s", base + "d", stem + "ing"}
	case strings.HasSuffix(base, "y") && !strings.ContainsAny(stem[len(stem)-1:], "aeo"):
		return []string{base, stem + "ies", stem + "ied", base + "ing"}
	case strings.HasSuffix(base, "s") || strings.HasSuffix(base, "h"):
		return []string{base, base + "es", base + "ed", base + "ing"}
	}
	return []string{base, base + "s", base + "ed", base + "ing"}
}

// Add learns phrases, with commas between them, under one label below 64.
func (m *Matcher) Add(label uint8, phrases string) {
	for text := range strings.SplitSeq(phrases, ",") {
		p, gap := &pattern{label: label}, 0
		for part := range strings.FieldsSeq(text) {
			switch part[0] {
			case '^':
				p.starts = true
			case '$':
				p.ends = true
			case '~':
				gap, _ = strconv.Atoi(part[1:])
			default:
				if m.sets[part] == nil {
					m.sets[part] = new(set)
					m.fill(m.sets[part], part)
				}
				p.slots, gap = append(p.slots, slot{m.sets[part], gap}), 0
			}
		}
		m.added++
		mark := uint8(m.added)
		for id := range p.slots[0].words.all {
			m.starts[id], m.opens[id] = append(m.starts[id], start{p, mark}), 1
		}
		// Of the later slots, the one with the longest words is likely the rarest.
		rare := p.slots[len(p.slots)-1]
		for _, s := range p.slots[1:] {
			if m.shortest[s.words] > m.shortest[rare.words] {
				rare = s
			}
		}
		for id := range rare.words.all {
			m.needs[id][mark>>6] |= 1 << (mark & 63)
		}
	}
}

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
	words [MaxWords]Word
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
	words, pause, i := s.words[:0], byte('.'), s.at
	var opening [MaxWords + 1]uint8 // the words that may start a phrase
	var present marks
	count := 0
scan:
	for i < len(text) {
		c := text[i]
		if c == ' ' {
			i++
			continue
		}
		if m.class[c] == 0 && !m.pathAt(text, i) {
			i++
			switch c {
			case '.', '!', '?':
				if !s.code && len(words) > 0 && (i == len(text) || text[i] <= ' ' || text[i] == '*' || text[i] == '<') && !abbreviation(text[:i]) {
					break scan
				}
			case '|', '>': // the end of a table's cell, or of an element
				if pause = c; len(words) > 0 && !s.code && (c == '|' && text[0] == '|' || c == '>' && i < len(text) && text[i] == '<') {
					break scan
				}
			case ',', ';', ':', '(', ')':
				pause = c
			case '-':
				if i < len(text) && text[i] == ' ' {
					pause = ';'
				}
			case '\n':
				if i < len(text) && text[i] == '\n' && len(words) > 0 {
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
		w := Word{From: int32(i), Quoted: s.quoted || s.single, Code: s.code, Pause: pause}
		if end, hash := letters(text, i); hash != 0 && m.ends[text[end]] {
			w.ID, _ = m.lookup(hash)
			i = end
		} else {
			i, w.ID = m.word(text, i)
		}
		w.To, pause = int32(i), 0
		if i < len(text) && text[i] == ' ' {
			i++
		}
		if n := len(words); w.ID == m.not && n > 0 && m.helpers.has(words[n-1].ID) {
			w.ID = m.dont
		}
		opening[count], count = uint8(len(words)), count+int(m.opens[w.ID])
		present.or(&m.needs[w.ID])
		if words = append(words, w); len(words) == MaxWords {
			i = int(words[MaxWords-16].From)
			break
		}
	}
	s.at, s.Words, s.Matches, s.Labels = i, words, s.Matches[:0], 0
	for _, first := range opening[:count] {
		for _, start := range m.starts[words[first].ID] {
			if !present.has(start.mark) {
				continue
			}
			p := start.pattern
			if p.starts && words[first].Pause == 0 {
				continue
			}
			if last := p.match(words, 1, int(first)); last >= 0 {
				s.Matches = append(s.Matches, Match{p.label, first, uint8(last)})
				s.Labels |= 1 << p.label
			}
		}
	}
	return len(words) > 0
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

// word reads the word, address or path at i.
func (m *Matcher) word(text string, i int) (end int, id uint16) {
	var buf [32]byte
	from, lower := i, buf[:0]
letters:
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
			break letters
		}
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
		id, _ = m.lookup(hashOf(lower))
		return i, id
	}
	for i < len(text) && (m.class[text[i]] != 0 || strings.IndexByte("./\\_-~$%@:{}=?&*+#", text[i]) >= 0) {
		i++
	}
	chunk := strings.TrimRight(text[from:i], ".:*?_")
	switch i = from + max(1, len(chunk)); {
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
