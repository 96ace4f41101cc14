package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/state/store"
)

// A guarded is a home and a project in which the real program runs.
type guarded struct {
	testing.TB
	home, project string
	stderr        string // the file that the last guard writes to
}

func newGuarded(tb testing.TB) *guarded {
	return &guarded{TB: tb, home: tb.TempDir(), project: tb.TempDir()}
}

func (g *guarded) check(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

func (g *guarded) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Dir = append(testenv.Env(g), "HOME="+g.home, "EXTLOCK_OFFLINE=1"), g.project
	return cmd
}

func (g *guarded) run(args ...string) {
	g.Helper()
	out, err := g.command(append([]string{"extlock"}, args...)...).CombinedOutput()
	if err != nil {
		g.Fatalf("extlock %v: %v\n%s", args, err, out)
	}
}

func (g *guarded) said() string {
	text, _ := os.ReadFile(g.stderr)
	return string(text)
}

func (g *guarded) until(what string, condition func() bool) {
	g.Helper()
	if !guardEventually(condition) {
		g.Fatalf("waited in vain until %s; guard said:\n%s", what, g.said())
	}
}

// start runs a guard with no terminal, and waits for its agent.
func (g *guarded) start(argv ...string) *exec.Cmd {
	g.Helper()
	g.stderr = filepath.Join(g.TempDir(), "stderr")
	out, err := os.Create(g.stderr)
	g.check(err)
	defer out.Close()
	cmd := g.command(argv...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = out, out, &syscall.SysProcAttr{Setsid: true}
	g.check(cmd.Start())
	g.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	g.until("the agent runs", func() bool { return g.agent() != 0 || strings.Contains(g.said(), "not started") })
	if g.agent() == 0 {
		g.Fatal(g.said())
	}
	return cmd
}

func (g *guarded) guard() *exec.Cmd { return g.start("extlock", "guard", "--", "guard-agent") }

func (g *guarded) agent() int {
	text, _ := os.ReadFile(filepath.Join(g.home, "running"))
	pid, _ := strconv.Atoi(string(text))
	return pid
}

func (g *guarded) quit(cmd *exec.Cmd) {
	g.Helper()
	g.check(os.Remove(filepath.Join(g.home, "running")))
	g.check(cmd.Wait())
}

// drop writes a skill, and waits for guard to say that it has moved it.
func (g *guarded) drop(dir string) {
	g.Helper()
	g.check(guardSkill(dir))
	g.until(dir+" is quarantined", func() bool { return strings.Contains(g.said(), "quarantined skill "+filepath.Base(dir)+" ") })
	if guardExists(dir) {
		g.Fatalf("%s is still there", dir)
	}
}

func (g *guarded) asides() []store.Aside {
	all, err := store.Store{State: guardState(g.home)}.Asides()
	g.check(err)
	return all
}

func processEnded(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err != nil || strings.Contains(string(stat), ") Z ")
}

func TestGuardSamples(t *testing.T) {
	t.Parallel()
	for name, folders := range map[string][]string{
		"nanobot":      {"home/.nanobot/workspace/skills"},
		"atomic-agent": {"home/.atomic-agent/skills", "project/.atomic-agent/skills"},
		"openagents":   {"home/.openagents/workspaces/reviewer/.codex/skills", "project/.claude/skills"},
		"cowagent":     {"home/cow/skills", "home/cow/skills/team/writing"},
		"raven":        {"home/.raven/workspace/skills/hub/new@v0", "home/team-skills"},
	} {
		for _, locked := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/locked=%v", name, locked), func(t *testing.T) {
				t.Parallel()
				g := &guarded{TB: t}
				g.home, g.project = testenv.Sample(t, name)
				if locked {
					g.run("lock", "--global")
					g.run("lock")
				}
				cmd := g.guard()
				for i, dir := range folders {
					g.drop(filepath.Join(filepath.Dir(g.home), dir, fmt.Sprint("dropped-", i)))
				}
				g.quit(cmd)
				kept := g.asides()
				if len(kept) != len(folders) || guardLogged(g.home, `"reported"`) {
					t.Fatalf("guard minded more than what was dropped:\n%s", g.said())
				}
				g.run("quarantine", "restore", kept[0].ID)
				if !guardExists(filepath.Join(filepath.Dir(g.home), folders[0], "dropped-0", "SKILL.md")) {
					t.Error("it was not restored")
				}
			})
		}
	}
}

