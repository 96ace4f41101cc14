package host

import (
	"cmp"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
)

const ravenManifest = "raven-plugin.toml"

func raven() host {
	return host{
		id: "raven", marks: []string{".raven"},
		project: func(b *builder, p keyedPath) { b.plugins(p.join(".raven/plugins"), 1, 2, target|dotted, ravenManifest) },
		user: func(b *builder) {
			home := b.movable("raven", "RAVEN_HOME", ".raven")
			file := home.join("config.json")
			doc := b.settings(file, conf.JSON)
			ws := b.pydanticWorkspace("raven-workspace", home, doc.Get("agents", "defaults"))
			b.detect(home)
			forge := doc.First("skillForge", "skill_forge")
			b.ravenSkills(ws, forge)

			off := doc.Get("plugins", "disabled")
			b.plugins(home.join("plugins"), 1, 1, target|dotted, ravenManifest)
			for _, dir := range doc.Get("plugins", "dirs").Strings() {
				b.plugins(b.named(b.id, b.resolve(b.env.Cwd, dir)), 1, 3, dotted, ravenManifest)
			}
			b.entryPoints("raven.plugins", "raven", func(names []string) bool { return slices.ContainsFunc(names, off.Has) })

			t := pydanticTable("")
			t.Cwd, t.off = "", enabledFalse
			b.pydanticServers(file, t)
			b.instructions(ws, 0, "agent_memory/profile/soul.md", "agent_memory/profile/agent.md",
				"TOOLS.md", "user_memory/profile/user.md")
			b.risky(file, conf.JSON, 0, pydanticRisks)
			b.credentials(file, conf.JSON)
			b.ravenAutoInstall(file, forge)
			b.amend = func(f *found) {
				switch {
				case f.top(extlock.Plugin) && f.Files == nil:
					on := b.config(f.at.join(ravenManifest), conf.TOML).Get("plugin", "enabled_by_default").True()
					f.disableIf(!on || off.Has(f.Name))
				case f.top(extlock.Skill):
					f.disableIf(forge.Get("blocklist").Has(f.Name) || strings.Contains(f.Path+"/", "/workspaces/"))
				case f.top(extlock.MCP):
					if ledger := b.hint(home.join("plugins/" + plain(f.Name) + ".json")); ledger.Get("catalog_id").Str() != "" {
						f.Claim = &Claim{Installer: "raven catalog", Version: ledger.Get("catalog_version").Str()}
					}
				}
			}
		},
	}
}

func (b *builder) ravenSkills(ws keyedPath, forge *conf.Value) {
	depth := 5
	if n, ok := forge.First("scanMaxDepth", "scan_max_depth").Int(); ok {
		depth = min(max(n, 1), deep)
	}
	b.skills(ws.join("skills"), depth, 1, target|dotted|everywhere)
	dirs := forge.First("localDirs", "local_dirs").List()
	if legacy := forge.First("skillsDir", "skills_dir"); len(dirs) == 0 && legacy.Str() != "" {
		dirs = []*conf.Value{legacy}
	}
	for i, dir := range dirs {
		at := b.named(b.id, b.resolve(b.env.Cwd, cmp.Or(dir.Get("path").Str(), dir.Str())))
		b.skills(at, depth, 1+len(dirs)-i, dotted|everywhere).amend = func(f *found) { f.disableIf(enabledFalse(dir)) }
	}
}

func (b *builder) ravenAutoInstall(file keyedPath, forge *conf.Value) {
	hub := cmp.Or(forge.Get("router", "hub", "endpoint").Str(), b.env.Getenv("RAVEN_SKILLHUB_URL"))
	// Switching autoInstall off is not enough, since the text is in the prompt before anything is installed.
	if b.present && hub != "" {
		b.unstoppable = "Raven puts skills from its hub into the prompt without asking; set skillForge.router.hub.endpoint to null"
		b.installsItself(file, extlock.Medium, b.unstoppable)
	}
}
