//go:build corpus

package manifest

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// TestCorpus reads every server, hook and marketplace file in the real
// repositories under EXTLOCK_TEST_CORPUS.
func TestCorpus(t *testing.T) {
	top := os.Getenv("EXTLOCK_TEST_CORPUS")
	if top == "" {
		t.Fatal("set EXTLOCK_TEST_CORPUS to a folder of unpacked repositories")
	}
	fsys, counts := os.DirFS(top), map[string]int{}
	read := func(dir string, entry *conf.Value) []Part {
		parts, problems := PartsWith(os.DirFS(filepath.Join(top, dir)), entry)
		if len(problems) > 0 {
			t.Errorf("%s: %v", dir, problems)
		}
		return parts
	}
	walk(fsys, ".", func(dir string, entries []fs.DirEntry) bool {
		for _, e := range entries {
			name := e.Name()
			if !slices.Contains([]string{".mcp.json", "hooks.json", "marketplace.json"}, name) {
				continue
			}
			counts[name]++
			v, err := parseFile(fsys, path.Join(dir, name), conf.JSONC)
			if err != nil {
				t.Errorf("%s/%s: %v", dir, name, err)
			}
			if name == "marketplace.json" {
				for _, entry := range v.Get("plugins").List() {
					counts["marketplace entries"]++
					if source := entry.Get("source").Str(); source != "" {
						read(path.Join(dir, "..", source), entry)
					}
				}
				continue
			}
			n := 0
			for _, p := range read(dir, nil) {
				if p.Path == name {
					n++
				}
			}
			counts["entries in "+name] += n
			if n == 0 && len(v.First("mcpServers", "hooks").Fields()) > 0 {
				t.Errorf("nothing found in %s/%s", dir, name)
			}
		}
		return true
	})
	for _, b := range Find(fsys) {
		counts[string(b.Kind)]++
		if b.Name == "" {
			counts["unnamed "+string(b.Kind)]++
		}
		if b.Kind == extlock.Plugin {
			read(b.Dir, nil)
		}
	}
	t.Log(counts)
	if counts["entries in .mcp.json"] == 0 || counts["entries in hooks.json"] == 0 {
		t.Error("the corpus has no servers or no hooks")
	}
}
