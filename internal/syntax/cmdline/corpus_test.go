//go:build corpus && !windows

package cmdline

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
)

func corpus(t *testing.T, suffixes string, visit func(name, text string)) {
	t.Helper()
	root := os.Getenv("EXTLOCK_TEST_CORPUS")
	if root == "" {
		testenv.Lacks(t, "needs real repositories in $EXTLOCK_TEST_CORPUS")
	}
	err := filepath.WalkDir(root, func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() || !hasSuffix(name, suffixes) {
			return err
		}
		data, err := os.ReadFile(name)
		visit(strings.TrimPrefix(name, root), string(data))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestCorpusLaunches(t *testing.T) {
	counts := map[string]int{}
	var visit func(name string, v any)
	visit = func(name string, v any) {
		switch v := v.(type) {
		case []any:
			for _, e := range v {
				visit(name, e)
			}
		case map[string]any:
			for _, e := range v {
				visit(name, e)
			}
			var def extlock.Definition
			if raw, _ := json.Marshal(v); json.Unmarshal(raw, &def) != nil || def.Command == "" {
				return
			}
			kind, all := "servers", []Launch{Parse(def)}
			if strings.Contains(name, "hooks") {
				kind, all = "hooks", ParseScript(def.Command)
			}
			counts[kind]++
			if len(all) != 1 {
				t.Fatalf("%s: %q gives %d commands", name, def.Command, len(all))
			}
			l := all[0]
			t.Logf("%.120s", describe(l))
			fetches := among("npx uvx docker", l.Launcher)
			if fetches != (len(l.Packages) == 1) || kind == "hooks" && l.Opaque != "" || !fetches && l.Script == "" && l.Opaque == "" {
				t.Errorf("%s: %q is read as %s", name, def.Command, describe(l))
			}
		}
	}
	corpus(t, "mcp.json hooks.json hooks-cursor.json marketplace.json plugin.json", func(name, text string) {
		var v any
		if json.Unmarshal([]byte(text), &v) == nil {
			visit(name, v)
		}
	})
	t.Log(counts)
	if len(counts) != 2 {
		t.Error("the corpus lacks servers or hooks")
	}
}

// A plain pattern, which knows nothing of the shell, serves as a second opinion.
func TestCorpusBlocks(t *testing.T) {
	fence := regexp.MustCompile("(?ms)^[ \t]*```(?:bash|sh|shell|zsh|console)[ \t]*\r?\n(.*?)^[ \t]*```")
	line := regexp.MustCompile(`(?m)^[^#\n]*\b(skills(@\w+)?|clawhub|gh skill|(claude|codex|gemini|copilot|openclaw|hermes) ` +
		`\w+( marketplace)?) (add|install|update|upgrade|enable|link|check)\b.*`)
	counts := map[string]int{}
	judge := func(name, script string) {
		effects, err := Effects(script, "/p", "/h")
		got := err != nil && Mentions(script)
		for _, e := range effects {
			got = got || e.File == nil
		}
		want := false
		for _, match := range line.FindAllString(script, -1) {
			want = want || !strings.Contains(match, "--list")
		}
		if got != want {
			t.Errorf("%s: install is %v\n%s\n%s", name, got, strings.Join(line.FindAllString(script, -1), "\n"), show(effects))
		}
		counts["scripts"]++
		if err != nil {
			counts["unparsed"]++
		}
		if got {
			counts["installs"]++
			t.Logf("%s: %.160s", name, show(effects))
		}
	}
	corpus(t, ".md", func(name, text string) {
		for _, block := range fence.FindAllStringSubmatch(text, -1) {
			judge(name, block[1])
		}
	})
	t.Log(counts)
	if counts["installs"] == 0 {
		t.Error("the corpus has no installs")
	}
}
