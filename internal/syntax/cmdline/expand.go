package cmdline

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unknown marks a word in which an expansion stands as written, since only
// running the script would give its value. No real argument can hold this byte.
const unknown = "\x00"

// hidden stands for the $ of a variable that a host expands and no shell could.
const hidden = "\ue000"

func plain(word string) string { return strings.ReplaceAll(word, unknown, "") }

func plainAll(words []string) []string {
	out := slices.Clone(words)
	for i := range out {
		out[i] = plain(out[i])
	}
	return out
}

func plainMap(vars map[string]string) map[string]string {
	for name, value := range vars {
		vars[name] = plain(value)
	}
	return vars
}

// hideHostVariables lets a line with ${user_config.key} or ${/} parse.
func hideHostVariables(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "${user_config.", hidden+"{user_config."), "${/}", hidden+"{/}")
}

// A wordBuilder gathers the fields that one word expands to.
type wordBuilder struct {
	done  []string
	field []byte
	open  bool
}

func (b *wordBuilder) add(s string) {
	b.field, b.open = append(b.field, strings.ReplaceAll(s, hidden, "$")...), true
}

func (b *wordBuilder) end() {
	if b.open {
		b.done, b.field, b.open = append(b.done, string(b.field)), b.field[:0], false
	}
}

// value adds the result of an expansion, which is split at spaces unless it is quoted.
func (b *wordBuilder) value(s string, quoted bool) {
	if quoted || strings.Contains(s, unknown) {
		b.add(s)
		return
	}
	for s != "" {
		n := strings.IndexAny(s, " \t\n")
		if n < 0 {
			b.add(s)
			return
		}
		if n > 0 {
			b.add(s[:n])
		}
		b.end()
		s = s[n+1:]
	}
}

// words expands the words of a command.
func (w *walker) words(words []*syntax.Word) []string {
	var b wordBuilder
	for _, word := range words {
		split := *word
		syntax.SplitBraces(&split)
		for _, parts := range w.braces(split.Parts) {
			w.parts(&b, parts, false, true)
			b.end()
		}
	}
	return b.done
}

// braces multiplies out {a,b}. Of a sequence it keeps the two ends.
func (w *walker) braces(parts []syntax.WordPart) (out [][]syntax.WordPart) {
	for i, part := range parts {
		if brace, ok := part.(*syntax.BraceExp); ok {
			w.complex = true
			for _, e := range brace.Elems {
				if w.spend(16 * len(parts)) {
					out = append(out, w.braces(slices.Concat(parts[:i], e.Parts, parts[i+1:]))...)
				}
			}
			return out
		}
	}
	return [][]syntax.WordPart{parts}
}

// word expands where nothing is split: in an assignment or a redirection.
func (w *walker) word(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	var b wordBuilder
	w.parts(&b, word.Parts, false, false)
	b.end()
	return strings.Join(b.done, " ")
}

// document returns the text of a here-document.
func (w *walker) document(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	if name := r.Word.Lit(); name == "" || strings.Contains(name, `\`) { // a quoted delimiter
		return strings.ReplaceAll(r.Hdoc.Lit(), hidden, "$")
	}
	var b wordBuilder
	for _, part := range r.Hdoc.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			b.add(unescape(lit.Value, "$`\\"))
		} else {
			w.parts(&b, []syntax.WordPart{part}, true, false)
		}
	}
	b.end()
	return strings.Join(b.done, " ")
}

