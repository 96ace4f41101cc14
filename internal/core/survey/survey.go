// Package survey lists what some scopes hold. It pairs what the hosts would load
// with the locks and the declarations, and picks the extensions that a person
// names. It reads no extension's files.
package survey

import (
	"path/filepath"
	"slices"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/lockfile"
)

// A Survey is what some scopes hold, on disk and in their locks.
type Survey struct {
	Refs []*extension.Ref
	// Declarations are those of the last scope that was asked for.
	Declarations []scope.Declaration
	Problems     []extlock.Problem
	Notes        []host.Note
	// AgentProjects are the projects that hold some of the user's extensions: see agent.go.
	AgentProjects []*scope.Scope
	// Unplaced names the entries whose places cannot be found from here.
	Unplaced []string

	scope       *scope.Scope // the last one
	byReference map[string][]*extension.Ref
	index       func() *index // made on first use
}

// Take surveys the scopes, which have to be of one command.
func Take(scopes ...*scope.Scope) (*Survey, error) { return TakeOf(nil, scopes...) }

// TakeOf surveys only what is in focus. An entry of the lock that lies outside
// the focus is listed as if no host loaded it.
func TakeOf(focus *host.Focus, scopes ...*scope.Scope) (*Survey, error) {
	var kinds []extlock.Scope
	for _, s := range scopes {
		kinds = append(kinds, s.Kind)
	}
	last := scopes[len(scopes)-1]
	inventory := last.Machine.InventoryOf(focus, kinds...)
	last.HostsInUse = inventory.InUse
	// This is asked only about an entry that was renamed, and the answer cannot depend on the focus.
	servers := sync.OnceValue(func() map[extlock.Key]bool {
		return serverKeys(last.Machine.Inventory(kinds...))
	})
	last.HasServer = func(key extlock.Key) bool { return servers()[key] }
	v := &Survey{scope: last, Notes: inventory.Notes, byReference: map[string][]*extension.Ref{}}
	last.ScriptsInUse = v.scripts
	if focus != nil { // a sandbox has to protect them all
		last.ScriptsInUse = func() []string {
			whole, _ := Take(scopes...) // only a declaration can be at fault, and those are read below
			return whole.scripts()
		}
	}
	v.index = sync.OnceValue(func() *index { return newIndex(v.Refs) })
	for _, s := range scopes {
		if err := v.add(s, inventory, len(scopes) > 1); err != nil {
			return nil, err
		}
	}
	// A lock of version 1 is not held to files that its release never read.
	v.addProblems(Filter(inventory.Problems, func(p extlock.Problem) bool {
		kind, needsVersion2 := inventory.Version2Problems[p]
		return !needsVersion2 || last.Of(kind).Lock.Version() == lockfile.Latest
	}))
	return v, nil
}

func serverKeys(inventory host.Inventory) map[extlock.Key]bool {
	keys := map[extlock.Key]bool{}
	for _, item := range inventory.Items {
		if item.Key.Kind == extlock.MCP {
			keys[item.Key] = true
		}
	}
	return keys
}

// TakeLocked surveys a scope that has to have a lock.
func TakeLocked(s *scope.Scope) (*Survey, error) {
	if err := s.RequireLock(); err != nil {
		return nil, err
	}
	return Take(s)
}

func (v *Survey) add(s *scope.Scope, inventory host.Inventory, bothScopes bool) (err error) {
	if v.Declarations, err = s.Declarations(); err != nil {
		return err
	}
	if !s.IsUser() {
		inventory.Items = append(inventory.Items, enabledPlugins(s, bothScopes)...)
	}
	// Tables are looked up by a word that their extensions must have, or thousands would be tried on each.
	tables := map[string][]scope.Declaration{}
	for _, d := range v.Declarations {
		word := wordFor(s, d)
		tables[word] = append(tables[word], d)
	}
	refs, unplaced := Pair(s, inventory)
	v.Unplaced = append(v.Unplaced, unplaced...)
	s.Names = namesOf(refs)
	for _, ref := range refs {
		if ref.InAgentProject {
			v.addFromAgentProject(s, ref, bothScopes)
			continue
		}
		candidates := tables[ref.Name]
		if base := filepath.Base(ref.Path); base != ref.Name {
			candidates = slices.Concat(candidates, tables[base])
		}
		if ref.Entry != nil && ref.Entry.Reference != "" {
			candidates = slices.Concat(tables[ref.Entry.Reference], candidates)
			v.byReference[ref.Entry.Reference] = append(v.byReference[ref.Entry.Reference], ref)
		}
		attach(ref, candidates)
		v.Refs = append(v.Refs, ref)
	}
	return nil
}

// addProblems leaves out those in a locked folder, since its own row says what is wrong there.
func (v *Survey) addProblems(problems []extlock.Problem) {
	if len(problems) == 0 {
		return
	}
	locked := map[string]bool{}
	for _, ref := range v.Refs {
		if ref.Entry != nil && !ref.IsDefined() && !ref.InAgentProject {
			locked[ref.Path] = true
		}
	}
	v.Problems = slices.DeleteFunc(slices.Clone(problems), func(p extlock.Problem) bool { return locked[p.Path] })
}

// Lockable returns all but the instruction files that nobody asked to have locked.
func (v *Survey) Lockable() []*extension.Ref {
	return Filter(v.Refs, func(ref *extension.Ref) bool {
		return ref.Key.Kind != extlock.Instructions || ref.Entry != nil || ref.Decl != nil
	})
}

// Filter returns the elements that keep accepts, in a new list.
func Filter[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(element T) bool { return !keep(element) })
}

// Prefer narrows a list by each test in turn, but passes over a test that would leave nothing.
func Prefer[T any](list []T, tests ...func(T) bool) []T {
	for _, test := range tests {
		if left := Filter(list, test); len(left) > 0 {
			list = left
		}
	}
	return list
}

// Occupant returns whatever is under a key, which may be nothing.
func (v *Survey) Occupant(key extlock.Key, name string) (extension.Ref, error) {
	if ref := v.index().byKey[key]; ref != nil {
		return *ref, nil
	}
	ref, err := At(v.scope, key, name)
	return ref, scope.Usage(err)
}

// SourcedEntries returns the entries that have a source.
func (v *Survey) SourcedEntries() (entries []lockfile.Entry) {
	for _, ref := range v.Refs {
		if ref.Sourced() {
			entries = append(entries, *ref.Entry)
		}
	}
	return entries
}
