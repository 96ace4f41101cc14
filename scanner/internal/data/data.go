// Package data lists the strings of JSON, YAML and TOML with their keys and
// their places. It is tolerant where parsers are strict, because hosts are too:
// much real front matter is not valid YAML, and it is loaded all the same.
package data

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxDepth bounds the keys that are kept. Deeper strings are still listed.
const maxDepth = 64

// A Visitor gets each scalar, with the keys that lead to it. An item of a list
// has its position as a key, after "#". Keys is valid only during the call.
type Visitor func(keys []string, offset int, value string)

// Walk tells the format from the text.
func Walk(text string, visit Visitor) {
	w := walker{text: text, visit: visit, keys: make([]string, 0, 16)}
	first := strings.TrimLeft(text, " \t\r\n")
	inBrackets := strings.HasPrefix(first, "{") || strings.HasPrefix(first, "[") && !startsTable(first)
	if inBrackets || strings.HasPrefix(first, `"`) || strings.HasPrefix(first, "//") {
		for w.at < len(text) {
			w.flow()
		}
		return
	}
	w.lines()
}

// startsTable tells TOML's "[name]" and "[[name]]" from a list in JSON.
func startsTable(text string) bool {
	if name, ok := strings.CutPrefix(text, "[["); ok {
		return name != "" && name[0] > '@' && name[0] != '['
	}
	return len(text) > 1 && text[1] > '@' && text[1] < '{' && text[1] != ']'
}

type walker struct {
	text  string
	at    int
	keys  []string
	visit Visitor
}

func item(n int) string {
	if n < 10 {
		return "#0#1#2#3#4#5#6#7#8#9"[2*n : 2*n+2]
	}
	return "#" + strconv.Itoa(n)
}

// flow reads one value in JSON's style. It keeps its own stack, so that depth
// costs no memory.
func (w *walker) flow() {
	base, depth := len(w.keys), 0
	var counts [maxDepth]int // the next position in each list; -1 in an object
	defer func() { w.keys = w.keys[:base] }()
	for w.at < len(w.text) {
		from := w.at
		var value string
		switch c := w.text[from]; c {
		case ' ', '\n', '\t', '\r', ':', '=':
			w.at = skipSpaces(w.text, w.at+1)
			continue
		case ',':
			if w.at++; depth > 0 && depth <= maxDepth && counts[depth-1] >= 0 {
				counts[depth-1]++
				w.keys[len(w.keys)-1] = item(min(counts[depth-1], 9999))
			}
			continue
		case '{', '[':
			if w.at++; depth < maxDepth {
				counts[depth], w.keys = -1, append(w.keys, "#0")
				if c == '[' {
					counts[depth] = 0
				}
			}
			depth++
			continue
		case '}', ']':
			if w.at, depth = w.at+1, depth-1; depth >= 0 && depth < maxDepth {
				w.keys = w.keys[:len(w.keys)-1]
			}
			if depth <= 0 {
				return
			}
			continue
		case '"', '\'':
			value, from = w.quoted(), from+1
		default:
			if strings.HasPrefix(w.text[from:], "//") || c == '#' {
				w.at = w.lineEnd(from)
			} else {
				w.at = bareEnd(w.text, from+1)
			}
			value = strings.TrimSpace(w.text[from:w.at])
		}
		w.at = skipSpaces(w.text, w.at)
		if w.at < len(w.text) && (w.text[w.at] == ':' || w.text[w.at] == '=') && depth > 0 && depth <= maxDepth {
			if w.keys[len(w.keys)-1] = value; len(value) < 32 {
				continue
			}
		}
		if w.visit(w.keys, from, value); depth == 0 {
			return
		}
	}
}

func bareEnd(text string, i int) int {
	for ; i < len(text); i++ {
		switch text[i] {
		case ',', ':', '=', ']', '}', '\n':
			return i
		}
	}
	return i
}

func skipSpaces(text string, i int) int {
	for strings.HasPrefix(text[i:], "    ") {
		i += 4
	}
	for i < len(text) && text[i] == ' ' {
		i++
	}
	return i
}

