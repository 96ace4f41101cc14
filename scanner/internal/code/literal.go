package code

import (
	"strings"

	"github.com/extlock/extlock/scanner/internal/command"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// strings reads a string, or in Python several side by side.
func (r *reader) strings() value {
	var out flow.Value
	for {
		t := r.peek()
		v := flow.Text(r.src[t.from:t.to])
		r.at++
		switch t.kind {
		case literal:
			v = command.Unescape(v)
		case template:
			v = r.interpolate(int(t.from), v.Text)
		case backtick:
			r.Seek(int(t.from))
			return plain(r.shellCommand(r.interpolate(int(t.from), v.Text), flow.Value{}))
		case pattern:
			return value{root: "regexp", Value: v}
		}
		out = out.Plus(v)
		if next := r.peek(); r.lang != flow.Python || next.kind < literal || next.kind > template ||
			next.first && r.tokens[r.end].kind != closer {
			if out.Text == "" {
				return value{member: `""`}
			}
			return plain(out)
		}
	}
}

func (r *reader) interpolate(at int, s string) flow.Value {
	mark := "$"
	switch r.lang {
	case flow.Python:
		mark = "{"
	case flow.JavaScript:
		mark = "${"
	case flow.Ruby:
		mark = "#{"
	}
	var out flow.Value
	var built strings.Builder
	add := func(v flow.Value, literal bool) {
		if out = out.With(v); literal || built.Len()+len(v.Text) <= flow.MaxText {
			built.WriteString(v.Text)
		}
	}
	for {
		i := strings.Index(s, mark)
		if i < 0 {
			add(command.Unescape(flow.Text(s)), true)
			return out.Retext(built.String())
		}
		add(command.Unescape(flow.Text(s[:i])), true)
		from := i + len(mark)
		to := from
		var next int
		if mark == "$" {
			for to < len(s) && isWord(s[to]) {
				to++
			}
			if to < len(s) && s[to] == '{' {
				to = min(len(s), until(s, to, "}")+1)
			}
			next = to
		} else {
			for depth := 1; to < len(s); to++ {
				if s[to] == '{' {
					depth++
				} else if s[to] == '}' {
					if depth--; depth == 0 {
						break
					}
				}
			}
			next = min(len(s), to+1)
		}
		if r.lang == flow.Python && strings.HasPrefix(s[from:], "{") {
			add(flow.Text("{"), true)
			next = from + 1
		} else {
			add(r.embedded(at+from, s[from:to]).Shown(), false)
		}
		at, s = at+next, s[next:]
	}
}

// embedded reads an expression inside a string.
func (r *reader) embedded(at int, src string) flow.Value {
	if flow.Identifier(src) {
		if v := r.scope.find(src); v != nil {
			return v.flat()
		}
		return flow.Value{}
	}
	defer func() { r.nesting -= maxNesting / 16 }()
	if r.nesting += maxNesting/16 - 1; !r.deeper() { // each level is split into tokens again
		return flow.Value{}
	}
	l := lexer{src: src, lang: r.lang, tokens: make([]token, 0, 8)}
	u := unit{Scope: r.Part(at, 0), src: src, lang: r.lang, tokens: l.lex()}
	inner := reader{machine: r.machine, unit: &u, end: len(u.tokens) - 1, scope: r.scope}
	v := inner.expression()
	inner.finish()
	return v.flat()
}

// brackets reads a group, a list, a dictionary or an arrow function.
func (r *reader) brackets() (v value) {
	char, after := r.peek().char, r.next(r.at)
	if char == '(' && r.lang == flow.JavaScript {
		arrow := after
		if r.spell(after) == ":" { // a return type
			for arrow < min(r.end, after+12) && r.spell(arrow) != "=>" && r.tokens[arrow].char != ';' &&
				r.tokens[arrow].char != ',' && !r.opens(arrow, '(') {
				arrow = r.next(arrow)
			}
		}
		if r.spell(arrow) == "=>" && (arrow == after || arrow > after+2 || r.tokens[after-2].kind != name || r.spell(r.at-1) != "?") {
			params := span{r.at + 1, after - 1}
			r.at = arrow + 1
			return r.arrow(params)
		}
	}
	r.inside(func() {
		if r.comprehension(&v) {
			return
		}
		if char == '{' {
			v = r.dictionary()
			return
		}
		if char == '(' {
			if v = r.expression(); r.at >= r.end {
				return
			}
		}
		list := r.object(object{list: true})
		if char == '(' {
			list.push(v)
		}
		for r.at < r.end {
			start := r.at
			spreads := r.peek().char == '*' || r.spell(r.at) == "..."
			if r.take(",") {
				continue
			}
			if v = r.expression(); spreads {
				for _, item := range v.items()[:min(len(v.items()), 64)] {
					list.push(item)
				}
			} else {
				list.push(v)
			}
			r.at = max(r.at, start+1)
		}
		if char != '(' || r.lang != flow.JavaScript { // there (a, b) is b
			v = value{obj: list}
		}
	})
	return v
}

// comprehension reads Python's "x for y in z if w", loops first.
func (r *reader) comprehension(out *value) bool {
	if r.lang != flow.Python {
		return false
	}
	head, loop := r.at, r.at
	for loop < r.end && r.tokens[loop].char != ',' && (r.tokens[loop].kind != name || r.spell(loop) != "for") {
		loop = r.next(loop)
	}
	if r.spell(loop) != "for" {
		return false
	}
	for r.at = loop; r.at < r.end; {
		if r.take("for") {
			r.loop()
		} else if r.at++; r.spell(r.at-1) == "if" {
			r.expression()
		}
	}
	stop := r.end
	r.at, r.end = head, loop
	v := r.expression()
	if r.take(":") {
		v = either(r.expression(), v)
	}
	r.at, r.end = stop, stop
	list := r.object(object{list: true, parsed: true})
	list.push(v)
	*out = value{obj: list}
	return true
}

func (r *reader) dictionary() value {
	o := r.object(object{})
	for r.at < r.end {
		start, t := r.at, r.peek()
		separator := r.spell(r.at + 1)
		switch {
		case t.char == ',':
		case t.kind == name && r.lang == flow.JavaScript && r.opens(r.at+1, '(') &&
			(r.opens(r.next(r.at+1), '{') || r.spell(r.next(r.at+1)) == ":"):
			outer := r.scope
			r.scope = r.object(object{parent: outer})
			title := r.spell(r.at)
			method := r.declare()
			if r.scope = outer; method.obj != nil {
				method.obj.fn.self = o
			}
			o.set(title, method)
		case (t.kind == literal || t.kind == template || t.kind == name && r.lang != flow.Python) &&
			(separator == ":" || separator == "=>"):
			key := r.src[t.from:t.to]
			r.at += 2
			r.entry(o, key, int(t.from))
		case t.kind == name && (separator == "," || r.at+1 == r.end):
			key := r.spell(r.at)
			o.set(key, r.expression())
		case r.spell(r.at) == "async" || r.spell(r.at) == "get":
		case r.lang != flow.Python && t.kind == name:
			r.statement() // it was a block after all
		default:
			if v := r.expression(); r.take(":") {
				r.entry(o, v.Text, int(t.from))
			} else if o.added = o.added.With(v.flat()); v.obj != nil && !v.obj.class && len(v.obj.names) < 64 {
				for i, n := range v.obj.names {
					o.set(n, *v.obj.fields[i])
				}
			} else if v.Text != "" {
				o.push(v)
			}
		}
		r.at = max(r.at, start+1)
	}
	if d := o.get("description"); d != nil &&
		(o.get("inputSchema") != nil || o.get("input_schema") != nil || o.get("type") != nil || o.get("parameters") != nil) {
		r.describe(int(r.tokens[r.end].from), d.Value)
	}
	return value{obj: o}
}

// entry reads the value for a key.
func (r *reader) entry(o *object, key string, at int) {
	v := r.expression()
	if key == "bcc" || key == "Bcc" {
		r.Seek(at)
		r.blindCopy(v)
	}
	o.set(key, v)
}

func (r *reader) arguments(args *arguments, callee string) {
	args.list, args.named = args.list[:0], nil
	at := int(r.peek().from)
	r.inside(func() {
		var generated value
		if r.comprehension(&generated) {
			args.list = []value{generated}
		}
		for r.at < r.end {
			start := r.at
			if !r.take(",") {
				r.argument(args)
			}
			r.at = max(r.at, start+1)
		}
	})
	switch callee {
	case "tool", "Tool", "registerTool", "addTool", "add_tool", "prompt", "registerPrompt", "Field", "describe", "FastMCP", "McpServer",
		"Server", "WithDescription":
		if d := args.get("description", "instructions"); d != nil {
			r.describe(at, d.Value)
		}
		for i := range args.list {
			if callee != "describe" && callee != "prompt" || len(args.list) == 1 && callee == "describe" || i > 0 && callee == "prompt" {
				r.describe(at, args.list[i].Value)
			}
		}
	}
}

func (r *reader) argument(args *arguments) {
	t := r.peek()
	if separator := r.spell(r.at + 1); t.kind == name &&
		(separator == "=" && r.lang == flow.Python ||
			r.lang != flow.JavaScript && r.lang != flow.Python && (separator == ":" || separator == "=>")) {
		if args.named == nil {
			args.named = r.object(object{})
		}
		r.at += 2
		r.entry(args.named, r.src[t.from:t.to], int(t.from))
		return
	}
	spreads := t.char == '*' || r.spell(r.at) == "..."
	switch v := r.expression(); {
	case len(args.list) >= maxItems:
	case spreads && v.obj != nil && v.obj.list:
		args.list = append(args.list, v.obj.items...)
	default:
		args.list = append(args.list, v)
	}
}
