package host

import (
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
)

func windsurf() host {
	return host{
		id: "windsurf", marks: []string{".windsurf", ".windsurfrules"},
		project: func(b *builder, p keyedPath) {
			b.skills(p.join(".windsurf/skills"), 1, 0, target)
			b.hooks(p.join(".windsurf/hooks.json"), conf.JSONC, 0)
			b.prompts(p.join(".windsurf/workflows"), target, ".md")
			b.rules(p.join(".windsurf/rules"), 0, ".md")
			b.instructions(p, 0, ".windsurfrules")
		},
		user: func(b *builder) {
			dir := root("windsurf", b.home().join(".codeium/windsurf").abs)
			b.detect(dir)
			t := mcpServers(conf.JSONC, "${env:%s}")
			t.Type, t.Cwd, t.URLs = "", "", []manifest.Spelling{{Name: "serverUrl"}, {Name: "url"}}
			t.off = func(entry *conf.Value) bool { return entry.Get("disabled").True() }
			b.skills(dir.join("skills"), 1, 0, target)
			b.servers(dir.join("mcp_config.json"), t, 0, target)
			b.hooks(dir.join("hooks.json"), conf.JSONC, 0)
			b.instructions(dir, 0, "memories/global_rules.md")
			b.credentials(dir.join("mcp_config.json"), conf.JSONC)

			system := b.system("windsurf-system", "etc/windsurf", "Library/Application Support/Windsurf", "ProgramData/Windsurf")
			b.skills(system.join("skills"), 1, 0, hostOnly)
			b.hooks(system.join("hooks.json"), conf.JSONC, 0)
		},
	}
}
