package code

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/keyword"
)

type kind uint8

const (
	end kind = iota
	name
	number
	literal  // a string without its quotes
	raw      // one whose backslashes stand for themselves
	template // one that may hold expressions
	backtick // one that is run as a command
	pattern  // a regular expression
	operator
	opener
	closer
)

type token struct {
	from, to int32
	match    int32 // for an opener, its closer
	kind     kind
	first    bool // on its line
	char     byte // an operator's or a bracket's, if it has only one
	indent   byte // of its line
}

type lexer struct {
	src      string
	lang     flow.Language
	tokens   []token
	searched int // no regular expression ends before here
	comment  func(from, to int)
}

func isWord(c byte) bool { return wordBits[c>>6]>>(c&63)&1 != 0 }

// wordBits has the digits, "$", the letters, "_" and all that is not ASCII.
var wordBits = [4]uint64{0x03FF001000000000, 0x07FFFFFE87FFFFFE, 1<<64 - 1, 1<<64 - 1}

// wordEnd passes over letters and "_" eight at a time, and over the rest singly.
func wordEnd(src string, i int) int {
	const ones = 0x0101010101010101
	for n := 8; n == 8 && i+8 <= len(src); i += n {
		w := keyword.Eight(src[i:i+8]) & (0x7F * ones)
		lower := w | 0x20*ones
		others := (^(lower + (0x80-'a')*ones) | (lower + (0x7F-'z')*ones)) & ((w ^ '_'*ones) + 0x7F*ones)
		n = bits.TrailingZeros64(others&(0x80*ones)) / 8
	}
	for i < len(src) && isWord(src[i]) {
		i++
	}
	return i
}

// lex returns tokens with their brackets paired. It never fails: a bracket
// without a partner becomes an operator.
func (l *lexer) lex() []token {
	src, first := l.src, true
	hashes := l.lang != flow.JavaScript && l.lang != flow.CLike
	slashes := !hashes || l.lang == flow.PHP
	sigils := l.lang == flow.Perl || l.lang == flow.PHP || l.lang == flow.Ruby
	var open []int32
	line, indent := 0, byte(0) // where the line starts
	for i := 0; i < len(src); {
		c := src[i]
		if c == ' ' && i+1 < len(src) { // the commonest, which need not go round the loop
			i++
			c = src[i]
		}
		if c == ' ' || c == '\t' || c == '\r' || c == '\n' {
			if i++; c == '\n' {
				first, line = true, i
				for strings.HasPrefix(src[i:], "    ") {
					i += 4
				}
			}
			continue
		}
		if first {
			indent = byte(min(i-line, 255))
		}
		// It is filled in where it stays: copying it after setting its small fields is slow.
		if len(l.tokens) == cap(l.tokens) {
			l.tokens = slices.Grow(l.tokens, 1)
		}
		t := &l.tokens[:len(l.tokens)+1][len(l.tokens)]
		*t = token{from: int32(i), first: first, indent: indent}
		next := byte(0)
		if i+1 < len(src) {
			next = src[i+1]
		}
		switch {
		case c == '\\' && (next == '\n' || next == '\r'):
			i = min(len(src), until(src, i, "\n")+1)
			continue
		case isWord(c) || sigils && (c == '@' || c == '%' && l.lang == flow.Perl) && isWord(next):
			from := i
			i = wordEnd(src, i+1)
			if t.kind = name; c >= '0' && c <= '9' {
				t.kind = number
			} else if sigils && !isWord(c) || sigils && c == '$' {
				t.from++
			}
			if i < len(src) && (src[i] == '"' || src[i] == '\'') && i-from <= 2 && l.lang == flow.Python &&
				strings.Trim(src[from:i], "rRbBfFuU") == "" {
				i = l.quoted(t, i, src[from:i])
			} else {
				t.to = int32(i)
			}
		case c == '"' || c == '\'' || c == '`':
			i = l.quoted(t, i, "")
		case c == '#' && (hashes || i == 0), c == '/' && next == '/' && slashes:
			i = l.skipComment(i, until(src, i, "\n"))
			continue
		case c == '/' && next == '*' && slashes:
			i = l.skipComment(i, min(len(src), until(src, i+2, "*/")+2))
			continue
		case c == '/' && l.lang != flow.Python && l.operandNext() && l.regexpEnd(i) > 0:
			t.kind, t.from, i = pattern, int32(i+1), l.regexpEnd(i)
			t.to = int32(i - 1)
		case c == '(' || c == '[' || c == '{':
			i++
			t.kind, t.char, t.to = operator, c, int32(i)
			open = append(open, int32(len(l.tokens)))
		case c == ')' || c == ']' || c == '}':
			i++
			t.kind, t.char, t.to = operator, c, int32(i)
			for n := len(open) - 1; n >= max(0, len(open)-3); n-- {
				if o := &l.tokens[open[n]]; o.char == "([{"[strings.IndexByte(")]}", c)] {
					o.kind, o.match, t.kind, open = opener, int32(len(l.tokens)), closer, open[:n]
					break
				}
			}
		default:
			i += operatorLength(src[i:])
			if t.kind, t.to = operator, int32(i); t.to == t.from+1 {
				t.char = c
			}
		}
		l.tokens, first = l.tokens[:len(l.tokens)+1], false
	}
	return append(l.tokens, token{from: int32(len(src)), to: int32(len(src)), first: true})
}

