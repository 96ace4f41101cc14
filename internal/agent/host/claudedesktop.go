package host

import (
	"path"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
)

func claudeDesktop() host {
	return host{id: "claude-desktop", user: func(b *builder) {
		dir := b.appData("claude-desktop", "Claude")
		b.detect(dir)
		t := mcpServers(conf.JSON, "")
		t.terse, t.stdioOnly, t.Cwd = true, true, ""
		b.servers(dir.join("claude_desktop_config.json"), t, 0, target)
		b.credentials(dir.join("claude_desktop_config.json"), conf.JSON)
		b.plugins(dir.join("Claude Extensions"), 1, 0, hostOnly, "manifest.json")
		b.amend = func(f *found) {
			if f.top(extlock.Plugin) {
				f.disableIf(b.hint(dir.join("Claude Extensions Settings/" + path.Base(f.Key.Path) + ".json")).Get("isEnabled").False())
			}
		}
	}}
}
