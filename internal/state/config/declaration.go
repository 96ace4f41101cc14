package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/grant"
)

// A Declaration is one [[extension]] table. It asks for something from a
// Source, or says more about what is already at a Path or has a Name.
type Declaration struct {
	Source   string       `json:"source,omitempty"`
	Skill    string       `json:"skill,omitempty"` // which of the source's skills
	Path     string       `json:"path,omitempty"`
	Name     string       `json:"name,omitempty"`
	Kind     extlock.Kind `json:"kind,omitempty"`
	Hosts    []string     `json:"hosts,omitempty"`
	Args     []string     `json:"args,omitempty"` // for a server, after those of its source
	Env      []string     `json:"env,omitempty"`  // for a server: NAME, or NAME=VALUE
	Editable bool         `json:"editable,omitempty"`
	Mutable  Patterns     `json:"mutable,omitempty"`
	Follow   bool         `json:"follow,omitempty"`
	// Sandbox is nil for a server that is not confined.
	Sandbox *extlock.Grants `json:"sandbox,omitempty"`
}

func (d Declaration) validate() error {
	switch {
	case d.Source == "" && d.Path == "" && d.Name == "":
		return errors.New("needs a source, a path or a name")
	case d.Source != "" && d.Path != "":
		return errors.New("has both a source and a path; hosts decide where a source is installed")
	case d.Source == "" && (d.Skill != "" || len(d.Hosts)+len(d.Args)+len(d.Env) > 0):
		return errors.New("has skill, hosts, args or env, which go with a source")
	case d.Editable && d.Path == "" && (d.Source != "" || d.Kind != extlock.MCP && d.Kind != extlock.Hook):
		return errors.New("is editable, and so needs the path of your own folder, or the kind and name of your own server or hook")
	case d.Kind != "" && !d.Kind.Valid():
		return keyError("kind", "is %q; use skill, plugin, mcp, hook, prompt, instructions or settings", d.Kind)
	}
	if d.Sandbox != nil {
		if d.Kind != "" && d.Kind != extlock.MCP {
			return errors.New("has a sandbox, which only an MCP server can have")
		}
		if err := grant.Check(*d.Sandbox); err != nil {
			return keyError("sandbox", "has a grant that cannot be read: %v", err)
		}
	}
	for _, p := range d.Mutable {
		if !doublestar.ValidatePattern(p) || strings.Trim(p, "/.") == "" || slices.Contains(strings.Split(p, "/"), "..") {
			return fmt.Errorf("has a mutable pattern that names nothing inside it: %q", p)
		}
	}
	return nil
}

// Patterns name paths as .gitignore does: a final slash means a folder, and a
// name with no other slash matches at any depth.
type Patterns []string

// Match reports whether a pattern covers path, or a folder above it.
func (ps Patterns) Match(path string, dir bool) bool {
	for _, p := range ps {
		p, onlyDir := strings.CutSuffix(p, "/")
		if !strings.Contains(p, "/") {
			p = "**/" + p
		}
		p = strings.TrimPrefix(strings.TrimPrefix(p, "./"), "/")
		if (dir || !onlyDir) && doublestar.MatchUnvalidated(p, path) || doublestar.MatchUnvalidated(p+"/**/*", path) {
			return true
		}
	}
	return false
}