func until(src string, i int, mark string) int {
	if n := strings.Index(src[i:], mark); n >= 0 {
		return i + n
	}
	return len(src)
}

func (l *lexer) skipComment(from, to int) int {
	if l.comment != nil {
		l.comment(from, to)
	}
	return to
}

func operatorLength(s string) int {
	if len(s) < 2 || s[1] <= ' ' || s[0] == ',' || isWord(s[1]) {
		return 1
	}
	if flow.HasPrefix(s, "...", "===", "!==", "||=", "??=") {
		return 3
	}
	switch s[:2] {
	case "==", "!=", "<=", ">=", "=>", "->", "::", ":=", "+=", "-=", ".=", "|=", "&&", "||", "??", "?.", "**", "..", "<<", "++", "--", "=~":
		return 2
	}
	return 1
}

// operandNext tells a regular expression from a division.
func (l *lexer) operandNext() bool {
	if len(l.tokens) == 0 {
		return true
	}
	t := l.tokens[len(l.tokens)-1]
	if t.kind == name {
		word := l.src[t.from:t.to]
		return word == "return" || word == "case"
	}
	return t.kind == operator && t.char != '<' && t.char != ')' || t.kind == opener
}

func (l *lexer) regexpEnd(i int) int {
	if i < l.searched {
		return 0
	}
	src, class, j := l.src, false, i+1
	for ; j < min(len(src), i+2048) && src[j] != '\n'; j++ {
		switch src[j] {
		case '\\':
			j++
		case '[':
			class = true
		case ']':
			class = false
		case '/':
			if !class {
				return j + 1
			}
		}
	}
	l.searched = j
	return 0
}

// quoted reads the string that opens at i, and returns where it ends.
func (l *lexer) quoted(t *token, i int, prefix string) int {
	src := l.src
	mark := src[i : i+1]
	if l.lang == flow.Python && i+2 < len(src) && src[i+1] == src[i] && src[i+2] == src[i] {
		mark = src[i : i+3]
	}
	scripting := l.lang == flow.Ruby || l.lang == flow.Perl || l.lang == flow.PHP
	switch {
	case mark == "`" && scripting:
		t.kind = backtick
	case mark == "`" && l.lang == flow.JavaScript, mark == `"` && scripting, prefix != "" && strings.ContainsAny(prefix, "fF"):
		t.kind = template
	case mark == "`" || prefix != "" && strings.ContainsAny(prefix, "rR"):
		t.kind = raw
	default:
		t.kind = literal
	}
	j := i + len(mark)
	t.from = int32(j)
	if mark == "`" && l.lang == flow.JavaScript {
		j = templateEnd(src, j, 0)
		t.to = int32(j)
		return min(len(src), j+1)
	}
	oneLine := len(mark) == 1 && mark != "`" && !scripting
	for quote := mark[0]; j < len(src); j++ {
		j = plainEnd(src, j, quote)
		switch c := src[j]; {
		case c != quote && c != '\\' && c != '\n':
		case c == quote && strings.HasPrefix(src[j:], mark):
			t.to = int32(j)
			return j + len(mark)
		case c == '\\' && (mark != "`" || scripting):
			if j++; j+1 < len(src) && src[j] == '\r' {
				j++
			}
		case c == '\n' && oneLine:
			t.to = int32(j)
			return j
		}
	}
	t.to = int32(len(src))
	return len(src)
}

// plainEnd passes over a string's text, eight bytes at a time, up to a quote, a
// backslash or a line end. It stops short of the end of src.
func plainEnd(src string, i int, quote byte) int {
	const ones = 0x0101010101010101
	zero := func(w uint64) uint64 { return (w - ones) &^ w }
	for ; i >= 0 && i < len(src)-8; i += 8 {
		w := keyword.Eight(src[i : i+8])
		if stop := (zero(w^uint64(quote)*ones) | zero(w^'\\'*ones) | zero(w^'\n'*ones)) & (0x80 * ones); stop != 0 {
			return i + bits.TrailingZeros64(stop)/8
		}
	}
	return i
}

// templateEnd finds the backtick that closes a JavaScript template.
func templateEnd(src string, i, depth int) int {
	for braces := 0; i < len(src); i++ {
		switch c := src[i]; {
		case c == '\\':
			i++
		case c == '`' && (braces == 0 || depth > 16):
			return i
		case c == '`':
			i = templateEnd(src, i+1, depth+1)
		case c == '{' && (braces > 0 || src[i-1] == '$' && (i < 2 || src[i-2] != '\\')):
			braces++
		case c == '}' && braces > 0:
			braces--
		case (c == '"' || c == '\'') && braces > 0 && src[i-1] != '/': // which would be a regular expression's
			if n := strings.IndexByte(src[i+1:min(len(src), i+8)], c); n >= 0 { // a brace or a backtick in quotes
				i += n + 1
			}
		}
	}
	return len(src)
}
