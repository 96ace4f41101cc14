package survey

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

// An Unfit says why a command is not for an extension, or returns "" if it is.
type Unfit func(*extension.Ref) string

// NotLocked is the [Unfit] of a command that works from the lock.
func NotLocked(ref *extension.Ref) string {
	if ref.Entry != nil {
		return ""
	}
	return "is not in the lock\nApprove it: " + ref.Scope.Command("accept", ref.Selector())
}

// Choose returns those of refs that words name, or for no words all of them.
// The copies of one extension for several hosts go by one name. Unfit may be nil.
func (v *Survey) Choose(refs []*extension.Ref, words []string, unfit Unfit) ([]*extension.Ref, error) {
	fits := func(ref *extension.Ref) bool { return unfit == nil || unfit(ref) == "" }
	if len(words) == 0 {
		return Filter(refs, fits), nil
	}
	var chosen []*extension.Ref
	for _, word := range words {
		named := Filter(refs, func(ref *extension.Ref) bool { return isNamed(ref, word) })
		if len(named) == 0 {
			named = Filter(refs, func(ref *extension.Ref) bool { return isShortFor(word, ref.Item) })
		}
		found := Filter(named, fits)
		switch {
		case len(named) == 0:
			return nil, v.unknown(word, refs)
		case len(found) == 0:
			return nil, scope.Usagef("%s %s", named[0].Title(), unfit(named[0]))
		}
		for _, ref := range found {
			if Identity(ref) != Identity(found[0]) {
				return nil, ambiguous(word, found)
			}
			if !slices.Contains(chosen, ref) {
				chosen = append(chosen, ref)
			}
		}
	}
	return chosen, nil
}

// isNamed reports whether a word is an extension's name, key or path.
func isNamed(ref *extension.Ref, word string) bool {
	isWord := func(name string) bool { return name == word || norm.NFC.String(name) == norm.NFC.String(word) }
	switch {
	case isWord(ref.Name), ref.Entry != nil && isWord(ref.Entry.Name):
		return true
	case ref.Key.Kind == extlock.Plugin && word == ref.Name+extension.SkillsDirSuffix:
		return true
	case slices.ContainsFunc(ref.Keys(), func(key extlock.Key) bool { return key.String() == word }):
		return true
	}
	return !ref.IsDefined() && strings.ContainsAny(word, `/\`) && ref.Scope.Abs(word) == ref.Path
}

// isShortFor reports whether a word is a plugin's name without its marketplace.
func isShortFor(word string, item host.Item) bool {
	return item.Key.Kind == extlock.Plugin && strings.HasPrefix(item.Name, word+"@")
}

// unknown says where else a word that names no extension may belong.
func (v *Survey) unknown(word string, refs []*extension.Ref) error {
	for _, ref := range refs {
		if slices.ContainsFunc(ref.PartItems, func(part host.Item) bool { return part.Name == word }) {
			return scope.Usagef("%q is a part of %s, and is locked with it; name that: %s",
				word, ref.Title(), report.ShellWord(ref.Selector()))
		}
	}
	other, hint := extlock.User, "It is one of your own: add --global"
	if v.scope.IsUser() {
		other, hint = extlock.Project, "It is the project's: leave out --global"
	}
	named := func(item host.Item) bool { return item.Name == word || isShortFor(word, item) }
	if !slices.ContainsFunc(v.scope.Machine.Inventory(other).Items, named) {
		hint = "See what there is: extlock audit"
	}
	return scope.Usagef("the %s scope has no extension %q\n%s", v.scope.Kind, word, hint)
}

func ambiguous(word string, found []*extension.Ref) error {
	var keys []string
	for _, ref := range found {
		keys = append(keys, report.ShellWord(ref.Key.String()))
	}
	return scope.Usagef("%q names several extensions; use one of these keys:\n%s", word, strings.Join(keys, "\n"))
}

// Identity is the same for the copies of one extension, and differs otherwise.
func Identity(ref *extension.Ref) string {
	if ref.Entry == nil || ref.Entry.Reference == "" {
		return ref.Key.String()
	}
	return fmt.Sprint(ref.Key.Kind, ref.Entry.Reference, "\x00", ref.Entry.Skill)
}

func namesOf(refs []*extension.Ref) scope.Names {
	names := scope.Names{Ambiguous: map[string]bool{}, OnDisk: map[string]bool{}}
	first := make(map[string]*extension.Ref, len(refs))
	for _, ref := range refs {
		if other := first[ref.Name]; other == nil {
			first[ref.Name] = ref
		} else if Identity(other) != Identity(ref) {
			names.Ambiguous[ref.Name] = true
		}
		if ref.Entry != nil && !ref.Absent {
			names.OnDisk[ref.Name] = true
		}
	}
	return names
}

// ForHosts returns those of refs that any of the hosts loads, or for no hosts all of them.
func (v *Survey) ForHosts(refs []*extension.Ref, hosts []string) ([]*extension.Ref, error) {
	if err := v.scope.CheckHosts(hosts...); err != nil || len(hosts) == 0 {
		return refs, err
	}
	for _, id := range hosts {
		// Which shared folders a host reads is known only where it is set up.
		inUse := slices.ContainsFunc(v.scope.HostsInUse, func(used string) bool { return NamesHost([]string{id}, used) })
		if !inUse && !slices.ContainsFunc(refs, loadedBy([]string{id})) {
			return nil,
				scope.Usagef("%s is not set up here, and nothing chosen is declared for it; leave out --host to check everything", id)
		}
	}
	return Filter(refs, loadedBy(hosts)), nil
}

func loadedBy(hosts []string) func(*extension.Ref) bool {
	named := func(id string) bool { return NamesHost(hosts, id) }
	return func(ref *extension.Ref) bool {
		return slices.ContainsFunc(ref.Hosts, named) || ref.Decl != nil && slices.ContainsFunc(ref.Decl.Hosts, named)
	}
}

// NamesHost reports whether any of the words is a host's name, or that of one of its agents.
func NamesHost(words []string, id string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return word == id || strings.HasPrefix(word, id+"/") })
}
