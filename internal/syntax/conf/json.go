package conf

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A jsonParser reads the three kinds of JSON. The libraries for them keep
// neither order nor lines, or recurse without a bound.
type jsonParser struct {
	rest   string
	line   int
	syntax Syntax
}

func parseJSON(src string, syntax Syntax) (*Value, error) {
	p := &jsonParser{rest: src, line: 1, syntax: syntax}
	if err := p.space(); err != nil || p.rest == "" {
		return nil, err
	}
	v, err := p.value(0)
	if err != nil {
		return nil, err
	}
	if p.rest != "" {
		return nil, p.fail("text after the end of the JSON value")
	}
	return v, nil
}

func (p *jsonParser) fail(reason string) error {
	if p.rest == "" {
		reason = "the file ends too early: " + reason
	}
	return &Error{Line: p.line, Reason: reason}
}

func (p *jsonParser) skip(n int) {
	p.line += strings.Count(p.rest[:n], "\n")
	p.rest = p.rest[n:]
}

func (p *jsonParser) eat(c byte) bool {
	if p.rest == "" || p.rest[0] != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *jsonParser) space() error {
	for p.rest != "" {
		switch r, size := utf8.DecodeRuneInString(p.rest); {
		case r == ' ' || r == '\t' || r == '\r':
			p.rest = p.rest[1:]
		case r == '\n' || p.syntax == JSON5 && (unicode.IsSpace(r) || r == '\ufeff'):
			p.skip(size)
		case r == '/':
			if err := p.comment(); err != nil {
				return err
			}
		default:
			return nil
		}
	}
	return nil
}

func (p *jsonParser) comment() error {
	switch {
	case p.syntax == JSON:
		return p.fail("a comment, which this file may not have")
	case strings.HasPrefix(p.rest, "/*"):
		end := strings.Index(p.rest[2:], "*/")
		if end < 0 {
			return p.fail("a comment that is never closed")
		}
		p.skip(end + len("/**/"))
	case strings.HasPrefix(p.rest, "//"):
		end := strings.IndexAny(p.rest, "\n\r\u2028\u2029")
		if end < 0 {
			end = len(p.rest)
		}
		p.skip(end)
		// JSONC readers disagree on whether these two end a comment.
		if p.syntax == JSONC && p.rest != "" && p.rest[0] >= utf8.RuneSelf {
			return p.fail("a Unicode line separator in a comment")
		}
	default:
		return p.fail("a stray /")
	}
	return nil
}

// value reads a value and the space after it.
func (p *jsonParser) value(depth int) (v *Value, err error) {
	line := p.line
	switch {
	case depth > maxDepth:
		return nil, p.fail(tooDeep)
	case p.eat('{'):
		v, err = p.object(depth)
	case p.eat('['):
		v = &Value{Type: Array}
		err = p.sequence(']', func() error {
			item, err := p.value(depth + 1)
			v.Items = append(v.Items, item)
			return err
		})
	case p.atQuote():
		v = &Value{Type: String}
		v.Text, err = p.quoted()
	default:
		v, err = p.literal()
	}
	if err != nil {
		return nil, err
	}
	v.Line = line
	return v, p.space()
}

const tooDeep = "values are nested more than 200 deep"

func (p *jsonParser) sequence(end byte, element func() error) error {
	for first := true; ; first = false {
		if err := p.space(); err != nil {
			return err
		}
		if p.eat(end) {
			if !first && p.syntax == JSON {
				return &Error{Line: p.line, Reason: "a trailing comma, which this file may not have"}
			}
			return nil
		}
		if err := element(); err != nil {
			return err
		}
		if p.eat(end) {
			return nil
		}
		if !p.eat(',') {
			return p.fail("expected , or " + string(end))
		}
	}
}

func (p *jsonParser) object(depth int) (*Value, error) {
	var members []Member
	err := p.sequence('}', func() error {
		key, err := p.key()
		if err != nil {
			return err
		}
		if err := p.space(); err != nil {
			return err
		}
		if !p.eat(':') {
			return p.fail("expected : after a key")
		}
		if err := p.space(); err != nil {
			return err
		}
		v, err := p.value(depth + 1)
		members = append(members, Member{key, v})
		return err
	})
	return NewObject(members...), err
}

