package host

import (
	"strings"

	"github.com/extlock/extlock/internal/syntax/conf"
)

// Gemini CLI updates only an extension whose record has a type that it knows,
// and loads any. So the files stay where they are, and the record gets another type.

// geminiUnheld returns an extension's record as it was before it was held.
func geminiUnheld(record *conf.Value) *conf.Value {
	for _, saved := range record.Get(heldMark).Fields() {
		record = record.With(saved.Key, saved.Value)
	}
	return record
}

// geminiHold returns the hold of an extension that has this record in a file, or nil if it needs none.
func geminiHold(file string, record *conf.Value) *Hold {
	original := geminiUnheld(record)
	kind, source := original.Get("type"), original.Get("source")
	if kind.Str() == "link" || kind.Str() == "" || source.Str() == "" {
		return nil
	}
	h := &Hold{Begun: isHeld(record)}
	h.On = h.Begun && record.Get("type").Str() == "pinned"
	h.take = func(Release) Steps {
		return Steps{Edits: []Edit{
			set(file, conf.NewObject().With("source", source).With("type", kind), heldMark),
			set(file, conf.NewString(geminiIdentity(kind.Str(), source.Str())), "source"),
			set(file, conf.NewString("pinned"), "type"),
		}}
	}
	h.giveBack = func() Steps {
		return Steps{Edits: []Edit{set(file, source, "source"), set(file, kind, "type"), unset(file, heldMark)}}
	}
	return h
}

// geminiIdentity returns the text from which Gemini CLI derives an extension's ID,
// under which its secret settings are kept. For a type that it does not know, it takes the source as it is.
func geminiIdentity(kind, source string) string {
	const github = "https://github.com/"
	repository := strings.TrimPrefix(strings.TrimPrefix(source, "git@github.com:"), github)
	if kind == "local" || strings.Contains(repository, ":") {
		return source
	}
	return github + strings.TrimSuffix(strings.Trim(repository, "/"), ".git")
}