func (w *walker) quoted() string {
	if rest := w.text[w.at+1:]; w.text[w.at] == '"' { // most have no escape
		if n := strings.IndexByte(rest, '"'); n > 0 && strings.IndexByte(rest[:n], '\\') < 0 {
			w.at += n + 2
			return rest[:n]
		}
	}
	mark := w.text[w.at : w.at+1]
	if triple := w.text[w.at:min(len(w.text), w.at+3)]; triple == `"""` || triple == "'''" {
		mark = triple
	}
	from := w.at + len(mark)
	for i := from; ; i++ {
		n := strings.Index(w.text[i:], mark)
		if n < 0 {
			w.at = len(w.text)
			return w.text[from:]
		}
		i += n
		if slashes := i - from - len(strings.TrimRight(w.text[from:i], `\`)); slashes%2 == 0 || mark[0] == '\'' {
			if w.at = i + len(mark); mark[0] == '\'' {
				return w.text[from:i]
			}
			return unescape(w.text[from:i])
		}
	}
}

func unescape(s string) string {
	if strings.IndexByte(s, '\\') < 0 {
		return s
	}
	out := make([]byte, 0, len(s))
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 || i+1 == len(s) {
			return string(append(out, s...))
		}
		out, s = append(out, s[:i]...), s[i:]
		if r, n := codePoint(s); n > 0 {
			s = s[n:]
			low, n := codePoint(s)
			if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
				r, s = pair, s[n:]
			}
			out = utf8.AppendRune(out, r)
			continue
		}
		if j := strings.IndexByte("ntrbef", s[1]); j >= 0 {
			out = append(out, "\n\t\r\b\x1b\f"[j])
		} else {
			out = append(out, s[1])
		}
		s = s[2:]
	}
}

// codePoint reads the numeric escape that s starts with. Its length is 0 if there is none.
func codePoint(s string) (r rune, length int) {
	switch s[:min(len(s), 2)] {
	case `\x`:
		length = 4
	case `\u`:
		length = 6
	case `\U`:
		length = 10
	}
	if length == 0 || len(s) < length {
		return 0, 0
	}
	n, err := strconv.ParseUint(s[2:length], 16, 31)
	if err != nil {
		return 0, 0
	}
	return rune(n), length
}

// lines reads YAML's block style, and TOML and INI, which differ in little but
// "=" for ":" and [tables] for indentation.
func (w *walker) lines() {
	var indents []int
	items := 0
	enter := func(indent int, key string) {
		for len(indents) > 0 && (indents[len(indents)-1] >= indent || len(indents) >= maxDepth) {
			indents = indents[:len(indents)-1]
		}
		indents, w.keys = append(indents, indent), append(w.keys[:len(indents)], key)
	}
	for w.at < len(w.text) {
		start := w.at
		end := w.lineEnd(start)
		line := strings.TrimLeft(w.text[start:end], " \t")
		for strings.HasPrefix(line, "- ") {
			items++
			enter(2*(end-len(line)-start)+1, item(items)) // a list may stand at its key's own indentation
			line = strings.TrimLeft(line[2:], " ")
		}
		from := end - len(line)
		indent := from - start
		table := strings.TrimSpace(line)
		if indent == 0 && strings.HasPrefix(table, "[") && strings.HasSuffix(table, "]") && len(table) < 200 {
			indents = indents[:0]
			for i, key := range strings.Split(strings.Trim(table, "[]"), ".") {
				enter(i-1000, strings.Trim(key, `"`))
			}
			if items++; strings.HasPrefix(table, "[[") {
				enter(-1, item(items))
			}
			w.at = end + 1
			continue
		}
		if key, n := keyOf(line); n > 0 {
			enter(2*indent, key)
			from = end - len(strings.TrimLeft(line[n:], " \t"))
		}
		value := strings.TrimSpace(w.text[from:end])
		switch w.at = from; {
		case value == "":
		case value[0] == '{' || value[0] == '[',
			value[0] == '"' && (strings.Count(value, `"`) == 1 || value[len(value)-1] == '"'),
			value[0] == '\'' && (value[len(value)-1] == '\'' || value == "'''"):
			if w.flow(); w.at < end && len(strings.TrimSpace(w.text[w.at:end])) > 8 {
				w.visit(w.keys, from, value)
			}
			end = max(end, w.at-1)
		default:
			block := (value[0] == '|' || value[0] == '>') && len(value) < 4
			if block {
				from = min(len(w.text), end+1)
			}
			for end < len(w.text) && value[0] != '#' {
				next := w.lineEnd(end + 1)
				rest := strings.TrimLeft(w.text[end+1:next], " \t\r")
				if _, keyed := keyOf(rest); rest != "" && next-len(rest)-end-1 <= indent || !block && (rest == "" || keyed > 0) {
					break
				}
				end = next
			}
			w.visit(w.keys, from, strings.TrimRight(w.text[min(from, end):end], " \r\n"))
		}
		w.at = end + 1
	}
}

func (w *walker) lineEnd(i int) int {
	if n := strings.IndexByte(w.text[i:], '\n'); n >= 0 {
		return i + n
	}
	return len(w.text)
}

// keyOf returns the key that a line starts with, and its length with the separator.
func keyOf(line string) (string, int) {
	for i := range min(len(line), 80) {
		switch c := line[i]; {
		case c == '=', c == ':' && (i+1 == len(line) || line[i+1] <= ' '):
			return strings.Trim(line[:i], `"' `), i + 1
		case c == '#', c == '{', c == '[', c == ' ' && !strings.HasPrefix(strings.TrimLeft(line[i:], " "), "="):
			return "", 0
		}
	}
	return "", 0
}
