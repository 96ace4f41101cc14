package mount

import (
	"os"
	"path/filepath"
	"strings"
)

// Walk follows a path as the kernel does, as far as it exists. It returns where
// the path leads, and every folder and link on the way there.
func Walk(path string) (target string, way []string) {
	const maxLinks = 40
	target, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		if target != "/" {
			way = append(way, target)
		}
		next := filepath.Join(target, rest[0])
		rest = rest[1:]
		leads, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			target = next
			continue
		}
		links, way, rest = links+1, append(way, next), append(strings.Split(leads, "/"), rest...)
		if filepath.IsAbs(leads) {
			target = "/"
		}
	}
	return target, way
}
