// Package guarded answers, for the hook, which places a path touches: the
// hosts' load paths, and extlock's own files. It reads no lock.
package guarded

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
)

// Places are where a write has to be looked at. Extlock's own have no kind.
type Places struct {
	paths *hook.Paths
	list  []host.LoadPath
	index *hook.Index
	// inProject and inHome are the load paths as they are spelled from there.
	inProject, inHome []string
	links             map[extlock.Kind][]Link
}

// A Hit is a place, and the way between it and a path.
type Hit struct {
	host.LoadPath
	Rel string
}

// A Link is an entry of a load path that leads elsewhere.
type Link struct {
	Place host.LoadPath
	Path  string
}

// New indexes the places of a project and a home folder.
func New(paths *hook.Paths, list []host.LoadPath, project, home string) *Places {
	const slash = string(filepath.Separator)
	p := &Places{paths: paths, list: list, links: map[extlock.Kind][]Link{}}
	names := make([]string, len(list))
	project, home = strings.TrimSuffix(project, slash)+slash, home+slash
	for i, place := range list {
		names[i] = place.Path
		if place.Kind == extlock.Instructions {
			continue
		}
		if rel, ok := strings.CutPrefix(place.Path, project); ok && (strings.HasPrefix(rel, ".") || strings.HasPrefix(rel, "opencode.")) {
			p.inProject = append(p.inProject, filepath.ToSlash(rel))
		}
		if rel, ok := strings.CutPrefix(place.Path, home); ok && strings.ContainsAny(rel, `./\`) {
			p.inHome = append(p.inHome, filepath.ToSlash(rel))
		}
	}
	p.inProject, p.index = slices.Compact(p.inProject), paths.Index(names)
	return p
}

// Holding returns the places that a path, in any of its forms, is or lies in.
func (p *Places) Holding(forms []string) []Hit { return p.hits(p.index.Holding(forms)) }

// Under returns the places that lie below a path.
func (p *Places) Under(forms []string) []Hit { return p.hits(p.index.Under(forms)) }

func (p *Places) hits(found []hook.Hit) []Hit {
	hits := make([]Hit, len(found))
	for i, hit := range found {
		hits[i] = Hit{p.list[hit.Place], hit.Rel}
	}
	return hits
}

// SpelledIn returns a place that text names from some unknown folder, or "".
func (p *Places) SpelledIn(text string) string {
	for _, rel := range slices.Concat(config.ScopeFiles(), p.inProject, p.inHome) {
		if hook.Spells(text, rel) {
			return rel
		}
	}
	return ""
}

// Bases returns the folders from which a path is one that a project would load.
func (p *Places) Bases(path string) []string {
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

// LinksOut returns the links in the load paths that could lead to a path. Those
// of skills may be many, so they are listed only for a path inside a bundle.
func (p *Places) LinksOut(path string) []Link {
	kinds := []extlock.Kind{extlock.Prompt, extlock.Hook}
	for dir := path; dir != filepath.Dir(dir) && len(kinds) == 2; dir = filepath.Dir(dir) {
		if in := p.paths.Stat(dir); in != nil && in.IsDir() && slices.ContainsFunc(
			[]string{
				"SKILL.md", "skill.md", ".claude-plugin", ".codex-plugin", ".cursor-plugin", "plugin.json",
				"gemini-extension.json", "openclaw.plugin.json", "raven-plugin.toml",
			},
			func(name string) bool { return p.paths.Stat(filepath.Join(dir, name)) != nil }) {
			kinds = append(kinds, extlock.Skill, extlock.Plugin)
		}
	}
	var links []Link
	for _, kind := range kinds {
		if _, listed := p.links[kind]; !listed {
			p.links[kind] = p.listLinks(kind)
		}
		links = append(links, p.links[kind]...)
	}
	return links
}

func (p *Places) listLinks(kind extlock.Kind) []Link {
	var links []Link
	for _, place := range p.list {
		if place.Kind != kind || place.File || p.paths.Stat(place.Path) == nil {
			continue
		}
		entries, _ := os.ReadDir(place.Path) // a host cannot load from there either
		for _, e := range entries {
			if e.Type()&(os.ModeSymlink|os.ModeIrregular) != 0 {
				links = append(links, Link{place, filepath.Join(place.Path, e.Name())})
			}
		}
	}
	return links
}
