package cmdline

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/pkgname"
)

// A Shell is the place where a script would run.
type Shell struct {
	Cwd, Home string
	// Lookup gives a variable of the environment, like os.LookupEnv. It may be nil.
	Lookup func(name string) (string, bool)
}

// Effects is [Shell.Effects] with no environment but the home folder.
func Effects(script, cwd, home string) (effects []Effect, err error) {
	return Shell{Cwd: cwd, Home: home}.Effects(script)
}

// Effects returns, in order, what script could install or write on any branch.
// With an error it returns those found before the fault, which a shell would carry out too.
//
// It reads the disk only to tell a folder from a file and to match patterns in
// paths that are written. It does not look inside programs or script files.
func (s Shell) Effects(script string) ([]Effect, error) {
	return s.trace(func(w *walker) { w.script(script) })
}

// Command is [Shell.Effects] for a command that comes as a list of words.
func (s Shell) Command(argv []string) ([]Effect, error) {
	return s.trace(func(w *walker) { w.visit(w, command{argv: argv}) })
}

// A tracer gathers effects.
type tracer struct {
	*walker
	effects []Effect
	folders map[string]bool   // made by the script
	links   map[string]string // made by the script
	files   map[string]stream // written by the script
}

func (s Shell) trace(run func(*walker)) ([]Effect, error) {
	t := &tracer{folders: map[string]bool{}, links: map[string]string{}, files: map[string]stream{}}
	t.walker = newWalker(func(_ *walker, c command) stream { return t.exec(c) })
	t.dir, t.previous, t.resolve, t.match = s.Cwd, unknown+"$OLDPWD", resolve, t.matches
	t.redirect = func(name string, content stream, appends bool) { t.store(">", name, content, appends) }
	t.lookup = func(name string) (string, bool) {
		switch {
		case s.Home != "" && (name == "HOME" || name == "USERPROFILE"):
			return s.Home, true
		case s.Lookup != nil:
			return s.Lookup(name)
		}
		return "", false
	}
	run(t.walker)
	// A shell that stays open could call a function later.
	for i := 0; i < len(t.declared); i++ {
		if f := t.declared[i]; !f.called {
			t.invoke(f, nil, stream{})
		}
	}
	return t.effects, t.err
}

