package main

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extlock/extlock/internal/testenv"
)

func init() { commands["doc-run"], commands["doc-settings"] = docRun, docSettings }

// blocks returns the fenced blocks of one language in a page of the manual.
func blocks(ts *testscript.TestScript, page, language string) []string {
	var found []string
	for _, m := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(ts.ReadFile(filepath.Join(testenv.Root(), page)), -1) {
		found = append(found, m[1])
	}
	if found == nil {
		ts.Fatalf("%s has no %s block", page, language)
	}
	return found
}

// doc-run PAGE [OLD NEW]... runs each extlock line of a page's sh blocks, in
// order, with every OLD replaced. Where a person would answer, --yes does.
func docRun(ts *testscript.TestScript, _ bool, args []string) {
	asks := regexp.MustCompile(`^extlock (add|update|accept)\b`)
	for _, block := range blocks(ts, args[0], "sh") {
		for line := range strings.Lines(strings.ReplaceAll(block, "\\\n", "")) {
			if line = asks.ReplaceAllString(strings.NewReplacer(args[1:]...).Replace(line), "$0 --yes"); strings.HasPrefix(line, "extlock ") {
				ts.Logf("$ %s", line)
				ts.Check(ts.Exec("sh", "-c", line))
			}
		}
	}
}

// doc-settings PAGE has extlock read each of a page's toml blocks as a project's extlock.toml.
func docSettings(ts *testscript.TestScript, _ bool, args []string) {
	for _, block := range blocks(ts, args[0], "toml") {
		ts.Check(ts.Exec("sh", "-c", `printf %s "$0" >extlock.toml && extlock policy`, block))
	}
}
