package code

import (
	"strconv"
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// A value is a [flow.Value] with what is known of its structure. Library
// objects are known by where they come from: requests.Session().post has the
// root "requests" and the member "post", under whatever alias.
type value struct {
	flow.Value
	root, member string
	obj          *object
}

// An object is a list, a dictionary, a function, a module, a scope or an open file.
type object struct {
	items  []value
	names  []string
	fields []*value
	index  map[string]*value // once there are many fields
	added  flow.Value        // the origins of everything put in it
	parent *object           // of a scope
	heap   *heap             // where its fields are made; may be nil
	fn     *function
	path   *flow.Value // of a file that is open for writing
	target *object     // the buffer that it writes to
	module string      // a module of the bundle that has not been read yet
	list   bool
	parsed bool // came from a file, so it has fields that the code does not show
	class  bool
}

const maxItems = 4096

func text(s string) value { return value{Value: flow.Text(s)} }

func plain(v flow.Value) value { return value{Value: v} }

// flat returns v with the origins of all that it holds.
func (v *value) flat() flow.Value {
	if v.obj == nil {
		return v.Value
	}
	return v.With(v.obj.added)
}

func (v *value) empty() bool { return v.Text == "" && v.Taint == 0 && v.obj == nil && v.root == "" }

func (v *value) function() *function {
	if v.obj == nil {
		return nil
	}
	return v.obj.fn
}

// items returns the elements of a list, or else v alone.
func (v *value) items() []value {
	if v.obj != nil && v.obj.list {
		return v.obj.items
	}
	return []value{*v}
}

// element stands for any one element of v.
func (v *value) element() value {
	if v.obj == nil {
		return plain(v.Value)
	}
	var all []flow.Value
	for i := range v.obj.items[:min(len(v.obj.items), 64)] {
		item := &v.obj.items[i]
		if all = append(all, item.flat()); item.obj != nil && len(item.obj.items) > 0 {
			for _, inner := range item.obj.items[:min(len(item.obj.items), 4)] {
				all = append(all, inner.Value)
			}
		}
	}
	for i, f := range v.obj.fields[:min(len(v.obj.fields), 32)] {
		all = append(all, f.Value, flow.Text(v.obj.names[i]))
	}
	return plain(flow.Either(all).With(v.flat()))
}

func flats(values []value) []flow.Value {
	out := make([]flow.Value, len(values))
	for i := range values {
		out[i] = values[i].flat().Shown()
	}
	return out
}

// origins merges where the values came from.
func origins(values []value) flow.Value {
	var out flow.Value
	for i := range values {
		out = out.With(values[i].flat())
	}
	return out
}

// either stands for a or b.
func either(a, b value) value {
	if a.obj == nil && a.root == "" &&
		(a.Opaque() && (!b.Opaque() || b.obj != nil || b.root != "") || b.Text != "" && flow.Interest(b.Text) > flow.Interest(a.Text)) {
		a, b = b, a
	}
	if isEnvironment(&b) && a.obj == nil {
		a.member = b.member
	}
	several := (a.Taint | b.flat().Taint) & flow.Keys // one key or another is still one key
	a.Value = a.With(b.flat())
	a.Taint = a.Taint&^flow.Keys | several
	return a
}

func (o *object) get(name string) *value {
	if o == nil {
		return nil
	}
	if o.index != nil {
		return o.index[name]
	}
	for i, n := range o.names {
		if n == name {
			return o.fields[i]
		}
	}
	return nil
}

// slot returns the field of that name, making it if need be.
func (o *object) slot(name string) *value {
	if v := o.get(name); v != nil {
		return v
	}
	if o.names == nil {
		room := o.heap.room()
		o.names, o.fields = room.names[:0], room.fields[:0]
	}
	v := &o.heap.values(1)[0]
	o.names, o.fields = append(o.names, name), append(o.fields, v)
	if o.index != nil {
		o.index[name] = v
	} else if len(o.names) > 24 {
		o.index = o.heap.index()
		for i, n := range o.names {
			o.index[n] = o.fields[i]
		}
	}
	return v
}

func (o *object) set(name string, v value) {
	if o.added = o.added.With(v.flat()); len(o.names) < maxItems {
		*o.slot(name) = v
	}
}

func (o *object) push(v value) {
	if o.added = o.added.With(v.flat()); len(o.items) < maxItems {
		if o.items == nil {
			o.items = o.heap.values(4)[:0]
		}
		o.items = append(o.items, v)
	}
}

// find looks a name up through the enclosing scopes.
func (o *object) find(name string) *value {
	for ; o != nil; o = o.parent {
		if v := o.get(name); v != nil {
			return v
		}
	}
	return nil
}

// render writes what is known of v as JSON.
func (v *value) render() flow.Value {
	if v.obj == nil {
		return v.Value
	}
	var out strings.Builder
	steps := 200
	v.write(&out, &steps)
	return v.flat().Retext(out.String())
}

func (v *value) write(out *strings.Builder, steps *int) {
	if *steps--; *steps < 0 || v.obj == nil {
		out.WriteString(strconv.Quote(v.Text[:min(len(v.Text), 512)]))
		return
	}
	brackets := "{}"
	if len(v.obj.items) > 0 || v.obj.list {
		brackets = "[]"
	}
	out.WriteByte(brackets[0])
	for i := 0; i < len(v.obj.items) && *steps > 0; i++ {
		v.obj.items[i].write(out, steps)
		out.WriteByte(',')
	}
	for i := 0; i < len(v.obj.fields) && *steps > 0; i++ {
		out.WriteString(strconv.Quote(v.obj.names[i]) + ": ")
		v.obj.fields[i].write(out, steps)
		out.WriteByte(',')
	}
	out.WriteByte(brackets[1])
}

// telling reports whether v could be a path, an address, a command or code.
func (v *value) telling() bool {
	if v.obj != nil {
		return v.obj.fn != nil || v.obj.path != nil || len(v.obj.items) > 0 && v.obj.items[0].Text != "" ||
			len(v.obj.fields) > 0 && !v.obj.class
	}
	return v.root != "" && v.root != "pathlib" && v.member != "" || len(v.Text) > 0 && !v.Opaque() && !isNumber(v.Text) || flow.Bare(v.Text)
}
