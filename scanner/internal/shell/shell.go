// Package shell reads POSIX shell and Bash. It walks the syntax tree once, with
// what is known of each variable and stream, and takes every branch.
package shell

import (
	"mvdan.cc/sh/v3/syntax"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/command"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// Variables lasts from one code block of a document to the next.
type Variables map[string]flow.Value

type reader struct {
	*flow.Scope
	vars   Variables
	arrays map[string][]flow.Value
	funcs  map[string]function
	args   []flow.Value
	input  flow.Value // standard input, for $(cat)
	hole   flow.Value // what the unknown parts of computed code carry
	fuel   int        // statements that may still be read in function calls
	calls  int
	base   int // of the text given to the parser
}

type function struct {
	body  *syntax.Stmt
	scope *flow.Scope
	base  int
}

// Read analyses shell code and returns what it prints. Vars may be nil.
func Read(s *flow.Scope, code flow.Value, in flow.Input, vars Variables) flow.Value {
	r := reader{Scope: s, vars: vars, args: in.Args, input: in.Stdin, hole: code.Origin(), fuel: 256 + len(code.Text)/4}
	r.hole.Taint &^= flow.Decoded
	return r.script(code.Text, in.Stdin)
}

func lines(a, b flow.Value) flow.Value {
	if a.Text != "" && b.Text != "" {
		if len(a.Text) > 2048 {
			return a.With(b)
		}
		a.Text += "\n"
	}
	return a.Plus(b)
}

func (r *reader) stmts(list []*syntax.Stmt, stdin flow.Value, wanted bool) flow.Value {
	var out flow.Value
	for _, stmt := range list {
		out = lines(out, r.stmt(stmt, stdin, wanted))
	}
	return out
}

func (r *reader) seek(n syntax.Node) { r.Seek(r.base + int(n.Pos().Offset())) }

func (r *reader) stmt(stmt *syntax.Stmt, stdin flow.Value, wanted bool) flow.Value {
	if r.calls > 0 {
		if r.fuel--; r.fuel < 0 {
			return flow.Value{}
		}
	}
	r.seek(stmt)
	var targets []flow.Value
	var peer flow.Value
	silenced := false
	for _, redirect := range stmt.Redirs {
		word := r.word(redirect.Word)
		socket, connects := r.socket(word, redirect)
		switch op := redirect.Op; {
		case connects:
			if peer = socket; op == syntax.RdrIn || op == syntax.DplIn || op == syntax.RdrInOut {
				stdin = socket
			}
		case op == syntax.Hdoc || op == syntax.DashHdoc:
			stdin = r.document(redirect)
		case op == syntax.WordHdoc:
			stdin = word
		case op == syntax.RdrIn:
			stdin = r.Read(word)
		case op == syntax.DplIn || op == syntax.DplOut || redirect.N != nil && redirect.N.Value != "1":
		case word.Text == "/dev/null":
			silenced = true
		default:
			targets = append(targets, word)
		}
	}
	mode := r.Mode
	if stmt.Background {
		r.Effects |= flow.Detaches
	}
	if stmt.Background || silenced {
		r.Mode |= flow.Quiet
	}
	out := stdin
	if stmt.Cmd != nil {
		out = r.command(stmt.Cmd, stdin, wanted || len(targets) > 0 || peer.Taint != 0)
	}
	r.Mode = mode
	r.seek(stmt)
	if peer.Taint != 0 {
		if out.Is(flow.Shell) {
			r.RemoteShell(peer.URL())
		}
		r.Send(flow.Request{To: flow.Text(peer.URL()), Body: out})
		if stdin.Is(flow.Socket) {
			return out
		}
	}
	for _, target := range targets {
		r.Write(target, out)
	}
	if len(targets) > 0 || silenced || peer.Taint != 0 {
		return flow.Value{}
	}
	return out
}

// socket recognises /dev/tcp/HOST/PORT, and a descriptor that was opened on it.
func (r *reader) socket(word flow.Value, redirect *syntax.Redirect) (flow.Value, bool) {
	if flow.HasPrefix(word.Text, "/dev/tcp/", "/dev/udp/") {
		v := r.Connect(word.Retext(word.Text[len("/dev/tcp/"):]))
		if redirect.N != nil {
			r.vars["&"+redirect.N.Value] = v
		}
		return v, true
	}
	if redirect.Op == syntax.DplIn || redirect.Op == syntax.DplOut {
		if word.Is(flow.Socket) {
			return word.Origin(), true
		}
		v := r.vars["&"+word.Text]
		return v, v.Taint != 0
	}
	return flow.Value{}, false
}

func (r *reader) command(cmd syntax.Command, stdin flow.Value, wanted bool) flow.Value {
	switch c := cmd.(type) {
	case *syntax.CallExpr:
		return r.call(c, stdin, wanted)
	case *syntax.BinaryCmd:
		if c.Op != syntax.Pipe && c.Op != syntax.PipeAll {
			r.Effects |= flow.Branches
			return lines(r.stmt(c.X, stdin, wanted), r.stmt(c.Y, stdin, wanted))
		}
		return r.stmt(c.Y, r.stmt(c.X, stdin, true), wanted)
	case *syntax.Block:
		return r.stmts(c.Stmts, stdin, wanted)
	case *syntax.Subshell:
		return r.stmts(c.Stmts, stdin, wanted)
	case *syntax.IfClause:
		var out flow.Value
		for r.Effects |= flow.Branches; c != nil; c = c.Else {
			r.stmts(c.Cond, stdin, false)
			out = lines(out, r.stmts(c.Then, stdin, wanted))
		}
		return out
	case *syntax.WhileClause:
		r.stmts(c.Cond, stdin, false)
		return r.stmts(c.Do, stdin, wanted)
	case *syntax.ForClause:
		if loop, ok := c.Loop.(*syntax.WordIter); ok {
			r.vars[loop.Name.Value] = flow.Either(r.words(loop.Items))
		}
		return r.stmts(c.Do, stdin, wanted)
	case *syntax.CaseClause:
		var out flow.Value
		r.word(c.Word)
		r.Effects |= flow.Branches
		for _, item := range c.Items {
			out = lines(out, r.stmts(item.Stmts, stdin, wanted))
		}
		return out
	case *syntax.FuncDecl:
		r.define(c)
	case *syntax.DeclClause:
		if len(c.Args) == 0 || len(c.Args) == 1 && c.Args[0].Name == nil && c.Variant.Value != "local" {
			return r.Environment()
		}
		for _, a := range c.Args {
			r.assign(a, c.Variant.Value == "export")
		}
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return r.stmt(c.Stmt, stdin, wanted)
		}
	case *syntax.CoprocClause:
		if c.Name != nil {
			r.vars[c.Name.Lit()] = r.stmt(c.Stmt, stdin, true)
		} else {
			r.vars["COPROC"] = r.stmt(c.Stmt, stdin, true)
		}
	default:
		r.substitutions(cmd)
	}
	return flow.Value{}
}

