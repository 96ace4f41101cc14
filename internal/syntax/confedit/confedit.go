// Package confedit changes values in JSON, TOML and YAML documents and keeps
// every other byte: comments, order, indentation, line ends, a byte order mark
// and a missing final newline.
//
// A pointer is a list of keys. In an array a decimal number is an index, and
// "-" is the place after the last element. Every edit reads its own result, and
// fails unless that holds exactly the values it should.
package confedit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/extlock/extlock/internal/syntax/conf"
)

// Syntax is the language of a document.
type Syntax int

// The syntaxes.
const (
	JSON Syntax = iota // with comments and trailing commas
	JSON5
	TOML
	YAML
)

// SyntaxOf goes by a file's name. What it does not know is JSON.
func SyntaxOf(filename string) Syntax {
	switch s := conf.SyntaxOf(filename); {
	case s == conf.TOML:
		return TOML
	case s == conf.YAML:
		return YAML
	case s == conf.JSON5 || strings.EqualFold(filepath.Base(filename), "openclaw.json"):
		return JSON5
	}
	return JSON
}

// ErrNotFound is the cause when a pointer leads to nothing.
var ErrNotFound = errors.New("no such value")

// A Date such as 2027-06-30 is written to TOML as a date and to the other
// syntaxes as a string. [Get] gives every date as a string.
type Date string

const dateKey = "$date"

// MarshalJSON implements [json.Marshaler].
func (d Date) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]string{dateKey: string(d)})
}

// Get returns the value at pointer as JSON, with keys in the document's order.
func Get(doc []byte, s Syntax, pointer []string) (json.RawMessage, error) {
	d, err := open(doc, s)
	if err != nil {
		return nil, err
	}
	path := d.root.walk(pointer)
	if len(path) <= len(pointer) {
		return nil, fmt.Errorf("%s: %w", name(pointer), ErrNotFound)
	}
	return json.RawMessage(path[len(pointer)].inline(compactJSON)), nil
}

// Set puts value at pointer, creating what leads there. Of duplicate keys it
// edits the last. Where an object or array replaces another, the parts that
// they share keep their bytes, so setting the old value again undoes the edit.
// A string that also stands beside pointer is spelled as it is there: to move
// one and keep its spelling, set its new place before its old one.
func Set(doc []byte, s Syntax, pointer []string, value json.RawMessage) ([]byte, error) {
	if !json.Valid(value) {
		return nil, fmt.Errorf("the value for %s is not JSON", name(pointer))
	}
	v, err := parseJSON(string(value), false)
	if err != nil {
		return nil, fmt.Errorf("the value for %s: %w", name(pointer), err)
	}
	d, err := open(doc, s)
	if err != nil {
		return nil, err
	}
	// A spelling may mean something else in its new place, as a comma does inside YAML's brackets.
	unedited := *d
	if out, err := d.edit(pointer, v.given().spelled(d.spellings(pointer))); err == nil {
		return out, nil
	}
	return unedited.edit(pointer, v.given())
}

// Delete removes the value at pointer, with its duplicates. After a [Set] that
// added one key or element to something that existed, it gives the original bytes.
func Delete(doc []byte, s Syntax, pointer []string) ([]byte, error) {
	if len(pointer) == 0 {
		return nil, errors.New("the whole document cannot be deleted")
	}
	d, err := open(doc, s)
	if err != nil {
		return nil, err
	}
	return d.edit(pointer, nil)
}

// edit sets v, or deletes if v is nil.
func (d *document) edit(pointer []string, v *node) ([]byte, error) {
	want, err := d.root.with(pointer, v)
	if err == nil {
		err = d.apply(pointer, v)
	}
	if err == nil && !equal(d.root, want) && (v != nil || d.syntax != TOML || !equalWithoutParents(d.root, want, pointer)) {
		err = errors.New("the edit would change other values too")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name(pointer), err)
	}
	return d.bytes()
}

// bytes returns the text in the encoding that it was read from.
func (d *document) bytes() ([]byte, error) {
	text := d.text
	if d.onlyCR {
		text = strings.ReplaceAll(text, "\n", "\r")
	}
	if d.encoding != nil {
		return d.encoding.NewEncoder().Bytes([]byte(text))
	}
	return []byte(d.bom + text), nil
}

// equalWithoutParents allows for TOML, where a table without a header ends with its last key.
func equalWithoutParents(got, want *node, pointer []string) bool {
	for n := len(pointer) - 1; n > 0; n-- {
		if path := want.walk(pointer[:n]); len(path[len(path)-1].members) > 0 {
			return false
		}
		if want, _ = want.with(pointer[:n], nil); equal(got, want) {
			return true
		}
	}
	return false
}

