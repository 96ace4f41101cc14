package confedit

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/extlock/extlock/internal/syntax/conf"
)

// maxCopies bounds what aliases may expand to.
const maxCopies = 1 << 20

// A yamlParser adds the ends of values to what the library knows, their starts.
type yamlParser struct {
	text   string
	lines  []int
	read   map[*yaml.Node]*node // by anchor
	copies int

	line, column, at int // the last position asked for, so that one long line is not quadratic
}

func parseYAML(text string) (*node, error) {
	dec := yaml.NewDecoder(strings.NewReader(text))
	var doc yaml.Node
	if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
		return &node{kind: object}, nil
	} else if err != nil {
		return nil, err
	}
	if err := dec.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more than one YAML document")
	}
	if top := doc.Content[0]; top.Tag == "!!null" && top.Value == "" {
		return &node{kind: object}, nil
	}
	p := &yamlParser{text: text, lines: []int{0}, read: map[*yaml.Node]*node{}}
	for i, c := range text {
		if c == '\n' || c == 0x85 || c == 0x2028 || c == 0x2029 || c == '\r' && !strings.HasPrefix(text[i:], "\r\n") {
			p.lines = append(p.lines, i+utf8.RuneLen(c))
		}
	}
	return p.value(doc.Content[0], -1)
}

func (p *yamlParser) offset(y *yaml.Node) int {
	if y.Line > len(p.lines) || y.Line < 1 {
		return len(p.text)
	}
	if y.Line != p.line || y.Column < p.column {
		p.line, p.column, p.at = y.Line, 1, p.lines[y.Line-1]
	}
	for ; p.column < y.Column; p.column++ {
		_, size := utf8.DecodeRuneInString(p.text[p.at:])
		p.at += size
	}
	return p.at
}

// space passes spaces and comments from i, and also returns the end of the last comment.
func (p *yamlParser) space(i int) (next, content int) {
	t := tomlParser{p.text, i} // the same rules
	content = t.space()
	return t.at, content
}

// after returns the end of the mark that comes next from i, or 0 if something else does.
func (p *yamlParser) after(i int, mark string) int {
	if i, _ = p.space(i); strings.HasPrefix(p.text[i:], mark) {
		return i + 1
	}
	return 0
}

// value reads y, which lies in a block whose entries start in the column indent.
func (p *yamlParser) value(y *yaml.Node, indent int) (n *node, err error) {
	start := p.offset(y)
	if p.hasProperties(y) {
		start = p.afterProperties(y, start)
	}
	switch y.Kind {
	case yaml.AliasNode:
		target := p.read[y.Alias]
		if target == nil {
			return nil, fmt.Errorf("line %d: an alias refers to what holds it", y.Line)
		}
		p.count(target)
		if p.copies > maxCopies {
			return nil, fmt.Errorf("line %d: aliases expand to more than %d values", y.Line, maxCopies)
		}
		n = &node{
			kind: target.kind, json: target.json, members: target.members, whole: true,
			start: start, end: min(start+1+len(y.Value), len(p.text)),
		}
	case yaml.ScalarNode:
		n = &node{json: yamlScalar(y), start: start, end: p.scalarEnd(y, start, indent)}
	default:
		n, err = p.collection(y, start, indent)
	}
	if y.Anchor != "" {
		p.read[y] = n
	}
	return n, err
}

// hasProperties reports whether an anchor or a tag is written before a value.
func (p *yamlParser) hasProperties(y *yaml.Node) bool {
	if y.Kind == yaml.ScalarNode && strings.HasPrefix(p.text[p.offset(y):], "!") { // the library does not report a lone "!"
		return true
	}
	return y.Kind != yaml.AliasNode && (y.Anchor != "" || y.Style&yaml.TaggedStyle != 0)
}

// afterProperties returns the start of a value whose anchor or tag is at i. For an empty value that is their end.
func (p *yamlParser) afterProperties(y *yaml.Node, i int) int {
	anchored, tagged := y.Anchor != "", y.Style&yaml.TaggedStyle != 0 || y.Kind == yaml.ScalarNode
	end := i
	for {
		switch rest := p.text[i:]; {
		case anchored && strings.HasPrefix(rest, "&"+y.Anchor):
			anchored, end = false, i+1+len(y.Anchor)
		case tagged && strings.HasPrefix(rest, "!") && (y.Style&yaml.TaggedStyle != 0 || !strings.Contains(p.text[end:i], "\n")):
			tagged, end = false, i+strings.IndexAny(rest+" ", " \t\r\n")
		case y.Kind == yaml.ScalarNode && y.Value == "" && y.Style&^yaml.TaggedStyle == 0:
			return end
		default:
			return i
		}
		i, _ = p.space(end)
	}
}

