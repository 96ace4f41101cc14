package host

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// ErrElsewhere is the error for a key of the user's scope whose root this
// machine does not have now: another project, or a host that is not installed.
var ErrElsewhere = errors.New("belongs to another project, or to a host that is not set up here")

// A Place is where a key leads.
type Place struct {
	Base  string // absolute; writes stay below it. For the project's scope, the project.
	Rel   string // a slash path below Base
	Hosts []string
	// Installable is false where only the host puts things, and for a part of
	// another extension.
	Installable bool
	// Hold and Listing are those of the plugin that a host's record puts there, even if its files are gone.
	Hold    *Hold
	Listing *conf.Value
}

// Locate returns the place that a key names. A lock is untrusted input, so it
// is an error unless some host loads that kind of extension from there.
func (m *Machine) Locate(key extlock.Key, scope extlock.Scope) (Place, error) {
	v, done := m.view()
	defer done()
	place, _, err := v.locate(key, scope)
	return place, err
}

func (v *view) locate(key extlock.Key, scope extlock.Scope) (Place, *source, error) {
	if err := checkKey(key); err != nil {
		return Place{}, nil, fmt.Errorf("%s: %w", key, err)
	}
	if (key.Root == "project") != (scope == extlock.Project) {
		return Place{}, nil, fmt.Errorf("%s is not in the %s scope", key, scope)
	}
	var more []*source
	if scope == extlock.Project {
		more = v.nestedAlong(path.Dir(key.Path))
	} else {
		v.expand()
	}
	var (
		place Place
		best  *source
		known bool
	)
	for _, s := range append(v.sources(scope), more...) {
		if s.root != key.Root {
			continue
		}
		known = true
		rest, own, ok := s.match(key)
		if !ok {
			continue
		}
		if best == nil || !s.has(catalog|keysOnly) && (best.has(catalog|keysOnly) || best.has(borrowed) && !s.has(borrowed)) {
			best, place.Base, place.Rel = s, s.abs, rest
			if s.depth == 0 {
				place.Base, place.Rel = filepath.Dir(s.abs), path.Join(filepath.Base(s.abs), rest)
			}
			place.Hosts = slices.Insert(slices.DeleteFunc(place.Hosts, func(id string) bool { return id == s.by.id }), 0, s.by.id)
		} else if s.counts() && !slices.Contains(place.Hosts, s.by.id) {
			place.Hosts = append(place.Hosts, s.by.id)
		}
		place.Installable = place.Installable || own && !s.has(hostOnly) && portable(key.Path)
	}
	switch {
	case best == nil && scope == extlock.User && (!known || fromSetting(key.Root)):
		return Place{}, nil, fmt.Errorf("%s %w", key, ErrElsewhere)
	case best == nil:
		return Place{}, nil, fmt.Errorf("%s is not a place that any host loads that kind of extension from", key)
	case scope == extlock.Project:
		place.Base, place.Rel = v.env.Project, key.Path
	}
	if best.record != nil && key.Kind == extlock.Plugin {
		place.Hold, place.Listing = best.record.hold, best.record.entry
	}
	return place, best, nil
}

// match reports whether key is an extension of s (own) or part of one, and
// gives its path below s.
func (s *source) match(key extlock.Key) (rest string, own, ok bool) {
	if key.Kind == extlock.Settings && s.kind != extlock.Settings {
		return "", false, false
	}
	switch rest, ok = strings.CutPrefix(key.Path, s.path); {
	case s.path == ".":
		rest, ok = key.Path, true
	case ok && rest == "":
		ok = s.depth == 0
	case ok:
		rest, ok = strings.CutPrefix(rest, "/")
	}
	if !ok {
		return "", false, false
	}
	var names []string
	if rest != "" {
		names = strings.Split(rest, "/")
	}
	if s.suffixes != nil || s.kind != extlock.Skill && s.kind != extlock.Plugin {
		if len(names) > s.depth || s.depth > 0 && !s.accepts(rest) {
			return "", false, false
		}
		return rest, key.Kind == s.kind, key.Kind == s.kind || s.kind == extlock.Prompt && key.Kind.Defined()
	}
	if s.depth > 0 && (names[0][0] == '.' && !s.has(dotted) || s.has(catalog) && !strings.Contains(names[0], "@")) {
		return "", false, false
	}
	plugins := s.kind == extlock.Plugin || s.has(holdsPlugins)
	switch {
	case key.Kind == s.kind && len(names) <= s.depth, key.Kind == extlock.Plugin && plugins && len(names) == 1 && s.depth > 0:
		return rest, true, true
	case key.Kind == extlock.Plugin || key.Kind == extlock.Instructions:
		return "", false, false
	case plugins:
		return rest, false, key.Kind == extlock.Skill || len(names) > min(s.depth, 1)
	}
	return rest, false, key.Kind.Defined() && strings.EqualFold(path.Ext(rest), ".md")
}

// checkKey refuses a key that is malformed, or that leads into a repository's data.
func checkKey(key extlock.Key) error {
	if parsed, err := extlock.ParseKey(key.String()); err != nil || parsed != key {
		return errors.New("its path is not plain UTF-8 with forward slashes, inside its root")
	}
	if key.Kind.Defined() != (key.Item != "") {
		return errors.New("servers, hooks and settings, and nothing else, have a name after #")
	}
	for name := range strings.SplitSeq(key.Path, "/") {
		if name = strings.TrimRight(name, ". "); strings.EqualFold(name, ".git") || strings.EqualFold(name, "git~1") {
			return errors.New("its path leads into .git")
		}
	}
	return nil
}

func portable(rel string) bool {
	return !slices.ContainsFunc(strings.Split(rel, "/"), func(name string) bool { return unusable(name) != "" })
}

// unusable says why some system cannot have a file of this name, or returns "".
func unusable(name string) string {
	stem, _, _ := strings.Cut(strings.ToUpper(name), ".")
	stem = strings.TrimRight(stem, " ")
	switch {
	case name == "":
		return "it is empty"
	case len(name) > 255:
		return "it is longer than 255 bytes"
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }):
		return "it has control or invisible characters"
	case strings.ContainsAny(name, `/\:*?"<>|`):
		return `it has one of / \ : * ? " < > |`
	case strings.HasSuffix(name, ".") || strings.HasSuffix(name, " "):
		return "it ends in a dot or a space"
	case slices.Contains([]string{"CON", "PRN", "AUX", "NUL"}, stem),
		len(stem) == 4 && (stem[:3] == "COM" || stem[:3] == "LPT") && '1' <= stem[3] && stem[3] <= '9':
		return "Windows reserves it"
	}
	return ""
}
