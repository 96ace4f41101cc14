package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// enabledRoot is the root of the key of a plugin that a project's settings
// enable. Its files are in no project: each user's host fetches them.
const enabledRoot = "enabled"

// skillsDir ends Claude Code's name for a plugin that lies in a skills folder.
const skillsDir = "@skills-dir"

// locate returns the place that a key names in a scope.
func (w *Workspace) locate(s *scope, key extlock.Key) (host.Place, error) {
	if key.Root != enabledRoot {
		return w.machine.Locate(key, s.kind)
	}
	if s.kind != extlock.Project || key.Kind != extlock.Plugin || key.Item != "" || !strings.Contains(key.Path, "@") {
		return host.Place{}, fmt.Errorf("%s is not a plugin that a project could enable", key)
	}
	return host.Place{Base: s.dir}, nil
}

// enabledPlugins returns an item for each plugin that the project enables,
// with the files that its host has fetched here, if it has. Beside the user's
// scope, which lists those files already, only a lock makes them worth listing.
func (w *Workspace) enabledPlugins(besideUser bool) []host.Item {
	ids := w.machine.EnabledPlugins()
	if len(ids) == 0 || besideUser && w.project.lock == nil {
		return nil
	}
	fetched := w.machine.Inventory(extlock.User).Items
	var items []host.Item
	for _, id := range ids {
		key := extlock.Key{Kind: extlock.Plugin, Root: enabledRoot, Path: id}
		if _, err := w.locate(w.project, key); err != nil || strings.HasSuffix(id, skillsDir) {
			continue
		}
		item := host.Item{Name: id, State: host.Active}
		if i := slices.IndexFunc(fetched, func(o host.Item) bool { return o.Key.Kind == extlock.Plugin && o.Name == id }); i >= 0 {
			item = fetched[i]
		}
		parent := item.Key
		item.Key, item.Aliases, item.Scope = key, nil, extlock.Project
		items = append(items, item)
		for _, part := range fetched {
			if part.Parent != nil && *part.Parent == parent {
				part.Parent = &key
				items = append(items, part)
			}
		}
	}
	return items
}

// fromMarketplace makes an enabled plugin what its marketplace has now. If
// that cannot be asked, the host's own copy is adopted, where there is one.
func (l *locker) fromMarketplace(ctx context.Context, u *subject) {
	ref, err := registry.Parse("plugin:" + u.Name)
	var candidates []*subject
	if err == nil {
		candidates, err = l.resolve(ctx, request{ref: ref, name: u.Name, kind: extlock.Plugin, enabled: true})
	}
	switch {
	case err != nil && u.remote:
		u.fail(err)
	case err == nil && (u.remote || candidates[0].table != nil):
		next, copied := candidates[0], *u
		next.Hosts, next.Path, next.decl, next.files = u.Hosts, u.Path, u.decl, nil
		if *u = *next; !copied.remote && slices.ContainsFunc(u.table.Diff(copied.table), verify.IsDrift) {
			u.raise(verify.RuleNote, "the copy on this machine is another version, which verify will refuse; update it in its host")
		}
	default:
		u.raise(verify.RuleNote, "its marketplace could not be asked, so the copy on this machine is locked by its bytes")
	}
}
