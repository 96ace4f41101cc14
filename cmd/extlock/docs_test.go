package main

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/pflag"

	"github.com/extlock/extlock/internal/dev/testenv"
)

func init() {
	commands["doc-run"], commands["doc-session"], commands["doc-settings"], commands["doc-save"] = docRun, docSession, docSettings, docSave
}

// blocks returns the fenced blocks of one language in a page of the manual. PAGE#HEADING is one section of it.
func blocks(ts *testscript.TestScript, page, language string) []string {
	var found []string
	file, heading, _ := strings.Cut(page, "#")
	content := ts.ReadFile(filepath.Join(testenv.Root(), file))
	if heading != "" {
		_, content, _ = strings.Cut(content, "## "+heading+"\n")
		content, _, _ = strings.Cut(content, "\n## ")
	}
	fenced := regexp.MustCompile("(?ms)^```" + language + "\n(.*?)^```")
	for _, m := range fenced.FindAllStringSubmatch(content, -1) {
		found = append(found, m[1])
	}
	if found == nil {
		ts.Fatalf("%s has no %s block", page, language)
	}
	return found
}

// doc-run PAGE [OLD NEW]... runs each extlock or jq line of a page's sh blocks, in
// order, with every OLD replaced. Where a person would answer, --yes does.
func docRun(ts *testscript.TestScript, _ bool, args []string) {
	asks := regexp.MustCompile(`^extlock (add|update|accept)\b`)
	for _, block := range blocks(ts, args[0], "sh") {
		for line := range strings.Lines(strings.ReplaceAll(block, "\\\n", "")) {
			line = asks.ReplaceAllString(strings.NewReplacer(args[1:]...).Replace(line), "$0 --yes")
			if strings.HasPrefix(line, "extlock ") || strings.HasPrefix(line, "jq ") {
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

// doc-session PAGE [OLD NEW]... runs the command of each block that starts with
// "$ ", with every OLD replaced, and requires the very output that is shown.
// There, … stands for the rest of a word that is another in each run.
func docSession(ts *testscript.TestScript, _ bool, args []string) {
	id := regexp.MustCompile(`\d{8}-\d{6}-\w+`)
	for _, block := range blocks(ts, args[0], "console") {
		command, shown, _ := strings.Cut(strings.TrimPrefix(block, "$ "), "\n")
		_ = ts.Exec("sh", "-c", strings.NewReplacer(args[1:]...).Replace(command)+" 2>&1") // a refusal may be what is shown
		pattern := strings.ReplaceAll(regexp.QuoteMeta(id.ReplaceAllString(shown, "ID")), "…", `\S+`)
		if !regexp.MustCompile(`\A` + pattern + `\z`).MatchString(id.ReplaceAllString(ts.ReadFile("stdout"), "ID")) {
			ts.Fatalf("%s shows for %q:\n%s", args[0], command, shown)
		}
	}
}

// doc-save PAGE LANGUAGE FILE writes a page's first block of that language to a file.
func docSave(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(blocks(ts, args[0], args[1])[0]), 0o666))
}

// A command in a block has to be run by a script, and one in running text has
// to be one that extlock would take.
func TestDocsShowRealCommands(t *testing.T) {
	read := func(pattern string) map[string]string {
		names, _ := filepath.Glob(filepath.Join(testenv.Root(), pattern))
		files := map[string]string{}
		for _, name := range names {
			data, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			files[filepath.Base(name)] = string(data)
		}
		return files
	}
	scripts, pages := strings.Join(slices.Collect(maps.Values(read("testdata/script/docs*.txtar"))), "\n"), read("docs/*.md")
	block, span := regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```"), regexp.MustCompile("`extlock ([^`]+)`")
	spans := 0
	for page, content := range pages {
		for _, m := range block.FindAllStringSubmatch(content, -1) {
			runner := map[string]string{"sh": "doc-run", "console": "doc-session"}[m[1]]
			hasCommand := m[1] != "yaml" && regexp.MustCompile(`(?m)^(\$ )?extlock `).MatchString(m[2])
			isRun := runner != "" && strings.Contains(strings.ReplaceAll(scripts, "'", ""), runner+" docs/"+page)
			before, _, _ := strings.Cut(content, m[0])
			isRun = isRun || hasStep(scripts, page, before) || m[1] == "console" && strings.Contains(scripts, "doc-typed 'docs/"+page)
			if hasCommand && !isRun {
				t.Errorf("no script runs this block of %s:\n%s", page, m[0])
			}
		}
		for _, m := range span.FindAllStringSubmatch(content, -1) {
			root := new(app).root()
			root.InitDefaultHelpCmd()
			root.InitDefaultCompletionCmd()
			cmd, rest, err := root.Find(strings.Fields(m[1]))
			spans++
			if err == nil {
				err = cmd.ParseFlags(rest)
			}
			if _, bare := errors.AsType[*pflag.ValueRequiredError](err); err != nil && !bare {
				t.Errorf("%s shows %s: %v", page, m[0], err)
			}
		}
	}
	if spans == 0 {
		t.Error("found no command in the manual")
	}
}

// hasStep reports whether some script runs the section of a page that the text before a block ends in.
func hasStep(scripts, page, before string) bool {
	heading, _, _ := strings.Cut(before[strings.LastIndex(before, "\n## ")+len("\n## "):], "\n")
	return strings.Contains(strings.ReplaceAll(scripts, "'", ""), "doc-step docs/"+page+" "+heading)
}
