// Package keyword tells in one quick pass whether a text holds any of many
// words, whatever their case. It decides which parsers and tests need to run.
package keyword

import (
	"strings"
	"sync"
)

const bits = 15

// A set has a bit for a hash of each word's first four bytes. The few places
// where one is set are then compared in full.
type set struct {
	filter [1 << bits / 64]uint64
	words  map[uint32][]string
}

// fold gives letters one case. It also merges some punctuation, which only
// sends a few more places to the full comparison.
func fold(s string) uint32 {
	return (uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24) | 0x20202020
}

func hash(window uint32) uint32 { return window * 0x9E3779B1 >> (32 - bits) }

// Any returns a test for the words, which have commas between them and at
// least four bytes each. The test is built when it is first used.
func Any(words string) func(text string) bool {
	built := sync.OnceValue(func() *set {
		s := &set{words: map[uint32][]string{}}
		for word := range strings.SplitSeq(words, ",") {
			word = strings.TrimLeft(word, "\n\t")
			window := fold(word)
			s.filter[hash(window)>>6] |= 1 << (hash(window) & 63)
			s.words[window] = append(s.words[window], word)
		}
		return s
	})
	return func(text string) bool { return built().in(text) }
}

func (s *set) in(text string) bool {
	for ; len(text) >= 4; text = text[1:] {
		window := fold(text)
		if h := hash(window); s.filter[h>>6]&(1<<(h&63)) == 0 {
			continue
		}
		for _, word := range s.words[window] {
			if len(text) >= len(word) && strings.EqualFold(text[:len(word)], word) {
				return true
			}
		}
	}
	return false
}