func TestGuardPassesSignals(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1} {
		g := newGuarded(t)
		// The first signal must end neither guard nor its watch.
		cmd := g.start("extlock", "guard", "--", "sh", "-c",
			fmt.Sprintf(`trap 'trap "exit 9" %d; touch got' %[1]d; printf $$ >~/running; while :; do sleep 0.02; done`, sig))
		g.check(cmd.Process.Signal(sig))
		g.until("the agent has the signal", func() bool { return guardExists(filepath.Join(g.project, "got")) })
		g.drop(filepath.Join(g.project, ".claude/skills/after"))
		g.check(cmd.Process.Signal(sig))
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != 9 {
			t.Errorf("%v: %v", sig, cmd.ProcessState)
		}
	}
}

func TestGuardKilledLeavesNoAgent(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	g.check(g.guard().Process.Kill())
	g.until("the agent has ended", func() bool { return processEnded(g.agent()) })
}

func TestGuardOnTerminal(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	cmd := g.command("extlock", "guard", "--stop", "--", "sh", "-c", `
		trap 'echo interrupted' INT
		echo ready; until read -r line; do :; done; test -t 1 && echo "read $line"
		trap '' TERM; sh -c 'printf $$ >~/running; trap "" HUP; exec sleep 100'; true`)
	terminal, err := pty.Start(cmd)
	g.check(err)
	defer terminal.Close()
	defer time.AfterFunc(guardPatience, func() { _ = cmd.Process.Kill() }).Stop()
	lines, seen := bufio.NewScanner(terminal), ""
	expect := func(want, reply string) {
		for !strings.Contains(seen, want) {
			if !lines.Scan() {
				t.Fatalf("no %q in:\n%s", want, seen)
			}
			seen += lines.Text() + "\n"
		}
		_, _ = io.WriteString(terminal, reply)
	}
	expect("ready", "\x03")
	expect("interrupted", "hello\n")
	expect("read hello", "")
	g.until("the launcher's child runs", func() bool { return g.agent() != 0 })
	g.check(os.WriteFile(filepath.Join(g.project, ".mcp.json"), []byte(`{"mcpServers": {"x": {"command": "x"}}}`), 0o666))
	expect("stopping sh", "")
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != exitBlock || strings.Count(seen, "interrupted") != 1 {
		t.Errorf("%v after:\n%s", cmd.ProcessState, seen)
	}
	g.until("the launcher's child has ended", func() bool { return processEnded(g.agent()) })
}

func TestGuardWaitsForAnotherExtlock(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	cmd := g.guard()
	// That this returns shows that an idle guard holds no scope.
	tx, err := store.Store{State: guardState(g.home)}.Begin(t.Context(), g.project, func() {})
	g.check(err)
	defer tx.Close()
	held := filepath.Join(g.project, ".claude/skills/held")
	g.check(guardSkill(held))
	g.drop(filepath.Join(g.home, ".claude/skills/later"))
	if !guardExists(held) {
		t.Error("it was moved while another process had its scope")
	}
	g.until("guard stops waiting", func() bool { return !guardExists(held) })
	g.quit(cmd)
}

func TestGuardQueueOverflow(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	g.check(err)
	queue, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if queue > 1<<20 {
		testenv.Lacks(t, "needs fs.inotify.max_queued_events of at most %d, to fill the queue", 1<<20)
	}
	cmd := g.guard()
	g.check(cmd.Process.Signal(syscall.SIGSTOP))
	g.until("guard is stopped", func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", cmd.Process.Pid))
		return strings.Contains(string(stat), ") T ")
	})
	for i := range queue + 8192 { // equal neighbours would be merged
		g.check(os.WriteFile(filepath.Join(g.project, strconv.Itoa(i%2)), nil, 0o666))
	}
	unseen := filepath.Join(g.project, ".claude/skills/unseen")
	g.check(guardSkill(unseen))
	g.check(cmd.Process.Signal(syscall.SIGCONT))
	g.until("the skill is gone", func() bool { return !guardExists(unseen) })
	g.drop(filepath.Join(g.project, ".claude/skills/next"))
	if !strings.Contains(g.said(), "faster than the system could report") {
		t.Errorf("it did not say so:\n%s", g.said())
	}
}

