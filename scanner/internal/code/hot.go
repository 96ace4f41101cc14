package code

import (
	"slices"
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/keyword"
)

// hot reports whether a function names a source, a sink, or something of the
// bundle's that leads to one. Most do not, and need no reading.
func (r *reader) hot(f *function) bool {
	if f.judged || f.tool {
		return !f.cold
	}
	f.judged = true
	if r.nesting++; r.nesting < maxNesting/2 {
		f.cold = !r.names(f, f.params) && !r.names(f, f.body)
	}
	r.nesting--
	return !f.cold
}

var mayEmbed = keyword.Prefilter("exec,eval,system,open(,read,import,require,env[,env.,environ,getenv,fetch")

func (r *reader) names(f *function, in span) bool {
	u := f.unit
	if !r.Spend(in.to - in.from) {
		return false
	}
	for i := in.from; i < in.to; i++ {
		switch t := &u.tokens[i]; t.kind {
		case name:
			if r.leadsOn(f, i) {
				return true
			}
		case backtick:
			return true
		case literal, raw, template:
			if word := u.spelt(i); t.kind == template && strings.IndexByte(word, '(') >= 0 && mayEmbed(word) || interesting(word) {
				return true
			}
		case closer:
			if t.char == ']' && u.tokens[i+1].char == '(' { // a call by a computed name
				return true
			}
		}
	}
	return false
}

func interesting(text string) bool { return len(text) < 200 && flow.Interest(text) > 1 }

func (u *unit) spelt(i int) string { return u.src[u.tokens[i].from:u.tokens[i].to] }

// leadsOn judges the name at token i of a function.
func (r *reader) leadsOn(f *function, i int) bool {
	u := f.unit
	word, next := u.spelt(i), &u.tokens[i+1]
	if (word == "import" || word == "from") && u.lang == flow.Python && next.kind == name {
		if !u.tokens[i].first && u.tokens[i-1].kind == name { // the second word of "from a import b"
			return false
		}
		m := r.module(u.spelt(i + 1))
		return isHTTP(m.root) || isProcess(m.root) || r.load(&m) != nil
	}
	// The name counts even where the bundle defines it too: a field called env does not hide process.env.
	if word == "env" || word == "ENV" || word == "$" || word == "bcc" || word == "Bcc" || u.matters(word, next.char == '(') {
		return true
	}
	var v *value
	if i == 0 || u.tokens[i-1].char != '.' {
		v = f.scope.find(word)
	} else if v = f.self.get(word); v == nil && i > 1 && u.tokens[i-2].kind == name {
		v = r.load(f.scope.find(u.spelt(i - 2))).get(word)
	}
	if v == nil {
		return false
	}
	if v.Taint != 0 || isHTTP(v.root) || interesting(v.Text) {
		return true
	}
	switch o := v.obj; {
	case o == nil:
	case o.added.Taint != 0:
		return true
	case o.fn != nil:
		return r.hot(o.fn)
	case o.class:
		return slices.ContainsFunc(o.fields, func(v *value) bool { return r.Spend(1) && v.function() != nil && r.hot(v.function()) })
	case o.module != "" && next.char != '.' && r.load(v) != nil:
		return true
	}
	return u.matters(v.member, true)
}

// matters reports whether a library's name is a source or a sink, or may be one.
func (u *unit) matters(word string, called bool) bool {
	act, key := lookup(word)
	switch act {
	case requires, reflects, getsVariable, setsVariable, listsEnvironment, givesHome, givesMachine, givesClipboard,
		decodes, decodesHex, decrypts, fromCodes, defines:
	default:
		if act < evaluates {
			return false
		}
	}
	if called || u.lang != flow.Python && u.lang != flow.JavaScript { // elsewhere a call needs no brackets
		return true
	}
	switch key { // as the names of variables
	case "var", "vars", "node", "script", "worker", "command", "head", "stream", "got", "patch", "new", "start", "end", "lookup",
		"pipeline", "request", "tool", "home", "hostname":
		return false
	}
	return true
}

// nameAPlace reports whether the arguments could make the reading or writing
// of a file matter.
func (a *arguments) nameAPlace() bool {
	for i := range a.list {
		if a.list[i].namesAPlace(2) {
			return true
		}
	}
	return a.named != nil && (&value{obj: a.named}).namesAPlace(3)
}

func (v *value) namesAPlace(depth int) bool {
	if len(v.Text) > 200 || flow.HasPrefix(v.Text, "~", "/", ".") || interesting(v.Text) || v.root != "" && v.root != "pathlib" {
		return true
	}
	o := v.obj
	if o == nil || o.class || depth == 0 {
		return false
	}
	for i := range o.items[:min(len(o.items), 16)] {
		if o.items[i].namesAPlace(depth - 1) {
			return true
		}
	}
	return o.fn != nil || o.path != nil ||
		slices.ContainsFunc(o.fields[:min(len(o.fields), 16)], func(v *value) bool { return v.namesAPlace(depth - 1) })
}
