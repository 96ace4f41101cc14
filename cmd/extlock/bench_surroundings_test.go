//go:build linux

package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/extlock/extlock/internal/dev/testserver"
)

// The benchmarks here measure work on one extension, beside much that has nothing to do with it.

// BenchmarkInLargeRepository has 500 skills, and a file in each of many folders.
// The target is 4 times the CPU of "extlock version", at either size.
func BenchmarkInLargeRepository(b *testing.B) {
	a := releaseAccount(b)
	a.env = append(a.env, "PATH="+filepath.Dir(a.program)+":/usr/bin:/bin")
	files := testserver.Files{"tiny.sh": "exit 0\n", ".mcp.json": `{"mcpServers":{"tiny":{"command":"sh","args":["tiny.sh"]}}}`}
	for i := range 500 {
		files[fmt.Sprintf(".claude/skills/s%d/SKILL.md", i)] = fmt.Sprintf("---\nname: s%d\ndescription: Says hello.\n---\n", i) +
			strings.Repeat("Say hello.\n", 400)
	}
	a.write(files)
	a.exits(0, "trust")
	a.exits(0, "lock")
	a.exits(0, "pin")
	made := 0
	for _, folders := range []int{20_000, 200_000} {
		for ; made < folders; made++ {
			a.write(testserver.Files{fmt.Sprintf("src/%d/%d/%d/f.go", made/1000, made/32, made): ""})
		}
		for _, work := range []string{"skill", "tool", "run"} {
			b.Run(fmt.Sprint(work, "/", folders), func(b *testing.B) {
				var ours, version cost
				for b.Loop() {
					cmd := a.command(a.program, "run", "--id", "mcp:project/.mcp.json#tiny", "--", "sh", "tiny.sh")
					switch work {
					case "skill":
						cmd = a.hookCall("Skill", map[string]string{"skill": "s1"})
					case "tool":
						cmd = a.hookCall("mcp__tiny__greet", nil)
					}
					ours.add(b, cmd, 0)
					version.add(b, a.command(a.program, "version"), 0)
				}
				ours.beside(b, version, "version")
			})
		}
	}
}

// BenchmarkPinBesideHistory pins ten servers in a ~/.claude.json that is mostly history.
// The targets are 3 times the CPU of verify, and 200 MiB.
func BenchmarkPinBesideHistory(b *testing.B) {
	program := releaseAccount(b).program
	for _, megabytes := range []int{5, 50} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			a := newAccount(b)
			a.program = program
			a.writeHistory(megabytes)
			a.exits(0, "lock", "--global")
			var pin, verify cost
			var peak int64
			for b.Loop() {
				verify.add(b, a.command(a.program, "verify", "--global"), 0)
				cmd := a.command(a.program, "pin", "--global")
				pin.add(b, cmd, 0)
				peak = max(peak, int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)) //nolint:unconvert // 32 bits on some systems
				a.exits(0, "pin", "--global", "--undo")
			}
			pin.beside(b, verify, "verify")
			b.ReportMetric(float64(peak)/1024, "peak-MiB")
		})
	}
}

// writeHistory writes in pieces, since a child's peak memory is never counted as less than its parent's.
func (a *account) writeHistory(megabytes int) {
	f, err := os.Create(filepath.Join(a.home, ".claude.json"))
	a.ok(err)
	fmt.Fprint(f, `{"projects":{`)
	line := `{"display":"` + strings.Repeat("please fix the thing number 12 ", 13) + "\",\"pastedContents\":{}},\n"
	for i := range megabytes * 23 {
		fmt.Fprintf(f, `"/home/u/p%d":{"history":[%s{}]},`, i, strings.Repeat(line, 100))
	}
	servers := testserver.Object{}
	for i := range 10 {
		servers[fmt.Sprint("s", i)] = testserver.Object{"command": "srv"}
	}
	fmt.Fprintf(f, `"/home/u":{}},"mcpServers":%s}`, testserver.JSON(servers))
	a.ok(f.Close())
}
