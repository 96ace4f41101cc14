package main_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

// BenchmarkScanPlugin scans a plugin of real skills, and then has accept judge a change to one of its files.
// The targets are 5 times the hashing floor, and a fifth of the scan.
func BenchmarkScanPlugin(b *testing.B) {
	program, all := releaseAccount(b).program, realSkills(b)
	testenv.Program(b, "openssl")
	for _, skills := range []int{100, 1000} {
		b.Run(fmt.Sprint(skills), func(b *testing.B) {
			const plugin = ".claude/skills/kit"
			a := newAccount(b)
			a.program = program
			a.copySkills(all, skills, filepath.Join(a.project, plugin, "skills"))
			a.write(testserver.Files{plugin + "/.claude-plugin/plugin.json": `{"name":"kit"}`, plugin + "/README.md": "Old.\n",
				"extlock.toml": "[policy]\nfail_on = \"critical\"\n"})
			a.exits(0, "trust")
			a.exits(0, "lock")
			a.write(testserver.Files{plugin + "/README.md": "New.\n"})
			var scan, floor, change cost
			for b.Loop() {
				scan.add(b, a.command(a.program, "scan", plugin), 1)
				floor.add(b, a.command("sh", "-c", `find "$0" -type f -print0 | xargs -0 openssl dgst -sha256 >/dev/null`, plugin), 0)
				change.add(b, a.command(a.program, "accept", "kit", "--yes", "--dry-run"), 0)
			}
			scan.beside(b, floor, "floor")
			b.ReportMetric(float64(change.cpu)/float64(scan.cpu), "change-x-scan-cpu")
		})
	}
}
