package host

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
)

const claudeSkills = byFolder | dotted | holdsPlugins

func claudeCode() host {
	return host{
		id: "claude-code", marks: []string{".claude", "CLAUDE.md"},
		project: func(b *builder, p keyedPath) {
			b.skills(p.join(".claude/skills"), 1, 3, claudeSkills|target|nested).amend = claudeSkillsDirPlugin
			b.prompts(p.join(".claude/commands"), target|nestedInVersion2, ".md")
			b.prompts(p.join(".claude/agents"), nestedInVersion2, ".md").rank = 2
			b.claudeStylesAndWorkflows(p.join(".claude"), nestedInVersion2)
			b.servers(p.join(".mcp.json"), claudeServers(), 3, target|nestedInVersion2|fromAnyAbove).blank = new(`{"mcpServers":{}}`)
			b.claudeSettings(p.join(".claude/settings.json"), nestedInVersion2)
			b.instructions(p, imports|nested|fromAnyAbove, "CLAUDE.md")
			b.instructions(p, imports|nestedInVersion2|fromAnyAbove, ".claude/CLAUDE.md")
			b.rules(p.join(".claude/rules"), imports|nestedInVersion2|fromAnyAbove, ".md")
			b.claudeLocal(b.local(p.abs), 0)
		},
		user: func(b *builder) {
			dir, state, managed := b.claudeDir(), b.claudeState(), b.claudeManaged()
			b.detect(dir, state)
			b.skills(dir.join("skills"), 1, 2, claudeSkills|target).amend = claudeSkillsDirPlugin
			b.skills(dir.join("skills/synced"), 2, 0, byFolder|hostOnly)
			b.prompts(dir.join("commands"), target, ".md")
			b.prompts(dir.join("agents"), 0, ".md").rank = 3
			b.servers(state, claudeServers(), 4, target).syntax = conf.JSON
			b.risky(state, conf.JSON, 0, claudeVariables)
			b.writes(state, nil)
			b.servers(b.home().join(".mcp.json"), claudeServers(), 0, version2).blank = new(`{"mcpServers":{}}`)
			b.claudeStylesAndWorkflows(dir, 0)
			b.claudeSettings(dir.join("settings.json"), 0)
			for _, local := range b.otherStarts() {
				b.claudeLocal(local, version2)
			}
			b.instructions(dir, imports, "CLAUDE.md")
			b.instructions(b.home(), imports|version2, "CLAUDE.md")
			b.rules(dir.join("rules"), imports, ".md")
			b.private(dir.join(".credentials.json"))
			b.claudeProjects(state)
			b.claudePlugins()

			b.skills(managed.join(".claude/skills"), 1, 1, claudeSkills|hostOnly)
			b.servers(managed.join("managed-mcp.json"), claudeServers(), 1, hostOnly)
			b.claudeStylesAndWorkflows(managed.join(".claude"), hostOnly)
			b.claudeSettings(managed.join("managed-settings.json"), 0)
			for _, s := range b.claudeSettings(managed.join("managed-settings.d"), 0) {
				s.each(1, ".json")
			}
			b.instructions(managed, imports, "CLAUDE.md")
			b.amend = b.claudeAmend
		},
	}
}

func (v *view) claudeDir() keyedPath { return v.movable("claude-code", "CLAUDE_CONFIG_DIR", ".claude") }

// claudeState is .claude.json, which lies beside the default folder but inside a moved one.
func (v *view) claudeState() keyedPath {
	return v.movable("claude-code-state", "CLAUDE_CONFIG_DIR", ".").join(".claude.json")
}

func (v *view) claudeManaged() keyedPath {
	return v.system("claude-code-system", "etc/claude-code", "Library/Application Support/ClaudeCode", "Program Files/ClaudeCode")
}

func claudeServers() table {
	t := mcpServers(conf.JSONC, "${%s}")
	t.Types = append(t.Types, manifest.Spelling{Name: "ws", Transport: extlock.WebSocket})
	t.Cwd, t.Helper, t.defaults = "", "headersHelper", true
	// A plugin's repository keeps its servers here, often with no wrapper.
	t.pick = func(doc *conf.Value) ([]string, bool) {
		for _, m := range doc.Fields() {
			if doc.Get("mcpServers") == nil && m.Value.First("command", "url").Is(conf.String) {
				return nil, true
			}
		}
		return nil, false
	}
	return t
}

