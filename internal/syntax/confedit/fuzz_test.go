package confedit

import (
	"bytes"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"unicode/utf8"

	"github.com/extlock/extlock/internal/syntax/conf"
)

func FuzzEditJSON(f *testing.F) {
	fuzzEdits(f, JSON5, conf.JSON5, append([]string{"{// a\r\"b\": 1\n}"}, samples[JSON]...))
}

func FuzzEditTOML(f *testing.F) {
	fuzzEdits(f, TOML, conf.TOML, []string{"s = {a.b = 1, c = [2], a.d = 3}\n"})
}
func FuzzEditYAML(f *testing.F) {
	fuzzEdits(f, YAML, conf.YAML, []string{"a: &x {k: 1}\nb: *x # c\nd: {<<: *x, e: }\nf:\n  <<: *x\n"})
}

// fuzzEdits makes each kind of edit at one place of a document. An edit may be
// refused. One that is made has to be read as intended by package conf, which
// has parsers of its own and is held to the libraries.
func fuzzEdits(f *testing.F, syntax Syntax, reader conf.Syntax, more []string) {
	for i, doc := range slices.Concat(samples[syntax], more) {
		f.Add([]byte(doc), uint8(i), "x y")
	}
	f.Fuzz(func(t *testing.T, doc []byte, choice uint8, text string) {
		d, err := open(doc, syntax)
		if err != nil || !utf8.Valid(doc) || !utf8.ValidString(text) {
			return
		}
		before, err := conf.Parse(doc, reader)
		if err != nil || !before.Is(conf.Object) {
			return
		}
		all := places(d.root, nil)
		at := all[int(choice)%len(all)]
		e := trial{t: t, syntax: syntax, reader: reader, doc: doc, before: before}
		e.wantSameShape(d.root, before)
		if len(at.pointer) == 0 || !slices.Contains(d.root.walk(at.pointer), at.n) {
			at = all[0]
		}
		value := conf.NewString(text)
		if len(at.pointer) > 0 {
			e.delete(at.pointer)
			e.set(at.pointer, conf.NewObject(conf.Member{Key: "k", Value: conf.NewArray(text)}))
			e.wantOneSpanChanged(e.set(at.pointer, value), d, at)
		}
		if at.n.kind == object && at.n.index("new") < 0 {
			pointer := append(slices.Clip(at.pointer), "new")
			e.wantOnlyAdded(e.set(pointer, value), d, pointer)
		}
	})
}

// A trial is one document, and how package conf reads it.
type trial struct {
	t      *testing.T
	syntax Syntax
	reader conf.Syntax
	doc    []byte
	before *conf.Value
}

// wantSameShape fails unless both packages see the same keys and elements.
func (e trial) wantSameShape(n *node, v *conf.Value) {
	members := n.distinct()
	if v == nil || len(members) != len(v.Members)+len(v.Items) {
		e.t.Fatalf("%q: the editor reads %s, and the reader %s", e.doc, n.inline(compactJSON), v.JSON())
	}
	for i, m := range members {
		if n.kind == array {
			e.wantSameShape(m.value, v.Items[i])
		} else {
			e.wantSameShape(m.value, v.Get(m.key))
		}
	}
}

// set returns the edited document, or nil if the edit was refused.
func (e trial) set(pointer []string, value *conf.Value) []byte {
	out, err := Set(e.doc, e.syntax, pointer, value.JSON())
	if err != nil {
		return nil
	}
	e.wantValues(out, edited(e.before, pointer, value))
	return out
}

func (e trial) delete(pointer []string) {
	out, err := Delete(e.doc, e.syntax, pointer)
	// A TOML table without a header ends with its last key.
	if err == nil && (e.syntax != TOML || len(pointer) == 1) {
		e.wantValues(out, edited(e.before, pointer, nil))
	}
}

func (e trial) wantValues(out []byte, want *conf.Value) {
	got, err := conf.Parse(out, e.reader)
	if err == nil && got.Absent() {
		got = conf.NewObject()
	}
	if err != nil || !reflect.DeepEqual(fromJSON(got.JSON()), fromJSON(want.JSON())) {
		e.t.Fatalf("%q became %q\ngot  %s, %v\nwant %s", e.doc, out, got.JSON(), err, want.JSON())
	}
}

// wantOneSpanChanged fails if replacing a string changed a byte before or after it.
func (e trial) wantOneSpanChanged(out []byte, d *document, at place) {
	if out == nil || !at.n.isString() || at.n.start == at.n.end || rewritten(d, at.pointer) {
		return
	}
	head, tail := e.doc[:len(d.bom)+at.n.start], e.doc[len(d.bom)+at.n.end:]
	if !bytes.HasPrefix(out, head) || !bytes.HasSuffix(out, tail) {
		e.t.Fatalf("setting %q in %q gave %q", at.pointer, e.doc, out)
	}
}

// strayLineEnd matches a line end that edits do not know as one, in a document that has others.
var strayLineEnd = regexp.MustCompile(`\r([^\n]|$)|[\x{85}\x{2028}\x{2029}]`)

// wantOnlyAdded fails unless deleting a key that was just added gives the first bytes back.
func (e trial) wantOnlyAdded(out []byte, d *document, pointer []string) {
	if out == nil || rewritten(d, pointer) || strayLineEnd.MatchString(d.text) {
		return
	}
	back, err := Delete(out, e.syntax, pointer)
	if err != nil || !bytes.Equal(back, e.doc) {
		e.t.Fatalf("%v\nbefore %q\nset    %q\nafter  %q", err, e.doc, out, back)
	}
}

// rewritten reports whether pointer leads through something, such as an alias, that an edit has to write out.
func rewritten(d *document, pointer []string) bool {
	return slices.ContainsFunc(d.root.walk(pointer), func(n *node) bool { return n.whole })
}

// edited returns v with value at pointer, or with nothing there if value is nil.
func edited(v *conf.Value, pointer []string, value *conf.Value) *conf.Value {
	if len(pointer) == 0 {
		return value
	}
	if v.Is(conf.Array) {
		i, _ := strconv.Atoi(pointer[0]) // places wrote the index
		items := slices.Clone(v.Items)
		items[i] = edited(items[i], pointer[1:], value)
		return &conf.Value{Type: conf.Array, Items: slices.DeleteFunc(items, func(item *conf.Value) bool { return item == nil })}
	}
	out := v.With(pointer[0], edited(v.Get(pointer[0]), pointer[1:], value))
	out.Members = slices.DeleteFunc(out.Members, func(m conf.Member) bool { return m.Value == nil })
	return out
}
