package clause

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

type parser struct {
	table *Table
	names map[string]Set // facts, groups and finished terms
	next  int            // the number for the next term

	kind, name string // of the open entry
	open       entry
}

// Parse reads a table. A fact's number is its place in facts, and terms get the numbers after them.
func Parse(text string, facts []string) (*Table, error) {
	p := parser{table: &Table{Checks: map[string]Condition{}}, names: make(map[string]Set, 256), next: len(facts)}
	for f, name := range facts {
		p.names[name] = only(Fact(f))
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		value = strings.TrimLeft(value, " ")
		var err error
		switch {
		case key == "" || key[0] == '#':
		case line[0] == ' ':
			err = p.field(key, value)
		default:
			err = errors.Join(p.finish(), p.begin(key, value))
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return p.table, p.finish()
}

func only(f Fact) (s Set) {
	s.Add(f)
	return s
}

func (p *parser) begin(kind, value string) (err error) {
	name, members, _ := strings.Cut(value, " ")
	if _, taken := p.names[name]; taken && kind != "clause" {
		return fmt.Errorf("%s is defined twice", name)
	}
	p.kind, p.name, p.open = kind, name, entry{}
	switch kind {
	case "group":
		p.names[name], err = p.set(strings.Join(strings.Fields(members), "|"))
	case "clause":
		p.open.clause = &Clause{Name: name}
	case "term", "check":
	default:
		err = fmt.Errorf("%q starts no entry", kind)
	}
	return err
}

func (p *parser) field(key, value string) (err error) {
	c := p.open.clause
	switch {
	case key == "when" && p.kind != "group":
		p.open.when, err = p.line(p.open.when, value)
	case c == nil:
		err = fmt.Errorf("%s has no field %q", p.name, key)
	case key == "blocks":
		c.Blocks, err = p.line(c.Blocks, value)
	case key == "on":
		c.On, err = p.set(value)
	case key == "rule":
		c.Rule = value
	case key == "says":
		c.Says = value
	case key == "sample":
		c.Samples = append(c.Samples, value)
	default:
		err = fmt.Errorf("%s has no field %q", p.name, key)
	}
	return err
}

// finish files the open entry.
func (p *parser) finish() error {
	t, e := p.table, p.open
	switch {
	case p.kind == "" || p.kind == "group":
		return nil
	case p.kind == "check":
		t.Checks[p.name] = e.when
		return nil
	case len(t.entries) > math.MaxUint8 || p.next > math.MaxUint8:
		return fmt.Errorf("there is no room for %s", p.name)
	case p.kind == "term":
		e.term = Fact(p.next)
		p.names[p.name] = only(e.term)
		p.next++
	default:
		t.Clauses = append(t.Clauses, e.clause)
	}
	for _, line := range e.when {
		first := &line[0]
		if first.negated || first.scope > Said {
			return fmt.Errorf("a line of %s does not start with a fact of the present sentence", p.name)
		}
		t.waking.Join(&first.any)
		for f := range first.any.All {
			t.wakes[f].Add(Fact(len(t.entries)))
		}
	}
	t.entries = append(t.entries, e)
	return nil
}

// line returns c with one more line.
func (p *parser) line(c Condition, text string) (Condition, error) {
	tests := make([]test, 0, strings.Count(text, " ")+1)
	for word := range strings.FieldsSeq(text) {
		var t test
		word, t.negated = strings.CutPrefix(word, "!")
		if scope, rest, ok := strings.Cut(word, ":"); ok {
			i := slices.Index([]string{"now", "said", "near", "paragraph", "before"}, scope)
			if i < 0 {
				return nil, fmt.Errorf("%q is no scope", scope)
			}
			t.scope, word = Scope(i), rest
		}
		var err error
		if t.any, err = p.set(word); err != nil {
			return nil, err
		}
		tests = append(tests, t)
	}
	if len(tests) == 0 {
		return nil, errors.New("the line is empty")
	}
	return append(c, tests), nil
}

func (p *parser) set(names string) (all Set, _ error) {
	for name := range strings.SplitSeq(names, "|") {
		s, ok := p.names[name]
		if !ok {
			return all, fmt.Errorf("%q is not defined above", name)
		}
		all.Join(&s)
	}
	return all, nil
}
