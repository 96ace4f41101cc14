package host

import (
	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
)

func hermes() host {
	return host{
		id: "hermes", marks: []string{".hermes"},
		project: func(b *builder, p keyedPath) {
			b.skills(p.join(".hermes/skills"), deep, 1, target)
			b.skills(p.join(".agents/skills"), deep, 1, borrowed)
			b.instructions(p, borrowed, "AGENTS.md")
		},
		user: func(b *builder) {
			dir := b.movable("hermes", "HERMES_HOME", ".hermes")
			file := dir.join("config.yaml")
			skills := b.config(file, conf.YAML).Get("skills")
			b.detect(dir)
			b.skills(dir.join("skills"), deep, 2, target)
			for _, extra := range skills.Get("external_dirs").Strings() {
				b.skills(b.named(b.id, b.resolve(dir.abs, extra)), deep, 3, borrowed)
			}
			b.plugins(dir.join("plugins"), 1, 0, 0, "plugin.yaml", "plugin.yml")

			t := mcpServers(conf.YAML, "${%s}")
			t.at, t.off, t.terse = []string{"mcp_servers"}, enabledFalse, true
			t.Type, t.URLWins, t.Untyped = "transport", true, extlock.HTTP
			b.servers(file, t, 0, target)
			b.hooks(file, conf.YAML, 0)
			b.instructions(dir, 0, "SOUL.md", "memories/MEMORY.md", "memories/USER.md")
			b.risky(file, conf.YAML, 0, hermesRisks)
			b.credentials(file, conf.YAML)
			b.private(dir.join(".env"), dir.join("auth.json"))
			b.amend = func(f *found) {
				if !f.top(extlock.Skill) {
					return
				}
				f.disableIf(skills.Get("disabled").Has(f.Name))
				if r := b.hint(dir.join("skills/.hub/lock.json")).Get("installed", f.Name); r != nil && f.Key.Root == dir.root {
					f.Claim = &Claim{Installer: b.id + " (" + r.Get("source").Str() + ")"}
					if r.Get("source").Str() == "github" {
						f.Claim.Reference = r.Get("identifier").Str()
					}
				}
			}
		},
	}
}

func hermesRisks() []risk {
	return []risk{
		{"approvals.mode", is("off", "false"), runsUnasked},
		{"skills.inline_shell", is("true"), "runs the commands in a skill when it is loaded, without asking"},
		{"**.base_url", notAVendor, sendsKeys},
	}
}
