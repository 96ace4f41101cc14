package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

// benchPinned has a user lock and pin a server without probing it, and returns the command that a host would start.
func benchPinned(b *testing.B, argv []string, sandbox ...string) func(wrapper ...string) *exec.Cmd {
	u := benchLockedUser(b, argv)
	if sandbox != nil {
		u.extlock(append([]string{"sandbox", "files", "--yes"}, sandbox...)...)
	}
	return func(wrapper ...string) *exec.Cmd {
		line := slices.Concat(wrapper, []string{u.program, "run", "--id", "mcp:project/.mcp.json#files", "--"}, argv)
		return u.command(line[0], line[1:]...)
	}
}

// BenchmarkSandboxStart starts a pinned server by turns unconfined, confined, and under two other sandboxes. It
// reports the median CPU time that each adds to a whole run, and the memory of extlock's own processes.
func BenchmarkSandboxStart(b *testing.B) {
	b.Run("true", func(b *testing.B) { benchSandboxStart(b, []string{"true"}) })
	b.Run("filesystem", func(b *testing.B) { benchSandboxStart(b, benchServer) })
}

func benchSandboxStart(b *testing.B, argv []string) {
	grants := []string{"--write", ".", "--net", "api.example"}
	plain, confined := benchPinned(b, argv), benchPinned(b, argv, grants...)
	offline := []string{"unshare", "-rn"}
	ways := map[string]func() *exec.Cmd{
		"none":    func() *exec.Cmd { return plain(offline...) },
		"extlock": func() *exec.Cmd { return confined(offline...) },
		"bubblewrap": func() *exec.Cmd {
			return plain(append(offline, strings.Fields("bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc")...)...)
		},
		"srt": func() *exec.Cmd {
			return plain(append(offline, "sh", "-c", `ip link set lo up && exec "$@"`, "sh", testenv.Program(b, "srt"), "--")...)
		},
	}
	run := func(name string) time.Duration {
		cmd, before := ways[name](), benchChildrenCPU(b)
		cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n")
		if out, err := cmd.CombinedOutput(); err != nil || argv[0] != "true" && !strings.Contains(string(out), `"result"`) {
			b.Fatalf("%s: %v\n%s", name, err, out)
		}
		return benchChildrenCPU(b) - before
	}
	// The machine's speed drifts by more than is measured, so each run is set against an unconfined one next to it.
	spent := map[string][]time.Duration{}
	pair := func(name string) {
		turn, took := []string{"none", name}, map[string]time.Duration{}
		if len(spent[name])%2 == 1 {
			slices.Reverse(turn)
		}
		for _, way := range turn {
			took[way] = run(way)
		}
		spent["none"], spent[name] = append(spent["none"], took["none"]), append(spent[name], took[name]-took["none"])
	}
	for b.Loop() {
		pair("extlock")
	}
	// bubblewrap does not wait for all that it starts, so from here on this process has to.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		b.Fatal(err)
	}
	defer unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) //nolint:errcheck // it has just worked
	for range min(b.N, 101) {                                 // each run now waits a second for the watcher of an unconfined server
		pair("bubblewrap")
	}
	for range min(b.N, 7) { // it adds far more than the machine drifts
		pair("srt")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(benchMedian(spent["none"]), "unconfined-ms")
	for _, name := range []string{"extlock", "bubblewrap", "srt"} {
		b.ReportMetric(benchMedian(spent[name]), name+"-added-ms")
	}
	// The true median lies between these two with a confidence of about 95%.
	added, reach := slices.Sorted(slices.Values(spent["extlock"])), int(math.Sqrt(float64(b.N)))
	b.ReportMetric(added[max(b.N/2-reach, 0)].Seconds()*1000, "extlock-low-ms")
	b.ReportMetric(added[min(b.N/2+reach, b.N-1)].Seconds()*1000, "extlock-high-ms")
	if argv[0] != "true" {
		memory := benchOwnMemory(b, confined(offline...))
		b.ReportMetric(memory["Pss:"], "own-MiB")
		b.ReportMetric(memory["Rss:"], "own-rss-MiB")
	}
}

// benchChildrenCPU waits for every child, and returns the CPU time of all so far.
func benchChildrenCPU(b *testing.B) time.Duration {
	for err := error(nil); !errors.Is(err, unix.ECHILD); {
		_, err = unix.Wait4(-1, nil, 0, nil)
	}
	var usage unix.Rusage
	if err := unix.Getrusage(unix.RUSAGE_CHILDREN, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// benchOwnMemory adds up the memory of extlock and its helper while a server idles, in MiB.
// The pages that they share count once in Pss, and twice in Rss.
func benchOwnMemory(b *testing.B, cmd *exec.Cmd) map[string]float64 {
	s := got(mcpStart(cmd))(b)
	got(s.initialize("2025-06-18", json.RawMessage("{}")))(b)
	time.Sleep(3 * time.Second)
	pids := []string{strconv.Itoa(cmd.Process.Pid)}
	for _, list := range got(filepath.Glob("/proc/" + pids[0] + "/task/*/children"))(b) {
		pids = append(pids, strings.Fields(string(got(os.ReadFile(list))(b)))...)
	}
	mebibytes := map[string]float64{}
	for _, pid := range pids {
		for line := range strings.Lines(string(got(os.ReadFile("/proc/" + pid + "/smaps_rollup"))(b))) {
			var field string
			var kB float64
			if _, err := fmt.Sscan(line, &field, &kB); err == nil {
				mebibytes[field] += kB / 1024
			}
		}
	}
	if err := s.end(); err != nil {
		b.Fatal(err)
	}
	return mebibytes
}

// BenchmarkSandboxThroughput has curl download from a server on loopback, by turns directly and through the sandbox.
func BenchmarkSandboxThroughput(b *testing.B) {
	for _, scheme := range []string{"http", "https"} {
		b.Run(scheme, func(b *testing.B) {
			argv := []string{"curl", "-fskS", "-o", os.DevNull, "-w", "%{speed_download}", scheme + "://api.example/bytes/1000000000"}
			var speeds [2][]float64
			ways := []func(...string) *exec.Cmd{benchPinned(b, argv), benchPinned(b, argv, "--net", "api.example")}
			for b.Loop() {
				for i, command := range ways {
					cmd := command("world")
					work := b.TempDir()
					testserver.Files{"project/.keep": ""}.Write(b, work)
					cmd.Env = append(cmd.Env, "WORK="+work)
					speeds[i] = append(speeds[i], got(strconv.ParseFloat(string(got(cmd.Output())(b)), 64))(b))
				}
			}
			median := func(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(speeds[0])/1e6, "direct-MB/s")
			b.ReportMetric(100*median(speeds[1])/median(speeds[0]), "percent")
		})
	}
}
