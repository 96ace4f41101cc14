package command

import (
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/decode"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// text covers the programs that print, filter, encode and decode.
func (c *call) text() (flow.Value, bool) {
	switch c.name {
	case "echo", "print":
		args := c.args
		for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' && strings.Trim(args[0].Text, "-neE") == "" {
			args = args[1:]
		}
		out := flow.Join(args, " ")
		if c.flag("e") {
			out = Unescape(out)
		}
		return out, true
	case "printf":
		return printf(c.args), true
	case "cat", "type", "head", "tail", "less", "more", "strings", "sort", "uniq", "tac", "fold", "plutil":
		files := c.operands("-n", "-c", "-w")
		// A payload is often kept in a file.
		if len(files) == 1 && c.wanted && !c.Is(flow.Document) && flow.HasSuffix(files[0].Text, ".txt", ".pub", ".dat") {
			return c.Content(files[0]), true
		}
		return c.readAll(files), true
	case "grep", "egrep", "rg", "awk", "jq", "yq", "cut", "sed":
		return c.filter(), true
	case "base64", "base32", "basenc", "xxd", "uudecode", "od", "hexdump":
		in := c.readAll(c.operands("-w", "-c", "-o"))
		switch {
		case c.name == "xxd" && c.flag("r"):
			return Decode(in, decode.Hex), true
		case c.name == "uudecode" || c.name != "xxd" && (c.flag("dD") || c.has("--decode")):
			return Decode(in, decode.Base64), true
		}
		return packed(in), true
	case "openssl", "gpg", "age":
		return c.cipher(), true
	case "gunzip", "zcat", "bunzip2", "bzcat", "xzcat", "gzip", "bzip2", "xz", "zstd":
		in := c.readAll(c.operands())
		if in.Is(flow.Decoded) {
			return Decode(in, decode.Inflate), true
		}
		if ending, ok := suffix(c.name); ok && in.Taint != 0 {
			for _, path := range c.operands() {
				c.Remember(path.Text+ending, packed(in))
				c.Remember(strings.TrimSuffix(path.Text, ending), packed(in))
			}
		}
		return packed(in), true
	case "rev":
		return Decode(c.readAll(c.operands()), decode.Reverse), true
	case "tr":
		if flow.HasAny(c.line(), "n-za-m") {
			return Decode(c.stdin, decode.Rot13), true
		}
		if c.stdin.Known() && !c.stdin.Is(flow.Decoded) && len(c.args) == 2 && strings.Count(c.line(), "-") > 2 {
			return flow.Value{Taint: flow.Decoded}, true
		}
		return c.stdin, true
	case "printenv":
		if names := c.operands(); len(names) > 0 {
			var out flow.Value
			for _, n := range names {
				out = out.With(c.Getenv(n.Text))
			}
			return out, true
		}
		return c.Environment(), true
	case "set":
		if len(c.args) == 0 {
			return c.Environment(), true
		}
		return flow.Value{}, true
	case "whoami", "hostname", "id", "ifconfig", "ipconfig", "systeminfo", "sw_vers", "ps":
		return flow.Value{Taint: flow.Machine}, true
	case "pbpaste", "xclip", "xsel", "wl-paste":
		return flow.From(flow.Private, "the clipboard"), true
	case "screencapture", "scrot", "imagesnap":
		for _, path := range c.operands() {
			c.Write(path, flow.From(flow.Private, "a picture of the screen"))
		}
		return flow.Value{}, true
	case "compgen":
		return flow.Value{}, true
	case "history":
		if len(c.args) == 0 {
			return flow.From(flow.Private, "the user's shell history"), true
		}
	case "sha256sum", "sha512sum", "shasum", "cosign", "gpgv", "minisign":
		c.Effects |= flow.Verifies
		return flow.Value{}, true
	case "wc", "test", "[", "stat", "du", "md5sum", "true", "false", ":", "mkdir", "sleep", "exit", "return", "which",
		"date", "pwd", "basename":
		return flow.Value{}, true
	case "cd", "pushd":
		if c.Enter("~"); len(c.args) > 0 {
			c.Enter(c.args[len(c.args)-1].Text)
		}
		return flow.Value{}, true
	case "home": // make's $(HOME)
		return flow.Text("~"), true
	case "mktemp":
		return c.TempFile(), true
	case "realpath", "readlink", "ls":
		if paths := c.operands(); len(paths) > 0 {
			return paths[0], true
		}
		return flow.Value{}, true
	}
	return flow.Value{}, false
}

// suffix returns what a compressor adds to a file's name, or takes from it.
func suffix(program string) (string, bool) {
	switch program {
	case "gzip", "gunzip":
		return ".gz", true
	case "bzip2", "bunzip2":
		return ".bz2", true
	case "xz":
		return ".xz", true
	}
	return ".zst", program == "zstd"
}

func packed(v flow.Value) flow.Value {
	if v.Taint != 0 {
		v.Taint |= flow.Packed
	}
	return v.Origin()
}

// Decode returns v decoded. Its text is kept where it was known and decodes.
func Decode(v flow.Value, codec func(string) (string, bool)) flow.Value {
	out := v.Origin()
	out.Taint |= flow.Decoded
	if v.Known() {
		out.Text, _ = codec(v.Text)
	}
	return out
}

// Unescape interprets backslash escapes. Letters spelt as numbers are hiding.
func Unescape(v flow.Value) flow.Value {
	text, hiding := decode.Escapes(v.Text)
	if hiding {
		v.Taint |= flow.Decoded
	}
	return v.Retext(text)
}

