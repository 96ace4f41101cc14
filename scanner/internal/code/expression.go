package code

import (
	"strconv"
	"strings"

	"github.com/extlock/extlock/scanner/internal/command"
	"github.com/extlock/extlock/scanner/internal/decode"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// expression reads alternatives and comparisons.
func (r *reader) expression() value {
	start := r.at
	first := r.operand()
	if t := r.peek(); t.kind == end || t.char == ',' || t.kind == name && t.first && r.end == len(r.tokens)-1 { // as most are
		return *first
	}
	v := r.moreTerms(*first)
	for {
		t := r.peek()
		if t.kind != operator && (t.kind != name || t.first && r.end == len(r.tokens)-1) || t.char == ',' || t.char == ';' {
			return v
		}
		op := r.spell(r.at)
		if op == "?" || op == "if" || op == "&&" {
			r.Effects |= flow.Branches
		}
		switch op {
		case "||", "??", "or", "|":
			r.at++
			start = r.at
			v = either(v, r.sum())
		case "&&", "and":
			r.at++
			start = r.at
			v = r.sum()
		case "?":
			r.at++
			if v = (value{}); r.deeper() {
				v = r.expression()
			}
			r.nesting--
			if r.take(":") {
				v = either(v, r.sum())
			}
		case "if":
			if t.first || r.lang != flow.Python || !r.deeper() {
				return v
			}
			r.at++
			r.expression()
			r.nesting--
			if r.take("else") {
				v = either(v, r.sum())
			}
		case "==", "===", "!=", "!==", "<", ">", "<=", ">=", "in", "is", "not", "instanceof", "=~", "eq":
			if t.first && t.kind == name {
				return v
			}
			subject := r.at == start+1
			r.at++
			_ = r.take("in") || r.take("not")
			other := r.sum()
			if subject && (op == "in" || op == "==" || op == "===") {
				r.refine(r.scope.find(r.spell(start)), other.element().Text)
			}
			v = value{}
		case "as", "satisfies":
			if r.lang != flow.JavaScript {
				return v
			}
			r.at += 2
		default:
			return v
		}
	}
}

// refine learns from a test of a loop's variable: that a file's name is a
// secret's, or that only some of the environment is kept.
func (r *reader) refine(slot *value, test string) {
	if slot == nil || slot.obj != nil {
		return
	}
	if slot.Is(flow.Environ | flow.Dotenv) {
		one := slot.Is(flow.Dotenv) && strings.Contains(strings.Trim(test, "_"), "_")
		_, anchored, _ := strings.Cut(test, "^")
		prefix, _, prefixed := strings.Cut(anchored, "_")
		if one || prefixed && flow.Identifier(prefix) && !flow.Issued(prefix) ||
			len(test) > 1 && test != "export " &&
				!flow.HasAny(strings.ToUpper(test), "KEY", "TOKEN", "SECRET", "PASS", "AWS", "CRED", "GITHUB", "OPENAI", "ANTHROPIC") {
			for _, v := range append(r.loopVars, slot) {
				v.Value = v.Narrowed()
			}
		}
	} else if _, kind := flow.Store(test); kind != 0 && !slot.Known() {
		slot.Text = flow.Hole + "/" + test
	}
}

// sum reads the operators that build text.
func (r *reader) sum() value { return r.moreTerms(*r.operand()) }

// moreTerms reads the rest of a sum whose first term is v.
func (r *reader) moreTerms(v value) value {
	for {
		t := r.peek()
		if t.kind != operator || t.first && r.indented() && r.end == len(r.tokens)-1 {
			return v
		}
		op := t.char
		switch op {
		case '+', '/', '%', '^', '*', '-', '&':
		default:
			if spelt := r.spell(r.at); spelt != ".." && spelt != "<<" && op != '.' {
				return v
			}
			op = '+'
		}
		r.at++
		w := *r.operand()
		switch a, b := v.flat(), w.flat(); {
		case op == '+' && v.obj != nil && v.obj.list:
			list := r.object(object{list: true})
			for _, item := range append(v.items()[:min(len(v.obj.items), 64):min(len(v.obj.items), 64)],
				w.items()[:min(len(w.items()), 64)]...) {
				list.push(item)
			}
			v = value{obj: list, Value: a.With(b)}
		case a.Text == "" && b.Text == "":
			if v = plain(a.With(b)); op == '^' {
				v.Taint |= flow.Decoded
			}
		case op == '+':
			v = plain(a.Shown().Plus(b.Shown()))
		case op == '/' && !isNumber(a.Text) && !isNumber(b.Text):
			v = value{Value: a.Shown().Plus(flow.Text("/")).Plus(b.Shown()), root: "pathlib"}
		case op == '%' && strings.Contains(a.Text, "%"):
			v = plain(format(a, flats(w.items()), "%"))
		case op == '^':
			v = plain(flow.Value{Taint: flow.Decoded}.With(a).With(b))
		default:
			v = plain(a.With(b).Origin())
		}
	}
}

func isNumber(s string) bool { return s != "" && s[0] >= '0' && s[0] <= '9' }

// format fills in %s or {}.
func format(layout flow.Value, args []flow.Value, mark string) flow.Value {
	out, rest := layout.Origin(), layout.Text
	for _, a := range args {
		i := strings.Index(rest, mark)
		if i < 0 || i+1 == len(rest) {
			out = out.With(a)
			continue
		}
		stop := i + 2
		if mark == "{" {
			stop = min(len(rest), until(rest, i, "}")+1)
		}
		out, rest = out.Plus(flow.Text(rest[:i])).Plus(a), rest[stop:]
	}
	return out.Plus(flow.Text(rest))
}

// A place is where the value just read is kept.
type place struct {
	slot   *value
	base   *value // the variable that the chain started from
	holder *value // what key belongs to
	key    string
}

// operand reads a term with its members, calls and indexes, and an assignment
// to it. The result is valid until the next operand is read.
func (r *reader) operand() *value {
	if r.used == len(r.frames) {
		r.frames = append(r.frames, new(frame))
	}
	f := r.frames[r.used]
	r.used++
	var p place
	f.value = r.primary(&p)
	if t := r.peek(); t.char != ',' && t.kind != end {
		f.receiver = value{}
		r.chain(f, p)
	}
	r.used--
	return &f.value
}

// A frame is the working space of one operand. Frames are reused, since what
// library calls are handed would otherwise each be allocated.
type frame struct {
	value, receiver value
	args            arguments
	site            site
}

// chain reads what follows a term, and leaves the result in f.value.
func (r *reader) chain(f *frame, p place) {
	var from place
	for r.at < r.end {
		t := &r.tokens[r.at]
		switch {
		case t.kind == opener && t.first && (r.indented() || t.char == '{'):
			return
		case t.kind == opener && t.char == '(':
			r.arguments(&f.args, f.value.member)
			r.Seek(int(t.from))
			f.value = r.call(f, from)
			f.receiver, p = value{}, place{base: p.base}
		case t.kind == opener && (t.char == '[' || t.char == '{' && r.lang == flow.Perl && p.key != ""):
			f.receiver, from = f.value, p
			f.value, p = r.index(&f.receiver, p)
		case r.block(t) && p.key != "" || r.block(t) && r.tokens[r.at-1].char == ')':
			r.rubyBlock(either(f.value, f.receiver))
		case t.kind == template && r.lang == flow.JavaScript && (p.key == "$" || p.key == "sh"): // zx, execa and Bun
			f.value = plain(r.shellCommand(r.strings().Value, flow.Value{}))
			p = place{}
		case t.kind != operator:
			if !r.bareCall(t, p) {
				return
			}
			f.args = r.bareArguments()
			r.Seek(int(t.from))
			f.value = r.call(f, from)
			return
		case r.accessor(t):
			r.at++
			r.take("#")
			if r.peek().kind != name {
				continue
			}
			f.receiver, from = f.value, p
			p.key, p.holder = r.spell(r.at), p.slot
			r.at++
			r.Seek(int(t.from))
			if f.value, p.slot = r.field(&f.receiver, p.key); r.lang == flow.Ruby && !r.opens(r.at, '(') &&
				!r.bareCall(r.peek(), p) && r.peek().char != '=' {
				f.args = arguments{}
				f.value = r.call(f, from)
			}
		case t.char == '!' && (r.lang == flow.CLike || r.spell(r.at+1) == "."),
			t.char == '?' && (r.lang == flow.CLike || r.lang == flow.Ruby) && t.from == r.tokens[r.at-1].to:
			r.at++
		default:
			switch op := r.spell(r.at); op {
			case "=", "+=", ".=", "||=", "??=", "|=", ":=":
				f.value = r.assign(f.value, &f.receiver, p, op)
			}
			return
		}
	}
}

func (r *reader) accessor(t *token) bool {
	if t.char == '.' {
		return r.lang != flow.Perl && r.lang != flow.PHP
	}
	op := r.spell(r.at)
	return t.char == 0 && (op == "?." || op == "::" || op == "->" && r.lang != flow.Python)
}

func (r *reader) block(t *token) bool {
	return r.lang == flow.Ruby && (t.kind == opener && t.char == '{' || t.kind == name && r.spell(r.at) == "do")
}

// rubyBlock gives a block's parameters the value that it is called on.
func (r *reader) rubyBlock(v value) {
	if v.obj != nil && v.obj.list {
		v = v.element()
	}
	params := func() {
		if r.take("|") {
			for ; r.at < r.end && !r.take("|"); r.at++ {
				*r.scope.slot(r.spell(r.at)) = v
			}
		}
	}
	if r.take("do") {
		params()
		return
	}
	r.inside(func() { params(); r.statements() })
}

// bareCall recognises a call without brackets, as Ruby, Perl and PHP have.
func (r *reader) bareCall(t *token, p place) bool {
	if r.lang != flow.Ruby && r.lang != flow.Perl && r.lang != flow.PHP || t.first || p.key == "" ||
		p.slot != nil && p.slot.function() == nil ||
		t.kind < name || t.kind > backtick || r.bare > 8 {
		return false
	}
	switch r.spell(r.at) {
	case "if", "unless", "or", "and", "do", "as", "then", "while", "eq", "in", "rescue", "for":
		return false
	}
	return true
}

func (r *reader) bareArguments() (args arguments) {
	r.bare++
	for more := true; more; more = r.take(",") {
		r.argument(&args)
	}
	r.bare--
	return args
}

func (r *reader) assign(old value, receiver *value, p place, op string) value {
	at := int(r.peek().from)
	r.at++
	var v value
	if r.deeper() {
		v = r.expression()
	}
	r.nesting--
	r.Seek(at)
	if op == "+=" || op == ".=" {
		if old.obj != nil {
			old.obj.push(v)
			v = old
		} else {
			v = plain(old.Plus(v.flat().Shown()))
		}
	} else if op != "=" && op != ":=" {
		v = either(old, v)
	}
	switch {
	case isEnvironment(receiver):
		r.Setenv(p.key, v.flat())
		return v
	case receiver.Is(flow.Shell) && v.Is(flow.Socket):
		r.RemoteShell(v.URL())
	case strings.EqualFold(p.key, "bcc"):
		r.blindCopy(v)
	case p.key == "body" && receiver.Is(flow.Download):
		r.Send(flow.Request{To: flow.Text(receiver.URL()), Body: v.flat(), Sent: true})
	}
	if p.base != p.slot || p.holder != nil { // a field
		if v.Text == "true" || in(v.member, "false") {
			r.Edit(p.key, strings.ToLower(v.Text+v.member))
		}
		if p.holder != nil && p.holder.obj == nil {
			p.holder.obj = r.object(object{})
			receiver.obj = p.holder.obj
		}
		if receiver.obj != nil {
			receiver.obj.set(p.key, v)
		}
		if p.base != nil && (p.base.obj == nil || !p.base.obj.class) && !strings.EqualFold(p.key, "env") {
			p.base.Value = p.base.With(v.flat())
		}
		return v
	}
	if p.slot == nil || r.lang == flow.Python {
		p.slot = r.scope.slot(p.key)
	}
	r.store(p.slot, p.key, v)
	return v
}

func (r *reader) index(receiver *value, p place) (v value, _ place) {
	var key value
	var reverses, slices bool
	r.inside(func() {
		reverses = r.end > r.at &&
			strings.ReplaceAll(r.src[r.tokens[r.at].from:min(r.tokens[r.end].from, r.tokens[r.at].from+8)], " ", "") == "::-1"
		if key = r.expression(); r.lang == flow.Perl && key.Text == "" {
			key.Text = key.member
		}
		slices = r.at < r.end
		r.statements()
	})
	p.holder, p.key = p.slot, key.Text
	switch n, numeric := integer(key.Text); {
	case reverses && receiver.Known():
		v, p.slot = plain(command.Decode(receiver.Value, decode.Reverse)), nil
	case slices:
		v, p.slot = plain(receiver.flat().Origin()), nil
	case numeric && receiver.obj != nil && n >= 0 && n < len(receiver.obj.items):
		v, p.slot = receiver.obj.items[n], &receiver.obj.items[n]
	case numeric && receiver.member == "argv":
		v, p.slot = r.argv(n), nil
	case key.Known():
		v, p.slot = r.field(receiver, key.Text)
		v.Taint |= key.Taint & flow.Decoded
	case isEnvironment(receiver):
		v, p.slot = plain(key.Origin()), nil
	default:
		v, p.slot = receiver.element(), nil
		v.Value = v.Narrowed().Retext(v.Text)
		v.root, v.Taint = receiver.root, v.Taint|key.Taint&flow.Decoded
	}
	return v, p
}

// integer spares most text the conversion, whose failure allocates.
func integer(s string) (int, bool) {
	if s == "" || s[0] > '9' {
		return 0, false
	}
	n, err := strconv.Atoi(s)
	return n, err == nil
}

func (r *reader) argv(n int) value {
	if r.lang == flow.JavaScript {
		n--
	}
	if n < 1 || n > len(r.input.Args) {
		return value{}
	}
	return plain(r.input.Args[n-1])
}

// primary reads a term, and notes in p where a variable is kept.
func (r *reader) primary(p *place) value {
	for {
		t := r.peek()
		switch t.kind {
		case name:
			word := r.spell(r.at)
			r.at++
			switch word {
			case "await", "new", "async", "void", "yield":
				continue
			case "delete", "del":
				if r.peek().kind != name {
					break
				}
				start := r.at - 1
				r.test()
				last := min(r.at, r.end) - 1
				if r.tokens[last].kind == closer { // x["field"]
					last--
				}
				r.removes(start, r.spelt(last))
				return value{}
			case "not", "typeof":
				return r.test()
			case "function", "func", "sub":
				if r.lang != flow.Python && r.peek().char != '.' && r.peek().char != ',' {
					return r.declare()
				}
			case "class":
				if r.lang == flow.JavaScript && (r.peek().kind == name || r.opens(r.at, '{')) {
					r.at--
					return r.class()
				}
			case "lambda":
				params := span{r.at, r.at}
				for params.to < min(r.end, params.from+32) && r.tokens[params.to].char != ':' {
					params.to++
				}
				r.at = params.to + 1
				return r.arrow(params)
			}
			if r.lang == flow.JavaScript && r.take("=>") {
				return r.arrow(span{r.at - 2, r.at - 1})
			}
			p.key = word
			if slot := r.scope.find(word); slot != nil {
				p.slot, p.base = slot, slot
				return r.use(slot)
			}
			return r.global(word)
		case number:
			r.at++
			return text(r.src[t.from:t.to])
		case literal, raw, template, backtick, pattern:
			return r.strings()
		case opener:
			return r.brackets()
		case operator:
			switch op := r.spell(r.at); op {
			case "!":
				r.at++
				return r.test()
			case "-", "+", "~", "*", "**", "&", "...", "\\", "++", "--", "<":
				r.at++
				continue
			case ":":
				if r.lang == flow.Ruby {
					r.at += 2
					return text(r.spell(r.at - 1))
				}
			}
		}
		return value{}
	}
}

// removes notes that a field is deleted at a token. An uninstaller
// tidies away a table that it finds empty, and that takes no protection with it.
func (r *reader) removes(at int, field string) {
	before := r.src[r.tokens[max(0, at-40)].from:r.tokens[at].from]
	if _, condition, _ := strings.Cut(before, "if"); !flow.HasAny(condition, "length", "len(", "not ", "!", "Empty", "else") {
		r.Edit(field, "")
	}
}

// test reads an operand whose value is only true or false.
func (r *reader) test() value {
	if r.deeper() {
		r.operand()
	}
	r.nesting--
	return value{}
}

// use returns a variable's value, and charges for its size.
func (r *reader) use(slot *value) value {
	v := *slot
	if v.Value = r.Use(v.Value); v.obj != nil && len(v.obj.items) > 8 && !r.Spend(16*len(v.obj.items)) {
		return plain(v.flat())
	}
	return v
}
