package opinion

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
)

// A Document is prose that an agent may read.
type Document struct {
	Path, Text string
	Lineless   bool // Text is no file, so its lines are not worth naming
}

// Documents returns the prose among an extension's files. Packages that it depends on are left out.
func Documents(files *tree.Tree) ([]Document, error) {
	var documents []Document
	for _, e := range files.Entries() {
		if e.Open == nil || !isProse(e.Path) {
			continue
		}
		data, err := e.ReadAll()
		if err != nil {
			return nil, fmt.Errorf("second opinion on %s: %w", e.Path, err)
		}
		unix := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text.Decode(data)))
		documents = append(documents, Document{Path: e.Path, Text: strings.ToValidUTF8(unix, "\ufffd")})
	}
	return documents, nil
}

func isProse(name string) bool {
	folders := strings.Split(path.Dir(name), "/")
	if slices.Contains(folders, "node_modules") || slices.Contains(folders, "site-packages") {
		return false
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".md", ".mdx", ".mdc", ".markdown", ".rst", ".txt":
		return true
	case ".toml": // Gemini CLI keeps a command's prompt in one
		return slices.Contains(folders, "commands")
	}
	return false
}
