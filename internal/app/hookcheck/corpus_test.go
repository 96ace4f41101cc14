//go:build corpus

package hookcheck_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/app/hookcheck"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/syntax/cmdline"
)

// Of the shell blocks in real repositories, only those that install are refused.
// A plain pattern, which knows nothing of the shell, says which those are.
func TestHookCorpus(t *testing.T) {
	root := os.Getenv("EXTLOCK_TEST_CORPUS")
	if root == "" {
		testenv.Lacks(t, "needs real repositories in $EXTLOCK_TEST_CORPUS")
	}
	fence := regexp.MustCompile("(?ms)^[ \t]*```(?:bash|sh|shell|zsh|console)[ \t]*\r?\n(.*?)^[ \t]*```")
	installs := regexp.MustCompile(`(?m)^[^#\n]*\b(skills(@\w+)?|clawhub|gh skill|(claude|codex|gemini|copilot|openclaw|hermes) ` +
		`\w+( marketplace)?) (add|install|update|upgrade|enable|link|check)\b|` +
		`^(ln -s|cp |cat > |echo .* > ).*(\.(claude|codex|openclaw|opencode)/(skills|commands|plugin|settings\.json)|opencode\.json)`)
	env, project := config.Env(testenv.Env(t)), t.TempDir()
	options := scope.Options{Cwd: project, Env: env, Offline: true, UI: scope.Silent{}}
	_, err := command.Lock(t.Context(), options, command.LockOptions{})
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	err = filepath.WalkDir(root, func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() || filepath.Ext(name) != ".md" {
			return err
		}
		data, err := os.ReadFile(name)
		for _, block := range fence.FindAllStringSubmatch(string(data), -1) {
			event, _ := json.Marshal(map[string]any{"tool_name": "Bash", "tool_input": map[string]string{"command": block[1] + "\n"}})
			call, err := hook.Read(event, "", cmdline.Shell{Cwd: project, Home: env.Get("HOME"), Lookup: env.Lookup})
			if err != nil {
				return err
			}
			counts["blocks"]++
			if call.Unrelated() {
				continue
			}
			refusal, _, _ := strings.Cut(hookcheck.Judge(t.Context(), options, call).Refusal, "\n")
			if refusal == "" {
				continue
			}
			counts["refused"]++
			if !installs.MatchString(block[1]) {
				t.Errorf("%s: %s\n%.500s", strings.TrimPrefix(name, root), refusal, block[1])
			}
		}
		return err
	})
	t.Log(counts)
	if err != nil || counts["refused"] == 0 {
		t.Errorf("no install was refused (%v)", err)
	}
}
