// Package code reads Python, JavaScript and TypeScript, and more roughly Ruby,
// Perl, PHP and languages like C. One tolerant interpreter runs over their
// tokens: it takes every branch once, keeps what is known of each variable,
// and steps into the bundle's own functions and modules.
package code

import (
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/prose"
)

const (
	maxNesting = 2000 // brackets and operators within one another
	maxCalls   = 10   // calls within calls
)

// A machine is one reading of a program and of the modules that it imports.
type machine struct {
	*heap
	input   flow.Input
	printed flow.Value // the origins of the output
	modules map[string]*object
	fuel    int // tokens that may still be read again
	buffers []*[]token
	used    int
	nesting int
	calls   int
	reached int // counts the programs, requests and variables among them
	acts    int // counts sources and sinks, to tell the functions that have none

	socket, shell bool // a connection was opened; an interactive shell was started
}

// A unit is one text in tokens.
type unit struct {
	*flow.Scope
	src    string
	lang   flow.Language
	tokens []token
}

// A reader is a position in a unit, in one call of one function.
type reader struct {
	*machine
	*unit
	at, end  int
	scope    *object
	result   value
	pending  []*function // defined here, to be read when the scope is complete
	loopVars []*value
	guarded  bool // a test has been met since the last loop began
	tool     bool // the next function is an MCP tool
	bare     int  // how deep in calls without brackets
}

// Read analyses a program and returns what it prints.
func Read(s *flow.Scope, lang flow.Language, code flow.Value, in flow.Input) flow.Value {
	h := heaps.Get().(*heap)
	m := &machine{heap: h, input: in}
	top := m.object(object{})
	if code.Taint&^flow.Decoded != 0 {
		top.set("$", plain(code.Origin())) // what a hole in computed code reads as
	}
	m.run(s, lang, code.Text, top, true)
	if m.socket && m.shell && len(code.Text) < 16<<10 {
		s.RemoteShell("")
	}
	for _, b := range m.buffers {
		tokenBuffers(cap(*b) > largeText).Put(b)
	}
	defer h.release()
	return m.printed.Retext(string(h.output))
}

// largeText is the size past which code is probably minified.
const largeText = 256 << 10

var smallBuffers, largeBuffers = sync.Pool{New: newBuffer}, sync.Pool{New: newBuffer}

func newBuffer() any { return new([]token) }

// tokenBuffers keeps the sizes apart. A small import would otherwise hold on
// to a large buffer, and each large text would then need a new one.
func tokenBuffers(large bool) *sync.Pool {
	if large {
		return &largeBuffers
	}
	return &smallBuffers
}

// buffer returns room for the tokens of n bytes.
func (m *machine) buffer(n int) []token {
	b := tokenBuffers(n > largeText).Get().(*[]token)
	m.buffers = append(m.buffers, b)
	if n > largeText { // growing a large slice leaves much garbage
		return slices.Grow((*b)[:0], max(n, 1<<20)+1)
	}
	return slices.Grow((*b)[:0], n/6+4)
}

// run reads a whole text. A module's functions are read only when called.
func (m *machine) run(s *flow.Scope, lang flow.Language, src string, scope *object, whole bool) {
	u := &unit{Scope: s, src: src, lang: lang}
	if !whole {
		u.tokens, _ = flow.Parsed(s.File, lang, src, func() []token {
			return (&lexer{src: src, lang: lang, tokens: make([]token, 0, len(src)/6)}).lex()
		})
	}
	if u.tokens == nil {
		m.split(u, whole)
	}
	m.fuel += 2*len(u.tokens) + 5000
	r := reader{machine: m, unit: u, end: len(u.tokens) - 1, scope: scope}
	r.statements()
	if whole {
		r.finish()
	}
}

// split gives u its tokens, and may read its comments and strings as prose.
func (m *machine) split(u *unit, asides bool) {
	l := lexer{src: u.src, lang: u.lang, tokens: m.buffer(len(u.src))}
	buffer := m.buffers[len(m.buffers)-1]
	from, to := 0, 0
	if asides {
		l.comment = func(start, stop int) { // neighbouring lines make one paragraph
			if start-to > 16 {
				u.aside(from, to)
				from = start
			}
			to = stop
		}
	}
	u.tokens = l.lex()
	if *buffer = u.tokens; !asides {
		return
	}
	u.aside(from, to)
	for i := range u.tokens {
		if t := &u.tokens[i]; t.to-t.from >= shortestAside && t.kind >= literal && t.kind <= template {
			u.aside(int(t.from), int(t.to))
		}
	}
}

const shortestAside = 40

// aside reads a comment or a string for words aimed at the agent.
func (u *unit) aside(from, to int) {
	if to-from >= shortestAside && prose.MayAddress(u.src[from:to]) {
		u.Bundle.Read(u.Part(from, flow.Aside), flow.Prose, flow.Text(u.src[from:to]), flow.Input{})
	}
}

