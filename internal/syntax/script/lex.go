package script

import (
	"slices"
	"strings"
)

type kind uint8

const (
	none kind = iota
	word
	literal // a string, without its quotes
	sign    // an operator, or a regular expression
	opener
	closer
)

type token struct {
	text   string
	match  int32 // for a bracket, the other one
	kind   kind
	first  bool   // on its line
	indent uint16 // of a line's first token
}

// A lexer gives the tokens of JavaScript, TypeScript or Python. A string with
// expressions in it comes out as their sum, in brackets.
type lexer struct {
	python  bool
	tokens  []token
	open    []int32
	newLine bool
	indent  uint16
	depth   int
	broken  bool // brackets or quotes do not pair, so something was misread
}

const maxTemplateDepth = 50

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func (l *lexer) add(k kind, text string) {
	t, at := token{kind: k, text: text, first: l.newLine, indent: l.indent}, int32(len(l.tokens))
	switch {
	case k == opener:
		t.match, l.open = at, append(l.open, at)
	case k == closer && len(l.open) == 0:
		l.broken = true
		return
	case k == closer:
		t.match, l.open = l.open[len(l.open)-1], l.open[:len(l.open)-1]
		l.tokens[t.match].match = at
	}
	l.tokens, l.newLine = append(l.tokens, t), false
}

// code reads to the end, or inside a string to the brace that ends an expression. It returns the rest.
func (l *lexer) code(src string, inString bool) string {
	level := len(l.open)
	for src != "" {
		c, n := src[0], 1
		switch {
		case c == '\n':
			l.newLine, l.indent = true, 0
		case c == '\\' && l.python:
			n = lineEnd(src) + 1
		case c <= ' ':
			if l.newLine {
				l.indent++
			}
		case c == '#' && l.python, strings.HasPrefix(src, "//") && !l.python, strings.HasPrefix(src, "#!"):
			n = lineEnd(src)
		case strings.HasPrefix(src, "/*") && !l.python:
			body, _, _ := strings.Cut(src[2:], "*/")
			n = len(body) + len("/**/")
		case c == '"' || c == '\'' || c == '`' && !l.python:
			n = len(src) - len(l.quoted(src))
		case isWordByte(c):
			for n < len(src) && isWordByte(src[n]) {
				n++
			}
			l.add(word, src[:n])
		case c == '}' && inString && len(l.open) == level:
			return src[1:]
		case c == '(' || c == '[' || c == '{':
			l.add(opener, src[:1])
		case c == ')' || c == ']' || c == '}':
			l.add(closer, src[:1])
		default:
			n = l.signLength(src)
			l.add(sign, src[:n])
		}
		src = src[min(n, len(src)):]
	}
	return ""
}

func lineEnd(src string) int {
	if n := strings.IndexByte(src, '\n'); n >= 0 {
		return n
	}
	return len(src)
}

func (l *lexer) signLength(src string) int {
	if src[0] == '/' && !l.python && l.expectsValue() {
		inClass := false
		for i := 1; i < len(src) && src[i] != '\n'; i++ {
			switch c := src[i]; {
			case c == '\\':
				i++
			case c == '[' || c == ']':
				inClass = c == '['
			case c == '/' && !inClass:
				return i + 1
			}
		}
	}
	for _, long := range []string{"===", "!==", "...", "==", "!=", "<=", ">=", "=>", "||", "&&", "??", "?.", "+=", "++", "--", ":="} {
		if strings.HasPrefix(src, long) {
			return len(long)
		}
	}
	return 1
}

// expectsValue tells the start of a regular expression from a division.
func (l *lexer) expectsValue() bool {
	if len(l.tokens) == 0 {
		return true
	}
	switch last := l.tokens[len(l.tokens)-1]; last.kind {
	case word:
		return slices.Contains([]string{"return", "typeof", "case", "in", "of", "else", "void", "yield", "await"}, last.text)
	case closer:
		return last.text == "}" || last.text == ")" && last.match > 0 && l.tokens[last.match-1].text == "if"
	case literal:
		return false
	default:
		return last.text != "++" && last.text != "--" && last.text != "<"
	}
}

// quoted reads the string that src starts with, and returns the rest.
func (l *lexer) quoted(src string) string {
	quote, expression := src[:1], ""
	switch {
	case quote == "`":
		expression = "${"
	case l.python && strings.HasPrefix(src, quote+quote+quote):
		quote = src[:3]
	}
	if l.python && strings.ContainsAny(l.takePrefix(), "fF") {
		expression = "{"
	}
	if l.depth++; l.depth > maxTemplateDepth {
		expression, l.broken = "", true
	}
	defer func() { l.depth-- }()
	src = src[len(quote):]
	summed, i := false, 0
	for i < len(src) && !strings.HasPrefix(src[i:], quote) && (src[i] != '\n' || len(quote) == 3 || quote == "`") {
		switch {
		case src[i] == '\\' && (expression != "{" || !strings.HasPrefix(src[i+1:], "{")), l.python && strings.HasPrefix(src[i:], "{{"):
			i += 2
		case expression == "" || !strings.HasPrefix(src[i:], expression):
			i++
		default:
			if !summed {
				l.add(opener, "(")
			}
			l.add(literal, src[:i])
			l.add(sign, "+")
			l.add(opener, "(")
			src, summed, i = l.expression(src[i+len(expression):]), true, 0
			l.add(closer, ")")
			l.add(sign, "+")
		}
	}
	i = min(i, len(src))
	l.add(literal, src[:i])
	if summed {
		l.add(closer, ")")
	}
	return strings.TrimPrefix(src[i:], quote)
}

// expression reads the code between a string's braces. In Python it may end in a format, which is no code.
func (l *lexer) expression(src string) string {
	if !l.python {
		return l.code(src, true)
	}
	end := strings.IndexAny(src, "}\n")
	if end < 0 || src[end] != '}' {
		return src
	}
	inner := lexer{python: true, depth: l.depth}
	inner.code(src[:end], false)
	if inner.broken || len(inner.open) > 0 {
		l.add(word, "unread")
		return src[end+1:]
	}
	for _, t := range inner.tokens {
		l.add(t.kind, t.text)
	}
	return src[end+1:]
}

// takePrefix removes and returns the letters before a Python string, as in f"" and rb"".
func (l *lexer) takePrefix() string {
	if len(l.tokens) == 0 || l.newLine {
		return ""
	}
	last := l.tokens[len(l.tokens)-1]
	if last.kind != word || len(last.text) > 2 || strings.Trim(last.text, "fFrRbBuU") != "" {
		return ""
	}
	l.tokens, l.newLine = l.tokens[:len(l.tokens)-1], last.first
	return last.text
}
