package cmdline

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (w *walker) call(c *syntax.CallExpr, in stream) stream {
	argv := w.words(c.Args)
	if len(argv) == 0 {
		for _, a := range c.Assigns {
			w.assign(a)
		}
		return stream{known: true}
	}
	var env map[string]string
	w.steps += len(w.exported) / 16
	if len(w.exported)+len(c.Assigns) > 0 {
		env = map[string]string{}
		for _, name := range w.exported {
			if value, ok := w.vars[name]; ok {
				env[name] = at(value, 0)
			}
		}
		for _, a := range c.Assigns {
			if a.Name != nil {
				env[a.Name.Value] = w.word(a.Value)
			}
		}
	}
	if f := w.funcs[argv[0]]; f != nil && !f.running {
		return w.invoke(f, argv, in)
	}
	if text, ok := w.substituted(c.Args[len(c.Args)-1]); ok && len(argv) > 1 { // sh <(echo ...)
		argv[len(argv)-1], in = "/dev/stdin", text
	}
	return w.run(command{argv, env, in})
}

func (w *walker) invoke(f *function, argv []string, in stream) stream {
	args, text := w.args, w.text
	w.args, w.text, f.called, f.running = argv, f.text, true, true
	defer func() { w.args, w.text, f.running = args, text, false }()
	return w.stmt(f.body, in)
}

// run carries out the commands that act on the shell itself, and visits the others.
func (w *walker) run(c command) stream {
	args := c.argv[1:]
	switch c.argv[0] {
	case "cd", "pushd", "chdir":
		name := at(grammar{ordered: true}.parse(args).operands, 0)
		if strings.EqualFold(name, "/d") && len(args) == 2 { // cmd.exe
			name = args[1]
		}
		if c.argv[0] == "pushd" {
			w.stack = append(w.stack, w.dir)
		}
		w.chdir(name)
	case "popd":
		if n := len(w.stack); n > 0 {
			w.dir, w.stack = w.stack[n-1], slices.Clip(w.stack[:n-1])
		}
	case "eval":
		return w.script(strings.Join(args, " "))
	case "trap":
		if action := at(grammar{ordered: true}.parse(args).operands, 0); action != "-" {
			w.subshell(func() stream { return w.script(action) })
		}
	case "read":
		w.read(grammar{values: "-p -d -n -N -t -u"}.parse(args).operands, c.stdin)
	case "shift":
		w.args = append([]string{at(w.args, 0)}, from(w.args, 2)...)
	default:
		if c.argv[0] == "set" && at(args, 0) == "--" {
			w.args = args
		}
		return w.visit(w, c)
	}
	return stream{known: true}
}

func (w *walker) chdir(name string) {
	switch name {
	case "-":
		w.dir, w.previous = w.previous, w.dir
		return
	case "":
		name = w.home()
	}
	w.previous = w.dir
	if w.resolve != nil {
		w.dir = w.resolve(w.dir, name)
	} else {
		w.dir = under(w.dir, plain(name))
	}
	w.spend(len(w.dir))
}

func (w *walker) read(names []string, in stream) {
	line, _, _ := strings.Cut(in.text, "\n")
	words := strings.Fields(line)
	for i, name := range names {
		switch {
		case !in.known:
			w.vars[name] = []string{unknown + "$" + name}
		case i == len(names)-1:
			w.vars[name] = []string{strings.Join(from(words, i), " ")}
		default:
			w.vars[name] = []string{at(words, i)}
		}
	}
}

func (w *walker) assign(a *syntax.Assign) {
	var value []string
	switch {
	case a.Array != nil:
		for _, e := range a.Array.Elems {
			if e.Value != nil {
				value = append(value, w.words([]*syntax.Word{e.Value})...)
			}
		}
	default:
		value = []string{w.word(a.Value)}
	}
	if a.Name == nil || a.Naked {
		return
	}
	old := w.vars[a.Name.Value]
	if a.Append && a.Array == nil {
		value[0] = at(old, 0) + value[0]
	} else if a.Append || a.Index != nil {
		value = slices.Concat(old, value)
	}
	if w.spend(len(value) + len(at(value, 0))) {
		w.vars[a.Name.Value] = value
		w.noteAssigned(a.Name.Value, at(value, 0))
	}
}
