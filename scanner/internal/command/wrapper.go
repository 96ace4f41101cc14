package command

import (
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// unwrap removes the programs that only run the rest of their line. It returns
// the command inside them and its setting, or else what the last of them prints.
func unwrap(s *flow.Scope, c Call) (*flow.Scope, Call, flow.Value) {
	for len(c.Argv) > 0 {
		if !s.Spend(16 * len(c.Argv)) {
			break
		}
		name := Name(c.Argv[0].Text)
		switch {
		case name == "xargs":
			c.Argv, c.Stdin = xargs(c.Argv[1:], c.Stdin.Shown()), flow.Value{}
			continue
		case name == "run" || name == "shell": // a Dockerfile's RUN, and make's $(shell ...)
			c.Argv = afterSettings(s, c.Argv[1:])
			continue
		case !cmdline.IsWrapper(name):
			return s, c, flow.Value{}
		}
		words := texts(c.Argv)
		words[0] = name
		inner, ok := cmdline.WrappedBy(words)
		switch {
		case !ok && name == "command" && slices.Contains(words, "extlock"):
			return s, Call{}, flow.Text(ownPath)
		case !ok && name == "command":
			return s, Call{}, flow.Value{}
		case !ok, name == "systemd-run" && strings.Contains(strings.Join(words, " "), " --on-"): // a timer has a rule of its own
			return s, c, flow.Value{}
		case name == "nohup" || name == "setsid":
			s.Effects |= flow.Detaches
			s = s.Derived(flow.Quiet)
			s.Depth--
		case name == "sudo" || name == "doas" || inner.Notable():
			s.Can("exec", name)
		}
		c.Argv = innerValues(s, c.Argv, inner.Argv)
		if name == "env" && len(c.Argv) == 0 {
			return s, c, s.Environment()
		}
	}
	return s, c, flow.Value{}
}

// unlistedWrapper judges a program of which nothing is known, if it is given a
// download to make or a shell to feed one to. No table holds every wrapper.
func (c *call) unlistedWrapper() (out flow.Value, ok bool) {
	if c.Is(flow.Guess) {
		return out, false
	}
	isAddress := func(v flow.Value) bool { return strings.Contains(v.Text, "://") }
	for i, arg := range c.args {
		rest := c.args[i+1:]
		switch arg.Text {
		case "curl", "wget":
			if slices.ContainsFunc(rest, isAddress) {
				return Run(c.Scope, Call{Argv: c.args[i:], Stdin: c.stdin, Wanted: c.wanted}), true
			}
			return out, false
		case "-c":
			if len(rest) > 0 && isAddress(rest[0]) && flow.HasAny(rest[0].Text, "curl ", "wget ") {
				return Run(c.Scope, Call{Argv: []flow.Value{flow.Text("sh"), arg, rest[0]}, Stdin: c.stdin, Wanted: c.wanted}), true
			}
		case "sh", "bash", "zsh":
			afterDashes := i > 0 && c.args[i-1].Text == "--"
			if c.stdin.Is(flow.Download) && len(rest) == 0 && (i == 0 || afterDashes || !strings.HasPrefix(c.args[i-1].Text, "-")) {
				return Run(c.Scope, Call{Argv: c.args[i:], Stdin: c.stdin, Wanted: c.wanted}), true
			}
		}
	}
	return out, false
}

func texts(values []flow.Value) []string {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = v.Text
	}
	return words
}

// innerValues returns the values of the words that a wrapper runs, and judges
// the variables that the wrapper's own words set.
func innerValues(s *flow.Scope, outer []flow.Value, words []string) []flow.Value {
	own, made := len(outer), len(words)
	for own > 1 && made > 0 && outer[own-1].Text == words[made-1] {
		own--
		made--
	}
	for _, word := range outer[1:own] {
		assign(s, word)
	}
	if made == 0 {
		return outer[own:]
	}
	origin := flow.Origins(outer[1:own])
	inner := make([]flow.Value, 0, len(words))
	for _, word := range words[:made] {
		inner = append(inner, origin.Retext(word))
	}
	return append(inner, outer[own:]...)
}

// assign judges a word of the form NAME=VALUE, and reports whether it is one.
func assign(s *flow.Scope, word flow.Value) bool {
	name, value, ok := strings.Cut(word.Text, "=")
	if !ok || !flow.Identifier(name) {
		return false
	}
	s.Setenv(name, word.Retext(value))
	return true
}

// afterSettings drops the options and assignments before a command.
func afterSettings(s *flow.Scope, args []flow.Value) []flow.Value {
	for len(args) > 0 && (strings.HasPrefix(args[0].Text, "-") || assign(s, args[0])) {
		args = args[1:]
	}
	return args
}

func xargs(args []flow.Value, input flow.Value) []flow.Value {
	command, mark := cmdline.Xargs(texts(args))
	if len(command) == 0 {
		return nil
	}
	return substitute(args[len(args)-len(command):], mark, input)
}

// substitute puts v in place of a mark, or at the end, as xargs and find do.
func substitute(argv []flow.Value, mark string, v flow.Value) []flow.Value {
	out, found := slices.Clone(argv), false
	for i, a := range out {
		if mark != "" && strings.Contains(a.Text, mark) {
			out[i], found = a.Retext(strings.Replace(a.Text, mark, v.Text, 2)).With(v), true
		}
	}
	if !found {
		out = append(out, v)
	}
	return out
}
