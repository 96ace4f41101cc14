//go:build corpus

package confedit

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/extlock/extlock/internal/dev/testenv"
)

// In real files, a value added to an object or array and deleted again leaves no trace.
func TestCorpus(t *testing.T) {
	root := os.Getenv("EXTLOCK_TEST_CORPUS")
	if root == "" {
		testenv.Lacks(t, "needs real repositories in $EXTLOCK_TEST_CORPUS")
	}
	var files, unread, edits int
	err := filepath.WalkDir(root, func(name string, e fs.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() || !slices.Contains([]string{".json", ".toml", ".yaml", ".yml"}, filepath.Ext(name)) {
			return err
		}
		doc, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		s := SyntaxOf(name)
		d, err := open(doc, s)
		files++
		if err != nil {
			unread++
			t.Logf("%s: %v", name, err)
			return nil
		}
		all := slices.DeleteFunc(places(d.root, nil), func(p place) bool { return p.n.kind == scalar })
		for i := 0; i < len(all); i += 1 + len(all)/5 {
			key, then := "added", "added"
			if all[i].n.kind == array {
				key, then = "-", strconv.Itoa(len(all[i].n.members))
			}
			out, err := Set(doc, s, append(slices.Clip(all[i].pointer), key), json.RawMessage(server))
			if err != nil && s == YAML && strings.Contains(d.text[:all[i].n.start], ": &") &&
				strings.Contains(err.Error(), "other values") {
				t.Logf("%s at %q: shared by an anchor", name, all[i].pointer)
				continue
			}
			if err == nil {
				out, err = Delete(out, s, append(slices.Clip(all[i].pointer), then))
			}
			edits++
			if err != nil || string(out) != string(doc) {
				t.Errorf("%s at %q: changed (%v)", name, all[i].pointer, err)
			}
		}
		return nil
	})
	t.Logf("%d files, %d not read, %d edits", files, unread, edits)
	if err != nil || edits == 0 {
		t.Fatal(err)
	}
}
