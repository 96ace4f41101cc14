package host

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
)

// client returns a function that runs a real client in the project, with no network.
func client(t *testing.T, env Env, name string) func(args ...string) []byte {
	t.Helper()
	program, unshare := testenv.Program(t, name), testenv.Program(t, "unshare")
	flags := []string{"-n", "-rn"}
	usable := slices.IndexFunc(flags, func(flag string) bool { return exec.Command(unshare, flag, "true").Run() == nil })
	if usable < 0 {
		testenv.Lacks(t, "needs a network namespace")
	}
	return func(args ...string) []byte {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), unshare, append([]string{flags[usable], program}, args...)...)
		cmd.Dir, cmd.Env = env.Project, append(testenv.Env(t), "HOME="+env.Home, "DISABLE_TELEMETRY=1")
		out, err := cmd.Output()
		if exit, ok := err.(*exec.ExitError); ok { //nolint:errorlint // Output does not wrap it
			t.Fatalf("%s %v: %v\n%s%s", name, args, err, out, exit.Stderr)
		} else if err != nil {
			t.Fatal(err)
		}
		return out
	}
}

const quietCodex = `
-- home/.codex/config.toml --
check_for_update_on_startup = false
[analytics]
enabled = false
`

func TestRealCodex(t *testing.T) {
	t.Parallel()
	env := setUp(t, quietCodex+`
-- home/market/.agents/plugins/marketplace.json --
{"name":"acme","plugins":[{"name":"kit","source":{"source":"local","path":"./kit"}}]}
-- home/market/kit/.codex-plugin/plugin.json --
{"name":"kit","version":"1.2.0","skills":"./skills/"}
-- home/market/kit/skills/a/SKILL.md --
---
name: a
description: d
---
`)
	codex := client(t, env, "codex")
	codex("mcp", "add", "files", "--env", "K=v", "--", "npx", "-y", "a b")
	codex("mcp", "add", "docs", "--url", "https://example.com/mcp", "--bearer-token-env-var", "KEY")
	codex("plugin", "marketplace", "add", filepath.Join(env.Home, "market"))
	codex("plugin", "add", "kit@acme")
	same(t, describe(env, inventory(t, env)), []string{
		"mcp:codex/config.toml#files [npx -y a b]", "mcp:codex/config.toml#docs [https://example.com/mcp]",
		"plugin:codex-plugins/kit@acme claim=plugin:kit@acme", "skill:codex-plugins/kit@acme/skills/a in=kit@acme",
	})
	if got := Open(env).Marketplaces()["acme"]; got != filepath.Join(env.Home, "market") {
		t.Errorf("the marketplace is %q", got)
	}
}

func TestRealCodexReadsOurEntry(t *testing.T) {
	t.Parallel()
	env := setUp(t, "")
	codex := client(t, env, "codex")
	if _, err := add(t, Open(env), "codex", extlock.MCP, extlock.User,
		extlock.Definition{Command: "x", PassEnv: []string{"KEY"}}); err != nil {
		t.Fatal(err)
	}
	var list []struct {
		Transport struct {
			Command string
			EnvVars []string `json:"env_vars"`
		}
	}
	out := codex("-c", "analytics.enabled=false", "mcp", "list", "--json")
	if err := json.Unmarshal(out, &list); err != nil || len(list) != 1 || list[0].Transport.Command != "x" ||
		!slices.Equal(list[0].Transport.EnvVars, []string{"KEY"}) {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestRealGemini(t *testing.T) {
	t.Parallel()
	env := setUp(t, `
-- home/.gemini/settings.json --
{"privacy":{"usageStatisticsEnabled":false},"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false}}
-- home/.gemini/trustedFolders.json --
{"@PROJECT@":"TRUST_FOLDER","@HOME@/src":"TRUST_FOLDER"}
-- home/src/kit/gemini-extension.json --
{"name":"kit","version":"1.0.0","mcpServers":{"t":{"httpUrl":"https://example.com/t"}}}
`)
	gemini := client(t, env, "gemini")
	gemini("mcp", "add", "-e", "K=v", "files", "npx", "pkg@1")
	gemini("mcp", "add", "-s", "user", "-t", "http", "docs", "https://example.com/mcp")
	gemini("extensions", "link", filepath.Join(env.Home, "src/kit"), "--consent")
	gemini("extensions", "disable", "kit", "--scope", "workspace")
	same(t, describe(env, inventory(t, env)), []string{
		"mcp:project/.gemini/settings.json#files [npx pkg@1]", "mcp:gemini-cli/settings.json#docs [https://example.com/mcp]",
		"plugin:gemini-cli/extensions/kit disabled claim=home/src/kit",
		"mcp:gemini-cli/extensions/kit/gemini-extension.json#t disabled in=kit [https://example.com/t]",
	})
}

func TestRealSkills(t *testing.T) {
	t.Parallel()
	env := setUp(t, "-- home/src/demo/SKILL.md --\n---\nname: demo\ndescription: d\n---\n")
	skills := client(t, env, "skills")
	skills("add", filepath.Join(env.Home, "src"), "-y", "-a", "claude-code", "-a", "codex")
	same(t, describe(env, inventory(t, env)),
		[]string{"skill:project/.agents/skills/demo also=[skill:project/.claude/skills/demo] claim=home/src"})
}
