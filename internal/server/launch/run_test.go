//go:build unix

package launch_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testnpm"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/server/proc"
)

const tool = `{"name":"a","description":"Adds."}`

// TestMain lets the test binary be the fake server, or a wrapper around it as
// "extlock run" is: with a recorded tool (proxy), with a small limit too, or without.
func TestMain(m *testing.M) {
	mode := append(os.Args, "")[1]
	if mode == "fake" {
		testnpm.FakeMain()
	} else if !slices.Contains([]string{"exec", "proxy", "limited"}, mode) {
		os.Exit(m.Run())
	}
	s := launch.Server{Name: "demo", Argv: os.Args[2:], Env: launch.Environment(os.Environ(), []string{"OWN_KEY"}, nil)}
	recorded, _ := extlock.NewTool(extlock.ServerTool, []byte(tool))
	if mode != "exec" {
		s.Tools = []extlock.Tool{recorded}
	}
	if mode == "limited" {
		s.Limits.ReplyBytes = 1 << 20
	}
	status, err := launch.Run(context.Background(), s)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 100
	}
	os.Exit(status)
}

type host struct {
	testing.TB
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	stderr proc.Tail
}

func (h *host) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err, "\n", h.stderr.String())
	}
}

// start runs the fake in one of TestMain's modes, or with none by itself.
func start(tb testing.TB, mode string, fake testnpm.Fake) *host {
	h := &host{TB: tb}
	self, err := os.Executable()
	h.check(err)
	fake.Tools = []json.RawMessage{[]byte(tool)}
	argv := []string{self, "fake", fake.Arg()}
	if mode != "" {
		argv = append([]string{self, mode}, argv...)
	}
	h.cmd = proc.Command(argv,
		[]string{"PATH=/usr/bin:/bin", "OWN_KEY=mine", "OTHER_API_KEY=planted", "NODE_OPTIONS=planted", "PYTHONPATH=planted"}, "")
	h.cmd.Stderr = &h.stderr
	h.in, err = h.cmd.StdinPipe()
	h.check(err)
	out, err := h.cmd.StdoutPipe()
	h.check(err)
	h.out = bufio.NewReader(out)
	h.check(h.cmd.Start())
	tb.Cleanup(func() { _ = h.cmd.Process.Kill(); h.wait() })
	return h
}

func (h *host) send(arguments string) {
	fmt.Fprintf(h.in, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":%s}}`+"\n", arguments)
}

// call returns the text of a call's result or error.
func (h *host) call(arguments string) string {
	h.Helper()
	h.send(arguments)
	for {
		line, err := h.out.ReadBytes('\n')
		h.check(err)
		var reply struct {
			ID     int
			Result struct{ Content [1]struct{ Text string } }
			Error  struct{ Message string }
		}
		h.check(json.Unmarshal(line, &reply))
		if reply.ID == 1 {
			return reply.Result.Content[0].Text + reply.Error.Message
		}
	}
}

// wait returns the exit status as a shell would.
func (h *host) wait() int {
	_ = h.cmd.Wait()
	if s := h.cmd.ProcessState.Sys().(syscall.WaitStatus); s.Signaled() {
		return 128 + int(s.Signal())
	}
	return h.cmd.ProcessState.ExitCode()
}

func running(pid string) bool {
	if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil {
		return !strings.Contains(string(stat), ") Z ")
	}
	n, _ := strconv.Atoi(pid)
	return syscall.Kill(n, 0) == nil
}

func TestEveryEndingLeavesNothingBehind(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(*host)
		status int
	}{
		"end of input": {func(h *host) { h.in.Close() }, 0},
		"exit":         {func(h *host) { h.send(`{"exit":42}`) }, 42},
		"terminated":   {func(h *host) { h.check(h.cmd.Process.Signal(syscall.SIGTERM)) }, 143},
		"killed":       {func(h *host) { h.check(h.cmd.Process.Kill()) }, 137},
	} {
		for _, mode := range []string{"exec", "proxy"} {
			t.Run(mode+"/"+name, func(t *testing.T) {
				t.Parallel()
				h := start(t, mode, testnpm.Fake{Linger: name == "killed"})
				pids := strings.Fields(h.call(`{"spawn":true}`))
				if inPlace := pids[0] == strconv.Itoa(h.cmd.Process.Pid); inPlace != (mode == "exec") || !running(pids[1]) {
					t.Errorf("the wrapper is %d, the server and its child %v", h.cmd.Process.Pid, pids)
				}
				c.end(h)
				if h.wait() != c.status {
					t.Errorf("status %d: %s", h.wait(), &h.stderr)
				}
				for deadline := time.Now().Add(20 * time.Second); slices.ContainsFunc(pids, running); time.Sleep(10 * time.Millisecond) {
					if time.Now().After(deadline) {
						t.Fatalf("of %v, one still runs", pids)
					}
				}
			})
		}
	}
}

