package cmdline

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Bounds on what loops, functions and variables may multiply a script to.
const (
	maxSteps  = 200_000
	maxBytes  = 64 << 20
	maxDepth  = 500
	maxFrames = 10_000
)

// A stream is what one command hands to the next.
type stream struct {
	text   string
	known  bool
	source string // the URL or file that it comes from
}

// A command is a simple command after expansion.
type command struct {
	argv  []string
	env   map[string]string
	stdin stream
}

// scope is what a subshell gets a copy of.
type scope struct {
	vars     map[string][]string // a plain variable has one element
	exported []string
	args     []string // $0, $1 and so on
	dir      string
	previous string
	stack    []string
}

func (s scope) clone() scope {
	s.vars, s.exported, s.stack = maps.Clone(s.vars), slices.Clip(s.exported), slices.Clip(s.stack)
	return s
}

// A walker visits every command that a script could run. It takes every branch,
// and follows variables, functions and the working directory where the text decides them.
type walker struct {
	scope
	visit func(*walker, command) stream
	// These are set when the script is to run here and now. Otherwise words stay as written.
	lookup   func(name string) (string, bool)
	resolve  func(dir, name string) string
	match    func(pattern string) []string
	redirect func(name string, content stream, appends bool)

	text     string // the script that is being walked
	funcs    map[string]*function
	declared []*function
	assigned map[string][]string // every value of each variable, if it is not nil
	varying  []string            // the variables that have several
	sourcing []string            // the files that are being read into the script
	yielded  stream              // by the last <(...)
	complex  bool                // it has expansions, redirections or control flow
	steps    int
	bytes    int
	depth    int
	nesting  int
	err      error
}

type function struct {
	body            *syntax.Stmt
	text            string
	called, running bool
}

func newWalker(visit func(*walker, command) stream) *walker {
	return &walker{visit: visit, funcs: map[string]*function{}, scope: scope{vars: map[string][]string{}}}
}

// spend reports whether the walk may go on.
func (w *walker) spend(bytes int) bool {
	w.steps, w.bytes = w.steps+1, w.bytes+bytes
	if w.steps > maxSteps || w.bytes > maxBytes || w.depth > maxDepth || w.nesting > maxNesting {
		w.err = ErrTooLarge
	}
	return !errors.Is(w.err, ErrTooLarge)
}

// ErrTooLarge is returned for a script that may be valid, but was not followed to its end.
var ErrTooLarge = errors.New("the script nests or expands too far to follow")

// script walks text in the current scope. Like a shell, it runs the statements before an error.
func (w *walker) script(text string) (out stream) {
	w.nesting++
	outer := w.text
	defer func() { w.nesting, w.text = w.nesting-1, outer }()
	if !w.spend(len(text)) {
		return out
	}
	w.text = hideHostVariables(strings.TrimPrefix(plain(text), "\ufeff"))
	// A here-document is complete only once the parser has passed it, so all is parsed first.
	var stmts []*syntax.Stmt
	for s, err := range syntax.NewParser().StmtsSeq(shallowReader{strings.NewReader(w.text)}) {
		switch { // no break: after one, the parser may still report its error
		case errors.Is(err, ErrTooLarge):
			w.err = err
		case err != nil:
			w.err = cmp.Or(w.err, fmt.Errorf("line %w", err))
		default:
			stmts = append(stmts, s)
		}
	}
	return w.list(stmts, stream{})
}

// A shallowReader fails when it is called from too deep a stack. The parser
// recurses without a limit and reads a kilobyte at a time, and an overflow cannot be recovered from.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, ErrTooLarge
	}
	return r.Reader.Read(p)
}

func (w *walker) list(stmts []*syntax.Stmt, in stream) (out stream) {
	for i, s := range stmts {
		next := w.stmt(s, in)
		if i == 0 {
			out = next
		} else {
			out = out.then(next)
		}
	}
	return out
}

func (s stream) then(next stream) stream {
	if !s.known || !next.known || len(s.text) > 1<<16 {
		return stream{source: next.source}
	}
	return stream{text: s.text + next.text, known: true}
}

// subshell runs f and forgets what it did to the scope.
func (w *walker) subshell(f func() stream) stream {
	saved := w.scope
	w.scope, w.steps = saved.clone(), w.steps+len(saved.vars)/16
	defer func() { w.scope = saved }()
	return f()
}

