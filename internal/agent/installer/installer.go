// Package installer knows what other installers change in the files that they
// copy, so that a copy can be told from an edit.
package installer

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/apm"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
)

// Compare compares a source with the copy that an installer made of
// it. It returns the files that differ, and apart from them, what was allowed
// for. Only omissions and modes are: a byte that the source lacks never is.
func Compare(installer string, source, disk lockfile.Table) (differs, allowed []string) {
	for _, c := range source.Diff(disk) {
		onDisk, _ := disk.Lookup(c.Path)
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

// Rewritten says what an installer is known to do that accounts for all the
// files in which the copy in dir differs from its source, or returns "".
func Rewritten(installer string, pin extlock.Pin, source fs.FS, dir string, differs []string, limits extlock.Limits) string {
	onlyLinksDiffer := func(name string) bool {
		theirs, errSource := fs.ReadFile(source, name)
		ours, errCopy := text.ReadRaw(filepath.Join(dir, name), limits)
		return errSource == nil && errCopy == nil && path.Ext(name) == ".md" && apm.SameButForLinks(theirs, ours)
	}
	switch {
	case installer == apm.Name && len(differs) > 0 &&
		!slices.ContainsFunc(differs, func(name string) bool { return !onlyLinksDiffer(name) }):
		return "the links out of the skill, which apm rewrites"
	case len(differs) != 1:
	case differs[0] == "skill-card.md" && pin.Type == extlock.SourceClawHub:
		return "skill-card.md, which the hub writes after publication"
	case differs[0] == "SKILL.md" && installer == "gh":
		theirs, _ := fs.ReadFile(source, "SKILL.md") // unread, either differs
		ours, _ := text.ReadFile(filepath.Join(dir, "SKILL.md"), limits)
		if a, b := fieldsAndBody(theirs), fieldsAndBody(ours); a != nil && slices.Equal(a, b) {
			return "the front matter, which gh rewrites"
		}
	}
	return ""
}

// fieldsAndBody returns a SKILL.md as its front matter's fields, in order, and its
// body. Gh's own fields, which it keeps under metadata, are left out.
func fieldsAndBody(skill []byte) []string {
	var fields []string
	for _, m := range manifest.FrontMatter(skill).Fields() {
		if m.Key != "metadata" {
			fields = append(fields, m.Key+"="+string(m.Value.JSON()))
			continue
		}
		for _, inner := range m.Value.Fields() {
			if !strings.HasPrefix(inner.Key, "github-") {
				fields = append(fields, "metadata."+inner.Key+"="+string(inner.Value.JSON()))
			}
		}
	}
	_, body, found := strings.Cut(string(skill), "\n---")
	slices.Sort(fields)
	if !found {
		return nil
	}
	return append(fields, strings.TrimSpace(body))
}

// omits reports whether an installer is known not to copy a file.
func omits(installer, name string) bool {
	parts := strings.Split(name, "/")
	return installer == "skills" &&
		(path.Base(name) == "metadata.json" || slices.Contains(parts, "__pycache__") || slices.Contains(parts, "__pypackages__"))
}

// Trimmed returns a source's files without those that some installer omits
// and the entry does not have, so that such an entry can be installed again.
func Trimmed(files *tree.Tree, locked lockfile.Table) *tree.Tree {
	return files.Filter(func(e tree.Entry) bool { return locked.Holds(e.Path) || !omits("skills", e.Path) })
}
