package host

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/text"
)

// An openAgent is one coding CLI that the OpenAgents daemon runs.
type openAgent struct {
	*conf.Value
	name, cli string
	dir       keyedPath
	skills    *source
}

const openAgentsName = "openagents-workspace"

func openAgents() host {
	return host{
		id:      "openagents",
		project: func(b *builder, p keyedPath) { b.skills(p.join(".agent/skills"), 1, 0, byFolder|anyMarkdown) },
		user: func(b *builder) {
			state := root("openagents", b.home().join(".openagents").abs)
			file := state.join("daemon.yaml")
			b.detect(file)
			doc := b.openAgentsSettings(file)
			var all []openAgent
			for _, entry := range doc.Get("agents").List() {
				if entry.Get("name").Scalar() != "" {
					all = append(all, b.openAgent(state, entry))
				}
			}
			b.choose = func(name string, kind extlock.Kind, scope extlock.Scope) (*source, error) {
				return b.openAgentsTarget(all, name, kind, scope)
			}
			temporary := b.servers(state.join("mcp-configs"), mcpServers(conf.JSON, ""), 0, hostOnly).each(1, ".json")
			b.writes(temporary.keyedPath, nil)
			temporary.amend = func(f *found) {
				f.Generated = slices.ContainsFunc(all, func(a openAgent) bool { return a.ownsServer(f, doc) })
			}
			if !b.present {
				return
			}
			if len(doc.Get("networks").List()) > 0 {
				b.installsItself(file, extlock.Medium,
					"any member of a joined workspace can make OpenAgents install a skill, and no setting stops it; "+
						"start the daemon with extlock guard, or disconnect the agent from its network")
			}
			b.credentials(file, conf.YAML)
			b.notice(state, func() {
				for _, e := range b.list(state.join("env")) {
					b.checkMode(state.join("env/" + e.Name()))
				}
				b.openAgentsRuntimes(state)
			})
		},
	}
}

// openAgentsSettings reads daemon.yaml. The daemon's own parser takes the rest
// of a line as the value, so it writes files that are not YAML; those lines
// are quoted here.
func (b *builder) openAgentsSettings(file keyedPath) *conf.Value {
	if doc, err := b.parse(file.abs, conf.YAML); err == nil {
		return doc
	}
	data, _ := text.ReadFile(file.abs, b.env.Limits)
	var quoted strings.Builder
	for line := range strings.Lines(string(data)) {
		key, value, _ := strings.Cut(line, ": ")
		if value = strings.TrimSpace(value); value != "" && !strings.ContainsAny(value[:1], `"'[{`) {
			line = key + ": " + string(conf.NewString(value).JSON()) + "\n"
		}
		quoted.WriteString(line)
	}
	if doc, err := conf.Parse([]byte(quoted.String()), conf.YAML); err == nil && doc.Get("agents").Is(conf.Array) {
		b.docs[docKey{file.abs, conf.YAML}] = result[*conf.Value]{value: doc}
	}
	return b.settings(file, conf.YAML)
}

// openAgent declares what the wrapped CLI loads in an agent's working folder.
func (b *builder) openAgent(state keyedPath, entry *conf.Value) openAgent {
	a := openAgent{Value: entry, name: entry.Get("name").Scalar(), cli: entry.Get("type").Str()}
	dir := cmp.Or(b.resolve(b.env.Home, entry.Get("path").Str()), state.join("workspaces/"+plain(a.name)).abs)
	a.dir = root("openagents@"+plain(a.name), dir)
	a.dir.work = dir

	start := len(b.sources)
	a.skills = b.wrappedCLI(a.cli, a.dir)
	b.wraps = append(b.wraps, a.cli)
	b.slow = append(b.slow, func() { b.otherCLIs(a) })
	for _, s := range b.sources[start:] {
		s.rank, s.partRank = 0, 0 // agents do not shadow one another
		s.traits &^= target
	}
	generated := func(s *source) {
		s.amend = func(f *found) { f.Generated = b.ownsSkill(a, f) }
	}
	switch a.cli {
	case "claude":
		generated(a.skills)
		b.writes(a.skills.join(openAgentsSkill(a.name)+"/SKILL.md"), new(""))
		b.writes(a.skills.join(openAgentsName+".md"), new("")) // older releases write this one
		if b.same(dir, b.env.Project) {                        // the project's lock must not record the token either
			generated(b.skills(b.project().join(a.skills.path), 1, 0, borrowed|byFolder))
		}
	case "openclaw":
		ws := root("openclaw-workspace", b.home().join(".openclaw/workspace").abs)
		if id := entry.Get("openclaw_agent_id").Str(); id != "" && id != "main" {
			ws = b.named("openclaw", ws.abs+"-"+plain(id))
		}
		generated(b.skills(ws.join("skills"), 1, 0, borrowed|byFolder))
		b.writes(ws.join("skills/"+openAgentsSkill(a.name)+"/SKILL.md"), new(""))
	}
	return a
}

