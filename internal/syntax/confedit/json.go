package confedit

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/titanous/json5"
)

// A jsonParser records positions, which no JSON5 library does.
type jsonParser struct {
	text string
	at   int
	five bool
}

func parseJSON(text string, five bool) (*node, error) {
	p := &jsonParser{text: text, five: five}
	p.space()
	if p.at == len(text) {
		return &node{kind: object}, nil
	}
	n, err := p.value(0)
	p.space()
	if err == nil && p.at < len(text) {
		err = p.expected("the end of the document")
	}
	return n, err
}

func (p *jsonParser) expected(what string) error {
	return fmt.Errorf("line %d: expected %s", 1+strings.Count(p.text[:p.at], "\n"), what)
}

// space passes spaces and comments, and returns the end of the last comment.
func (p *jsonParser) space() (content int) {
	for content = p.at; p.at < len(p.text); {
		rest := p.text[p.at:]
		switch c, size := utf8.DecodeRuneInString(rest); {
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			p.at += size
		case p.five && (unicode.IsSpace(c) || c == 0xfeff): // edits know only plain spaces, and leave these as they do a comment
			p.at += size
			content = p.at
		case strings.HasPrefix(rest, "//"):
			p.at += strings.IndexAny(rest[:lineEnd(rest, 0)]+"\n", "\n\r\u2028\u2029")
			content = p.at
		case strings.HasPrefix(rest, "/*") && strings.Contains(rest[2:], "*/"):
			p.at += strings.Index(rest[2:], "*/") + 4
			content = p.at
		default:
			return content
		}
	}
	return content
}

func (p *jsonParser) take(c byte) bool {
	if p.at < len(p.text) && p.text[p.at] == c {
		p.at++
		return true
	}
	return false
}

func (p *jsonParser) value(depth int) (*node, error) {
	n := &node{start: p.at, flow: true}
	var closing byte
	switch {
	case depth > maxDepth:
		return nil, p.expected("less nesting")
	case p.take('{'):
		n.kind, closing = object, '}'
	case p.take('['):
		n.kind, closing = array, ']'
	default:
		return p.scalar()
	}
	for n.tail = p.space(); !p.take(closing); {
		if len(n.members) > 0 && n.members[len(n.members)-1].comma == 0 {
			return nil, p.expected("a comma or " + string(closing))
		}
		m := member{start: p.at}
		var err error
		if n.kind == object {
			if m.key, err = p.key(); err != nil {
				return nil, err
			}
		}
		if m.value, err = p.value(depth + 1); err != nil {
			return nil, err
		}
		n.tail = p.space()
		if p.take(',') {
			m.comma = p.at - 1
			n.tail = p.space()
		}
		n.members = append(n.members, m)
	}
	n.end = p.at
	return n, nil
}

func (p *jsonParser) key() (string, error) {
	start := p.at
	key, ok := p.word(), p.five
	if key == "" {
		key, ok = p.string()
	}
	if !ok {
		p.at = start
		return "", p.expected("a key in quotes")
	}
	p.space()
	if !p.take(':') {
		return "", p.expected("a colon")
	}
	p.space()
	return key, nil
}

func (p *jsonParser) word() string {
	rest := p.text[p.at:]
	n := strings.IndexFunc(rest, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_$+-.", c)
	})
	if n < 0 {
		n = len(rest)
	}
	p.at += n
	return rest[:n]
}

func (p *jsonParser) string() (s string, ok bool) {
	start := p.at
	if !p.take('"') && (!p.five || !p.take('\'')) {
		return "", false
	}
	end := closingQuote(p.text, start, true)
	raw := p.text[start:end]
	if len(raw) > 1 && raw[len(raw)-1] == raw[0] && !strings.ContainsFunc(raw, func(c rune) bool { return c < ' ' || c == '\\' }) {
		s = raw[1 : len(raw)-1]
	} else if json.Unmarshal([]byte(raw), &s) != nil && (!p.five || json5.Unmarshal([]byte(raw), &s) != nil) {
		p.at = start
		return "", false
	}
	p.at = end
	return s, true
}

// closingQuote returns the end of the string whose opening quote is at i.
func closingQuote(text string, i int, escapes bool) int {
	for j := i + 1; j < len(text); j++ {
		if text[j] == text[i] {
			return j + 1
		}
		if escapes && text[j] == '\\' {
			j++
		}
	}
	return len(text)
}

func (p *jsonParser) scalar() (*node, error) {
	n := &node{start: p.at}
	if s, ok := p.string(); ok {
		n.json = quote(s)
	} else if n.json = p.word(); !json.Valid([]byte(n.json)) {
		python := n.json == "NaN" || strings.TrimPrefix(n.json, "-") == "Infinity" // hosts written in it read and write these
		if n.json, ok = number(n.json); !ok || !p.five && !python {
			p.at = n.start
			return nil, p.expected("a value")
		}
	}
	n.end = p.at
	return n, nil
}

// number turns the spellings of JSON5 and TOML into JSON, where infinity and NaN become strings.
func number(word string) (string, bool) {
	if i, ok := new(big.Int).SetString(word, 0); ok {
		return i.String(), true
	}
	f, err := strconv.ParseFloat(strings.ReplaceAll(word, "_", ""), 64)
	if s := strconv.FormatFloat(f, 'g', -1, 64); err == nil && json.Valid([]byte(s)) {
		return s, true
	}
	return quote(word), err == nil || strings.EqualFold(strings.TrimLeft(word, "+-"), "nan")
}
