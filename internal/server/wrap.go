package server

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/cmdline"
	"github.com/extlock/extlock/internal/confedit"
)

// Argv returns a definition's command and arguments.
func Argv(def extlock.Definition) []string { return append([]string{def.Command}, def.Args...) }

// emptyFlag keeps, in a pinned entry, how its lack of arguments was written, so
// that any machine can give that back.
const emptyFlag = "--empty-args="

// A Wrapped is a command that starts through extlock run.
type Wrapped struct {
	ID   string
	Argv []string
	// Empty is "[]" or "null" if the entry had that for its arguments.
	Empty string
}

// Wrap returns the command that starts a definition through extlock.
func Wrap(program string, key extlock.Key, def extlock.Definition) []string {
	words := []string{program, "run", "--id", key.String()}
	if raw := rawArgs(def); len(def.Args) == 0 && raw != "" {
		if raw != "null" {
			raw = "[]"
		}
		words = append(words, emptyFlag+raw)
	}
	return slices.Concat(words, []string{"--"}, Argv(def))
}

// Unwrap is the reverse of [Wrap], and takes no other spelling.
func Unwrap(def extlock.Definition) (w Wrapped, ok bool) {
	argv := Argv(def)
	if len(argv) == 7 && (argv[4] == emptyFlag+"[]" || argv[4] == emptyFlag+"null") {
		w.Empty = strings.TrimPrefix(argv[4], emptyFlag)
		argv = slices.Delete(argv, 4, 5)
	}
	w.Argv, w.ID, ok = cmdline.Unwrap(argv)
	return w, ok
}

// A spelling is where an entry has its command. With no args, command is a
// list that includes the arguments.
type spelling struct{ command, args []string }

func spellings() []spelling {
	return []spelling{
		{[]string{"transport", "command"}, []string{"transport", "args"}},
		{[]string{"command"}, []string{"args"}},
		{[]string{"cmd"}, []string{"args"}},
		{[]string{"command", "path"}, []string{"command", "args"}},
	}
}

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
	for _, s := range spellings() {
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
// def is the reading of. No other byte changes. With no arguments, their field
// gets the JSON in empty, or without that is left out.
func Respell(doc []byte, syntax confedit.Syntax, pointer []string, def extlock.Definition, argv []string, empty string) ([]byte, error) {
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
	case len(argv) > 1+len(def.Args): // the command joins the arguments, which take its spelling while it is still there
		set(s.args, argv[1:])
		set(s.command, argv[0])
	case len(argv) > 1:
		set(s.command, argv[0])
		set(s.args, argv[1:])
	case empty != "":
		set(s.command, argv[0])
		set(s.args, json.RawMessage(empty))
	default:
		if set(s.command, argv[0]); err == nil && rawArgs(def) != "" {
			doc, err = confedit.Delete(doc, syntax, slices.Concat(pointer, s.args))
		}
	}
	return doc, err
}

// rawArgs returns an entry's field of arguments as JSON, or "" if it has none.
func rawArgs(def extlock.Definition) string {
	s, err := spellingOf(def)
	if err != nil || s.args == nil {
		return ""
	}
	raw, _ := confedit.Get(def.Raw, confedit.JSON, s.args)
	return string(raw)
}

// Starting returns def as it would be if it started argv. An empty list of
// arguments is left out, so that pinning and its undoing change no fingerprint.
func Starting(def extlock.Definition, argv []string) (extlock.Definition, error) {
	raw, err := Respell(def.Raw, confedit.JSON, nil, def, argv, "")
	def.Raw, def.Command, def.Args = raw, argv[0], argv[1:]
	return def, err
}