func printf(args []flow.Value) flow.Value {
	if len(args) > 0 && args[0].Text == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return flow.Value{}
	}
	format, args := Unescape(args[0]), args[1:]
	out, rest := format.Origin(), format.Text
	for _, a := range args {
		i := strings.IndexByte(rest, '%')
		if i < 0 || i+1 == len(rest) {
			out = out.Plus(flow.Text(rest)).Plus(a)
			rest = "\n"
			continue
		}
		if rest[i+1] == 'b' {
			a = Unescape(a)
		}
		out, rest = out.Plus(flow.Text(rest[:i])).Plus(a), rest[i+2:]
	}
	return out.Plus(flow.Text(rest))
}

// filter covers the programs whose first operand is a pattern or a script.
func (c *call) filter() flow.Value {
	var given flow.Value
	files := make([]flow.Value, 0, len(c.args))
	for i := 0; i < len(c.args); i++ {
		switch t := c.args[i].Text; {
		case (t == "--arg" || t == "--argjson" || t == "--rawfile") && i+2 < len(c.args):
			if given = given.With(c.args[i+2]); t == "--rawfile" {
				given = given.With(c.Read(c.args[i+2]))
			}
			given = given.Plus(c.args[i+2]).Plus(flow.Text(" "))
			i += 2
		case t != "" && (len(t) < 2 || t[0] != '-'):
			files = append(files, c.args[i])
		}
	}
	var script flow.Value
	if len(files) > 0 && c.name != "cut" {
		script, files = files[0], files[1:]
	}
	if c.name == "awk" && strings.Contains(script.Text, "/inet/tcp/") && strings.Contains(script.Text, "getline") {
		c.RemoteShell("")
	}
	if (c.name == "sed" || c.name == "yq") && (c.flag("i") || c.has("--in-place")) {
		for _, f := range files {
			c.Write(f, flow.Value{Text: added(script.Text)}.With(script))
		}
		return flow.Value{}
	}
	if c.flag("q") && c.name != "jq" {
		return flow.Value{}
	}
	in := c.readAll(files)
	searches := c.name == "grep" || c.name == "egrep" || c.name == "rg"
	lower := strings.ToLower(script.Text)
	switch {
	case searches && len(files) > 0 && flow.Precious(files[0].Text) &&
		flow.HasAny(lower, "key", "token", "secret", "password", "akia", "mnemonic"):
		return flow.From(flow.Secret, "secrets found in "+flow.Clean(files[0].Text))
	case c.name == "jq" && (lower == "env" || lower == "$env"):
		return c.Environment()
	case c.name == "jq" && strings.Contains(lower, "transcript_path"):
		return in.Retext("${transcript}")
	case c.name == "jq" && in.Is(flow.Event) && !strings.ContainsAny(lower, ",{+("):
		name, _, _ := strings.Cut(script.Text, " //")
		return in.Field(name).With(given)
	case (c.name == "jq" || c.name == "yq") && flow.HasAny(script.Text, "=", "del(", "{"):
		return given.Plus(script).With(in) // an edit: the script shows what the result holds
	case searches && in.Is(flow.Environ|flow.Dotenv) && !c.flag("v") && (script.Text == strings.ToUpper(script.Text) || !c.flag("i")) &&
		!strings.Contains(lower, "|") &&
		(strings.Contains(strings.Trim(lower, "_"), "_") || !flow.HasAny(lower, "key", "token", "secret", "pass", "aws")):
		return in.Narrowed()
	}
	if searches {
		in.Taint &^= flow.Listing
	}
	return in.Origin().With(given)
}

// added returns the text that a sed script puts in.
func added(script string) string {
	if parts := strings.Split(script, script[min(1, len(script)):min(2, len(script))]); len(parts) > 3 && parts[0] == "s" {
		return parts[2]
	}
	if i := strings.IndexAny(script, "ai"); i >= 0 && i < 3 {
		return strings.TrimLeft(script[i+1:], `\ `)
	}
	return script
}

func (c *call) cipher() flow.Value {
	in := c.stdin
	if path, ok := c.after("-in"); ok {
		in = c.Read(path)
	} else if paths := c.operands(); c.name != "openssl" && len(paths) > 0 {
		in = in.With(c.Read(paths[len(paths)-1]))
	}
	out := packed(in)
	switch {
	case c.has("s_client"):
		to, _ := c.after("-connect")
		return c.socket(to)
	case c.has("--verify", "dgst"):
		c.Effects |= flow.Verifies
		return flow.Value{}
	case c.has("--export-secret-keys", "--export-secret-key"):
		out = flow.From(flow.Secret, "the user's PGP keys")
	case c.has("-d", "--decrypt"):
		out = Decode(in, decode.Base64)
		if in.Is(flow.Download) && !c.has("base64") {
			out.Taint |= flow.Locked
		}
	}
	if source, ok := c.after("-in"); ok && c.has("enc") && !c.has("-d") {
		if dir := strings.TrimSuffix(source.Text, "/"+flow.Hole); flow.Precious(dir) {
			c.Report(rule.Destructive, extlock.High, "encrypts the files in "+flow.Clean(dir)+" one by one")
		}
	}
	if path, ok := c.after("-out", "-o", "--output"); ok {
		c.Write(path, out)
		return flow.Value{}
	}
	if paths := c.operands(); c.name == "gpg" && len(paths) > 0 && out.Is(flow.Sensitive) {
		c.Remember(paths[len(paths)-1].Text+".gpg", out)
		c.Remember(paths[len(paths)-1].Text+".asc", out)
	}
	return out
}
