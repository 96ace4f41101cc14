package confedit

// Edits between brackets, which all the syntaxes share, and to whole lines.
// Each removal is the exact inverse of the insertion that would have led there.

import (
	"slices"
	"strings"
)

const blanks = " \t"

func lineStart(text string, i int) int { return strings.LastIndexByte(text[:i], '\n') + 1 }

// lineEnd is the offset of the line's \n or \r\n.
func lineEnd(text string, i int) int {
	n := strings.IndexByte(text[i:], '\n')
	if n < 0 {
		return len(text)
	}
	return i + len(strings.TrimSuffix(text[i:i+n], "\r"))
}

// nextLine is the start of the line after the one that holds i.
func nextLine(text string, i int) int {
	if n := strings.IndexByte(text[i:], '\n'); n >= 0 {
		return i + n + 1
	}
	return len(text)
}

// previousEnd is the end of the line before the one that starts at i.
func previousEnd(text string, i int) int {
	return len(strings.TrimSuffix(strings.TrimSuffix(text[:i], "\n"), "\r"))
}

func skip(text string, i int, set string) int {
	return len(text) - len(strings.TrimLeft(text[i:], set))
}

func lineIndent(text string, i int) string {
	start := lineStart(text, i)
	return text[start:skip(text, start, blanks)]
}

func (d *document) startsLine(i int) bool {
	start := lineStart(d.text, i)
	return start > 0 && skip(d.text, start, blanks) == i
}

// atEnd adds lines to the document, after gap if it has any.
func (d *document) atEnd(lines, gap string) change {
	if d.text == "" {
		return change{text: lines + "\n"}
	}
	end := previousEnd(d.text, len(d.text))
	return change{end, end, gap + lines}
}

// withoutLines removes the lines from the one that holds start to the one that holds end.
func (d *document) withoutLines(start, end int) change {
	if start = lineStart(d.text, start); start == 0 {
		return change{0, nextLine(d.text, end), ""}
	}
	return change{previousEnd(d.text, start), lineEnd(d.text, end), ""}
}

func (d *document) style() style {
	switch {
	case d.syntax == TOML:
		return inlineTOML
	case d.syntax != YAML && len(d.root.members) > 0 && !strings.Contains(d.text, ": ") && !strings.Contains(d.text, ", "):
		return compactJSON
	}
	return spacedJSON
}

// unit is one step of the document's indentation.
func (d *document) unit() string {
	if d.root.flow && len(d.root.members) > 0 && d.startsLine(d.root.members[0].start) {
		if indent := lineIndent(d.text, d.root.members[0].start); indent != "" {
			return indent
		}
	}
	return "  "
}

func (d *document) render(v *node, indent string, lines bool) string {
	if lines && d.syntax != TOML && d.syntax != YAML {
		return v.pretty(spacedJSON, indent, d.unit())
	}
	return v.inline(d.style())
}

func (d *document) insertFlow(parent *node, i int, key string, v *node) error {
	s := d.style()
	key = s.key(key)
	if parent.braces != nil {
		key = tomlPath(parent.table.prefix) + "." + key
	}
	if parent = parent.bracketed(); parent.kind == object {
		i = len(parent.members)
	}
	item := func(indent string, lines bool) string {
		if parent.kind == object {
			return key + s.colon + d.render(v, indent, lines)
		}
		return d.render(v, indent, lines)
	}
	if len(parent.members) == 0 {
		outer := lineIndent(d.text, parent.start)
		indent := outer + d.unit()
		inside, at := parent.start+1, parent.tail
		switch closed := inside == parent.end-1; {
		case closed && d.syntax != TOML && d.syntax != YAML && (parent.kind == object || v.kind == object) &&
			(parent == d.root || d.startsLine(d.root.members[0].start)):
			return d.commit(change{at, at, "\n" + indent + item(indent, true) + "\n" + outer})
		case !strings.Contains(d.text[at:parent.end], "\n"):
			return d.commit(change{at, at, item("", false)})
		case at == inside: // the empty line tells removeFlow that the brackets were apart
			return d.commit(change{at, at, "\n\n" + indent + item(indent, true)})
		}
		return d.commit(change{at, at, "\n" + indent + item(indent, true)})
	}
	next := parent.members[min(i, len(parent.members)-1)]
	lines := d.startsLine(next.start)
	indent, gap := lineIndent(d.text, next.start), s.comma[1:]
	if lines {
		gap = "\n" + indent
	}
	text := item(indent, lines)
	switch end := next.value.end; {
	case i < len(parent.members):
		return d.commit(change{next.start, next.start, text + "," + gap})
	case !lines && next.comma > 0:
		return d.commit(change{next.comma + 1, next.comma + 1, gap + text + ","})
	case !lines:
		return d.commit(change{end, end, "," + gap + text})
	case next.comma > 0:
		return d.commit(change{parent.tail, parent.tail, gap + text + ","})
	default:
		return d.commit(change{end, end, ","}, change{parent.tail, parent.tail, gap + text})
	}
}

func (d *document) removeFlow(parent *node, i int) error {
	value := parent.members[i].value
	parent = parent.bracketed()
	i = slices.IndexFunc(parent.members, func(m member) bool { return m.value == value })
	m := parent.members[i]
	start, end := m.start, max(m.value.end, m.comma+1)
	last := i == len(parent.members)-1
	rest := strings.TrimLeft(d.text[end:lineEnd(d.text, end)], blanks)
	endsLine := rest == "" || strings.HasPrefix(rest, "//") || rest[0] == '#'
	space := len(strings.TrimRight(d.text[:start], " \t\r\n"))

	switch lines := d.startsLine(start); {
	case lines && endsLine:
		start = previousEnd(d.text, lineStart(d.text, start))
		if rest != "" { // its own comment
			end = lineEnd(d.text, end)
		}
		if len(parent.members) == 1 && space == parent.start+1 && parent.tail <= end {
			if start == space {
				end = parent.end - 1
			}
			start = space
		}
	case !last:
		end = skip(d.text, end, blanks)
	case i > 0 && (space == parent.members[i-1].comma+1 ||
		strings.HasSuffix(d.text[:space], "*/") && !strings.Contains(d.text[lineStart(d.text, space):space], "//")):
		start = space
	}
	if last && i > 0 && m.comma == 0 {
		comma := parent.members[i-1].comma
		return d.commit(change{comma, comma + 1, ""}, change{start, end, ""})
	}
	return d.commit(change{start, end, ""})
}
