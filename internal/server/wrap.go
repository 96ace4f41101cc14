package server

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/confedit"
)

// Argv returns a definition's command and arguments.
func Argv(def extlock.Definition) []string { return append([]string{def.Command}, def.Args...) }

// Wrap returns the command that starts argv through extlock.
func Wrap(program string, key extlock.Key, argv []string) []string {
	return append([]string{program, "run", "--id", key.String(), "--"}, argv...)
}

// A spelling is where an entry has its command. With no args, command is a
// list that includes the arguments.
type spelling struct{ command, args []string }

// spellingOf finds the fields that the host read a definition's command from.
func spellingOf(def extlock.Definition) (spelling, error) {
	holds := func(pointer []string, want any) bool {
		raw, err := confedit.Get(def.Raw, confedit.JSON, pointer)
		var text string
		var list []string
		switch want := want.(type) {
		case string:
			return json.Unmarshal(raw, &text) == nil && text == want
		case []string:
			return err != nil && len(want) == 0 || json.Unmarshal(raw, &list) == nil && slices.Equal(list, want)
		}
		return false
	}
	for _, s := range []spelling{
		{[]string{"transport", "command"}, []string{"transport", "args"}},
		{[]string{"command"}, []string{"args"}},
		{[]string{"cmd"}, []string{"args"}},
		{[]string{"command", "path"}, []string{"command", "args"}},
	} {
		if holds(s.command, def.Command) && holds(s.args, def.Args) {
			return s, nil
		}
	}
	if holds([]string{"command"}, Argv(def)) {
		return spelling{command: []string{"command"}}, nil
	}
	return spelling{}, errors.New("its command and arguments are not a string and a list of strings; put each in quotes, numbers too")
}

// Respell returns doc with argv as the command of the entry at pointer, which
// def is the reading of. No other byte changes. An empty list of arguments is
// left out, unless keepEmpty is set.
func Respell(doc []byte, syntax confedit.Syntax, pointer []string, def extlock.Definition, argv []string, keepEmpty bool) ([]byte, error) {
	s, err := spellingOf(def)
	set := func(field []string, value any) {
		if err != nil {
			return
		}
		var text strings.Builder
		enc := json.NewEncoder(&text)
		enc.SetEscapeHTML(false)
		if err = enc.Encode(value); err == nil {
			doc, err = confedit.Set(doc, syntax, slices.Concat(pointer, field), json.RawMessage(strings.TrimSpace(text.String())))
		}
	}
	switch {
	case s.args == nil:
		set(s.command, argv)
	case len(argv) > 1 || keepEmpty:
		set(s.command, argv[0])
		set(s.args, argv[1:])
	default:
		if set(s.command, argv[0]); err == nil && HasArgs(def) {
			doc, err = confedit.Delete(doc, syntax, slices.Concat(pointer, s.args))
		}
	}
	return doc, err
}

// HasArgs reports whether an entry has a list of arguments, even an empty one.
func HasArgs(def extlock.Definition) bool {
	s, err := spellingOf(def)
	if err != nil || s.args == nil {
		return false
	}
	_, err = confedit.Get(def.Raw, confedit.JSON, s.args)
	return err == nil
}

// Starting returns def as it would be if it started argv. An empty list of
// arguments is left out, so that pinning and its undoing change no fingerprint.
func Starting(def extlock.Definition, argv []string) (extlock.Definition, error) {
	raw, err := Respell(def.Raw, confedit.JSON, nil, def, argv, false)
	def.Raw, def.Command, def.Args = raw, argv[0], argv[1:]
	return def, err
}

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
