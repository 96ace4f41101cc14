package host

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// claudeOfficial is the marketplace that Claude Code adds by itself, so that no settings have to name it.
const claudeOfficial = "claude-plugins-official"

func (v *view) claudePluginsDir() keyedPath {
	return root("claude-code-plugins", cmp.Or(v.variable("CLAUDE_CODE_PLUGIN_CACHE_DIR"), v.claudeDir().join("plugins").abs))
}

// claudePlugins declares the installed plugins. The cache also holds old
// versions, and a marketplace's copy holds plugins that are not installed, so
// only the records tell what loads.
func (b *builder) claudePlugins() {
	dir := b.claudePluginsDir()
	cache, known := dir.join("cache"), b.claudeKnownMarkets()
	enabled := func(id string) bool {
		setting := b.claudeSetting("enabledPlugins", id)
		return setting.True() || setting.Is(conf.Array)
	}
	b.plugins(dir.at(cache.abs), 1, 0, catalog|hostOnly)
	b.plugins(dir.join("synced"), 3, 0, hostOnly, ".claude-plugin")
	if b.env.Project != "" {
		b.plugins(b.local(b.env.Project).entry(dir.root, cache.abs), 1, 0, catalog|hostOnly)
	}
	for _, seed := range filepath.SplitList(b.env.Getenv(seedVariable)) {
		at := b.named("claude-code", b.resolve(b.env.Cwd, seed))
		b.cache(at, at.join("cache"), enabled)
	}
	var updating []string
	for _, m := range b.config(b.claudeRecords(), conf.JSON).Get("plugins").Fields() {
		name, market, _ := strings.Cut(m.Key, "@")
		for _, in := range claudeInstalls(m.Value) {
			keys := dir
			if project := in.Get("projectPath").Str(); project != "" && in.Get("scope").Str() != "user" {
				if !b.inProject(filepath.Clean(project)) {
					continue
				}
				keys = b.local(filepath.Clean(project)).entry(dir.root, dir.abs)
			}
			version := in.Get("version").Str()
			r := record{name: m.Key, off: !enabled(m.Key), claim: &Claim{b.id, "plugin:" + m.Key, version, in.Get("gitCommitSha").Str()}}
			at := keys.entry(m.Key, b.resolve(dir.abs, in.Get("installPath").Str()))
			settings := b.config(known, conf.JSON).Get(market)
			live := b.claudeEntry(&r, dir.join("marketplaces/"+market), settings, in)
			r.hold = b.claudeHold(m.Key, in, r.entry)
			if !at.exists() && version != "" { // the home folder was moved or mounted
				at.abs = filepath.Join(cache.abs, market, name, version)
				if r.hold != nil && r.hold.Begun {
					at.abs = r.hold.Dir
				}
			}
			src := b.plugin(at.at(cmp.Or(live, at.abs)), r)
			if live == "" {
				src.amend = b.claudeCached
			}
			auto := settings.Get("autoUpdate")
			if (auto.True() || auto == nil && market == claudeOfficial) && !r.off && !slices.Contains(updating, market) {
				updating = append(updating, market)
			}
		}
	}
	for _, market := range updating {
		if b.env.Getenv("DISABLE_AUTOUPDATER") == "" && b.claudeSetting("env", "DISABLE_AUTOUPDATER") == nil {
			b.installsItself(known, extlock.Low, fmt.Sprintf(
				"Claude Code updates the plugins of marketplace %q by itself; "+
					"turn off auto-update for it in /plugin, or set DISABLE_AUTOUPDATER=1", market))
		}
	}
}

// claudeEntry adds a plugin's marketplace entry to its record. If the
// marketplace is a folder, the plugin runs from there, and that place is returned.
func (b *builder) claudeEntry(r *record, clone keyedPath, settings, install *conf.Value) string {
	market := clone.at(b.resolve(b.env.Home, settings.Get("installLocation").Str()))
	local := settings.Get("source", "source").Str() == "directory"
	if !local && !market.exists() {
		market = clone
	}
	file := market.join(".claude-plugin/marketplace.json")
	if !file.exists() && strings.HasSuffix(market.abs, ".json") {
		file = market
	}
	doc := b.config(file, conf.JSONC)
	name, _, _ := strings.Cut(r.name, "@")
	for i, entry := range doc.Get("plugins").List() {
		if entry.Get("name").Str() == name && r.entry == nil {
			r.entry, r.catalog, r.pointer = entry, file.abs, []string{"plugins", strconv.Itoa(i)}
		}
	}
	rel := r.entry.Get("source").Str()
	if rel != "" && !strings.HasPrefix(rel, ".") {
		rel = filepath.Join(doc.Get("metadata", "pluginRoot").Str(), rel)
	}
	rel = cmp.Or(rel, install.Get("entryDeclarations", "relativeSource").Str())
	if live := market.join(rel); local && rel != "" && live.exists() {
		return live.abs
	}
	r.entry = asInstalled(r.name, r.entry, install.Get("entryDeclarations"))
	return ""
}

// claudeCached allows for what Claude Code adds to a cached plugin: its markers, and packages.
func (b *builder) claudeCached(f *found) {
	f.ClaudeCache = f.top(extlock.Plugin)
	if f.top(extlock.Plugin) && b.holds(f.at, "package.json") &&
		b.holds(f.at, "package-lock.json", "npm-shrinkwrap.json", "bun.lock", "bun.lockb") {
		f.Mutable = []string{"node_modules/"}
	}
}

func (v *view) claudeMarketplaces() map[string]string {
	all := map[string]string{claudeOfficial: "anthropics/" + claudeOfficial}
	v.addMarketplaces(all, v.hint(v.claudePluginsDir().join("known_marketplaces.json")), v.env.Home)
	v.addMarketplaces(all, v.hint(v.claudeDir().join("settings.json")).Get("extraKnownMarketplaces"), v.env.Home)
	v.addMarketplaces(all, v.hint(v.project().join(".claude/settings.json")).Get("extraKnownMarketplaces"), v.env.Project)
	return all
}

// addMarketplaces adds a reference for each marketplace of a table in Claude Code's form. A path is relative to dir.
func (v *view) addMarketplaces(all map[string]string, table *conf.Value, dir string) {
	for _, m := range table.Fields() {
		s, reference := m.Value.Get("source"), ""
		switch s.Get("source").Str() {
		case "github", "git":
			sub := strings.TrimSuffix(s.Get("path").Str(), ".claude-plugin/marketplace.json")
			reference = gitReference(s.First("repo", "url").Str(), sub, s.Get("ref").Str())
		case "url":
			reference = s.Get("url").Str()
		case "npm":
			reference = "npm:" + s.Get("package").Str()
		case "directory", "file":
			reference = v.resolve(dir, strings.TrimSuffix(s.Get("path").Str(), ".claude-plugin/marketplace.json"))
		}
		if reference != "" {
			all[m.Key] = reference
		}
	}
}

func (v *view) claudeEnabledPlugins() []string {
	var ids []string
	for _, m := range v.hint(v.project().join(".claude/settings.json")).Get("enabledPlugins").Fields() {
		if m.Value.True() && strings.Contains(m.Key, "@") && !strings.HasSuffix(m.Key, "@skills-dir") {
			ids = append(ids, m.Key)
		}
	}
	return ids
}
