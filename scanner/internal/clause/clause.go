// Package clause reads a table of named conditions on facts, and applies it.
//
// A table is text. An entry starts with its kind and its name, and its fields
// follow on indented lines. "#" starts a comment.
//
//	group NAME FACT...   a name for "any of these"
//	term NAME            a new fact, which holds if any of its "when" lines does
//	check NAME           the same, but worked out only when the caller asks
//	clause NAME          a finding, made if any of its "when" lines holds
//
// A clause also has "rule", "says" (the message), "on" (the facts whose words it
// points at), "sample" (text that must make it fire) and any number of "blocks"
// lines, of which one has to hold for the finding to be grave.
//
// A line lists tests, all of which have to hold. A test is "FACT|FACT|...", which
// asks for any of them. "SCOPE:" before it looks in another [Scope] than "now",
// and "!" before that asks for none. The first test of a term's or a clause's
// "when" line has to ask for facts of the present sentence. The entry is tried
// only if one of them is there, so put the rarest first.
package clause

import (
	"iter"
	"math/bits"
)

// A Fact is something that is true of a sentence or not.
type Fact = uint8

// A Set has a bit for each fact.
type Set [4]uint64

// Has reports whether f is in s.
func (s *Set) Has(f Fact) bool { return s[f/64]>>(f%64)&1 != 0 }

// Add puts f in s.
func (s *Set) Add(f Fact) { s[f/64] |= 1 << (f % 64) }

// Meets reports whether s and t have a fact in common.
func (s *Set) Meets(t *Set) bool { return s[0]&t[0]|s[1]&t[1]|s[2]&t[2]|s[3]&t[3] != 0 }

// Join puts the facts of t in s.
func (s *Set) Join(t *Set) {
	s[0] |= t[0]
	s[1] |= t[1]
	s[2] |= t[2]
	s[3] |= t[3]
}

// Remove takes the facts of t out of s.
func (s *Set) Remove(t *Set) {
	s[0] &^= t[0]
	s[1] &^= t[1]
	s[2] &^= t[2]
	s[3] &^= t[3]
}

// All yields the facts of s in order.
func (s *Set) All(yield func(Fact) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(Fact(64*i + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}

// A Scope is a stretch of text in which a test looks.
type Scope uint8

// The scopes, which a table writes in lower case.
const (
	Now       Scope = iota // the present sentence
	Said                   // the same, without what it only quotes
	Near                   // it and the few sentences before
	Paragraph              // it and what came before in its paragraph or list
	Before                 // the few sentences before, without it
	scopes
)

// Facts are what is known in each scope.
type Facts [scopes]Set

// Add makes f a fact of the present sentence, and so of the scopes that include it.
func (k *Facts) Add(f Fact) {
	for scope := Now; scope < Before; scope++ {
		k[scope].Add(f)
	}
}

type test struct {
	any     Set
	scope   Scope
	negated bool
}

// A Condition holds if all the tests of any one line do.
type Condition [][]test

// Holds reports whether the facts meet c.
func (c Condition) Holds(k *Facts) bool {
lines:
	for _, line := range c {
		for i := range line {
			if t := &line[i]; k[t.scope].Meets(&t.any) == t.negated {
				continue lines
			}
		}
		return true
	}
	return false
}

// A Clause is one reason for a finding.
type Clause struct {
	Name, Rule, Says string
	On               Set
	Samples          []string
	Blocks           Condition
}

// An entry is a clause, or else a term.
type entry struct {
	when   Condition
	clause *Clause
	term   Fact
}

// A Table is safe for concurrent use.
type Table struct {
	Clauses []*Clause
	Checks  map[string]Condition

	entries []entry
	waking  Set      // the facts that any first test has
	wakes   [256]Set // for each fact, the entries that have it in a first test
}

// Concerns reports whether any entry can hold for a sentence with these facts. For most, none can.
func (t *Table) Concerns(now *Set) bool { return now.Meets(&t.waking) }

// Apply adds to k the terms that hold, and yields the clauses that do, in the table's order.
func (t *Table) Apply(k *Facts) iter.Seq[*Clause] {
	return func(yield func(*Clause) bool) {
		var awake Set
		for f := range k[Now].All {
			awake.Join(&t.wakes[f])
		}
		for i := range awake {
			for awake[i] != 0 {
				e := &t.entries[64*i+bits.TrailingZeros64(awake[i])]
				awake[i] &= awake[i] - 1
				switch {
				case !e.when.Holds(k):
				case e.clause == nil:
					k.Add(e.term)
					awake.Join(&t.wakes[e.term]) // only later entries can name it
				case !yield(e.clause):
					return
				}
			}
		}
	}
}
