package confedit

import (
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/extlock/extlock/internal/syntax/conf"
)

// A statement is a header or a key with its value.
type statement struct {
	start, end int
	header     bool
	previous   *statement
	next       *statement
}

// A table says where a table, or an array of them, is spread over the document.
type table struct {
	path   []string     // its name in a header
	prefix []string     // if it exists by dotted keys: its name in them
	header *statement   // its own, if it has one
	keys   []*statement // those that follow its header, or its dotted keys
	all    []*statement // everything that defines it or a part of it
}

// A tomlParser finds positions in a document that go-toml has accepted.
type tomlParser struct {
	text string
	at   int
}

func parseTOML(text string) (*node, error) {
	if err := toml.Unmarshal([]byte(text), new(map[string]any)); err != nil {
		return nil, conf.TOMLError([]byte(text), err)
	}
	p := &tomlParser{text: text}
	root := &node{kind: object, table: &table{}}
	section := []*node{root} // the current table, after its parents
	var previous *statement
	for p.space(); p.at < len(text); p.space() {
		s := &statement{start: p.at, header: text[p.at] == '[', previous: previous}
		if previous != nil {
			previous.next = s
		}
		previous = s
		if s.header {
			section = p.header(root, s)
		} else {
			p.pair(section[len(section)-1], s)
		}
		s.end = p.at
		for _, n := range section {
			n.table.all = append(n.table.all, s)
		}
	}
	return root, nil
}

// child finds or makes the table under key.
func (n *node) child(key string, k kind) *node {
	if i := n.index(key); i >= 0 {
		return n.members[i].value
	}
	c := &node{kind: k, table: &table{}}
	if n.table != nil {
		c.table.path = append(append([]string{}, n.table.path...), key)
	}
	n.members = append(n.members, member{key: key, value: c})
	return c
}

func (p *tomlParser) header(root *node, s *statement) []*node {
	brackets := 1
	if p.text[p.at+1] == '[' {
		brackets = 2
	}
	p.at += brackets
	keys := p.key()
	p.at += brackets
	n, section := root, []*node{root}
	for i, key := range keys {
		if i < len(keys)-1 || brackets == 1 {
			n = n.child(key, object)
		} else {
			n = n.child(key, array)
			n.members = append(n.members, member{value: &node{kind: object, table: &table{path: n.table.path}}})
		}
		section = append(section, n)
		if n.kind == array {
			n = n.members[len(n.members)-1].value
			section = append(section, n)
		}
	}
	n.table.header = s
	return section
}

// pair reads a key and value into n, which is an inline table if s is nil.
func (p *tomlParser) pair(n *node, s *statement) {
	start := p.at
	keys := p.key()
	p.at = skip(p.text, p.at+1, blanks)
	if s != nil {
		n.table.keys = append(n.table.keys, s)
	}
	outer := n
	for i, key := range keys[:len(keys)-1] {
		n = n.child(key, object)
		if s == nil {
			n.braces = outer
		}
		n.table.prefix, n.table.keys, n.table.all = keys[:i+1], append(n.table.keys, s), append(n.table.all, s)
	}
	m := member{key: keys[len(keys)-1], start: start, value: p.value()}
	n.members = append(n.members, m)
	if s == nil {
		outer.entries = append(outer.entries, m)
	}
}

func (p *tomlParser) space() (content int) {
	for content = p.at; ; content = p.at {
		if p.at = skip(p.text, p.at, " \t\r\n"); !strings.HasPrefix(p.text[p.at:], "#") {
			return content
		}
		p.at = lineEnd(p.text, p.at)
	}
}

func (p *tomlParser) key() (keys []string) {
	for {
		p.at = skip(p.text, p.at, blanks)
		if c := p.text[p.at]; c == '"' || c == '\'' {
			keys = append(keys, p.string())
		} else {
			n := strings.IndexAny(p.text[p.at:], " \t.=]")
			keys = append(keys, p.text[p.at:p.at+n])
			p.at += n
		}
		if p.at = skip(p.text, p.at, blanks); p.text[p.at] != '.' {
			return keys
		}
		p.at++
	}
}

func (p *tomlParser) string() string {
	start, mark := p.at, p.text[p.at:p.at+1]
	if triple := mark + mark + mark; strings.HasPrefix(p.text[start:], triple) {
		for p.at += 3; !strings.HasPrefix(p.text[p.at:], triple); p.at++ {
			if mark == `"` && p.text[p.at] == '\\' {
				p.at++
			}
		}
		p.at = skip(p.text, p.at, mark)
	} else if p.at = closingQuote(p.text, start, mark == `"`); !strings.Contains(p.text[start:p.at], `\`) {
		return p.text[start+1 : p.at-1]
	}
	var holder struct{ V string }
	_ = toml.Unmarshal([]byte("V="+p.text[start:p.at]), &holder) // accepted once already
	return holder.V
}

func (p *tomlParser) value() *node {
	n := &node{start: p.at}
	switch c := p.text[p.at]; c {
	case '"', '\'':
		n.json = quote(p.string())
	case '[', '{':
		n.flow, n.kind = true, array
		if c == '{' {
			n.kind = object
		}
		p.at++
		for n.tail = p.space(); p.text[p.at] != ']' && p.text[p.at] != '}'; {
			if n.kind == object {
				p.pair(n, nil)
			} else {
				start := p.at
				n.members = append(n.members, member{start: start, value: p.value()})
			}
			n.tail = p.space()
			if p.text[p.at] == ',' {
				written := n.bracketed().members
				written[len(written)-1].comma = p.at
				p.at++
				n.tail = p.space()
			}
		}
		p.at++
	default:
		word := p.text[p.at:]
		if i := strings.IndexAny(word, ",]}#\r\n"); i >= 0 {
			word = word[:i]
		}
		word = strings.TrimRight(word, blanks)
		p.at += len(word)
		n.json = word
		if word != "true" && word != "false" {
			var ok bool
			n.json, ok = number(word)
			n.date = !ok
		}
	}
	n.end = p.at
	return n
}