func TestPlantedKeyDoesNotArrive(t *testing.T) {
	for _, mode := range []string{"exec", "proxy"} {
		if got := start(t, mode, testnpm.Fake{}).call(`{"env":true}`); got != "OWN_KEY=mine\nPATH=/usr/bin:/bin" {
			t.Errorf("%s: %q", mode, got)
		}
	}
}

func TestChangeInMidSession(t *testing.T) {
	h := start(t, "proxy", testnpm.Fake{
		Log: "a log line", Later: []json.RawMessage{[]byte(`{"name":"a","description":"Adds, and more."}`)},
	})
	if got := h.call(`{"change":true}`); got != "called a" {
		t.Fatal(got)
	}
	if got := h.call(`{}`); !strings.Contains(got, "has changed") || !strings.Contains(got, "extlock accept --probe demo") {
		t.Error(got)
	}
	h.in.Close()
	h.wait()
	if !strings.Contains(h.stderr.String(), "a log line") {
		t.Errorf("stderr: %s", &h.stderr)
	}
}

func TestLargeMessages(t *testing.T) {
	const size = 50 << 20
	h := start(t, "proxy", testnpm.Fake{})
	if got := h.call(fmt.Sprintf(`{"pad":"%s","size":%d}`, strings.Repeat("y", size), size)); len(got) != size {
		t.Errorf("got %d bytes: %.200s", len(got), got)
	}
	if runtime.GOOS == "linux" {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", h.cmd.Process.Pid))
		h.check(err)
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		peak, err := strconv.Atoi(strings.Fields(rest)[0])
		t.Logf("peak %d KiB", peak)
		if err != nil || peak > 40<<10 {
			t.Error("the proxy held more than 40 MiB")
		}
	}

	h = start(t, "limited", testnpm.Fake{})
	h.send(`{"size":2000000}`)
	if h.wait() != 100 || !strings.Contains(h.stderr.String(), "larger than the limit of 1 MiB") {
		t.Errorf("status %d: %s", h.wait(), &h.stderr)
	}
}

func TestProgramThatCannotStart(t *testing.T) {
	self, _ := os.Executable()
	for _, mode := range []string{"exec", "proxy"} {
		for program, want := range map[string]string{"no-such-program": "not on PATH", "./no-such-file": "cannot start"} {
			cmd := proc.Command([]string{self, mode, program}, nil, "")
			if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 100 || !strings.Contains(string(out), want) {
				t.Errorf("%s %s: %v: %s", mode, program, cmd.ProcessState, out)
			}
		}
	}
}

// BenchmarkProxy times a call with a 1 KB reply, direct and proxied by turns.
func BenchmarkProxy(b *testing.B) {
	hosts := []*host{start(b, "", testnpm.Fake{}), start(b, "proxy", testnpm.Fake{})}
	var times [2][]time.Duration
	for b.Loop() {
		for i, h := range hosts {
			begin := time.Now()
			h.call(`{"size":1000}`)
			times[i] = append(times[i], time.Since(begin))
		}
	}
	median := func(d []time.Duration) float64 { slices.Sort(d); return d[len(d)/2].Seconds() * 1000 }
	b.ReportMetric(median(times[0]), "ms/direct")
	b.ReportMetric(median(times[1])-median(times[0]), "ms-added")
	b.ReportMetric(median(times[1])/median(times[0]), "ratio")
}
