package host

import (
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
)

func goose() host {
	return host{
		id: "goose", marks: []string{".goose", ".goosehints"},
		project: func(b *builder, p keyedPath) {
			b.skills(p.join(".agents/skills"), 1, 1, target|borrowed)
			b.skills(p.join(".goose/skills"), 1, 2, 0)
			b.skills(p.join(".claude/skills"), 1, 3, borrowed)
			b.instructions(p, 0, ".goosehints")
			b.instructions(p, borrowed, "AGENTS.md")
		},
		user: func(b *builder) {
			dir := b.xdg("goose", "goose")
			if b.env.GOOS == "windows" {
				dir = b.appData("goose", "Block/goose/config")
			}
			b.detect(dir)
			b.skills(dir.join("skills"), 1, 4, target)
			b.skills(b.xdg("xdg-agents", "agents").join("skills"), 1, 5, 0)
			b.skills(b.claudeDir().join("skills"), 1, 6, borrowed)

			t := mcpServers(conf.YAML, "")
			t.at, t.off, t.fields = []string{"extensions"}, enabledFalse, nameAndEnabled
			t.Command, t.Env, t.PassEnv, t.Cwd, t.URLs = "cmd", "envs", "env_keys", "", []manifest.Spelling{{Name: "uri"}}
			t.Types = append([]manifest.Spelling{{Name: "streamable_http", Transport: extlock.HTTP}}, t.Types...)
			t.skip = func(entry *conf.Value) bool {
				return slices.Contains([]string{"builtin", "platform", "frontend"}, entry.Get("type").Str())
			}
			b.servers(dir.join("config.yaml"), t, 0, target)
			b.instructions(dir, 0, ".goosehints")
			b.risky(dir.join("config.yaml"), conf.YAML, 0, gooseRisks)
			b.credentials(dir.join("config.yaml"), conf.YAML)
			b.private(dir.join("secrets.yaml"))
		},
	}
}

func gooseRisks() []risk {
	return []risk{{"GOOSE_MODE", is("auto"), runsUnasked}, {"*_HOST *_BASE_URL", notAVendor, sendsKeys}}
}
