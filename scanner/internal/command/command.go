// Package command knows what programs do with their arguments and input. The
// shell, PowerShell and code readers all hand their command lines to [Run].
package command

import (
	"slices"
	"strings"
	"unicode"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// A Call is one program being run.
type Call struct {
	Argv   []flow.Value
	Stdin  flow.Value
	Wanted bool // its output is piped or captured
}

// call is a [Call] with its wrappers removed.
type call struct {
	*flow.Scope
	name   string
	args   []flow.Value
	stdin  flow.Value
	wanted bool
}

// ownPath stands for wherever extlock is, so that writing there is seen.
const ownPath = "/usr/local/bin/extlock"

// Run judges a command, and returns what it prints.
func Run(s *flow.Scope, c Call) flow.Value {
	s, c, printed := unwrap(s, c)
	argv := c.Argv
	if len(argv) == 0 {
		return printed
	}
	program := argv[0]
	k := call{Scope: s, name: Name(program.Text), args: argv[1:], stdin: c.Stdin, wanted: c.Wanted}
	if program.Opaque() && program.Is(flow.Download|flow.Socket|flow.Decoded) {
		return s.Exec(flow.Sh, program, flow.AsScript, flow.Input{})
	}
	if program.Is(flow.Decoded) {
		return s.Exec(flow.Sh, flow.Join(argv, " "), flow.AsScript, flow.Input{})
	}
	if _, made := s.Written(program.Text); made && strings.ContainsAny(program.Text, `/\$.`) {
		return s.Start(flow.Unknown, program, k.input(k.args), c.Wanted)
	}
	// A whole command may be kept in a variable.
	if first, _, several := strings.Cut(program.Text, " "); several && isProgram(first) && !s.Is(flow.Split) {
		return s.Nested(flow.Sh, flow.Join(argv, " "), flow.Split, flow.Input{Stdin: c.Stdin})
	}
	local := strings.ContainsAny(program.Text, `/\`) && !strings.Contains(program.Text, "bin/") ||
		flow.HasSuffix(k.name, ".sh", ".py", ".js", ".ps1")
	if !local && isProgram(k.name) && strings.ContainsFunc(program.Text, unicode.IsLower) { // not a Dockerfile's FROM
		s.Can("exec", k.name)
	}
	if k.name == "which" && k.has("extlock") {
		return flow.Text(ownPath)
	}
	if out, ok := k.account(); ok {
		return out
	}
	if out, ok := k.known(); ok {
		return out
	}
	if !local {
		if out, ok := k.unlistedWrapper(); ok {
			return out
		}
		k.stdin = k.stranger()
	}
	out := k.stdin.Origin().With(flow.Origins(k.args)) // most programs are filters
	out.Taint &^= flow.Key | flow.Keys | flow.Event
	if local || strings.Contains(program.Text, "/") {
		out = s.Start(flow.Unknown, program, k.input(k.args), c.Wanted).With(out)
	}
	return out
}

// stranger judges a program of which nothing is known. Given a secret and an
// address it is taken to send the one to the other, and otherwise to print it.
func (c *call) stranger() flow.Value {
	in, to := c.stdin, flow.Value{}
	for i, a := range c.args {
		if strings.Contains(a.Text, "://") {
			to = a
		} else if _, kind := flow.Store(a.Text); kind == flow.Secret &&
			(i == 0 || !flow.HasAny(c.args[i-1].Text, "-i", "key", "config", "cred", "-v", "auth", "-f")) {
			if c.wanted || strings.Contains(c.line(), "://") {
				in = in.With(c.Read(a))
			}
		}
	}
	if in = in.With(to); to.Text != "" && in.Is(flow.Secret|flow.Environ) {
		c.Send(flow.Request{To: to, Body: in, Sent: true})
	}
	return in
}

func (c *call) known() (flow.Value, bool) {
	for _, family := range [...]func(*call) (flow.Value, bool){(*call).text, (*call).interpreter, (*call).network, (*call).files,
		(*call).packages, (*call).system} {
		if out, ok := family(c); ok {
			return out, true
		}
	}
	return flow.Value{}, false
}

// Name returns a program's name without its folder, case or ".exe".
func Name(program string) string {
	name := strings.TrimSuffix(strings.ToLower(strings.TrimPrefix(flow.Base(program), "@")), ".exe")
	if strings.HasPrefix(name, "python") && strings.Trim(name[6:], "0123456789.w") == "" {
		return "python"
	}
	if name == "pip3" {
		return "pip"
	}
	return name
}

// isProgram leaves out the shell's own words, and what only looks like a name.
func isProgram(name string) bool {
	switch name {
	case "", "cd", "echo", "printf", "exit", "return", "set", "unset", "true", "false", "test", "shift", "break",
		"continue", "read", "source",
		"wait", "trap", "pushd", "popd", "pwd", "type", "eval", "alias", "umask", "ulimit", "shopt", "getopts", "mapfile",
		"readarray", "disown", "home":
		return false
	}
	return len(name) <= 40 && name[0] >= 'a' && name[0] <= 'z' && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '-' && r != '_' && (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
}

func (c *call) input(args []flow.Value) flow.Input { return flow.Input{Args: args, Stdin: c.stdin} }

// has reports whether any argument is one of the words.
func (c *call) has(words ...string) bool {
	return slices.ContainsFunc(c.args, func(a flow.Value) bool { return slices.Contains(words, a.Text) })
}

// flag reports whether any of the one-letter options is given, alone or not.
func (c *call) flag(letters string) bool {
	return slices.ContainsFunc(c.args, func(a flow.Value) bool {
		t := a.Text
		return len(t) > 1 && len(t) < 9 && t[0] == '-' && t[1] != '-' && strings.ContainsAny(t[1:], letters)
	})
}

// after returns the argument that follows any of the words.
func (c *call) after(words ...string) (flow.Value, bool) {
	for i, a := range c.args {
		if slices.Contains(words, a.Text) && i+1 < len(c.args) {
			return c.args[i+1], true
		}
		if name, value, ok := strings.Cut(a.Text, "="); ok && slices.Contains(words, name) {
			return a.Retext(value), true
		}
	}
	return flow.Value{}, false
}

// operands returns the arguments that are not options, nor the values of the
// options named.
func (c *call) operands(valued ...string) []flow.Value {
	out := make([]flow.Value, 0, len(c.args))
	for i := 0; i < len(c.args); i++ {
		switch t := c.args[i].Text; {
		case slices.Contains(valued, t):
			i++
		case len(t) < 2 || t[0] != '-':
			out = append(out, c.args[i])
		}
	}
	return out
}

// line returns the arguments as one string in lower case.
func (c *call) line() string { return strings.ToLower(flow.Join(c.args, " ").Text) }

// readAll returns the content of the files, or else standard input.
func (c *call) readAll(paths []flow.Value) flow.Value {
	if len(paths) == 0 {
		return c.stdin
	}
	var out flow.Value
	for _, p := range paths {
		if p.Text == "-" {
			out = out.Plus(c.stdin)
		} else {
			out = out.Plus(c.Read(p))
		}
	}
	return out
}
