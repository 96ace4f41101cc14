package confedit

import "strings"

// spellings returns how the strings beside pointer are written, by their JSON.
// A string that moves from one field of an entry to another keeps its quotes
// and escapes that way, so that moving it back gives the original bytes.
func (d *document) spellings(pointer []string) map[string]string {
	path := d.root.walk(pointer)
	if len(pointer) == 0 || len(path) < len(pointer) {
		return nil
	}
	parent, found := path[len(pointer)-1], map[string]string{}
	var gather func(*node)
	gather = func(n *node) {
		if text := d.text[n.start:n.end]; n.isString() && !n.date && found[n.json] == "" && d.repeatable(text) {
			found[n.json] = text
		}
		for _, m := range n.members {
			gather(m.value)
		}
	}
	own := parent.index(pointer[len(pointer)-1])
	for i, m := range parent.members {
		if i != own {
			gather(m.value)
		}
	}
	return found
}

// repeatable reports whether every reader would take text for a string elsewhere too.
func (d *document) repeatable(text string) bool {
	if text == "" || strings.ContainsAny(text, "\r\n") {
		return false
	}
	return text[0] == '"' || text[0] == '\'' || d.syntax == YAML && !yamlKeyword(text) && strings.Trim(text, "0123456789+-.:_eETZ ") != ""
}

// spelled returns a copy of n whose strings are written as spellings has them.
func (n *node) spelled(spellings map[string]string) *node {
	out := &node{kind: n.kind, json: n.json, date: n.date}
	if !n.date {
		out.spelling = spellings[n.json]
	}
	for _, m := range n.members {
		out.members = append(out.members, member{key: m.key, value: m.value.spelled(spellings)})
	}
	return out
}

// withPlainWords returns a copy of n in which YAML's unquoted words stay unquoted.
// A host that reads YAML 1.1 takes no for false, and "no" for a string.
func (d *document) withPlainWords(n *node) *node {
	out := *n
	if text := d.text[n.start:n.end]; d.syntax == YAML && n.kind == scalar && text != "" && strings.Trim(text, bareKey+".+") == "" {
		out.spelling = text
	}
	out.members = nil
	for _, m := range n.members {
		m.value = d.withPlainWords(m.value)
		out.members = append(out.members, m)
	}
	return &out
}
