package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

// releaseAccount runs the binary as released: the test binary starts more slowly.
func releaseAccount(b *testing.B) *account {
	b.Helper()
	a := newAccount(b)
	a.program = filepath.Join(b.TempDir(), filepath.Base(a.program))
	testserver.Run(b, append(os.Environ(), "CGO_ENABLED=0"), ".", "go", "build", "-o", a.program, ".")
	return a
}

// A cost adds up the time that processes took.
type cost struct{ wall, cpu time.Duration }

// add runs a command, whose exit code may be at most worst.
func (c *cost) add(b *testing.B, cmd *exec.Cmd, worst int) {
	b.Helper()
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil && (cmd.ProcessState == nil || cmd.ProcessState.ExitCode() > worst) {
		b.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	c.wall += time.Since(start)
	c.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// beside reports a cost, and its ratios to that of another program.
func (c cost) beside(b *testing.B, other cost, name string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(c.wall.Seconds()*1000/float64(b.N), "ms")
	b.ReportMetric(c.cpu.Seconds()*1000/float64(b.N), "cpu-ms")
	b.ReportMetric(float64(c.wall)/float64(other.wall), "x-"+name)
	b.ReportMetric(float64(c.cpu)/float64(other.cpu), "x-"+name+"-cpu")
	b.ReportMetric(float64(runtime.NumCPU()), "cores")
}

// realSkills returns the SKILL.md of each skill in three collections.
func realSkills(b *testing.B) (all []string) {
	for _, tarball := range []string{"elizaos-skills-2.0.0-beta.1.tgz", "ecc-universal-2.0.0.tgz", "bmad-method-6.12.0.tgz"} {
		dir := b.TempDir()
		testserver.Run(b, testenv.Env(b), dir, "tar", "xzf", testenv.Package(b, tarball))
		for _, pattern := range []string{"skills/*", "src/*/*/*"} {
			found, _ := filepath.Glob(filepath.Join(dir, "package", pattern, "SKILL.md"))
			all = append(all, found...)
		}
	}
	return all
}

// copySkills puts some skills in a folder, taken evenly from a list.
func (a *account) copySkills(all []string, count int, folder string) {
	for i := range count {
		dir := filepath.Join(folder, fmt.Sprint("s", i))
		a.ok(os.CopyFS(dir, os.DirFS(filepath.Dir(all[i*len(all)/count]))))
		// A file that it has met before costs the scanner nothing.
		testserver.Files{"SKILL.md": a.read(filepath.Join(dir, "SKILL.md")) + fmt.Sprintln("\nCopy", i)}.Write(a.tb, dir)
	}
}

// BenchmarkAudit audits real skills, taken evenly from three collections, and a
// fifth as many servers. The target, for 50 skills, is 2 times "node -e 0".
func BenchmarkAudit(b *testing.B) {
	program, node := releaseAccount(b).program, testenv.Program(b, "node")
	testenv.Program(b, "openssl")
	all := realSkills(b)
	for _, skills := range []int{50, 500} {
		b.Run(fmt.Sprint(skills), func(b *testing.B) {
			a := newAccount(b)
			a.program = program
			a.copySkills(all, skills, filepath.Join(a.home, ".claude", "skills"))
			servers := testserver.Object{}
			for i := range skills / 5 {
				servers[fmt.Sprint("server", i)] = testserver.Object{"command": "npx",
					"args": []string{"-y", fmt.Sprint("@acme/server", i)}}
			}
			testserver.Files{".claude.json": testserver.JSON(testserver.Object{"mcpServers": servers})}.Write(b, a.home)
			if n := len(a.try("audit").Extensions); n != skills+len(servers) {
				b.Fatalf("%d extensions, want %d", n, skills+len(servers))
			}
			var ours, theirs, floor cost
			for b.Loop() {
				ours.add(b, a.command(a.program, "audit"), 1)
				theirs.add(b, a.command(node, "-e", "0"), 0)
				floor.add(b, a.command(a.program, "version"), 0)
				floor.add(b, a.command("sh", "-c", `find "$HOME" -type f -print0 | xargs -0 openssl dgst -sha256 >/dev/null`), 0)
			}
			ours.beside(b, theirs, "node")
			ours.beside(b, floor, "floors")
		})
	}
}
