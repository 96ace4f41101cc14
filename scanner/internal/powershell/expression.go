package powershell

import (
	"strconv"
	"strings"

	"github.com/extlock/extlock/scanner/internal/command"
	"github.com/extlock/extlock/scanner/internal/decode"
	"github.com/extlock/extlock/scanner/internal/flow"
)

func (r *reader) expression() flow.Value {
	v := r.operand()
	for {
		switch c := r.space(); {
		case c == '+':
			r.at++
			v = v.Shown().Plus(r.operand().Shown())
		case c == ',':
			for r.at++; r.space() == '\n'; {
				r.at++
			}
			v = v.Plus(flow.Text("\n")).Plus(r.operand())
		case c == '-' && r.at+1 < len(r.src) && isName(r.src[r.at+1]):
			r.at++
			op := strings.ToLower(r.name(""))
			switch w := r.operand(); op {
			case "join":
				if v = v.With(w); v.Text == "" {
					v.Text = w.Text
				}
				v.Text = strings.ReplaceAll(v.Text, "\n", "")
			case "bxor":
				v = flow.Value{Taint: flow.Decoded}.With(v)
			case "f", "replace", "split":
				v = v.With(w)
			default:
				v = flow.Value{}
			}
		default:
			return v
		}
	}
}

func (r *reader) operand() (v flow.Value) {
	kind, variable := "", ""
	c := r.space()
	for casts := 0; c == '[' && casts < 8; casts++ {
		r.at++
		kind = strings.ToLower(r.name(".[]"))
		c = r.space()
	}
	switch rest := r.src[r.at:]; {
	case flow.HasPrefix(rest, "$(", "@(", "("):
		r.skipPast("(")
		v = r.block(')')
	case flow.HasPrefix(rest, "@{", "{"):
		r.skipPast("{")
		v = r.block('}')
	case flow.HasPrefix(rest, `@"`, "@'"):
		from := r.at + 2
		r.at = from
		r.skipPast("\n" + rest[1:2] + "@")
		if v = flow.Text(r.src[from:max(from, r.at-3)]); rest[1] == '"' {
			v = r.expand(v.Text)
		}
	case c == '\'' || c == '"':
		from := r.at + 1
		for r.at = from; r.at < len(r.src) && r.src[r.at] != c; r.at++ {
			if r.src[r.at] == '`' && c == '"' {
				r.at++
			}
		}
		v = flow.Text(r.src[from:min(r.at, len(r.src))])
		if r.at = min(len(r.src), r.at+1); c == '"' {
			v = r.expand(v.Text)
		}
	case c == '$' || c == '@':
		r.at++
		variable = strings.ToLower(r.name(":"))
		v = r.variable(variable)
	case c >= '0' && c <= '9':
		v = flow.Text(r.name(""))
	}
	if strings.HasPrefix(kind, "char") {
		v = characters(v)
	}
	for r.at+1 < len(r.src) && (r.peek() == '.' && isName(r.src[r.at+1]) || strings.HasPrefix(r.src[r.at:], "::") || r.peek() == '[') {
		if r.peek() == '[' {
			r.at++
			if index := r.at; r.block(']').Taint == 0 && strings.HasPrefix(r.src[index:], "-1..") {
				v = command.Decode(v, decode.Reverse)
			}
			continue
		}
		r.dot()
		member := strings.ToLower(r.name(""))
		if r.peek() != '(' {
			continue
		}
		var args []flow.Value
		for r.at++; r.space() != ')' && r.at < len(r.src) && len(args) < 16; {
			start := r.at
			r.depth++
			if r.depth < maxNesting {
				arg := r.operand()
				for r.space() == '+' {
					r.at++
					arg = arg.Shown().Plus(r.operand().Shown())
				}
				if r.at > start {
					args = append(args, arg)
				}
			}
			r.depth--
			if r.space() != ')' {
				r.at = min(len(r.src), r.at+1)
			}
		}
		r.at = min(len(r.src), r.at+1)
		v = r.method(kind, member, v, args, variable)
	}
	return v
}

// dot skips the "." or "::" before a member.
func (r *reader) dot() {
	if r.peek() == ':' {
		r.at++
	}
	r.at++
}

func characters(v flow.Value) flow.Value {
	var out []rune
	for code := range strings.FieldsSeq(v.Text) {
		if n, err := strconv.ParseUint(code, 0, 21); err == nil {
			out = append(out, rune(n))
		}
	}
	if len(out) == 1 && !isName(byte(out[0])) {
		return flow.Text(string(out))
	}
	return flow.Value{Text: string(out), Taint: flow.Decoded}.With(v)
}

func (r *reader) variable(name string) flow.Value {
	if env, ok := strings.CutPrefix(name, "env:"); ok {
		return r.Getenv(strings.ToUpper(env)).Shown()
	}
	switch name {
	case "home":
		return flow.Text("~")
	case "profile":
		return flow.Text("~/Documents/PowerShell/profile.ps1")
	case "true", "false":
		return flow.Text(name)
	}
	v := r.Use(r.vars[strings.TrimPrefix(strings.TrimPrefix(name, "script:"), "global:")])
	if v.Text == "" && flow.Identifier(name) {
		v.Text = "${" + name + "}"
	}
	return v
}

// expand fills in the variables of a string, written $name or %NAME%.
func (r *reader) expand(s string) flow.Value {
	var out flow.Value
	inner := *r
	for inner.src, inner.at, inner.Scope = s, 0, r.Derived(0); ; {
		i := strings.IndexAny(s[inner.at:], "$%`^")
		if i < 0 || len(out.Text) > flow.MaxText/2 {
			return out.Plus(flow.Text(s[inner.at:]))
		}
		out = out.Plus(flow.Text(s[inner.at : inner.at+i]))
		inner.at += i + 1
		switch mark := s[inner.at-1]; {
		case mark == '`' || mark == '^':
			if inner.peek() == '$' {
				out, inner.at = out.Plus(flow.Text("$")), inner.at+1
			}
		case mark == '%':
			if name := inner.name(""); inner.peek() == '%' && name != "" {
				out, inner.at = out.Plus(r.Getenv(name).Shown()), inner.at+1
			} else {
				out = out.Plus(flow.Text("%" + name))
			}
		case inner.peek() == '(':
			inner.at++
			inner.depth += maxNesting / 8
			out = out.Plus(inner.block(')').Shown())
			inner.depth = r.depth
		default:
			braced := inner.peek() == '{'
			inner.at += btoi(braced)
			out = out.Plus(r.variable(strings.ToLower(inner.name(":"))))
			inner.at = min(len(s), inner.at+btoi(braced))
		}
	}
}
