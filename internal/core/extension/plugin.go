package extension

import (
	"slices"
	"sort"

	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/lockfile"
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

// DigestOf returns that of a part's definition, or the fingerprint of its share of the plugin's files, or "" if it has none.
func (e *Extension) DigestOf(part Part) string {
	if part.Digest != "" {
		return part.Digest
	}
	from := func(path string) int {
		return sort.Search(len(e.Table), func(i int) bool { return e.Table[i].Path >= path })
	}
	var share lockfile.Table
	for _, file := range e.Table[from(part.Rel):from(part.Rel+"0")] { // "0" follows "/"
		if path, own := part.Within(file.Path); own {
			file.Path = path
			share = append(share, file)
		}
	}
	if share == nil {
		return ""
	}
	return share.Fingerprint()
}
