package script

import (
	"slices"
	"strings"
)

// A function is one that the file defines.
type function struct {
	name       int // the index of its name, or -1
	parameters int // the index of their bracket
	body       span
	bare       bool // its body is one expression
}

func (f function) scope() span { return span{f.parameters, f.body.to} }

// functionAt returns the function whose parameters are in the bracket at i.
func (r *reader) functionAt(i int) (f function, ok bool) {
	f = function{name: -1, parameters: i}
	if r.Python {
		f.name, f.body = i-1, r.block(i)
		return f, r.is(i, "(") && r.is(i-2, "def")
	}
	if !r.is(i, "(") || !r.is(r.next(i), "{", "=>", ":") || r.is(i-1, "if", "while", "for", "switch", "?") {
		return f, false
	}
	before := i - 1
	for r.is(before, "async", "function") {
		before--
	}
	if r.is(i-2, "function") {
		f.name = i - 1
	} else if r.is(before, "=") && r.is(before-2, "const") {
		f.name = before - 1
	}
	start := r.next(i)
	for !r.is(start, "=>") && (!r.is(start, "{") || r.is(start-1, ":", "<", "|", "&", ",")) { // past the type of its result
		if r.at(start).kind == none || r.at(start).kind == closer || r.is(start, ";") || start > r.next(i)+maxTypeTokens {
			return function{name: -1, parameters: i, body: span{start, len(r.tokens)}}, true
		}
		start = r.next(start)
	}
	if r.is(start, "=>") {
		start++
	}
	if f.body, f.bare = (span{start, r.next(start)}), !r.is(start, "{"); f.bare {
		f.body = r.expressionAt(start)
	}
	return f, true
}

const maxTypeTokens = 200

// block returns the lines that are indented below the Python definition whose parameters are at i.
func (r *reader) block(i int) span {
	if !r.is(i-2, "def") {
		return span{}
	}
	head, end := r.at(i-2), r.next(i)
	if r.is(i-3, "async") {
		head = r.at(i - 3)
	}
	for end < len(r.tokens) && (!r.at(end).first || r.at(end).indent > head.indent) {
		end = r.next(end)
	}
	return span{r.next(i), end}
}

// results returns the expressions that a function may return.
func (r *reader) results(f function) (all []span) {
	if f.bare {
		return []span{f.body}
	}
	for i := f.body.from; i < f.body.to; i++ {
		if r.is(i, "return") && !r.is(i+1, ";", "}") && !r.at(i+1).first {
			all = append(all, r.expressionAt(i+1))
		}
	}
	return all
}

// callsOf returns the brackets of all calls of a function. It returns nil if another file may call it too.
func (r *reader) callsOf(f function) (brackets []int) {
	name := r.at(f.name).text
	exported := r.is(f.name-2, "export", "default") || r.is(f.name-2, "async") && r.is(f.name-3, "export", "default")
	if f.name < 0 || exported || r.Python && (!strings.HasPrefix(name, "_") || r.at(f.name-1).indent > 0) {
		return nil
	}
	for _, i := range r.places[name] {
		if i == f.name {
			continue
		}
		if !r.is(i+1, "(") || r.is(i-1, "def", "function") {
			return nil
		}
		brackets = append(brackets, i+1)
	}
	return brackets
}

// arguments returns what the parameter at a position may be given.
func (r *reader) arguments(f function, position int) (all []span) {
	parameter := r.inside(f.parameters)[position]
	for _, bracket := range r.callsOf(f) {
		args := r.inside(bracket)
		isKeyword := func(arg span) bool { return r.Python && r.is(arg.from+1, "=") }
		named := slices.IndexFunc(args, func(arg span) bool { return isKeyword(arg) && r.at(arg.from).text == r.at(parameter.from).text })
		switch fallback := r.split(parameter, "="); {
		case slices.ContainsFunc(args, func(arg span) bool { return r.is(arg.from, "...", "*") }):
			return nil
		case named >= 0:
			all = append(all, span{args[named].from + 2, args[named].to})
		case position < len(args) && !isKeyword(args[position]):
			all = append(all, args[position])
		case len(fallback) == 2:
			all = append(all, fallback[1])
		}
	}
	return all
}
