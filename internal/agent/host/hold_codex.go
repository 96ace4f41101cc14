package host

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// Codex upgrades the plugins of a git marketplace, and leaves those of a local
// one alone. It runs a plugin only from its cache, so there are two copies. The
// held one is what Codex copies again if it is told to add the plugin.

func (v *view) codexHeldMarkets() (markets []*heldMarket) {
	for _, saved := range v.hint(savedMarkets(ownFolder(v.codexDir()))).Fields() {
		if m := v.codexMarket(saved.Key); m != nil {
			markets = append(markets, m)
		}
	}
	return markets
}

// codexMarket returns nil for a marketplace that cannot be held.
func (v *view) codexMarket(name string) *heldMarket {
	dir := v.codexDir()
	own, settings := ownFolder(dir), dir.join("config.toml").abs
	doc, _ := v.parse(settings, conf.TOML)
	m := &heldMarket{name: name, own: own, original: doc.Get("marketplaces", name)}
	if unusable(name) != "" {
		return nil
	}
	m.redirected = m.original.Get("source").Str() == m.dir().abs
	saved := v.hint(savedMarkets(own)).Get(name)
	if saved != nil {
		m.list = v.hint(m.listFile())
		if m.redirected {
			m.original = saved
		}
	}
	for _, file := range []string{".agents/plugins/marketplace.json", manifest.CatalogFiles()[0]} {
		m.catalog = cmp.Or(m.catalog, v.hint(dir.join(".tmp/marketplaces/"+name+"/"+file)))
	}
	if m.list == nil && (m.original.Get("source_type").Str() != "git" || !m.catalog.Is(conf.Object)) {
		return nil
	}
	m.remote = remote{url: m.original.Get("source").Str(), ref: m.original.Get("ref").Str()}
	m.installed = func(plugin string) bool { return dir.join("plugins/cache/" + name + "/" + plugin).exists() }
	local := conf.NewObject().With("source_type", conf.NewString("local")).With("source", conf.NewString(m.dir().abs))
	m.takeEdits = []Edit{set(settings, local, "marketplaces", name)}
	if m.redirected {
		m.backEdits = []Edit{set(settings, m.original, "marketplaces", name)}
	}
	m.lastEdits = []Edit{deleteFile(savedMarkets(own).abs)}
	return m
}

// codexHold returns the hold of a plugin that is cached in a folder, or nil if it cannot be held.
func (v *view) codexHold(id, cached string) *Hold {
	plugin, market, _ := strings.Cut(id, "@")
	m := v.codexMarket(market)
	if m == nil || m.original == nil || unusable(plugin) != "" {
		return nil
	}
	h := m.hold(plugin)
	listing := cmp.Or(listingIn(m.list, plugin), listingIn(m.catalog, plugin), conf.NewObject().With("name", conf.NewString(plugin)))
	h.take = func(r Release) Steps {
		next := filepath.Join(filepath.Dir(cached), folderName(r.Version, filepath.Base(cached)))
		steps := Steps{Put: []string{h.Dir, next}, Edits: m.take(plugin, listing)}
		if !slices.Contains(steps.Put, cached) {
			steps.Remove = []string{cached}
		}
		return steps
	}
	h.giveBack = func() Steps { return Steps{Remove: []string{h.Dir}} }
	return h
}