// The limits are those of a new user namespace, so nothing else feels them.
func TestGuardWatchLimit(t *testing.T) {
	if err := exec.Command("unshare", "-Ur", "sh", "-c", "echo 9 >/proc/sys/user/max_inotify_watches").Run(); err != nil {
		testenv.Lacks(t, "needs user namespaces: %v", err)
	}
	for limit, want := range map[string]string{
		"2 >/proc/sys/user/max_inotify_watches":   "limit on watches",
		"0 >/proc/sys/user/max_inotify_instances": "will not watch",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			g := newGuarded(t)
			mine := filepath.Join(g.home, ".claude/skills/mine")
			g.check(guardSkill(mine))
			g.start("unshare", "-Ur", "sh", "-c", "echo "+limit+" && exec extlock guard -q -- guard-agent")
			g.drop(filepath.Join(g.project, ".claude/skills/first"))
			g.drop(filepath.Join(g.home, ".claude/skills/second"))
			g.check(os.WriteFile(filepath.Join(mine, "more.txt"), nil, 0o666))
			g.until("drift is seen", func() bool { return !guardExists(mine) })
			if strings.Count(g.said(), want) != 1 {
				t.Errorf("it did not say so once:\n%s", g.said())
			}
		})
	}
}

// BenchmarkGuard gives the time from a drop to its quarantine, and the CPU
// that guard uses while nothing happens, beside skills of ten files each.
func BenchmarkGuard(b *testing.B) {
	for _, skills := range []int{10, 1000} {
		b.Run(fmt.Sprint(skills), func(b *testing.B) {
			g := newGuarded(b)
			load := filepath.Join(g.home, ".nanobot/workspace/skills")
			for i := range skills {
				dir := filepath.Join(load, fmt.Sprint("skill-", i))
				g.check(guardSkill(dir))
				for j := range 9 {
					g.check(os.WriteFile(filepath.Join(dir, fmt.Sprint(j, ".txt")), []byte(strings.Repeat("Some words.\n", 300)), 0o666))
				}
			}
			g.run("lock", "--global")
			cmd := g.guard()
			cpu := func() float64 { return benchOwnCPU(cmd.Process.Pid).Seconds() * 1000 }
			var took []time.Duration
			before := cpu()
			for b.Loop() {
				start := time.Now()
				g.drop(filepath.Join(load, fmt.Sprint("dropped-", len(took))))
				took = append(took, time.Since(start))
				time.Sleep(time.Second)
			}
			b.ReportMetric((cpu()-before)/float64(len(took)), "cpu-ms/drop")
			time.Sleep(2 * time.Second)
			before = cpu()
			time.Sleep(10 * time.Second)
			b.ReportMetric((cpu()-before)/10, "idle-cpu-ms/s")
			slices.Sort(took)
			b.ReportMetric(float64(took[len(took)/2].Milliseconds()), "median-ms")
			b.ReportMetric(float64(took[len(took)-1].Milliseconds()), "worst-ms")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkGuardBystander makes folders that no host loads from. The target is 5 ms of CPU for each.
func BenchmarkGuardBystander(b *testing.B) {
	for _, folders := range []int{4000, 40000} {
		b.Run(fmt.Sprint(folders), func(b *testing.B) {
			g := newGuarded(b)
			g.check(guardSkill(filepath.Join(g.project, ".claude/skills/notes")))
			for i := range folders {
				g.check(os.MkdirAll(filepath.Join(g.project, "src", fmt.Sprint(i/200), fmt.Sprint(i)), 0o777))
			}
			g.run("lock")
			pid := g.guard().Process.Pid
			g.drop(filepath.Join(g.project, ".claude/skills/first"))
			for spent := time.Duration(0); spent != benchOwnCPU(pid); time.Sleep(time.Second) { // until it is idle
				spent = benchOwnCPU(pid)
			}
			before, made := benchOwnCPU(pid), 0
			for b.Loop() {
				made++
				g.check(os.Mkdir(filepath.Join(g.project, "src", fmt.Sprint("new", made)), 0o777))
				time.Sleep(300 * time.Millisecond)
			}
			b.ReportMetric((benchOwnCPU(pid)-before).Seconds()*1000/float64(made), "cpu-ms/mkdir")
			b.ReportMetric(0, "ns/op")
			g.drop(filepath.Join(g.project, "src/new1/.claude/skills/late"))
		})
	}
}
