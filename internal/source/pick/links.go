package pick

import (
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/tree"
)

// A Link is a path that a Markdown file refers to.
type Link struct{ In, To string }

// LinksOut returns the first few links that lead out of a skill's folder, and
// so to nothing once it is installed alone.
func LinksOut(files *tree.Tree) []Link {
	const most = 20
	link := regexp.MustCompile("(?:\\]\\(<?|`)((?:\\./)?\\.\\./[^)>`#\\s]+)")
	var seen []string
	var links []Link
	for _, e := range files.Entries() {
		if !strings.EqualFold(path.Ext(e.Path), ".md") {
			continue
		}
		content, _ := e.ReadAll() // the scan has said so if it cannot be read
		for _, match := range link.FindAllSubmatch(content, -1) {
			written, _ := url.PathUnescape(string(match[1]))
			target := path.Join(path.Dir(e.Path), written)
			// In backticks it may be any path, so it has to look like a file.
			if fs.ValidPath(target) || len(seen) == most || slices.Contains(seen, target) ||
				match[0][0] == '`' && path.Ext(target) != ".md" {
				continue
			}
			seen = append(seen, target)
			links = append(links, Link{e.Path, written})
		}
	}
	return links
}