func name(pointer []string) string {
	if len(pointer) == 0 {
		return "the document"
	}
	return fmt.Sprintf("%q", strings.Join(pointer, "."))
}

// A document is text and its reading, kept in step.
type document struct {
	syntax   Syntax
	bom      string
	encoding encoding.Encoding // nil for UTF-8
	eol      string
	onlyCR   bool // its lines end in a lone CR, which text has as \n
	text     string
	root     *node
}

func open(doc []byte, s Syntax) (*document, error) {
	d := &document{syntax: s, eol: "\n"}
	switch {
	case bytes.HasPrefix(doc, []byte("\ufeff")):
		d.bom, doc = "\ufeff", doc[3:]
	case bytes.HasPrefix(doc, []byte("\xff\xfe\x00\x00")):
		d.encoding = utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM)
	case bytes.HasPrefix(doc, []byte("\x00\x00\xfe\xff")):
		d.encoding = utf32.UTF32(utf32.BigEndian, utf32.ExpectBOM)
	case bytes.HasPrefix(doc, []byte("\xff\xfe")):
		d.encoding = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	case bytes.HasPrefix(doc, []byte("\xfe\xff")):
		d.encoding = unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)
	}
	if d.encoding != nil {
		doc, _ = d.encoding.NewDecoder().Bytes(doc) // it replaces, and never fails
	}
	if s != TOML && bytes.Contains(doc, []byte("\r")) && !bytes.Contains(doc, []byte("\n")) {
		d.onlyCR, doc = true, bytes.ReplaceAll(doc, []byte("\r"), []byte("\n"))
	}
	if i := bytes.IndexByte(doc, '\n'); i > 0 && doc[i-1] == '\r' {
		d.eol = "\r\n"
	}
	return d, d.read(string(doc))
}

func (d *document) read(text string) (err error) {
	d.text = text
	switch d.syntax {
	case TOML:
		d.root, err = parseTOML(text)
	case YAML:
		d.root, err = parseYAML(text)
	default:
		d.root, err = parseJSON(text, d.syntax == JSON5)
	}
	return err
}

// A change puts text, whose lines end in \n, in the place of [start:end].
type change struct {
	start, end int
	text       string
}

// commit applies changes, which are in order.
func (d *document) commit(changes ...change) error {
	var b strings.Builder
	at := 0
	for _, c := range changes {
		if c.start < at || c.end < c.start || c.end > len(d.text) {
			return errors.New("the document's layout is too unusual to edit")
		}
		b.WriteString(d.text[at:c.start])
		b.WriteString(strings.ReplaceAll(c.text, "\n", d.eolBefore(c.start)))
		at = c.end
	}
	if err := d.read(b.String() + d.text[at:]); err != nil {
		return fmt.Errorf("the edit would break the document: %w", err)
	}
	return nil
}

// eolBefore returns the line end before the line that holds i. Removing a line
// takes that one away, so where ends are mixed a new line has to bring the same.
func (d *document) eolBefore(i int) string {
	if start := lineStart(d.text, i); start > 0 {
		return d.text[previousEnd(d.text, start):start]
	}
	return d.eol
}

// apply makes the edit, which is known to be possible on the values.
func (d *document) apply(pointer []string, v *node) error {
	path := d.root.walk(pointer)
	depth := len(path) - 1
	found := depth == len(pointer)
	if found && v != nil && equal(path[depth], v) {
		return nil
	}
	// What has no text of its own for each part is written again as a whole.
	if i := firstWhole(path, found); i > 0 && (i < len(pointer) || v != nil) {
		whole, err := path[i].with(pointer[i:], v)
		if err != nil {
			return err
		}
		return d.replace(path[i-1], pointer[:i], d.withPlainWords(whole))
	}
	old := path[depth]
	switch {
	case v == nil:
		parent := path[depth-1]
		if err := d.remove(parent, parent.index(pointer[depth-1])); err != nil {
			return err
		}
		if next := d.root.walk(pointer); parent.kind == object && len(next) > depth && len(next[depth-1].members) < len(parent.members) {
			return d.apply(pointer, nil) // a duplicate has come to light
		}
		return nil
	case found && old.kind == object && v.kind == object && (len(v.members) > 0 || depth == 0):
		return d.mergeObject(pointer, old, v)
	case found && old.kind == array && v.kind == array && len(v.members) > 0:
		return d.mergeArray(pointer, old, v)
	case found && depth == 0:
		return errors.New("its top level is another kind of value")
	case found:
		return d.replace(path[depth-1], pointer, v)
	case old.kind == scalar: // null
		v, _ = old.with(pointer[depth:], v)
		return d.apply(pointer[:depth], v)
	}
	v, _ = (*node)(nil).with(pointer[depth+1:], v)
	return d.insert(old, len(old.members), pointer[depth], v)
}

