package hook

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/syntax/conf"
)

// MayUnload names a change to a file with extlock's entries that could make its
// host ignore the whole file, or returns "". Claude Code does that when one value
// fails its schema, and Codex when a key is unknown. The schemas grow with each
// release, so only the changes that are known to be valid pass.
func MayUnload(file, before, after string) string {
	if before == after || len(Entries([]byte(before))) == 0 {
		return ""
	}
	if Fold(filepath.Base(filepath.Dir(file))) == ".gemini" { // Gemini CLI warns, and runs the hooks
		return ""
	}
	if strings.HasPrefix(after, "\ufeff") {
		return "a byte order mark"
	}
	old, _ := conf.Parse([]byte(before), conf.JSON5) // it has entries, so it parses
	now, err := conf.Parse([]byte(after), conf.JSON5)
	if err != nil {
		return "the new text"
	}
	valid := func(string, *conf.Value) bool { return false }
	if strings.HasPrefix(Fold(filepath.Base(file)), "settings.") {
		valid = validClaudeSetting
	}
	return unknownChange("", old, now, valid)
}

// unknownChange returns the dotted path of the first new value that is not known to be valid.
func unknownChange(at string, old, now *conf.Value, valid func(string, *conf.Value) bool) string {
	if old != nil && canonical(old) == canonical(now) || valid(at, now) {
		return ""
	}
	// Where an object may be empty, each of its members is optional, and is judged alone.
	if !now.Is(conf.Object) || at != "" && !valid(at, conf.NewObject()) {
		return cmp.Or(at, "the new text")
	}
	for _, m := range now.Fields() {
		if path := unknownChange(strings.TrimPrefix(at+"."+m.Key, "."), old.Get(m.Key), m.Value, valid); path != "" {
			return path
		}
	}
	return ""
}

// validClaudeSetting reports whether Claude Code is known to accept a value at a dotted path.
func validClaudeSetting(path string, v *conf.Value) bool {
	const (
		texts = "$schema model language outputStyle theme effortLevel attribution.commit attribution.pr"
		flags = "alwaysThinkingEnabled includeCoAuthoredBy respectGitignore spinnerTipsEnabled"
		lists = "permissions.allow permissions.ask permissions.deny permissions.additionalDirectories"
	)
	switch variable, inEnv := strings.CutPrefix(path, "env."); {
	case among("permissions env attribution", path):
		return v.Is(conf.Object) && len(v.Fields()) == 0
	case among(texts, path):
		return v.Is(conf.String)
	case among(flags, path):
		return v.Is(conf.Bool)
	case among(lists, path):
		return v.Is(conf.Array) && !slices.ContainsFunc(v.List(), func(item *conf.Value) bool { return !item.Is(conf.String) })
	case path == "permissions.defaultMode":
		return among("default acceptEdits plan dontAsk", v.Str())
	case path == "cleanupPeriodDays":
		days, whole := v.Int()
		return whole && !v.Is(conf.String) && days > 0 && days < 1<<31
	case inEnv:
		// The hook's process gets these, and would not start with a NUL in one, or with a huge one.
		const longest = 4096
		plainName := variable != "" && word(variable) == strings.ToLower(variable)
		return plainName && v.Is(conf.String) && len(variable)+len(v.Str()) <= longest && !strings.ContainsRune(v.Str(), 0)
	}
	return false
}
