package host

import "github.com/extlock/extlock/internal/syntax/conf"

func cursor() host {
	servers := mcpServers(conf.JSONC, "${env:%s}")
	servers.terse = true
	layer := func(b *builder, dir keyedPath, rank int, traits trait) {
		b.skills(dir.join("skills"), deep, 0, traits)
		b.servers(dir.join("mcp.json"), servers, rank, target)
		b.prompts(dir.join("commands"), target, ".md")
		b.prompts(dir.join("agents"), 0, ".md")
		b.risky(dir.join("permissions.json"), conf.JSONC, 0, cursorRisks)
		b.risky(dir.join("sandbox.json"), conf.JSONC, 0, cursorSandboxRisks)
		b.credentials(dir.join("mcp.json"), conf.JSONC)
	}
	return host{
		id: "cursor", marks: []string{".cursor", ".cursorrules"},
		project: func(b *builder, p keyedPath) {
			layer(b, p.join(".cursor"), 1, nested)
			b.skills(p.join(".agents/skills"), deep, 0, target|borrowed|nested)
			b.skills(p.join(".claude/skills"), deep, 0, borrowed|nested)
			b.skills(p.join(".codex/skills"), deep, 0, borrowed|nested)
			b.servers(p.join(".mcp.json"), servers, 0, borrowed)
			b.hooks(p.join(".cursor/hooks.json"), conf.JSONC, 0)
			b.hooks(p.join(".claude/settings.json"), conf.JSONC, borrowed)
			b.rules(p.join(".cursor/rules"), nested, ".mdc", ".md")
			b.risky(p.join(".cursor/cli.json"), conf.JSONC, nested, cursorRisks)
			b.instructions(p, 0, ".cursorrules")
			b.instructions(p, borrowed|nested, "AGENTS.md")
		},
		user: func(b *builder) {
			dir := root("cursor", b.home().join(".cursor").abs)
			b.detect(dir)
			layer(b, dir, 2, 0)
			b.risky(dir.join("cli-config.json"), conf.JSONC, 0, cursorRisks)
			b.skills(b.sharedSkills(), deep, 0, target|borrowed)
			b.skills(b.claudeDir().join("skills"), deep, 0, borrowed)
			b.skills(b.codexDir().join("skills"), deep, 0, borrowed)
			b.skills(dir.join("skills-cursor"), 1, 0, hostOnly).amend = func(f *found) { f.Generated = true }
			b.plugins(dir.join("plugins/local"), 1, 0, target)
			b.cache(root("cursor-plugins", ""), dir.join("plugins/cache"), func(string) bool { return true })
			b.hooks(dir.join("hooks.json"), conf.JSONC, 0).dir = dir.abs
			b.hooks(b.claudeDir().join("settings.json"), conf.JSONC, borrowed)
			b.hooks(b.system("cursor-system", "etc/cursor", "Library/Application Support/Cursor", "ProgramData/Cursor").join("hooks.json"),
				conf.JSONC, 0)
		},
	}
}

func cursorRisks() []risk {
	return []risk{
		{"approvalMode", is("unrestricted"), runsUnasked},
		{"permissions.allow.[]", blanket(anyCommandFrom, "Shell"), runsUnasked},
		{"terminalAllowlist.[]", commandPattern(anyCommandFrom), runsUnasked},
		{"mcpAllowlist.[]", is("*:*"), "lets the agent call every tool of every server without asking"},
	}
}

func cursorSandboxRisks() []risk {
	return []risk{
		{"type", is("insecure_none"), noSandbox},
		{"networkPolicy.default", is("allow"), weakSandbox},
		{"additionalReadwritePaths.[]", wideFolder, writesAll},
	}
}