// firstWhole returns the index of the first node of path that has to be written
// again for an edit at its end, or -1.
func firstWhole(path []*node, found bool) int {
	// A table of dotted keys between braces has no place of its own that could be replaced.
	if braces := path[len(path)-1].braces; braces != nil && found {
		return slices.Index(path, braces)
	}
	return slices.IndexFunc(path, func(n *node) bool { return n.whole })
}

func (d *document) mergeObject(pointer []string, old, v *node) error {
	for _, m := range v.members {
		if err := d.apply(append(slices.Clip(pointer), m.key), m.value); err != nil {
			return err
		}
	}
	for _, m := range old.distinct() {
		if v.index(m.key) < 0 {
			if err := d.apply(append(slices.Clip(pointer), m.key), nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// mergeArray keeps the elements that both arrays end and start with.
func (d *document) mergeArray(pointer []string, old, v *node) error {
	from, to, first := len(old.members), len(v.members), 0
	for from > 0 && to > 0 && equal(old.members[from-1].value, v.members[to-1].value) {
		from, to = from-1, to-1
	}
	for first < min(from, to) && equal(old.members[first].value, v.members[first].value) {
		first++
	}
	for i := first; i < max(from, to); i++ {
		var err error
		switch {
		case i >= to:
			err = d.apply(append(slices.Clip(pointer), fmt.Sprint(to)), nil)
		case i < from:
			err = d.apply(append(slices.Clip(pointer), fmt.Sprint(i)), v.members[i].value)
		default:
			path := d.root.walk(pointer)
			err = d.insert(path[len(path)-1], i, "", v.members[i].value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// insert adds v before member i of parent, or after the last.
func (d *document) insert(parent *node, i int, key string, v *node) error {
	switch {
	case d.syntax == TOML && v.holdsNull():
		return errNull
	case d.syntax == TOML && !parent.bracketed().flow:
		return d.insertTOML(parent, i, key, v)
	case d.syntax == YAML && (!parent.flow || d.opensAsBlock(parent)):
		return d.insertYAML(parent, i, key, v)
	case !parent.bracketed().flow: // JSON that has no value yet
		if parent.kind == object && key != "-" {
			v = &node{kind: object, members: []member{{key: key, value: v}}}
		} else {
			v = &node{kind: array, members: []member{{value: v}}}
		}
		return d.commit(d.atEnd(v.pretty(spacedJSON, "", "  "), "\n"))
	}
	return d.insertFlow(parent, i, key, v)
}

func (d *document) remove(parent *node, i int) error {
	switch {
	case parent.members[i].merged:
		return errors.New("it comes from a merge key (<<), which others may share")
	case parent.bracketed().flow:
		return d.removeFlow(parent, i)
	case d.syntax == TOML:
		return d.removeTOML(parent, i)
	}
	return d.removeYAML(parent, i)
}

// replace writes v over the member of parent that pointer ends in.
func (d *document) replace(parent *node, pointer []string, v *node) error {
	key := pointer[len(pointer)-1]
	i := parent.index(key)
	m := parent.members[i]
	old := m.value
	switch {
	case d.syntax == TOML && v.holdsNull():
		return errNull
	case d.syntax == TOML && old.table != nil:
		return d.replaceTOML(parent, i, pointer, v)
	case m.merged:
		return d.insert(parent, len(parent.members), key, v)
	case m.bare && !parent.flow:
		return errors.New("its key has no colon after it")
	case d.syntax == YAML && !parent.flow:
		return d.replaceYAML(parent, i, v)
	}
	text := d.render(v, lineIndent(d.text, m.start), d.startsLine(m.start))
	if v.spelling == "" && old.start < old.end && d.text[old.start] == '\'' && v.singleQuotable() {
		text = "'" + v.str() + "'"
	}
	switch {
	case m.bare:
		text = ": " + text
	case old.start == old.end && d.syntax == YAML: // nothing followed the colon
		text = " " + text
	}
	return d.commit(change{old.start, old.end, text})
}
