package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/extlock/extlock/scanner/internal/command"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// words expands a command's words, with "$@" and arrays spread out.
func (r *reader) words(list []*syntax.Word) []flow.Value {
	out := make([]flow.Value, 0, len(list))
	for _, w := range list {
		if items, ok := r.spread(w); ok && r.Spend(64*len(items)) {
			out = append(out, items...)
			continue
		}
		v := r.word(w)
		if _, quoted := w.Parts[0].(*syntax.DblQuoted); !quoted && len(w.Parts) > 1 && len(out) == 0 && v.Known() && len(v.Text) < 1024 {
			for field := range strings.FieldsSeq(v.Text) { // as in curl${IFS}URL
				out = append(out, v.Retext(field))
			}
			continue
		}
		out = append(out, v)
	}
	return out
}

func (r *reader) spread(w *syntax.Word) ([]flow.Value, bool) {
	parts := w.Parts
	if quoted, ok := parts[0].(*syntax.DblQuoted); ok && len(parts) == 1 {
		parts = quoted.Parts
	}
	if len(parts) != 1 {
		return nil, false
	}
	p, ok := parts[0].(*syntax.ParamExp)
	if !ok || p.Param == nil {
		return nil, false
	}
	if p.Param.Value == "@" {
		return r.args, len(r.args) > 0
	}
	index, _ := p.Index.(*syntax.Word)
	items, ok := r.arrays[p.Param.Value]
	return items, ok && index != nil && index.Lit() == "@"
}

func (r *reader) word(w *syntax.Word) flow.Value {
	if w == nil {
		return flow.Value{}
	}
	return r.parts(w.Parts, "")
}

// document returns the text of a here-document.
func (r *reader) document(redirect *syntax.Redirect) flow.Value {
	if redirect.Hdoc == nil {
		return flow.Value{}
	}
	if redirect.Word.Lit() == "" {
		return flow.Text(redirect.Hdoc.Lit())
	}
	return r.parts(redirect.Hdoc.Parts, "$`\\\n")
}

// parts joins the parts of a word. Escapable lists what a backslash escapes
// there; empty means anything.
func (r *reader) parts(parts []syntax.WordPart, escapable string) flow.Value {
	if len(parts) == 1 {
		return r.part(parts[0], escapable)
	}
	var out flow.Value
	var text strings.Builder
	for _, part := range parts {
		v := r.part(part, escapable)
		if _, literal := part.(*syntax.Lit); literal || text.Len()+len(v.Text) <= flow.MaxText {
			text.WriteString(v.Text)
		}
		out = out.With(v)
	}
	return out.Retext(text.String())
}

func (r *reader) part(part syntax.WordPart, escapable string) flow.Value {
	switch p := part.(type) {
	case *syntax.Lit:
		return flow.Text(unquote(p.Value, escapable))
	case *syntax.SglQuoted:
		if p.Dollar {
			return command.Unescape(flow.Text(p.Value))
		}
		return flow.Text(p.Value)
	case *syntax.DblQuoted:
		return r.parts(p.Parts, "$`\\\"\n")
	case *syntax.ParamExp:
		return r.parameter(p)
	case *syntax.CmdSubst:
		return r.stmts(p.Stmts, r.input, true).Shown()
	case *syntax.ProcSubst:
		path := r.TempFile()
		r.Remember(path.Text, r.stmts(p.Stmts, flow.Value{}, true))
		return path
	}
	r.substitutions(part)
	return flow.Text(flow.Hole)
}

// substitutions reads the commands inside a construct that has no other effect.
func (r *reader) substitutions(n syntax.Node) {
	syntax.Walk(n, func(n syntax.Node) bool {
		sub, ok := n.(*syntax.CmdSubst)
		if ok {
			r.stmts(sub.Stmts, flow.Value{}, false)
		}
		return !ok
	})
}

func unquote(s, escapable string) string {
	if strings.IndexByte(s, '\\') < 0 {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (escapable == "" || strings.IndexByte(escapable, s[i+1]) >= 0) {
			if i++; s[i] == '\n' {
				continue
			}
		}
		out = append(out, s[i])
	}
	return string(out)
}

// position returns the number of a parameter such as $2, or else 0.
func position(name string) (n int) {
	if name != "" && name[0]-'0' < 10 { // a failure to convert allocates
		n, _ = strconv.Atoi(name)
	}
	return n
}

func (r *reader) parameter(p *syntax.ParamExp) flow.Value {
	if p.Param == nil || p.Length {
		return flow.Text(flow.Hole)
	}
	name := p.Param.Value
	v, set := r.vars[name]
	v = r.Use(v)
	if !set {
		switch n := position(name); {
		case name == "_":
			v = r.hole.Shown()
		case name == "*" || name == "@":
			v = flow.Join(r.args, " ").Shown()
		case n >= 1 && n <= len(r.args):
			v, set = r.args[n-1], true
		case name == "home": // which is not HOME
			v = flow.Text("${folder}")
		default:
			if v = r.Getenv(name).Shown(); v.Opaque() {
				v = v.With(r.hole)
			}
		}
	}
	switch {
	case p.Exp != nil:
		operand := r.word(p.Exp.Word)
		switch p.Exp.Op {
		case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
			if !set && v.Opaque() && operand.Text != "" {
				return operand.With(v)
			}
		case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
			return operand
		default:
			return v.Origin().Shown()
		}
	case p.Repl != nil:
		from, to := r.word(p.Repl.Orig), r.word(p.Repl.With)
		if !v.Known() || !from.Known() || len(to.Text) > len(from.Text) {
			return v.Origin().With(to).Shown()
		}
		return v.Retext(strings.ReplaceAll(v.Text, from.Text, to.Text))
	case p.Slice != nil:
		return v.Origin().Shown()
	case p.Excl && v.Known():
		return r.Getenv(v.Text).Shown().With(v)
	}
	return v
}
