// Package conf reads JSON, JSONC, JSON5, TOML and YAML into one ordered value.
//
// It reads as hosts do, so that a file cannot show extlock one thing and a host
// another: keys match in their exact case, and of two equal keys the later one
// counts (in TOML they are an error).
package conf

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock/internal/syntax/text"
)

// Syntax is the language of a file.
type Syntax int

// The syntaxes. Each kind of JSON accepts all that the one before it does.
const (
	JSON  Syntax = iota
	JSONC        // with comments and trailing commas
	JSON5
	TOML
	YAML
)

// SyntaxOf goes by a file's extension. What it does not know is JSONC.
func SyntaxOf(file string) Syntax {
	switch strings.ToLower(filepath.Ext(file)) {
	case ".toml":
		return TOML
	case ".yaml", ".yml":
		return YAML
	case ".json5":
		return JSON5
	}
	return JSONC
}

// Type is the sort of a [Value].
type Type int

// The types. Dates, and numbers that JSON cannot write, are strings.
const (
	Null Type = iota
	Bool
	Number
	String
	Array
	Object
)

// maxDepth bounds nesting, and with it every recursion over a value.
const maxDepth = 200

// A Value is a node of a file. Every method accepts a nil Value, which stands
// for something absent.
type Value struct {
	Type    Type
	Line    int    // from 1
	Text    string // a scalar; a number or boolean as JSON writes it
	Items   []*Value
	Members []Member // in the file's order, each key once
}

// A Member is one key of an object.
type Member struct {
	Key   string
	Value *Value
}

// An Error is a fault at a line of a file. It never quotes a value, which
// might be a secret.
type Error struct {
	Line   int
	Reason string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

// Errorf returns an [Error] at the line of v.
func (v *Value) Errorf(format string, args ...any) error {
	e := &Error{Line: 1, Reason: fmt.Sprintf(format, args...)}
	if v != nil {
		e.Line = max(v.Line, 1)
	}
	return e
}

// Parse reads a whole file, which may start with a byte order mark. A file
// that holds no value gives nil. The error is an [*Error].
func Parse(data []byte, syntax Syntax) (*Value, error) {
	data = text.Decode(data)
	switch syntax {
	case TOML:
		return parseTOML(data)
	case YAML:
		return parseYAML(data)
	}
	return parseJSON(string(data), syntax)
}

// Is reports whether v is present and of type t.
func (v *Value) Is(t Type) bool { return v != nil && v.Type == t }

// Absent reports whether v is missing or null.
func (v *Value) Absent() bool { return v == nil || v.Type == Null }

// Get follows keys through nested objects.
func (v *Value) Get(keys ...string) *Value {
	for _, key := range keys {
		i := slices.IndexFunc(v.Fields(), func(m Member) bool { return m.Key == key })
		if i < 0 {
			return nil
		}
		v = v.Members[i].Value
	}
	return v
}

// First returns the member under the first of keys that v has.
func (v *Value) First(keys ...string) *Value {
	for _, key := range keys {
		if found := v.Get(key); found != nil {
			return found
		}
	}
	return nil
}

// Fields returns an object's members.
func (v *Value) Fields() []Member {
	if v == nil {
		return nil
	}
	return v.Members
}

// List returns an array's items.
func (v *Value) List() []*Value {
	if v == nil {
		return nil
	}
	return v.Items
}

// Str returns a string's text, and "" for anything else.
func (v *Value) Str() string {
	if !v.Is(String) {
		return ""
	}
	return v.Text
}

// Scalar returns the text of a string, number or boolean.
func (v *Value) Scalar() string {
	if v == nil {
		return ""
	}
	return v.Text
}

// Strings returns the strings in an array, or a lone string.
func (v *Value) Strings() []string {
	if v.Is(String) {
		return []string{v.Text}
	}
	var list []string
	for _, item := range v.List() {
		if item.Is(String) {
			list = append(list, item.Text)
		}
	}
	return list
}

// Has reports whether s is among [Value.Strings].
func (v *Value) Has(s string) bool { return slices.Contains(v.Strings(), s) }

// True reports whether v is the boolean true.
func (v *Value) True() bool { return v.Is(Bool) && v.Text == "true" }

// False reports whether v is the boolean false.
func (v *Value) False() bool { return v.Is(Bool) && v.Text == "false" }

// NewString returns a string value.
func NewString(s string) *Value { return &Value{Type: String, Text: s} }

// NewArray returns an array of strings.
func NewArray(items ...string) *Value {
	v := &Value{Type: Array}
	for _, s := range items {
		v.Items = append(v.Items, NewString(s))
	}
	return v
}

// NewObject returns an object. A repeated key keeps its first place and takes
// its last value, as in JavaScript and Python.
func NewObject(members ...Member) *Value {
	v := &Value{Type: Object, Members: make([]Member, 0, len(members))}
	at := make(map[string]int, len(members))
	for _, m := range members {
		if i, seen := at[m.Key]; seen {
			v.Members[i] = m
			continue
		}
		at[m.Key] = len(v.Members)
		v.Members = append(v.Members, m)
	}
	return v
}

// With returns a copy of the object v in which key has the given value.
func (v *Value) With(key string, value *Value) *Value {
	out := NewObject(append(slices.Clip(v.Fields()), Member{key, value})...)
	if v != nil {
		out.Line = v.Line
	}
	return out
}

// JSON returns v as compact JSON, with keys in their order.
func (v *Value) JSON() json.RawMessage {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	v.write(&buf, func(s string) {
		_ = enc.Encode(s) // a string always encodes
		buf.Truncate(buf.Len() - len("\n"))
	})
	return buf.Bytes()
}

func (v *Value) write(buf *bytes.Buffer, quote func(string)) {
	switch {
	case v.Absent():
		buf.WriteString("null")
	case v.Type == String:
		quote(v.Text)
	case v.Type == Array:
		buf.WriteByte('[')
		for i, item := range v.Items {
			if i > 0 {
				buf.WriteByte(',')
			}
			item.write(buf, quote)
		}
		buf.WriteByte(']')
	case v.Type == Object:
		buf.WriteByte('{')
		for i, m := range v.Members {
			if i > 0 {
				buf.WriteByte(',')
			}
			quote(m.Key)
			buf.WriteByte(':')
			m.Value.write(buf, quote)
		}
		buf.WriteByte('}')
	default:
		buf.WriteString(v.Text)
	}
}

// Int returns a whole number.
func (v *Value) Int() (int, bool) {
	n, err := strconv.Atoi(v.Scalar())
	return n, err == nil
}
