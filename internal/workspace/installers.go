package workspace

import (
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
)

// explainInstaller compares a source with the copy that an installer made of
// it. It returns the files that differ, and apart from them, what was allowed
// for. Only omissions and modes are: a byte that the source lacks never is.
func explainInstaller(installer string, source, disk *subject) (differs, allowed []string) {
	for _, c := range source.table.Diff(disk.table) {
		onDisk, _ := disk.table.Lookup(c.Path)
		var reason string
		switch {
		case c.Type == extlock.Mode && onDisk.Mode != lockfile.Executable:
			reason = "it drops execute bits"
		case c.Type == extlock.Removed && omits(installer, c.Path):
			reason = "it leaves out " + c.Path
		default:
			differs = append(differs, c.Path)
			continue
		}
		if !slices.Contains(allowed, reason) {
			allowed = append(allowed, reason)
		}
	}
	return differs, allowed
}

// omits reports whether an installer is known not to copy a file.
func omits(installer, name string) bool {
	parts := strings.Split(name, "/")
	return installer == "skills" &&
		(path.Base(name) == "metadata.json" || slices.Contains(parts, "__pycache__") || slices.Contains(parts, "__pypackages__"))
}

// trimmed returns a source's files without those that some installer omits
// and the entry does not have, so that such an entry can be installed again.
func trimmed(files *tree.Tree, locked lockfile.Table) *tree.Tree {
	return files.Filter(func(e tree.Entry) bool { return locked.Holds(e.Path) || !omits("skills", e.Path) })
}
