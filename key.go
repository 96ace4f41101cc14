package extlock

import (
	"fmt"
	"io/fs"
	"strings"
)

// Kind is the sort of thing that a host loads.
type Kind string

// The kinds of extension.
const (
	Skill        Kind = "skill"
	Plugin       Kind = "plugin"
	MCP          Kind = "mcp"
	Hook         Kind = "hook"         // commands in a host's settings
	Prompt       Kind = "prompt"       // a slash command or a subagent
	Instructions Kind = "instructions" // AGENTS.md, memory and the like
	Settings     Kind = "settings"     // a value that lets code run unasked, switches a check off, or sends keys elsewhere
)

// Valid reports whether k is one of the kinds above.
func (k Kind) Valid() bool {
	switch k {
	case Skill, Plugin, MCP, Hook, Prompt, Instructions, Settings:
		return true
	}
	return false
}

// Defined reports whether an extension of this kind is an entry in a settings
// file, and so has a [Definition] in place of a folder.
func (k Kind) Defined() bool { return k == MCP || k == Hook || k == Settings }

// Scope says whose lock an extension answers to.
type Scope string

// The scopes.
const (
	Project Scope = "project"
	User    Scope = "user"
)

// A Key is an extension's identity in a lock: its kind and where it is, in a
// form that is the same on every machine.
type Key struct {
	Kind Kind
	// Root is a symbolic folder: "project", "home", or one that a host can
	// move, such as "nanobot-workspace".
	Root string
	// Path is slash-separated and relative to Root. It is the extension's
	// folder or file, or the file that declares it.
	Path string
	// Item is the place of a server, hook or setting inside the file at Path.
	Item string
}

// A "#" in a path would read as the start of the item.
var (
	escapePath   = strings.NewReplacer("%", "%25", "#", "%23")
	unescapePath = strings.NewReplacer("%25", "%", "%23", "#")
)

// String returns the key as KIND:ROOT/PATH or KIND:ROOT/PATH#ITEM, for example
// "skill:project/.claude/skills/pdf" or "mcp:project/.mcp.json#docs".
func (k Key) String() string {
	s := string(k.Kind) + ":" + k.Root + "/" + escapePath.Replace(k.Path)
	if k.Item != "" {
		s += "#" + k.Item
	}
	return s
}

// ParseKey is the inverse of [Key.String]. It refuses a path that could leave
// its root on any system.
func ParseKey(s string) (Key, error) {
	kind, rest, _ := strings.Cut(s, ":")
	rest, item, _ := strings.Cut(rest, "#")
	root, path, _ := strings.Cut(rest, "/")
	k := Key{Kind: Kind(kind), Root: root, Path: unescapePath.Replace(path), Item: item}
	switch {
	case !k.Kind.Valid() || root == "" || k.String() != s:
		return Key{}, fmt.Errorf("%q is not a key of the form KIND:ROOT/PATH", s)
	case k.Path == "." || !fs.ValidPath(k.Path) || strings.ContainsAny(k.Path, "\\\x00"):
		return Key{}, fmt.Errorf("the path in %q does not stay inside its root", s)
	}
	return k, nil
}

// MarshalText implements [encoding.TextMarshaler].
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *Key) UnmarshalText(text []byte) (err error) {
	*k, err = ParseKey(string(text))
	return err
}
