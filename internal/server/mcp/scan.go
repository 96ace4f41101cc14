package mcp

import (
	"bytes"
	"encoding/json"
	"strings"
)

// A scanner walks the JSON in a frame once, validating it, and notes where
// values lie. Unlike encoding/json it shows every key as it was sent, repeats
// included, and holds only a window of a large frame.
type scanner struct {
	f    frame
	buf  []byte // the window
	base int64  // where it starts
	i    int
	end  int64
	bad  bool // not JSON; once set, every method returns at once
	// sawCR is set by a carriage return between tokens. Some peers end a line
	// there, and would find a message that was nested in another.
	sawCR bool
	depth int
}

func (f frame) scan(s span) *scanner {
	if f.spool == nil {
		return &scanner{f: f, buf: f.data[s.start:s.end], base: s.start, end: s.end}
	}
	return &scanner{f: f, buf: make([]byte, 0, 64<<10), base: s.start, end: s.end}
}

func (s *scanner) pos() int64 { return s.base + int64(s.i) }

// peek returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	if s.i == len(s.buf) && s.pos() < s.end && !s.bad {
		s.base, s.i = s.pos(), 0
		s.buf = s.buf[:min(int64(cap(s.buf)), s.end-s.base)]
		n, _ := s.f.spool.ReadAt(s.buf, s.base)
		s.bad = n < len(s.buf)
	}
	if s.bad || s.i == len(s.buf) {
		return 0
	}
	return s.buf[s.i]
}

// next skips white space and peeks.
func (s *scanner) next() byte {
	for {
		c := s.peek()
		if c != ' ' && c != '\t' && c != '\n' && c != '\r' {
			return c
		}
		s.sawCR = s.sawCR || c == '\r'
		s.i++
	}
}

// accept takes the next byte if it is one of chars.
func (s *scanner) accept(chars string) bool {
	if strings.IndexByte(chars, s.peek()) < 0 {
		return false
	}
	s.i++
	return true
}

func (s *scanner) expect(chars string) { s.bad = !s.accept(chars) || s.bad }

// skip passes over one value.
func (s *scanner) skip() span {
	c := s.next()
	start := s.pos()
	switch c {
	case '{':
		s.members(func(span) { s.skip() })
	case '[':
		s.elements(func() { s.skip() })
	case '"':
		s.str()
	case 't':
		s.word("true")
	case 'f':
		s.word("false")
	case 'n':
		s.word("null")
	default:
		s.number()
	}
	if s.bad {
		return span{}
	}
	return span{start, s.pos()}
}

func (s *scanner) word(w string) {
	for i := range len(w) {
		s.expect(w[i : i+1])
	}
}

func (s *scanner) number() {
	digits := func() {
		for s.expect("0123456789"); s.accept("0123456789"); {
			continue
		}
	}
	s.accept("-")
	if !s.accept("0") {
		digits()
	}
	if s.accept(".") {
		digits()
	}
	if s.accept("eE") {
		s.accept("+-")
		digits()
	}
}

func (s *scanner) str() {
	for s.expect(`"`); !s.bad; {
		buf, i := s.buf, s.i
		for i < len(buf) && buf[i] >= ' ' && buf[i] != '"' && buf[i] != '\\' {
			i++
		}
		s.i = i
		switch c := s.peek(); {
		case c == '"':
			s.i++
			return
		case c == '\\':
			s.i++
			if !s.accept(`"\/bfnrt`) {
				s.expect("u")
				for range 4 {
					s.expect("0123456789abcdefABCDEF")
				}
			}
		case c < ' ':
			s.bad = true
		}
	}
}

// sequence reads the items between two brackets. Item must consume one.
func (s *scanner) sequence(open, closing string, item func()) {
	const maxDepth = 10000 // as in encoding/json
	s.next()
	s.expect(open)
	s.depth++
	if s.depth > maxDepth {
		s.bad = true
	}
	if s.next() != closing[0] {
		for more := true; more && !s.bad; more = s.accept(",") {
			item()
			s.next()
		}
	}
	s.expect(closing)
	s.depth--
}

func (s *scanner) elements(each func()) { s.sequence("[", "]", each) }

// members calls each at every value of an object, which it must consume.
func (s *scanner) members(each func(key span)) {
	s.sequence("{", "}", func() {
		s.next()
		key := span{start: s.pos()}
		s.str()
		key.end = s.pos()
		s.next()
		s.expect(":")
		if !s.bad {
			each(key)
		}
	})
}

// text returns the string in a span, or "" if it holds something else.
func (f frame) text(s span) string {
	raw := f.bytes(s)
	if len(raw) < 2 || raw[0] != '"' {
		return ""
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return string(raw[1 : len(raw)-1])
	}
	var out string
	_ = json.Unmarshal(raw, &out) // the scanner has validated it
	return out
}
