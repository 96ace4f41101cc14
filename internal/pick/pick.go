// Package pick finds which of a source's skills, plugins or servers a request
// means, and what each will be called.
package pick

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

// A Request asks a source for some of what it holds.
type Request struct {
	Ref    registry.Reference
	Skills []string     // by name or folder; "*" for all
	Kind   extlock.Kind // empty for any
}

// A Choice is one bundle of a source.
type Choice struct {
	manifest.Bundle
	Called string // its name once it is installed
	Skill  string // what selects it again; empty where nothing has to
}

// From returns the bundles that a request asks for. Any error is the request's.
func From(a *registry.Artifact, req Request) ([]Choice, error) {
	skills := req.Skills
	if len(skills) == 0 && a.Select != "" {
		skills = []string{a.Select}
	}
	files := a.Files()
	root, isBundle := manifest.Identify(files, ".")
	switch {
	case len(skills) > 0:
	case req.Kind == extlock.MCP && Launch(a) == nil:
		return nil, fmt.Errorf("%s has no command that starts a server; a server comes from npm:, pypi:, oci://, mcp: or an .mcpb file", req.Ref)
	case req.Kind == extlock.MCP || a.Server != nil && req.Kind == "" && req.Ref.Type() != registry.Marketplace:
		return []Choice{{Bundle: manifest.Bundle{Dir: ".", Kind: extlock.MCP}, Called: serverName(a)}}, nil
	case isBundle && (req.Kind == "" || req.Kind == root.Kind):
		return []Choice{named(root, a)}, nil
	case req.Kind == extlock.Plugin && len(Bundles(files, req.Kind, false)) == 0 || req.Kind == "" && strings.HasPrefix(a.Pin.Via, "plugin:"):
		return []Choice{named(manifest.Bundle{Dir: ".", Kind: extlock.Plugin}, a)}, nil // a plugin needs no manifest
	}
	// All of a plugin's skills are its skills, and not the plugin.
	if req.Kind == "" && slices.Contains(skills, "*") && len(Bundles(files, extlock.Skill, false)) > 0 {
		req.Kind = extlock.Skill
	}
	all := Bundles(files, req.Kind, len(skills) > 0 && !slices.Contains(skills, "*"))
	if len(all) == 0 {
		return nil, fmt.Errorf("%s holds no %s: it has no SKILL.md and no plugin manifest", req.Ref, cmp.Or(string(req.Kind), "skill or plugin"))
	}
	choices := make([]Choice, len(all))
	for i, b := range all {
		choices[i] = named(b, a)
	}
	for i, c := range choices {
		choices[i].Skill = c.Called
		if slices.ContainsFunc(choices, func(o Choice) bool { return o.Dir != c.Dir && o.Called == c.Called }) {
			choices[i].Skill = "./" + c.Dir
		}
	}
	switch {
	case slices.Contains(skills, "*"):
		return choices, nil
	case len(skills) > 0:
		return selectSkills(choices, skills, req)
	case len(choices) > 1:
		return nil, fmt.Errorf("%s holds %d extensions; choose with --skill NAME (in extlock.toml, skill = \"NAME\"):\n%s", req.Ref, len(choices), listing(choices))
	}
	choices[0].Skill = ""
	return choices, nil
}

// serverName prefers a package's scope to a name that every server could have.
func serverName(a *registry.Artifact) string {
	if _, scoped, ok := strings.Cut(a.Pin.Source, ":@"); ok && slices.Contains([]string{"mcp", "server", "mcp-server", "cli"}, a.Name) {
		return path.Dir(scoped)
	}
	return a.Name
}

// Launch returns the command that starts a source as a server, or nil.
func Launch(a *registry.Artifact) *extlock.Definition { return cmp.Or(a.Server, a.Command) }

// Bundles lists those of a kind. Unless nested is set, one inside another is
// left to the one around it.
func Bundles(files fs.FS, kind extlock.Kind, nested bool) []manifest.Bundle {
	list := Locate(files, kind, nested)
	for i, b := range list {
		list[i] = b.Described(files)
	}
	return list
}

// Locate is [Bundles] without the skills' names and descriptions.
func Locate(files fs.FS, kind extlock.Kind, nested bool) []manifest.Bundle {
	var list []manifest.Bundle
	for _, b := range manifest.Locate(files) {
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
func named(b manifest.Bundle, a *registry.Artifact) Choice {
	c := Choice{Bundle: b, Called: b.Name}
	if b.Name == "" || len(b.Name) > 100 || strings.ContainsAny(b.Name, " /\\:*?\"<>|") || strings.ContainsAny(b.Name[:1], ".-") || report.Visible(b.Name) != b.Name {
		if c.Called = path.Base(b.Dir); b.Dir == "." {
			c.Called = a.Name
		}
	}
	return c
}

func selectSkills(choices []Choice, words []string, req Request) ([]Choice, error) {
	var chosen []Choice
	for _, word := range words {
		var found []Choice
		for _, test := range []func(Choice) bool{
			func(c Choice) bool { return strings.Contains(word, "/") && c.Dir == path.Clean(word) },
			func(c Choice) bool { return c.Called == word && c.Kind == extlock.Skill },
			func(c Choice) bool { return c.Called == word || c.Name == word },
			func(c Choice) bool { return path.Base(c.Dir) == word },
		} {
			if len(found) == 0 {
				found = slices.DeleteFunc(slices.Clone(choices), func(c Choice) bool { return !test(c) })
			}
		}
		switch {
		case len(found) == 0:
			return nil, fmt.Errorf("%s holds no skill %q; it has:\n%s", req.Ref, word, listing(choices))
		case len(found) > 1:
			return nil, fmt.Errorf("%s holds several called %q; choose one by its folder:\n%s", req.Ref, word, listing(found))
		}
		c := found[0]
		if c.Skill = word; word == path.Base(c.Dir) {
			c.Called = word
		}
		if len(req.Skills) == 0 {
			c.Skill = "" // the reference itself says which
		}
		if !slices.ContainsFunc(chosen, func(o Choice) bool { return o.Dir == c.Dir }) {
			chosen = append(chosen, c)
		}
	}
	return chosen, nil
}

func listing(choices []Choice) string {
	width := 0
	for _, c := range choices {
		width = max(width, min(len(c.Skill), 40))
	}
	lines := make([]string, len(choices))
	for i, c := range choices {
		about := []rune(strings.Join(strings.Fields(c.Description), " "))
		lines[i] = report.Visible(strings.TrimSpace(fmt.Sprintf("%-*s  %-6s  %s", width, c.Skill, c.Kind, string(about[:min(len(about), 70)]))))
	}
	return strings.Join(lines, "\n")
}
