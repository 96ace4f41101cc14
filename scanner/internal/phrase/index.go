package phrase

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// A set is the words of a slot.
type set struct {
	filter [4]uint64 // a bit for the low byte of each word's number
	ids    []uint16
	rarity int  // the length of its shortest word, or 0 if it has one of the class "common"
	bits   sign // its bit in each part, once it has one
}

func (s *set) has(id uint16) bool {
	return s.filter[id/64%4]>>(id%64)&1 != 0 && slices.Contains(s.ids, id)
}

func (s *set) add(id uint16, length int) {
	if id == URL || id == Email {
		length = math.MaxInt
	}
	s.rarity = min(s.rarity, length)
	if !s.has(id) {
		s.filter[id/64%4] |= 1 << (id % 64)
		s.ids = append(s.ids, id)
	}
}

type slot struct {
	words *set
	gap   int  // before it
	tight bool // the gap does not reach past punctuation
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
	pattern           uint16
	next, near, later uint8
	earlier           uint16 // the start before it with the same word and wanted bit, or 0
	label             uint8
	clause            bool // it has to start one
}

func (s start) fits(after *sign) bool {
	return (after.next>>(s.next%64))&(after.near>>(s.near%64))&(after.later>>(s.later%64))&1 != 0
}

// An entry is what is known of one word. It fills one line of the cache.
type entry struct {
	gives sign   // what it adds to the signs before it, but for [always]
	wants sign   // the phrases that it begins need at least one of these bits
	alone Labels // those of which it is a whole phrase, as in nine matches of ten
}

// An index holds the phrases of one language by the numbers of their first words.
type index struct {
	entries  [maxKnown]entry
	starts   []start
	latest   [][]uint16 // for each word, and each bit that it wants in order: a place in starts
	patterns []pattern

	include              func(s *set, word string) // adds the forms of a word
	unspaced             bool                      // a known syllable splits the unknown words around it, so gaps are half as long again
	classes              map[string]string
	common               *set // the words that most sentences have
	sets                 map[string]*set
	nexts, nears, laters int // how many slots have a bit
}

func (x *index) prepare(classes map[string]string, include func(*set, string)) {
	x.starts, x.latest = make([]start, 1, maxKnown), make([][]uint16, Path+1, maxKnown)
	x.classes, x.include, x.sets = classes, include, make(map[string]*set, 2048)
}

// addAll learns the wordings.
func (x *index) addAll(wordings []Wording) {
	x.common = x.set(x.classes["common"])
	x.patterns = make([]pattern, 0, len(wordings))
	for _, w := range wordings {
		x.add(w)
	}
}

func (x *index) newWord() uint16 {
	if len(x.latest) == maxKnown {
		panic("phrase: too many words")
	}
	x.latest = append(x.latest, nil)
	return uint16(len(x.latest) - 1)
}

func separates(r rune) bool { return r == '|' || r <= ' ' }

// set returns the words of a slot or of a class. Each is read only once.
func (x *index) set(words string) *set {
	s := x.sets[words]
	if s != nil {
		return s
	}
	s = &set{rarity: math.MaxInt, ids: make([]uint16, 0, strings.Count(words, "|")+1)}
	for word := range strings.FieldsFuncSeq(words, separates) {
		name, isClass := strings.CutPrefix(word, "@")
		if !isClass {
			x.include(s, word)
			continue
		}
		if x.classes[name] == "" {
			panic("phrase: no class " + word)
		}
		class := x.set(x.classes[name])
		for _, id := range class.ids {
			s.add(id, class.rarity)
		}
	}
	if x.common != nil && slices.ContainsFunc(s.ids, x.common.has) {
		s.rarity = 0
	}
	x.sets[words] = s
	return s
}

