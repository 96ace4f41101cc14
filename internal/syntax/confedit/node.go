package confedit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type kind int

const (
	scalar kind = iota
	object
	array
)

// maxDepth bounds nesting, and so recursion.
const maxDepth = 1000

// A node is a value and, if it was read from the document, its place there.
type node struct {
	kind     kind
	json     string // a scalar
	date     bool
	spelling string // how a string is to be written, if not the usual way
	members  []member

	start, end int
	flow       bool     // written between brackets, with commas
	tail       int      // in flow: where the spaces before the closing bracket begin
	entries    []member // in flow: what the commas part, if merge keys or dotted keys make that differ from members
	braces     *node    // TOML that exists by dotted keys in an inline table: that table
	whole      bool     // its members cannot be edited one by one
	table      *table   // TOML that is not written as a value
	colon      int      // YAML: the end of the ":" or "-" that it follows in a block; else 0
}

// A member is an object's key and value, or an array's element.
type member struct {
	key    string
	value  *node
	start  int
	comma  int  // in flow: the offset of the comma after it, or 0
	keyEnd int  // YAML
	bare   bool // YAML: its key has no colon after it
	merged bool // YAML: it is here by way of <<
}

// quote gives a string that JSON, TOML and YAML all read alike.
func quote(s string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, c := range s {
		switch i := strings.IndexRune("\"\\\n\r\t", c); {
		case i >= 0:
			b.WriteString(`\` + `"\nrt`[i:i+1])
		case c < ' ' || c >= 0x7f && c <= 0x9f || c == 0x2028 || c == 0x2029 || c == 0xfeff || c == 0xfffe || c == 0xffff:
			fmt.Fprintf(&b, `\u%04x`, c)
		default:
			b.WriteRune(c)
		}
	}
	b.WriteByte('"')
	return b.String()
}

func (n *node) isString() bool { return n.kind == scalar && n.json[0] == '"' }
func (n *node) isNull() bool   { return n.kind == scalar && n.json == "null" }

func (n *node) str() (s string) {
	_ = json.Unmarshal([]byte(n.json), &s) // what is no string gives ""
	return s
}

func (n *node) singleQuotable() bool {
	return n.isString() && !n.date && !strings.ContainsAny(n.json, `'\`)
}

func (n *node) holdsNull() bool {
	return n.isNull() || slices.ContainsFunc(n.members, func(m member) bool { return m.value.holdsNull() })
}

// given turns a caller's JSON into a value to be written.
func (n *node) given() *node {
	if len(n.members) == 1 && n.members[0].key == dateKey && n.members[0].value.isString() {
		return &node{json: n.members[0].value.json, date: true}
	}
	out := &node{kind: n.kind, json: n.json}
	for _, m := range n.distinct() {
		out.members = append(out.members, member{key: m.key, value: m.value.given()})
	}
	return out
}

// bracketed returns the collection that holds n's members, with its entries as they are written.
func (n *node) bracketed() *node {
	n = cmp.Or(n.braces, n)
	if n.entries == nil {
		return n
	}
	return &node{kind: n.kind, members: n.entries, start: n.start, end: n.end, flow: true, tail: n.tail}
}

// index returns the member that key selects, or -1.
func (n *node) index(key string) int {
	if n.kind == array {
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(n.members) {
			return i
		}
		return -1
	}
	for i, m := range slices.Backward(n.members) {
		if m.key == key {
			return i
		}
	}
	return -1
}

// distinct returns the members without those that a later duplicate hides.
func (n *node) distinct() []member {
	if n.kind != object {
		return n.members
	}
	last := make(map[string]int, len(n.members))
	for i, m := range n.members {
		last[m.key] = i
	}
	if len(last) == len(n.members) {
		return n.members
	}
	var out []member
	for i, m := range n.members {
		if last[m.key] == i {
			out = append(out, m)
		}
	}
	return out
}

// walk returns n and each node along pointer, as far as they exist.
func (n *node) walk(pointer []string) []*node {
	path := []*node{n}
	for _, key := range pointer {
		i := n.index(key)
		if i < 0 {
			break
		}
		n = n.members[i].value
		path = append(path, n)
	}
	return path
}

// with returns what n, which may be nil, is to become: v at pointer, or nothing there if v is nil.
func (n *node) with(pointer []string, v *node) (*node, error) {
	if len(pointer) == 0 {
		return v, nil
	}
	key := pointer[0]
	if n == nil || n.isNull() {
		n = &node{kind: object}
		if key == "-" {
			n.kind = array
		}
	}
	out := &node{kind: n.kind, members: slices.Clone(n.distinct())}
	i := out.index(key)
	switch {
	case i < 0 && v == nil:
		return nil, ErrNotFound
	case n.kind == scalar:
		return nil, fmt.Errorf("what should hold %q is neither an object nor an array", key)
	case i < 0 && n.kind == array && key != "-":
		return nil, fmt.Errorf("%q is no index in an array of %d: %w", key, len(n.members), ErrNotFound)
	case i < 0:
		i = len(out.members)
		out.members = append(out.members, member{key: key})
	}
	inner, err := out.members[i].value.with(pointer[1:], v)
	out.members[i].value = inner
	if inner == nil {
		out.members = slices.Delete(out.members, i, i+1)
	}
	return out, err
}

// equal ignores the order of keys and the spelling of numbers.
func equal(a, b *node) bool {
	if a.kind != b.kind {
		return false
	}
	if a.kind == scalar {
		if a.json == b.json || !strings.ContainsAny(a.json+b.json, ".eE") {
			return a.json == b.json
		}
		x, errX := strconv.ParseFloat(a.json, 64)
		y, errY := strconv.ParseFloat(b.json, 64)
		return errX == nil && errY == nil && x == y
	}
	x, y := a.distinct(), b.distinct()
	if a.kind == object && !slices.EqualFunc(x, y, func(m, n member) bool { return m.key == n.key }) {
		byKey := func(m, n member) int { return strings.Compare(m.key, n.key) }
		x, y = slices.SortedFunc(slices.Values(x), byKey), slices.SortedFunc(slices.Values(y), byKey)
	}
	return slices.EqualFunc(x, y, func(m, n member) bool { return (a.kind == array || m.key == n.key) && equal(m.value, n.value) })
}

// A style is a way to write values between brackets.
type style struct {
	key                func(string) string
	colon, comma, edge string // edge pads the inside of braces
	dates              bool
}

var (
	compactJSON = style{key: quote, colon: ":", comma: ","}
	spacedJSON  = style{key: quote, colon: ": ", comma: ", "}
	inlineTOML  = style{key: tomlKey, colon: " = ", comma: ", ", edge: " ", dates: true}
)

func (n *node) inline(s style) string {
	var b bytes.Buffer
	n.write(&b, s)
	return b.String()
}

func (n *node) write(b *bytes.Buffer, s style) {
	opening, closing := "[", "]"
	switch {
	case n.date && s.dates:
		b.WriteString(n.str())
		return
	case n.kind == scalar:
		b.WriteString(cmp.Or(n.spelling, n.json))
		return
	case n.kind == object && len(n.members) == 0:
		opening, closing = "{", "}"
	case n.kind == object:
		opening, closing = "{"+s.edge, s.edge+"}"
	}
	b.WriteString(opening)
	for i, m := range n.distinct() {
		if i > 0 {
			b.WriteString(s.comma)
		}
		if n.kind == object {
			b.WriteString(s.key(m.key) + s.colon)
		}
		m.value.write(b, s)
	}
	b.WriteString(closing)
}

// flat reports whether n holds no object, and no array of them.
func (n *node) flat() bool {
	return !slices.ContainsFunc(n.members, func(m member) bool { return m.value.kind == object || !m.value.flat() })
}

// pretty gives each key a line, and keeps arrays of plain values on one.
func (n *node) pretty(s style, indent, unit string) string {
	if len(n.members) == 0 || n.kind == array && n.flat() {
		return n.inline(s)
	}
	var lines []string
	for _, m := range n.distinct() {
		line := m.value.pretty(s, indent+unit, unit)
		if n.kind == object {
			line = s.key(m.key) + s.colon + line
		}
		lines = append(lines, "\n"+indent+unit+line)
	}
	body := strings.Join(lines, ",") + "\n" + indent
	if n.kind == object {
		return "{" + body + "}"
	}
	return "[" + body + "]"
}
