package script

import (
	"path/filepath"
	"slices"
	"strings"
)

// loaderVariables make a child load code.
var loaderVariables = []string{"NODE_OPTIONS", "PYTHONPATH", "BASH_ENV", "LD_PRELOAD"}

// readProcess reads what both languages write alike: a change of folder or of variables, and an MCP client that starts a server.
func (r *reader) readProcess() {
	for i, t := range r.tokens {
		called := t.kind == word && r.is(i+1, "(") && !r.is(i-1, "def", "function")
		switch {
		case slices.Contains(loaderVariables, t.text):
			r.setsVariable(i)
		case t.kind == literal && t.text == "dotenv/config":
			r.EnvFiles = append(r.EnvFiles, ".env")
		case !called:
		case t.text == "chdir":
			r.Dirs = append(r.Dirs, r.eval(span{i + 1, r.next(i + 1)})...)
		case t.text == "load_dotenv", t.text == "loadEnvFile", t.text == "config" && r.namesDotenv(i):
			r.loadsEnvFile(r.inside(i + 1))
		case t.text == "StdioClientTransport" || t.text == "StdioServerParameters":
			r.startsServer(r.inside(i + 1))
		}
	}
}

// option returns the value of a keyword argument, or of a field in an object that is an argument.
func (r *reader) option(args []span, name string) (value span, ok bool) {
	for _, arg := range args {
		options := []span{arg}
		if r.is(arg.from, "{") {
			options = r.inside(arg.from)
		}
		for _, option := range options {
			switch {
			case !r.is(option.from, name):
			case r.is(option.from+1, ":", "="):
				return span{option.from + 2, option.to}, true
			case r.is(arg.from, "{"): // the short form, where a variable has the field's name
				return option, true
			}
		}
	}
	return span{}, false
}

func (r *reader) setsVariable(i int) {
	sign := i + 1
	if r.is(sign, "]") {
		sign++
	}
	if !r.is(sign, ":", "=") {
		return
	}
	name, value := r.at(i).text, r.eval(r.expressionAt(sign+1))
	if r.Env == nil {
		r.Env = map[string]string{}
	}
	if earlier, set := r.Env[name]; len(value) > 1 || set && earlier != value[0] {
		value = anything()
	}
	r.Env[name] = value[0]
}

// namesDotenv reports whether the function at i is one of dotenv's.
func (r *reader) namesDotenv(i int) bool {
	if r.is(i-1, ".") {
		return strings.HasPrefix(r.at(i-2).text, "dotenv") || r.at(i-3).text == "dotenv"
	}
	return slices.ContainsFunc(r.tokens[:i], func(t token) bool { return t.kind == literal && t.text == "dotenv" })
}

func (r *reader) loadsEnvFile(args []span) {
	path, ok := r.option(args, "path")
	if !ok {
		path, ok = r.option(args, "dotenv_path")
	}
	if !ok && len(args) > 0 && !r.is(args[0].from, "{") && !r.is(args[0].from+1, "=") {
		path, ok = args[0], true
	}
	if ok {
		r.EnvFiles = append(r.EnvFiles, r.eval(path)...)
		return
	}
	r.EnvFiles = append(r.EnvFiles, ".env")
	// Python's dotenv searches upwards from the script.
	for dir := r.Path; r.Python && filepath.IsAbs(dir) && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		r.EnvFiles = append(r.EnvFiles, filepath.Join(dir, ".env"))
	}
}

func (r *reader) startsServer(args []span) {
	program, _ := r.option(args, "command")
	words := withProgram(r.eval(program), values{""})
	if rest, ok := r.option(args, "args"); ok {
		words = withProgram(r.eval(program), r.eval(rest))
	}
	r.addCommands(words, args)
}

// withProgram returns the lists of words that a program and its arguments make.
func withProgram(program, args values) values {
	return pairwise(sum(sum(values{item}, program), args), values{""}, func(words, _ string) string {
		return item + strings.TrimLeft(words, item)
	})
}
