package manifest

import (
	"encoding/json"
	"io/fs"
	"path"

	"github.com/extlock/extlock/internal/text"
)

// ServerPackage reports whether a folder is a program that could be started as
// a server: an npm package with a command, an MCPB bundle or a Python
// distribution. It returns the package's name where that is at hand.
func ServerPackage(fsys fs.FS) (name string, ok bool) {
	for _, file := range []string{"package.json", "manifest.json"} {
		var p struct {
			Name        string
			Bin, Server json.RawMessage
			MCPName     string
		}
		if data, err := fs.ReadFile(fsys, file); err == nil && json.Unmarshal(text.Decode(data), &p) == nil &&
			(p.Bin != nil || p.Server != nil || p.MCPName != "") {
			return p.Name, true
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