func (r *reader) peek() *token {
	if r.at >= r.end {
		return &r.tokens[len(r.tokens)-1]
	}
	return &r.tokens[r.at]
}

func (r *reader) spell(i int) string {
	if i >= r.end || r.tokens[i].kind >= literal && r.tokens[i].kind <= pattern {
		return ""
	}
	return r.src[r.tokens[i].from:r.tokens[i].to]
}

func (r *reader) take(word string) bool {
	if r.spell(r.at) != word {
		return false
	}
	r.at++
	return true
}

func (r *reader) opens(i int, char byte) bool {
	return i < r.end && r.tokens[i].kind == opener && r.tokens[i].char == char && int(r.tokens[i].match) < r.end
}

// next returns the token after the one at i, or after its brackets.
func (r *reader) next(i int) int {
	if t := &r.tokens[i]; t.kind == opener {
		return int(t.match) + 1
	}
	return i + 1
}

// inside runs f on the tokens within the brackets at the current position.
func (r *reader) inside(f func()) {
	stop, outer, bare := min(int(r.tokens[r.at].match), r.end), r.end, r.bare
	r.at, r.end, r.bare = r.at+1, stop, 0
	if r.deeper() {
		f()
	}
	r.nesting--
	r.at, r.end, r.bare = stop+1, outer, bare
}

func (r *reader) deeper() bool {
	if r.nesting++; r.nesting > maxNesting {
		r.Limit("holds code that is nested too deeply to be read")
	}
	return r.nesting <= maxNesting
}

func (r *reader) indented() bool { return r.lang == flow.Python || r.lang == flow.Ruby }

func (r *reader) statements() {
	for r.at < r.end {
		start := r.at
		if r.statement(); r.at <= start {
			r.at = start + 1
		}
	}
}

func (r *reader) statement() {
	t := r.peek()
	switch {
	case t.kind == opener && t.char == '{' && r.lang != flow.Python:
		if r.spell(r.next(r.at)) != "=" {
			r.inside(r.statements)
			return
		}
	case t.char == '@':
		r.at++
		for i := r.at; i < r.at+4 && !r.opens(i, '(') && (i == r.at || i < r.end && !r.tokens[i].first); i++ {
			r.tool = r.tool || r.spell(i) == "tool" || r.spell(i) == "prompt" || r.spell(i) == "resource"
		}
	case t.kind == operator && t.char != '!' || t.kind == closer:
		return
	case t.kind == name && r.keyword(r.spell(r.at)):
		return
	}
	if !r.assignment(false) {
		if v := r.expression(); r.lang == flow.Ruby || r.lang == flow.Perl {
			r.result = either(v, r.result) // the last expression is what they return
		}
	}
}

// keyword reads the statement that starts with word, if word starts one.
func (r *reader) keyword(word string) bool {
	if after := &r.tokens[r.at+1]; after.char == '.' || after.char == '=' {
		return word == "from" && r.imports()
	}
	switch word {
	case "def", "function", "func", "fn", "sub":
		if r.tokens[r.at+1].kind != name && !r.opens(r.at+1, '(') && r.spell(r.at+1) != "*" {
			return false
		}
		r.at++
		r.declare()
	case "class":
		r.class()
	case "import", "from", "use":
		return !r.opens(r.at+1, '(') && r.imports()
	case "return", "yield":
		if r.at++; !r.peek().first {
			v := r.expression()
			for r.take(",") {
				v = either(v, r.expression())
			}
			if r.result.empty() {
				r.result = v
			} else {
				r.result = either(r.result, v)
			}
		}
	case "const", "let", "var", "my", "our", "local", "val":
		r.at++
		r.take("mut")
		for more := true; more; {
			more = r.assignment(true) && r.take(",")
		}
	case "for", "foreach":
		r.at++
		r.take("await")
		if r.opens(r.at, '(') && r.lang != flow.Python {
			r.inside(func() { r.loop(); r.statements() })
		} else {
			r.loop()
		}
	case "with":
		for r.at++; ; {
			v := r.expression()
			if r.take("as") {
				*r.scope.slot(r.spell(r.at)) = v
				r.at++
			}
			if !r.take(",") {
				break
			}
		}
	case "if", "elif", "while", "switch", "catch", "unless":
		r.Effects |= flow.Branches
		for i := r.at; i < min(r.end, r.at+24) && (i == r.at || !r.tokens[i].first); i++ { // "is it a file" spares none
			k := r.tokens[i].kind
			r.guarded = r.guarded || k == literal || k == number || k == pattern || r.tokens[i].char == '<' ||
				r.tokens[i].char == '>' || r.spell(i) == "in"
		}
		if r.at++; r.opens(r.at, '(') && !r.indented() {
			r.inside(r.statements)
		}
	case "export":
		if r.at++; r.take("default") && r.spell(r.at) != "function" && r.spell(r.at) != "class" && r.spell(r.at) != "async" {
			*r.scope.slot("default") = r.expression()
		}
	case "global", "nonlocal":
		if outer := r.scope.parent.find(r.spell(r.at + 1)); outer != nil && r.scope.index == nil {
			r.scope.names, r.scope.fields = append(r.scope.names, r.spell(r.at+1)), append(r.scope.fields, outer)
		}
		r.at += 2
	case "else", "try", "finally", "do", "except", "async", "case", "defer", "go", "pub", "public", "private", "static", "throw", "raise",
		"assert", "end", "begin":
		if word == "async" && r.spell(r.at+1) != "function" && r.lang == flow.JavaScript {
			return false
		}
		r.at++
	default:
		return false
	}
	return true
}

