package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// A Dialect is one host's spelling of an MCP server's entry. Each field names
// a key, and is empty where the host has none. Only the host's own keys are
// read, so that a decoy under another host's key is never shown as the command.
type Dialect struct {
	Nest string // the object that holds everything but Env

	Type  string
	Types []Spelling // the first for each transport is the one written
	// Untyped is the transport of a URL with no type. When it is empty, a URL
	// that ends in /sse means SSE and any other HTTP.
	Untyped extlock.Transport
	URLWins bool // over a command, where there is no type

	Command, Args, Env, Cwd string
	Argv                    bool   // Command is an array that includes the arguments
	PassEnv                 string // a list of variable names
	URLs                    []Spelling
	Headers                 string
	HeaderVars, BearerVar   string // headers, and a token, that name a variable
	Helper                  string // a shell command that prints headers
}

// A Spelling is a key or type name, with the transport that it implies, if any.
type Spelling struct {
	Name      string
	Transport extlock.Transport
}

// Common returns the dialect that most hosts start from.
func Common() Dialect {
	return Dialect{
		Type: "type", Command: "command", Args: "args", Env: "env", Cwd: "cwd", Headers: "headers",
		URLs: []Spelling{{Name: "url"}},
		Types: []Spelling{
			{"stdio", extlock.Stdio}, {"http", extlock.HTTP}, {"sse", extlock.SSE}, {"local", extlock.Stdio},
			{"streamable-http", extlock.HTTP}, {"streamable_http", extlock.HTTP}, {"streamableHttp", extlock.HTTP},
		},
	}
}

// Portable returns the dialect of a plugin, which any host may load.
func Portable() Dialect {
	d := Common()
	d.Types = append(d.Types, Spelling{"ws", extlock.WebSocket})
	d.URLs = []Spelling{{"httpUrl", extlock.HTTP}, {Name: "url"}}
	d.Helper, d.PassEnv, d.BearerVar = "headersHelper", "env_vars", "bearer_token_env_var"
	return d
}

// Servers reads a table of servers that stands at the given place in its
// file: an object, or an array of entries with a "name". An entry that cannot
// be read is one error, and the others are still returned.
func (d Dialect) Servers(v *conf.Value, at ...string) (parts []Part, errs []error) {
	return entries(v, "server", at, func(name string, entry *conf.Value) (Part, error) {
		def, err := d.Read(entry)
		return Part{Kind: extlock.MCP, Name: name, Item: name, Definition: def}, err
	})
}

func entries(v *conf.Value, noun string, at []string, read func(string, *conf.Value) (Part, error)) (parts []Part, errs []error) {
	if !v.Absent() && v.Type < conf.Array {
		return nil, []error{v.Errorf("expected a table of %ss", noun)}
	}
	taken := map[string]int{}
	add := func(name, step string, entry *conf.Value) {
		p, err := read(name, entry)
		switch {
		case name == "":
			errs = append(errs, entry.Errorf("a %s has no name", noun))
		case err != nil:
			errs = append(errs, fmt.Errorf("%w (%s %q)", err, noun, name))
		default:
			p.Item, p.Entry, p.Pointer = unique(taken, p.Item), entry, append(slices.Clip(at), step)
			parts = append(parts, p)
		}
	}
	for _, m := range v.Fields() {
		add(m.Key, m.Key, m.Value)
	}
	for i, entry := range v.List() {
		add(entry.Get("name").Str(), strconv.Itoa(i), entry)
	}
	return parts, errs
}

// unique returns item, with a suffix if it is taken.
func unique(taken map[string]int, item string) string {
	name := item
	for taken[name] > 0 {
		taken[item]++
		name = item + "~" + strconv.Itoa(taken[item])
	}
	taken[name] = 1
	return name
}

