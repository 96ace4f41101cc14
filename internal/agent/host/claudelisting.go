package host

import (
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/syntax/conf"
)

// When Claude Code installs a plugin, it copies what the marketplace's entry
// declares into its own record. That copy is what runs, whatever the entry says later.

// declaredFields are those that the record takes over, and that choose what is loaded.
var declaredFields = []string{"hooks", "mcpServers", "lspServers", "monitors", "skills", "commands", "agents", "strict"}

// asInstalled returns a plugin's entry with what the record declares. Where the
// two agree it keeps the entry's own spelling, which is what the source has too.
func asInstalled(id string, entry, declared *conf.Value) *conf.Value {
	if !declared.Is(conf.Object) {
		return entry
	}
	if entry == nil {
		name, _, _ := strings.Cut(id, "@")
		entry = conf.NewObject().With("name", conf.NewString(name))
	}
	for _, field := range declaredFields {
		recorded := withoutDefaults(field, declared.Get(field))
		switch {
		case covers(entry.Get(field), recorded):
		case recorded == nil:
			entry = withoutKey(entry, field)
		default:
			entry = entry.With(field, recorded)
		}
	}
	return entry
}

// withoutDefaults takes out the values that Claude Code fills in as it copies.
func withoutDefaults(key string, v *conf.Value) *conf.Value {
	switch {
	case key == "strict" && v.True(), key == "transport" && v.Str() == "stdio", key == "args" && v.Is(conf.Array) && v.List() == nil:
		return nil
	case v.Is(conf.Object):
		var members []conf.Member
		for _, m := range v.Fields() {
			if m.Value = withoutDefaults(m.Key, m.Value); m.Value != nil {
				members = append(members, m)
			}
		}
		return conf.NewObject(members...)
	}
	return v
}

// covers reports whether an entry's value is the recorded one. It may have more
// plain fields, since Claude Code drops those that it does not know.
func covers(listed, recorded *conf.Value) bool {
	switch {
	case recorded == nil:
		return len(listed.Fields())+len(listed.List()) == 0 && !listed.False() && !listed.Is(conf.String)
	case listed == nil || listed.Type != recorded.Type:
		return false
	case listed.Is(conf.Array):
		return slices.EqualFunc(listed.List(), recorded.List(), covers)
	case !listed.Is(conf.Object):
		return listed.Scalar() == recorded.Scalar()
	}
	differs := func(m conf.Member) bool { return !covers(listed.Get(m.Key), m.Value) }
	added := func(m conf.Member) bool {
		return recorded.Get(m.Key) == nil && len(m.Value.Fields())+len(m.Value.List()) > 0
	}
	return !slices.ContainsFunc(recorded.Fields(), differs) && !slices.ContainsFunc(listed.Fields(), added)
}

// withoutKey returns a copy of an object that lacks a key.
func withoutKey(object *conf.Value, key string) *conf.Value {
	return conf.NewObject(slices.DeleteFunc(slices.Clone(object.Fields()), func(m conf.Member) bool { return m.Key == key })...)
}
