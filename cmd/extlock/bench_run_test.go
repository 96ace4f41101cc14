package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testnpm"
	"github.com/extlock/extlock/internal/dev/testserver"
)

const benchPackage = "@modelcontextprotocol/server-filesystem@2026.8.31"

var (
	benchServer = []string{"npx", "-y", benchPackage, "."}
	// The same server, with real packages in its tree that it never loads.
	benchLargeServer = []string{"npx", "-y", "-p", benchPackage,
		"-p", "firebase-tools@15.36.0", "-p", "@tabler/icons@3.34.0", "-p", "date-fns@4.1.0", "mcp-server-filesystem", "."}
	benchPythonServer = []string{"uvx", "--exclude-newer=2026-12-01", "mcp-server-time"}
)

// benchRunUser has extlock lock, probe and pin a server.
func benchRunUser(b *testing.B, argv []string) *mcpUser { return benchLockedUser(b, argv, "--probe") }

func benchLockedUser(b *testing.B, argv []string, lockFlags ...string) *mcpUser {
	testenv.Program(b, argv[0])
	u := newMCPUser(b, b.TempDir(), b.TempDir())
	// The test binary is larger than the released one, and starts more slowly.
	u.program = filepath.Join(b.TempDir(), "extlock")
	testserver.Run(b, append(os.Environ(), "CGO_ENABLED=0"), ".", "go", "build", "-o", u.program, ".")
	u.env = append(u.env, "PATH="+filepath.Dir(u.program)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	machine, err := testnpm.MachineEnv()
	u.check(err)
	u.env = slices.Concat(u.env, []string{"HTTPS_PROXY=", "npm_config_ignore_scripts=true", "UV_PYTHON_DOWNLOADS=never",
		"EXTLOCK_TRUSTED_ROOT=" + testenv.Shared(b, "vectors", "sigstore", "trusted_root.json")}, machine)
	settings := mcpSettings{map[string]mcpServerEntry{"files": {Command: argv[0], Args: argv[1:]}}}
	testserver.Files{".mcp.json": testserver.JSON(settings), "hello.txt": "hello",
		"extlock.toml": "[policy]\nfail_on = \"critical\"\n"}.Write(b, u.project)
	u.extlock("trust")
	u.extlock(append([]string{"lock"}, lockFlags...)...)
	u.extlock("pin")
	return u
}

// greeted starts the server, through run or not, and waits for its first reply.
func (u *mcpUser) greeted(argv []string, throughRun bool) *mcpSession {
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

// benchOwnCPU is the CPU time of a running process without its children. It is
// zero outside Linux.
func benchOwnCPU(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, file := range threads {
		var spent time.Duration
		text, _ := os.ReadFile(file) // a thread may end meanwhile
		_, _ = fmt.Sscan(string(text), &spent)
		total += spent
	}
	return total
}

// BenchmarkRunStart starts a server by turns through run and through a warm
// npx or uvx, and plain node, and reports the median time to its first reply. On Linux
// it also sets extlock's own CPU time against that of hashing the server's tree.
func BenchmarkRunStart(b *testing.B) {
	b.Run("usual", func(b *testing.B) { benchRunStart(b, benchServer) })
	b.Run("large", func(b *testing.B) { benchRunStart(b, benchLargeServer) })
	b.Run("python", func(b *testing.B) { benchRunStart(b, benchPythonServer) })
}

func benchRunStart(b *testing.B, argv []string) {
	testenv.Program(b, "openssl")
	u := benchRunUser(b, argv)
	u.check(u.greeted(argv, false).end())
	var tree string
	var files, size int64
	u.check(filepath.WalkDir(u.home, func(name string, d fs.DirEntry, err error) error {
		if filepath.Base(name) == "trees" && tree == "" && strings.Contains(name, "extlock") {
			tree = name
		}
		if err != nil || tree == "" || !strings.HasPrefix(name, tree) || !d.Type().IsRegular() {
			return err
		}
		files, size = files+1, size+got(d.Info())(b).Size()
		return nil
	}))
	programs, _ := filepath.Glob(filepath.Join(tree, "*/node_modules/.bin/mcp-server-filesystem")) // none in Python's tree
	var wall [2][]time.Duration
	var own, floor, plain []time.Duration
	for b.Loop() {
		for _, program := range programs {
			start := time.Now()
			s := u.greeted([]string{"node", program, "."}, false)
			plain = append(plain, time.Since(start))
			u.check(s.end())
		}
		for i, throughRun := range []bool{true, false} {
			start := time.Now()
			s := u.greeted(argv, throughRun)
			wall[i] = append(wall[i], time.Since(start))
			if throughRun {
				own = append(own, benchOwnCPU(s.cmd.Process.Pid))
			}
			u.check(s.end())
		}
		hash := u.command("sh", "-c", `find "$0" -type f -print0 | xargs -0 openssl dgst -sha256 >/dev/null`, tree)
		u.check(hash.Run())
		floor = append(floor, hash.ProcessState.UserTime()+hash.ProcessState.SystemTime())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(files), "files")
	b.ReportMetric(float64(size)/(1<<20), "tree-MiB")
	b.ReportMetric(benchMedian(wall[0]), "run-ms")
	b.ReportMetric(benchMedian(wall[1]), argv[0]+"-ms")
	b.ReportMetric(benchMedian(wall[1])/benchMedian(wall[0]), "times-faster")
	if len(plain) > 0 {
		b.ReportMetric(benchMedian(wall[0])/benchMedian(plain), "x-node")
	}
	if benchMedian(own) > 0 {
		b.ReportMetric(benchMedian(own), "own-cpu-ms")
		b.ReportMetric(benchMedian(own)/benchMedian(floor), "x-floor")
	}
}

// BenchmarkRunCall reads a small file by turns with and without the proxy, and
// reports the median time of a call and, on Linux, the proxy's memory.
func BenchmarkRunCall(b *testing.B) {
	u := benchRunUser(b, benchServer)
	sessions := []*mcpSession{u.greeted(benchServer, true), u.greeted(benchServer, false)}
	var times [2][]time.Duration
	for b.Loop() {
		for i, s := range sessions {
			start := time.Now()
			call := testserver.Object{"name": "read_text_file", "arguments": testserver.Object{"path": "hello.txt"}}
			reply, err := s.ask("tools/call", call)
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
