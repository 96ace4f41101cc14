package config

import "github.com/extlock/extlock"

// plainDeclaration decodes a table whose every key is known and has a value of
// the right type. Any other is left to the general decoder, which says what is
// wrong, and which is too slow for a hook when there are thousands.
func plainDeclaration(table map[string]any) (d Declaration, ok bool) {
	for key, value := range table {
		switch key {
		case "source":
			d.Source, ok = value.(string)
		case "skill":
			d.Skill, ok = value.(string)
		case "path":
			d.Path, ok = value.(string)
		case "name":
			d.Name, ok = value.(string)
		case "kind":
			var kind string
			kind, ok = value.(string)
			d.Kind = extlock.Kind(kind)
		case "hosts":
			d.Hosts, ok = plainList(value)
		case "args":
			d.Args, ok = plainList(value)
		case "env":
			d.Env, ok = plainList(value)
		case "mutable":
			d.Mutable, ok = plainList(value)
		case "editable":
			d.Editable, ok = value.(bool)
		case "follow":
			d.Follow, ok = value.(bool)
		default:
			ok = false
		}
		if !ok {
			return d, false
		}
	}
	return d, true
}

func plainList(value any) ([]string, bool) {
	items, ok := value.([]any)
	list := make([]string, len(items))
	for i := 0; ok && i < len(items); i++ {
		list[i], ok = items[i].(string)
	}
	return list, ok
}
