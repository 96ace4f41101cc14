//go:build corpus

package registry

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// Every entry of the real marketplaces below $EXTLOCK_TEST_CORPUS is either a
// bundle that passes, or names a source that parses. Nothing is fetched.
func TestRealMarketplaces(t *testing.T) {
	opts := options(t)
	opts.Offline = true
	c := open(t, opts)
	var inside, outside int
	for _, file := range manifest.CatalogFiles() {
		lists, err := filepath.Glob(filepath.Join(os.Getenv("EXTLOCK_TEST_CORPUS"), "*", file))
		ok(t, err)
		for _, list := range lists {
			data, err := os.ReadFile(list)
			ok(t, err)
			parsed, err := conf.Parse(data, conf.JSON)
			ok(t, err)
			for _, entry := range parsed.Get("plugins").List() {
				l := listing{entry: entry}
				_, isInside, err := l.folder()
				if isInside {
					inside++
					err = try(t, c, "plugin:"+str(entry, "name")+"@"+list)
				} else if err == nil {
					outside++
					_, err = c.elsewhere(t.Context(), l, gitHub)
				}
				if err != nil {
					t.Errorf("%s: %v", list, err)
				}
			}
		}
	}
	t.Logf("%d plugins inside their marketplace, %d elsewhere", inside, outside)
	if inside == 0 {
		t.Fatal("no marketplace in $EXTLOCK_TEST_CORPUS")
	}
}
