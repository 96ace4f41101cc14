package reach

import (
	"path"
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// A group stands in the graph for many files of a folder, so that they are
// listed once however many files lead to them. Its name is the folder, this
// mark, and a selector.
const groupMark = "\x00"

// The selectors. Any other is an extension.
const (
	everything = ""
	direct     = "direct"
	tests      = "tests"
	prompts    = "prompts"
)

func group(dir, selector string) string { return dir + groupMark + selector }

func isGroup(name string) bool { return strings.Contains(name, groupMark) }

// members returns the files of a group.
func (g *Graph) members(name string) (found []mention) {
	dir, selector, _ := strings.Cut(name, groupMark)
	for _, file := range g.index.below(dir) {
		if g.selects(dir, selector, file) {
			found = append(found, mention{file: file, loose: selector != tests && g.isRepository() && isTest(file)})
		}
	}
	return found
}

// isTest reports whether a file is named for a test runner to find. A load of
// some file of its folder is unlikely to mean it, though it could.
func isTest(file string) bool {
	name := path.Base(file)
	return flow.HasAny(name, ".test.", ".spec.", "_test.") || strings.HasPrefix(name, "test_")
}

func (g *Graph) selects(dir, selector, file string) bool {
	switch selector {
	case everything:
		return true
	case direct:
		return path.Dir(file) == dir
	case tests: // as a test runner finds them
		return isCode(file) && flow.HasAny(strings.ToLower(file), "test", "spec", ".bats")
	case prompts:
		return strings.EqualFold(path.Base(file), "SKILL.md") ||
			(isDocument(file) || path.Ext(file) == ".toml") && g.skillFolder(file) == ""
	}
	return path.Ext(file) == selector
}
