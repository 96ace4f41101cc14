package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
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
			if strings.ContainsAny(line[:1], ".'") &&
				!slices.Contains([]string{".TH", ".SH", ".TP", ".nf", ".fi"}, strings.Fields(line)[0]) {
				t.Errorf("in the page of %s, roff would act on %q", cmd.Name(), line)
			}
		}
	}
	if got, want := roff(".mcp.json\n'a' \\n\n.b"), "\\&.mcp.json\n\\(aqa\\(aq \\en\n\\&.b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Flags are frozen, so one name has to mean one thing wherever it appears.
func TestSiblingsAgree(t *testing.T) {
	seen, short := map[string]*pflag.Flag{}, map[string]string{}
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if other := seen[f.Name]; other != nil && (other.Shorthand != f.Shorthand || other.Value.Type() != f.Value.Type()) {
				t.Errorf("--%s of %s is not that of its siblings", f.Name, cmd.CommandPath())
			}
			if other := short[f.Shorthand]; f.Shorthand != "" && other != "" && other != f.Name {
				t.Errorf("-%s is both --%s and --%s", f.Shorthand, other, f.Name)
			}
			seen[f.Name], short[f.Shorthand] = f, f.Name
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	root := new(app).root()
	visit(root)
	for flag, commands := range map[string]string{
		"yes":     "add,remove,lock,install,update,accept,pin,trust,sign,hook install,hook uninstall,quarantine restore",
		"dry-run": "add,remove,update,accept,pin,hook install,hook uninstall",
		"patch":   "diff,verify,update,accept",
		"host":    "add,audit,verify,hook install,hook uninstall",
	} {
		for name := range strings.SplitSeq(commands, ",") {
			if cmd, _, _ := root.Find(strings.Fields(name)); cmd.Flags().Lookup(flag) == nil {
				t.Errorf("%s has no --%s", name, flag)
			}
		}
	}
}
