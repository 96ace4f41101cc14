package shell

import (
	"strings"
	"sync"

	"github.com/extlock/extlock/scanner/internal/command"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// Most of the shell in documents is lines of plain words, for which a parser
// costs more than all the rest. A line is plain if it has no expansion,
// redirection, operator, assignment or reserved word.

var lineBuffers = sync.Pool{New: func() any { return new([32]flow.Value) }}

// plain runs the plain lines at the start of text, and returns how much it read.
func (r *reader) plain(text string, stdin flow.Value, out *flow.Value) (read int) {
	room := lineBuffers.Get().(*[32]flow.Value)
	defer lineBuffers.Put(room)
	for read < len(text) && r.funcs == nil {
		argv, from, n := plainLine(text[read:], room[:0])
		if n == 0 {
			break
		}
		if len(argv) > 0 {
			r.Seek(read + from)
			*out = lines(*out, command.Run(r.Scope, command.Call{Argv: argv, Stdin: stdin}))
		}
		read += n
	}
	return read
}

func ordinary(c byte) bool {
	const low, high uint64 = 0xA7FFFC2000000000, 0x47FFFFFE87FFFFFF // letters, digits and %*+,-./:=?@_~
	if c < 64 {
		return low>>c&1 != 0
	}
	return c >= 0x80 || high>>(c-64)&1 != 0
}

// plainLine splits one line, and returns where its first word is and its
// length, which is 0 if it is not plain.
func plainLine(text string, argv []flow.Value) (_ []flow.Value, first, length int) {
	i := 0
	for i < len(text) && text[i] != '\n' {
		from := i
		switch c := text[i]; {
		case c == ' ' || c == '\t' || strings.HasPrefix(text[i:], "\r\n"):
			i++
			continue
		case strings.HasPrefix(text[i:], "\\\n"):
			i += 2
			continue
		case c == '#':
			for i < len(text) && text[i] != '\n' {
				i++
			}
			continue
		case c == '"' || c == '\'':
			n := strings.IndexByte(text[i+1:], c)
			if n < 0 || len(argv) == 0 || strings.ContainsAny(text[i+1:i+1+n], "$`\\\r\x00") {
				return nil, 0, 0
			}
			argv, i = append(argv, flow.Text(text[i+1:i+1+n])), i+n+2
		default:
			for i < len(text) && ordinary(text[i]) {
				i++
			}
			if len(argv) == 0 {
				if first = from; reserved(text[from:i]) {
					return nil, 0, 0
				}
			}
			argv = append(argv, flow.Text(text[from:i]))
		}
		if i == from || len(argv) > 256 || i < len(text) && text[i] != ' ' && text[i] != '\n' && !strings.HasPrefix(text[i:], "\r\n") {
			return nil, 0, 0
		}
	}
	return argv, first, min(len(text), i+1)
}

func reserved(word string) bool {
	switch word {
	case "if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case", "esac", "select", "function",
		"time", "coproc", "let",
		"export", "local", "declare", "readonly", "typeset", "nameref", "source", ".", "read", "mapfile", "readarray", "%":
		return true
	}
	return strings.Contains(word, "=")
}
