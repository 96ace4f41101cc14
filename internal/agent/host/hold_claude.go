package host

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/confedit"
)

// Claude Code reads a marketplace from a seed folder without ever refreshing it.
// Unlike a marketplace that is a local folder, a seed keeps its source, so it
// may have a reserved name, and it still meets an administrator's allow-list.
// The plugin's record is pointed at the held copy, so that there is only one.

const seedVariable = "CLAUDE_CODE_PLUGIN_SEED_DIR"

func (v *view) claudeKnownMarkets() keyedPath {
	return v.claudePluginsDir().join("known_marketplaces.json")
}

func (v *view) claudeRecords() keyedPath { return v.claudePluginsDir().join("installed_plugins.json") }

func (v *view) claudeHeldMarkets() (markets []*heldMarket) {
	for _, saved := range v.hint(savedMarkets(ownFolder(v.claudeDir()))).Fields() {
		if m := v.claudeMarket(saved.Key); m != nil {
			markets = append(markets, m)
		}
	}
	return markets
}

// claudeMarket returns nil for a marketplace that cannot be held.
func (v *view) claudeMarket(name string) *heldMarket {
	own, known, settings := ownFolder(v.claudeDir()), v.claudeKnownMarkets(), v.claudeDir().join("settings.json")
	m := &heldMarket{name: name, own: own, original: v.hint(known).Get(name)}
	if unusable(name) != "" {
		return nil
	}
	pointedAt := m.original.Get("installLocation").Str() == m.dir().abs
	if saved := v.hint(savedMarkets(own)).Get(name); saved != nil {
		m.list = v.hint(m.listFile())
		if pointedAt || m.original == nil {
			m.original = saved
		}
	}
	seeds := filepath.SplitList(v.hint(settings).Get("env", seedVariable).Str())
	m.redirected = pointedAt && slices.Contains(seeds, own.abs)
	if !m.readClaudeClone(v) && m.list == nil {
		return nil
	}
	m.installed = func(plugin string) bool {
		return slices.ContainsFunc(claudeInstalls(v.hint(v.claudeRecords()).Get("plugins", plugin+"@"+name)), func(in *conf.Value) bool {
			return root("", in.Get("installPath").Str()).exists()
		})
	}
	// Claude Code would do the first two itself, but only as a session starts, and an update may come sooner.
	m.takeEdits = []Edit{
		set(known.abs, conf.NewString(m.dir().abs), name, "installLocation"),
		set(known.abs, &conf.Value{Type: conf.Bool, Text: "false"}, name, "autoUpdate"),
		editSeeds(settings.abs, func(seeds []string) []string {
			if seeds == nil { // the setting takes the variable's place, so it has to name those seeds too
				seeds = filepath.SplitList(v.env.Getenv(seedVariable))
			}
			return append([]string{own.abs}, withoutString(seeds, own.abs)...)
		}),
	}
	m.backEdits = []Edit{set(known.abs, m.original, name)}
	m.lastEdits = []Edit{
		deleteFile(savedMarkets(own).abs),
		editSeeds(settings.abs, func(seeds []string) []string { return withoutString(seeds, own.abs) }),
	}
	return m
}

// readClaudeClone reads the real list, and reports whether the marketplace is one that Claude Code refreshes.
func (m *heldMarket) readClaudeClone(v *view) bool {
	source, clone := m.original.Get("source"), root("", m.original.Get("installLocation").Str())
	_, own := below(v.claudePluginsDir().abs, clone.abs) // if not, it is in another's seed
	list := cmp.Or(source.Get("path").Str(), manifest.CatalogFiles()[0])
	m.remote = remote{url: source.Get("url").Str(), ref: source.Get("ref").Str()}
	switch source.Get("source").Str() {
	case "github":
		m.remote.url = "https://github.com/" + source.Get("repo").Str() + ".git"
		fallthrough
	case "git":
		m.remote.folder = strings.TrimSuffix(list, manifest.CatalogFiles()[0])
		m.catalog = v.hint(clone.join(list))
	case "url":
		m.catalog = v.hint(clone)
	}
	return own && m.catalog.Is(conf.Object)
}

func withoutString(list []string, unwanted string) []string {
	return slices.DeleteFunc(list, func(s string) bool { return s == unwanted })
}

// editSeeds returns an edit of the list of seed folders in a settings file.
func editSeeds(settings string, change func([]string) []string) Edit {
	return Edit{settings, func(doc []byte) ([]byte, error) {
		old, _ := conf.Parse(doc, conf.JSONC) // the edit reports a file that does not parse
		var seeds []string
		if listed := old.Get("env", seedVariable).Str(); listed != "" {
			seeds = filepath.SplitList(listed)
		}
		return setVariable(doc, seedVariable, strings.Join(change(seeds), string(os.PathListSeparator)))
	}}
}

