package definition

import (
	"regexp"
	"slices"
	"strings"
)

// variable matches every host's way to write one.
const variable = `\$\{[^}]*\}|\$[A-Za-z_]\w*|%[A-Za-z_]\w*%|\{(?:env|file):[^}]*\}|^~`

// Gives reports whether a host could have made the words got from those of an
// entry, by filling in their variables.
func Gives(entry, got []string) bool {
	return slices.EqualFunc(entry, got, func(want, word string) bool {
		if want == word {
			return true
		}
		fixed := regexp.MustCompile(variable).Split(want, -1)
		for i := range fixed {
			fixed[i] = regexp.QuoteMeta(fixed[i])
		}
		matched, _ := regexp.MatchString(`(?s)^`+strings.Join(fixed, ".*")+`$`, word)
		return matched
	})
}

// Expand fills in a value's variables as most hosts do. One that lookup does
// not know stays as it is, and is reported.
func Expand(value string, lookup func(name string) (string, bool)) (expanded string, missing []string) {
	expanded = regexp.MustCompile(`\$\{[^}]*\}|\{env:[^}]*\}|\$[A-Z_][A-Z0-9_]*`).ReplaceAllStringFunc(value, func(whole string) string {
		name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(strings.Trim(whole, "${}"), "env:"), ":-")
		if found, ok := lookup(name); ok {
			return found
		}
		if hasFallback {
			return fallback
		}
		missing = append(missing, name)
		return whole
	})
	return expanded, missing
}
