package manifest

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// A Part is something that a plugin, skill or settings file declares.
type Part struct {
	Kind extlock.Kind
	Name string
	// Path is the part's folder or file, or the file that declares it. It is
	// empty for what a marketplace entry declares inline.
	Path       string
	Item       string // for a server or hook, as in [extlock.Key]
	Definition *extlock.Definition
	Pointer    []string    // object keys and array indexes that lead to Entry
	Entry      *conf.Value // a server or hook as its file has it
}

// Parts returns a plugin's skills, servers, hooks, commands and subagents.
// Hosts choose differently among a folder's manifests, so all are read.
func Parts(fsys fs.FS) ([]Part, []extlock.Problem) { return PartsWith(fsys, nil) }

// PartsWith is [Parts] for a plugin whose marketplace entry is known. The
// entry counts as one more manifest.
func PartsWith(fsys fs.FS, entry *conf.Value) ([]Part, []extlock.Problem) {
	c := collector{fsys: fsys, seen: map[[2]string]bool{}}
	entries, err := fs.ReadDir(fsys, ".")
	c.fail(".", err)
	if file := SkillFile(entries); file != "" {
		c.skill(".", file)
	}
	_, err = parseFile(fsys, "plugin.json", conf.JSONC) // broken, it would not count as a manifest
	c.fail("plugin.json", err)
	if !ChoosesSkills(entry) {
		c.skills("skills")
	}
	c.prompts("commands")
	c.prompts("agents")
	for _, t := range tables() {
		for _, file := range t.files {
			c.file(t, file)
		}
	}
	for _, d := range append(manifests(fsys, ".", entries), document{value: entry}) {
		c.fail(d.path, d.err)
		c.manifest(d)
	}
	slices.SortStableFunc(c.parts, func(a, b Part) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Item, b.Item))
	})
	return c.parts, c.problems
}

// Inline returns what a marketplace entry makes its plugin run, which is
// fingerprinted with the plugin's files, or nil.
func Inline(entry *conf.Value) *extlock.Definition {
	var members []conf.Member
	for _, t := range tables() {
		if v := entry.Get(t.field); !v.Absent() {
			members = append(members, conf.Member{Key: t.field, Value: v})
		}
	}
	if members == nil {
		return nil
	}
	return &extlock.Definition{Raw: conf.NewObject(members...).JSON()}
}

// A table is a list of things that a plugin runs. It stands in a manifest's
// field, in a file that the field names, or in a file at a usual place.
type table struct {
	field string
	files []string
	read  func(v *conf.Value, at ...string) ([]Part, []error)
}

func tables() []table {
	return []table{
		{"hooks", []string{"hooks/hooks.json", "hooks.json"}, Hooks},
		{"lspServers", []string{".lsp.json"}, commands("lsp")},
		{"mcpServers", []string{".mcp.json", "mcp.json"}, Portable().Servers},
		{"monitors", []string{"monitors/monitors.json"}, commands("monitor")},
	}
}

type collector struct {
	fsys     fs.FS
	seen     map[[2]string]bool
	parts    []Part
	problems []extlock.Problem
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (c *collector) fail(file string, err error) {
	if err == nil || missing(err) {
		return
	}
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		err = pe.Err
	}
	if p := (extlock.Problem{Path: file, Message: err.Error()}); !slices.Contains(c.problems, p) {
		c.problems = append(c.problems, p)
	}
}

// first reports whether name is being read as what for the first time.
func (c *collector) first(what, name string) bool {
	seen := c.seen[[2]string{what, name}]
	c.seen[[2]string{what, name}] = true
	return !seen
}

func (c *collector) add(file string, parts []Part, errs []error) {
	for _, p := range parts {
		p.Path = file
		for base, n := p.Item, 2; !c.first(string(p.Kind)+"#"+p.Item, file); n++ {
			p.Item = base + "~" + strconv.Itoa(n)
		}
		c.parts = append(c.parts, p)
	}
	for _, err := range errs {
		c.fail(file, err)
	}
}

