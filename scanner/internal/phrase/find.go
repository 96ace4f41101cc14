package phrase

import "math/bits"

// An opening is a word that may begin a phrase, and the sign of those after it.
type opening struct {
	sign
	word uint8
}

// openings has room for any byte as an index, which spares the tests of bounds.
type openings [256]opening

// open lists a sentence's openings from last to first, and returns their number.
func (m *Matcher) open(words []Word, list *openings) (n uint8) {
	after := sign{always, always, always}
	var one, two uint64 // the near bits of the next word, and of the next two
	for i := len(words) - 1; i >= 0; i-- {
		e := &m.entries[words[i].ID%maxKnown]
		list[n] = opening{after, uint8(i)}
		if e.wants.common(after)|e.alone != 0 {
			n++
		}
		after = sign{e.gives.next, e.gives.near | two, e.gives.later | after.later}
		one, two = e.gives.near, e.gives.near|one
	}
	return n
}

// find lists the phrases in a sentence.
func (m *Matcher) find(s *Sentence, list *openings) {
	words := s.Words
	for i, not := 1, m.not; i < len(words); i++ {
		if words[i].ID == not && m.helpers.has(words[i-1].ID) {
			words[i].ID = m.dont
		}
	}
	for n := m.open(words, list); n > 0; n-- {
		o := &list[n-1]
		first := words[o.word]
		e := &m.entries[first.ID%maxKnown]
		alone := e.alone
		s.Labels |= alone
		if hits := e.wants.common(o.sign); hits != 0 {
			starts := m.starts[first.ID]
			for i := range starts {
				start := &starts[i]
				if start.wants&hits == 0 || !start.fits(&o.sign) || start.clause && first.Pause() == 0 {
					continue
				}
				if last := m.patterns[start.pattern].match(words, 1, int(o.word)); last >= 0 {
					before := alone & (1<<start.label - 1)
					s.add(before, o.word)
					s.Matches = append(s.Matches, Match{start.label, o.word, uint8(last)})
					s.Labels, alone = s.Labels|1<<start.label, alone&^before
				}
			}
		}
		s.add(alone, o.word)
	}
}

// add lists the phrases of one word that have these labels.
func (s *Sentence) add(labels uint64, word uint8) {
	for ; labels != 0; labels &= labels - 1 {
		s.Matches = append(s.Matches, Match{uint8(bits.TrailingZeros64(labels)), word, word})
	}
}

// match returns the last word of a match of the slots from n on, or -1.
func (p *pattern) match(words []Word, n, at int) int {
	if n == len(p.slots) {
		if p.ends && at+1 < len(words) && words[at+1].Pause() == 0 {
			return -1
		}
		return at
	}
	s := &p.slots[n]
	for i := at + 1; i <= at+1+s.gap && i < len(words) && words[i].Pause() != ';' && words[i].Pause() != '|'; i++ {
		if words[i].Pause() > ' ' && s.gap <= 3 {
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
