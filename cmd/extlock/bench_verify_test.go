//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

// BenchmarkVerify compares the CPU time of "extlock verify" with that of
// hashing the same files with openssl. The skills are copies of those below
// $EXTLOCK_TEST_CORPUS, or else of those in three npm packages.
//
//	go test ./cmd/extlock -run '^$' -bench BenchmarkVerify -benchtime 5x
func BenchmarkVerify(b *testing.B) {
	testenv.Program(b, "openssl")
	binary := filepath.Join(b.TempDir(), "extlock")
	testserver.Run(b, append(os.Environ(), "CGO_ENABLED=0"), testenv.Root(), "go", "build", "-o", binary, "./cmd/extlock")
	env := append(testenv.Env(b), "EXTLOCK_ADVISORIES=off", "EXTLOCK_TRUST=1")
	skills := lockableSkills(b, binary, env)
	for _, count := range []int{1000, 10000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			project := b.TempDir()
			for i := range count {
				// Evenly through the list, so that both sizes have the same mix.
				copySkill(b, skills[i*len(skills)/count], project, i)
			}
			testserver.Run(b, env, project, binary, "lock")
			testserver.Run(b, env, project, binary, "install") // a few are published with cached bytecode, which this clears
			var verify, floor time.Duration
			var peak int64
			for b.Loop() {
				out, cpu, rss := measured(b, env, project, binary, "verify")
				if !strings.Contains(out, fmt.Sprint(count, " match")) {
					b.Fatalf("want %d to match:\n%s", count, out)
				}
				verify, peak = verify+cpu, max(peak, rss)
				_, cpu, _ = measured(b, env, project, "sh", "-c", "find .claude -type f -print0 | xargs -0 openssl dgst -sha256 >/dev/null")
				floor += cpu
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(verify.Seconds()/float64(b.N), "cpu-s")
			b.ReportMetric(floor.Seconds()/float64(b.N), "floor-cpu-s")
			b.ReportMetric(verify.Seconds()/floor.Seconds(), "x-floor")
			b.ReportMetric(float64(peak)/(1<<20), "peak-MiB")
		})
	}
}

// lockableSkills returns the folders of the real skills that the gate lets in.
func lockableSkills(b *testing.B, binary string, env []string) []string {
	corpus := os.Getenv("EXTLOCK_TEST_CORPUS")
	if corpus == "" {
		corpus = b.TempDir()
		for _, name := range []string{"bmad-method-6.12.0.tgz", "ecc-universal-2.0.0.tgz", "elizaos-skills-2.0.0-beta.1.tgz"} {
			testserver.Run(b, env, corpus, "tar", "-xzf", testenv.Package(b, name))
			got(0, os.Rename(filepath.Join(corpus, "package"), filepath.Join(corpus, name)))(b)
		}
	}
	var all, lockable []string
	project := b.TempDir()
	got(0, filepath.WalkDir(corpus, func(dir string, d fs.DirEntry, err error) error {
		if _, absent := os.Stat(filepath.Join(dir, "SKILL.md")); err != nil || !d.IsDir() || absent != nil {
			return err
		}
		copySkill(b, dir, project, len(all))
		all = append(all, dir)
		return fs.SkipDir
	}))(b)
	cmd := exec.Command(binary, "lock")
	cmd.Dir, cmd.Env = project, env
	_ = cmd.Run() // it fails if it leaves a skill out
	lock := string(got(os.ReadFile(filepath.Join(project, "extlock.lock")))(b))
	for i, dir := range all {
		if strings.Contains(lock, fmt.Sprintf(`"skill:project/.claude/skills/s%05d"`, i)) {
			lockable = append(lockable, dir)
		}
	}
	b.Logf("%d of %d skills can be locked", len(lockable), len(all))
	got(0, os.RemoveAll(project))(b)
	return lockable
}

func copySkill(b *testing.B, from, project string, i int) {
	got(0, os.CopyFS(filepath.Join(project, ".claude", "skills", fmt.Sprintf("s%05d", i)), os.DirFS(from)))(b)
}

// measured runs a program, and returns its output, the CPU time of it and its
// children, and their peak memory in bytes.
func measured(b *testing.B, env []string, dir, program string, args ...string) (string, time.Duration, int64) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, env
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", program, err, out)
	}
	rss := int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // it has 32 bits on some systems
	if runtime.GOOS != "darwin" {
		rss *= 1024
	}
	return string(out), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), rss
}
