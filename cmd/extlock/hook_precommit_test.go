package main_test

import (
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/extlock/extlock/internal/dev/testenv"
)

// Each entry is run as pre-commit runs it, by someone who has just cloned the project.
func TestPreCommitHooks(t *testing.T) {
	var hooks []struct {
		ID, Entry     string
		PassFilenames *bool `yaml:"pass_filenames"`
		AlwaysRun     bool  `yaml:"always_run"`
	}
	a := newAccount(t)
	a.ok(yaml.Unmarshal([]byte(a.read(filepath.Join(testenv.Root(), ".pre-commit-hooks.yaml"))), &hooks))
	if len(hooks) == 0 {
		t.Fatal("there are no hooks")
	}
	for _, hook := range hooks {
		t.Run(hook.ID, func(t *testing.T) {
			args, ok := strings.CutPrefix(hook.Entry, "extlock ")
			if !ok || !hook.AlwaysRun || hook.PassFilenames == nil || *hook.PassFilenames {
				t.Fatalf("it must run extlock on every commit, with no file names: %+v", hook)
			}
			author := newAccount(t)
			author.write(skillFiles("notes", "Take notes.").Under(".claude/skills/notes"))
			author.exits(0, "lock")
			a, words := accountIn(t, t.TempDir(), author.project), strings.Fields(args)
			a.exits(0, words...)
			a.write(skillFiles("notes", "Take more notes.").Under(".claude/skills/notes"))
			a.mentions(a.exits(1, words...).said, "extlock accept notes")
			author.exits(0, "accept", "notes", "--yes")
			a.exits(0, words...)
			a.write(skillFiles("other", "Do more.").Under(".claude/skills/other"))
			a.exits(1, words...)
		})
	}
}