func (w *walker) stmt(s *syntax.Stmt, in stream) (out stream) {
	w.depth++
	defer func() { w.depth-- }()
	if !w.spend(0) {
		return out
	}
	type target struct {
		name            string
		stdout, appends bool
	}
	var targets []target
	for _, r := range s.Redirs {
		w.complex = true
		switch name := w.word(r.Word); r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			in = stream{text: w.document(r), known: true}
		case syntax.WordHdoc:
			in = stream{text: name + "\n", known: true}
		case syntax.RdrIn:
			in = stream{source: name}
			if text, ok := w.substituted(r.Word); ok {
				in = text
			}
		case syntax.DplIn:
		default:
			if w.redirect != nil && (r.Op != syntax.DplOut || !only(name, digits+"-")) {
				targets = append(targets, target{
					w.resolve(w.dir, name), r.N == nil || r.N.Value == "1", r.Op == syntax.AppOut || r.Op == syntax.AppAll,
				})
			}
		}
	}
	if s.Background {
		out = w.subshell(func() stream { return w.command(s.Cmd, in) })
	} else {
		out = w.command(s.Cmd, in)
	}
	for _, t := range targets {
		if !t.stdout {
			w.redirect(t.name, stream{}, t.appends)
			continue
		}
		w.redirect(t.name, out, t.appends)
		out = stream{known: true}
	}
	return out
}

func (w *walker) command(c syntax.Command, in stream) (out stream) {
	switch c := c.(type) {
	case nil:
		return stream{known: true}
	case *syntax.CallExpr:
		return w.call(c, in)
	case *syntax.DeclClause:
		for _, a := range c.Args {
			w.assign(a)
			if a.Name != nil && c.Variant.Value == "export" {
				w.exported = append(w.exported, a.Name.Value)
			}
		}
		return stream{known: true}
	case *syntax.Block:
		return w.list(c.Stmts, in)
	case *syntax.Subshell:
		return w.subshell(func() stream { return w.list(c.Stmts, in) })
	case *syntax.BinaryCmd:
		return w.binary(c, in)
	case *syntax.IfClause:
		w.list(c.Cond, in)
		w.either(func() { w.list(c.Then, in) }, func() {
			if c.Else != nil && w.spend(0) {
				w.command(c.Else, in)
			}
		})
	case *syntax.CaseClause:
		w.word(c.Word)
		for _, item := range c.Items {
			w.list(item.Stmts, in)
		}
	case *syntax.WhileClause:
		w.while(c, in)
	case *syntax.ForClause:
		w.loop(c, in)
	case *syntax.FuncDecl:
		if c.Name != nil {
			w.funcs[c.Name.Value] = &function{body: c.Body, text: w.text}
			w.declared = append(w.declared, w.funcs[c.Name.Value])
		}
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return w.stmt(c.Stmt, in)
		}
	case *syntax.CoprocClause:
		w.stmt(c.Stmt, stream{})
	default:
		w.substitutions(c)
	}
	w.complex = true
	return out
}

// binary walks a chain in a loop, since a long one is as deep as it is long.
func (w *walker) binary(c *syntax.BinaryCmd, in stream) stream {
	chain := []*syntax.BinaryCmd{c}
	piped := func(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }
	for {
		left, ok := c.X.Cmd.(*syntax.BinaryCmd)
		if !ok || len(c.X.Redirs) > 0 || piped(left) != piped(c) {
			break
		}
		c, chain = left, append(chain, left)
	}
	if piped(c) {
		w.complex = true
		out := w.subshell(func() stream { return w.stmt(c.X, in) })
		for _, link := range slices.Backward(chain) {
			out = w.subshell(func() stream { return w.stmt(link.Y, out) })
		}
		return out
	}
	out := w.stmt(c.X, in)
	for _, link := range slices.Backward(chain) {
		if link.Op == syntax.AndStmt {
			out = out.then(w.stmt(link.Y, in))
		} else {
			w.either(func() {}, func() { w.stmt(link.Y, in) })
		}
	}
	return out
}

// either walks two branches from the same place, and goes on from the first with what only the second set.
func (w *walker) either(first, second func()) {
	before := w.clone()
	w.steps += len(w.vars) / 16
	first()
	after := w.scope
	w.scope = before
	second()
	for name, value := range w.vars {
		if at(after.vars[name], 0) == "" {
			after.vars[name] = value
		}
	}
	w.scope = after
}

func (w *walker) loop(c *syntax.ForClause, in stream) {
	iter, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		w.substitutions(c.Loop)
		w.list(c.Do, in)
		return
	}
	var items []string
	for _, word := range w.words(iter.Items) {
		if w.match == nil {
			items = append(items, word)
		} else {
			items = append(items, w.match(word)...)
		}
	}
	if !iter.InPos.IsValid() {
		items = from(w.args, 1)
	}
	if len(items) == 0 {
		items = []string{unknown + "$" + iter.Name.Value}
	}
	for _, item := range items {
		w.vars[iter.Name.Value] = []string{item}
		w.list(c.Do, in)
	}
}

// while gives the body each line of known input, for "while read".
func (w *walker) while(c *syntax.WhileClause, in stream) {
	inputs := []stream{{}}
	if in.known && in.text != "" {
		inputs = nil
		for line := range strings.Lines(in.text) {
			inputs = append(inputs, stream{text: line, known: true})
		}
	}
	for _, line := range inputs {
		w.list(c.Cond, line)
		w.list(c.Do, stream{})
	}
}
