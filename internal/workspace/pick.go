package workspace

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/manifest"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/registry"
)

// A choice is one bundle of a source, and what it will be called.
type choice struct {
	manifest.Bundle
	name  string
	skill string // what selects it again; empty where nothing has to
}

// pick finds the bundles that a request asks for.
func pick(a *registry.Artifact, req request) ([]choice, error) {
	skills := req.skills
	if len(skills) == 0 && a.Select != "" {
		skills = []string{a.Select}
	}
	files := a.Files()
	root, isBundle := manifest.Identify(files, ".")
	switch {
	case len(skills) > 0:
	case req.kind == extlock.MCP && launchOf(a) == nil:
		return nil, usagef("%s has no command that starts a server; a server comes from npm:, pypi:, oci://, mcp: or an .mcpb file", req.ref)
	case req.kind == extlock.MCP || a.Server != nil && req.kind == "" && req.ref.Type() != registry.Marketplace:
		return []choice{{Bundle: manifest.Bundle{Dir: ".", Kind: extlock.MCP}, name: serverName(a)}}, nil
	case isBundle && (req.kind == "" || req.kind == root.Kind):
		return []choice{named(root, a)}, nil
	case req.kind == extlock.Plugin && len(bundles(files, req.kind, false)) == 0 || req.kind == "" && strings.HasPrefix(a.Pin.Via, "plugin:"):
		return []choice{named(manifest.Bundle{Dir: ".", Kind: extlock.Plugin}, a)}, nil // a plugin needs no manifest
	}
	// All of a plugin's skills are its skills, and not the plugin.
	if req.kind == "" && slices.Contains(skills, "*") && len(bundles(files, extlock.Skill, false)) > 0 {
		req.kind = extlock.Skill
	}
	all := bundles(files, req.kind, len(skills) > 0 && !slices.Contains(skills, "*"))
	if len(all) == 0 {
		return nil, usagef("%s holds no %s: it has no SKILL.md and no plugin manifest", req.ref, cmp.Or(string(req.kind), "skill or plugin"))
	}
	choices := make([]choice, len(all))
	for i, b := range all {
		choices[i] = named(b, a)
	}
	for i, c := range choices {
		choices[i].skill = c.name
		if slices.ContainsFunc(choices, func(o choice) bool { return o.Dir != c.Dir && o.name == c.name }) {
			choices[i].skill = "./" + c.Dir
		}
	}
	switch {
	case slices.Contains(skills, "*"):
		return choices, nil
	case len(skills) > 0:
		return selectSkills(choices, skills, req)
	case len(choices) > 1:
		return nil, usagef("%s holds %d extensions; choose with --skill NAME (in extlock.toml, skill = \"NAME\"):\n%s", req.ref, len(choices), listing(choices))
	}
	choices[0].skill = ""
	return choices, nil
}

// serverName prefers a package's scope to a name that every server could have.
func serverName(a *registry.Artifact) string {
	if _, scoped, ok := strings.Cut(a.Pin.Source, ":@"); ok && slices.Contains([]string{"mcp", "server", "mcp-server", "cli"}, a.Name) {
		return path.Dir(scoped)
	}
	return a.Name
}

func launchOf(a *registry.Artifact) *extlock.Definition { return cmp.Or(a.Server, a.Command) }

// bundles lists those of a kind. Unless nested is set, one inside another is
// left to the one around it.
func bundles(files fs.FS, kind extlock.Kind, nested bool) []manifest.Bundle {
	var list []manifest.Bundle
	for _, b := range manifest.Find(files) {
		inside := func(o manifest.Bundle) bool {
			return o.Dir == "." || len(b.Dir) > len(o.Dir) && b.Dir[len(o.Dir)] == '/' && strings.HasPrefix(b.Dir, o.Dir)
		}
		if (kind == "" || b.Kind == kind) && (nested || !slices.ContainsFunc(list, inside)) {
			list = append(list, b)
		}
	}
	return list
}

// named prefers the name that a bundle gives itself, where that is fit to be
// a folder and a word in a command.
func named(b manifest.Bundle, a *registry.Artifact) choice {
	c := choice{Bundle: b, name: b.Name}
	if b.Name == "" || len(b.Name) > 100 || strings.ContainsAny(b.Name, " /\\:*?\"<>|") || strings.ContainsAny(b.Name[:1], ".-") || report.Visible(b.Name) != b.Name {
		if c.name = path.Base(b.Dir); b.Dir == "." {
			c.name = a.Name
		}
	}
	return c
}

func selectSkills(choices []choice, words []string, req request) ([]choice, error) {
	var chosen []choice
	for _, word := range words {
		var found []choice
		for _, test := range []func(choice) bool{
			func(c choice) bool { return strings.Contains(word, "/") && c.Dir == path.Clean(word) },
			func(c choice) bool { return c.name == word && c.Kind == extlock.Skill },
			func(c choice) bool { return c.name == word || c.Name == word },
			func(c choice) bool { return path.Base(c.Dir) == word },
		} {
			if len(found) == 0 {
				found = slices.DeleteFunc(slices.Clone(choices), func(c choice) bool { return !test(c) })
			}
		}
		switch {
		case len(found) == 0:
			return nil, usagef("%s holds no skill %q; it has:\n%s", req.ref, word, listing(choices))
		case len(found) > 1:
			return nil, usagef("%s holds several called %q; choose one by its folder:\n%s", req.ref, word, listing(found))
		}
		c := found[0]
		if c.skill = word; word == path.Base(c.Dir) {
			c.name = word
		}
		if len(req.skills) == 0 {
			c.skill = "" // the reference itself says which
		}
		if !slices.ContainsFunc(chosen, func(o choice) bool { return o.Dir == c.Dir }) {
			chosen = append(chosen, c)
		}
	}
	return chosen, nil
}

func listing(choices []choice) string {
	width := 0
	for _, c := range choices {
		width = max(width, min(len(c.skill), 40))
	}
	lines := make([]string, len(choices))
	for i, c := range choices {
		about := []rune(strings.Join(strings.Fields(c.Description), " "))
		lines[i] = report.Visible(strings.TrimSpace(fmt.Sprintf("%-*s  %-6s  %s", width, c.skill, c.Kind, string(about[:min(len(about), 70)]))))
	}
	return strings.Join(lines, "\n")
}
