package confedit

import (
	"slices"
	"strings"
)

// yamlString leaves out the quotes only where YAML 1.1 and 1.2 both read a string.
func yamlString(s string) string {
	word := s != "" && strings.Trim(s, bareKey+"./@=+") == "" && strings.IndexByte("0123456789.@=+", s[0]) < 0 &&
		(s[0] != '-' || strings.Trim(s, bareKey[:26]+"-") == "" && strings.Trim(s, "-") != "")
	if word && !yamlKeyword(s) {
		return s
	}
	return quote(s)
}

func yamlKeyword(s string) bool {
	return slices.Contains([]string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}, strings.ToLower(s))
}

// yamlEntry writes one entry of a block, less the indentation of its first line.
func yamlEntry(parent kind, key string, v *node, indent string) string {
	if parent == object {
		return yamlString(key) + ":" + yamlValue(v, indent, false)
	}
	return "-" + yamlValue(v, indent, true)
}

// yamlValue writes what follows a colon or a dash.
func yamlValue(v *node, indent string, dash bool) string {
	switch {
	case v.spelling != "":
		return " " + v.spelling
	case v.isString():
		return " " + yamlString(v.str())
	case len(v.members) == 0:
		return " " + v.inline(spacedJSON)
	}
	var b strings.Builder
	for i, m := range v.distinct() {
		if i == 0 && dash {
			b.WriteString(" ")
		} else {
			b.WriteString("\n" + indent + "  ")
		}
		b.WriteString(yamlEntry(v.kind, m.key, m.value, indent+"  "))
	}
	return b.String()
}

func (d *document) column(i int) string { return strings.Repeat(" ", i-lineStart(d.text, i)) }

// opensAsBlock reports whether n is the "key: {}" or "key: []" that an emptied block leaves.
func (d *document) opensAsBlock(n *node) bool {
	return n.colon > 0 && d.text[n.colon-1] == ':' && (d.text[n.colon:n.end] == " {}" || d.text[n.colon:n.end] == " []")
}

func (d *document) insertYAML(parent *node, i int, key string, v *node) error {
	switch {
	case parent.flow:
		indent := d.column(skip(d.text, lineStart(d.text, parent.colon), " -")) + "  "
		at := lineEnd(d.text, parent.end)
		return d.commit(change{parent.colon, parent.end, ""}, change{at, at, "\n" + indent + yamlEntry(parent.kind, key, v, indent)})
	case parent.end == 0: // the document has no value yet
		return d.commit(d.atEnd(yamlEntry(object, key, v, ""), "\n"))
	}
	indent := d.column(parent.start)
	entry := yamlEntry(parent.kind, key, v, indent)
	if i < len(parent.members) {
		at := parent.members[i].start
		return d.commit(change{at, at, entry + "\n" + indent})
	}
	at := lineEnd(d.text, parent.end)
	return d.commit(change{at, at, "\n" + indent + entry})
}

// afterAnchor returns the end of the anchor that follows the colon ending at i, or else i.
func (d *document) afterAnchor(i int) int {
	if rest := strings.TrimSpace(d.text[i:lineEnd(d.text, i)]); strings.HasPrefix(rest, "&") {
		return i + strings.Index(d.text[i:], "&") + len(strings.Fields(rest)[0])
	}
	return i
}

func (d *document) removeYAML(parent *node, i int) error {
	m := parent.members[i]
	ownLine := skip(d.text, lineStart(d.text, m.start), blanks) == m.start
	empty := (&node{kind: parent.kind}).inline(spacedJSON)
	switch {
	case len(parent.members) == 1 && parent.colon > 0 && ownLine:
		at := d.afterAnchor(parent.colon)
		return d.commit(change{at, at, " " + empty}, d.withoutLines(m.start, m.value.end))
	case len(parent.members) == 1 && (parent.colon > 0 || parent.kind == array):
		return d.commit(change{m.start, m.value.end, empty})
	case ownLine:
		return d.commit(d.withoutLines(m.start, m.value.end))
	}
	// It shares its line with a dash, which passes to what comes next.
	return d.commit(change{m.start, skip(d.text, nextLine(d.text, m.value.end), blanks), ""})
}

func (d *document) replaceYAML(parent *node, i int, v *node) error {
	old := parent.members[i].value
	text := yamlValue(v, d.column(parent.start), parent.kind == array)
	block := len(old.members) > 0 && !old.flow && !d.isAlias(old)
	if below := lineStart(d.text, old.start); block && len(v.members) == 0 && below > old.colon {
		// The comments between the key and the block stay.
		at := d.afterAnchor(old.colon)
		return d.commit(change{at, at, text}, change{previousEnd(d.text, below), old.end, ""})
	}
	if len(v.members) > 0 || old.start == old.end {
		end := lineEnd(d.text, old.end)
		if text[0] == '\n' && !block { // a comment stays with the key
			return d.commit(change{old.colon, old.end, ""}, change{end, end, text})
		}
		return d.commit(change{old.colon, old.end, text})
	}
	switch c := d.text[old.start]; {
	case v.spelling != "":
		text = v.spelling
	case c == '"' && v.isString():
		text = v.json
	case c == '\'' && v.singleQuotable():
		text = "'" + v.str() + "'"
	default:
		text = text[1:]
	}
	return d.commit(change{old.start, old.end, text})
}
