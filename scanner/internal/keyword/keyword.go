// Package keyword tells in one quick pass whether a text holds any of many
// words, whatever their case. It decides which parsers and tests need to run.
package keyword

import (
	"strings"
	"sync"
)

const bits = 13

// A set marks a hash of each word's first four bytes. The few places
// where one is marked are then compared in full.
type set struct {
	filter [1 << bits]uint8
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
			s.filter[hash(window)] = 1
			s.words[window] = append(s.words[window], word)
		}
		return s
	})
	return func(text string) bool { return built().in(text) }
}

func (s *set) in(text string) bool {
	for i := s.candidate(text, 0); i >= 0; i = s.candidate(text, i+1) {
		rest := text[i:]
		for _, word := range s.words[fold(rest)] {
			if len(rest) >= len(word) && strings.EqualFold(rest[:len(word)], word) {
				return true
			}
		}
	}
	return false
}

// candidate returns the next place that passes the filter, or -1.
func (s *set) candidate(text string, i int) int {
	for ; i+8 <= len(text); i += 5 { // eight bytes hold five windows
		w := Eight(text[i:i+8]) | 0x2020202020202020
		if s.bit(uint32(w))|s.bit(uint32(w>>8))|s.bit(uint32(w>>16))|s.bit(uint32(w>>24))|s.bit(uint32(w>>32)) != 0 {
			break
		}
	}
	for ; i+4 <= len(text); i++ {
		if s.bit(fold(text[i:i+4])) != 0 {
			return i
		}
	}
	return -1
}

func (s *set) bit(window uint32) uint8 { return s.filter[hash(window)] }

// Eight returns the first eight bytes of s as one number, the first lowest.
func Eight(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 | uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
