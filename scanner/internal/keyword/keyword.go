// Package keyword tells in one quick pass whether a text holds any of many
// words, whatever their case. It decides which parsers and tests need to run.
package keyword

import (
	"math"
	"strings"
	"sync"
	"sync/atomic"
)

const bits = 13

// A set groups its words by a hash of their first four bytes. The few places
// that have a group are then compared in full.
type set struct {
	filter [1 << bits]uint8 // a place in groups, or 0
	groups [][]string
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
		s := &set{groups: make([][]string, 1, 64)}
		for word := range strings.SplitSeq(words, ",") {
			word = strings.TrimLeft(word, "\n\t")
			group := &s.filter[hash(fold(word))]
			if *group == 0 {
				if len(s.groups) <= math.MaxUint8 { // after that, words share the last
					s.groups = append(s.groups, nil)
				}
				*group = uint8(len(s.groups) - 1)
			}
			s.groups[*group] = append(s.groups[*group], word)
		}
		return s
	})
	return func(text string) bool { return built().in(text) }
}

// Bypassed makes every [Prefilter] let all text through. Only tests set it, to
// show that the filters change no result.
var Bypassed atomic.Bool

// Prefilter is [Any] for a test that only spares work: text without any of the
// words must give no result if it is examined after all.
func Prefilter(words string) func(text string) bool {
	holds := Any(words)
	return func(text string) bool { return holds(text) || Bypassed.Load() }
}

func (s *set) in(text string) bool {
	for i := s.candidate(text, 0); i >= 0; i = s.candidate(text, i+1) {
		rest := text[i:]
		for _, word := range s.groups[s.group(fold(rest))] {
			if len(rest) >= len(word) && fold(rest) == fold(word) && strings.EqualFold(rest[:len(word)], word) {
				return true
			}
		}
	}
	return false
}

// candidate returns the next place that passes the filter, or -1.
func (s *set) candidate(text string, i int) int {
	for ; i >= 0 && i <= len(text)-8; i += 5 { // eight bytes hold five windows
		w := Eight(text[i:i+8]) | 0x2020202020202020
		if s.group(uint32(w))|s.group(uint32(w>>8))|s.group(uint32(w>>16))|s.group(uint32(w>>24))|s.group(uint32(w>>32)) != 0 {
			break
		}
	}
	for ; i+4 <= len(text); i++ {
		if s.group(fold(text[i:i+4])) != 0 {
			return i
		}
	}
	return -1
}

func (s *set) group(window uint32) uint8 { return s.filter[hash(window)] }

// Eight returns the first eight bytes of s as one number, the first lowest.
func Eight(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
