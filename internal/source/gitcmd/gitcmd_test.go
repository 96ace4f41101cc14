package gitcmd_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/extlock/extlock/internal/dev/testenv"
	ts "github.com/extlock/extlock/internal/dev/testserver"
	"github.com/extlock/extlock/internal/source/gitcmd"
)

// Each case shows that plain git runs the program, and that ours does not.
func TestRepositoryRunsNothing(t *testing.T) {
	for name, tc := range map[string]struct {
		config string
		args   []string
	}{
		"fsmonitor": {"core.fsmonitor=HOOKS/reference-transaction", []string{"ls-files"}},
		"hook":      {"core.hooksPath=HOOKS", []string{"update-ref", "refs/heads/x", "HEAD"}},
		"ext":       {"protocol.ext.allow=always", []string{"ls-remote", "ext::HOOKS/reference-transaction"}},
	} {
		t.Run(name, func(t *testing.T) {
			repo, hooks, env := ts.NewRepo(t, t.TempDir()), t.TempDir(), testenv.Env(t)
			repo.Commit(ts.Files{"a": "a"})
			mark := filepath.Join(hooks, "ran")
			ts.Files{"reference-transaction": "#!/bin/sh\necho >" + mark + "\n"}.Write(t, hooks)
			key, value, _ := strings.Cut(strings.ReplaceAll(tc.config, "HOOKS", hooks), "=")
			repo.Git("config", key, value)
			args := strings.Fields(strings.ReplaceAll(strings.Join(tc.args, " "), "HOOKS", hooks))

			_, _ = gitcmd.Git{Env: env, Dir: repo.Dir}.Output(t.Context(), args...)
			if _, err := os.Stat(mark); err == nil {
				t.Fatal("it ran")
			}
			plain := exec.Command("git", args...)
			plain.Dir, plain.Env = repo.Dir, env
			_ = plain.Run()
			if _, err := os.Stat(mark); err != nil {
				t.Fatal("plain git did not run it either, so this shows nothing")
			}
		})
	}
}

func TestEnvironment(t *testing.T) {
	here, other := ts.NewRepo(t, t.TempDir()), ts.NewRepo(t, t.TempDir())
	here.Commit(ts.Files{"here": ""})
	other.Commit(ts.Files{"other": ""})
	git := gitcmd.Git{Dir: here.Dir, Config: [][2]string{{"x.ours", "2"}}, Env: append(testenv.Env(t),
		"GIT_DIR="+other.Dir+"/.git", "GIT_INDEX_FILE="+other.Dir+
			"/.git/index", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=x.theirs", "GIT_CONFIG_VALUE_0=1")}
	if out, err := git.Output(t.Context(), "ls-files"); string(out) != "here\n" {
		t.Errorf("%q, %v", out, err)
	}
	if out, err := git.Output(t.Context(), "config", "--get-regexp", `^x\.`); string(out) != "x.theirs 1\nx.ours 2\n" {
		t.Errorf("%q, %v", out, err)
	}
}

func TestProgramIsNotTakenFromTheProject(t *testing.T) {
	dir := t.TempDir()
	ts.Files{"bin/git": "#!/bin/sh\n"}.Write(t, dir)
	t.Chdir(dir)
	if _, err := (gitcmd.Git{Env: []string{"PATH=bin::."}}).Output(t.Context(), "version"); !errors.Is(err, exec.ErrNotFound) {
		t.Fatal(err)
	}
}

func TestErrorKeepsTheCauseAndNoPassword(t *testing.T) {
	err := &gitcmd.Error{Stderr: "Receiving objects:  50% (1/2)\rhint: x\n" +
		"fatal: unable to access 'https://me:pw@example.com/x/': 500\n\nPlease make sure\n"}
	if got, want := err.Error(), "git: fatal: unable to access 'https://example.com/x/': 500"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
