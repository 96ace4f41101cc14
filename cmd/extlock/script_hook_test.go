package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// Each of these requires silence and exit code 0, or with !, a refusal that
// every host obeys. @WORK@ in an event stands for the script's folder.
func init() {
	// hook-event JSON [ARG...] sends an event as it is.
	commands["hook-event"] = func(ts *testscript.TestScript, neg bool, args []string) { hookSend(ts, neg, args[0], args[1:]...) }
	// hook-tool NAME JSON sends a tool call in Claude Code's dialect.
	commands["hook-tool"] = func(ts *testscript.TestScript, neg bool, args []string) {
		hookSend(ts, neg, hookToolEvent(ts.MkAbs("."), args[0], json.RawMessage(args[1])))
	}
	// hook-shell COMMAND sends a shell call.
	commands["hook-shell"] = func(ts *testscript.TestScript, neg bool, args []string) {
		hookSend(ts, neg, hookShellEvent(ts.MkAbs("."), args[0]))
	}
	// hook-each FILE sends each line as a shell call; \n in it is a line break.
	commands["hook-each"] = func(ts *testscript.TestScript, neg bool, args []string) {
		for line := range strings.Lines(ts.ReadFile(args[0])) {
			hookSend(ts, neg, hookShellEvent(ts.MkAbs("."), strings.ReplaceAll(strings.TrimSpace(line), `\n`, "\n")))
		}
	}
	// hook-reply JSON [ARG...] sends an event whose answer is on stdout, with exit code 0.
	commands["hook-reply"] = func(ts *testscript.TestScript, _ bool, args []string) {
		if code, stdout, stderr := hookExec(ts, args[0], args[1:]...); code != 0 || !json.Valid([]byte(stdout)) || stderr != "" {
			ts.Fatalf("exit code %d, want 0 and only JSON", code)
		}
	}
}

func hookToolEvent(cwd, tool string, input any) string {
	event, err := json.Marshal(map[string]any{"session_id": "s", "cwd": cwd, "hook_event_name": "PreToolUse",
		"tool_name": tool, "tool_input": input})
	if err != nil {
		panic(err)
	}
	return string(event)
}

func hookShellEvent(cwd, command string) string {
	return hookToolEvent(cwd, "Bash", map[string]string{"command": command})
}

func hookSend(ts *testscript.TestScript, refused bool, event string, args ...string) {
	code, stdout, stderr := hookExec(ts, event, args...)
	// Only Copilot is also told on stdout. Gemini CLI would take anything there for consent.
	var copilot struct{ PermissionDecision, PermissionDecisionReason string }
	if refused && strings.Contains(event, `"toolName"`) {
		ts.Check(json.Unmarshal([]byte(stdout), &copilot))
		if copilot.PermissionDecision == "deny" && copilot.PermissionDecisionReason+"\n" == stderr {
			stdout = ""
		}
	}
	switch {
	case refused && (code != 2 || stdout != "" || !strings.HasPrefix(stderr, "extlock: refused")):
		ts.Fatalf("exit code %d, want a refusal of %s", code, event)
	case !refused && (code != 0 || stdout+stderr != ""):
		ts.Fatalf("exit code %d, want no objection to %s", code, event)
	}
}

// hookExec runs the hook outside the project, as some hosts do.
func hookExec(ts *testscript.TestScript, event string, args ...string) (code int, stdout, stderr string) {
	cmd := exec.Command("extlock", append([]string{"hook"}, args...)...)
	cmd.Dir, cmd.Stdin = ts.Getenv("HOME"), strings.NewReader(strings.ReplaceAll(event, "@WORK@", filepath.ToSlash(ts.Getenv("WORK"))))
	const passed = "PATH HOME USERPROFILE SYSTEMROOT TMPDIR GOCOVERDIR HTTPS_PROXY " +
		"EXTLOCK_ADVISORIES EXTLOCK_SYSTEM_CONFIG GIT_CONFIG_NOSYSTEM CLAUDE_PROJECT_DIR"
	for name := range strings.FieldsSeq(passed) {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	var out, errs bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errs
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		ts.Check(err)
	}
	fmt.Fprint(ts.Stdout(), out.String())
	fmt.Fprint(ts.Stderr(), errs.String())
	return cmd.ProcessState.ExitCode(), out.String(), errs.String()
}
