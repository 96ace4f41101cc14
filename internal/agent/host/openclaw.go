package host

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
)

const openClawDepth = 6

func openClaw() host {
	return host{id: "openclaw", user: func(b *builder) {
		suffix := ""
		if profile := b.env.Getenv("OPENCLAW_PROFILE"); profile != "" && !strings.EqualFold(profile, "default") {
			suffix = "-" + plain(profile)
		}
		home := b.movable("", "OPENCLAW_HOME", ".")
		state := root("openclaw", cmp.Or(b.variable("OPENCLAW_STATE_DIR"), home.join(".openclaw"+suffix).abs))
		file := state.join("openclaw.json")
		file.abs = cmp.Or(b.variable("OPENCLAW_CONFIG_PATH"), file.abs)
		b.detect(state, file)
		in := includer{builder: b, origins: map[*conf.Value]origin{}, budget: 1000}
		doc := in.load(file, 0)
		path := func(v *conf.Value) string {
			return b.resolve(state.abs, reference().ReplaceAllStringFunc(v.Str(), func(ref string) string {
				return cmp.Or(b.env.Getenv(whole(ref)), ref)
			}))
		}

		ws := root("openclaw-workspace",
			cmp.Or(path(doc.Get("agents", "defaults", "workspace")), b.variable("OPENCLAW_WORKSPACE_DIR"), state.join("workspace").abs))
		b.openClawWorkspace(ws, 1, target)
		others := doc.Get("agents", "list").List()
		for _, m := range doc.Get("agents", "entries").Fields() {
			others = append(others, m.Value.With("id", conf.NewString(m.Key)))
		}
		for _, agent := range others {
			id := plain(agent.Get("id").Str())
			if dir := cmp.Or(path(agent.Get("workspace")), state.join("workspace-"+id).abs); dir != ws.abs {
				b.openClawWorkspace(b.named(b.id, dir), 0, 0)
			}
		}
		b.skills(b.sharedSkills(), openClawDepth, 3, borrowed)
		b.skills(state.join("skills"), openClawDepth, 4, 0)
		for _, agent := range b.folders(state.join("agents")) {
			b.skills(b.named(b.id, agent.abs).join("agent/workshop-skills"), openClawDepth, 5, hostOnly)
		}
		for _, dir := range doc.Get("skills", "load", "extraDirs").List() {
			b.skills(b.named(b.id, path(dir)), openClawDepth, 6, 0)
		}
		b.plugins(state.join("extensions"), 1, 0, target).partRank = 6
		b.plugins(state.join("hooks"), 1, 0, 0, "HOOK.md")
		b.plugins(state.join("git"), 4, 0, hostOnly, "openclaw.plugin.json")
		b.openClawPackages(state)
		for _, dir := range doc.Get("plugins", "load", "paths").List() {
			b.plugin(b.beside(path(dir)), record{})
		}

		t := mcpServers(conf.JSON5, "${%s}")
		t.at, t.off, t.Type, t.Untyped = []string{"mcp", "servers"}, enabledFalse, "transport", extlock.SSE
		t.Types = append([]manifest.Spelling{{Name: "streamable-http", Transport: extlock.HTTP}}, t.Types...)
		t.Types = slices.DeleteFunc(t.Types, func(s manifest.Spelling) bool { return s.Name == "local" })
		b.servers(file, t, 0, target).doc = func() *conf.Value { return doc }
		for _, included := range in.files {
			b.servers(file.at(included), t, 0, catalog|hostOnly)
			b.risky(file.at(included), conf.JSON5, catalog, openClawRisks)
		}
		b.risky(file, conf.JSON5, 0, openClawRisks).doc = func() *conf.Value { return doc }
		b.credentials(file, conf.JSON5)
		b.private(state.join(".env"))
		b.amend = func(f *found) {
			switch plugins := doc.Get("plugins"); {
			case f.is(extlock.Skill):
				f.disableIf(enabledFalse(doc.Get("skills", "entries", f.Name)))
			case f.top(extlock.Plugin):
				f.disableIf(enabledFalse(plugins) || enabledFalse(plugins.Get("entries", f.Name)) || plugins.Get("deny").Has(f.Name))
			case f.is(extlock.Settings) && in.files != nil:
				f.Pointer = nil // it may stand in any of the files
			case f.top(extlock.MCP):
				if o, ok := in.origins[f.entry]; ok {
					f.Path, f.Pointer = o.file, o.pointer
				}
			}
		}
	}}
}