// local returns the path inside the plugin that a manifest names.
func (c *collector) local(d document, v *conf.Value) (string, bool) {
	name := path.Clean(strings.TrimPrefix(strings.ReplaceAll(v.Text, `\`, "/"), "${CLAUDE_PLUGIN_ROOT}/"))
	if !fs.ValidPath(name) {
		c.fail(d.path, v.Errorf("the path %q leaves the plugin, so what it names was not checked", v.Text))
		return "", false
	}
	return name, true
}

// each visits a field's value, or each item if it is an array.
func each(v *conf.Value, field string, visit func(v *conf.Value, at ...string)) {
	if !v.Is(conf.Array) {
		visit(v, field)
	}
	for i, item := range v.List() {
		visit(item, field, strconv.Itoa(i))
	}
}

func (c *collector) manifest(d document) {
	if d.path == "manifest.json" {
		if config := d.value.Get("server", "mcp_config"); config != nil {
			name := cmp.Or(Name(d.value.Get("name")), "server")
			def, err := Portable().Read(config)
			c.fail(d.path, err)
			if err == nil {
				c.add(d.path, []Part{{extlock.MCP, name, "", name, def, []string{"server", "mcp_config"}, config}}, nil)
			}
		}
		return
	}
	for _, field := range []string{"skills", "commands", "agents"} {
		each(d.value.Get(field), field, func(v *conf.Value, _ ...string) {
			if !v.Is(conf.String) {
				return
			}
			switch name, ok := c.local(d, v); {
			case ok && field == "skills":
				c.skills(name)
			case ok:
				c.prompts(name)
			}
		})
	}
	for _, t := range tables() {
		each(d.value.Get(t.field), t.field, func(v *conf.Value, at ...string) {
			switch {
			case v.Is(conf.String):
				if name, ok := c.local(d, v); ok && !strings.HasSuffix(name, ".mcpb") && !strings.HasSuffix(name, ".dxt") {
					c.file(t, name)
				}
			case t.field == "monitors" && len(at) > 1:
				c.table(t, d.path, &conf.Value{Type: conf.Array, Items: []*conf.Value{v}})
			case d.path != "openclaw.plugin.json" || t.field != "hooks":
				c.table(t, d.path, v, at...)
			}
		})
	}
}

func (c *collector) file(t table, name string) {
	if in, err := fs.Stat(c.fsys, name); !c.first(t.field, name) || err == nil && in.IsDir() {
		return
	}
	v, err := parseFile(c.fsys, name, conf.JSONC)
	c.fail(name, err)
	c.table(t, name, v)
	if modules := v.Get("modules"); t.field == "hooks" && !modules.Absent() {
		c.add(name,
			[]Part{{extlock.Hook, "modules", "", "modules", &extlock.Definition{Raw: modules.JSON()}, []string{"modules"}, modules}}, nil)
	}
}

// table reads v, which may or may not wrap its entries in the field's name.
func (c *collector) table(t table, file string, v *conf.Value, at ...string) {
	wrapper := t.field
	if t.field == "mcpServers" && v.Get(wrapper) == nil && v.Get("servers").First("command", "url") == nil {
		wrapper = "servers"
	}
	if inner := v.Get(wrapper); inner != nil {
		v, at = inner, append(slices.Clip(at), wrapper)
	} else {
		v = Unwrapped(v)
	}
	parts, errs := t.read(v, at...)
	c.add(file, parts, errs)
}

// Unwrapped returns the top level of a file as a table of entries, without
// the notes, such as "$schema", that may stand beside them.
func Unwrapped(v *conf.Value) *conf.Value {
	if !v.Is(conf.Object) {
		return v
	}
	return conf.NewObject(slices.DeleteFunc(slices.Clone(v.Members), func(m conf.Member) bool {
		return m.Value.Type < conf.Array || m.Key == "modules" && m.Value.Is(conf.Array)
	})...)
}

// walk is the package's walk, from a folder that may be absent or a FIFO.
func (c *collector) walk(dir string, visit func(string, []fs.DirEntry)) {
	in, err := fs.Stat(c.fsys, dir)
	c.fail(dir, err)
	if err != nil || !in.IsDir() {
		return
	}
	// A link on the way to dir may lead to far more than the plugin.
	budget := (extlock.Limits{}).OrDefault().Entries
	walk(c.fsys, dir, func(dir string, entries []fs.DirEntry) bool {
		budget -= len(entries)
		if budget >= 0 {
			visit(dir, entries)
		}
		return budget >= 0
	})
	if budget < 0 {
		c.fail(dir, errors.New("has more entries than a bundle may, and the rest were not read"))
	}
}

func (c *collector) skills(top string) {
	if strings.EqualFold(path.Base(top), "SKILL.md") {
		top = path.Dir(top)
	}
	c.walk(top, func(dir string, entries []fs.DirEntry) {
		if file := SkillFile(entries); file != "" {
			c.skill(dir, file)
			return
		}
		for _, e := range entries { // a linked skill loads, but is not searched further
			name := path.Join(dir, e.Name())
			if e.Type()&fs.ModeSymlink != 0 {
				if in, err := fs.Stat(c.fsys, name); err == nil && in.IsDir() {
					inner, _ := fs.ReadDir(c.fsys, name)
					if file := SkillFile(inner); file != "" {
						c.skill(name, file)
					}
				}
			}
		}
	})
}

func (c *collector) skill(dir, file string) {
	if c.first("skill", dir) {
		front := c.markdown(path.Join(dir, file))
		c.parts = append(c.parts, Part{Kind: extlock.Skill, Name: cmp.Or(Name(front.Get("name")), path.Base(dir)), Path: dir})
	}
}

func (c *collector) prompts(top string) {
	add := func(file string) {
		ext := path.Ext(file)
		if ext != ".md" && ext != ".toml" || !c.first("prompt", file) {
			return
		}
		c.markdown(file)
		c.parts = append(c.parts, Part{Kind: extlock.Prompt, Name: PromptName(path.Base(file)), Path: file})
	}
	if in, err := fs.Stat(c.fsys, top); err == nil && !in.IsDir() {
		add(top)
	}
	c.walk(top, func(dir string, entries []fs.DirEntry) {
		for _, e := range entries {
			if !e.IsDir() {
				add(path.Join(dir, e.Name()))
			}
		}
	})
}

// PromptName returns the name of the command or subagent in a file, given the
// file's path below its folder.
func PromptName(file string) string {
	name := strings.TrimSuffix(file, path.Ext(file))
	name = strings.TrimSuffix(strings.TrimSuffix(name, ".agent"), ".prompt")
	return cmp.Or(strings.ReplaceAll(name, "/", ":"), file)
}

// markdown adds what a file's front matter declares, and returns the front matter.
func (c *collector) markdown(file string) *conf.Value {
	data, err := readFile(c.fsys, file)
	c.fail(file, err)
	front := FrontMatter(data)
	parts, errs := Declared(front)
	c.add(file, parts, errs)
	return front
}

// Declared returns the servers and hooks in the front matter of a skill or
// subagent, or in a subagent's TOML.
func Declared(front *conf.Value) (parts []Part, errs []error) {
	if hooks := front.Get("hooks"); hooks.Is(conf.Object) {
		parts, errs = Hooks(Unwrapped(hooks), "hooks")
	}
	taken := map[string]int{}
	for _, field := range []string{"mcpServers", "mcp_servers", "mcp-servers"} {
		if front.Get(field) == nil {
			continue
		}
		each(front.Get(field), field, func(v *conf.Value, at ...string) {
			if !v.Is(conf.Object) {
				return // a string names a server that is defined elsewhere
			}
			more, failed := Portable().Servers(Unwrapped(v), at...)
			for _, p := range more {
				p.Item = unique(taken, p.Item)
				parts = append(parts, p)
			}
			errs = append(errs, failed...)
		})
	}
	return parts, errs
}
