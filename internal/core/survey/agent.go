package survey

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
)

// An agent of the user's may work in a folder that is also a trusted project
// with a lock. What is in that folder answers to the project's lock alone, from
// either scope. Otherwise two locks would fight over one file. The same holds for
// a folder above the project.

const (
	agentHost = "openagents"
	// agentRoot starts the root of a key in an agent's working folder.
	agentRoot = agentHost + "@"
)

type agentProject struct {
	scope        *scope.Scope
	declarations []scope.Declaration
}

// agentProjects holds those of one survey by root, and nil for a root that is no such project.
type agentProjects map[string]*agentProject

// AgentProjectOf returns the project that a key of the user's answers to, or nil.
func AgentProjectOf(s *scope.Scope, key extlock.Key) *scope.Scope {
	if project := (agentProjects{}).of(s, key); project != nil {
		return project.scope
	}
	return nil
}

func (all agentProjects) holding(s *scope.Scope, item host.Item) *agentProject {
	if !s.IsUser() {
		return nil
	}
	return all.of(s, agentKey(item))
}

func (all agentProjects) of(s *scope.Scope, key extlock.Key) *agentProject {
	if !strings.HasPrefix(key.Root, agentRoot) && !strings.HasPrefix(key.Root, host.AboveRoot) {
		return nil
	}
	project, known := all[key.Root]
	if !known {
		if _, err := s.User.Locate(key); err != nil {
			return nil
		}
		dir := filepath.Clean(strings.TrimSuffix(s.User.PathOf(key), filepath.FromSlash(key.Path)))
		project = openAgentProject(s, dir)
		all[key.Root] = project
	}
	if project == nil {
		return nil
	}
	key.Root = string(extlock.Project)
	if _, err := project.scope.Locate(key); err != nil {
		return nil
	}
	return project
}

// openAgentProject returns nil unless dir has a lock that counts. Anything wrong
// with it leaves the folder to the user's lock, so harming it gains nothing.
func openAgentProject(from *scope.Scope, dir string) *agentProject {
	if !config.HoldsScope(dir) {
		return nil
	}
	s := from.OpenAt(dir, false)
	if s.IsUser() || s.ReadSettings() != nil || !s.Trusted || s.ReadLock() != nil || s.Lock == nil {
		return nil
	}
	declarations, err := s.Declarations()
	if err != nil {
		return nil
	}
	s.Away = dir != from.Project.Dir
	s.HostsInUse, s.HasServer = from.HostsInUse, from.HasServer
	return &agentProject{s, declarations}
}

// refTo returns an item of the user's as the project's lock has it.
func (p *agentProject) refTo(item host.Item) *extension.Ref {
	ref := extension.NewRef(p.scope, item)
	ref.InAgentProject = true
	key := agentKey(item)
	key.Root = string(extlock.Project)
	if ref.IsDefined() { // this is the key that pin wrote
		ref.Aliases = append(slices.Clip(ref.Aliases), key)
	}
	entry, locked := p.scope.Lock.Get(key)
	// The project's key is that of the real folder, which this agent may reach only by a link.
	if rel, inside := store.Within(store.Real(p.scope.Dir), store.Real(item.Path)); !locked && inside {
		key.Path = rel
		entry, locked = p.scope.Lock.Get(key)
	}
	if locked {
		ref.Entry = &entry
	}
	attach(&ref, p.declarations)
	return &ref
}

// agentKey returns an item's key in an agent's folder, if it has one.
func agentKey(item host.Item) extlock.Key {
	i := slices.IndexFunc(item.Aliases, func(key extlock.Key) bool { return strings.HasPrefix(key.Root, agentRoot) })
	if i >= 0 && item.Scope == extlock.Project {
		return item.Aliases[i]
	}
	return item.Key
}

// addFromAgentProject lists such an extension only for a command that reads.
// Even then it is left out beside its own project, which lists it.
func (v *Survey) addFromAgentProject(s *scope.Scope, ref *extension.Ref, bothScopes bool) {
	if !slices.Contains(v.AgentProjects, ref.Scope) {
		v.AgentProjects = append(v.AgentProjects, ref.Scope)
	}
	if !s.Mode.Write && (!bothScopes || ref.Scope.Away) {
		v.Refs = append(v.Refs, ref)
	}
}
