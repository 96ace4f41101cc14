package host

import (
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
)

func copilot() host {
	return host{
		id: "copilot", marks: []string{".github/skills", ".github/copilot-instructions.md"},
		project: func(b *builder, p keyedPath) {
			b.copilotProject(p, fromRepository)
			b.servers(p.join(".github/mcp.json"), copilotServers(), 2, target)
			b.copilotSettings(p.join(".github/copilot/settings.json"), version2|fromRepository)
			b.copilotSettings(b.local(p.abs).join(".github/copilot/settings.local.json"), version2)
			b.hooks(b.local(p.abs).join(".claude/settings.local.json"), conf.JSONC, borrowed)
			b.commands(p.join(".github/lsp.json"), conf.JSONC, fromRepository, "lspServers.*")
			b.plugins(p.join(".github/extensions"), 1, 0, version2|fromRepository, "extension.mjs")
		},
		user: func(b *builder) {
			dir := b.copilotDir()
			b.detect(dir)
			b.copilotUser(0)
			for extra := range strings.SplitSeq(b.env.Getenv("COPILOT_SKILLS_DIRS"), ",") {
				b.skills(b.named(b.id, b.resolve(b.env.Cwd, strings.TrimSpace(extra))), 1, 0, 0)
			}
			b.servers(dir.join("mcp-config.json"), copilotServers(), 3, target)
			b.credentials(dir.join("mcp-config.json"), conf.JSONC)
			b.copilotSettings(dir.join("settings.json"), 0)
			b.copilotLivePlugins(dir.join("settings.json"))
			for _, local := range b.otherStarts() {
				b.copilotSettings(local.join(".github/copilot/settings.local.json"), version2)
			}
			b.commands(dir.join("settings.json"), conf.JSONC, 0, "statusLine")
			b.commands(dir.join("lsp-config.json"), conf.JSONC, 0, "lspServers.*")
			b.risky(dir.join("permissions-config.json"), conf.JSONC, 0, copilotApprovalRisks)
			b.plugins(dir.join("extensions"), 1, 0, version2, "extension.mjs")
			b.rules(dir.join("instructions"), version2, ".instructions.md")
			b.instructions(dir, imports, "copilot-instructions.md")
			system := b.system("copilot-system", "etc/github-copilot", "etc/github-copilot", "ProgramData/GitHub/Copilot")
			b.hooks(system.join("policy.d"), conf.JSONC, 0).each(1, ".json")
		},
	}
}

func (v *view) copilotDir() keyedPath { return v.movable("copilot", "COPILOT_HOME", ".copilot") }

func (b *builder) copilotSettings(file keyedPath, traits trait) {
	b.hooks(file, conf.JSONC, traits)
	b.risky(file, conf.JSONC, traits, copilotRisks)
}

func copilotRisks() []risk {
	return []risk{
		{"disableAllHooks", is("true"), noHooks},
		{"allowedUrls.[]", is("*", "https://*", "http://*"), "lets the agent contact any address without asking"},
		{"bashEnv", is("true"), loadsCode},
		{"proxyUrl sandbox.userPolicy.network.proxy.url", isSet, sendsKeys},
	}
}

func copilotApprovalRisks() []risk {
	return []risk{{"locations.*.tool_approvals.[].commandIdentifiers.[]", commandPattern(anyCommandFrom), runsUnasked}}
}

func copilotServers() table {
	t := mcpServers(conf.JSONC, "${%s}")
	t.defaults = true
	t.fields = func(string) []conf.Member { return []conf.Member{{Key: "tools", Value: conf.NewArray("*")}} }
	return t
}

// copilotProject declares what Copilot CLI and VS Code both read in a project.
func (b *builder) copilotProject(p keyedPath, traits trait) {
	b.skills(p.join(".github/skills"), 1, 1, traits)
	b.skills(p.join(".agents/skills"), 1, 1, target|borrowed)
	b.skills(p.join(".claude/skills"), 1, 1, borrowed)
	b.servers(p.join(".mcp.json"), copilotServers(), 2, borrowed)
	b.hooks(p.join(".github/hooks"), conf.JSONC, traits).each(1, ".json")
	b.hooks(p.join(".claude/settings.json"), conf.JSONC, traits|borrowed)
	b.prompts(p.join(".github/agents"), traits, ".md")
	b.prompts(p.join(".claude/agents"), borrowed, ".md")
	b.instructions(p, traits|imports, ".github/copilot-instructions.md")
	b.instructions(p, borrowed|imports, "AGENTS.md")
	b.rules(p.join(".github/instructions"), traits, ".instructions.md")
}

// copilotUser declares what both read in the home folder.
func (b *builder) copilotUser(traits trait) {
	dir := b.copilotDir()
	b.skills(dir.join("skills"), 1, 2, traits)
	b.skills(b.sharedSkills(), 1, 2, target|borrowed)
	b.hooks(dir.join("hooks"), conf.JSONC, traits).each(1, ".json")
	b.prompts(dir.join("agents"), traits, ".md")
	b.plugins(dir.join("installed-plugins"), 2, 0, traits|hostOnly).amend = func(f *found) {
		switch {
		case f.is(extlock.Skill):
			f.rank = 3
		case f.is(extlock.MCP):
			f.rank = 2 // a plugin's server replaces the user's
		case f.top(extlock.Plugin):
			b.copilotRecord(f, dir)
		}
	}
}
