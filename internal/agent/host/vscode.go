package host

import (
	"strings"

	"github.com/extlock/extlock/internal/syntax/conf"
)

func vscode() host {
	servers := func(at ...string) table {
		t := mcpServers(conf.JSONC, "${env:%s}")
		t.at = at
		return t
	}
	return host{
		id: "vscode", marks: []string{".vscode/mcp.json"},
		project: func(b *builder, p keyedPath) {
			b.copilotProject(p, borrowed)
			b.servers(p.join(".vscode/mcp.json"), servers("servers"), 1, target)
			b.servers(p.join(".vscode/settings.json"), servers("mcp", "servers"), 0, 0)
			b.risky(p.join(".vscode/settings.json"), conf.JSONC, 0, vscodeRisks)
			for _, name := range []string{".devcontainer/devcontainer.json", ".devcontainer.json"} {
				b.servers(p.join(name), servers("customizations", "vscode", "mcp", "servers"), 0, 0)
				b.risky(p.join(name), conf.JSONC, 0, func() []risk { return under("customizations.vscode.settings", vscodeRisks()) })
			}
			inWorkspace := func() []risk { return under("settings", vscodeRisks()) }
			b.servers(p, table{}, 0, keysOnly|hostOnly).each(1, ".code-workspace")
			b.risky(p, conf.JSONC, keysOnly, inWorkspace).each(1, ".code-workspace")
			entries, _ := b.listing(p.abs)
			for _, e := range entries {
				if strings.HasSuffix(e.Name(), ".code-workspace") {
					b.servers(p.join(e.Name()), servers("settings", "mcp", "servers"), 0, 0)
					b.risky(p.join(e.Name()), conf.JSONC, 0, inWorkspace)
				}
			}
			b.prompts(p.join(".github/prompts"), target, ".prompt.md")
		},
		user: func(b *builder) {
			for _, edition := range []struct {
				root, folder string
				traits       trait
			}{{"vscode", "Code", target}, {"vscode-insiders", "Code - Insiders", 0}} {
				dir := b.appData(edition.root, edition.folder+"/User")
				b.detect(dir)
				b.servers(dir.join("mcp.json"), servers("servers"), 2, edition.traits)
				b.servers(dir.join("settings.json"), servers("mcp", "servers"), 0, 0)
				b.servers(dir.join("profiles"), servers("servers"), 0, hostOnly).each(2, "mcp.json")
				b.risky(dir.join("settings.json"), conf.JSONC, 0, vscodeRisks)
				b.risky(dir.join("profiles"), conf.JSONC, 0, vscodeRisks).each(2, "settings.json")
				b.prompts(dir.join("prompts"), edition.traits, ".prompt.md", ".agent.md")
				b.rules(dir.join("prompts"), 0, ".instructions.md")
				for _, m := range b.hint(dir.join("settings.json")).Get("chat.pluginLocations").Fields() {
					folder := b.resolve(b.env.Home, m.Key)
					b.plugin(b.beside(folder), record{off: !m.Value.True()})
				}
			}
			b.copilotUser(borrowed)
			b.skills(b.claudeDir().join("skills"), 1, 0, borrowed)
			b.hooks(b.claudeDir().join("settings.json"), conf.JSONC, borrowed)
		},
	}
}

func vscodeRisks() []risk {
	// The key is the start of a command, or a regular expression between slashes.
	approvesAnyCommand := func(m conf.Member) bool {
		wide := anyCommandFrom(m.Key)
		if end := strings.LastIndex(m.Key, "/"); end > 0 && m.Key[0] == '/' && strings.Trim(m.Key[end+1:], "dgimsuvy") == "" {
			wide = matchesAnyCommand("(?i)" + m.Key[1:end])
		}
		return wide && (m.Value.True() || m.Value.Get("approve").True())
	}
	return []risk{
		{"chat.tools.global.autoApprove chat.tools.autoApprove", is("true"), runsUnasked},
		{"chat.permissions.default chat.defaultConfiguration.*", is("autoapprove", "autopilot", "allowall"), runsUnasked},
		{"chat.tools.terminal.autoApprove.*", approvesAnyCommand, runsUnasked},
		{"chat.tools.terminal.ignoreDefaultAutoApproveRules", is("true"), noCheck},
		{"chat.useHooks", is("false"), noHooks},
		{"task.allowAutomaticTasks", is("on"), "runs a folder's tasks when it is opened, without asking"},
		{"http.proxy", isSet, sendsKeys},
		{"claudeCode.initialPermissionMode", is("bypasspermissions"), runsUnasked},
		{"claudeCode.claudeProcessWrapper", isSet, loadsCode},
	}
}
