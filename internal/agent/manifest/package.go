package manifest

import (
	"io/fs"
	"path"

	"github.com/extlock/extlock/internal/syntax/conf"
)

// ServerPackage reports whether a folder is a program that could be started as
// a server: an npm package with a command, an MCPB bundle or a Python
// distribution. It returns the package's name where that is at hand.
func ServerPackage(fsys fs.FS) (name string, ok bool) {
	for _, file := range []string{"package.json", "manifest.json"} {
		p, _ := parseFile(fsys, file, conf.JSON) // one that cannot be read says nothing
		if p.First("bin", "server") != nil || p.Get("mcpName").Str() != "" {
			return p.Get("name").Str(), true
		}
	}
	entries, _ := fs.ReadDir(fsys, ".") // a folder that cannot be read is no package
	for _, e := range entries {
		if e.Name() == "PKG-INFO" || path.Ext(e.Name()) == ".dist-info" {
			return "", true
		}
	}
	return "", false
}