// targets returns where a list of names and patterns that starts here ends.
func (r *reader) targets() int {
	i := r.at
	for n := 0; i < r.end && n < 32; n++ {
		if t := &r.tokens[i]; t.kind != name && t.kind != opener {
			break
		}
		if i = r.next(i); r.spell(i) != "," {
			break
		}
		i++
	}
	return min(i, r.end)
}

// assignment reads "a, b = x", "{a, b} = x" and "a: T = x". The other
// assignments are expressions.
func (r *reader) assignment(declares bool) bool {
	from, to := r.at, r.targets()
	if to == from {
		return false
	}
	equals := to
	if r.spell(to) == ":" && to == from+1 && (declares || r.lang == flow.Python) || declares && r.lang == flow.CLike {
		for equals < min(r.end, to+24) && r.tokens[equals].char != '=' && r.tokens[equals].char != ';' && !r.tokens[equals].first {
			equals = r.next(equals)
		}
	}
	op := r.spell(equals)
	if op != "=" && op != ":=" {
		if declares {
			r.bind(from, to, value{})
			r.at = to
		}
		return false
	}
	if !declares && op == "=" && equals == from+1 && r.tokens[from].kind == name {
		return false
	}
	r.at = equals + 1
	v := r.expression()
	if r.indented() && r.spell(r.at) == "," { // a, b = x, y
		list := r.object(object{list: true})
		for list.push(v); r.take(","); {
			list.push(r.expression())
		}
		v = value{obj: list}
	}
	r.bind(from, to, v)
	return true
}

// bind gives v, or its parts, to the names in a range of tokens.
func (r *reader) bind(from, to int, v value) {
	if to == from+1 && r.tokens[from].kind == name {
		r.store(r.scope.slot(r.spell(from)), r.spell(from), v)
		return
	}
	keyed := r.opens(from, '{')
	if r.tokens[from].kind == opener && r.next(from) == to {
		from, to = from+1, to-1
	}
	for i, n := from, 0; i < to; i++ {
		if r.tokens[i].kind != name {
			continue
		}
		part := v
		switch word := r.spell(i); {
		case keyed:
			part, _ = r.field(&v, word)
			if r.spell(i+1) == ":" || r.spell(i+1) == "as" {
				i += 2
			}
		case v.obj != nil && v.obj.list && n < len(v.obj.items):
			part = v.obj.items[n]
		case n > 0 && r.lang == flow.CLike: // an error, or a flag
			part = value{}
		}
		if n++; i < to {
			r.store(r.scope.slot(r.spell(i)), r.spell(i), part)
		}
	}
}

// store assigns. A blank does not replace what was known: it is most often the
// fallback in another branch.
func (r *reader) store(slot *value, variable string, v value) {
	if v.empty() && v.member == "" && slot.Taint != 0 {
		return
	}
	if v.Text == "" && v.obj == nil && v.root == "" && (v.Taint != 0 || isPathName(variable)) && flow.Identifier(variable) {
		v.Text = "${" + strings.ToLower(variable) + "}" // so that two uses of one unknown path match
	}
	*slot = v
}

func isPathName(variable string) bool {
	lower := strings.ToLower(variable)
	return flow.HasAny(lower, "path", "file", "dest", "target", "tmp", "dir", "out")
}

// loop reads the head of a for loop.
func (r *reader) loop() {
	_ = r.take("const") || r.take("let") || r.take("var") || r.take("my")
	r.guarded = false
	from, to := r.at, r.targets()
	switch word := r.spell(to); {
	case to == from:
	case word == "in" || word == "of" || word == ":=" && r.spell(to+1) == "range":
		r.at = to + 1
		r.take("range")
		over := r.sum()
		if v := over.element(); r.lang == flow.CLike && to > from+2 {
			r.bind(to-1, to, v)
		} else {
			r.bind(from, to, v)
		}
		r.loopVars = r.loopVars[:0]
		for i := from; i < to; i++ {
			if v := r.scope.get(r.spell(i)); v != nil {
				r.loopVars = append(r.loopVars, v)
			}
		}
	case r.lang == flow.Perl && to == from+1 && r.opens(to, '('):
		r.at = to
		over := r.sum()
		r.bind(from, to, over.element())
	case r.lang == flow.PHP:
		if over := r.sum(); r.take("as") {
			r.bind(r.at, r.end, over.element())
		}
	}
}