func (p *jsonParser) key() (string, error) {
	if p.atQuote() {
		return p.quoted()
	}
	var key []rune
	for p.syntax == JSON5 && p.rest != "" {
		r, size := utf8.DecodeRuneInString(p.rest)
		if strings.HasPrefix(p.rest, `\u`) {
			var ok bool
			if r, ok = hexRune(p.rest[2:], 4); !ok {
				return "", p.fail("a bad escape in a key")
			}
			size = len(`\u0000`)
		} else if r != '$' && !unicode.In(r, unicode.L, unicode.Nl, unicode.Nd, unicode.M, unicode.Pc) {
			break
		}
		key, p.rest = append(key, r), p.rest[size:]
	}
	if len(key) == 0 {
		return "", p.fail("expected a key in double quotes")
	}
	return string(key), nil
}

func (p *jsonParser) atQuote() bool {
	return p.rest != "" && (p.rest[0] == '"' || p.rest[0] == '\'' && p.syntax == JSON5)
}

func (p *jsonParser) quoted() (string, error) {
	quote := p.rest[0]
	p.rest = p.rest[1:]
	var out []byte
	for i := 0; i < len(p.rest); i++ {
		switch c := p.rest[i]; {
		case c == quote:
			s := p.rest[:i]
			p.rest = p.rest[i+1:]
			if out != nil {
				s = string(out) + s
			}
			return s, nil
		case c == '\\':
			out, p.rest = append(out, p.rest[:i]...), p.rest[i+1:]
			s, ok := p.escape()
			if !ok {
				return "", p.fail(`a bad escape in a string (a backslash is written \\)`)
			}
			out, i = append(out, s...), -1
		case c == '\n' || c == '\r' || c < ' ' && p.syntax != JSON5:
			return "", p.fail("a line break or control character inside a string")
		}
	}
	p.rest = ""
	return "", p.fail("a string is never closed")
}

// escape reads what follows a backslash.
func (p *jsonParser) escape() (string, bool) {
	r, size := utf8.DecodeRuneInString(p.rest)
	p.skip(size)
	if i := strings.IndexRune(`"\/bfnrt`, r); i >= 0 {
		return "\"\\/\b\f\n\r\t"[i : i+1], true
	}
	if r == 'u' {
		r, ok := hexRune(p.rest, 4)
		if !ok {
			return "", false
		}
		p.rest = p.rest[4:]
		if next, paired := strings.CutPrefix(p.rest, `\u`); paired {
			low, _ := hexRune(next, 4)
			if both := utf16.DecodeRune(r, low); both != utf8.RuneError {
				r, p.rest = both, next[4:]
			}
		}
		return string(r), true
	}
	if p.syntax != JSON5 || size == 0 {
		return "", false
	}
	switch r {
	case 'x':
		r, ok := hexRune(p.rest, 2)
		if ok {
			p.rest = p.rest[2:]
		}
		return string(r), ok
	case 'v':
		return "\v", true
	case '0':
		return "\x00", true
	case '\r':
		if p.eat('\n') {
			p.line++
		}
		return "", true
	case '\n', '\u2028', '\u2029':
		return "", true
	}
	return string(r), r < '1' || r > '9'
}

func hexRune(s string, digits int) (rune, bool) {
	if len(s) < digits {
		return 0, false
	}
	n, err := strconv.ParseUint(s[:digits], 16, 16)
	return rune(n), err == nil
}

func (p *jsonParser) literal() (*Value, error) {
	end := strings.IndexFunc(p.rest, func(r rune) bool {
		return r != '+' && r != '-' && r != '.' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	if end < 0 {
		end = len(p.rest)
	}
	word := p.rest[:end]
	var v *Value
	switch {
	case word == "null":
		v = &Value{}
	case word == "true" || word == "false":
		v = &Value{Type: Bool, Text: word}
	case json.Valid([]byte(word)):
		v = &Value{Type: Number, Text: word}
	case p.syntax == JSON5:
		if n, err := strconv.ParseInt(word, 0, 64); err == nil && strings.ContainsAny(word, "xX") {
			v = &Value{Type: Number, Text: strconv.FormatInt(n, 10)}
		} else if f, err := strconv.ParseFloat(word, 64); err == nil {
			v = float(f)
		}
	}
	if v == nil {
		return nil, p.fail("expected a value")
	}
	p.rest = p.rest[end:]
	return v, nil
}

func float(f float64) *Value {
	v := &Value{Type: Number, Text: strconv.FormatFloat(f, 'g', -1, 64)}
	if math.IsInf(f, 0) || math.IsNaN(f) {
		v.Type = String
	}
	return v
}
