//go:build linux

package main_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/extlock/extlock/internal/dev/testserver"
)

// BenchmarkLockWithLatency locks 100 references with 50 ms added to each
// request. The serial time is that delay alone, times the requests that were
// made, which no client that waits for each reply can beat. The target is a sixth.
func BenchmarkLockWithLatency(b *testing.B) {
	const latency = 50 * time.Millisecond
	a, npm := releaseAccount(b), new(testserver.NPM)
	var declared strings.Builder
	for i := range 100 {
		name := fmt.Sprint("notes-", i)
		npm.Publish(testserver.NPMRelease{Name: name, Version: "1.0.0", Files: skillFiles(name, "Take notes.")})
		fmt.Fprintf(&declared, "[[extension]]\nsource = \"npm:%s\"\nhosts = [\"claude-code\"]\n", name)
	}
	a.write(testserver.Files{"extlock.toml": declared.String()})
	server := a.serve("npm_config_registry", npm)
	server.Fail("", -1, testserver.Delay(latency))
	var took cost
	for b.Loop() {
		fresh := a.colleague("extlock.toml")
		took.add(b, fresh.command(a.program, "lock"), 0)
		if n := strings.Count(fresh.read("extlock.lock"), "[[extension]]"); n != 100 {
			b.Fatalf("%d entries, want 100", n)
		}
	}
	b.ReportMetric(float64(took.wall)/float64(latency*time.Duration(len(server.Requests("")))), "x-serial")
}

// BenchmarkCheckOfALargePackage checks, as one server, the tarball that EXTLOCK_TEST_LARGE
// names, such as openclaw@2026.9.6. The target is 300 MiB.
func BenchmarkCheckOfALargePackage(b *testing.B) {
	tarball := os.Getenv("EXTLOCK_TEST_LARGE")
	if tarball == "" {
		b.Skip("set EXTLOCK_TEST_LARGE to a tarball from npm pack")
	}
	a, npm := releaseAccount(b), new(testserver.NPM)
	npm.Publish(testserver.NPMRelease{Name: "large", Version: "1.0.0", Tarball: []byte(a.read(tarball))})
	a.serve("npm_config_registry", npm)
	for b.Loop() {
		cmd := a.colleague().command(a.program, "check", "npm:large", "--kind", "mcp")
		a.ok(cmd.Start())
		// The peak in a child's rusage starts at its parent's, which holds the tarball.
		// That in /proc is its own, and goes when it ends.
		var peak float64
		for ; ; time.Sleep(2 * time.Millisecond) {
			_, line, running := strings.Cut(a.read(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)), "VmHWM:")
			if !running {
				break
			}
			_, err := fmt.Sscan(line, &peak)
			a.ok(err)
		}
		err := cmd.Wait()
		if cmd.ProcessState.ExitCode() == 2 {
			b.Fatal(err)
		}
		b.ReportMetric(peak/1024, "peak-MiB")
	}
}
