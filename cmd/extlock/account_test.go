package main_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

// An account is a home folder and a project, in which extlock is run as a process.
type account struct {
	tb            testing.TB
	program       string
	home, project string
	env           []string
}

func accountIn(tb testing.TB, home, project string) *account {
	tb.Helper()
	return &account{tb: tb, program: testenv.Program(tb, "extlock"), home: home, project: project,
		// Whatever is not loopback goes to a proxy that is not there.
		env: append(testenv.Env(tb), "HOME="+home, "USERPROFILE="+home,
			"HTTPS_PROXY=http://127.0.0.1:9", "NO_PROXY=127.0.0.1", "EXTLOCK_ADVISORIES=off")}
}

func newAccount(tb testing.TB) *account {
	tb.Helper()
	return accountIn(tb, tb.TempDir(), tb.TempDir())
}

// An outcome is what a command printed with --format json.
type outcome struct {
	Verdict    string
	Extensions []listed
	Problems   []struct{ Path, Message string }

	code int
	said string // both streams
}

type listed struct {
	Kind, Name, Path, Key, Parent, State, Lock, Digest, Verdict, Definition string

	Signature struct{ Status, Reason string }
	Changes   []struct{ Path, Change string }
	Findings  []struct{ Rule, Message string }
}

func (a *account) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = a.project, a.env
	return cmd
}

func (a *account) try(args ...string) outcome {
	a.tb.Helper()
	cmd := a.command(a.program, slices.Concat(args, []string{"--format", "json"})...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		a.tb.Fatal(err)
	}
	out := outcome{code: cmd.ProcessState.ExitCode(), said: string(stdout) + stderr.String()}
	if len(stdout) > 0 {
		if err := json.Unmarshal(stdout, &out); err != nil {
			a.tb.Fatalf("extlock %s: %v\n%s", strings.Join(args, " "), err, out.said)
		}
	}
	return out
}

// exits runs extlock and requires an exit code.
func (a *account) exits(code int, args ...string) outcome {
	a.tb.Helper()
	out := a.try(args...)
	if out.code != code {
		a.tb.Fatalf("extlock %s: exit code %d, want %d\n%s", strings.Join(args, " "), out.code, code, out.said)
	}
	return out
}

func (a *account) mentions(text string, patterns ...string) {
	a.tb.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			a.tb.Errorf("no %s in:\n%s", pattern, text)
		}
	}
}

func (a *account) ok(err error) {
	a.tb.Helper()
	if err != nil {
		a.tb.Fatal(err)
	}
}

// read returns a file, by its absolute path or its path in the project.
func (a *account) read(name string) string {
	a.tb.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(a.project, name)
	}
	data, err := os.ReadFile(name)
	a.ok(err)
	return string(data)
}

func (a *account) write(files testserver.Files) {
	a.tb.Helper()
	files.Write(a.tb, a.project)
}

// stamps returns the mode, size and time of everything in the home folder and the project.
func (a *account) stamps() map[string]string {
	stamps := map[string]string{}
	for _, dir := range []string{a.home, a.project} {
		a.ok(filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
			a.ok(err)
			in, err := d.Info()
			a.ok(err)
			stamps[name] = fmt.Sprint(in.Mode(), in.Size(), in.ModTime())
			return nil
		}))
	}
	return stamps
}