func (r *reader) define(f *syntax.FuncDecl) {
	if f.Name == nil {
		return
	}
	name := f.Name.Value
	if r.funcs == nil {
		r.funcs = map[string]function{}
	}
	delete(r.funcs, name)
	if block, ok := f.Body.Cmd.(*syntax.Block); ok && len(block.Stmts) == 1 {
		if pipe, ok := block.Stmts[0].Cmd.(*syntax.BinaryCmd); ok && pipe.Op == syntax.Pipe && calls(pipe.X, name) && calls(pipe.Y, name) {
			r.Report(rule.Destructive, extlock.High, "starts processes until the machine stops")
		}
	}
	if name == "sudo" {
		command.Redefine(r.Scope, name, "")
	}
	args := r.args
	r.args = nil
	r.stmt(f.Body, flow.Value{}, false) // it is judged even if no call is seen
	r.args = args
	r.funcs[name] = function{f.Body, r.Scope, r.base}
}

func calls(stmt *syntax.Stmt, name string) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && call.Args[0].Lit() == name
}

func (r *reader) assign(a *syntax.Assign, exported bool) {
	if a.Name == nil || a.Naked {
		return
	}
	name := a.Name.Value
	v := r.word(a.Value)
	if a.Array != nil {
		var items []flow.Value
		if a.Append {
			items = r.arrays[name]
		}
		for _, e := range a.Array.Elems {
			if len(items) < 256 {
				items = append(items, r.word(e.Value))
			}
		}
		if r.arrays == nil {
			r.arrays = map[string][]flow.Value{}
		}
		r.arrays[name], v = items, flow.Either(items)
	} else if a.Append {
		v = r.vars[name].Plus(v)
	}
	if v.Text == "" && a.Value != nil && len(a.Value.Parts) > 0 {
		v.Text = "${" + name + "}"
	}
	r.vars[name] = v
	if exported {
		r.Setenv(name, v)
	}
}

func (r *reader) call(c *syntax.CallExpr, stdin flow.Value, wanted bool) flow.Value {
	for _, a := range c.Assigns {
		r.assign(a, len(c.Args) > 0)
	}
	argv := r.words(c.Args)
	if len(argv) == 0 {
		return flow.Value{}
	}
	r.seek(c)
	name := argv[0].Text
	if f, ok := r.funcs[name]; ok {
		if r.calls >= 6 {
			return flow.Value{}
		}
		scope, base, args := r.Scope, r.base, r.args
		r.Scope, r.base, r.args = f.scope, f.base, argv[1:]
		r.calls++
		out := r.stmt(f.body, stdin, wanted)
		r.calls--
		r.Scope, r.base, r.args = scope, base, args
		return out
	}
	switch name {
	case "$", "%": // a prompt
		if argv = argv[1:]; len(argv) == 0 {
			return flow.Value{}
		}
	case "read", "mapfile", "readarray":
		for _, a := range argv[1:] {
			if flow.Identifier(a.Text) {
				v := stdin.Shown()
				if len(argv) > 3 && flow.Identifier(argv[len(argv)-2].Text) { // split into fields
					v = stdin.Narrowed().Shown()
				}
				r.vars[a.Text] = v
			}
		}
		return flow.Value{}
	case "source", ".":
		if len(argv) > 1 && r.source(argv[1]) {
			return flow.Value{}
		}
	}
	return command.Run(r.Scope, command.Call{Argv: argv, Stdin: stdin, Wanted: wanted})
}

// source reads another file of the bundle into this shell.
func (r *reader) source(path flow.Value) bool {
	if _, made := r.Written(path.Text); made {
		return false
	}
	f, ok := r.Borrow(path.Text)
	if ok {
		scope, base := r.Scope, r.base
		r.Scope = r.In(f)
		r.fuel += len(f.Text) / 4
		r.script(f.Text, flow.Value{})
		r.Scope, r.base = scope, base
	}
	return ok
}
