package confedit

import (
	"bytes"
	"strings"
)

// wholeUpTo is the size of a document that is quick enough to edit as it is.
const wholeUpTo = 64 << 10

// An Excerpt is a document without the members that do not lead to one value.
// Every edit reads its document several times. One that stays inside that value
// can be made in the excerpt, and then costs nothing for the rest.
type Excerpt struct {
	// Text is a document in which the value has the same pointer and indentation.
	Text []byte

	head, tail    []byte // the real document around the value
	before, after []byte // the excerpt around it
}

// Cut returns the excerpt for the value at pointer. There is none for a document
// that is small, that is not plain JSON or JSON with comments, or that lacks the value.
func Cut(doc []byte, s Syntax, pointer []string) (*Excerpt, bool) {
	if s != JSON || len(doc) <= wholeUpTo || len(pointer) == 0 {
		return nil, false
	}
	p := &jsonParser{text: string(doc)}
	p.at = len(p.text) - len(strings.TrimPrefix(p.text, "\ufeff"))
	p.space()
	x := &Excerpt{before: bytes.Clone(doc[:p.at])}
	var m memberSpan
	for _, key := range pointer {
		var ok bool
		if m, ok = p.lastMember(key); !ok {
			return nil, false
		}
		x.before = append(append(append(x.before, '{'), spaceBefore(p.text, m.key)...), p.text[m.key:m.start]...)
		x.after = append([]byte(spaceBefore(p.text, m.closing)+"}"), x.after...)
		p.at = m.start
	}
	x.head, x.tail = doc[:m.start], doc[m.end:]
	x.Text = bytes.Join([][]byte{x.before, doc[m.start:m.end], x.after}, nil)
	return x, true
}

// Holds reports whether an edit of the excerpt's text has changed only the value.
func (x *Excerpt) Holds(edited []byte) bool {
	p := &jsonParser{text: string(edited), at: len(x.before)}
	return bytes.HasPrefix(edited, x.before) && p.skipValue() && bytes.Equal(edited[p.at:], x.after)
}

// Whole returns the real document, with the value as the excerpt's text has it now.
func (x *Excerpt) Whole() []byte {
	return bytes.Join([][]byte{x.head, x.Text[len(x.before) : len(x.Text)-len(x.after)], x.tail}, nil)
}

func spaceBefore(text string, i int) string {
	return text[len(strings.TrimRight(text[:i], " \t\r\n")):i]
}

// A memberSpan holds where a member's key starts, where its value starts and ends, and where its object closes.
type memberSpan struct{ key, start, end, closing int }

// lastMember passes an object, and finds the member that counts for a key.
func (p *jsonParser) lastMember(key string) (last memberSpan, found bool) {
	if !p.take('{') {
		return last, false
	}
	for p.space(); !p.take('}'); p.space() {
		m := memberSpan{key: p.at}
		name, err := p.key()
		m.start = p.at
		if err != nil || !p.skipValue() {
			return last, false
		}
		if m.end = p.at; name == key {
			last, found = m, true
		}
		p.space()
		p.take(',')
	}
	last.closing = p.at - 1
	return last, found
}

// skipValue passes a value without reading it, so it does not find every fault in it.
func (p *jsonParser) skipValue() bool {
	for depth := 0; p.at < len(p.text); p.space() {
		switch p.text[p.at] {
		case '"':
			p.at = closingQuote(p.text, p.at, true)
		case '{', '[':
			depth, p.at = depth+1, p.at+1
		case '}', ']':
			depth, p.at = depth-1, p.at+1
		case ',', ':':
			p.at++
		default:
			if p.word() == "" {
				return false
			}
		}
		if depth <= 0 {
			return depth == 0
		}
	}
	return false
}
