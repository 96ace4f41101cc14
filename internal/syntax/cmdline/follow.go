package cmdline

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Unknown marks a word of an [Invocation] that has a part which only running the script would give.
const Unknown = unknown

// An Invocation is a command that a script may run.
type Invocation struct {
	Argv []string
	Env  map[string]string // what the script has exported
	Dir  string
	// Input is the command's standard input, or [Unknown].
	Input string
}

// A Follower walks a script on every branch, with the paths that it computes filled in.
type Follower struct {
	Dir  string
	Args []string // $0, $1 and so on
	Vars map[string]string
	// Call is given each command that is not the shell's own.
	Call func(Invocation)
	// Source returns the path and the text of a file that the script reads into itself.
	Source func(name, dir string) (path, text string)
	Glob   func(pattern string) []string
	// Real resolves links, and Repository returns the top of the git repository that holds a folder.
	Real, Repository func(path string) string
	// Spent counts the steps of all the walks that share one limit.
	Spent *int
}

// maxVariants bounds the forms of one command that other branches could give it.
const maxVariants = 16

// Follow walks a script. The error says why some of it could not be read.
func (f Follower) Follow(text string) error {
	w := newWalker(f.visit)
	w.dir, w.args, w.assigned = f.Dir, f.Args, map[string][]string{}
	w.vars["BASH_SOURCE"] = []string{at(f.Args, 0)}
	w.lookup = func(name string) (string, bool) {
		value, ok := f.Vars[name]
		return value, ok
	}
	w.resolve = Join
	w.match = func(word string) []string {
		if strings.Contains(word, "*") && !strings.Contains(word, unknown) {
			return f.Glob(Join(w.dir, word))
		}
		return []string{word}
	}
	before := *f.Spent
	w.steps = before
	w.script(text)
	*f.Spent += w.steps - before
	return w.err
}

// Join returns the path that a name has from a folder. It is [Unknown] if either is.
func Join(dir, name string) string {
	switch {
	case strings.Contains(name, unknown):
		return name
	case filepath.IsAbs(name):
		return filepath.Clean(name)
	case dir == "" || strings.Contains(dir, unknown):
		return unknown + name
	}
	return filepath.Join(dir, name)
}

func (f Follower) visit(w *walker, c command) stream {
	if text, ok := f.output(w, c.argv); ok {
		return stream{text: text + "\n", known: true}
	}
	name := c.argv[0]
	if name == "cat" && len(c.argv) == 1 {
		return c.stdin
	}
	if among(inert, name) {
		return stream{}
	}
	input := unknown
	if c.stdin.known {
		input = c.stdin.text
	}
	for _, argv := range w.variants(c.argv) {
		if name == "source" || name == "." {
			f.source(w, at(argv, 1))
			continue
		}
		env := map[string]string{}
		if path, ok := w.vars["PATH"]; ok { // it is exported already
			env["PATH"] = at(path, 0)
		}
		maps.Copy(env, c.env)
		f.Call(Invocation{Argv: argv, Env: env, Dir: w.dir, Input: input})
	}
	return stream{}
}

func (f Follower) source(w *walker, name string) {
	path, text := f.Source(name, w.dir)
	if slices.Contains(w.sourcing, path) {
		return
	}
	outer := w.vars["BASH_SOURCE"]
	w.vars["BASH_SOURCE"], w.sourcing = []string{path}, append(w.sourcing, path)
	w.script(text)
	w.vars["BASH_SOURCE"], w.sourcing = outer, w.sourcing[:len(w.sourcing)-1]
}

// output returns what the commands print with which scripts find their own folder and their programs.
func (f Follower) output(w *walker, argv []string) (string, bool) {
	last := argv[len(argv)-1]
	switch name := argv[0]; {
	case name == "pwd":
		return w.dir, true
	case name == "echo":
		return strings.Join(argv[1:], " "), true
	case name == "printf" && len(argv) == 3 && among(`%s %s\n`, argv[1]):
		return last, true
	case name == "which" || name == "command" && among("-v -V", at(argv, 1)):
		return last, true
	case name == "git" && last == "--show-toplevel" && at(argv, 1) == "-C":
		return f.Repository(Join(w.dir, argv[2])), true
	case name == "git" && last == "--show-toplevel":
		return f.Repository(w.dir), true
	case strings.Contains(last, unknown):
	case name == "dirname":
		return filepath.Dir(last), true
	case name == "realpath" || name == "readlink":
		return f.Real(Join(w.dir, last)), true
	}
	return "", false
}

// variants returns a command, and its forms under the other values that the
// script gives to the variables with which its words start. A walk keeps only one branch's values.
func (w *walker) variants(argv []string) [][]string {
	all := [][]string{argv}
	for _, name := range w.varying {
		now := at(w.vars[name], 0)
		if now == "" {
			continue
		}
		for i, word := range argv {
			rest, ok := strings.CutPrefix(word, now)
			isData := i > 1 && !strings.ContainsAny(word, "/.")
			if !ok || isData || rest != "" && rest[0] != '/' {
				continue
			}
			for _, other := range w.assigned[name] {
				if other == now {
					continue
				}
				if len(all) == maxVariants {
					other = unknown + "$" + name
				}
				if len(all) <= maxVariants {
					all = append(all, slices.Replace(slices.Clone(argv), i, i+1, other+rest))
				}
			}
		}
	}
	return all
}

// noteAssigned keeps each value that a variable is given, if the walk asks for that.
func (w *walker) noteAssigned(name, value string) {
	if w.assigned != nil && value != "" && len(w.assigned[name]) <= maxVariants && !slices.Contains(w.assigned[name], value) {
		w.assigned[name] = append(w.assigned[name], value)
		if len(w.assigned[name]) == 2 {
			w.varying = append(w.varying, name)
		}
	}
}

// Words returns the words of a definition's command, and "" for line. If the
// command needs a shell, it returns that as line instead.
func Words(command string, args []string) (words []string, line string) {
	command = strings.TrimSpace(command)
	switch {
	case command == "":
		return nil, ""
	case !isLine(command):
		return append([]string{command}, args...), ""
	case len(args) == 0:
		return nil, command
	}
	return append(fields(command), args...), ""
}
