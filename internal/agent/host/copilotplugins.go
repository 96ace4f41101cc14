package host

import (
	"strings"

	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// copilotRecord adds to a plugin what Copilot noted when it installed it.
func (b *builder) copilotRecord(f *found, dir keyedPath) {
	for _, r := range b.config(dir.join("config.json"), conf.JSONC).Get("installedPlugins").List() {
		if !strings.HasSuffix(strings.ReplaceAll(r.Get("cache_path").Str(), `\`, "/"), "/"+f.Key.Path) {
			continue
		}
		source := r.Get("source")
		id, reference := r.Get("name").Str(), source.Get("path").Str()
		if repo := source.First("repo", "url").Str(); repo != "" {
			reference = gitReference(repo, reference, source.Get("ref").Str())
		}
		if market := r.Get("marketplace").Str(); market != "" {
			id += "@" + market
			reference = "plugin:" + id
		}
		f.Claim = &Claim{Installer: "copilot", Reference: reference, Version: r.Get("version").Str()}
		f.disableIf(enabledFalse(r) || b.hint(dir.join("settings.json")).Get("enabledPlugins", id).False())
	}
}

// copilotLivePlugins declares the plugins of marketplaces that are folders.
// Copilot loads those where they lie, and keeps no record but the setting.
func (b *builder) copilotLivePlugins(settings keyedPath) {
	doc := b.hint(settings)
	for _, m := range doc.Get("enabledPlugins").Fields() {
		name, market, _ := strings.Cut(m.Key, "@")
		from := doc.Get("extraKnownMarketplaces", market, "source")
		if from.Get("source").Str() != "directory" {
			continue
		}
		folder := b.named(b.id, b.resolve(b.env.Home, from.Get("path").Str()))
		for _, file := range manifest.CatalogFiles() {
			list := b.hint(folder.join(file))
			entry := listingIn(list, name)
			if rel, ok := manifest.ListedFolder(entry, list.Get("metadata", "pluginRoot").Str()); ok {
				live := b.plugin(folder.entry(m.Key, folder.join(rel).abs), record{name: m.Key, off: !m.Value.True()})
				live.traits |= version2
				break
			}
		}
	}
}

func (v *view) copilotMarketplaces() map[string]string {
	all := map[string]string{"awesome-copilot": "github/awesome-copilot#marketplace"}
	v.addMarketplaces(all, v.hint(v.copilotDir().join("settings.json")).Get("extraKnownMarketplaces"), v.env.Home)
	return all
}
