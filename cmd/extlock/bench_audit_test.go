package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/extlock/extlock/internal/testenv"
	"github.com/extlock/extlock/internal/testserver"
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

// BenchmarkAuditOfATypicalHome audits 50 real skills, taken evenly from three
// collections, and 10 servers. The target is 2 times "node -e 0".
func BenchmarkAuditOfATypicalHome(b *testing.B) {
	a, node := releaseAccount(b), testenv.Program(b, "node")
	skills := map[string]string{}
	for _, c := range []struct {
		tarball, pattern string
		take             int
	}{
		{"elizaos-skills-2.0.0-beta.1.tgz", "skills/*", 17}, {"ecc-universal-2.0.0.tgz", "skills/*", 17}, {"bmad-method-6.12.0.tgz", "src/*/*/*", 16},
	} {
		dir := b.TempDir()
		testserver.Run(b, a.env, dir, "tar", "xzf", testenv.Package(b, c.tarball))
		found, _ := filepath.Glob(filepath.Join(dir, "package", c.pattern, "SKILL.md"))
		if len(found) < c.take {
			b.Fatalf("%d skills in %s", len(found), c.tarball)
		}
		for i := range c.take {
			skill := filepath.Dir(found[i*len(found)/c.take])
			skills[filepath.Base(skill)] = skill
		}
	}
	for name, dir := range skills {
		a.ok(os.CopyFS(filepath.Join(a.home, ".claude", "skills", name), os.DirFS(dir)))
	}
	servers := testserver.Object{}
	for i := range 10 {
		servers[fmt.Sprint("server", i)] = testserver.Object{"command": "npx", "args": []string{"-y", fmt.Sprint("@acme/server", i)}}
	}
	testserver.Files{".claude.json": testserver.JSON(testserver.Object{"mcpServers": servers})}.Write(b, a.home)
	if n := len(a.try("audit").Extensions); n != 60 {
		b.Fatalf("%d extensions, want 60", n)
	}

	var ours, theirs cost
	for b.Loop() {
		ours.add(b, a.command(a.program, "audit"), 1)
		theirs.add(b, a.command(node, "-e", "0"), 0)
	}
	ours.beside(b, theirs, "node")
}
