package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extlock/extlock/internal/testenv"
)

// commands are those that a script can use, and run inside the test. Other test files add to them from init.
var commands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	"exits": exits, "json": jsonField, "needs": needs, "replace": replace,
}

// TestScript runs testdata/script/*.txtar. Each starts in $WORK/project, with
// an empty home in $WORK/home and no variable of this machine but PATH.
func TestScript(t *testing.T) {
	t.Parallel()
	scrubbed := testenv.Env(t)
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join(testenv.Root(), "testdata", "script"), Cmds: commands, RequireUniqueNames: true,
		// [before:DATE] is for real certificates, since the binary's clock cannot be set.
		Condition: func(cond string) (bool, error) {
			day, err := time.Parse("before:"+time.DateOnly, cond)
			return time.Now().Before(day), err
		},
		Setup: func(env *testscript.Env) error {
			for _, v := range scrubbed {
				if name, value, _ := strings.Cut(v, "="); name != "TMPDIR" {
					env.Setenv(name, value)
				}
			}
			home := filepath.Join(env.WorkDir, "home")
			env.Setenv("HOME", home)
			env.Setenv("USERPROFILE", home)
			// Whatever is not loopback goes to a proxy that is not there.
			env.Setenv("HTTPS_PROXY", "http://127.0.0.1:9")
			env.Setenv("EXTLOCK_ADVISORIES", "off")
			env.Cd, env.Values[testKey{}] = filepath.Join(env.WorkDir, "project"), env.T()
			return errors.Join(os.MkdirAll(home, 0o777), os.MkdirAll(env.Cd, 0o777))
		},
	})
}

type testKey struct{}

// testOf returns the test that runs a script.
func testOf(ts *testscript.TestScript) testing.TB { return ts.Value(testKey{}).(testing.TB) }

// exits CODE PROGRAM ARG... runs a program, and requires that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err, code := ts.Exec(args[1], args[2:]...), 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// needs PROGRAM... skips the script where one is absent, and fails it in CI.
func needs(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args {
		if name == "codex" || name == "gemini" {
			skipIfShort(ts, "runs a real agent")
		}
		testenv.Program(testOf(ts), name)
	}
}

// skipIfShort lets "go test -short" leave out the few scripts that take the longest.
func skipIfShort(ts *testscript.TestScript, why string) {
	if testing.Short() {
		testOf(ts).Skip("-short: the script " + why)
	}
}

// replace FILE OLD NEW changes every OLD, of which there must be one. Both may
// hold Go's escapes.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	unescape := func(s string) string {
		if plain, err := strconv.Unquote(`"` + strings.ReplaceAll(s, `"`, `\"`) + `"`); err == nil {
			return plain
		}
		return s
	}
	content, old := ts.ReadFile(args[0]), unescape(args[1])
	if !strings.Contains(content, old) {
		ts.Fatalf("%s does not hold %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(content, old, unescape(args[2]))), 0o666))
}

// json PATH REGEXP matches the whole of a value in the last stdout; with =NAME
// in place of REGEXP, it sets that variable. PATH has slashes
// between keys. In a list, a number is an index, FIELD=VALUE the first object
// that has it, and # the length.
func jsonField(ts *testscript.TestScript, neg bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for step := range strings.SplitSeq(args[0], "/") {
		value = descend(value, step)
	}
	text, isString := value.(string)
	if !isString {
		encoded, _ := json.Marshal(value)
		text = string(encoded)
	}
	if name, ok := strings.CutPrefix(args[1], "="); ok && value != nil {
		ts.Setenv(name, text)
	} else if matched := regexp.MustCompile("^(?s:" + args[1] + ")$").MatchString(text); matched == neg {
		ts.Fatalf("%s is %s", args[0], text)
	}
}

func descend(value any, step string) any {
	switch v := value.(type) {
	case map[string]any:
		return v[step]
	case []any:
		if step == "#" {
			return len(v)
		}
		field, want, _ := strings.Cut(step, "=")
		for i, item := range v {
			if strconv.Itoa(i) == step || want != "" && fmt.Sprint(descend(item, field)) == want {
				return item
			}
		}
	}
	return nil
}
