package definition

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/confedit"
)

// Argv returns a definition's command and arguments.
func Argv(def extlock.Definition) []string { return append([]string{def.Command}, def.Args...) }

// These flags keep in a pinned entry how it was written, so that any machine can
// give that back. The last two hold source text, in base64 so that no host or
// shell finds a variable or an operator in it.
const (
	emptyFlag   = "--empty-args="
	commandFlag = "--command-as="
	argsFlag    = "--args-as="
)

// A Wrapped is a command that starts through extlock run.
type Wrapped struct {
	ID   string
	Argv []string

	empty string // "[]" or "null" if the entry had that for its arguments
	// These are the source of the two fields, where setting their values again would not give it.
	commandAs, argsAs string
}

// Wrap returns the command that starts a definition through extlock.
func Wrap(program string, key extlock.Key, def extlock.Definition) []string {
	return wrapping(key, def).line(program)
}

func wrapping(key extlock.Key, def extlock.Definition) Wrapped {
	w := Wrapped{ID: key.String(), Argv: Argv(def)}
	switch raw := rawArgs(def); {
	case len(def.Args) > 0 || raw == "":
	case raw == "null":
		w.empty = raw
	default:
		w.empty = "[]"
	}
	return w
}

// line returns the whole command.
func (w Wrapped) line(program string) []string {
	words := []string{program, "run", "--id", w.ID}
	if w.empty != "" {
		words = append(words, emptyFlag+w.empty)
	}
	if w.commandAs != "" {
		words = append(words, commandFlag+base64.RawURLEncoding.EncodeToString([]byte(w.commandAs)))
	}
	if w.argsAs != "" {
		words = append(words, argsFlag+base64.RawURLEncoding.EncodeToString([]byte(w.argsAs)))
	}
	return slices.Concat(words, []string{"--"}, w.Argv)
}

// Unwrap is the reverse of [Wrap] and [Pin], and takes no other spelling.
func Unwrap(def extlock.Definition) (Wrapped, bool) {
	const firstFlag = 4 // after "extlock run --id KEY"
	argv := Argv(def)
	end := slices.Index(argv, "--")
	if end < firstFlag {
		return Wrapped{}, false
	}
	inner, id, ok := cmdline.Unwrap(slices.Concat(argv[:firstFlag], argv[end:]))
	w := Wrapped{ID: id, Argv: inner}
	for _, flag := range argv[firstFlag:end] {
		name, value, _ := strings.Cut(flag, "=")
		source, _ := base64.RawURLEncoding.DecodeString(value)
		switch name += "="; {
		case name == emptyFlag && len(inner) == 1 && (value == "[]" || value == "null"):
			w.empty = value
		case name == commandFlag:
			w.commandAs = string(source)
		case name == argsFlag:
			w.argsAs = string(source)
		}
	}
	// A flag that is unknown, repeated or damaged is not written back the same.
	if !ok || !slices.Equal(w.line(argv[0]), argv) {
		return Wrapped{}, false
	}
	return w, true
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

// respell returns doc with argv as the entry's command. No other byte changes.
// With no arguments, their field gets the JSON in empty, or without that is left out.
func (e Entry) respell(doc []byte, argv []string, empty string) ([]byte, error) {
	syntax, pointer, def := e.Syntax, e.Pointer, e.Definition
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
		set(s.command, argv[0])
		if err == nil && rawArgs(def) != "" {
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
	raw, err := Entry{Syntax: confedit.JSON, Definition: def}.respell(def.Raw, argv, "")
	def.Raw, def.Command, def.Args = raw, argv[0], argv[1:]
	return def, err
}
