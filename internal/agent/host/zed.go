package host

import (
	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
)

func zed() host {
	t := mcpServers(conf.JSONC, "")
	t.at, t.off, t.Type, t.Cwd, t.Untyped = []string{"context_servers"}, enabledFalse, "", "", extlock.HTTP
	// The rest are settings for a server that an editor extension provides.
	t.skip = func(entry *conf.Value) bool {
		return entry.Is(conf.Object) && entry.Get("command").Absent() && entry.Get("url").Absent()
	}
	return host{
		id: "zed", marks: []string{".zed"},
		project: func(b *builder, p keyedPath) {
			b.skills(p.join(".agents/skills"), 1, 1, target|borrowed)
			b.servers(p.join(".zed/settings.json"), t, 1, target)
			b.instructions(p, 0, ".rules")
			b.instructions(p, borrowed, "AGENTS.md")
		},
		user: func(b *builder) {
			dir := b.xdg("zed", "zed")
			if b.env.GOOS == "windows" {
				dir = b.appData("zed", "Zed")
			}
			b.detect(dir)
			b.skills(b.sharedSkills(), 1, 2, target|borrowed)
			b.servers(dir.join("settings.json"), t, 2, target)
			b.risky(dir.join("settings.json"), conf.JSONC, 0, zedRisks)
			b.credentials(dir.join("settings.json"), conf.JSONC)
		},
	}
}

func zedRisks() []risk {
	return []risk{
		{"agent.always_allow_tool_actions", is("true"), runsUnasked},
		{"agent.tool_permissions.default agent.tool_permissions.tools.terminal.default", is("allow"), runsUnasked},
		{"language_models.**.api_url proxy", notAVendor, sendsKeys},
	}
}
