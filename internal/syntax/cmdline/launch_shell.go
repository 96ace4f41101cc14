package cmdline

import (
	"slices"
	"strings"
)

// A shellCall is what a shell is asked to run: a line, a file, or else its input.
type shellCall struct {
	line   string
	inline bool
	words  []string // a line of cmd.exe that is one simple command
	args   []string // the file or $0, then $1 and so on
}

func readShell(name string, args []string) shellCall {
	switch name {
	case "source", ".":
		return shellCall{args: args}
	case "cmd":
		i := slices.IndexFunc(args, func(w string) bool { return among("/c /k //c", strings.ToLower(w)) })
		if i < 0 {
			return shellCall{}
		}
		words := args[i+1:]
		line := strings.Join(words, " ")
		if len(words) == 1 {
			words = fields(line)
		}
		if slices.ContainsFunc(words, func(w string) bool { return strings.ContainsAny(w, "&|") || hasPrefix(w, "> < 2>") }) {
			return shellCall{line: strings.ReplaceAll(line, `\`, "/"), inline: true}
		}
		return shellCall{words: words, inline: true}
	case "pwsh", "powershell":
		for i := 0; i < len(args); i++ {
			switch word := strings.ToLower(args[i]); {
			case among("-c -co -com -comm -comma -comman -command", word):
				return shellCall{line: strings.ReplaceAll(strings.TrimPrefix(strings.Join(args[i+1:], " "), "& "), `\`, "/"), inline: true}
			case among("-executionpolicy -ep -ex -workingdirectory -wd -windowstyle -encodedcommand -enc -e", word):
				i++
			case !isOption(word) && isScript(word):
				return shellCall{args: args[i:]}
			case !isOption(word):
				return shellCall{line: strings.Join(args[i:], " "), inline: true}
			}
		}
		return shellCall{}
	}
	a := grammar{values: "-o -O --rcfile --init-file", ordered: true}.parse(args)
	switch {
	case a.has("-n"): // only checks the syntax
		return shellCall{inline: true}
	case a.has("-c --command"):
		return shellCall{line: at(a.operands, 0), inline: true, args: from(a.operands, 1)}
	case a.has("-s"):
		return shellCall{args: append([]string{"-"}, a.operands...)}
	}
	return shellCall{args: a.operands}
}

func (l *Launch) shell(r reader, args []string) {
	switch call := readShell(l.Launcher, args); {
	case call.words != nil:
		*l = r.launch(call.words)
	case call.inline:
		*l = r.script(call.line, call.args)
	default:
		l.interpret(args, arguments{operands: from(args, len(args)-len(call.args))}, "")
	}
}

// script reads a shell line that starts one server, which is taken to be its last command.
func (r reader) script(line string, args []string) Launch {
	all, simple := r.commands(line, args)
	if len(all) == 0 {
		return Launch{Launcher: "sh", Opaque: "its shell line runs no program"}
	}
	i := len(all) - 1
	for j, l := range all {
		if len(l.Packages) > 0 && len(all[i].Packages) == 0 && all[i].Script == "" {
			i = j // as in "npx server | tee log"
		}
	}
	l := all[i]
	for _, other := range slices.Delete(all, i, i+1) {
		l.Packages = append(l.Packages, other.Packages...)
		l.Preload = append(l.Preload, other.Preload...)
		if other.Script != "" {
			l.Preload = append(l.Preload, other.Script)
		}
		l.opaque("its shell line runs several commands")
	}
	if !simple && len(l.Packages) > 0 {
		l.opaque("it needs a shell to start")
	}
	return l
}

// commands also reports whether the line needs no shell once its words are split.
func (r reader) commands(line string, args []string) (all []Launch, simple bool) {
	r.depth++
	if r.depth > maxNesting {
		return []Launch{{Launcher: "sh", Opaque: "its shells are nested too deeply"}}, false
	}
	w := newWalker(func(w *walker, c command) stream {
		if name := c.argv[0]; !among(inert, name) {
			inner := r.with(plainMap(c.env))
			inner.dir = under(r.dir, plain(w.dir))
			argv := plainAll(c.argv)
			// A shell's line inside the line holds commands of its own.
			if call := readShell(program(name), argv[1:]); among("sh bash zsh dash", program(name)) && call.inline {
				more, simple := inner.commands(call.line, call.args)
				all, w.complex = append(all, more...), w.complex || !simple
			} else {
				all = append(all, inner.launch(argv))
			}
		} else if name != "set" {
			w.complex = true
		}
		return stream{}
	})
	w.args = args
	w.script(line)
	if w.err != nil {
		return append(all, Launch{Launcher: "sh", Opaque: "its shell line cannot be read: " + w.err.Error()}), false
	}
	return all, !w.complex
}

// inert commands belong to the shell and run no other code.
const inert = ": [ test true false exit return break continue echo printf read set shift unset wait umask ulimit pwd type hash shopt"
