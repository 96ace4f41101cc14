package workspace

import (
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// noteLoose says what a bundle relies on that will not be installed with it.
func (w *Workspace) noteLoose(u *subject, a *registry.Artifact) {
	if a.Inline != nil && u.Key.Root != enabledRoot {
		u.raise(verify.RuleNote, "its marketplace entry defines hooks or servers of its own, which only the host's installer sets up; to have them, enable it in the project's settings and run extlock lock")
	}
	if u.Key.Kind != extlock.Skill {
		return
	}
	const most = 20
	link := regexp.MustCompile("(?:\\]\\(<?|`)((?:\\./)?\\.\\./[^)>`#\\s]+)")
	var seen []string
	for _, e := range u.files.Entries() {
		if !strings.EqualFold(path.Ext(e.Path), ".md") {
			continue
		}
		content, _ := e.ReadAll() // the scan has said so if it cannot be read
		for _, match := range link.FindAllSubmatch(content, -1) {
			written, _ := url.PathUnescape(string(match[1]))
			target := path.Join(path.Dir(e.Path), written)
			// In backticks it may be any path, so it has to look like a file.
			if fs.ValidPath(target) || len(seen) == most || slices.Contains(seen, target) || match[0][0] == '`' && path.Ext(target) != ".md" {
				continue
			}
			seen = append(seen, target)
			u.ev.Findings = append(u.ev.Findings, verify.Finding(verify.RuleNote, e.Path, "links to "+written+", which is outside the skill and is not installed with it"))
		}
	}
}
