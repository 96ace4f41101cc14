package scanner_test

import (
	"path/filepath"
	"reflect"
	"testing"

	"github.com/extlock/extlock/scanner/internal/keyword"
)

// The prefilters repeat words from the tables that they guard, so a word that is added to a table alone would never be met.
func TestPrefiltersChangeNoFinding(t *testing.T) {
	defer keyword.Bypassed.Store(false)
	batches, _ := filepath.Glob("testdata/cases/*")
	for _, dir := range batches {
		for _, c := range load(t, dir) {
			keyword.Bypassed.Store(false)
			filtered := c.scan(t).Findings
			keyword.Bypassed.Store(true)
			if whole := c.scan(t).Findings; !reflect.DeepEqual(filtered, whole) {
				t.Errorf("%s/%s:\nfiltered %v\nwhole    %v", filepath.Base(dir), c, filtered, whole)
			}
		}
	}
}
