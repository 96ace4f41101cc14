package confedit

import (
	"errors"
	"slices"
	"strings"
)

var errNull = errors.New("TOML has no null")

const bareKey = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

func tomlKey(key string) string {
	if key != "" && strings.Trim(key, bareKey) == "" {
		return key
	}
	return quote(key)
}

func tomlPath(keys []string) string {
	parts := make([]string, len(keys))
	for i, key := range keys {
		parts[i] = tomlKey(key)
	}
	return strings.Join(parts, ".")
}

// tables reports whether n can be written under headers.
func (n *node) tables() bool {
	return n.kind == object || n.kind == array && len(n.members) > 0 &&
		!slices.ContainsFunc(n.members, func(m member) bool { return m.value.kind != object })
}

// sections writes v, a table or an array of them, with headers. A small table
// beside plain keys, such as a server's env, stays inline.
func sections(path []string, v *node, element bool) (out []string) {
	if v.kind == array {
		for _, m := range v.members {
			out = append(out, sections(path, m.value, true)...)
		}
		return out
	}
	own := slices.ContainsFunc(v.members, func(m member) bool { return !m.value.tables() })
	text := "[" + tomlPath(path) + "]"
	if element {
		text = "[" + text + "]"
	}
	for _, m := range v.members {
		if !m.value.tables() || own && m.value.flat() {
			text += "\n" + tomlKey(m.key) + " = " + m.value.inline(inlineTOML)
		} else {
			out = append(out, sections(append(slices.Clip(path), m.key), m.value, false)...)
		}
	}
	if own || element || len(out) == 0 {
		return slices.Insert(out, 0, text)
	}
	return out
}

func (d *document) insertTOML(parent *node, i int, key string, v *node) error {
	t := parent.table
	if parent.kind == array {
		if v.kind != object {
			return errors.New("only a table can join an array of tables")
		}
		text := strings.Join(sections(t.path, v, true), "\n\n")
		if i < len(parent.members) {
			at := d.commentsAbove(parent.members[i].value.table.header)
			return d.commit(change{at, at, text + "\n\n"})
		}
		return d.commit(d.afterTable(parent, text))
	}
	if v.tables() && t.prefix == nil && (parent == d.root || len(t.keys) == 0 || !v.flat()) {
		return d.commit(d.afterTable(parent, strings.Join(sections(append(slices.Clip(t.path), key), v, false), "\n\n")))
	}
	line := tomlPath(append(slices.Clip(t.prefix), key)) + " = " + v.inline(inlineTOML)
	after := t.header
	if len(t.keys) > 0 {
		after = t.keys[len(t.keys)-1]
	}
	switch {
	case after != nil:
		at := lineEnd(d.text, after.end)
		return d.commit(change{at, at, "\n" + lineIndent(d.text, after.start) + line})
	case parent == d.root:
		return d.commit(change{text: line + "\n"})
	}
	return d.commit(d.afterTable(parent, "["+tomlPath(t.path)+"]\n"+line))
}

// afterTable adds text after the last part of n, and after the comments that hang on to that part.
func (d *document) afterTable(n *node, text string) change {
	if n == d.root {
		return d.atEnd(text, "\n\n")
	}
	last := n.table.all[len(n.table.all)-1]
	limit := len(d.text)
	if last.next != nil {
		limit = d.commentsAbove(last.next)
	}
	at := lineEnd(d.text, last.end)
	for next := nextLine(d.text, at); next < limit && d.isComment(next); next = nextLine(d.text, at) {
		at = lineEnd(d.text, next)
	}
	return change{at, at, "\n\n" + text}
}

func (d *document) isComment(line int) bool {
	return strings.HasPrefix(d.text[skip(d.text, line, blanks):], "#")
}

// commentsAbove returns the start of s's line, or of the comment lines that touch it from above.
func (d *document) commentsAbove(s *statement) int {
	start, limit := lineStart(d.text, s.start), 0
	if s.previous != nil {
		limit = nextLine(d.text, s.previous.end)
	}
	for start > limit && d.isComment(lineStart(d.text, start-1)) {
		start = lineStart(d.text, start-1)
	}
	return start
}

func (d *document) removeTOML(parent *node, i int) error {
	m, t := parent.members[i], parent.table
	switch {
	case m.value.table != nil:
		return d.commit(d.withoutStatements(m.value.table.all)...)
	case len(t.keys) == 1 && t.header != nil && t.header != t.all[0]: // a header that was added for this key alone
		return d.commit(d.withoutStatements([]*statement{t.header, t.keys[0]})...)
	}
	return d.commit(d.withoutLines(m.start, m.value.end))
}

// withoutStatements removes dotted keys, and sections with their comments and the empty line before them.
func (d *document) withoutStatements(all []*statement) (changes []change) {
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].previous == all[n-1] && (all[0].header || !all[n].header) {
			n++
		}
		first, last := all[0], all[n-1]
		all = all[n:]
		c := d.withoutLines(first.start, last.end)
		if first.header {
			start := d.commentsAbove(first)
			switch c = d.withoutLines(start, last.end); {
			case start == 0 && lineEnd(d.text, c.end) == c.end:
				c.end = nextLine(d.text, c.end)
			case c.start > 0 && lineStart(d.text, c.start) == c.start:
				c.start = previousEnd(d.text, c.start)
			}
		}
		if len(changes) > 0 {
			c.start = max(c.start, changes[len(changes)-1].end)
		}
		changes = append(changes, c)
	}
	return changes
}

// replaceTOML puts another kind of value, or an empty one, where a table was.
func (d *document) replaceTOML(parent *node, i int, pointer []string, v *node) error {
	if parent.kind == array {
		if err := d.insertTOML(parent, i, "", v); err != nil {
			return err
		}
		path := d.root.walk(pointer[:len(pointer)-1])
		return d.removeTOML(path[len(path)-1], i+1)
	}
	if err := d.removeTOML(parent, i); err != nil {
		return err
	}
	return d.apply(pointer, v)
}
