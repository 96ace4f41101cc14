package survey

import "github.com/extlock/extlock/internal/server/definition"

// scripts returns the files that the commands of servers and hooks name.
func (v *Survey) scripts() (paths []string) {
	for _, ref := range v.Refs {
		if ref.Definition == nil || ref.IsSetting() {
			continue
		}
		own := *ref.Definition
		if wrapped, pinned := definition.Unwrap(own); pinned {
			own.Command, own.Args = wrapped.Argv[0], wrapped.Argv[1:]
		}
		for _, script := range definition.Describe(own, nil, definition.Loose).Scripts {
			paths = append(paths, ref.ScriptPath(script))
		}
	}
	return paths
}
