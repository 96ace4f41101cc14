package host

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// ServerEntry returns def as the file that key names spells it, and its place
// in that file; an array index one past the end means a new item. Variables
// in def, written ${NAME}, ${NAME:-default} or ${env:NAME}, are put in the
// host's syntax and never expanded. Raw is not used.
func (m *Machine) ServerEntry(key extlock.Key, def extlock.Definition) (pointer []string, entry json.RawMessage, err error) {
	v, done := m.view()
	defer done()
	scope := extlock.User
	if key.Root == "project" {
		scope = extlock.Project
	}
	place, src, err := v.locate(key, scope)
	if err != nil {
		return nil, nil, err
	}
	if key.Kind != extlock.MCP || src.kind != extlock.MCP || !place.Installable {
		return nil, nil, fmt.Errorf("%s is not in a file that a server can be added to", key)
	}
	delete(v.docs, docKey{src.abs, src.syntax}) // the caller may have added another since
	doc, err := v.parse(src.abs, src.syntax)
	if err != nil {
		return nil, nil, fileError(src.abs, err)
	}
	t := src.table
	value, err := t.write(key.Item, def)
	if err != nil {
		return nil, nil, fmt.Errorf("%s cannot express server %q: %w", src.by.id, key.Item, err)
	}
	existing, at := t.find(doc)
	step := key.Item
	items := existing.List()
	if existing.Is(conf.Array) || existing.Absent() && t.list {
		i := slices.IndexFunc(items, func(e *conf.Value) bool { return e.Get("name").Str() == key.Item })
		if i < 0 {
			i = len(items)
		}
		step, value = strconv.Itoa(i), value.With("name", conf.NewString(key.Item))
	}
	return append(slices.Clip(at), step), value.JSON(), nil
}

var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(?:env:)?([A-Za-z_]\w*)(:-[^}]*)?\}`)
})

// whole returns the name of the variable that is all of s, or "".
func whole(s string) string {
	if m := reference().FindStringSubmatch(s); m != nil && m[0] == s && m[2] == "" {
		return m[1]
	}
	return ""
}

// A writer builds an entry, and keeps the first thing that the host lacks.
type writer struct {
	table
	entry *conf.Value
	err   error
}

func (w *writer) lacks(format string, args ...any) {
	w.err = cmp.Or(w.err, fmt.Errorf(format, args...))
}

func (w *writer) text(s string) *conf.Value {
	return conf.NewString(reference().ReplaceAllStringFunc(s, func(ref string) string {
		m := reference().FindStringSubmatch(ref)
		switch {
		case w.variable == "":
			w.lacks("it does not expand variables there, and %s would have to be written out", m[1])
			return ref
		case m[2] != "" && !w.defaults:
			w.lacks("it has no default values for variables such as %s", m[1])
		}
		return fmt.Sprintf(w.variable, m[1]+m[2])
	}))
}

func (w *writer) set(key, what string, v *conf.Value) {
	if v.Text == "" && len(v.Items)+len(v.Members) == 0 {
		return
	}
	if key == "" {
		w.lacks("it has no setting for %s", what)
	}
	w.entry = w.entry.With(key, v)
}

func (w *writer) words(list ...string) *conf.Value {
	v := conf.NewArray()
	for _, s := range list {
		v.Items = append(v.Items, w.text(s))
	}
	return v
}

func (t table) write(name string, def extlock.Definition) (*conf.Value, error) {
	w := writer{table: t, entry: conf.NewObject()}
	if def.Transport == "" && def.URL == "" {
		def.Transport = extlock.Stdio
	}
	transport := cmp.Or(def.Transport, extlock.HTTP)
	if i := slices.IndexFunc(t.Types, func(s manifest.Spelling) bool { return s.Transport == transport }); i >= 0 && t.Type != "" {
		if !t.terse || transport == extlock.SSE {
			w.set(t.Type, "", conf.NewString(t.Types[i].Name))
		}
	}
	switch {
	case transport == extlock.Stdio && def.Command == "", transport != extlock.Stdio && def.URL == "":
		return nil, errors.New("the definition has no command or URL")
	case transport == extlock.Stdio:
		w.local(def)
	default:
		w.remote(def)
	}
	if t.Nest != "" {
		w.entry = conf.NewObject(conf.Member{Key: t.Nest, Value: w.entry})
	}
	if transport == extlock.Stdio {
		w.environment(def)
	}
	if t.fields != nil {
		w.entry = conf.NewObject(append(t.fields(name), w.entry.Members...)...)
	}
	if back, err := t.Read(w.entry); err != nil || back.Transport != transport || t.stdioOnly && transport != extlock.Stdio {
		w.lacks("it has no way to state the %s transport", transport)
	}
	return w.entry, w.err
}

func (w *writer) local(def extlock.Definition) {
	if w.Argv {
		w.set(w.Command, "", w.words(append([]string{def.Command}, def.Args...)...))
	} else {
		w.set(w.Command, "", w.text(def.Command))
		w.set(w.Args, "arguments", w.words(def.Args...))
	}
	w.set(w.Cwd, "a working folder", w.text(def.Cwd))
}

func (w *writer) environment(def extlock.Definition) {
	all := map[string]string{}
	for _, name := range def.PassEnv {
		all[name] = "${" + name + "}"
	}
	maps.Copy(all, def.Env)
	env, pass := conf.NewObject(), []string(nil)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if w.PassEnv != "" && whole(all[name]) == name {
			pass = append(pass, name)
		} else {
			env = env.With(name, w.text(all[name]))
		}
	}
	w.set(w.Env, "variables", env)
	w.set(w.PassEnv, "", conf.NewArray(pass...))
}

func (w *writer) remote(def extlock.Definition) {
	plain := slices.IndexFunc(w.URLs, func(s manifest.Spelling) bool { return s.Transport == "" })
	w.set(w.URLs[plain].Name, "", w.text(def.URL))
	headers, byName := conf.NewObject(), conf.NewObject()
	for _, name := range slices.Sorted(maps.Keys(def.Headers)) {
		value := def.Headers[name]
		token, bearer := strings.CutPrefix(value, "Bearer ")
		switch {
		case w.BearerVar != "" && bearer && strings.EqualFold(name, "Authorization") && whole(token) != "":
			w.set(w.BearerVar, "", conf.NewString(whole(token)))
		case w.HeaderVars != "" && whole(value) != "":
			byName = byName.With(name, conf.NewString(whole(value)))
		default:
			headers = headers.With(name, w.text(value))
		}
	}
	w.set(w.Headers, "headers", headers)
	w.set(w.HeaderVars, "", byName)
	w.set(w.Helper, "a command that computes headers", conf.NewString(strings.Join(def.Scripts, "\n")))
}
