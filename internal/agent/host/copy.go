package host

import (
	"bytes"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"github.com/extlock/extlock/internal/tree"
)

// isCopy reports whether dir holds exactly what the folder from does, as a
// skill does that a host copies out of its own installation.
func (v *view) isCopy(dir, from string) bool {
	litter := func(name string, dir bool) bool { return dir && path.Base(name) == "__pycache__" }
	original, err := tree.Dir(from, v.env.Limits, litter)
	if err != nil {
		return false
	}
	copied, err := tree.Dir(dir, v.env.Limits, litter)
	return err == nil && slices.EqualFunc(original.Entries(), copied.Entries(), func(x, y tree.Entry) bool {
		if x.Path != y.Path || x.Link != y.Link || x.Size != y.Size || x.Special || y.Special {
			return false
		}
		if x.Link != "" {
			return true
		}
		want, errX := fs.ReadFile(original, x.Path)
		got, errY := fs.ReadFile(copied, y.Path)
		return errX == nil && errY == nil && bytes.Equal(want, got)
	})
}

// programDirs returns the real folders of the programs of this name on PATH.
func (v *view) programDirs(program string) []string {
	var dirs []string
	for _, dir := range filepath.SplitList(v.env.Getenv("PATH")) {
		for _, name := range []string{program, program + ".exe"} {
			if file := root("", dir).join(name); filepath.IsAbs(dir) && file.exists() {
				dirs = append(dirs, filepath.Dir(v.real(file.abs)))
			}
		}
	}
	return dirs
}
