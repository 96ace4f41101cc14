package confedit

import (
	"errors"
	"slices"
	"strings"
)

// byMerge is the source of a value that a YAML merge key brings.
const byMerge = "<<"

// Source returns the text by which the value at pointer is written, for
// [Restore]. Where the pointer leads through a YAML alias or merge key, it is
// that. For a value that is not there it is empty.
func Source(doc []byte, s Syntax, pointer []string) (string, error) {
	d, err := open(doc, s)
	if err != nil {
		return "", err
	}
	members := d.written(pointer)
	if len(members) == 0 {
		return "", nil
	}
	m := members[len(members)-1]
	switch {
	case m.merged:
		return byMerge, nil
	case len(members) < len(pointer) && !d.isAlias(m.value):
		return "", nil
	}
	return d.text[d.sourceStart(m):m.value.end], nil
}

// Restore writes the value at pointer, or one that holds it, the way that
// [Source] gave. Where that would change any value or drop a comment, because
// the document has been edited since, it returns doc as it is.
func Restore(doc []byte, s Syntax, pointer []string, source string) []byte {
	d, err := open(doc, s)
	if err != nil {
		return doc
	}
	for depth := len(d.written(pointer)); depth > 0; depth-- {
		edited := *d
		if edited.restore(pointer[:depth], source) != nil || !equal(edited.root, d.root) {
			continue
		}
		if out, err := edited.bytes(); err == nil {
			return out
		}
	}
	return doc
}

// written returns the members along pointer, up to the first whose parts are written elsewhere.
func (d *document) written(pointer []string) []member {
	var members []member
	n := d.root
	for _, key := range pointer {
		i := n.index(key)
		if i < 0 {
			break
		}
		m := n.members[i]
		members, n = append(members, m), m.value
		if m.merged || d.isAlias(n) {
			break
		}
	}
	return members
}

func (d *document) isAlias(n *node) bool {
	return d.syntax == YAML && n.start < n.end && d.text[n.start] == '*'
}

// sourceStart is where a member's value starts. To take in a YAML tag or anchor,
// that is at its colon, or between brackets, where it may have none, at its key.
func (d *document) sourceStart(m member) int {
	switch {
	case d.syntax != YAML:
		return m.value.start
	case m.value.colon > 0:
		return m.value.colon - 1
	}
	return m.start
}

// restore puts source in the place of the value that pointer ends in.
func (d *document) restore(pointer []string, source string) error {
	last := len(pointer) - 1
	parent := d.root.walk(pointer)[last]
	i := parent.index(pointer[last])
	old := parent.members[i].value
	if parent.members[i].merged || old.table != nil || d.holdsComment(old) {
		return errors.New("the value cannot be written another way")
	}
	if source == byMerge {
		return d.remove(parent, i)
	}
	if d.syntax == YAML && !old.flow && len(old.members) > 0 {
		// Folding the block first brings a comment on the key's line back behind the value.
		if err := d.replace(parent, pointer, &node{json: "null"}); err != nil {
			return err
		}
	}
	members := d.written(pointer)
	if len(members) < len(pointer) {
		return ErrNotFound
	}
	m := members[last]
	if strings.Contains(d.text[d.sourceStart(m):m.value.start], "#") && !strings.Contains(source, "#") {
		return errors.New("a comment stands before the value")
	}
	return d.read(d.text[:d.sourceStart(m)] + d.withOwnLineEnds(source) + d.text[m.value.end:])
}

// withOwnLineEnds gives text the document's line ends, if those are all alike. Git may have converted them.
func (d *document) withOwnLineEnds(text string) string {
	lines, windows := strings.Count(d.text, "\n"), strings.Count(d.text, "\r\n")
	if lines == 0 || windows > 0 && windows < lines {
		return text
	}
	return strings.NewReplacer("\r\n", d.eol, "\n", d.eol).Replace(text)
}

// holdsComment reports whether a comment lies between the parts of a collection.
func (d *document) holdsComment(n *node) bool {
	if n.kind == scalar || d.isAlias(n) {
		return false
	}
	at := n.start
	var gaps []string
	for _, m := range n.members {
		if m.value.start < at { // it is written elsewhere
			continue
		}
		if d.holdsComment(m.value) {
			return true
		}
		if at <= m.start && m.start <= m.keyEnd && m.keyEnd <= m.value.start {
			gaps, at = append(gaps, d.text[at:m.start]), m.keyEnd
		}
		gaps, at = append(gaps, d.text[at:m.value.start]), m.value.end
	}
	gaps = append(gaps, d.text[at:max(at, n.end)])
	return slices.ContainsFunc(gaps, func(gap string) bool {
		return strings.Contains(gap, "#") || strings.Contains(gap, "//") || strings.Contains(gap, "/*")
	})
}
