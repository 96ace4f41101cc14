package host

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/extlock/extlock/internal/syntax/conf"
)

// claudeSettings declares a settings file, and returns a source for each sort of thing in it.
func (b *builder) claudeSettings(at keyedPath, traits trait) []*source {
	hooks := b.hooks(at, conf.JSONC, traits, []string{"statusLine"}, []string{"subagentStatusLine"}, []string{"fileSuggestion"},
		[]string{"apiKeyHelper"}, []string{"awsAuthRefresh"}, []string{"awsCredentialExport"}, []string{"otelHeadersHelper"})
	hooks.blank = new("{}")
	commands := b.commands(at, conf.JSONC, traits,
		"gcpAuthRefresh proxyAuthHelper processWrapper policyHelper.path sandbox.ripgrep sandbox.bwrapPath sandbox.socatPath")
	b.credentials(at, conf.JSONC)
	return []*source{hooks, commands, b.risky(at, conf.JSONC, traits, claudeRisks)}
}

func claudeRisks() []risk {
	return append([]risk{
		{"permissions.defaultMode", is("bypasspermissions"), runsUnasked},
		{"permissions.allow.[]", blanket(anyCommand, "Bash", "PowerShell", "Monitor"), runsUnasked},
		{"permissions.additionalDirectories.[] sandbox.filesystem.allowWrite.[]", wideFolder, writesAll},
		{"enableAllProjectMcpServers", is("true"), "starts every server in a project's .mcp.json without asking"},
		{"disableAllHooks", is("true"), noHooks},
		{"skipDangerousModePermissionPrompt", is("true"), "drops the warning before a session in which nothing is asked"},
		{"sandbox.enabled", is("false"), noSandbox},
		{"sandbox.filesystem.disabled sandbox.enableWeaker* sandbox.allowAppleEvents sandbox.network.allowAllUnixSockets",
			is("true"), weakSandbox},
		{"sandbox.excludedCommands.[]", commandPattern(anyCommandFrom), weakSandbox},
		{"sandbox.network.allowedDomains.[]", is("*"), weakSandbox},
		{"sandbox.network.*ProxyPort forceLoginGatewayUrl", isSet, sendsKeys},
	}, claudeVariables()...)
}

func claudeVariables() []risk {
	return under("env", append([]risk{
		{"CLAUDE_CODE_SHELL* CLAUDE_CODE_PROCESS_WRAPPER CLAUDE_CODE_GIT_BASH_PATH CLAUDE_ENV_FILE " +
			"CLAUDE_CONFIG_DIR CLAUDE_CODE_PLUGIN_*DIR CLAUDE_CODE_PLUGIN_*DIRS", isSet, loadsCode},
		{"CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE", isSet, noHooks},
		{"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB", is("0", "false"), "passes the host's keys on to the commands that it runs"},
	}, riskyVariables()...))
}

// withoutOwnVariables takes out what pin and hook install write into the user's
// settings. Those values are on one machine only, and so belong in no lock.
func (v *view) withoutOwnVariables(file keyedPath, doc *conf.Value) *conf.Value {
	variables := doc.Get("env")
	if variables == nil || file.abs != v.claudeDir().join("settings.json").abs {
		return doc
	}
	var kept []conf.Member
	for _, m := range variables.Fields() {
		if m.Key == prefixVariable && m.Value.Str() == claudeShellScript(v) {
			continue
		}
		if m.Key == seedVariable && m.Value.Is(conf.String) {
			others := *m.Value
			folders := withoutString(filepath.SplitList(others.Text), ownFolder(v.claudeDir()).abs)
			others.Text = strings.Join(folders, string(os.PathListSeparator))
			m.Value = &others
		}
		kept = append(kept, m)
	}
	return doc.With("env", conf.NewObject(kept...))
}