func resolve(dir, name string) string {
	if isAbs(name) || strings.HasPrefix(name, unknown) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// exec records what one command does, and returns its output if that can be known.
func (t *tracer) exec(c command) stream {
	t.nesting++
	defer func() { t.nesting-- }()
	if len(c.argv) == 0 || !t.spend(len(c.argv)) {
		return stream{}
	}
	name, args := program(c.argv[0]), c.argv[1:]
	inner := func(dir string, argv []string) stream {
		return t.subshell(func() stream {
			t.dir = resolve(t.dir, dir)
			return t.exec(command{argv, c.env, c.stdin})
		})
	}
	if w, ok := WrappedBy(c.argv); ok {
		if len(w.Argv) > 0 && (name == "builtin" || name == "command") {
			return t.run(command{w.Argv, c.env, c.stdin})
		}
		c.env = reader{env: c.env}.with(w.env).env
		return inner(w.dir, w.Argv)
	}
	if out, ok := t.output(name, c); ok {
		return out
	}
	if out, ok := t.writes(name, c); ok {
		return out
	}
	switch name = canonical(name); {
	case name == "extlock":
		if argv := t.extlock(args, c.env); argv != nil {
			return inner("", argv)
		}
	case t.installs(name, c):
	case name == "xargs":
		t.xargs(c)
	case name == "find":
		t.find(c)
	case name == "su":
		return t.script(grammar{values: "-c --command -s"}.parse(args).value("-c --command"))
	case name == "go" && at(args, 0) == "run":
		if a := (grammar{values: "-C -tags -ldflags", ordered: true}).parse(args[1:]); strings.HasPrefix(at(a.operands, 0),
			"github.com/extlock/extlock/") {
			return inner("", append([]string{"extlock"}, a.operands[1:]...))
		}
	case among("sh bash zsh dash ksh ash fish cmd pwsh powershell source .", name):
		return t.shell(name, c)
	case launcher(name) != nil:
		l := Launch{Launcher: name}
		launcher(name)(&l, reader{env: c.env}, args)
		return inner(l.Dir, l.next())
	case strings.HasPrefix(c.argv[0], unknown) && base(c.argv[0]) == c.argv[0]: // $SUDO or $NPX, for all we know
		return inner("", from(args, max(slices.IndexFunc(args, func(w string) bool { return !isOption(w) }), 0)))
	case base(c.argv[0]) != c.argv[0] && t.files[resolve(t.dir, c.argv[0])].known:
		return t.shell("sh", command{append([]string{"sh"}, c.argv...), c.env, c.stdin})
	}
	return stream{}
}

// next returns the command that a launcher goes on to, under the name of the installer if it is one.
func (l *Launch) next() []string {
	if len(l.Packages) > 0 && l.Bin == "" && l.Packages[0].Type != extlock.SourceOCI && len(l.runs) > 0 && l.runs[0] != "sh" {
		return append([]string{strings.TrimSuffix(canonical(l.Packages[0].Name), ".git")}, l.Args...)
	}
	if l.runs != nil || l.Script == "" {
		return l.runs
	}
	const modules = "node_modules/"
	script := strings.ReplaceAll(l.Script, `\`, "/")
	if i := strings.LastIndex(script, modules); i >= 0 && !strings.Contains(script, modules+".bin/") {
		parts := strings.Split(script[i+len(modules):], "/")
		script = parts[0]
		if strings.HasPrefix(script, "@") {
			script += "/" + at(parts, 1)
		}
	}
	if name := canonical(canonical(script)); installer(program(name)) != nil || name == "extlock" {
		return append([]string{name}, l.Args...)
	}
	return nil
}

// shell follows the text that a shell is given, on its line, its input, or in a file that the script wrote.
func (t *tracer) shell(name string, c command) stream {
	call := readShell(name, c.argv[1:])
	if call.words != nil {
		return t.exec(command{call.words, c.env, c.stdin})
	}
	if !call.inline {
		text := c.stdin
		if file := at(call.args, 0); file != "" && file != "-" && file != "/dev/stdin" {
			text = stream{source: file}
		}
		if !text.known {
			text = t.files[resolve(t.dir, text.source)]
		}
		// A file that the script wrote for another interpreter is no shell text.
		if first, _, _ := strings.Cut(text.text, "\n"); !text.known || strings.HasPrefix(first, "#!") && !strings.Contains(first, "sh") {
			return stream{}
		}
		call.line = text.text
	}
	if name == "source" || name == "." {
		return t.script(call.line)
	}
	return t.subshell(func() stream {
		for name, value := range c.env {
			t.vars[name], t.exported = []string{value}, append(t.exported, name)
		}
		t.args = append([]string{name}, from(call.args, 1)...)
		return t.script(call.line)
	})
}

func replaced(words []string, old, with string) []string {
	out := make([]string, len(words))
	for i, word := range words {
		out[i] = strings.ReplaceAll(word, old, with)
	}
	return out
}

func (t *tracer) xargs(c command) {
	a := xargsGrammar.parse(c.argv[1:])
	_, mark := Xargs(c.argv[1:])
	items := []string{unknown + "$INPUT"}
	switch {
	case !c.stdin.known:
	case mark != "":
		items = strings.Split(strings.TrimSpace(c.stdin.text), "\n")
	default:
		items = fields(c.stdin.text)
	}
	switch {
	case len(a.operands) == 0:
	case mark == "" && a.value("-n --max-args -L") != "1":
		t.exec(command{argv: slices.Concat(a.operands, items), env: c.env})
	default:
		for _, item := range items {
			if !t.spend(len(item) * len(strings.Join(a.operands, ""))) {
				return
			}
			argv := append(slices.Clip(a.operands), item)
			if mark != "" {
				argv = replaced(a.operands, mark, item)
			}
			t.exec(command{argv: argv, env: c.env})
		}
	}
}

// find stands an unknown name below its first folder in for each match.
func (t *tracer) find(c command) {
	root := at(c.argv, 1)
	if isOption(root) {
		root = "."
	}
	match := root + "/" + unknown + "$MATCH"
	for args := c.argv[1:]; len(args) > 0; args = from(args, 1) {
		switch args[0] {
		case "-delete":
			t.each(File{Op: OpRemove, Program: "find"}, match)
		case "-exec", "-execdir", "-ok", "-okdir":
			n := slices.IndexFunc(args, func(w string) bool { return w == ";" || w == "+" })
			if n < 0 || !t.spend(len(match)*len(strings.Join(args[:n], ""))) {
				return
			}
			t.exec(command{argv: replaced(args[1:n], "{}", match), env: c.env})
			args = args[n:]
		}
	}
}

func (t *tracer) isDir(name string) bool {
	if name = t.follow(name); t.folders[name] {
		return true
	}
	// On Windows, to ask about \\host\share is to contact that host.
	if strings.HasPrefix(name, `\\`) {
		return false
	}
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// Mentions reports whether text, which need not be valid shell, has a line that
// reads as an install or as a command of extlock. A name alone does not count.
func Mentions(script string) bool {
	script = strings.NewReplacer("\\\r\n", " ", "\\\n", " ", "`\n", " ", `"`, "", "'", "", `\`, "/").Replace(script)
	for line := range strings.Lines(script) {
		words := strings.FieldsFunc(line, func(c rune) bool { return strings.ContainsRune(" \t\r\n;&|()`", c) })
		for i, word := range words {
			name, _ := pkgname.CutVersion(word)
			if name = canonical(program(canonical(name))); installer(name) == nil && name != "extlock" {
				continue
			}
			argv := append([]string{name}, words[i+1:min(i+32, len(words))]...)
			if effects, _ := (Shell{}).Command(argv); len(effects) > 0 &&
				(name != "extlock" || slices.ContainsFunc(argv, isExtlockCommand)) {
				return true
			}
		}
	}
	return false
}
