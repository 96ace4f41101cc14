package script

import (
	"strings"

	"github.com/extlock/extlock/internal/syntax/conf"
)

// InlineDependencies returns the requirements in a script's own metadata, and whether it has any such metadata.
func InlineDependencies(text string) (requirements []string, ok bool) {
	_, rest, ok := strings.Cut("\n"+strings.ReplaceAll(text, "\r\n", "\n"), "\n# /// script\n")
	block, _, closed := strings.Cut("\n"+rest, "\n# ///")
	if !ok || !closed {
		return nil, false
	}
	metadata, _ := conf.Parse([]byte(strings.ReplaceAll(block, "\n#", "\n")), conf.TOML) // uv refuses one that is not valid
	return metadata.Get("dependencies").Strings(), true
}
