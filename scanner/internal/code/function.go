package code

import (
	"slices"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// A function is read once with unknown arguments, and again for each call whose
// arguments could change the answer, while the fuel lasts.
type function struct {
	unit             *unit
	scope            *object
	self             *object
	params, body     span
	expression, tool bool

	read, running bool
	acts          bool // it was seen to meet a source or a sink
	reaches       bool // one that is more than a file
	judged, cold  bool
	result        value
}

type span struct{ from, to int }

// arguments are those of one call.
type arguments struct {
	list  []value
	named *object
}

func (a *arguments) arg(i int) *value {
	if i < len(a.list) && i >= 0 {
		return &a.list[i]
	}
	return new(value)
}

// get returns an option given by name, or as a field of any argument.
func (a *arguments) get(names ...string) *value {
	for _, n := range names {
		if v := a.named.get(n); v != nil {
			return v
		}
		for i := range a.list {
			if v := a.list[i].obj.get(n); v != nil {
				return v
			}
		}
	}
	return nil
}

func (a *arguments) origins() flow.Value {
	out := origins(a.list)
	if a.named != nil {
		out = out.With(a.named.added)
	}
	return out
}

func (r *reader) newFunction(params, body span, expression bool) value {
	f := &r.functions.take(1)[0]
	*f = function{unit: r.unit, scope: r.scope, params: params, body: body, expression: expression, tool: r.tool}
	r.pending, r.tool = append(r.pending, f), false
	return value{obj: r.object(object{fn: f})}
}

// declare reads a function from after its keyword.
func (r *reader) declare() value {
	start := r.at - 1
	r.take("*")
	if r.lang == flow.CLike && r.opens(r.at, '(') && r.opens(r.next(r.at)+1, '(') { // a receiver
		r.at = r.next(r.at)
	}
	title := ""
	for r.peek().kind == name && title == "" || r.take(".") {
		title = r.spell(r.at)
		r.at++
	}
	var params span
	for stop := min(r.end, r.at+64); r.at < stop && !r.opens(r.at, '{') && r.peek().char != ';' &&
		(!r.indented() || !r.peek().first && r.peek().char != ':'); r.at = r.next(r.at) {
		if r.opens(r.at, '(') && params.to == 0 {
			params = span{r.at + 1, r.next(r.at) - 1}
			stop = min(r.end, params.to+64)
		}
	}
	var body span
	switch {
	case r.indented():
		r.take(":")
		body = span{r.at, r.dedent(start)}
		r.at = body.to
	case r.opens(r.at, '{'):
		body = span{r.at + 1, r.next(r.at) - 1}
		r.at = body.to + 1
	default:
		return value{}
	}
	if t := r.tokens[body.from]; r.tool && t.kind >= literal && t.kind <= template {
		r.describe(int(t.from), flow.Text(r.src[t.from:t.to]))
	}
	v := r.newFunction(params, body, false)
	if r.scope.class {
		v.obj.fn.self, v.obj.fn.scope = r.scope, r.scope.parent
	}
	if title != "" {
		*r.scope.slot(title) = v
	}
	return v
}

// describe reads the description of an MCP tool.
func (r *reader) describe(at int, v flow.Value) {
	if len(v.Text) >= 20 {
		r.Seek(at)
		r.Nested(flow.Prose, v, flow.Tool, flow.Input{})
	}
}

// dedent returns the end of the indented block whose head holds token i.
func (r *reader) dedent(head int) int {
	column, i := r.tokens[head].indent, r.at
	for i < r.end && (!r.tokens[i].first || r.tokens[i].indent > column) {
		i = r.next(i)
	}
	if !r.Spend(4 * (i - r.at)) {
		r.at = r.end
		return r.end
	}
	return min(i, r.end)
}

// class gives all instances of a class one set of fields.
func (r *reader) class() value {
	start := r.at
	title := r.spell(r.at + 1)
	self := r.object(object{class: true, parent: r.scope})
	for r.at++; r.at < min(r.end, start+64) && !r.opens(r.at, '{') && (!r.indented() || !r.peek().first); {
		r.at = r.next(r.at)
	}
	*r.scope.slot(title) = value{obj: self}
	outer, stop := r.scope, r.end
	r.scope = self
	if r.indented() {
		if r.end = r.dedent(start); r.deeper() {
			r.statements()
		}
		r.nesting--
		r.at, r.end = r.end, stop
	} else if r.opens(r.at, '{') {
		r.inside(r.members)
	}
	r.scope = outer
	return value{obj: self}
}

func (r *reader) members() {
	for r.at < r.end {
		start := r.at
		switch t := r.peek(); {
		case t.kind == name && r.opens(r.at+1, '('):
			r.declare()
		case t.kind == name && r.spell(r.at+1) == "=":
			r.assignment(true)
		case t.kind == opener:
			r.inside(r.statements)
		}
		r.at = max(r.at, start+1)
	}
}

// arrow reads a function from after its arrow.
func (r *reader) arrow(params span) value {
	if r.opens(r.at, '{') && r.lang != flow.Python {
		body := span{r.at + 1, r.next(r.at) - 1}
		r.at = body.to + 1
		return r.newFunction(params, body, false)
	}
	body := span{r.at, r.at}
	for body.to < r.end {
		t := &r.tokens[body.to]
		if t.char == ',' || t.char == ';' || t.first && t.kind == name && body.to > body.from && r.tokens[body.to-1].kind != operator {
			break
		}
		body.to = r.next(body.to)
		if r.spell(body.to) == "=>" && body.to-body.from > 64 { // a long chain of arrows is not measured again for each
			break
		}
	}
	body.to = min(body.to, r.end)
	r.at = body.to
	return r.newFunction(params, body, true)
}

// finish reads the functions defined here that nothing was seen to call.
func (r *reader) finish() {
	for i := 0; i < len(r.pending); i++ {
		if f := r.pending[i]; !f.read && r.hot(f) {
			r.enter(f, &arguments{})
		}
	}
	r.pending = nil
}

// invoke returns the result of calling one of the bundle's functions.
func (r *reader) invoke(f *function, args *arguments) value {
	given, size := args.origins(), f.body.to-f.body.from
	// Of known text, only what could name a place or a command can change the answer.
	known := args.named != nil && slices.ContainsFunc(args.named.fields, (*value).telling)
	for i := range args.list {
		known = known || args.list[i].telling()
	}
	switch {
	case f.running || r.calls >= maxCalls:
	case !f.read && size > 60 && !given.Is(flow.Socket|flow.Event|flow.Environ) && !r.hot(f): // it may be what checks the input
	case !f.read:
		r.calls++
		defer func() { r.calls-- }()
		return r.enter(f, args)
	case (given.Taint&^flow.Machine != 0 && (f.acts || size < 100 || given.Is(flow.Socket|flow.Environ)) ||
		known && (f.reaches || size < 40 || f.acts && args.nameAPlace())) && r.fuel > size:
		r.fuel -= size + 8
		r.calls++
		defer func() { r.calls-- }()
		return r.enter(f, args)
	}
	if f.acts {
		r.acts++
	}
	if f.reaches {
		r.reached++
	}
	// What takes the environment and was not followed most often picks a setting from it.
	given.Taint &^= flow.Environ
	return plain(f.result.flat().Origin().With(given)).orObject(f.result)
}

// orObject keeps what kind of thing a function returned before.
func (v value) orObject(before value) value {
	v.root, v.obj = before.root, before.obj
	if v.Taint == before.Taint {
		v.Text = before.Text
	}
	return v
}

func (r *reader) enter(f *function, args *arguments) value {
	first := !f.read
	f.read, f.running = true, true
	callee := reader{machine: r.machine, unit: f.unit, scope: r.object(object{parent: f.scope}), at: f.params.from, end: f.params.to}
	if f.self != nil {
		self := value{obj: f.self}
		*callee.scope.slot("this"), *callee.scope.slot("self") = self, self
	}
	callee.parameters(args)
	acts, reached := r.acts, r.reached
	callee.at, callee.end = f.body.from, f.body.to
	if callee.deeper() {
		if f.expression {
			callee.result = callee.expression()
		}
		callee.statements()
		if first {
			callee.finish()
		}
	}
	r.nesting--
	f.running, f.acts, f.reaches = false, f.acts || r.acts != acts, f.reaches || r.reached != reached
	if f.tool && first {
		callee.describe(int(callee.tokens[f.body.from].from), callee.result.Value)
	}
	if args.origins().Taint == 0 && (len(args.list) == 0 || callee.result.Text == "") {
		f.result = callee.result
	} else if first {
		f.result = value{root: callee.result.root, Value: flow.FromURL(callee.result.Taint&flow.Download, callee.result.URL())}
	}
	return callee.result
}

func (r *reader) parameters(args *arguments) {
	if r.lang == flow.Perl {
		*r.scope.slot("_") = value{obj: r.object(object{list: true, items: slices.Clone(args.list), added: origins(args.list)})}
		*r.scope.slot("shift") = *args.arg(0)
	}
	for n := 0; r.at < r.end; r.at++ {
		rest := r.take("*") || r.take("...") || r.take("**")
		for word := r.spell(r.at); word == "private" || word == "public" || word == "readonly"; word = r.spell(r.at) {
			r.at++
		}
		if r.at >= r.end {
			return
		}
		from, to := r.at, r.next(r.at)
		title, v := r.spell(from), value{}
		if n < len(args.list) {
			v = args.list[n]
		}
		if named := args.named.get(title); named != nil {
			v = *named
		} else if rest {
			v = value{obj: r.object(object{list: true, items: slices.Clone(args.list[min(n, len(args.list)):]), added: args.origins()})}
		}
		for r.at = to; r.at < r.end && r.peek().char != ','; {
			if !r.take("=") {
				r.at = r.next(r.at)
			} else if fallback := r.expression(); v.empty() {
				v = fallback
			}
		}
		if n == 0 && v.Taint == 0 && v.obj == nil && r.lang == flow.JavaScript && (title == "req" || title == "request") && r.at < r.end &&
			in(r.spell(r.at+1), "res", "response", "reply") {
			v = value{root: "req"} // a web server's handler
		}
		if title != "self" && title != "cls" {
			r.bind(from, min(to, r.end), v)
			n++
		}
	}
}
