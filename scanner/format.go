package scanner

import (
	"io/fs"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/format"
)

// CheckFormat says where the skill in a folder of fsys breaks the Agent Skills
// format, or links to a file that fsys lacks. Its findings are low, and meant for the author.
//
// Folder is the name that the skill's own name has to match. If it is empty, any will do.
func CheckFormat(fsys fs.FS, dir, folder string) []extlock.Finding {
	var out flow.Collector
	for _, f := range format.Check(fsys, dir, folder) {
		out.Add(f)
	}
	return result(&out).Findings
}
