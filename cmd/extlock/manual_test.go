package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestManualHasAPageForEachCommand(t *testing.T) {
	dir, root := t.TempDir(), new(app).root()
	if err := writeManual(dir, root); err != nil {
		t.Fatal(err)
	}
	for _, cmd := range append(root.Commands(), root) {
		page, err := os.ReadFile(filepath.Join(dir, pageName(cmd)+".1"))
		if (err != nil) != cmd.Hidden {
			t.Errorf("%s: hidden is %v, and reading its page gave %v", cmd.Name(), cmd.Hidden, err)
		}
		if err == nil && !strings.Contains(string(page), `\fB\-C, \-\-directory DIR\fR`) {
			t.Errorf("the page of %s lacks the global flags", cmd.Name())
		}
		for line := range strings.Lines(string(page)) {
			if strings.ContainsAny(line[:1], ".'") && !slices.Contains([]string{".TH", ".SH", ".TP", ".nf", ".fi"}, strings.Fields(line)[0]) {
				t.Errorf("in the page of %s, roff would act on %q", cmd.Name(), line)
			}
		}
	}
	if got, want := roff(".mcp.json\n'a' \\n\n.b"), "\\&.mcp.json\n\\(aqa\\(aq \\en\n\\&.b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
