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
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// MaxWords bounds a sentence. A longer one is read as several that overlap.
const MaxWords = 160

// The words that stand for any address and any path. Write them as "URL",
// "EMAIL" and "PATH" in a phrase.
const (
	URL = iota + 1
	Email
	Path
)

// A set is the words of a slot.
type set struct {
	ids      [maxKnown / 64]uint64
	shortest int  // the length of its shortest word
	bits     sign // its bit in each part, once it has one
}

func (s *set) has(id uint16) bool { return s.ids[id%maxKnown>>6]&(1<<(id&63)) != 0 }

type slot struct {
	words *set
	gap   int // before it
}

type pattern struct {
	slots        []slot
	starts, ends bool
}

// A sign sums up the words after a place, so that most phrases are ruled out
// without being tried. It has a bit for the slots that the next word fits, for
// those that one of the next three fits, and for those that any later word
// fits. Slots share the bits.
type sign struct{ next, near, later uint64 }

// nearGap is the longest gap that the near part of a sign sees across.
const nearGap = 2

// always is set in the sign of every place.
const always = 1

// A start is a phrase that begins with some word, and the numbers of the bits
// that it needs. A common word has hundreds.
type start struct {
	wants             uint64 // the one that is tested first
	pattern           uint16
	next, near, later uint8
	label             uint8
	clause            bool // it has to start one
}

func (s start) fits(after *sign) bool {
	return (after.next>>(s.next%64))&(after.near>>(s.near%64))&(after.later>>(s.later%64))&1 != 0
}

// An entry is what is known of one word.
type entry struct {
	gives sign   // what it adds to the signs before it
	wants sign   // the phrases that it begins need at least one of these bits
	alone uint64 // the labels of which it is a whole phrase, as in nine matches of ten
	_     uint64 // fills a line of the cache
}

// all yields the words of a set.
func (s *set) all(yield func(id int) bool) {
	for i, in := range s.ids[:] {
		for ; in != 0; in &= in - 1 {
			if !yield(i*64 + bits.TrailingZeros64(in)) {
				return
			}
		}
	}
}

// A Matcher is a set of labelled phrases. It is safe for concurrent use.
type Matcher struct {
	entries [maxKnown]entry
	vocabulary
	starts   [][]start // by first word
	patterns []pattern

	alphabet

	helpers   *set // the verbs before "not" that make it "dont"
	not, dont uint16

	classes              map[string]string
	sets                 map[string]*set
	nexts, nears, laters int // how many slots have a bit
}

// New returns an empty matcher that knows the given classes of words.
func New(classes map[string]string) *Matcher {
	m := &Matcher{starts: make([][]start, Path+1, maxKnown), classes: classes, sets: map[string]*set{}}
	m.fill()
	for i := range m.entries {
		m.entries[i].gives = sign{always, always, always}
	}
	m.helpers = m.set("do must should shall may need")
	m.not, m.dont = m.learn("not"), m.learn("dont")
	return m
}

// Words returns a test for the words of a slot.
func (m *Matcher) Words(words string) func(Word) bool {
	s := m.set(words)
	return func(w Word) bool { return s.has(w.ID) }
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
	id := m.lookup(hash)
	if id == 0 {
		id, m.starts = uint16(len(m.starts)), append(m.starts, nil)
		m.insert(hash, id)
	}
	return id
}

// set returns the words of a slot or of a class. Each is read only once.
func (m *Matcher) set(words string) *set {
	s := m.sets[words]
	if s != nil {
		return s
	}
	s = &set{shortest: math.MaxInt}
	for word := range strings.FieldsFuncSeq(words, func(r rune) bool { return r == '|' || r <= ' ' }) {
		if name, ok := strings.CutPrefix(word, "@"); ok {
			if m.classes[name] == "" {
				panic("phrase: no class " + word)
			}
			class := m.set(m.classes[name])
			for i := range s.ids {
				s.ids[i] |= class.ids[i]
			}
			s.shortest = min(s.shortest, class.shortest)
			continue
		}
		for _, form := range forms(word) {
			id := m.learn(form)
			s.ids[id>>6] |= 1 << (id & 63)
			s.shortest = min(s.shortest, len(form))
		}
	}
	m.sets[words] = s
	return s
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
// Matches at one word come in the order of their labels, if these were added in order.
func (m *Matcher) Add(label uint8, phrases string) {
	for text := range strings.SplitSeq(phrases, ",") {
		p := m.parse(text)
		if len(p.slots) == 1 && !p.starts && !p.ends {
			for id := range p.slots[0].words.all {
				m.entries[id].alone |= 1 << label
			}
			continue
		}
		needs := m.needs(p)
		wants := sign{later: needs.later}
		if needs.next != always {
			wants = sign{next: needs.next}
		} else if needs.near != always {
			wants = sign{near: needs.near}
		}
		number := func(bit uint64) uint8 { return uint8(bits.TrailingZeros64(bit)) }
		begun := start{wants.next | wants.near | wants.later, uint16(len(m.patterns)), number(needs.next), number(needs.near), number(needs.later), label, p.starts}
		m.patterns = append(m.patterns, *p)
		for id := range p.slots[0].words.all {
			m.starts[id] = append(m.starts[id], begun)
			m.entries[id].wants.add(wants)
		}
	}
}

func (m *Matcher) parse(text string) *pattern {
	p, gap := new(pattern), 0
	for part := range strings.FieldsSeq(text) {
		switch part[0] {
		case '^':
			p.starts = true
		case '$':
			p.ends = true
		case '~':
			gap, _ = strconv.Atoi(part[1:])
		default:
			p.slots, gap = append(p.slots, slot{m.set(part), gap}), 0
		}
	}
	return p
}

func (s *sign) common(t sign) uint64 { return s.next&t.next | s.near&t.near | s.later&t.later }

func (s *sign) add(t sign) { *s = sign{s.next | t.next, s.near | t.near, s.later | t.later} }

// needs returns the bits for a phrase's second slot, if that is close to the
// first, and for the rarest of the others.
func (m *Matcher) needs(p *pattern) sign {
	needs, rest := sign{always, always, always}, p.slots[1:]
	if len(rest) > 0 && rest[0].gap <= nearGap {
		if s := rest[0].words; rest[0].gap == 0 {
			needs.next = m.bit(s, &s.bits.next, &m.nexts)
		} else {
			needs.near = m.bit(s, &s.bits.near, &m.nears)
		}
		rest = rest[1:]
	}
	if len(rest) > 0 {
		// The slot with the longest words is likely the rarest.
		s := slices.MaxFunc(rest, func(a, b slot) int { return a.words.shortest - b.words.shortest }).words
		needs.later = m.bit(s, &s.bits.later, &m.laters)
	}
	return needs
}

// bit returns one of a slot's bits, and chooses it on first use. Slots with
// short words, which are common, are kept off the bits of the others.
func (m *Matcher) bit(s *set, bit *uint64, given *int) uint64 {
	const common = 15
	if *bit == 0 {
		if *given++; s.shortest <= 3 {
			*bit = 2 << (*given % common)
		} else {
			*bit = 2 << (common + *given%(63-common))
		}
		for id := range s.all {
			m.entries[id].gives.add(s.bits)
		}
	}
	return *bit
}
