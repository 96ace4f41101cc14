package host

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"

	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// No host can be told to leave one plugin alone, so its marketplace is replaced
// by a folder of extlock's, under the same name:
//
//	extlock/known_marketplaces.json                             the host's own settings for it, as they were
//	extlock/marketplaces/NAME/.claude-plugin/marketplace.json   the list
//	extlock/marketplaces/NAME/held/PLUGIN                       the locked files
//
// The list names those files for each plugin that is held, so an update finds
// nothing new. Its other plugins point to the real marketplace's repository, so
// they can still be installed and updated.

// heldMark is the key that marks a held plugin's entry. Its value is the entry to go back to.
const heldMark = "extlock"

// A heldMarket is one host's marketplace, as it is held or would be.
type heldMarket struct {
	name     string
	own      keyedPath   // extlock's folder in the host's
	original *conf.Value // the host's settings for it before it was held
	list     *conf.Value // the held list; nil while there is none
	catalog  *conf.Value // the real list, as the host last fetched it
	remote   remote
	// redirected is set while the host's settings lead to the held folder.
	redirected bool

	installed func(plugin string) bool
	// These make the host use the held folder, go back to the real marketplace,
	// and tidy up after the last of the host's marketplaces has gone back.
	takeEdits, backEdits, lastEdits []Edit
}

// A remote is the repository of a marketplace. It has no URL if the marketplace is only a list.
type remote struct{ url, ref, folder string }

func savedMarkets(own keyedPath) keyedPath { return own.join("known_marketplaces.json") }

func (m *heldMarket) dir() keyedPath { return m.own.join("marketplaces/" + m.name) }

func (m *heldMarket) listFile() keyedPath { return m.dir().join(manifest.CatalogFiles()[0]) }

// heldSource is how the list names a plugin's held copy.
func heldSource(plugin string) string { return "./held/" + plugin }

func (m *heldMarket) copyOf(plugin string) string { return m.dir().join("held/" + plugin).abs }

// listingIn returns a plugin's entry in a list, or nil.
func listingIn(list *conf.Value, plugin string) *conf.Value {
	for _, entry := range list.Get("plugins").List() {
		if entry.Get("name").Str() == plugin {
			return entry
		}
	}
	return nil
}

func isHeld(entry *conf.Value) bool { return entry.Get(heldMark) != nil }

// hold returns a plugin's hold, without its steps.
func (m *heldMarket) hold(plugin string) *Hold {
	begun := isHeld(listingIn(m.list, plugin))
	return &Hold{On: begun && m.redirected, Begun: begun, Dir: m.copyOf(plugin), market: m}
}

// take returns the edits that list a plugin's held copy, and make the host use the list.
func (m *heldMarket) take(plugin string, listing *conf.Value) []Edit {
	save := set(savedMarkets(m.own).abs, m.original, m.name)
	list := m.editList(func(list *conf.Value) *conf.Value {
		old := listingIn(list, plugin)
		back := old
		switch {
		case isHeld(old):
			back = old.Get(heldMark)
		case old == nil: // the marketplace no longer lists it
			back = conf.NewObject()
		}
		held := withoutKey(listing, heldMark).With("source", conf.NewString(heldSource(plugin))).With(heldMark, back)
		return withListing(list, plugin, held)
	})
	return append([]Edit{save, list}, m.takeEdits...)
}

// Refresh returns the edit that lists the other plugins of a held plugin's
// marketplace as a new catalog has them. The host no longer does that itself.
func (h *Hold) Refresh(catalog *conf.Value) []Edit {
	m := h.market
	if !h.On || m == nil || !h.refreshes || catalog.Get("name").Str() != m.name {
		return nil
	}
	return []Edit{m.editList(func(old *conf.Value) *conf.Value {
		list := m.pointingToRemote(catalog)
		for _, entry := range old.Get("plugins").List() {
			if name := entry.Get("name").Str(); isHeld(entry) {
				if back := listingIn(list, name); back != nil {
					entry = entry.With(heldMark, back)
				}
				list = withListing(list, name, entry)
			}
		}
		return list
	})}
}

// giveBack returns the steps for the marketplace when some plugins are given
// back, and whether it stays held for others.
func (m *heldMarket) giveBack(given []*Hold) (steps Steps, stays bool) {
	for _, entry := range m.list.Get("plugins").List() {
		plugin := entry.Get("name").Str()
		isGiven := slices.ContainsFunc(given, func(h *Hold) bool { return h.market != nil && h.Dir == m.copyOf(plugin) })
		switch {
		case !isHeld(entry) || unusable(plugin) != "":
			continue
		case !isGiven && m.installed(plugin):
			stays = true
			continue
		case !isGiven:
			steps.Remove = append(steps.Remove, m.copyOf(plugin))
		}
		steps.Edits = append(steps.Edits, m.editList(func(list *conf.Value) *conf.Value {
			return withListing(list, plugin, entry.Get(heldMark))
		}))
	}
	if !stays {
		steps.Edits = append([]Edit{deleteFile(m.listFile().abs), unset(savedMarkets(m.own).abs, m.name)}, m.backEdits...)
	}
	return steps, stays
}

// editList returns an edit of the held list, which starts as the host's last copy of the real one.
func (m *heldMarket) editList(change func(list *conf.Value) *conf.Value) Edit {
	return Edit{m.listFile().abs, func(doc []byte) (_ []byte, err error) {
		var list *conf.Value
		if doc == nil {
			list = m.pointingToRemote(m.catalog)
		} else if list, err = conf.Parse(doc, conf.JSON); err != nil {
			return nil, err
		}
		var out bytes.Buffer
		err = json.Indent(&out, change(list).JSON(), "", "  ")
		return append(out.Bytes(), '\n'), err
	}}
}

// withListing returns a list with another entry for a plugin. An empty entry takes the plugin out.
func withListing(list *conf.Value, plugin string, entry *conf.Value) *conf.Value {
	entries := slices.Clone(list.Get("plugins").List())
	i := slices.IndexFunc(entries, func(e *conf.Value) bool { return e.Get("name").Str() == plugin })
	if i < 0 {
		i, entries = len(entries), append(entries, nil)
	}
	entries[i] = entry
	entries = slices.DeleteFunc(entries, func(e *conf.Value) bool { return len(e.Fields()) == 0 })
	return list.With("plugins", &conf.Value{Type: conf.Array, Items: entries})
}

// pointingToRemote returns a real list in which each plugin that lies in the marketplace's repository is fetched from there.
func (m *heldMarket) pointingToRemote(catalog *conf.Value) *conf.Value {
	var entries []*conf.Value
	for _, entry := range catalog.Get("plugins").List() {
		// A marketplace must not be able to pass one of its entries off as held.
		entry = withoutKey(entry, heldMark)
		if folder, inside := manifest.ListedFolder(entry, catalog.Get("metadata", "pluginRoot").Str()); inside {
			entry = entry.With("source", m.remote.source(folder))
		}
		entries = append(entries, entry)
	}
	return catalog.With("plugins", &conf.Value{Type: conf.Array, Items: entries})
}

// source returns a marketplace entry's source for a folder of the repository.
func (r remote) source(folder string) *conf.Value {
	source := conf.NewObject().With("source", conf.NewString("url")).With("url", conf.NewString(r.url))
	if folder = path.Join(r.folder, folder); folder != "." {
		source = source.With("source", conf.NewString("git-subdir")).With("path", conf.NewString(folder))
	}
	if r.ref != "" {
		source = source.With("ref", conf.NewString(r.ref))
	}
	return source
}
