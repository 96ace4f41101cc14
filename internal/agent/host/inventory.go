package host

import (
	"cmp"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// State says whether a host would use an extension now.
type State string

// The states. An extension is active if it is so for any host in use.
const (
	Active   State = "active"
	Disabled State = "disabled"
	Shadowed State = "shadowed" // another of the same name wins
)

// An Inventory is what the hosts load.
type Inventory struct {
	Items    []Item // sorted by key, except that parts follow their parent
	Problems []extlock.Problem
	// Version2Problems are those of Problems that concern only what version 2 of the lock holds, and whose they are.
	Version2Problems map[extlock.Problem]extlock.Scope
	Notes            []Note
	// InUse names the hosts that are set up for this user or in this project.
	// A project's item lists every host that would load it, in use or not.
	InUse []string
}

// A Note is a finding about a host and not an extension. Its path is absolute.
type Note struct {
	Host    string
	Finding extlock.Finding
}

// An Item is one extension.
type Item struct {
	// Key names the real folder where links also lead to it, so that adding or
	// removing a link changes no lock.
	Key extlock.Key
	// Aliases are its other keys: links to it, and its key in the other scope
	// when both were asked for.
	Aliases []extlock.Key
	Scope   extlock.Scope
	Name    string
	// Path is the absolute folder or lone file, or the file that declares a
	// server or hook. For a skill that a link also leads to, it is the link.
	Path  string
	Hosts []string // the host that owns the place comes first
	State State

	// Parent is the extension whose files hold this one, and whose lock entry
	// covers it. It has no parent itself.
	Parent     *extlock.Key
	ParentName string

	// Definition is a server's or hook's entry. For a plugin, Raw holds what
	// its marketplace entry declares inline.
	Definition *extlock.Definition
	Pointer    []string          // the entry's place in Path; nil if a variable supplied it
	Vars       map[string]string // the host's own variables for the entry
	Dir        string            // where its relative paths start; "" if that varies

	// Listing is the marketplace entry that a plugin's host loads it by.
	Listing *conf.Value
	// Hold is set for a plugin that can be kept from its host's own updates.
	Hold *Hold

	NeedsVersion2 bool // a lock of version 1 cannot hold it
	Imports       bool // it is a file of instructions that may bring in others: see [Imports]
	Generated     bool // the host itself writes it
	// ClaudeCache is set for a plugin in Claude Code's cache: see [Item.IsMarker].
	ClaudeCache bool
	Mutable     []string // paths that the host adds to it
	Files       []string // when not nil, only these paths under Path belong to it
	Claim       *Claim
	Findings    []extlock.Finding
}

// A Claim is an origin that another installer recorded. Nothing has checked it.
type Claim struct {
	Installer string
	Reference string // in extlock's syntax where it has one; may be ""
	Version   string
	Revision  string // a commit
}

type scopeSet map[extlock.Scope]bool

// A Focus narrows an inventory, so that its cost does not follow the size of the repository.
type Focus struct {
	// Folders are absolute. Of the project's subfolders, only those on the way to them are searched.
	Folders []string
	// OnlyServers reads only the files of servers, and so no plugin or skill that may bring some.
	OnlyServers bool
}

// Inventory lists the extensions in the scopes, or in both if none is given.
// It reads everything afresh. A file or entry that cannot be read is a
// problem, and the rest is still listed.
func (m *Machine) Inventory(scopes ...extlock.Scope) Inventory { return m.InventoryOf(nil, scopes...) }

// InventoryOf lists only what is in focus. With no focus it lists everything.
func (m *Machine) InventoryOf(focus *Focus, scopes ...extlock.Scope) Inventory {
	in := scopeSet{}
	for _, scope := range []extlock.Scope{extlock.Project, extlock.User} {
		in[scope] = len(scopes) == 0 || slices.Contains(scopes, scope)
	}
	v := newView(m.env, m.hosts)
	var sources []*source
	if in[extlock.Project] && focus != nil {
		sources = append(v.sources(extlock.Project), v.nestedToward(focus.Folders)...)
	} else if in[extlock.Project] {
		sources = append(v.sources(extlock.Project), v.nestedSources()...)
	}
	if in[extlock.User] {
		v.expand()
		sources = append(sources, v.sources(extlock.User)...)
	}
	s := scan{view: v}
	for _, src := range sources {
		if src.counts() && (focus == nil || !focus.OnlyServers || src.kind == extlock.MCP) {
			s.read(src)
		}
	}
	v.shadow(s.found)
	inv := Inventory{Items: v.merge(s.found), Version2Problems: map[extlock.Problem]extlock.Scope{}}
	v.noteStrayServers(sources)
	if !in[extlock.User] {
		v.noteAbove()
	}
	for _, b := range v.builders {
		if b.present || in[extlock.Project] && b.marked() {
			inv.InUse = append(inv.InUse, b.id)
		}
		for _, notice := range b.notices {
			notice(in)
		}
		for _, n := range b.notes {
			if !slices.ContainsFunc(inv.Notes, func(o Note) bool { return o.Finding == n.Finding }) {
				inv.Notes = append(inv.Notes, n)
			}
		}
	}
	for p, anyVersion := range v.problems {
		if in[p.scope] {
			inv.Problems = append(inv.Problems, p.Problem)
		}
		if !anyVersion {
			inv.Version2Problems[p.Problem] = p.scope
		}
	}
	slices.SortFunc(inv.Problems, func(a, b extlock.Problem) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Message, b.Message))
	})
	inv.Problems = slices.Compact(inv.Problems)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.latest = nil // what follows must not be older than this inventory
	return inv
}
