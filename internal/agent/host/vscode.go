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
			for _, name := range []string{".devcontainer/devcontainer.json", ".devcontainer.json"} {
				b.servers(p.join(name), servers("customizations", "vscode", "mcp", "servers"), 0, 0)
			}
			b.servers(p, table{}, 0, keysOnly|hostOnly).each(1, ".code-workspace")
			entries, _ := b.listing(p.abs)
			for _, e := range entries {
				if strings.HasSuffix(e.Name(), ".code-workspace") {
					b.servers(p.join(e.Name()), servers("settings", "mcp", "servers"), 0, 0)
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