func (b *builder) claudeStylesAndWorkflows(dir keyedPath, traits trait) {
	b.prompts(dir.join("output-styles"), traits|version2, ".md")
	b.prompts(dir.join("workflows"), traits|version2, ".js")
}

// claudeLocal declares the files in a working folder that are not committed.
func (b *builder) claudeLocal(local keyedPath, traits trait) {
	b.claudeSettings(local.join(".claude/settings.local.json"), traits)
	b.instructions(local, traits|imports, "CLAUDE.local.md")
}

// claudeSetting returns a setting from the strongest file that has it.
func (v *view) claudeSetting(keys ...string) *conf.Value {
	if v.claudeLayers == nil {
		v.claudeLayers = []*conf.Value{
			v.hint(v.claudeManaged().join("managed-settings.json")), v.hint(v.project().join(".claude/settings.local.json")),
			v.hint(v.project().join(".claude/settings.json")), v.hint(v.claudeDir().join("settings.json")),
		}
	}
	for _, layer := range v.claudeLayers {
		if value := layer.Get(keys...); value != nil {
			return value
		}
	}
	return nil
}

// inProject reports whether a folder that a host recorded stands for this
// project, or for the checkout that this one is a linked worktree of.
func (v *view) inProject(dir string) bool {
	return filepath.IsAbs(dir) && (v.standsFor(dir, v.env.Project) || v.standsFor(dir, v.env.MainCheckout))
}

// standsFor reports whether dir is inside a project, or is the repository around it.
func (v *view) standsFor(dir, project string) bool {
	if project == "" {
		return false
	}
	resolved := v.real(project)
	if dir == project || dir == resolved {
		return true
	}
	_, holdsHome := below(project, v.env.Home)
	_, within := below(resolved, dir)
	_, around := below(dir, resolved)
	return within && !holdsHome || around && root("", dir).join(".git").exists()
}

// claudeProjects declares the servers that .claude.json keeps for this project.
func (b *builder) claudeProjects(state keyedPath) {
	declare := func(dir string) {
		t := claudeServers()
		t.at, t.pick, t.syntax = []string{"projects", dir, "mcpServers"}, nil, conf.JSON
		b.servers(b.local(filepath.Clean(dir)).entry(".claude.json", state.abs), t, 2, hostOnly)
	}
	if b.env.Project == "" {
		return
	}
	usual := filepath.ToSlash(b.real(b.env.Project))
	declare(usual)
	b.slow = append(b.slow, func() {
		for _, m := range b.config(state, conf.JSON).Get("projects").Fields() {
			if m.Key != usual && len(m.Value.Get("mcpServers").Fields()) > 0 && b.inProject(filepath.Clean(m.Key)) {
				declare(m.Key)
			}
		}
	})
}

func claudeSkillsDirPlugin(f *found) {
	if f.top(extlock.Plugin) {
		f.Name += "@skills-dir"
		f.disableIf(f.src.by.claudeSetting("enabledPlugins", f.Name).False())
	}
}

func (b *builder) claudeAmend(f *found) {
	switch {
	case f.top(extlock.Skill):
		f.disableIf(b.claudeSetting("skillOverrides", f.Name).Str() == "off")
	case f.is(extlock.Hook):
		f.disableIf(f.Key.Root != b.claudeManaged().root && b.claudeSetting("disableAllHooks").True() && strings.Contains(f.Key.Item, "/"))
	case f.top(extlock.MCP):
		state, _ := b.parse(b.claudeState().abs, conf.JSON)
		project := state.Get("projects").First(filepath.ToSlash(b.env.Project), b.env.Project, b.real(b.env.Project))
		refused := b.claudeSetting("disabledMcpjsonServers").Has(f.Name) || project.Get("disabledMcpjsonServers").Has(f.Name)
		f.disableIf(project.Get("disabledMcpServers").Has(f.Name) || refused && path.Base(f.Key.Path) == ".mcp.json")
	}
}
