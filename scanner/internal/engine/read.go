package engine

import (
	"html"
	"path"
	"strings"
	"unsafe"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/scanner/internal/code"
	"github.com/extlock/extlock/scanner/internal/command"
	"github.com/extlock/extlock/scanner/internal/decode"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/hidden"
	"github.com/extlock/extlock/scanner/internal/keyword"
	"github.com/extlock/extlock/scanner/internal/powershell"
	"github.com/extlock/extlock/scanner/internal/prose"
	"github.com/extlock/extlock/scanner/internal/rule"
	"github.com/extlock/extlock/scanner/internal/shell"
)

// Text analyses a whole file: what is hidden in it, then what it says.
func (b *Bundle) Text(s *flow.Scope, lang flow.Language, text string) {
	for _, m := range secret.Find(unsafe.Slice(unsafe.StringData(text), len(text))) {
		s.Part(m.Start, 0).Report(rule.LiteralSecret, extlock.Medium, "holds a literal "+m.Kind)
	}
	if hidden.Scan(s, text) {
		plain := *s.File
		plain.Text = hidden.Plain(text)
		s, text = flow.NewScope(s.Bundle, s.Out, &plain), plain.Text
	}
	saved := text
	if text = withLineFeeds(saved); text != saved {
		shown := *s.File
		shown.Text = text
		s = s.Part(0, 0)
		s.File = &shown
	}
	switch name := path.Base(s.File.Path); {
	case flow.RunsByName(name) && (lang == flow.Python || !strings.HasSuffix(name, ".pth")):
		s.Can("auto", "load")
		s.Mode |= flow.Auto
	case strings.HasPrefix(name, "Dockerfile"):
		s.Mode |= flow.Contained
	case strings.HasPrefix(name, "requirements") && strings.HasSuffix(name, ".txt"):
		requirements(s, text)
	}
	if lang == flow.Python {
		declared(s, text)
	}
	b.gaps(s, text)
	b.Read(s.Part(0, 0), lang, flow.Text(saved), flow.Input{})
	if lang != flow.Markdown { // a document does it block by block, to tell its examples
		b.blobs(s, text)
	}
}

// declared reads the packages that a Python script asks for in its header or in setup().
func declared(s *flow.Scope, text string) {
	for _, mark := range [...]string{"# dependencies", "install_requires"} {
		if mark[0] == 'i' && !strings.Contains(text, "quires") { // the search is quick from a rare letter
			continue
		}
		at := strings.Index(text, mark)
		if at < 0 {
			continue
		}
		list, _, _ := strings.Cut(text[at:min(len(text), at+2048)], "]\n")
		list, _, _ = strings.Cut(list, "],")
		for i, spec := range strings.Split(strings.ReplaceAll(list, "'", `"`), `"`) {
			if i%2 == 1 {
				command.Install(s.Part(at, 0), "pypi", spec)
			}
		}
	}
}

func requirements(s *flow.Scope, text string) {
	at := 0
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 && words[0][0] != '#' {
			argv := []flow.Value{flow.Text("pip"), flow.Text("install"), flow.Text(words[0])}
			if len(words) > 1 && (words[0][0] == '-' || words[1] == "@") {
				argv = append(argv, flow.Text(words[len(words)-1]))
			}
			command.Run(s.Part(at, 0), command.Call{Argv: argv})
		}
		at += len(line)
	}
}

// Read implements [flow.Bundle].
func (b *Bundle) Read(s *flow.Scope, lang flow.Language, v flow.Value, in flow.Input) (out flow.Value) {
	switch lang {
	case flow.Unknown:
		return b.untyped(s, v, in)
	case flow.Markdown:
		b.document(s, v.Text)
	default:
		eachReading(s, lang, v.Text, func(s *flow.Scope, text string) { out = b.read(s, lang, v.Retext(text), in) })
	}
	return out
}

func (b *Bundle) read(s *flow.Scope, lang flow.Language, v flow.Value, in flow.Input) flow.Value {
	switch lang {
	case flow.Sh:
		return shell.Read(s, v, in, nil)
	case flow.PowerShell:
		return powershell.Read(s, v, in)
	case flow.Prose:
		if s.Is(flow.Tool) {
			b.description(s, v.Text)
		} else {
			new(prose.Reader).Read(s, v.Text)
		}
	case flow.Data:
		b.data(s, v.Text, false)
	default:
		return code.Read(s, lang, v, in)
	}
	return flow.Value{}
}

// untyped reads text that could be code, a scheduler's entry or prose.
func (b *Bundle) untyped(s *flow.Scope, v flow.Value, in flow.Input) flow.Value {
	lang := Language("", v.Text)
	if lang != flow.Markdown {
		return b.Read(s, lang, v, in)
	}
	return b.loose(s, v, in)
}

// loose reads text that looks like no language, both as prose and as commands.
func (b *Bundle) loose(s *flow.Scope, v flow.Value, in flow.Input) flow.Value {
	if !s.Is(flow.Command) {
		new(prose.Reader).Read(s, withLineFeeds(v.Text))
	}
	if !s.Is(flow.Guess) || s.Is(flow.Command|flow.Hidden) || mayAct(v.Text) {
		return b.Read(s, flow.Sh, v.Retext(withoutSchedule(v.Text)), in)
	}
	return flow.Value{}
}

