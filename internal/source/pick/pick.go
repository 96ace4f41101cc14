// Package pick finds which of a source's skills, plugins or servers a request
// means, and what each will be called. The sources themselves are in package registry.
package pick

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
)

// A Request asks a source for some of what it holds.
type Request struct {
	Ref    registry.Reference
	Skills []string     // by name or folder; "*" for all
	Kind   extlock.Kind // empty for any
	// Locked are entries that may have come from this source. The folders that
	// they pin are preferred to whatever else the source has gained since.
	Locked []lockfile.Entry
	// DistinctNames makes "*" leave out namesakes, where it is clear which one is meant.
	DistinctNames bool
}

// A Choice is one bundle of a source.
type Choice struct {
	manifest.Bundle
	Called string // its name once it is installed
	Skill  string // what selects it again; empty where nothing has to

	locked *lockfile.Entry // the entry that pins its folder
}

// From returns the bundles that a request asks for. Any error is the request's.
func From(a *registry.Artifact, req Request) ([]Choice, error) {
	skills := req.Skills
	if len(skills) == 0 && a.Select != "" {
		skills = []string{a.Select}
	}
	if len(skills) == 0 {
		only, err := single(a, req)
		return []Choice{only}, err
	}
	everything := slices.Contains(skills, "*")
	// All of a plugin's skills are its skills, and not the plugin.
	if everything && req.Kind == "" && len(Locate(a.Files(), extlock.Skill, false)) > 0 {
		req.Kind = extlock.Skill
	}
	choices, err := list(a, req, true)
	if err != nil {
		return nil, err
	}
	switch {
	case !everything:
		return selectSkills(choices, skills, req)
	case req.DistinctNames:
		return withoutNamesakes(standalone(choices)), nil
	}
	return standalone(choices), nil
}

// single returns the bundle that a request means when it names none.
func single(a *registry.Artifact, req Request) (Choice, error) {
	files := a.Files()
	switch {
	case req.Kind == extlock.MCP && Launch(a) == nil:
		const sources = "npm:, pypi:, oci://, mcp: or an .mcpb file"
		return Choice{}, fmt.Errorf("%s has no command that starts a server; a server comes from %s", req.Ref, sources)
	case req.Kind == extlock.MCP || a.Server != nil && req.Kind == "" && req.Ref.Type() != registry.Marketplace:
		return Choice{Bundle: manifest.Bundle{Dir: ".", Kind: extlock.MCP}, Called: serverName(a)}, nil
	}
	if c, ok := lockedAlone(a, req); ok {
		return c, nil
	}
	if root, ok := manifest.Identify(files, "."); ok && (req.Kind == "" || req.Kind == root.Kind) {
		return named(root, a), nil
	}
	listed := (req.Kind == "" || req.Kind == extlock.Plugin) && strings.HasPrefix(a.Pin.Via, "plugin:")
	if listed || req.Kind == extlock.Plugin && len(Locate(files, req.Kind, false)) == 0 {
		return named(manifest.Bundle{Dir: ".", Kind: extlock.Plugin}, a), nil // a plugin needs no manifest
	}
	choices, err := list(a, req, false)
	if err != nil {
		return Choice{}, err
	}
	if len(choices) > 1 {
		const how = `choose with --skill NAME (in extlock.toml, skill = "NAME")`
		return Choice{}, fmt.Errorf("%s holds %d extensions; %s:\n%s", req.Ref, len(choices), how, listing(choices))
	}
	choices[0].Skill = ""
	return choices[0], nil
}

// list returns the bundles of the kind asked for, each with a word that selects it alone.
func list(a *registry.Artifact, req Request, nested bool) ([]Choice, error) {
	var choices []Choice
	uses := map[string]int{}
	for _, b := range Bundles(a.Files(), req.Kind, nested) {
		c := named(b, a)
		c.locked = req.lockedAt(a, b)
		choices = append(choices, c)
		uses[c.Called]++
	}
	if len(choices) == 0 {
		wanted := cmp.Or(string(req.Kind), "skill or plugin")
		return nil, fmt.Errorf("%s holds no %s: it has no SKILL.md and no plugin manifest", req.Ref, wanted)
	}
	for i, c := range choices {
		choices[i].Skill = c.Called
		if uses[c.Called] > 1 {
			choices[i].Skill = "./" + c.Dir
		}
	}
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
		inside := func(o manifest.Bundle) bool { return holds(o.Dir, b.Dir) }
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
	if b.Name == "" || len(b.Name) > 100 || strings.ContainsAny(b.Name, " /\\:*?\"<>|") ||
		strings.ContainsAny(b.Name[:1], ".-") || report.Visible(b.Name) != b.Name {
		c.Called = path.Base(b.Dir)
		if b.Dir == "." {
			c.Called = a.Name
		}
	}
	return c
}

// matching returns the choices that a word selects. A word can mean several
// things, and the first meaning that fits any choice counts.
func matching(choices []Choice, word string) []Choice {
	for _, means := range []func(Choice) bool{
		func(c Choice) bool { return strings.Contains(word, "/") && c.Dir == path.Clean(word) },
		func(c Choice) bool { return c.Called == word && c.Kind == extlock.Skill },
		func(c Choice) bool { return c.Called == word || c.Name == word },
		func(c Choice) bool { return path.Base(c.Dir) == word },
	} {
		if found := where(choices, means); len(found) > 0 {
			return found
		}
	}
	return nil
}

func where(choices []Choice, keep func(Choice) bool) []Choice {
	return slices.DeleteFunc(slices.Clone(choices), func(c Choice) bool { return !keep(c) })
}

func selectSkills(choices []Choice, words []string, req Request) ([]Choice, error) {
	var chosen []Choice
	locked := where(choices, func(c Choice) bool { return c.locked != nil })
	for _, word := range words {
		// A namesake that appears in the source does not take the word from the folder that is locked.
		found := matching(locked, word)
		if len(found) == 0 {
			found = matching(choices, word)
		}
		switch {
		case len(found) == 0:
			return nil, fmt.Errorf("%s holds no skill %q; it has:\n%s", req.Ref, word, listing(choices))
		case len(found) > 1:
			return nil, fmt.Errorf("%s holds several called %q; choose one by its folder:\n%s", req.Ref, word, listing(found))
		}
		c := found[0]
		c.Skill = word
		if word == path.Base(c.Dir) {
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
		lines[i] = report.Visible(strings.TrimSpace(fmt.Sprintf("%-*s  %-6s  %s", width,
			c.Skill, c.Kind, string(about[:min(len(about), 70)]))))
	}
	return strings.Join(lines, "\n")
}
