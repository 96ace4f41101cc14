package workspace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/config"
	"github.com/extlock/extlock/internal/report"
)

// matches reports whether a word on the command line names a subject: by its
// name, its key or its path.
func (w *Workspace) matches(word string, u *subject) bool {
	return word == u.Name || u.entry != nil && word == u.entry.Name ||
		slices.ContainsFunc(u.keys(), func(k extlock.Key) bool { return k.String() == word }) ||
		!u.Key.Kind.Defined() && strings.ContainsAny(word, `/\`) && config.Abs(word, w.opts.Cwd, w.opts.Home) == u.Path
}

// choose returns the subjects that words name, or all of them for no words.
// The copies of one extension for several hosts go by one name.
func (w *Workspace) choose(subjects []*subject, words []string) ([]*subject, error) {
	if len(words) == 0 {
		return subjects, nil
	}
	var chosen []*subject
	for _, word := range words {
		found := slices.DeleteFunc(slices.Clone(subjects), func(u *subject) bool { return !w.matches(word, u) })
		if len(found) == 0 {
			return nil, usagef("the %s scope has no extension %q\nSee what there is: extlock audit", w.scope.kind, word)
		}
		if slices.ContainsFunc(found[1:], func(u *subject) bool { return identity(u) != identity(found[0]) }) {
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
