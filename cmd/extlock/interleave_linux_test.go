package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

// writingCommands are all that change a scope. Each is a shell line that
// prepares the project, and the arguments of extlock.
var writingCommands = []struct{ prepare, args string }{
	{"", "add ./vendor/extra --host claude-code --yes"},
	{"", "add ./vendor/tool.mcpb --host claude-code --yes"},
	{"echo new >>vendor/notes/SKILL.md", "update --yes"},
	{"rm -r .claude/skills/notes", "install"},
	{"echo edit >>.claude/skills/notes/SKILL.md", "install --restore"},
	{"echo edit >>.claude/skills/notes/SKILL.md", "accept notes --yes"},
	{"", "remove notes"},
	{"", "remove local"},
	{"cp -r vendor/extra .claude/skills/", "lock"},
	{"extlock remove local && sed -i -e 's/^version = 2/version = 1/' -e /^findings/d extlock.lock", "lock --upgrade"},
	{"", "pin"},
	{"extlock pin", "pin --undo"},
	{"", "hook install --host claude-code"},
	{"extlock hook install --host claude-code", "hook uninstall"},
}

// An outsideWrite is another program's, and leaves a word that has to be found later.
type outsideWrite struct {
	file   string
	atomic bool // it saves by a rename
}

var outsideFiles = []string{
	".claude/skills/notes/SKILL.md", ".claude/skills/notes/mine.md", ".claude/skills/extra/mine.md",
	".mcp.json", ".claude/settings.json", "extlock.toml", "extlock.lock",
}

// make adds a word to the file as it is now, and keeps the file valid.
func (w outsideWrite) make(t *testing.T, project, word string) {
	path := filepath.Join(project, w.file)
	old, _ := os.ReadFile(path) // it may not be there yet
	content := string(old) + "\n# " + word + "\n"
	if rest, ok := strings.CutPrefix(cmp.Or(string(old), `{"a":1}`), "{"); ok && filepath.Ext(path) == ".json" {
		// The word goes inside the server's entry as often as beside it.
		content = fmt.Sprintf(`{%q:1,%s`, word, rest)
		if !w.atomic {
			content = strings.Replace("{"+rest, `"command"`, fmt.Sprintf(`%q:1,"command"`, word), 1)
		}
		if !strings.Contains(content, word) {
			content = fmt.Sprintf(`{%q:1,%s`, word, rest)
		}
	}
	got(0, os.MkdirAll(filepath.Dir(path), 0o777))(t)
	if !w.atomic {
		got(0, os.WriteFile(path, []byte(content), 0o666))(t)
		return
	}
	temp := filepath.Join(project, "saving")
	got(0, os.WriteFile(temp, []byte(content), 0o666))(t)
	got(0, os.Rename(temp, path))(t)
}

// stepping runs a command under ptrace, and calls pause while a thread of it is
// about to make a call that changes or syncs a file. If pause returns false,
// the command is killed there. It returns how many such calls there were.
func stepping(t *testing.T, cmd *exec.Cmd, pause func(call int) bool) (calls int) {
	runtime.LockOSThread() // only the thread that started a program may trace it
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	if err := cmd.Start(); err != nil {
		testenv.Lacks(t, "needs ptrace: %v", err)
	}
	leader := cmd.Process.Pid
	defer func() { _ = cmd.Process.Release() }()
	changing := []uint64{unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_MKDIRAT, unix.SYS_FSYNC, unix.SYS_UNLINKAT}
	for first := true; ; first = false {
		var status unix.WaitStatus
		thread, err := unix.Wait4(-leader, &status, unix.WALL, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || thread == leader && !status.Stopped() {
			return calls
		}
		if first {
			got(0, unix.PtraceSetOptions(thread, unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_TRACESYSGOOD))(t)
		}
		signal := status.StopSignal()
		if signal == unix.SIGTRAP|0x80 && slices.Contains(changing, enteredCall(thread)) {
			calls++
			if !pause(calls) {
				_ = unix.Kill(leader, unix.SIGKILL)
			}
		}
		if signal&^0x80 == unix.SIGTRAP || signal == unix.SIGSTOP {
			signal = 0 // these come from the tracing itself
		}
		_ = unix.PtraceSyscall(thread, int(signal)) // it may have ended
	}
}

// enteredCall returns the number of the system call that a thread is entering, or none.
func enteredCall(thread int) uint64 {
	var info struct {
		op       uint8
		_        [23]byte
		number   uint64
		operands [6]uint64
	}
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread),
		unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	if info.op != unix.PTRACE_SYSCALL_INFO_ENTRY {
		return math.MaxUint64
	}
	return info.number
}

