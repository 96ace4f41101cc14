package host

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/extlock/extlock"
)

// ErrSettings is wrapped by the error for a host whose settings cannot be read.
var ErrSettings = errors.New("cannot tell where")

// Target returns the key that an extension gets when it is added for a host.
// Where a host runs several agents, the ID may be HOST/AGENT.
func (m *Machine) Target(hostID string, kind extlock.Kind, scope extlock.Scope, name string) (extlock.Key, error) {
	v, done := m.view()
	defer done()
	id, agent, _ := strings.Cut(hostID, "/")
	i := slices.IndexFunc(v.builders, func(b *builder) bool { return b.id == id })
	if i < 0 {
		return extlock.Key{}, fmt.Errorf("unknown host %q; the hosts are %s", hostID, strings.Join(m.IDs(), ", "))
	}
	src, err := v.builders[i].target(agent, kind, scope)
	if err != nil {
		return extlock.Key{}, err
	}
	why, rel, item := UnfitFolderName(name), name, ""
	switch kind {
	case extlock.MCP:
		rel, item, why = ".", name, ""
		if name == "" || strings.ContainsFunc(name, unicode.IsControl) {
			why = "it is empty or has control characters"
		}
	case extlock.Prompt:
		rel += src.suffixes[0]
	}
	if why == "" && checkKey(src.join(rel).key(kind, item)) != nil {
		why = "it leads into .git"
	}
	if why != "" {
		return extlock.Key{}, fmt.Errorf("%q cannot be the name of a %s: %s; choose another with --name", name, noun(kind), why)
	}
	// Links may make several sources one, which the inventory names by one key.
	at, best := src.join(rel), -1
	for _, s := range v.sources(scope) {
		other := s.join(rel)
		if _, own, _ := s.match(other.key(kind, item)); !own || !s.counts() || !v.same(other.abs, src.join(rel).abs) ||
			!slices.Equal(s.table.at, src.table.at) {
			continue
		}
		if p := v.preference(other, s); best < 0 || p < best {
			at, best = other, p
		}
	}
	return at.key(kind, item), nil
}

// UnfitFolderName says why an extension's folder cannot have a name, or returns "" if it can.
func UnfitFolderName(name string) string {
	why := unusable(name)
	if why == "" && (name[0] == '.' || name == "node_modules") {
		return "hosts skip such folders"
	}
	return why
}

func (b *builder) target(agent string, kind extlock.Kind, scope extlock.Scope) (*source, error) {
	switch {
	case scope == extlock.User && b.broken != nil:
		return nil, fmt.Errorf("%w %s loads from: %w", ErrSettings, b.id, b.broken)
	case b.choose != nil:
		return b.choose(agent, kind, scope)
	case agent != "":
		return nil, fmt.Errorf("%s has no agents to choose from; use --host %[1]s", b.id)
	}
	var other *source
	for _, s := range b.sources {
		if s.has(target) && (s.kind == kind || kind == extlock.Plugin && s.has(holdsPlugins)) {
			other = s
			if s.scope == scope {
				return s, nil
			}
		}
	}
	switch {
	case other == nil:
		return nil, fmt.Errorf("%s has no place where extlock can add a %s", b.id, noun(kind))
	case scope == extlock.Project:
		return nil, fmt.Errorf("%s loads no %s from a project; use --global", b.id, noun(kind))
	}
	return nil, fmt.Errorf("%s loads a %s only from a project; leave out --global", b.id, noun(kind))
}

// noun names a kind after "a".
func noun(kind extlock.Kind) string {
	switch kind {
	case extlock.MCP:
		return "server"
	case extlock.Settings:
		return "setting"
	case extlock.Instructions:
		return "file of instructions"
	}
	return string(kind)
}
