package survey

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// Pair gives each of a scope's items its entry, and adds the entries that have
// no item. It also names the entries whose places cannot be found from here.
func Pair(s *scope.Scope, inventory host.Inventory) (refs []*extension.Ref, unplaced []string) {
	paired := make(map[extlock.Key]bool, len(inventory.Items))
	projects := agentProjects{}
	var parent *extension.Ref
	for _, item := range inventory.Items {
		if item.Parent != nil {
			if parent != nil && parent.Key == *item.Parent {
				item.Hosts = extension.HostsInUse(s, item.Hosts)
				parent.PartItems = append(parent.PartItems, item)
			}
			continue
		}
		parent = nil
		if !belongs(s, item) {
			continue
		}
		if project := projects.holding(s, item); project != nil {
			parent = project.refTo(item)
		} else {
			parent = withEntry(s, item)
			if parent.Entry != nil {
				paired[parent.Entry.Key] = true
			}
		}
		refs = append(refs, parent)
	}
	for _, entry := range s.Lock.Entries() {
		if paired[entry.Key] || projects.of(s, entry.Key) != nil {
			continue
		}
		if ref, found := unlisted(s, entry, inventory.Problems); found {
			refs = append(refs, &ref)
		} else {
			unplaced = append(unplaced, entry.Name)
		}
	}
	return refs, unplaced
}

// belongs reports whether an item answers to a scope. A place can be in both
// scopes, as when an agent of the user's works in the project.
func belongs(s *scope.Scope, item host.Item) bool {
	lockedIn := func(s *scope.Scope) bool {
		return slices.ContainsFunc(item.Aliases, func(key extlock.Key) bool {
			_, ok := s.Lock.Get(key)
			return ok
		})
	}
	onlyUserLocks := !s.IsUser() && s.Lock == nil && lockedIn(s.User)
	return (item.Scope == s.Kind || lockedIn(s)) && !onlyUserLocks
}

// withEntry takes the entry of an item's first locked key. An entry of another
// of its keys is checked on its own.
func withEntry(s *scope.Scope, item host.Item) *extension.Ref {
	ref := extension.NewRef(s, item)
	for _, key := range ref.Keys() {
		entry, ok := s.Lock.Get(key)
		if !ok {
			continue
		}
		ref.Entry = &entry
		// A plugin that extlock put in a skills folder keeps the name that it was added by.
		if item.Name == entry.Name+extension.SkillsDirSuffix {
			ref.Name = entry.Name
		}
		break
	}
	return &ref
}

// At returns the place that a key names, whatever is there.
func At(s *scope.Scope, key extlock.Key, name string) (extension.Ref, error) {
	place, err := s.Locate(key)
	if err != nil {
		return extension.Ref{}, err
	}
	path := filepath.Join(place.Base, filepath.FromSlash(place.Rel))
	ref := extension.NewRef(s, host.Item{Key: key, Name: name, Path: path, Hosts: place.Hosts, State: host.Active})
	ref.Hold, ref.Listing = place.Hold, place.Listing
	_, err = os.Lstat(path)
	ref.Absent = ref.IsDefined() || ref.IsEnabled() || err != nil && !errors.Is(err, fs.ErrPermission)
	return ref, nil
}

// unlisted returns the place of an entry that no host lists: its folder is
// gone or has lost its manifest, or its file cannot be read.
func unlisted(s *scope.Scope, entry lockfile.Entry, problems []extlock.Problem) (extension.Ref, bool) {
	ref, err := At(s, entry.Key, entry.Name)
	if err != nil {
		if !strings.HasPrefix(entry.Key.Root, agentRoot) || !s.InUse(agentHost) {
			return ref, false
		}
		// Its agent is gone or renamed, which must not take the check with it.
		message := fmt.Sprintf("no agent in daemon.yaml loads from %s/%s now", entry.Key.Root, entry.Key.Path)
		notes := []extlock.Finding{verify.NewFinding(verify.RuleNote, "", message)}
		ref = extension.NewRef(s, host.Item{Key: entry.Key, Name: entry.Name, Findings: notes})
		ref.Absent = true
	}
	if ref.IsDefined() && slices.ContainsFunc(problems, func(p extlock.Problem) bool { return p.Path == ref.Path }) {
		ref.Absent = false
		ref.Fault = errors.New("its file has an error, so it could not be compared with the lock")
	}
	return ref.WithEntry(entry), true
}

// enabledPlugins returns an item for each plugin that the project enables, with
// the files that its host has fetched here, if it has. Beside the user's scope,
// which lists those files already, only a lock makes them worth listing.
func enabledPlugins(project *scope.Scope, besideUser bool) []host.Item {
	ids := project.Machine.EnabledPlugins()
	if len(ids) == 0 || besideUser && project.Lock == nil {
		return nil
	}
	fetched := project.Machine.Inventory(extlock.User).Items
	var items []host.Item
	for _, id := range ids {
		key := extlock.Key{Kind: extlock.Plugin, Root: scope.EnabledRoot, Path: id}
		if _, err := project.Locate(key); err != nil || strings.HasSuffix(id, extension.SkillsDirSuffix) {
			continue
		}
		item := host.Item{Name: id, State: host.Active}
		if i := slices.IndexFunc(fetched, func(o host.Item) bool { return o.Key.Kind == extlock.Plugin && o.Name == id }); i >= 0 {
			item = fetched[i]
		}
		hostKey := item.Key
		item.Key, item.Aliases, item.Scope = key, nil, extlock.Project
		items = append(items, item)
		for _, part := range fetched {
			if part.Parent != nil && *part.Parent == hostKey {
				part.Parent = &key
				items = append(items, part)
			}
		}
	}
	return items
}