// setVariable sets a variable in Claude Code's settings. An empty value takes it away.
func setVariable(doc []byte, name, value string) ([]byte, error) {
	if value != "" {
		return confedit.Set(doc, confedit.JSON, []string{"env", name}, conf.NewString(value).JSON())
	}
	old, _ := conf.Parse(doc, conf.JSONC)
	switch variables := old.Get("env"); {
	case variables.Get(name) == nil:
		return doc, nil
	case len(variables.Fields()) == 1:
		return confedit.Delete(doc, confedit.JSON, []string{"env"})
	}
	return confedit.Delete(doc, confedit.JSON, []string{"env", name})
}

// claudeInstalls returns the records of one plugin, of which the first version of the file had only one.
func claudeInstalls(records *conf.Value) []*conf.Value {
	if records.Is(conf.Object) {
		return []*conf.Value{records}
	}
	return records.List()
}

// claudeHold returns the hold of an installed plugin, or nil if it cannot be held.
func (v *view) claudeHold(id string, install, listing *conf.Value) *Hold {
	plugin, market, _ := strings.Cut(id, "@")
	m := v.claudeMarket(market)
	if m == nil || listing == nil || unusable(plugin) != "" {
		return nil
	}
	h, records := m.hold(plugin), v.claudeRecords().abs
	loadedFrom, version := install.Get("installPath").Str(), install.Get("version").Str()
	h.On, h.refreshes = h.On && loadedFrom == h.Dir, true
	h.CanGate = v.env.GOOS != "windows"
	h.Gated = v.claudeSetting("env", prefixVariable).Str() == claudeShellScript(v)
	h.take = func(r Release) Steps {
		// Claude Code looks for an update by comparing versions, so the list and the record have to agree on one.
		entry := cmp.Or(r.Listing, listing)
		next := conf.NewString(cmp.Or(r.Version, entry.Get("version").Str(), r.Commit[:min(12, len(r.Commit))], version, "unknown"))
		record := editInstalls(records, id, []string{loadedFrom, h.Dir}, func(in *conf.Value) *conf.Value {
			in = in.With("installPath", conf.NewString(h.Dir)).With("version", next)
			if r.Commit != "" {
				in = in.With("gitCommitSha", conf.NewString(r.Commit))
			}
			if entry != listing { // Claude Code then copies the new entry's
				return withoutKey(in, "entryDeclarations")
			}
			return withRelativeSource(in, conf.NewString(heldSource(plugin)))
		})
		return Steps{Put: []string{h.Dir}, Edits: append(m.take(plugin, entry.With("version", next)), record)}
	}
	h.giveBack = func() Steps {
		if loadedFrom != h.Dir {
			return Steps{Remove: []string{h.Dir}}
		}
		cached := v.claudePluginsDir().join("cache/" + market + "/" + plugin + "/" + folderName(version, "unknown")).abs
		record := editInstalls(records, id, []string{h.Dir}, func(in *conf.Value) *conf.Value {
			return withRelativeSource(in.With("installPath", conf.NewString(cached)), listingIn(m.catalog, plugin).Get("source"))
		})
		return Steps{Put: []string{cached}, Remove: []string{h.Dir}, Edits: []Edit{record}}
	}
	return h
}

// withRelativeSource keeps a record in step with its entry, or Claude Code would advise installing the plugin again.
func withRelativeSource(install, source *conf.Value) *conf.Value {
	declared := install.Get("entryDeclarations")
	if declared.Get("relativeSource") == nil || !source.Is(conf.String) {
		return install
	}
	return install.With("entryDeclarations", declared.With("relativeSource", source))
}

// editInstalls returns an edit of each record that loads a plugin from one of some folders.
func editInstalls(records, id string, folders []string, change func(install *conf.Value) *conf.Value) Edit {
	return Edit{records, func(doc []byte) ([]byte, error) {
		all, err := conf.Parse(doc, conf.JSON)
		own := all.Get("plugins", id)
		for i, install := range claudeInstalls(own) {
			pointer := []string{"plugins", id}
			if own.Is(conf.Array) {
				pointer = append(pointer, strconv.Itoa(i))
			}
			if err == nil && slices.Contains(folders, install.Get("installPath").Str()) {
				doc, err = confedit.Set(doc, confedit.JSON, pointer, change(install).JSON())
			}
		}
		return doc, err
	}}
}
