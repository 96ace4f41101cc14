package evidence

import (
	"os"
	"path"
	"path/filepath"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/scanner"
)

// WithFormat returns a skill, or a plugin with skills, with the places where they break their format.
// Only an author can mend those, so only check and scan look for them.
func WithFormat(ext *extension.Extension) *extension.Extension {
	d := extend(ext)
	d.checkFormat()
	return d.Extension
}

func (d draft) checkFormat() {
	if d.Tree == nil {
		return
	}
	if d.Key.Kind == extlock.Skill {
		d.Findings = append(d.Findings, scanner.CheckFormat(d.Tree, ".", d.folderName())...)
	}
	for _, part := range d.Parts {
		if part.Key.Kind == extlock.Skill {
			d.Findings = append(d.Findings, scanner.CheckFormat(d.Tree, part.Rel, lastName(part.Rel))...)
		}
	}
}

// folderName returns the name of a skill's folder, or "" if it is a whole archive or repository.
func (d draft) folderName() string {
	if d.Path != "" && isFolder(d.Path) {
		return filepath.Base(d.Path)
	}
	return lastName(d.Pin.Path)
}

func lastName(rel string) string {
	if name := path.Base(rel); name != "." {
		return name
	}
	return ""
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
