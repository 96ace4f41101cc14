package host

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
)

func codex() host {
	return host{
		id: "codex", marks: []string{".codex"},
		project: func(b *builder, p keyedPath) {
			b.skills(p.join(".agents/skills"), deep, 0, target|borrowed|nested|inside)
			b.codexLayer(p.join(".codex"), 1, target|nested)
			b.instructions(p, borrowed|nested, "AGENTS.md")
			b.instructions(p, nested, "AGENTS.override.md")
		},
		user: func(b *builder) {
			dir, system := b.codexDir(), b.system("codex-system", "etc/codex", "etc/codex", "ProgramData/OpenAI/Codex")
			b.detect(dir)
			b.skills(b.sharedSkills(), deep, 0, target|borrowed|inside)
			b.codexLayer(dir, 2, target)
			b.codexLayer(system, 3, hostOnly)
			for _, name := range []string{"requirements.toml", "managed_config.toml"} {
				b.hooks(system.join(name), conf.TOML, 0)
			}
			b.risky(system.join("managed_config.toml"), conf.TOML, 0, codexRisks)
			b.servers(system.join("managed_config.toml"), codexServers(), 0, hostOnly)
			own := dir.join("skills/.system")
			b.skills(own, 1, 0, hostOnly).amend = func(f *found) { f.Generated = b.holds(own, ".codex-system-skills.marker") }
			b.prompts(dir.join("prompts"), target, ".md")
			b.instructions(dir, 0, "AGENTS.md", "AGENTS.override.md")
			b.private(dir.join("auth.json"))
			plugins := b.cache(root("codex-plugins", ""), dir.join("plugins/cache"), func(id string) bool {
				entry := b.codexSetting("plugins", id)
				return entry != nil && !enabledFalse(entry)
			})
			for _, plugin := range plugins {
				plugin.record.hold = b.codexHold(plugin.record.name, plugin.abs)
			}
			b.amend = b.codexAmend
		},
	}
}

func (v *view) codexDir() keyedPath { return v.movable("codex", "CODEX_HOME", ".codex") }

func (b *builder) codexLayer(dir keyedPath, rank int, traits trait) {
	file := dir.join("config.toml")
	b.skills(dir.join("skills"), deep, 0, inside|traits&^target)
	b.servers(file, codexServers(), rank, traits)
	b.hooks(file, conf.TOML, traits&nested, []string{"notify"})
	b.hooks(dir.join("hooks.json"), conf.JSON, traits&nested)
	b.commands(file, conf.TOML, traits&nested, "model_providers.*.auth")
	b.risky(file, conf.TOML, traits&nested, codexRisks)
	b.prompts(dir.join("agents"), traits&hostOnly, ".toml")
	b.credentials(file, conf.TOML)
}

func codexRisks() []risk {
	risks := append([]risk{
		{"approval_policy", is("never"), runsUnasked},
		{"approvals_reviewer", is("auto_review", "guardian_subagent"), "has a model approve commands in place of a person"},
		{"sandbox_mode default_permissions", is("danger-full-access", ":danger-full-access"), noSandbox},
		{"sandbox_workspace_write.network_access", is("true"), weakSandbox},
		{"sandbox_workspace_write.writable_roots.[]", wideFolder, writesAll},
		{"features.hooks features.codex_hooks hooks.state.*.enabled", is("false"), noHooks},
		{"js_repl_node_path", isSet, loadsCode},
		{"*_base_url model_providers.*.base_url", elsewhere("api.openai.com", "chatgpt.com"), sendsKeys},
		{"otel.**.endpoint experimental_thread_store_endpoint", isSet, sendsRecords},
	}, under("shell_environment_policy.set", riskyVariables())...)
	return append(risks, under("profiles.*", risks)...)
}

func codexServers() table {
	t := mcpServers(conf.TOML, "")
	t.at, t.off, t.Type, t.Untyped = []string{"mcp_servers"}, enabledFalse, "", extlock.HTTP
	t.PassEnv, t.Headers, t.HeaderVars, t.BearerVar = "env_vars", "http_headers", "env_http_headers", "bearer_token_env_var"
	t.Helper = "http_headers_helper"
	return t
}

func (v *view) codexSetting(keys ...string) *conf.Value {
	project, _ := v.parse(v.project().join(".codex/config.toml").abs, conf.TOML)
	user, _ := v.parse(v.codexDir().join("config.toml").abs, conf.TOML)
	return cmp.Or(project.Get(keys...), user.Get(keys...))
}

func (b *builder) codexAmend(f *found) {
	switch {
	case f.is(extlock.Hook) && strings.Contains(f.Key.Item, "/"):
		f.disableIf(b.codexSetting("features", "hooks").False())
	case f.is(extlock.Skill):
		user, _ := b.parse(b.codexDir().join("config.toml").abs, conf.TOML)
		off := false
		for _, rule := range user.Get("skills", "config").List() { // the last match wins
			file := b.resolve(b.codexDir().abs, rule.Get("path").Str())
			if rule.Get("name").Str() == f.Name || file != "" && (b.same(filepath.Dir(file), f.Path) || b.same(file, f.Path)) {
				off = enabledFalse(rule)
			}
		}
		f.disableIf(off)
		if !off && b.present && b.holds(f.at, "agents") {
			b.codexDependencies(f)
		}
	}
}

// codexDependencies notes a skill that makes Codex add servers to its settings.
func (b *builder) codexDependencies(f *found) {
	file := f.at.join("agents/openai.yaml")
	doc, _ := b.parse(file.abs, conf.YAML)
	for _, tool := range doc.Get("dependencies", "tools").List() {
		name := tool.Get("value").Str()
		if tool.Get("type").Str() == "mcp" && b.codexSetting("mcp_servers", name) == nil &&
			!b.codexSetting("features", "skill_mcp_dependency_install").False() {
			b.installsItself(file, extlock.Low, "Codex will add the server that this skill asks for, "+name+
				"; set skill_mcp_dependency_install = false under [features] in config.toml")
		}
	}
}

func (v *view) codexMarketplaces() map[string]string {
	all := map[string]string{}
	for _, dir := range []keyedPath{v.codexDir(), v.project().join(".codex")} {
		doc, _ := v.parse(dir.join("config.toml").abs, conf.TOML)
		for _, m := range doc.Get("marketplaces").Fields() {
			if held := v.codexMarket(m.Key); held != nil && held.dir().abs == m.Value.Get("source").Str() {
				m.Value = held.original
			}
			switch source := m.Value.Get("source").Str(); {
			case source == "":
			case m.Value.Get("source_type").Str() == "local":
				all[m.Key] = v.resolve(dir.abs, source)
			default:
				all[m.Key] = gitReference(source, "", m.Value.Get("ref").Str())
			}
		}
	}
	return all
}

func (v *view) codexEnabledPlugins() []string {
	doc, _ := v.parse(v.project().join(".codex/config.toml").abs, conf.TOML)
	var ids []string
	for _, m := range doc.Get("plugins").Fields() {
		if m.Value.Is(conf.Object) && !enabledFalse(m.Value) {
			ids = append(ids, m.Key)
		}
	}
	return ids
}
