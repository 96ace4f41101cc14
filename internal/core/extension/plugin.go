package extension

import (
	"slices"

	"github.com/extlock/extlock/internal/server/definition"
)

// StartsThroughExtlock reports whether it is a pinned plugin whose host lets extlock start its servers.
func (r Ref) StartsThroughExtlock() bool { return r.Held() && r.Hold.Gated }

// PinnedServers returns what starts from locked code: the extension itself, or some of a plugin's servers.
func (e *Extension) PinnedServers() []*Extension {
	switch {
	case e.Self().Pinned:
		return []*Extension{e}
	case e.StartsThroughExtlock():
		return e.LockedServers()
	}
	return nil
}

// LockedServers returns each server of a plugin whose code is locked, as if it stood alone.
func (e *Extension) LockedServers() (servers []*Extension) {
	for _, part := range e.Parts {
		if part.Definition == nil || e.Servers[part.Server].Code.IsZero() {
			continue
		}
		server := e.Servers[part.Server]
		server.Own, server.Pinned = true, true
		alone := &Extension{Ref: NewRef(e.Scope, part.Item), Servers: []Server{server}}
		alone.Decl = e.Decl
		servers = append(servers, alone)
	}
	return servers
}

// PinnedServerFor returns the one of [Extension.PinnedServers] that a host starts with these words, or nil.
func (e *Extension) PinnedServerFor(argv []string) *Extension {
	servers := e.PinnedServers()
	i := slices.IndexFunc(servers, func(s *Extension) bool { return definition.Gives(definition.Argv(s.Self().Definition), argv) })
	if i < 0 {
		return nil
	}
	return servers[i]
}
