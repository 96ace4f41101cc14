package workspace

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/config"
)

// matches reports whether a word on the command line names a subject: by its
// name, its key or its path.
func (w *Workspace) matches(word string, u *subject) bool {
	typed := func(name string) bool { return name == word || norm.NFC.String(name) == norm.NFC.String(word) }
	return typed(u.Name) || u.Key.Kind == extlock.Plugin && word == u.Name+skillsDir || u.entry != nil && typed(u.entry.Name) ||
		slices.ContainsFunc(u.keys(), func(k extlock.Key) bool { return k.String() == word }) ||
		!u.Key.Kind.Defined() && strings.ContainsAny(word, `/\`) && config.Abs(word, w.opts.Cwd, w.opts.Home) == u.Path
}

// choose returns the subjects that words name, or for no words all of them. The
// copies of one extension for several hosts go by one name. Unfit, if not nil,
// says why the command is not for a subject.
func (w *Workspace) choose(subjects []*subject, words []string, unfit func(*subject) string) ([]*subject, error) {
	fit := func(list []*subject) []*subject {
		return slices.DeleteFunc(slices.Clone(list), func(u *subject) bool { return unfit != nil && unfit(u) != "" })
	}
	if len(words) == 0 {
		return fit(subjects), nil
	}
	var chosen []*subject
	for _, word := range words {
		named := slices.DeleteFunc(slices.Clone(subjects), func(u *subject) bool { return !w.matches(word, u) })
		if len(named) == 0 {
			named = slices.DeleteFunc(slices.Clone(subjects), func(u *subject) bool { return !isShortFor(word, u.Item) })
		}
		found := fit(named)
		switch {
		case len(named) == 0:
			return nil, w.unknown(word, subjects)
		case len(found) == 0:
			return nil, usagef("%s %s", named[0].title(), unfit(named[0]))
		case slices.ContainsFunc(found[1:], func(u *subject) bool { return identity(u) != identity(found[0]) }):
			return nil, ambiguous(word, found)
		}
		for _, u := range found {
			if !slices.Contains(chosen, u) {
				chosen = append(chosen, u)
			}
		}
	}
	return chosen, nil
}

// isShortFor reports whether a word is a plugin's name without its marketplace.
func isShortFor(word string, item host.Item) bool {
	return item.Key.Kind == extlock.Plugin && strings.HasPrefix(item.Name, word+"@")
}

// notLocked is for [Workspace.choose], in a command that works from the lock.
func notLocked(u *subject) string {
	if u.entry != nil {
		return ""
	}
	return "is not in the lock\nApprove it: " + u.scope.command("accept", u.selector())
}

// unknown says where else a word that names no subject may belong.
func (w *Workspace) unknown(word string, subjects []*subject) error {
	for _, u := range subjects {
		if slices.ContainsFunc(u.parts, func(part host.Item) bool { return part.Name == word }) {
			return usagef("%q is a part of %s, and is locked with it; name that: %s", word, u.title(), report.ShellWord(u.selector()))
		}
	}
	other, hint := w.user, "It is one of your own: add --global"
	if w.scope == w.user {
		other, hint = w.project, "It is the project's: leave out --global"
	}
	if !slices.ContainsFunc(w.machine.Inventory(other.kind).Items, func(item host.Item) bool { return item.Name == word || isShortFor(word, item) }) {
		hint = "See what there is: extlock audit"
	}
	return usagef("the %s scope has no extension %q\n%s", w.scope.kind, word, hint)
}

// forHosts leaves those that any of some hosts loads, or all for no hosts.
func (w *Workspace) forHosts(subjects []*subject, hosts []string) ([]*subject, error) {
	if err := w.knownHosts(hosts); err != nil || len(hosts) == 0 {
		return subjects, err
	}
	loads := func(hosts []string) func(*subject) bool {
		return func(u *subject) bool {
			named := func(id string) bool { return namesHost(hosts, id) }
			return slices.ContainsFunc(u.Hosts, named) || u.decl != nil && slices.ContainsFunc(u.decl.Hosts, named)
		}
	}
	for _, id := range hosts {
		// Which shared folders a host reads is known only where it is set up.
		if !slices.ContainsFunc(w.inUse, func(used string) bool { return namesHost([]string{id}, used) }) && !slices.ContainsFunc(subjects, loads([]string{id})) {
			return nil, usagef("%s is not set up here, and nothing chosen is declared for it; leave out --host to check everything", id)
		}
	}
	return slices.DeleteFunc(slices.Clone(subjects), func(u *subject) bool { return !loads(hosts)(u) }), nil
}

func namesHost(words []string, id string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return word == id || strings.HasPrefix(word, id+"/") })
}

// knownHosts checks the hosts that a command line names.
func (w *Workspace) knownHosts(hosts []string) error {
	for _, id := range hosts {
		if err := w.knownHost(id); err != nil {
			return &UsageError{err}
		}
	}
	return nil
}

func identity(u *subject) string {
	if u.entry == nil || u.entry.Reference == "" {
		return u.Key.String()
	}
	return fmt.Sprint(u.Key.Kind, u.entry.Reference, "\x00", u.entry.Skill)
}

func ambiguous(word string, found []*subject) error {
	var keys []string
	for _, u := range found {
		keys = append(keys, report.ShellWord(u.Key.String()))
	}
	return usagef("%q names several extensions; use one of these keys:\n%s", word, strings.Join(keys, "\n"))
}

// selector is the shortest word that [Workspace.choose] takes for u alone.
func (u *subject) selector() string {
	name, key := u.Name, u.Key
	if u.entry != nil {
		name, key = u.entry.Name, u.entry.Key
	}
	if key.Root != "" && (u.scope.shared[name] || strings.HasPrefix(name, "-") || report.Visible(name) != name) {
		return key.String()
	}
	return name
}

// sharedNames returns the names that [Workspace.choose] would find ambiguous.
func sharedNames(subjects []*subject) map[string]bool {
	first, shared := make(map[string]*subject, len(subjects)), map[string]bool{}
	for _, u := range subjects {
		if other := first[u.Name]; other == nil {
			first[u.Name] = u
		} else if identity(other) != identity(u) {
			shared[u.Name] = true
		}
	}
	return shared
}

func namesOnDisk(subjects []*subject) map[string]bool {
	names := map[string]bool{}
	for _, u := range subjects {
		if u.entry != nil && !u.ev.Absent {
			names[u.Name] = true
		}
	}
	return names
}
