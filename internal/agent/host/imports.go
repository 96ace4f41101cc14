package host

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/text"
)

// importDepth is the most steps of imports that any host follows.
const importDepth = 5

// Imports returns the files that a file of instructions brings into the prompt
// with @PATH, directly or through one another. It goes only into those that follow accepts.
func Imports(file, home string, limits extlock.Limits, follow func(path string) bool) []string {
	var found []string
	seen := map[string]bool{file: true}
	level := []string{file}
	for range importDepth {
		var next []string
		for _, from := range level {
			for _, path := range importsOf(from, home, limits) {
				if !seen[path] && follow(path) {
					next = append(next, path)
				}
				seen[path] = true
			}
		}
		found, level = append(found, next...), next
	}
	return found
}

var (
	mention  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[\s*_~(\[>])@((?:\\ |[^\s\\])+)`) })
	codeSpan = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("`[^`]*`") })
)

func importsOf(file, home string, limits extlock.Limits) []string {
	data, _ := text.ReadFile(file, limits) // whoever hashes the file reports why it cannot be read
	dirs := []string{filepath.Dir(file)}
	if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() {
		target, _ := filepath.EvalSymlinks(file) // it was just read
		dirs = append(dirs, filepath.Dir(target))
	}
	var found []string
	v := view{env: Env{Home: home}}
	for _, name := range mentions(string(data)) {
		// A host takes the marks of Markdown and the end of a sentence off a path.
		for _, spelling := range slices.Compact([]string{name, strings.TrimRight(name, "*_~)].,;:!?")}) {
			for _, dir := range dirs {
				path := v.resolve(dir, filepath.FromSlash(spelling))
				if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
					found = append(found, path)
				}
			}
		}
	}
	return found
}

// mentions returns the words after an @ that stand outside code.
func mentions(markdown string) []string {
	var names []string
	fence := ""
	for line := range strings.Lines(markdown) {
		switch start := strings.TrimSpace(line); {
		case fence != "":
			if strings.HasPrefix(start, fence) && strings.Trim(start, fence[:1]) == "" {
				fence = ""
			}
		case strings.HasPrefix(start, "~~~"), strings.HasPrefix(start, "```") && !strings.Contains(strings.TrimLeft(start, "`"), "`"):
			fence = start[:len(start)-len(strings.TrimLeft(start, start[:1]))]
		case strings.Contains(line, "@"):
			for _, m := range mention().FindAllStringSubmatch(codeSpan().ReplaceAllString(line, " "), -1) {
				name, _, _ := strings.Cut(strings.ReplaceAll(m[1], `\ `, " "), "#")
				if !strings.HasPrefix(name, "//") { // on Windows, to ask about a share is to contact its host
					names = append(names, name)
				}
			}
		}
	}
	return names
}
