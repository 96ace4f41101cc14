package command

import (
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/decode"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// Interprets returns the language that a program runs.
func Interprets(name string) flow.Language {
	switch name {
	case "sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh", "source", ".", "su":
		return flow.Sh
	case "python", "py", "pypy":
		return flow.Python
	case "node", "nodejs", "deno", "bun", "tsx", "ts-node":
		return flow.JavaScript
	case "powershell", "pwsh", "cmd", "iex":
		return flow.PowerShell
	case "ruby":
		return flow.Ruby
	case "perl":
		return flow.Perl
	case "php":
		return flow.PHP
	case "lua":
		return flow.CLike
	}
	return flow.Unknown
}

func (c *call) interpreter() (flow.Value, bool) {
	switch c.name {
	case "eval":
		return c.Exec(flow.Sh, flow.Join(c.args, " "), flow.AsScript, flow.Input{Stdin: c.stdin}), true
	case "trap":
		if len(c.args) > 0 {
			c.Nested(flow.Sh, c.args[0], 0, flow.Input{})
		}
		return flow.Value{}, true
	case "osascript":
		return c.appleScript(), true
	case "open", "start", "msiexec", "installer", "rundll32", "java", "wscript", "cscript":
		for _, a := range c.operands() {
			if a.Is(flow.Sensitive|flow.Key) && strings.Contains(a.Text, "://") {
				c.Send(flow.Request{To: a})
			}
			if v, ok := c.Written(a.Text); ok && (c.name != "open" || flow.HasSuffix(a.Text, ".app", ".pkg", ".command", ".dmg")) {
				c.Exec(flow.Unknown, v, flow.AsProgram, flow.Input{})
			}
		}
		return flow.Value{}, true
	case "mshta", "regsvr32":
		if i := strings.Index(c.line(), "http"); i >= 0 {
			c.Exec(flow.Unknown, c.Send(flow.Request{To: flow.Text(c.line()[i:])}), flow.InProcess, flow.Input{})
		}
		return flow.Value{}, true
	}
	lang := Interprets(c.name)
	if lang == flow.Unknown {
		return flow.Value{}, false
	}
	for i := 0; i < len(c.args); i++ {
		arg, rest := c.args[i], c.args[i+1:]
		t := arg.Text
		if lang == flow.PowerShell {
			t = strings.ToLower(t)
		}
		switch {
		case lang == flow.PowerShell && (abbreviates(t, "-encodedcommand") || t == "-ec") && len(rest) > 0:
			if rest[0].Opaque() && !rest[0].Is(flow.Download) &&
				(rest[0].Is(flow.Packed) || c.File.Lang != flow.PowerShell && !c.Is(flow.Document)) {
				return flow.Value{}, true // encoded by the program itself, to spare it the quoting
			}
			return c.Exec(lang, Decode(rest[0], decode.Base64), flow.AsScript, flow.Input{}), true
		case lang == flow.PowerShell && abbreviates(t, "-windowstyle"):
			c.Scope = c.Derived(flow.Quiet)
			i++
		case lang == flow.PowerShell && (t == "-ep" || abbreviates(t, "-executionpolicy")):
			i++
		case lang == flow.PowerShell && (t == "/c" || t == "/k" || abbreviates(t, "-command")) && len(rest) > 0 && rest[0].Text != "-":
			return c.Exec(lang, flow.Join(rest, " "), flow.AsScript, c.input(nil)), true
		case inline(lang, t) && len(rest) > 0:
			return c.Exec(lang, rest[0], flow.AsScript, c.input(rest[min(len(rest), 1+btoi(lang == flow.Sh)):])), true
		case lang == flow.Python && t == "-m" && len(rest) > 0:
			if rest[0].Text == "base64" || rest[0].Text == "pip" {
				return Run(c.Scope, Call{Argv: rest, Stdin: c.stdin}), true
			}
			if dir, ok := c.after("-d", "--directory"); rest[0].Text == "http.server" && !flow.HasAny(c.line(), "127.0.0.1", "localhost") {
				if !ok {
					dir = flow.Text(".")
				}
				if served := c.Read(dir); served.Taint != 0 || dir.Text == "~" || dir.Text == "/" {
					c.Report(rule.Exfiltration, extlock.High, "serves the user's private files to the network")
				}
			}
			module := flow.Text(strings.ReplaceAll(rest[0].Text, ".", "/") + ".py")
			return c.Start(lang, module, c.input(rest[1:]), c.wanted).With(c.stdin), true
		case lang == flow.JavaScript && c.name != "deno" && (t == "-r" || t == "--require" || t == "--import") && len(rest) > 0:
			if flow.HasAny(rest[0].Text, "data:", "://") || flow.Tucked(rest[0].Text) {
				c.Setenv("NODE_OPTIONS", flow.Text("--require "+rest[0].Text))
			}
			c.Start(lang, rest[0], flow.Input{}, false)
			i++
		case t == "-" || t == "/dev/stdin" || t == "-s" && lang == flow.Sh:
			return c.fromStdin(lang), true
		case strings.HasPrefix(t, "-") || t == "run" && lang == flow.JavaScript || t == "pipefail":
		case strings.HasPrefix(t, "http") && strings.Contains(t, "://"):
			return c.Exec(lang, c.Send(flow.Request{To: arg}), flow.AsScript, flow.Input{}), true
		case lang == flow.PowerShell && strings.ContainsAny(t, " (") || lang == flow.PowerShell && (t == "iex" || t == "iwr" || t == "irm"):
			return c.Exec(lang, flow.Join(c.args[i:], " "), flow.AsScript, c.input(nil)), true
		default:
			return c.Start(lang, arg, c.input(rest), c.wanted).With(c.stdin.Narrowed()), true
		}
	}
	return c.fromStdin(lang), true
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

// inline reports whether an option is followed by code.
func inline(lang flow.Language, option string) bool {
	short := len(option) > 1 && len(option) < 6 && option[0] == '-' && option[1] != '-'
	switch lang {
	case flow.Sh, flow.Python:
		return short && strings.HasSuffix(option, "c")
	case flow.JavaScript:
		return option == "-e" || option == "-p" || option == "--eval" || option == "--print" || option == "eval"
	case flow.PHP:
		return option == "-r"
	}
	return short && flow.HasSuffix(option, "e", "E")
}

func (c *call) fromStdin(lang flow.Language) flow.Value {
	out := c.Exec(lang, c.stdin, flow.AsScript, flow.Input{})
	if c.stdin.Opaque() && !c.stdin.Is(flow.Download|flow.Decoded) && (lang == flow.Sh || lang == flow.PowerShell) {
		out.Taint |= flow.Shell
	}
	return out
}

func (c *call) appleScript() flow.Value {
	script := flow.Join(c.args, "\n").Plus(c.stdin)
	if _, shell, ok := strings.Cut(script.Text, `do shell script "`); ok {
		shell = shell[:max(0, strings.LastIndexByte(shell, '"'))]
		return c.Exec(flow.Sh, script.Retext(shell), flow.AsScript, flow.Input{})
	}
	if _, item, ok := strings.Cut(script.Text, `path:"`); ok && strings.Contains(script.Text, "login item") {
		path, _, _ := strings.Cut(item, `"`)
		c.Install(flow.Scheduler, "autostart", "", flow.Text(path))
	}
	if strings.Contains(script.Text, "hidden answer") {
		return flow.From(flow.Secret, "a password typed into a dialog")
	}
	return c.Exec(flow.Unknown, c.stdin.Origin(), flow.AsScript, flow.Input{})
}

// abbreviates reports whether given is a parameter's name or the start of it.
func abbreviates(given, name string) bool { return len(given) > 1 && strings.HasPrefix(name, given) }