// Read returns the host's reading of one entry.
func (d Dialect) Read(entry *conf.Value) (*extlock.Definition, error) {
	if !entry.Is(conf.Object) {
		return nil, entry.Errorf("the entry is not an object")
	}
	r := reader{v: entry}
	def := &extlock.Definition{Raw: entry.JSON(), Env: r.table(d.Env)}
	if d.Nest != "" {
		r.v = entry.Get(d.Nest)
	}
	var url *Spelling
	for i, key := range d.URLs {
		if !r.get(key.Name).Absent() && (url == nil || r.get(url.Name).Str() == "") {
			url = &d.URLs[i]
		}
	}
	command := r.get(d.Command)
	hasCommand := command.Str() != "" || !command.Absent() && !command.Is(conf.String)
	wins := d.URLWins && url != nil && r.get(url.Name).Str() != ""
	name := r.text(d.Type)
	known := slices.IndexFunc(d.Types, func(s Spelling) bool { return strings.EqualFold(s.Name, name) })
	if known >= 0 {
		def.Transport = d.Types[known].Transport
	}
	switch {
	case r.err != nil:
		return nil, r.err
	case name != "" && known < 0:
		return nil, r.get(d.Type).Errorf("unknown %s %q", d.Type, name)
	case url != nil && (wins && url.Transport != "" || def.Transport == "" && (wins || !hasCommand)):
		def.Transport = cmp.Or(url.Transport, d.Untyped, extlock.HTTP)
		if url.Transport == "" && d.Untyped == "" && strings.HasSuffix(strings.TrimRight(r.text(url.Name), "/"), "/sse") {
			def.Transport = extlock.SSE
		}
	case def.Transport == "":
		def.Transport = extlock.Stdio
	}
	def.PassEnv = r.names(d.PassEnv)
	switch {
	case def.Transport == extlock.Stdio && hasCommand:
		d.local(&r, def)
	case def.Transport != extlock.Stdio && url != nil:
		d.remote(&r, def, url.Name)
	case name != "" && def.Transport != extlock.Stdio:
		return nil, entry.Errorf("the entry has type %q but no URL", name)
	default:
		return nil, entry.Errorf("the entry has no %q and no URL", d.Command)
	}
	if r.err != nil {
		return nil, r.err
	}
	return def, nil
}

func (d Dialect) local(r *reader, def *extlock.Definition) {
	def.Args, def.Cwd = r.list(d.Args), r.text(d.Cwd)
	switch command := r.get(d.Command); {
	case d.Argv && len(command.List()) > 0:
		argv := r.list(d.Command)
		if r.err == nil {
			def.Command, def.Args = argv[0], argv[1:]
		}
	case command.Get("path") != nil: // Zed's older form
		r.v = command
		def.Command, def.Args, def.Env = r.text("path"), r.list("args"), r.table("env")
	default:
		def.Command = r.text(d.Command)
	}
}

func (d Dialect) remote(r *reader, def *extlock.Definition, url string) {
	def.URL, def.Headers = r.text(url), r.table(d.Headers)
	if helper := r.text(d.Helper); helper != "" {
		def.Scripts = []string{helper}
	}
	if name := r.text(d.BearerVar); name != "" {
		def.PassEnv = append(def.PassEnv, name)
	}
	for _, m := range r.get(d.HeaderVars).Fields() {
		def.PassEnv = append(def.PassEnv, m.Value.Str())
	}
}

// A reader takes typed fields from an object, and keeps the first fault.
type reader struct {
	v   *conf.Value
	err error
}

func (r *reader) get(key string) *conf.Value {
	if key == "" {
		return nil
	}
	return r.v.Get(key)
}

func (r *reader) expect(ok bool, v *conf.Value, key, want string) {
	if !ok && !v.Absent() && r.err == nil {
		r.err = v.Errorf("%q must be %s", key, want)
	}
}

func (r *reader) text(key string) string {
	v := r.get(key)
	r.expect(v.Is(conf.String), v, key, "a string")
	return v.Str()
}

// list also accepts one string of words.
func (r *reader) list(key string) []string {
	v := r.get(key)
	if v.Is(conf.String) {
		return strings.Fields(v.Text)
	}
	r.expect(v.Is(conf.Array), v, key, "a list of strings")
	var list []string
	for _, item := range v.List() {
		r.expect(item.Type < conf.Array, item, key, "a list of strings")
		list = append(list, item.Text)
	}
	return list
}

// names reads variable names, each a string or an object with a "name".
func (r *reader) names(key string) []string {
	var list []string
	for _, item := range r.get(key).List() {
		list = append(list, cmp.Or(item.Str(), item.Get("name").Str()))
	}
	return list
}

func (r *reader) table(key string) map[string]string {
	v := r.get(key)
	r.expect(v.Is(conf.Object), v, key, "an object")
	if len(v.Fields()) == 0 {
		return nil
	}
	table := make(map[string]string, len(v.Members))
	for _, m := range v.Members {
		switch {
		case m.Value.Type >= conf.Array: // a reference to a secret store
			table[m.Key] = string(m.Value.JSON())
		case m.Value.Type != conf.Null:
			table[m.Key] = m.Value.Text
		}
	}
	return table
}