func (x *index) add(w Wording) {
	p := x.parse(w.Phrase)
	if len(p.slots) == 1 && !p.starts && !p.ends {
		for _, id := range p.slots[0].words.ids {
			x.entries[id].alone.Add(w.Label)
			x.want(id, sign{later: always})
		}
		return
	}
	needs := x.needs(&p)
	wants := sign{later: needs.later}
	if needs.next != always {
		wants = sign{next: needs.next}
	} else if needs.near != always {
		wants = sign{near: needs.near}
	}
	number := func(bit uint64) uint8 { return uint8(bits.TrailingZeros64(bit)) }
	begun := start{
		pattern: uint16(len(x.patterns)), label: w.Label, clause: p.starts,
		next: number(needs.next), near: number(needs.near), later: number(needs.later),
	}
	x.patterns = append(x.patterns, p)
	for _, id := range p.slots[0].words.ids {
		if len(x.starts) > math.MaxUint16 {
			panic("phrase: too many phrases")
		}
		latest := x.want(id, wants)
		begun.earlier, *latest = *latest, uint16(len(x.starts))
		x.starts = append(x.starts, begun)
	}
}

// want has a word wait for one bit, and returns the head of its starts for that bit.
func (x *index) want(id uint16, one sign) *uint16 {
	wants, bit := &x.entries[id].wants, one.flat()
	rank := wants.rank(bit)
	if wants.flat()&bit == 0 {
		x.latest[id] = slices.Insert(x.latest[id], rank, 0)
	}
	wants.add(one)
	return &x.latest[id][rank]
}

func (s *sign) flat() uint64 { return s.next | s.near | s.later }

// rank returns how many bits of s, in any part, are below the given one.
func (s *sign) rank(bit uint64) int { return bits.OnesCount64(s.flat() & (bit - 1)) }

func (x *index) parse(text string) pattern {
	p, gap := pattern{slots: make([]slot, 0, strings.Count(text, " ")+1)}, 0
	for part := range strings.FieldsSeq(text) {
		switch part[0] {
		case '^':
			p.starts = true
		case '$':
			p.ends = true
		case '~':
			gap, _ = strconv.Atoi(part[1:])
		default:
			p.slots, gap = append(p.slots, x.slot(part, gap)), 0
		}
	}
	return p
}

func (x *index) slot(words string, gap int) slot {
	s := slot{words: x.set(words), gap: gap, tight: gap <= 3}
	if x.unspaced && gap > 1 {
		s.gap += (gap + 1) / 2
	}
	return s
}

func (s *sign) common(t sign) uint64 { return s.next&t.next | s.near&t.near | s.later&t.later }

func (s *sign) add(t sign) { *s = sign{s.next | t.next, s.near | t.near, s.later | t.later} }

// needs returns the bits for a phrase's second slot, if that is close to the
// first, and for the rarest of the others.
func (x *index) needs(p *pattern) sign {
	needs, rest := sign{always, always, always}, p.slots[1:]
	if len(rest) > 0 && rest[0].gap <= nearGap {
		if s := rest[0].words; rest[0].gap == 0 {
			needs.next = x.bit(s, &s.bits.next, &x.nexts)
		} else {
			needs.near = x.bit(s, &s.bits.near, &x.nears)
		}
		rest = rest[1:]
	}
	if len(rest) > 0 {
		// The slot with the longest words is likely the rarest.
		s := slices.MaxFunc(rest, func(a, b slot) int { return cmp.Compare(a.words.rarity, b.words.rarity) }).words
		needs.later = x.bit(s, &s.bits.later, &x.laters)
	}
	return needs
}

// bit returns one of a slot's bits, and chooses it on first use. Slots with
// common words are kept off the bits of the others.
func (x *index) bit(s *set, bit *uint64, given *int) uint64 {
	const common = 15
	if *bit == 0 {
		*given++
		if s.rarity == 0 {
			*bit = 2 << (*given % common)
		} else {
			*bit = 2 << (common + *given%(63-common))
		}
		for _, id := range s.ids {
			x.entries[id].gives.add(s.bits)
		}
	}
	return *bit
}
