package scope

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/secret"
)

// EnabledRoot is the root of the key of a plugin that a project's settings
// enable. Its files are in no project: each user's host fetches them.
const EnabledRoot = "enabled"

// ProjectScripts is the folder under which a lock lists a definition's scripts
// that lie in the project.
const ProjectScripts = "project"

// Abs reads a path as a person typed it.
func (s *Shared) Abs(path string) string { return config.Abs(path, s.Cwd, s.Home) }

// Resolve reads a path as the scope's files have it.
func (s *Scope) Resolve(path string) string { return config.Abs(path, s.Dir, s.Home) }

// Locate returns the place that a key names.
func (s *Scope) Locate(key extlock.Key) (host.Place, error) {
	if key.Root != EnabledRoot {
		return s.Machine.Locate(key, s.Kind)
	}
	if s.IsUser() || key.Kind != extlock.Plugin || key.Item != "" || !strings.Contains(key.Path, "@") {
		return host.Place{}, fmt.Errorf("%s is not a plugin that a project could enable", key)
	}
	return host.Place{Base: s.Dir}, nil
}

// PathOf returns the path of a key that a host made.
func (s *Scope) PathOf(key extlock.Key) string {
	place, _ := s.Locate(key)
	return filepath.Join(place.Base, filepath.FromSlash(place.Rel))
}

// WritePlace returns where a write to a path below base really goes. A project's stays in the project.
func (s *Scope) WritePlace(base, path string) (store.Place, error) {
	if s.IsUser() {
		return store.Beside(base, path), nil
	}
	return store.Confine(s.Dir, path)
}

// BundleDir returns where a server's own files are installed, and how its entry names that place.
func (s *Scope) BundleDir(name string) (path, written string) {
	if s.IsUser() {
		path = filepath.Join(s.Dir, "servers", name)
		return path, filepath.ToSlash(path)
	}
	return filepath.Join(s.Dir, ".extlock", "servers", name), "./.extlock/servers/" + name
}

// Prefixes returns the folders that a definition's fingerprint does not depend on.
// The user's lock is read from every project, so there the home folder is the only one.
func (s *Scope) Prefixes() []secret.Prefix {
	home := secret.Prefix{Path: s.Home, Placeholder: "home"}
	if s.IsUser() {
		return []secret.Prefix{home}
	}
	return []secret.Prefix{{Path: s.Dir, Placeholder: ProjectScripts}, home}
}

// ScriptName returns a script's name in the lock, which holds no absolute path.
func (s *Scope) ScriptName(path string) string {
	for _, prefix := range s.Prefixes() {
		if rel, ok := store.Within(prefix.Path, path); ok {
			return prefix.Placeholder + "/" + rel
		}
	}
	return "elsewhere/" + filepath.Base(filepath.Dir(path)) + "/" + filepath.Base(path)
}

// CheckHosts fails for a name that is no host's.
func (s *Shared) CheckHosts(ids ...string) error {
	for _, id := range ids {
		name, _, _ := strings.Cut(id, "/") // an agent of a host is HOST/AGENT
		if !slices.Contains(s.Machine.IDs(), name) {
			return Usagef("there is no host %q; the hosts are %s", id, strings.Join(s.Machine.IDs(), ", "))
		}
	}
	return nil
}

// InUse reports whether a host is set up on this machine.
func (s *Shared) InUse(id string) bool { return slices.Contains(s.HostsInUse, id) }

// DefaultHosts is for a declaration that names none. It cannot depend on what
// one machine has, so for a skill it is the two folders that nearly every host reads.
func DefaultHosts(kind extlock.Kind) []string {
	if kind == extlock.Skill {
		return []string{"agents", "claude-code"}
	}
	return []string{"claude-code"}
}

// Targets returns the keys that an extension has for some hosts, once each.
func (s *Scope) Targets(hosts []string, kind extlock.Kind, name string) ([]extlock.Key, error) {
	var keys []extlock.Key
	var places []string
	for _, id := range hosts {
		key, err := s.Machine.Target(id, kind, s.Kind, name)
		if err != nil {
			return nil, Usage(err)
		}
		// One host's folder may be a link to another's.
		place := store.Real(s.PathOf(key)) + "#" + key.Item
		if !slices.Contains(places, place) {
			keys, places = append(keys, key), append(places, place)
		}
	}
	return keys, nil
}
