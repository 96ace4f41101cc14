package hook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/confedit"
)

// An editor changes a document, and keeps the first error.
type editor struct {
	doc    []byte
	syntax confedit.Syntax
	err    error
}

func (e *editor) get(pointer ...string) *conf.Value {
	v, err := conf.Parse(e.doc, conf.JSON5)
	if e.err == nil {
		e.err = err
	}
	for _, step := range pointer {
		if i, err := strconv.Atoi(step); err == nil && i < len(v.List()) {
			v = v.Items[i]
		} else {
			v = v.Get(step)
		}
	}
	return v
}

func (e *editor) set(value any, pointer ...string) {
	var raw bytes.Buffer
	out := json.NewEncoder(&raw)
	out.SetEscapeHTML(false)
	if e.err == nil {
		e.err = out.Encode(value)
	}
	if e.err == nil {
		e.doc, e.err = confedit.Set(e.doc, e.syntax, pointer, bytes.TrimSpace(raw.Bytes()))
	}
}

// add appends to a list, which need not exist.
func (e *editor) add(value any, pointer ...string) {
	switch list := e.get(pointer...); {
	case list.Absent():
		e.set([]any{value}, pointer...)
	case list.Is(conf.Array):
		e.set(value, append(slices.Clip(pointer), "-")...)
	case e.err == nil:
		e.err = fmt.Errorf("%s is not a list", strings.Join(pointer, "."))
	}
}

// drop deletes a value, together with the objects and lists that hold nothing else.
func (e *editor) drop(pointer ...string) {
	for ; len(pointer) > 1; pointer = pointer[:len(pointer)-1] {
		if parent := e.get(pointer[:len(pointer)-1]...); len(parent.Fields())+len(parent.List()) > 1 {
			break
		}
	}
	if e.err == nil {
		e.doc, e.err = confedit.Delete(e.doc, e.syntax, pointer)
	}
}

func (e *editor) dropHooks(event string) {
	for e.err == nil {
		parts := Entries(e.doc)
		i := slices.IndexFunc(parts, func(p manifest.Part) bool { return p.Name == event })
		if i < 0 {
			return
		}
		pointer := parts[i].Pointer
		if n := len(pointer); n > 3 && len(e.get(pointer[:n-1]...).List()) == 1 {
			pointer = pointer[:3] // its group, and the matcher
		}
		e.drop(pointer...)
	}
}