func openClawRisks() []risk {
	return append([]risk{
		{"**.exec.mode **.exec.security", is("full"), runsUnasked},
		{"**.exec.pathPrepend.[]", isSet, loadsCode},
		{"**.elevated.enabled", is("true"), weakSandbox},
		{"agents.**.sandbox.mode", is("off"), noSandbox},
		{"gateway.auth.mode", is("none"), "lets anyone who reaches the gateway command the agent"},
		{"**.dangerously* **.allowUnsafe*", is("true"), noCheck},
		{"security.installPolicy.enabled", is("false"), noCheck},
		{"models.providers.*.baseUrl", notAVendor, sendsKeys},
	}, under("env env.vars", riskyVariables())...)
}

func (b *builder) openClawWorkspace(ws keyedPath, rank int, traits trait) {
	b.skills(ws.join("skills"), openClawDepth, rank, traits)
	b.skills(ws.join(".agents/skills"), openClawDepth, 2*rank, 0)
	b.plugins(ws.join(".openclaw/extensions"), 1, 0, 0)
	b.plugins(ws.join("hooks"), 1, 0, 0, "HOOK.md")
	b.instructions(ws, 0, "AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md", "HEARTBEAT.md", "BOOTSTRAP.md", "MEMORY.md")
}

// openClawPackages declares plugins from npm. Each has a project of its own,
// which depends on it alone.
func (b *builder) openClawPackages(state keyedPath) {
	projects := root("openclaw-npm", state.join("npm/projects").abs)
	b.plugins(projects, 2, 0, keysOnly|hostOnly)
	for _, project := range b.folders(projects) {
		for _, m := range b.config(project.join("package.json"), conf.JSON).Get("dependencies").Fields() {
			dir := project.join("node_modules/" + m.Key)
			claim := versioned(b.id, "npm:"+m.Key, b.hint(dir.join("package.json")).Get("version").Str())
			b.plugin(projects.entry(m.Key, dir.abs), record{claim: claim})
		}
	}
}

// An includer resolves $include, and remembers where each object came from.
type includer struct {
	*builder
	origins map[*conf.Value]origin
	files   []string
	budget  int
}

type origin struct {
	file    string
	pointer []string
}

func (in *includer) load(file keyedPath, depth int) *conf.Value {
	return in.expand(in.settings(file, conf.JSON5), file, nil, depth)
}

func (in *includer) expand(v *conf.Value, file keyedPath, at []string, depth int) *conf.Value {
	if v.Is(conf.Array) {
		out := &conf.Value{Type: conf.Array, Line: v.Line}
		for _, item := range v.Items {
			out.Items = append(out.Items, in.expand(item, file, at, depth))
		}
		return out
	}
	if !v.Is(conf.Object) {
		return v
	}
	own := &conf.Value{Type: conf.Object, Line: v.Line}
	for _, m := range v.Members {
		if m.Key != "$include" {
			own.Members = append(own.Members, conf.Member{
				Key: m.Key, Value: in.expand(m.Value, file, append(slices.Clip(at), m.Key), depth),
			})
		}
	}
	in.origins[own] = origin{file.abs, at}
	var base *conf.Value
	for _, name := range v.Get("$include").Strings() {
		included := file.at(in.resolve(filepath.Dir(file.abs), name))
		switch in.budget--; {
		case depth >= 10 || in.budget < 0:
			in.fail(file, v.Errorf("$include goes round in a circle, or more than 10 deep"))
		case !included.exists():
			in.fail(file, v.Errorf("$include names %q, which does not exist", name))
		default:
			in.files = append(in.files, included.abs)
			base = in.overlay(base, in.load(included, depth+1))
		}
	}
	if base != nil && len(own.Members) == 0 {
		return base
	}
	return in.overlay(base, own)
}

// overlay merges as OpenClaw does: objects key by key, and arrays end to end.
func (in *includer) overlay(base, top *conf.Value) *conf.Value {
	switch {
	case base.Is(conf.Array) && top.Is(conf.Array):
		return &conf.Value{Type: conf.Array, Line: top.Line, Items: slices.Concat(base.Items, top.Items)}
	case !base.Is(conf.Object) || !top.Is(conf.Object):
		return cmp.Or(top, base)
	}
	members := slices.Clone(base.Members)
	for _, m := range top.Members {
		members = append(members, conf.Member{Key: m.Key, Value: in.overlay(base.Get(m.Key), m.Value)})
	}
	merged := conf.NewObject(members...)
	merged.Line, in.origins[merged] = top.Line, in.origins[top]
	return merged
}
