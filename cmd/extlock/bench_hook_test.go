package main_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

// hookCall returns the hook, about to be sent one of Claude Code's tool calls.
func (a *account) hookCall(tool string, input map[string]string) *exec.Cmd {
	event, err := json.Marshal(map[string]any{"hook_event_name": "PreToolUse", "cwd": a.project, "tool_name": tool, "tool_input": input})
	a.ok(err)
	cmd := a.command(a.program, "hook")
	cmd.Stdin = strings.NewReader(string(event))
	return cmd
}

// BenchmarkHook has a target for the unrelated calls, whatever the size of the
// lock: 1.3 times the CPU of "extlock version". The others have none.
func BenchmarkHook(b *testing.B) {
	program := releaseAccount(b).program
	for _, skills := range []int{200, 2000} {
		a := newAccount(b)
		a.program = program
		files := testserver.Files{"src/main.go": "package main\n"}
		for i := range skills {
			files[fmt.Sprintf(".claude/skills/s%d/SKILL.md", i)] = fmt.Sprintf("---\nname: s%d\ndescription: Says hello.\n---\n", i)
			files["extlock.toml"] += fmt.Sprintf("[[extension]]\nname = \"s%d\"\nmutable = [\"out/\"]\n", i)
		}
		a.write(files)
		a.exits(0, "trust")
		a.exits(0, "lock")
		a.exits(0, "hook", "install", "--global", "--host", "claude-code,codex,gemini-cli")
		for _, c := range []struct {
			name, tool string
			input      map[string]string
			code       int
		}{
			{"shell", "Bash", map[string]string{"command": `cd src && go test ./... 2>&1 | grep -v "^ok" | head`}, 0},
			{"read", "Read", map[string]string{"file_path": "src/main.go"}, 0},
			{"redirect", "Bash", map[string]string{"command": "rm -rf build && make > build.log"}, 0},
			{"edit", "Edit", map[string]string{"file_path": "src/main.go", "old_string": "main", "new_string": "other"}, 0},
			{"install", "Bash", map[string]string{"command": "npx skills add acme/tools"}, 2}, // refused unasked: it is not in the lock
			{"use", "Skill", map[string]string{"skill": "s1"}, 0},
		} {
			b.Run(fmt.Sprintf("%s/%d", c.name, skills), func(b *testing.B) {
				var hook, version cost
				for b.Loop() {
					call := a.hookCall(c.tool, c.input)
					hook.add(b, call, c.code)
					if call.ProcessState.ExitCode() != c.code {
						b.Fatal("the call was allowed")
					}
					version.add(b, a.command(a.program, "version"), 0)
				}
				hook.beside(b, version, "version")
			})
		}
	}
}

// BenchmarkHookStartUp has the target of 0.6 times the CPU of "node -e 0".
func BenchmarkHookStartUp(b *testing.B) {
	a, node := releaseAccount(b), testenv.Program(b, "node")
	var version, other cost
	for b.Loop() {
		version.add(b, a.command(a.program, "version"), 0)
		other.add(b, a.command(node, "-e", "0"), 0)
	}
	version.beside(b, other, "node")
}
