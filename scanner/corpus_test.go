//go:build corpus && linux

package scanner_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/scanner"
)

// corpus returns the folder of unpacked repositories, and the npm packages
// unpacked into another.
func corpus(tb testing.TB) (roots []string) {
	dir := os.Getenv("EXTLOCK_TEST_CORPUS")
	if dir == "" {
		tb.Fatal("set EXTLOCK_TEST_CORPUS to a folder of repositories")
	}
	roots = []string{dir}
	for _, tarball := range skillPackages {
		roots = append(roots, tb.TempDir())
		if err := os.CopyFS(roots[len(roots)-1], unpack(tb, tarball)); err != nil {
			tb.Fatal(err)
		}
	}
	return roots
}

func list(tb testing.TB, dir string) *tree.Tree {
	files, err := tree.Dir(dir, extlock.Limits{}, nil)
	if err != nil {
		tb.Fatal(err)
	}
	return files
}

func TestCorpus(t *testing.T) {
	var sources []*tree.Tree
	for _, root := range corpus(t) {
		sources = append(sources, list(t, root))
	}
	holdToTargets(t, sources)
}

// TestUnseen holds to the same targets a folder of repositories that the rules
// were not tuned on.
func TestUnseen(t *testing.T) {
	dir := os.Getenv("EXTLOCK_TEST_UNSEEN")
	if dir == "" {
		t.Skip("set EXTLOCK_TEST_UNSEEN to a folder of repositories")
	}
	holdToTargets(t, []*tree.Tree{list(t, dir)})
}

// TestUnseenServers scans each package in a folder as a server's, and fails if more than 1 in 25 blocks.
// A package is unpacked into a folder of its name, with "+" for "/".
func TestUnseenServers(t *testing.T) {
	dir := os.Getenv("EXTLOCK_TEST_SERVERS")
	if dir == "" {
		t.Skip("set EXTLOCK_TEST_SERVERS to a folder of unpacked packages")
	}
	packages, _ := filepath.Glob(filepath.Join(dir, "*"))
	blocked, reviewed := 0, 0
	for _, p := range packages {
		name := strings.ReplaceAll(filepath.Base(p), "+", "/")
		r := scanner.Scan(t.Context(), list(t, p), scanner.Options{Kind: extlock.MCP, Name: name})
		if len(r.Problems) > 0 {
			t.Errorf("%s: %v", name, r.Problems)
		}
		if blocks(r) {
			blocked++
			t.Logf("%s: %v", name, r.Findings[0])
		} else if worst(r) == extlock.Medium {
			reviewed++
		}
	}
	t.Logf("%d servers: %d blocked, %d to review", len(packages), blocked, reviewed)
	if len(packages) < 40 || blocked*25 > len(packages) {
		t.Error("that misses the target")
	}
}

// BenchmarkCorpus gives the CPU time of "extlock scan", built as it is released,
// beside that of hashing the same files, taken turn about. It and the peers that
// are on PATH also scan one skill in 40, in a process each and with no network.
func BenchmarkCorpus(b *testing.B) {
	binary := filepath.Join(b.TempDir(), "extlock")
	testserver.Run(b, append(os.Environ(), "CGO_ENABLED=0"), testenv.Root(), "go", "build", "-o", binary, "./cmd/extlock")
	var dirs, sample []string
	for _, root := range corpus(b) {
		for _, dir := range skillsIn(list(b, root)) {
			if dirs = append(dirs, filepath.Join(root, dir)); len(dirs)%40 == 0 {
				sample = append(sample, dirs[len(dirs)-1])
			}
		}
	}
	megabytes := func(dirs []string) (n float64) {
		for _, dir := range dirs {
			for _, e := range list(b, dir).Entries() {
				n += float64(e.Size) / 1e6
			}
		}
		return n
	}
	var ours, floor time.Duration
	var peak int64
	for b.Loop() {
		hashing, _ := measure(b, 0, strings.Join(dirs, "\x00"), "sh", "-c",
			"find -files0-from - -type f -print0 | xargs -0 openssl dgst -sha256")
		scanning, memory := measure(b, 1, "", append([]string{binary, "scan", "--format", "json"}, dirs...)...)
		floor, ours, peak = floor+hashing, ours+scanning, max(peak, memory)
	}
	size := megabytes(dirs)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(size, "MB")
	b.ReportMetric(ours.Seconds()/floor.Seconds(), "x-floor")
	b.ReportMetric(size*float64(b.N)/ours.Seconds(), "MB/CPU-s")
	b.ReportMetric(size*float64(b.N)/floor.Seconds(), "floor-MB/CPU-s")
	b.ReportMetric(float64(peak)/1024, "peak-MiB")
	size = megabytes(sample)
	for _, argv := range [][]string{{binary, "scan"}, {"gitleaks", "dir", "--no-banner"}, {"ferret", "scan"}} {
		if _, err := exec.LookPath(argv[0]); err != nil {
			b.Logf("%s is not on PATH, so it is not measured", argv[0])
			continue
		}
		var spent time.Duration
		for _, dir := range sample {
			// A peer exits with 1 or 2 when it has findings.
			took, _ := measure(b, 2, "", slices.Concat([]string{"unshare", "-rn"}, argv, []string{dir})...)
			spent += took
		}
		b.ReportMetric(size/spent.Seconds(), "sample-"+filepath.Base(argv[0])+"-MB/CPU-s")
	}
}

// measure runs a program, whose exit code may be at most worst. Linux gives the
// peak in KiB, and never as less than what this process holds.
func measure(b *testing.B, worst int, stdin string, argv ...string) (cpu time.Duration, peak int64) {
	var stderr strings.Builder
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stderr, cmd.Dir = testenv.Env(b), strings.NewReader(stdin), &stderr, b.TempDir()
	if err := cmd.Run(); err != nil {
		if code := cmd.ProcessState.ExitCode(); code < 0 || code > worst || strings.Contains(stderr.String(), "unshare:") {
			b.Fatalf("%v: %v\n%s", argv[:3], err, &stderr)
		}
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
}
