package mcp

import (
	"slices"

	"github.com/extlock/extlock"
)

// A Difference is a tool, prompt or the instructions that is not as recorded.
type Difference struct {
	Kind extlock.ToolKind
	Name string
	Type extlock.ChangeType // added, removed or modified
	// Old holds the recorded forms that were not found, and New the reverse.
	Old, New []extlock.Tool
}

// Compare returns the differences, ordered by kind and name.
func Compare(recorded, found []extlock.Tool) []Difference {
	recorded, found = sorted(recorded), sorted(found)
	has := func(tools []extlock.Tool, t extlock.Tool) (same, named bool) {
		i, same := slices.BinarySearchFunc(tools, t, extlock.Tool.Compare)
		return same, slices.ContainsFunc(tools[max(i-1, 0):min(i+1, len(tools))], func(u extlock.Tool) bool {
			return u.Kind == t.Kind && u.Name == t.Name
		})
	}
	var out []Difference
	for _, t := range sorted(slices.Concat(recorded, found)) {
		old, wasNamed := has(recorded, t)
		current, isNamed := has(found, t)
		if old && current {
			continue
		}
		if n := len(out); n == 0 || out[n-1].Kind != t.Kind || out[n-1].Name != t.Name {
			out = append(out, Difference{Kind: t.Kind, Name: t.Name, Type: extlock.Modified})
		}
		d := &out[len(out)-1]
		if !wasNamed {
			d.Type = extlock.Added
		} else if !isNamed {
			d.Type = extlock.Removed
		}
		if old {
			d.Old = append(d.Old, t)
		} else {
			d.New = append(d.New, t)
		}
	}
	return out
}

// sorted returns a sorted copy with no repeats.
func sorted(tools []extlock.Tool) []extlock.Tool {
	tools = slices.SortedFunc(slices.Values(tools), extlock.Tool.Compare)
	return slices.CompactFunc(tools, func(a, b extlock.Tool) bool { return a.Compare(b) == 0 })
}
