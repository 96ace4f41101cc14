//go:build corpus && unix

package scanner_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/testenv"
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

func cpu(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkCorpus gives CPU time beside that of hashing the same files, taken
// turn about. Peers that are on PATH scan one skill in 40, with no network.
func BenchmarkCorpus(b *testing.B) {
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
	scan := func(dirs []string) time.Duration {
		runtime.GC()
		start := cpu(syscall.RUSAGE_SELF)
		for _, dir := range dirs {
			scanner.Scan(b.Context(), fs.FS(list(b, dir)), scanner.Options{Kind: extlock.Skill, Name: filepath.Base(dir)})
		}
		return cpu(syscall.RUSAGE_SELF) - start
	}
	run := func(stdin string, argv ...string) time.Duration {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Env, cmd.Stdin, cmd.Dir = testenv.Env(b), strings.NewReader(stdin), b.TempDir()
		// A scanner exits with 1 or 2 when it has findings.
		if out, err := cmd.CombinedOutput(); err != nil && (argv[0] == "sh" || cmd.ProcessState == nil || cmd.ProcessState.ExitCode() > 2 || strings.Contains(string(out), "unshare:")) {
			b.Fatalf("%v: %v\n%s", argv, err, out)
		}
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	var ours, floor time.Duration
	for b.Loop() {
		floor += run(strings.Join(dirs, "\x00"), "sh", "-c", "find -files0-from - -type f -print0 | xargs -0 openssl dgst -sha256 >/dev/null")
		ours += scan(dirs)
	}
	size := megabytes(dirs) * float64(b.N)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()/floor.Seconds(), "x-floor")
	b.ReportMetric(size/ours.Seconds(), "MB/CPU-s")
	b.ReportMetric(size/floor.Seconds(), "floor-MB/CPU-s")
	size = megabytes(sample)
	b.ReportMetric(size/scan(sample).Seconds(), "sample-MB/CPU-s")
	for name, args := range map[string][]string{"gitleaks": {"dir", "--no-banner"}, "ferret": {"scan"}} {
		program, err := exec.LookPath(name)
		if err != nil {
			b.Logf("%s is not on PATH, so it is not measured", name)
			continue
		}
		var spent time.Duration
		for _, dir := range sample {
			spent += run("", append(append([]string{"unshare", "-rn", program}, args...), dir)...)
		}
		b.ReportMetric(size/spent.Seconds(), name+"-MB/CPU-s")
	}
}