func (p *yamlParser) count(n *node) {
	for _, m := range n.members {
		p.copies++
		if p.copies <= maxCopies {
			p.count(m.value)
		}
	}
}

func yamlScalar(y *yaml.Node) string {
	v := conf.YAMLScalar(y)
	if v.Is(conf.String) {
		return quote(v.Text)
	}
	return string(v.JSON())
}

// yamlKey returns a key as package conf names it, so that a pointer from there leads to the same value.
func yamlKey(y *yaml.Node) string {
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	if y.Kind != yaml.ScalarNode {
		return ""
	}
	return conf.YAMLScalar(y).Text
}

func (p *yamlParser) scalarEnd(y *yaml.Node, start, indent int) int {
	switch {
	case start == len(p.text):
		return start
	case y.Style&yaml.DoubleQuotedStyle != 0:
		return closingQuote(p.text, start, true)
	case y.Style&yaml.SingleQuotedStyle != 0:
		end := closingQuote(p.text, start, false)
		for strings.HasPrefix(p.text[end:], "'") {
			end = closingQuote(p.text, end, false)
		}
		return end
	case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0: // plain, and perhaps folded over lines
		end := start
		for word := range strings.FieldsSeq(y.Value) {
			if i := strings.Index(p.text[end:], word); i >= 0 {
				end += i + len(word)
			}
		}
		return end
	}
	end := lineEnd(p.text, start)
	keep := strings.Contains(p.text[start:min(start+3, end)], "+")
	for line := nextLine(p.text, end); line < len(p.text); line = nextLine(p.text, line) {
		first := skip(p.text, line, " ")
		empty := first >= lineEnd(p.text, line)
		if !empty && first-line <= indent {
			break
		}
		if !empty || keep {
			end = lineEnd(p.text, line)
		}
	}
	return end
}

func (p *yamlParser) collection(y *yaml.Node, start, indent int) (*node, error) {
	n := &node{kind: array, start: start, end: start, flow: y.Style&yaml.FlowStyle != 0}
	step := 1
	if y.Kind == yaml.MappingNode {
		n.kind, step = object, 2
	}
	// In [a: b] the mapping has no brackets of its own.
	bracketed := n.flow && start < len(p.text) && (p.text[start] == '{' || n.kind == array)
	n.whole = n.flow && !bracketed
	if bracketed {
		n.end++
	} else if !n.flow {
		indent = start - lineStart(p.text, start)
	}
	var merged []member
	for i := 0; i < len(y.Content); i += step {
		var m member
		var colon int
		m.start, _ = p.space(n.end)
		if n.kind == object {
			key, err := p.value(y.Content[i], indent)
			if err != nil {
				return nil, err
			}
			m.key, n.end, colon = yamlKey(y.Content[i]), key.end, p.after(key.end, ":")
			m.keyEnd, m.bare = key.end, colon == 0
		} else if !n.flow {
			colon = p.after(m.start, "-")
		}
		v, err := p.value(y.Content[i+step-1], indent)
		if err != nil {
			return nil, err
		}
		if v.start == v.end && !p.hasProperties(y.Content[i+step-1]) { // nothing is written
			v.start, v.end = max(colon, n.end), max(colon, n.end)
		}
		m.value, n.end = v, v.end
		if !n.flow {
			v.colon = colon
		} else if comma := p.after(v.end, ","); comma > 0 && bracketed {
			m.comma, n.end = comma-1, comma
		}
		if n.kind == object && n.flow {
			n.entries = append(n.entries, m)
		}
		if n.kind == object && y.Content[i].ShortTag() == "!!merge" {
			merged = append(mergedFrom(v), merged...)
		} else {
			n.members = append(n.members, m)
		}
	}
	if bracketed {
		closing, tail := p.space(n.end)
		n.end, n.tail = min(closing+1, len(p.text)), tail
	}
	n.members = append(merged, n.members...)
	return n, nil
}

// mergedFrom returns the members that "<<: v" brings, those that win last.
func mergedFrom(v *node) (out []member) {
	for _, m := range v.members {
		if v.kind == array {
			out = append(mergedFrom(m.value), out...)
		} else {
			out = append(out, member{
				key: m.key, merged: true, value: &node{kind: m.value.kind, json: m.value.json, members: m.value.members, whole: true},
			})
		}
	}
	return out
}
