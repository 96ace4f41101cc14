package confedit

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
)

// Revert takes back, in doc, the edit that made after from before, and keeps what
// else has changed since. It fails if a value of that edit has been changed again.
// Before and after may be nil, for no document.
func Revert(doc []byte, s Syntax, before, after []byte) ([]byte, error) {
	d, err := open(doc, s)
	if err != nil {
		return nil, err
	}
	was, err := rootOf(before, s)
	if err != nil {
		return nil, err
	}
	became, err := rootOf(after, s)
	if err == nil {
		err = d.revert(nil, was, became)
	}
	if err != nil {
		return nil, err
	}
	return d.bytes()
}

// Same reports whether two documents hold the same values. An empty object or
// array counts as no value, and so does a nil document.
func Same(a, b []byte, s Syntax) bool {
	x, errX := rootOf(a, s)
	y, errY := rootOf(b, s)
	return errX == nil && errY == nil && same(withoutEmpty(x), withoutEmpty(y))
}

func rootOf(doc []byte, s Syntax) (*node, error) {
	if len(bytes.TrimSpace(doc)) == 0 {
		return &node{kind: object}, nil
	}
	d, err := open(doc, s)
	return d.root, err
}

func withoutEmpty(n *node) *node {
	if n.kind == scalar {
		return n
	}
	out := &node{kind: n.kind}
	for _, m := range n.distinct() {
		if value := withoutEmpty(m.value); value != nil {
			out.members = append(out.members, member{key: m.key, value: value})
		}
	}
	if out.members == nil {
		return nil
	}
	return out
}

// same is [equal] for values that may be absent.
func same(a, b *node) bool { return a == b || a != nil && b != nil && equal(a, b) }

// lookup returns a member's value, or nil.
func (n *node) lookup(key string) *node {
	if n == nil || n.index(key) < 0 {
		return nil
	}
	return n.members[n.index(key)].value
}

func (n *node) children() []member {
	if n == nil {
		return nil
	}
	return n.distinct()
}

func (d *document) at(pointer []string) *node {
	n := d.root
	for _, key := range pointer {
		n = n.lookup(key)
	}
	return n
}

func (d *document) put(pointer []string, v *node) error {
	if v != nil {
		v = v.given()
	}
	_, err := d.edit(pointer, v)
	return err
}

func (d *document) revert(pointer []string, was, became *node) error {
	now := d.at(pointer)
	all := func(k kind) bool {
		return now != nil && !slices.ContainsFunc([]*node{now, was, became}, func(n *node) bool { return n != nil && n.kind != k })
	}
	switch {
	case same(was, became) || same(now, was):
		return nil
	case same(now, became) && len(pointer) > 0:
		return d.put(pointer, was)
	case all(object):
		dropped := slices.DeleteFunc(slices.Clone(was.children()), func(m member) bool { return became.lookup(m.key) != nil })
		for _, m := range slices.Concat(became.children(), dropped) {
			if err := d.revert(append(slices.Clip(pointer), m.key), was.lookup(m.key), became.lookup(m.key)); err != nil {
				return err
			}
		}
		return nil
	case all(array) && (len(was.children()) == 0 || len(became.children()) == 0 || len(was.members) != len(became.members)):
		return d.revertList(pointer, was.children(), became.children())
	case all(array) && len(now.members) == len(was.members):
		for i := range was.members {
			if err := d.revert(append(slices.Clip(pointer), strconv.Itoa(i)), was.members[i].value, became.members[i].value); err != nil {
				return err
			}
		}
		return nil
	}
	return changedAgain(pointer)
}

func changedAgain(pointer []string) error {
	return fmt.Errorf("%s has another value than extlock wrote", name(pointer))
}

// revertList is for an array that gained or lost elements.
func (d *document) revertList(pointer []string, was, became []member) error {
	find := func(list []member, m member) int {
		return slices.IndexFunc(list, func(other member) bool { return equal(other.value, m.value) })
	}
	for _, m := range became {
		switch i := find(d.at(pointer).children(), m); {
		case find(was, m) >= 0 && (i >= 0 || m.value.kind != scalar):
		case i < 0:
			return changedAgain(pointer)
		default:
			if err := d.put(append(slices.Clip(pointer), strconv.Itoa(i)), nil); err != nil {
				return err
			}
		}
	}
	for _, m := range was {
		switch {
		case find(became, m) >= 0 || find(d.at(pointer).children(), m) >= 0:
		case m.value.kind == scalar: // it may be a word of a command, whose place matters
			return changedAgain(pointer)
		default:
			if err := d.put(append(slices.Clip(pointer), "-"), m.value); err != nil {
				return err
			}
		}
	}
	return nil
}
