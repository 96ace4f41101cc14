package host

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// Custom is a further host, described as [[host]] in extlock.toml.
//
// A path that is absolute or starts with ~/ is in the user's scope. Any other
// is relative to the project. In each scope the first is where "add" installs.
type Custom struct {
	Name         string   `toml:"name" mapstructure:"name"`
	Skills       []string `toml:"skills,omitempty" mapstructure:"skills"`             // folders of skills
	Plugins      []string `toml:"plugins,omitempty" mapstructure:"plugins"`           // folders of plugins
	Prompts      []string `toml:"prompts,omitempty" mapstructure:"prompts"`           // folders of Markdown commands
	Instructions []string `toml:"instructions,omitempty" mapstructure:"instructions"` // files
	Hooks        []string `toml:"hooks,omitempty" mapstructure:"hooks"`               // files with a "hooks" table
	Servers      []string `toml:"servers,omitempty" mapstructure:"servers"`           // files; the extension gives the syntax
	// ServersKey is the dotted path of the table in those files; "mcpServers" if empty.
	ServersKey string `toml:"servers_key,omitempty" mapstructure:"servers_key"`
	// Depth is how far below their folder skills may lie; 1 if zero.
	Depth int `toml:"depth,omitempty" mapstructure:"depth"`
}

func (c Custom) paths() []string {
	return slices.Concat(c.Skills, c.Plugins, c.Prompts, c.Instructions, c.Hooks, c.Servers)
}

func usersPath(name string) bool { return strings.HasPrefix(name, "~/") || filepath.IsAbs(name) }

// ProjectOnly reports whether every path of c is inside the project. A
// project's own file must not describe any other host.
func (c Custom) ProjectOnly() bool { return !slices.ContainsFunc(c.paths(), usersPath) }

// Validate reports the first fault in c. [Open] leaves out a host that has one.
func (c Custom) Validate() error {
	switch {
	case c.Name == "":
		return errors.New("a [[host]] has no name")
	case strings.Trim(c.Name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "":
		return fmt.Errorf("host %q: a name has only a-z, 0-9 and -", c.Name)
	case slices.ContainsFunc(builtin(), func(h host) bool { return h.id == c.Name }):
		return fmt.Errorf("host %q is built in; choose another name", c.Name)
	case len(c.paths()) == 0:
		return fmt.Errorf("host %q names no skills, plugins, prompts, instructions, hooks or servers", c.Name)
	case c.Depth < 0 || c.Depth > deep:
		return fmt.Errorf("host %q: depth must be from 1 to %d", c.Name, deep)
	}
	for _, name := range c.paths() {
		rel := strings.TrimPrefix(name, "~/")
		if filepath.IsAbs(name) {
			rel = strings.TrimLeft(filepath.ToSlash(name[len(filepath.VolumeName(name)):]), "/")
		}
		rel = path.Clean(rel)
		if !fs.ValidPath(rel) || checkKey(extlock.Key{Kind: extlock.Skill, Root: "project", Path: rel}) != nil || !portable(rel) {
			return fmt.Errorf("host %q: %q must be a path with forward slashes below the project, ~/ or /, and outside .git", c.Name, name)
		}
	}
	return nil
}

func (c Custom) host() host {
	return host{
		id: c.Name,
		project: func(b *builder, p keyedPath) {
			c.declare(b, func(name string) keyedPath {
				if usersPath(name) {
					return keyedPath{}
				}
				b.marks = append(b.marks, name)
				return p.join(name)
			})
		},
		user: func(b *builder) {
			c.declare(b, func(name string) (at keyedPath) {
				if rel, ok := strings.CutPrefix(name, "~/"); ok {
					at = root("host-"+c.Name, b.env.Home).join(rel)
				} else if filepath.IsAbs(name) {
					name = filepath.Clean(name)
					at = b.named("host-"+c.Name, filepath.Dir(name)).join(filepath.Base(name))
				}
				b.detect(at)
				return at
			})
		},
	}
}

func (c Custom) declare(b *builder, place func(string) keyedPath) {
	for _, name := range c.Skills {
		b.skills(place(name), max(c.Depth, 1), 0, target|byFolder)
	}
	for _, name := range c.Plugins {
		b.plugins(place(name), 1, 0, target)
	}
	for _, name := range c.Prompts {
		b.prompts(place(name), target, ".md")
	}
	for _, name := range c.Instructions {
		b.instructions(place(name), 0, ".")
	}
	for _, name := range c.Hooks {
		b.hooks(place(name), conf.SyntaxOf(name), 0)
	}
	for _, name := range c.Servers {
		t := mcpServers(conf.SyntaxOf(name), "${%s}")
		t.off = enabledFalse
		if c.ServersKey != "" {
			t.at = strings.Split(c.ServersKey, ".")
		}
		b.servers(place(name), t, 0, target)
	}
}
