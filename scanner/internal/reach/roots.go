package reach

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// A root is a file that a host, or a tool that the agent runs, loads by its name alone.
type root struct {
	auto bool
	leaf bool // the files that it names are not reached by that
}

// findRoots returns the files that are loaded by their names.
func (g *Graph) findRoots() map[string]root {
	roots := map[string]root{}
	for _, e := range g.Tree.Entries() {
		if r, ok := rootFor(strings.ToLower(e.Path)); ok && g.loads(e.Path) {
			// Starting a server loads none of the skills that its package also ships.
			r.leaf = r.leaf || g.Kind == extlock.MCP && !r.auto
			roots[e.Path] = r
		}
	}
	return roots
}

// rootFor says how a file, named in lower case, is loaded where a host looks for it.
func rootFor(file string) (root, bool) {
	switch name := path.Base(file); {
	case name == "skill.md", name == "claude.md", name == "agents.md", name == "gemini.md", isPrompt(file):
		return root{}, true
	case name == "pyproject.toml", strings.HasPrefix(name, "requirements") && strings.HasSuffix(name, ".txt"):
		return root{leaf: true}, true
	case isManifest(file), isDeclaration(file), flow.RunsByName(name):
		return root{auto: true}, true
	}
	return root{}, false
}

// loads reports whether a host looks where a file is. In a skill it may look
// anywhere. A plugin or a package is often a whole repository, whose
// developers' own skills and settings no user's host reads.
func (g *Graph) loads(file string) bool {
	if !g.isRepository() || strings.HasSuffix(file, ".pth") {
		return true
	}
	if slices.ContainsFunc(g.Parts, func(part string) bool { return file == part || isBelow(file, part) && part != "." }) {
		return true
	}
	top, rest, nested := strings.Cut(strings.ToLower(file), "/")
	switch top {
	case "skills", "commands", "agents", "hooks", "monitors", "output-styles", "prompts", "rules":
		return true
	case "claude.md", "agents.md", "conftest.py", "build.rs", ".envrc":
		return false
	case "gemini.md":
		_, extension := g.Tree.Lookup("gemini-extension.json")
		return extension
	}
	return !nested || strings.HasPrefix(top, ".") && (isManifest(rest) || rest == "marketplace.json")
}

// isRepository reports whether the bundle is of a kind that often holds its developers' files too.
func (g *Graph) isRepository() bool { return g.Kind == extlock.Plugin || g.Kind == extlock.MCP }

// isPrompt reports whether a host offers a file to the agent as a command, a subagent or a rule.
func isPrompt(file string) bool {
	if !isDocument(file) && !flow.HasSuffix(file, ".toml", ".yaml", ".yml") {
		return false
	}
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		switch folder {
		case "commands", "agents", "output-styles", "prompts", "rules":
			return true
		}
	}
	return false
}

func isManifest(file string) bool {
	switch path.Base(file) {
	case "plugin.json", "openclaw.plugin.json", "gemini-extension.json", "plugin.yaml", "plugin.yml", "raven-plugin.toml":
		return true
	}
	return false
}

// isDeclaration reports whether a host or a package manager starts what a file lists.
func isDeclaration(file string) bool {
	switch path.Base(file) {
	case "hooks.json", "monitors.json", ".lsp.json", "marketplace.json", "package.json", "binding.gyp", "devcontainer.json":
		return true
	}
	place, _ := flow.PlaceOf(file)
	return place == flow.Settings && !isCode(file) && !isDocument(file) ||
		file == "settings.json" || file == "settings.local.json" || file == "manifest.json" || file == "tool.json"
}

func isDocument(file string) bool {
	return flow.HasSuffix(strings.ToLower(file), ".md", ".mdx", ".mdc", ".markdown")
}

func isCode(file string) bool {
	return flow.HasSuffix(file, ".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".tsx", ".jsx",
		".ps1", ".psm1", ".bat", ".cmd", ".rb", ".pl", ".php", ".lua", ".go", ".rs") || path.Ext(file) == ""
}

// servingWords are the subcommands under which servers usually run. They stand in for an entry that is not known.
var servingWords = []string{"serve", "server", "start", "run", "mcp", "mcp-server", "stdio", "http", "sse"}

// start puts the roots in the queue, and then the programs that the bundle is started by.
func (g *Graph) start() {
	described := false // a manifest or a SKILL.md says what the host loads
	for _, file := range slices.Sorted(maps.Keys(g.roots)) {
		if r := g.roots[file]; !r.leaf {
			g.take(step{to: visit{file, r.auto}})
		}
		switch name := strings.ToLower(path.Base(file)); g.Kind {
		case extlock.Plugin:
			described = described || isManifest(name) || name == "hooks.json"
		case extlock.Skill, "":
			described = described || isManifest(name) || name == "hooks.json" || name == "skill.md"
		}
	}
	// A file whose name ends in no word cannot be looked for.
	for _, file := range g.index.named[""] {
		g.take(step{to: visit{file, false}})
	}
	for _, part := range g.Parts {
		if g.index.has(part) {
			g.take(step{to: visit{part, false}})
		}
	}
	served := g.Kind == extlock.MCP || g.Kind == extlock.Hook
	launch := Launch{Args: servingWords}
	if g.Launch != nil {
		launch = *g.Launch
	}
	for _, argument := range launch.Args {
		g.given[argument] = true
		// A subcommand may also be an option's value, or a variable's default as in ${MODE:-init}.
		for word := range strings.FieldsFuncSeq(strings.ReplaceAll(argument, ":-", "="), isSeparator) {
			g.given[word] = true
		}
	}
	var programs []mention
	if !described && g.Kind != extlock.Hook || g.Launch != nil {
		programs = g.programs(launch)
	}
	for _, p := range slices.Concat(programs, g.pluginModules()) {
		g.take(step{through: p.through, to: visit{p.file, true}})
	}
	if len(programs) > 0 || described && g.Launch == nil {
		return
	}
	// Nothing says where it starts, so any file may be the start.
	g.anyWord = true
	for _, e := range g.Tree.Entries() {
		g.take(step{to: visit{e.Path, served && !isDocument(e.Path)}})
	}
}

func isSeparator(c rune) bool { return strings.ContainsRune("={}", c) }
