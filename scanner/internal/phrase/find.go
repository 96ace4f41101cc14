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
func (x *index) open(words []Word, list *openings) (n uint8) {
	after := sign{always, always, always}
	var one, two uint64 = always, always // the near bits of the next word, and of the next two
	for i := len(words) - 1; i >= 0; i-- {
		e := &x.entries[words[i].ID%maxKnown]
		list[n] = opening{after, uint8(i)}
		if e.wants.common(after) != 0 {
			n++
		}
		after = sign{e.gives.next | always, e.gives.near | two, e.gives.later | after.later}
		one, two = e.gives.near|always, e.gives.near|one
	}
	return n
}

// find adds to s the phrases among its words, which have the numbers that x gave them.
func (x *index) find(s *Sentence, words []Word, list *openings, foreign bool) {
	for n := x.open(words, list); n > 0; n-- {
		o := &list[n-1]
		first := words[o.word]
		e := &x.entries[first.ID%maxKnown]
		for i, labels := range &e.alone {
			for ; labels != 0; labels &= labels - 1 {
				s.add(Match{uint8(64*i + bits.TrailingZeros64(labels)), o.word, o.word, foreign})
			}
		}
		for hits := e.wants.common(o.sign); hits != 0; hits &= hits - 1 {
			at := x.latest[first.ID][e.wants.rank(hits&-hits)]
			for ; at != 0; at = x.starts[at].earlier {
				start := &x.starts[at]
				if !start.fits(&o.sign) || start.clause && first.Pause() == 0 {
					continue
				}
				if last := x.patterns[start.pattern].match(words, 1, int(o.word)); last >= 0 {
					s.add(Match{start.label, o.word, uint8(last), foreign})
				}
			}
		}
	}
}

// add keeps the matches in order. Most come in order already.
func (s *Sentence) add(m Match) {
	s.Labels.Add(m.Label)
	s.Matches = append(s.Matches, m)
	for i := len(s.Matches) - 1; i > 0 && s.Matches[i-1].rank() > m.rank(); i-- {
		s.Matches[i], s.Matches[i-1] = s.Matches[i-1], m
	}
}

func (m Match) rank() uint { return uint(m.First)<<8 | uint(m.Label) }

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
		if words[i].Pause() > ' ' && s.tight {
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