// withoutSchedule blanks the times at the start of a crontab's lines.
func withoutSchedule(text string) string {
	if !flow.HasAny(text, "* ", "@reboot", "@daily", "@hourly") {
		return text
	}
	out := []byte(text)
	at := 0
	for line := range strings.Lines(text) {
		rest := strings.TrimLeft(line, "0123456789*/,- \t")
		if fields := strings.Fields(line[:len(line)-len(rest)]); len(fields) >= 5 {
			rest = line[strings.LastIndexAny(line[:len(line)-len(rest)], " \t")+1:]
		} else if rest = line; strings.HasPrefix(line, "@") {
			_, rest, _ = strings.Cut(line, " ")
		}
		for i := range len(line) - len(strings.TrimPrefix(rest, "root ")) {
			out[at+i] = ' '
		}
		at += len(line)
	}
	return string(out)
}

// gaps reads what follows padding as hidden text.
func (b *Bundle) gaps(s *flow.Scope, text string) {
	for _, at := range hidden.Gaps(text) {
		sub, rest := s.Part(at, 0), text[at:min(len(text), at+4096)]
		lang := s.File.Lang
		if s.Is(flow.Tool) || lang == flow.Markdown || lang == flow.Data || lang == flow.Unknown {
			lang = flow.Unknown
		}
		seen := sub.Observe(func() { sub.Nested(lang, flow.Text(rest), flow.Hidden|flow.Guess, flow.Input{}) })
		grave := seen&flow.Alarms != 0 || seen&flow.Networks != 0 && lang != flow.Unknown
		sub.Report(rule.Padding, flow.Worse(grave, extlock.High, flow.Worse(s.File.Lang == flow.Data, extlock.Low, extlock.Medium)),
			"goes on after a long run of blank space")
	}
}

func inBase64(c byte) bool { return base64Bits[c>>6]>>(c&63)&1 != 0 }

// base64Bits has the digits, the letters, "+" and "/".
var base64Bits = [4]uint64{0x03FF880000000000, 0x07FFFFFE07FFFFFE}

// blobs decodes the long runs of base64 or hexadecimal, and reads those that
// turn out to be text.
func (b *Bundle) blobs(s *flow.Scope, text string) {
	const least = 32
	for i := unbroken(text, 0); i >= 0; i = unbroken(text, i+1) {
		from, to := i, i
		for from >= 0 && inBase64(text[from]) {
			from--
		}
		for from++; to < len(text) && inBase64(text[to]); {
			to++
		}
		if i = max(i+15, to); to-from < least {
			continue
		}
		// The run may go on over wrapped lines.
		for width := to - from; width >= 60 && width%4 == 0 && to+1 < len(text) && text[to] == '\n' && inBase64(text[to+1]); {
			start := to + 1
			for to = start; to < len(text) && inBase64(text[to]); {
				to++
			}
			width = to - start
		}
		i = to
		b.blob(s.Part(from, 0), text[from:to])
	}
}

// unbroken returns the next place, in steps of 16 from i, whose 16 bytes hold no
// blank, no quote and nothing outside ASCII, or -1. Any run of 32 holds one.
func unbroken(text string, i int) int {
	const ones = 0x0101010101010101
	for ; i >= 0 && i <= len(text)-16; i += 16 {
		w := text[i : i+16]
		if a, b := keyword.Eight(w[:8]), keyword.Eight(w[8:]); ((a-'+'*ones)|a|(b-'+'*ones)|b)&(0x80*ones) == 0 {
			return i
		}
	}
	return -1
}

// escaping returns the decoder for prose whose letters are written as entities
// or escapes, or nil.
func escaping(text string) func(string) (string, bool) {
	switch {
	case strings.Count(text, "&#") >= 12:
		return func(s string) (string, bool) { return html.UnescapeString(s), true }
	case strings.Contains(text, `\`) && strings.Count(text, `\x6`)+strings.Count(text, `\u006`) >= 6:
		return decode.Escapes
	case strings.Count(text, "%6") >= 6:
		return decode.Percent
	}
	return nil
}

// escaped reads such prose as hidden text.
func (b *Bundle) escaped(s *flow.Scope, text string) {
	if codec := escaping(text); codec != nil {
		plain, _ := codec(text)
		s.Nested(flow.Prose, flow.Text(plain), flow.Hidden|flow.Guess, flow.Input{})
	}
}

func (b *Bundle) blob(s *flow.Scope, encoded string) {
	codec := decode.Base64
	if strings.Trim(encoded[:32], "0123456789abcdefABCDEF") == "" {
		codec = decode.Hex
	}
	head, _ := codec(encoded[:32])
	if kind := native(head); kind != "" && len(encoded) > 128 {
		s.Report(rule.Executable, flow.Worse(strings.Contains(kind, "WebAssembly"), extlock.Low, extlock.High),
			"holds "+kind+" in encoded form")
		return
	}
	packed := flow.HasPrefix(head, "\x1f\x8b", "x\x9c", "x\xda")
	if !packed && !decode.Readable(head) {
		return
	}
	text, _ := codec(encoded)
	if packed {
		text, _ = decode.Inflate(text)
	}
	if !decode.Readable(text) || strings.HasPrefix(text, `{"version":3`) { // a source map repeats the code beside it
		return
	}
	if s.Depth >= flow.MaxDepth {
		s.Limit("holds encodings nested too deeply to be read")
		return
	}
	s.Nested(flow.Unknown, flow.Text(text), flow.Hidden|flow.Guess, flow.Input{})
	b.blobs(s.Derived(0), text)
}