func (w *walker) parts(b *wordBuilder, parts []syntax.WordPart, quoted, split bool) {
	for i, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			text := p.Value
			if quoted {
				b.add(unescape(text, "$`\\\""))
				break
			}
			w.complex = w.complex || strings.ContainsAny(text, "*~")
			if i == 0 && (text == "~" && len(parts) == 1 || strings.HasPrefix(text, "~/")) {
				b.add(w.home())
				text = text[1:]
			}
			if len(text) < 3 || text[1:3] != `:\` { // in C:\tools the backslashes are meant
				text = unescape(text, "")
			}
			b.add(text)
		case *syntax.SglQuoted:
			if p.Dollar {
				b.add(dollarQuoted(p.Value))
			} else {
				b.add(p.Value)
			}
		case *syntax.DblQuoted:
			w.parts(b, p.Parts, true, split)
			if len(p.Parts) == 0 {
				b.add("")
			}
		default:
			w.complex = true
			for i, value := range w.expansion(part) {
				if i > 0 {
					b.end()
				}
				if w.spend(len(value)) {
					b.value(value, quoted || !split)
				}
			}
		}
	}
}

func (w *walker) home() string {
	if home, ok := w.variable("HOME"); ok {
		return at(home, 0)
	}
	return "~"
}

func (w *walker) written(n syntax.Node) []string {
	start, end := int(n.Pos().Offset()), int(n.End().Offset())
	return []string{unknown + w.text[min(start, end, len(w.text)):min(end, len(w.text))]}
}

func (w *walker) expansion(part syntax.WordPart) []string {
	switch p := part.(type) {
	case *syntax.ParamExp:
		if values, ok := w.parameter(p); ok {
			return values
		}
	case *syntax.CmdSubst:
		if out := w.subshell(func() stream { return w.list(p.Stmts, stream{}) }); out.known {
			return []string{strings.TrimRight(out.text, "\n")}
		}
	case *syntax.ProcSubst:
		w.yielded = w.subshell(func() stream { return w.list(p.Stmts, stream{}) })
	default:
		w.substitutions(p)
	}
	return w.written(part)
}

// substitutions walks the commands inside something whose own value is not followed.
func (w *walker) substitutions(n syntax.Node) {
	syntax.Walk(n, func(n syntax.Node) bool {
		s, ok := n.(*syntax.Stmt)
		if ok {
			w.subshell(func() stream { return w.stmt(s, stream{}) })
		}
		return !ok && w.spend(0)
	})
}

// substituted returns what word yields, if it is the <(...) that was expanded last and the script is to run now.
func (w *walker) substituted(word *syntax.Word) (stream, bool) {
	p, ok := word.Parts[0].(*syntax.ProcSubst)
	return w.yielded, ok && p.Op == syntax.CmdIn && w.lookup != nil
}

func (w *walker) variable(name string) ([]string, bool) {
	if values, ok := w.vars[name]; ok {
		return values, true
	}
	if n, err := strconv.Atoi(name); err == nil {
		return []string{at(w.args, n)}, w.args != nil
	}
	switch {
	case name == "@" || name == "*":
		return from(w.args, 1), w.args != nil
	case w.lookup == nil:
		return nil, false
	case name == "PWD":
		return []string{w.dir}, true
	case name == "OLDPWD":
		return []string{w.previous}, true
	}
	value, ok := w.lookup(name)
	return []string{value}, ok
}

func (w *walker) parameter(p *syntax.ParamExp) ([]string, bool) {
	if p.Param == nil || p.Excl || p.Length || p.Slice != nil || p.Repl != nil {
		w.substitutions(p)
		return nil, false
	}
	values, known := w.variable(p.Param.Value)
	index := "0"
	if word, ok := p.Index.(*syntax.Word); ok {
		index = w.word(word)
	}
	if n, err := strconv.Atoi(index); err == nil && !among("@ *", p.Param.Value) {
		values = []string{at(values, n)}
	}
	if p.Exp == nil {
		return values, known
	}
	value, operand := at(values, 0), w.word(p.Exp.Word)
	switch p.Exp.Op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if value != "" || !known && w.lookup == nil {
			return values, known
		}
		if p.Exp.Op == syntax.AssignUnset || p.Exp.Op == syntax.AssignUnsetOrNull {
			w.vars[p.Param.Value] = []string{operand}
		}
		return []string{operand}, true
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return values, known
	case syntax.RemSmallSuffix, syntax.RemLargePrefix:
		known = known && !strings.Contains(value, unknown)
		switch i := strings.LastIndexByte(value, '/'); {
		case p.Exp.Op == syntax.RemLargePrefix && operand == "*/":
			return []string{value[i+1:]}, known
		case p.Exp.Op == syntax.RemSmallSuffix && operand == "/*" && i >= 0:
			return []string{value[:i]}, known
		case p.Exp.Op == syntax.RemSmallSuffix && !strings.ContainsAny(operand, "*?["):
			return []string{strings.TrimSuffix(value, operand)}, known
		}
	}
	return nil, false
}

// unescape drops the backslash before a character in set, or before any if set is empty.
func unescape(s, set string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (set == "" || strings.IndexByte(set, s[i+1]) >= 0) {
			i++
		}
		b.WriteByte(s[i])
	}
	return b.String()
}
