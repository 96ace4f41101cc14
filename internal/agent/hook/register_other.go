package hook

import (
	_ "embed" // for Raven's plugin
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/tree"
)

// Hosts with no file of hooks.

func setOpenClaw(e *editor, program string) error {
	if policy := e.get("security", "installPolicy"); policy.Get("exec") != nil && !isProgram(policy.Get("exec", "command").Str()) {
		return fmt.Errorf("security.installPolicy runs another program, and %w; have that one run: extlock hook openclaw", ErrTaken)
	}
	if e.get("security", "$include") != nil {
		return fmt.Errorf("its security settings come from $include, and it %w; "+
			"set security.installPolicy there to run: extlock hook openclaw", ErrTaken)
	}
	if file, err := filepath.EvalSymlinks(program); err == nil {
		program = file // OpenClaw refuses a link
	}
	type exec struct {
		Source   string   `json:"source"`
		Command  string   `json:"command"`
		Args     []string `json:"args"`
		Timeout  int64    `json:"timeoutMs"`
		NoOutput int64    `json:"noOutputTimeoutMs"`
		PassEnv  []string `json:"passEnv"`
	}
	e.set(struct {
		Enabled bool `json:"enabled"`
		Exec    exec `json:"exec"`
	}{true, exec{"exec", program, []string{"hook", OpenClaw}, timeout.Milliseconds(), timeout.Milliseconds(), strings.Fields(`
		HOME USERPROFILE APPDATA LOCALAPPDATA XDG_CONFIG_HOME XDG_CACHE_HOME XDG_STATE_HOME EXTLOCK_SYSTEM_CONFIG
		OPENCLAW_HOME OPENCLAW_STATE_DIR OPENCLAW_CONFIG_PATH OPENCLAW_WORKSPACE_DIR OPENCLAW_PROFILE`)}}, "security", "installPolicy")
	return nil
}

func unsetOpenClaw(e *editor) {
	if isProgram(e.get("security", "installPolicy", "exec", "command").Str()) {
		e.drop("security", "installPolicy")
	}
}

// nanobotPatterns are searched for in the lower-cased command. They cannot
// parse, so each keeps to the start of a command, behind any launcher.
func nanobotPatterns() []string {
	const (
		start = `(?:^|[;&|(\n` + "`" +
			`]|-c\s+["'])\s*(?:(?:\w+=\S*|-\S+|sudo|env|nohup|exec|do|then|npx|bunx|pnpx|npm|pnpm|yarn|dlx|x|uvx|uv|run)\s+)*(?:\S*/)?`
		words = `(?:@\S+)?\s+(?:-\S+\s+(?:[^-\s]\S*\s+)?)*`
		line  = `[^;&|\n]*`
	)
	return []string{
		start + `(?:clawhub|clawdhub|skills|apm)` + words + `(?:add|a|i|install|update|upgrade|check|use|experimental_\w+)(?:\s|$)`,
		start + `add-skill\b`,
		start + `(?:cow|atomic-agent|claude|claude-code|codex|gemini|gemini-cli|copilot|openclaw|hermes|gh)` + words +
			`(?:skills?|plugins?|extensions|mcp)\s+(?:marketplace\s+)?(?:add|i|install|link|set|update|upgrade|enable)\b`,
		start + `(?:git\s+clone|cp|mv|ln|rsync|unzip|tar|curl|wget|tee)\s` + line + `\.nanobot/workspace/(?:skills|plugins)\b`,
		`>\s*\S*\.nanobot/(?:config\.json|workspace/(?:skills|plugins)/)`,
		start + `extlock` + words + `(?:accept|add|trust|remove|sign|(?:update|lock)(?!` + line +
			`--(?:dry-run|check))|hook\s+uninstall|quarantine\s+restore)\b`,
		start + `extlock\s` + line + `--(?:trust|undo|restore)\b|extlock_trust=`,
	}
}

// nanobotList finds the list. Either spelling works, and camel case wins.
func nanobotList(e *editor) []string {
	if exec := e.get("tools", "exec"); exec.Get("denyPatterns") == nil && exec.Get("deny_patterns") != nil {
		return []string{"tools", "exec", "deny_patterns"}
	}
	return []string{"tools", "exec", "denyPatterns"}
}

// nanobotMark is a comment to Python. It tells extlock's patterns, of any
// version, from the user's.
const nanobotMark = "(?#extlock)"

func setNanobot(e *editor, _ string) error {
	at, want := nanobotList(e), nanobotPatterns()
	if !slices.ContainsFunc(want, func(p string) bool { return !e.get(at...).Has(nanobotMark + p) }) {
		return nil
	}
	unsetNanobot(e)
	for _, pattern := range want {
		e.add(nanobotMark+pattern, at...)
	}
	return nil
}

func unsetNanobot(e *editor) {
	at := nanobotList(e)
	for i, v := range slices.Backward(e.get(at...).List()) {
		if strings.HasPrefix(v.Str(), nanobotMark) {
			e.drop(append(at, strconv.Itoa(i))...)
		}
	}
}

const cowAllowList = "mcp_stdio_command_allowlist"

func setCowAgent(e *editor, _ string) error {
	switch list := e.get(cowAllowList).Strings(); {
	case len(list) == 0:
		e.set([]string{"extlock"}, cowAllowList)
	case !slices.Equal(list, []string{"extlock"}):
		return fmt.Errorf(`%s is your own, and %w; make it ["extlock"]`, cowAllowList, ErrTaken)
	}
	return nil
}

func unsetCowAgent(e *editor) {
	if slices.Equal(e.get(cowAllowList).Strings(), []string{"extlock"}) {
		e.drop(cowAllowList)
	}
}

// RavenGate is the name of extlock's plugin for Raven.
const RavenGate = "extlock-gate"

//go:embed raven_gate.py
var ravenCode string

// RavenPlugin returns the files of a plugin that passes Raven's tool calls to
// program. Workspace is where Raven's tools start their paths.
func RavenPlugin(program, workspace string) *tree.Tree {
	literal := func(s string) string { return string(conf.NewString(s).JSON()) }
	code := strings.NewReplacer(`"@PROGRAM@"`, literal(program), `"@WORKSPACE@"`, literal(workspace)).Replace(ravenCode)
	return tree.New([]tree.Entry{
		tree.Bytes("extlock_gate.py", []byte(code)),
		tree.Bytes("raven-plugin.toml", []byte(`[plugin]
id = "`+RavenGate+`"
version = "1"
enabled_by_default = true

[[plugin.contributes.tool_gates]]
name = "extlock"
factory = "extlock_gate:make"
`)),
	})
}
