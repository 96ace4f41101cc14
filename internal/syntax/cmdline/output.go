package cmdline

import (
	"cmp"
	"encoding/base64"
	"path/filepath"
	"strings"
)

// output gives what a command prints, for those that scripts use to build other commands.
func (t *tracer) output(name string, c command) (stream, bool) {
	args := c.argv[1:]
	last := at(args, len(args)-1)
	line := func(s string) (stream, bool) { return stream{text: s + "\n", known: true}, true }
	switch name {
	case "echo":
		var flags string
		for ; len(args) > 0 && isOption(args[0]) && only(args[0][1:], "neE"); args = args[1:] {
			flags += args[0]
		}
		text := strings.Join(args, " ")
		if strings.Contains(flags, "e") {
			text = echoEscapes(text)
		}
		if strings.Contains(flags, "n") {
			return stream{text: text, known: true}, true
		}
		return line(text)
	case "printf":
		return t.printf(grammar{ordered: true}.parse(args).operands), true
	case "cat", "zcat", "gunzip", "gzip", "xz":
		in := c.stdin
		if files := (grammar{}).parse(args).operands; len(files) > 1 {
			in = stream{}
		} else if len(files) == 1 && last != "-" && last != "/dev/stdin" {
			in = t.files[resolve(t.dir, files[0])]
			if !in.known {
				in.source = cmp.Or(in.source, resolve(t.dir, files[0]))
			}
		}
		if name != "cat" {
			in = stream{source: in.source}
		}
		return in, true
	case "base64":
		text, err := base64.StdEncoding.DecodeString(c.stdin.text)
		return stream{text: string(text), known: c.stdin.known && err == nil && among("-d -D --decode", last)}, true
	case "pwd":
		return line(t.dir)
	case "which", "command":
		return line(last)
	case "realpath", "readlink":
		return line(resolve(t.dir, last))
	case "dirname", "basename":
		if first := at(args, 0); strings.Contains(first, unknown) {
			return stream{}, true
		} else if name == "basename" {
			return line(strings.TrimSuffix(base(first), at(args, 1)))
		}
		return line(filepath.Dir(last))
	}
	return stream{}, false
}

// printf knows %s and %b, which is what it takes to spell a command.
func (t *tracer) printf(args []string) stream {
	var b strings.Builder
	pieces := strings.Split(formatEscapes(at(args, 0)), "%")
	for args = from(args, 1); t.spend(len(pieces)); {
		b.WriteString(pieces[0])
		for _, piece := range pieces[1:] {
			if !hasPrefix(piece, "s b d") || b.Len() > 1<<20 {
				return stream{}
			}
			value := at(args, 0)
			if piece[0] == 'b' {
				value = echoEscapes(value)
			}
			b.WriteString(value + piece[1:])
			args = from(args, 1)
		}
		if len(args) == 0 || len(pieces) == 1 {
			break
		}
	}
	return stream{text: b.String(), known: true}
}
