package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/extlock/extlock/internal/testenv"
	"github.com/extlock/extlock/internal/testnpm"
	"github.com/extlock/extlock/internal/testserver"
)

var benchServer = []string{"npx", "-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "."}

// benchRunUser builds extlock, and has it lock and probe server-filesystem.
func benchRunUser(b *testing.B) *mcpUser {
	testenv.Program(b, "npx")
	u := newMCPUser(b, b.TempDir(), b.TempDir())
	u.program = filepath.Join(b.TempDir(), "extlock")
	if out, err := exec.Command("go", "build", "-o", u.program, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	machine, err := testnpm.MachineEnv()
	u.check(err)
	u.env = slices.Concat(u.env, []string{"HTTPS_PROXY="}, machine)
	settings := mcpSettings{map[string]mcpServerEntry{"files": {Command: benchServer[0], Args: benchServer[1:]}}}
	testserver.Files{".mcp.json": testserver.JSON(settings), "hello.txt": "hello"}.Write(b, u.project)
	u.extlock("lock", "--probe")
	u.extlock("pin")
	return u
}

// greeted starts the server, through run or not, and waits for its first reply.
func (u *mcpUser) greeted(throughRun bool) *mcpSession {
	argv := benchServer
	if throughRun {
		argv = append([]string{u.program, "run", "--id", "mcp:project/.mcp.json#files", "--"}, argv...)
	}
	s, err := mcpStart(u.command(argv[0], argv[1:]...))
	u.check(err)
	_, err = s.initialize("2025-06-18", json.RawMessage("{}"))
	u.check(err)
	return s
}

func benchMedian(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// BenchmarkRunStart starts server-filesystem by turns through run and through a
// warm npx, and reports the median time to its first reply, and CPU time.
func BenchmarkRunStart(b *testing.B) {
	u := benchRunUser(b)
	u.check(u.greeted(false).end())
	var wall, cpu [2][]time.Duration
	for b.Loop() {
		for i, throughRun := range []bool{true, false} {
			start := time.Now()
			s := u.greeted(throughRun)
			wall[i] = append(wall[i], time.Since(start))
			u.check(s.end())
			cpu[i] = append(cpu[i], s.cmd.ProcessState.UserTime()+s.cmd.ProcessState.SystemTime())
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(benchMedian(wall[0]), "run-ms")
	b.ReportMetric(benchMedian(wall[1]), "npx-ms")
	b.ReportMetric(benchMedian(wall[1])/benchMedian(wall[0]), "times-faster")
	b.ReportMetric(benchMedian(cpu[1])/benchMedian(cpu[0]), "times-less-cpu")
}

// BenchmarkRunCall reads a small file by turns with and without the proxy, and
// reports the median time of a call and, on Linux, the proxy's memory.
func BenchmarkRunCall(b *testing.B) {
	u := benchRunUser(b)
	sessions := []*mcpSession{u.greeted(true), u.greeted(false)}
	var times [2][]time.Duration
	for b.Loop() {
		for i, s := range sessions {
			start := time.Now()
			reply, err := s.ask("tools/call", testserver.Object{"name": "read_text_file", "arguments": testserver.Object{"path": "hello.txt"}})
			times[i] = append(times[i], time.Since(start))
			if err != nil || !strings.Contains(string(reply), `"text":"hello"`) {
				b.Fatalf("%s: %v", reply, err)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(benchMedian(times[1]), "direct-ms")
	b.ReportMetric(benchMedian(times[0])-benchMedian(times[1]), "added-ms")
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", sessions[0].cmd.Process.Pid)) // absent outside Linux
	for line := range strings.Lines(string(status)) {
		for field, unit := range map[string]string{"VmRSS": "held-MiB", "VmHWM": "peak-MiB"} {
			var kB float64
			if _, err := fmt.Sscanf(line, field+": %g", &kB); err == nil {
				b.ReportMetric(kB/1024, unit)
			}
		}
	}
	for _, s := range sessions {
		u.check(s.end())
	}
}
