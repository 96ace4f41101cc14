package main

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testnpm"
	"github.com/extlock/extlock/internal/dev/testserver"
)

// benchFamily are servers that share the MCP library and its dependencies.
var benchFamily = []string{
	benchPackage, "@modelcontextprotocol/server-memory", "@modelcontextprotocol/server-sequential-thinking",
	"@modelcontextprotocol/server-everything", "@modelcontextprotocol/server-github", "@upstash/context7-mcp",
	"@notionhq/notion-mcp-server", "tavily-mcp", "airtable-mcp-server", "@supabase/mcp-server-supabase",
}

// BenchmarkColdInstall locks and installs servers with empty caches, and counts npm's share too. Beside it npm installs
// each in a folder of its own, as npx would, with one cache. The targets are 1.0 of npm's CPU for one, and 0.6 for ten.
func BenchmarkColdInstall(b *testing.B) {
	testenv.Program(b, "npm")
	machine := got(testnpm.MachineEnv())(b)
	newUser := func(b *testing.B) *mcpUser {
		u := newMCPUser(b, b.TempDir(), b.TempDir())
		u.env = slices.Concat(u.env, []string{"HTTPS_PROXY=", "npm_config_ignore_scripts=true",
			"EXTLOCK_TRUSTED_ROOT=" + testenv.Shared(b, "vectors", "sigstore", "trusted_root.json")}, machine)
		return u
	}
	cpu := func(b *testing.B, cmd *exec.Cmd) time.Duration {
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%s: %v\n%s", cmd, err, out)
		}
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	for _, count := range []int{1, 10} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			settings := mcpSettings{map[string]mcpServerEntry{}}
			for i, spec := range benchFamily[:count] {
				settings.Servers[fmt.Sprint("s", i)] = mcpServerEntry{Command: "npx", Args: []string{"-y", spec}}
			}
			var lock, install, npm time.Duration
			for b.Loop() {
				u, other := newUser(b), newUser(b)
				testserver.Files{".mcp.json": testserver.JSON(settings),
					"extlock.toml": "[policy]\nfail_on = \"critical\"\n"}.Write(b, u.project)
				u.extlock("trust")
				lock += cpu(b, u.command(u.program, "lock"))
				install += cpu(b, u.command(u.program, "pin")) // which installs the trees
				for _, spec := range benchFamily[:count] {
					npm += cpu(b, other.command("npm", "install", "--audit=false", "--fund=false", "--prefix="+b.TempDir(), spec))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(lock.Seconds()/float64(b.N), "lock-cpu-s")
			b.ReportMetric(install.Seconds()/float64(b.N), "install-cpu-s")
			b.ReportMetric(float64(lock+install)/float64(npm), "x-npm-cpu")
		})
	}
}