// TestNoOutsideWriteIsLost stops each writing command between its system calls,
// and has another program write there. Some runs are killed, with one more
// write before the recovery. Every write has to be in the project or the quarantine.
func TestNoOutsideWriteIsLost(t *testing.T) {
	t.Parallel()
	for i, c := range writingCommands {
		t.Run(c.args, func(t *testing.T) {
			t.Parallel()
			v := newInterleavedProject(t, c.prepare)
			reset := v.save()
			before := v.project()
			calls := stepping(t, v.command("extlock", strings.Fields(c.args)...), func(int) bool { return true })
			// Most writes go where the command itself writes.
			changed := slices.DeleteFunc(slices.Clone(outsideFiles), func(file string) bool {
				folder := strings.TrimSuffix(strings.TrimSuffix(file, "mine.md"), "SKILL.md")
				inFolder := func(name string) bool { return strings.HasPrefix(name, folder) }
				return !slices.ContainsFunc(differing(before, v.project()), inFolder)
			})
			if len(changed) == 0 {
				t.Fatal("the command changes nothing")
			}
			random := rand.New(rand.NewPCG(1, uint64(i)))
			for range *interleavings {
				reset()
				var words, story []string
				write := func(when string) {
					w := outsideWrite{file: changed[random.IntN(len(changed))], atomic: random.IntN(2) == 0}
					words, story = append(words, fmt.Sprintf("word%dx", len(words))), append(story, fmt.Sprint(when, w))
					w.make(t, v.path("project"), words[len(words)-1])
				}
				first, second, kill := 1+random.IntN(calls), 1+random.IntN(calls), 1+random.IntN(2*calls)
				made := stepping(t, v.command("extlock", strings.Fields(c.args)...), func(call int) bool {
					if call == first || call == second {
						write(fmt.Sprintf("before call %d", call))
					}
					return call != kill
				})
				if kill <= made {
					write(fmt.Sprintf("after a kill at call %d", kill))
					_ = v.command("extlock", "verify").Run() // the writes are drift
				}
				v.requireWords(words, story)
			}
		})
	}
}

var interleavings = flag.Int("interleavings", 6, "runs of each command in TestNoOutsideWriteIsLost")

func newInterleavedProject(t *testing.T, prepare string) *victim {
	v := emptyVictim(t)
	bundle := testserver.Files{"main.js": "1\n", "manifest.json": `{"manifest_version":"0.2","name":"tool","version":"1.0.0",
		"server":{"type":"node","entry_point":"main.js","mcp_config":{"command":"node","args":["${__dirname}/main.js"]}}}`}
	files := testserver.Files{
		".mcp.json":             `{"mcpServers":{"local":{"command":"srv"}}}`,
		".claude/settings.json": `{"model":"small"}`,
		"vendor/tool.mcpb":      string(bundle.Zip()),
	}
	maps.Copy(files, smallSkill("notes").Under("vendor/notes"))
	maps.Copy(files, smallSkill("extra").Under("vendor/extra"))
	files.Write(t, v.path("project"))
	v.ok("add", "./vendor/notes", "--host", "claude-code", "--yes")
	v.ok("lock")
	testserver.Run(t, v.env, v.path("project"), "sh", "-c", prepare)
	return v
}

func (v *victim) requireWords(words, story []string) {
	v.t.Helper()
	all := ""
	for _, dir := range []string{"project", "home/.local/state/extlock/quarantine"} {
		for name, content := range got(filesIn(v.path(dir), false))(v.t) {
			if !strings.Contains(name, ".extlock-") { // a stage folder is about to be deleted
				all += content
			}
		}
	}
	for _, word := range words {
		if !strings.Contains(all, word) {
			v.t.Errorf("%s is lost; the writes were %q", word, story)
		}
	}
}