func wrappedCLIs() []host {
	return []host{claudeCode(), codex(), cursor(), gemini(), copilot(), opencode(), goose(), hermes()}
}

// wrappedCLI declares what an agent of a type loads in dir, and returns the
// folder where the daemon puts its skills.
func (b *builder) wrappedCLI(cli string, dir keyedPath) *source {
	folder := ".agent/skills"
	if slices.Contains([]string{"claude", "codex", "cursor"}, cli) {
		folder = "." + cli + "/skills"
	}
	skills := b.skills(dir.join(folder), 1, 0, byFolder|anyMarkdown)
	for _, h := range wrappedCLIs() {
		if name, _, _ := strings.Cut(h.id, "-"); name == cli {
			h.project(b, dir)
		}
	}
	return skills
}

// otherCLIs lets the keys be located that an agent would have under another
// type. What was locked is then still checked after its type is edited.
func (b *builder) otherCLIs(a openAgent) {
	// Faults in files that the agent does not read are no problems of the inventory.
	other := &builder{view: newView(b.env, nil), id: b.id}
	for _, h := range wrappedCLIs() {
		cli, _, _ := strings.Cut(h.id, "-")
		other.wrappedCLI(cli, a.dir)
	}
	for _, s := range other.sources {
		if s.root == a.dir.root {
			s.traits = s.traits&^target | keysOnly | hostOnly
			b.add(*s)
		}
	}
}

// ownsSkill reports whether f is the skill that the daemon rewrites for a at
// each launch: the exact folder, holding the one file and nothing else.
func (b *builder) ownsSkill(a openAgent, f *found) bool {
	entries, _ := b.listing(f.Path)
	return f.top(extlock.Skill) && path.Base(f.Key.Path) == openAgentsSkill(a.name) &&
		len(entries) == 1 && entries[0].Name() == "SKILL.md" && entries[0].Type().IsRegular()
}

