package phrase

import "math/bits"

// An opening is a word that may begin a phrase, and the sign of those after it.
type opening struct {
	sign
	hits uint64 // the bits of the sign that its longer phrases want
	word uint8
}

// find lists the phrases in a sentence.
func (m *Matcher) find(s *Sentence, openings *[MaxWords]opening) {
	words, n, after := s.Words, 0, sign{always, always, always}
	var one, two uint64 // the near bits of the next word, and of the next two
	for i := len(words) - 1; i >= 0; i-- {
		if words[i].ID == m.not && i > 0 && m.helpers.has(words[i-1].ID) {
			words[i].ID = m.dont
		}
		e, o := &m.entries[words[i].ID%maxKnown], &openings[n]
		o.sign, o.word = after, uint8(i)
		o.hits = e.wants.next&after.next | e.wants.near&after.near | e.wants.later&after.later
		some := o.hits | e.alone
		n += int((some | -some) >> 63) // one if there are any
		after = sign{e.gives.next | always, e.gives.near | two | always, e.gives.later | after.later}
		one, two = e.gives.near, e.gives.near|one
	}
	for n--; n >= 0; n-- {
		o := &openings[n]
		first := &words[o.word]
		e := &m.entries[first.ID%maxKnown]
		alone := e.alone
		if s.Labels |= alone; o.hits != 0 {
			for _, start := range m.starts[first.ID] {
				if !start.fits(&o.sign) || start.clause && first.Pause() == 0 {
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
