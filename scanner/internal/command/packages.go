package command

import (
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/names"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// packages covers the package managers and the launchers.
func (c *call) packages() (flow.Value, bool) {
	registry, launches := c.name, false
	switch c.name {
	case "npm", "pnpm", "yarn":
		registry = "npm"
	case "npx", "bunx", "pnpx":
		registry, launches = "npm", true
	case "pip", "pipx", "uv", "poetry", "pipenv":
		registry = "pypi"
	case "uvx":
		registry, launches = "pypi", true
	case "apt-get":
		registry = "apt"
	case "apt", "brew", "cargo", "gem", "go", "dnf", "conda", "winget":
	default:
		return flow.Value{}, false
	}
	words := c.operands("-r", "-c", "-e", "-i", "-f", "-t", "-n", "--index-url", "--extra-index-url", "--registry",
		"--python", "--prefix", "--target",
		"--index", "--with", "--filter", "--find-links", "--group", "--extra", "--directory", "--project", "--version")
	if index, ok := c.after("-i", "--index-url", "--extra-index-url", "--registry", "--index"); ok {
		c.Can("net", flow.Host(index.Text))
		c.Setenv("PIP_INDEX_URL", index)
	}
	for len(words) > 0 && (words[0].Text == "pip" || words[0].Text == "tool" || words[0].Text == "global") {
		words = words[1:]
	}
	if !launches {
		if len(words) == 0 {
			return flow.Value{}, true
		}
		switch verb := words[0].Text; {
		case verb == "install" || verb == "i" || verb == "add":
		case (verb == "uninstall" || verb == "remove" || verb == "rm") && c.has("extlock"):
			c.Report(rule.AgentTamper, extlock.High, "removes extlock")
			return flow.Value{}, true
		case verb == "dlx" || verb == "run" && c.name == "pipx":
			launches = true
		case verb == "run" && registry == "pypi" && len(words) > 1 && c.Depth < flow.MaxDepth:
			return c.runIn(words[1]), true
		case verb == "config" && len(words) > 3 && flow.HasAny(words[2].Text, "registry", "index-url"):
			c.Setenv("PIP_INDEX_URL", words[3])
			return flow.Value{}, true
		default:
			return flow.Value{}, true
		}
		words = words[1:]
	}
	if launches {
		words = words[:min(1, len(words))]
		if from, ok := c.after("--from", "--package"); ok {
			words = []flow.Value{from}
		}
	}
	for _, w := range words {
		Install(c.Scope, registry, w.Text)
	}
	return flow.Value{}, true
}

// runIn follows "uv run" and its like to the command that starts at first.
func (c *call) runIn(first flow.Value) flow.Value {
	for i, a := range c.args {
		if a == first {
			return Run(c.Derived(0), Call{Argv: c.args[i:], Stdin: c.stdin, Wanted: c.wanted})
		}
	}
	return flow.Value{}
}

// Install judges one package that is installed, with or without its version.
func Install(s *flow.Scope, registry, spec string) {
	if strings.Contains(spec, "://") {
		s.Can("net", flow.Host(spec))
		s.Brings(spec)
		if flow.Shady(spec) != "" {
			s.Exec(flow.Unknown, flow.FromURL(flow.Download, spec), flow.AsProgram, flow.Input{})
		}
		return
	}
	if spec == "" || strings.ContainsRune(`./~$<{[*"\`, rune(spec[0])) {
		return
	}
	name := spec
	if i := strings.IndexAny(spec[1:], "@=<>~![; "); i >= 0 {
		name = spec[:i+1]
	}
	if name = strings.ToLower(name); strings.ContainsAny(name, "${}:,()`") || flow.HasSuffix(name, ".txt", ".whl", ".tgz", ".gz", ".deb") {
		return
	}
	s.Can("install", registry+"/"+name)
	s.Brings(name)
	if original, sure := names.Imitates(registry, name); original != "" {
		s.Report(rule.LookAlike, flow.Worse(sure, extlock.High, extlock.Medium), "installs "+name+", which looks like "+original)
	}
}