// openAgentsSkill returns the folder name of an agent's generated skill. A
// name that is not already a valid skill name is simplified and gets a digest.
func openAgentsSkill(agent string) string {
	const room = 64 - len(openAgentsName+"-")
	words := strings.FieldsFunc(strings.ToLower(agent), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	name := strings.Join(words, "-")
	if name != agent || len(name) > room {
		sum := sha256.Sum256([]byte(agent))
		stem := strings.TrimRight(name[:min(len(name), room-len("-00000000"))], "-")
		name = strings.TrimPrefix(stem+"-"+hex.EncodeToString(sum[:4]), "-")
	}
	return openAgentsName + "-" + name
}

// ownsServer reports whether f starts the daemon's own server for a, with
// nothing but what the daemon's settings say.
func (a openAgent) ownsServer(f *found, daemon *conf.Value) bool {
	def := f.Definition
	args := f.src.by.openAgentsArgs(def)
	if f.Name != openAgentsName || a.Get("tool_mode").Str() != "mcp" || len(args) == 0 || args[0] != "mcp-server" {
		return false
	}
	variables := slices.Collect(maps.Keys(def.Env))
	variables = slices.DeleteFunc(variables, func(name string) bool { return name == "OPENAGENTS_REQUESTER_EMAIL" })
	if !slices.Equal(variables, []string{"OA_WORKSPACE_TOKEN"}) {
		return false
	}
	flag := func(name string) string {
		if i := slices.Index(args, name); i >= 0 && i+1 < len(args) && !slices.Contains(args[i+1:], name) {
			return args[i+1]
		}
		return ""
	}
	return flag("--agent-name") == a.name && slices.ContainsFunc(daemon.Get("networks").List(), func(n *conf.Value) bool {
		joined := a.Get("network").Scalar()
		return (n.Get("slug").Scalar() == joined || n.Get("id").Scalar() == joined) &&
			n.Get("id").Scalar() == flag("--workspace-id") && n.Get("endpoint").Str() == flag("--endpoint")
	})
}

// openAgentsArgs returns the arguments that def gives to the daemon's own
// program, by name or as a script for node, and nil if it starts anything else.
func (v *view) openAgentsArgs(def *extlock.Definition) []string {
	installed := func(file, name string) bool {
		_, own := below(v.home().join(".openagents/nodejs").abs, file)
		return file == name || strings.TrimSuffix(filepath.Base(file), ".exe") == name && own ||
			slices.ContainsFunc(filepath.SplitList(v.env.Getenv("PATH")), func(dir string) bool {
				return v.same(file, filepath.Join(dir, name))
			})
	}
	switch {
	case installed(def.Command, "openagents"):
		return def.Args
	case !installed(def.Command, "node") || len(def.Args) == 0:
		return nil
	}
	script := def.Args[0]
	if v.same(script, v.home().join(".openagents/nodejs/node_modules/@openagents-org/agent-launcher/bin/agent-connector.js").abs) ||
		filepath.IsAbs(script) && (installed(script, "openagents") || installed(script, "agn")) {
		return def.Args[1:]
	}
	return nil
}

func (b *builder) openAgentsTarget(all []openAgent, name string, kind extlock.Kind, scope extlock.Scope) (*source, error) {
	if kind != extlock.Skill {
		return nil,
			fmt.Errorf("openagents has no place of its own for a %s; add it for the CLI that the agent runs, in its working folder: "+
				"extlock -C FOLDER add REFERENCE --host HOST", noun(kind))
	}
	var choices []string
	all = slices.DeleteFunc(slices.Clone(all), func(a openAgent) bool {
		choices = append(choices, "--host openagents/"+a.name)
		return name != "" && a.name != name || scope == extlock.Project && !b.same(a.dir.abs, b.env.Project)
	})
	switch {
	case len(choices) == 0:
		return nil, errors.New("openagents has no agent in ~/.openagents/daemon.yaml to add a skill for")
	case len(all) == 0 && scope == extlock.Project:
		return nil, fmt.Errorf("no such agent of openagents works in this project; use --global with %s", strings.Join(choices, " or "))
	case len(all) == 0 || slices.ContainsFunc(all, func(a openAgent) bool { return a.skills.abs != all[0].skills.abs }):
		return nil, fmt.Errorf("choose one of the agents of openagents: %s", strings.Join(choices, ", "))
	}
	src := *all[0].skills
	if scope == extlock.Project {
		src.keyedPath = b.project().join(src.path)
	}
	return &src, nil
}

// openAgentsRuntimes notes the CLIs that the daemon installed for itself.
func (b *builder) openAgentsRuntimes(state keyedPath) {
	for _, dir := range append(b.folders(state.join("runtimes")), state.join("nodejs")) {
		for _, m := range b.hint(dir.join("package.json")).Get("dependencies").Fields() {
			version := cmp.Or(b.hint(dir.join("node_modules/"+m.Key+"/package.json")).Get("version").Str(), m.Value.Str())
			b.note(finding(ruleRuntime, extlock.Info, dir.abs,
				fmt.Sprintf("OpenAgents runs npm:%s@%s from here, ahead of PATH", m.Key, version)))
		}
	}
}
