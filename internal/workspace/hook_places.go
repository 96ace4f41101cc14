package workspace

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/config"
	"github.com/extlock/extlock/internal/hook"
	"github.com/extlock/extlock/internal/host"
	"github.com/extlock/extlock/internal/store"
	"github.com/extlock/extlock/internal/text"
)

// hookPlaces are where a write has to be looked at: the hosts' load paths, and
// extlock's own files, which have no kind.
type hookPlaces struct {
	list  []host.LoadPath
	index *hook.Index
	// inProject and inHome are the load paths as they are spelled from there.
	inProject, inHome []string
	serverKeys        []string // of the hosts that extlock.toml describes
	links             map[extlock.Kind][]hookLink
}

// A hookLink is an entry of a load path that leads elsewhere.
type hookLink struct {
	place host.LoadPath
	path  string
}

func ownNames() []string {
	return []string{config.ManifestName, config.LockName, config.LockSignatureName}
}

// guarded lists the places. It reads no lock, and extlock.toml only if that may
// describe a host.
func (h *hookRun) guarded() *hookPlaces {
	if h.places != nil {
		return h.places
	}
	extra := h.opts.Env.Get("EXTLOCK_SYSTEM_CONFIG")
	if extra != "" {
		extra = config.Abs(extra, h.opts.Cwd, h.opts.Home)
	}
	files := []string{config.SystemFile(), extra, filepath.Join(h.user.dir, config.ManifestName), filepath.Join(h.project.dir, config.ManifestName)}
	if h.machine == nil && (!slices.ContainsFunc(files, mayDescribeHosts) || h.configure() != nil) {
		h.withoutSettings()
	}
	p := &hookPlaces{links: map[extlock.Kind][]hookLink{}}
	program, _ := os.Executable() // without it, the name on PATH is still guarded
	own := []string{h.dirs.Config, h.dirs.State, h.dirs.Cache, filepath.Dir(config.SystemFile()), extra, program}
	for _, name := range ownNames() {
		own = append(own, filepath.Join(h.project.dir, name), filepath.Join(h.user.dir, name))
	}
	for _, path := range own {
		if path != "" {
			p.list = append(p.list, host.LoadPath{Path: path})
		}
	}
	p.list = append(p.list, h.machine.LoadPaths()...)
	const slash = string(filepath.Separator)
	paths, project, home := make([]string, len(p.list)), strings.TrimSuffix(h.project.dir, slash)+slash, h.opts.Home+slash
	for i, place := range p.list {
		if paths[i] = place.Path; place.Kind == extlock.Instructions {
			continue
		}
		if rel, ok := strings.CutPrefix(place.Path, project); ok && (strings.HasPrefix(rel, ".") || strings.HasPrefix(rel, "opencode.")) {
			p.inProject = append(p.inProject, filepath.ToSlash(rel))
		}
		if rel, ok := strings.CutPrefix(place.Path, home); ok && strings.ContainsAny(rel, `./\`) {
			p.inHome = append(p.inHome, filepath.ToSlash(rel))
		}
	}
	for _, custom := range h.project.cfg.Hosts {
		p.serverKeys = append(p.serverKeys, cmp.Or(custom.ServersKey, "mcpServers"))
	}
	p.inProject, p.index, h.places = slices.Compact(p.inProject), h.paths.Index(paths), p
	return p
}

// mayDescribeHosts is false for a file that cannot hold a [[host]] table.
func mayDescribeHosts(file string) bool {
	data, _ := text.ReadFile(file, extlock.Limits{}) // one that cannot be read describes none
	for _, initial := range []byte("hH") {
		for rest := data; ; {
			i := bytes.IndexByte(rest, initial)
			if i < 0 {
				break
			}
			if rest = rest[i+1:]; len(rest) > 3 && bytes.EqualFold(rest[:3], []byte("ost")) && rest[3] != 's' {
				return true
			}
		}
	}
	return bytes.Contains(data, []byte(`\u`))
}

func (p *hookPlaces) holding(forms []string) []host.LoadPath {
	var places []host.LoadPath
	for _, hit := range p.index.Holding(forms) {
		places = append(places, p.list[hit.Place])
	}
	return places
}

// hostOf names the host that a place is meant for: the one that is asking if it
// loads from there, or else the one that the place is named after.
func (h *hookRun) hostOf(place host.LoadPath) string {
	if slices.Contains(place.Hosts, h.call.Host) {
		return h.call.Host
	}
	return place.Hosts[max(0, slices.IndexFunc(place.Hosts, func(id string) bool {
		name, _, _ := strings.Cut(id, "-")
		return strings.Contains(place.Path, "."+name)
	}))]
}

// spelledIn returns a place that text names from some unknown folder, or "".
func (p *hookPlaces) spelledIn(text string) string {
	for _, rel := range slices.Concat(ownNames(), p.inProject, p.inHome) {
		if hook.Spells(text, rel) {
			return rel
		}
	}
	return ""
}

// bases returns the folders from which a path is one that a project would load.
func (p *hookPlaces) bases(path string) []string {
	var dirs []string
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if name := hook.Fold(filepath.Base(dir)); !strings.HasPrefix(name, ".") && !strings.HasPrefix(name, "opencode.") {
			continue
		}
		rest, _ := store.Within(filepath.Dir(dir), path)
		if slices.ContainsFunc(p.inProject, func(rel string) bool { _, ok := hook.Below(rel, rest); return ok }) {
			dirs = append(dirs, filepath.Dir(dir))
		}
	}
	return dirs
}

// linksOut returns the links in the load paths that could lead to a path. Those
// of skills may be many, so they are listed only for a path inside a bundle.
func (h *hookRun) linksOut(path string) []hookLink {
	kinds := []extlock.Kind{extlock.Prompt, extlock.Hook}
	for dir := path; dir != filepath.Dir(dir) && len(kinds) == 2; dir = filepath.Dir(dir) {
		if in := h.paths.Stat(dir); in != nil && in.IsDir() && slices.ContainsFunc(
			[]string{"SKILL.md", "skill.md", ".claude-plugin", ".codex-plugin", ".cursor-plugin", "plugin.json", "gemini-extension.json", "openclaw.plugin.json", "raven-plugin.toml"},
			func(name string) bool { return h.paths.Stat(filepath.Join(dir, name)) != nil }) {
			kinds = append(kinds, extlock.Skill, extlock.Plugin)
		}
	}
	p := h.guarded()
	var links []hookLink
	for _, kind := range kinds {
		if _, listed := p.links[kind]; !listed {
			p.links[kind] = h.listLinks(kind)
		}
		links = append(links, p.links[kind]...)
	}
	return links
}

func (h *hookRun) listLinks(kind extlock.Kind) []hookLink {
	var links []hookLink
	for _, place := range h.places.list {
		if place.Kind != kind || place.File || h.paths.Stat(place.Path) == nil {
			continue
		}
		entries, _ := os.ReadDir(place.Path) // a host cannot load from there either
		for _, e := range entries {
			if e.Type()&(os.ModeSymlink|os.ModeIrregular) != 0 {
				links = append(links, hookLink{place, filepath.Join(place.Path, e.Name())})
			}
		}
	}
	return links
}
