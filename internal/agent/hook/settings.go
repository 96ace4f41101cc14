package hook

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// watched are the settings, of any host, that hold servers, hooks, plugins or
// marketplaces, say where those are loaded from, or could keep extlock from
// being asked. A slash leads into an object, and a final * matches any rest of a key.
const watched = `
	mcpServers mcp_servers servers mcp mcp.servers context_servers extensions tools/mcpServers tools/mcp_servers
	projects/*/mcpServers profiles/*/mcp_servers customizations/vscode/mcp settings/mcp settings/mcp.servers
	enableAllProjectMcpServers enabledMcpjsonServers projects/*/enabledMcpjsonServers

	hooks notify statusLine subagentStatusLine fileSuggestion apiKeyHelper awsAuthRefresh awsCredentialExport otelHeadersHelper
	gcpAuthRefresh proxyAuthHelper processWrapper policyHelper sandbox/ripgrep sandbox/bwrapPath sandbox/socatPath
	tools/discoveryCommand tools/callCommand tools/shell/pager model_providers/*/auth lspServers lsp/*/command formatter/*/command

	plugin plugins enabledPlugins marketplaces extraKnownMarketplaces chat.pluginLocations
	$include */$include skills/load/extraDirs skills/paths skills/urls skills/external_dirs skillDirectories
	agents/defaults/workspace agent_workspace
	skillForge/localDirs skillForge/autoInstall skill_forge/local_dirs skill_forge/auto_install

	disableAllHooks allowManagedHooksOnly allow_managed_hooks_only hooksConfig tools/enableHooks
	chat.useHooks chat.useClaudeHooks chat.hookFilesLocations
	features/hooks features/codex_hooks profiles/*/features/hooks profiles/*/features/codex_hooks
	security/installPolicy tools/exec/denyPatterns tools/exec/deny_patterns
	tools/exec/allowPatterns tools/exec/allow_patterns mcp_stdio_command_allowlist
	env/EXTLOCK_* env/XDG_* env/PATH env/HOME env/USERPROFILE env/APPDATA env/LOCALAPPDATA
	env/CLAUDE_CONFIG_DIR env/CLAUDE_CODE_PLUGIN_* env/CLAUDE_CODE_SIMPLE env/CLAUDE_CODE_SHELL*`

// SettingsChange names what differs between two texts of a settings file, among
// the settings that load or guard extensions and those at the dotted paths in
// more. It is empty if none does, and an error if the new text cannot be read.
func SettingsChange(file, before, after string, more ...string) (string, error) {
	if before == after {
		return "", nil
	}
	syntaxes := []conf.Syntax{conf.JSON, conf.JSONC, conf.JSON5}
	if s := conf.SyntaxOf(file); s == conf.TOML || s == conf.YAML {
		syntaxes = []conf.Syntax{s}
	}
	patterns := strings.Fields(watched)
	for _, dotted := range more {
		patterns = append(patterns, strings.ReplaceAll(dotted, ".", "/"))
	}
	syntax, old := syntaxes[len(syntaxes)-1], map[string]string{}
	for _, s := range syntaxes {
		if doc, err := conf.Parse([]byte(before), s); err == nil {
			// One comment makes a strict host drop the file, and the hooks in it.
			old = extract(doc, patterns)
			if doc.Get("hooks") != nil {
				syntax = s
			}
			break
		}
	}
	doc, err := conf.Parse([]byte(after), syntax)
	if err != nil {
		return "", err
	}
	return difference(old, extract(doc, patterns)), nil
}

// DeclaredChange is [SettingsChange] for the servers and hooks in the front
// matter of a skill or subagent.
func DeclaredChange(file, before, after string) string {
	read := func(text string) map[string]string {
		front := manifest.FrontMatter([]byte(text))
		if conf.SyntaxOf(file) == conf.TOML {
			front, _ = conf.Parse([]byte(text), conf.TOML) // no host loads what does not parse
		}
		return extract(front, []string{"hooks", "mcpServers", "mcp_servers", "mcp-servers"})
	}
	return difference(read(before), read(after))
}

func difference(old, now map[string]string) string {
	var changed []string
	for _, side := range []map[string]string{old, now} {
		for key := range maps.Keys(side) {
			if old[key] != now[key] {
				changed = append(changed, key)
			}
		}
	}
	slices.Sort(changed)
	return strings.Join(slices.Compact(changed), ", ")
}

func extract(doc *conf.Value, patterns []string) map[string]string {
	found := map[string]string{}
	var walk func(v *conf.Value, at string, steps []string)
	walk = func(v *conf.Value, at string, steps []string) {
		if len(steps) == 0 {
			if s := canonical(v); s != "{}" && s != "[]" {
				found[at[1:]] = s
			}
			return
		}
		prefix, wild := strings.CutSuffix(steps[0], "*")
		for _, m := range v.Fields() {
			if strings.EqualFold(m.Key, prefix) || wild && strings.HasPrefix(strings.ToUpper(m.Key), prefix) {
				walk(m.Value, at+"."+m.Key, steps[1:])
			}
		}
	}
	for _, pattern := range patterns {
		walk(doc, "", strings.Split(pattern, "/"))
	}
	// Some files are a table of servers with nothing around it.
	for _, m := range doc.Fields() {
		if m.Value.First("command", "url").Is(conf.String) {
			found[m.Key] = canonical(m.Value)
		}
	}
	if len(doc.List()) > 0 {
		found["servers"] = canonical(doc)
	}
	if doc.Get("hooks") != nil { // a host skips a file of a version that it does not know
		found["version"] = doc.Get("version").Scalar()
	}
	return found
}

// canonical is the same for two values that differ only in the order of keys.
func canonical(v *conf.Value) string {
	var parts []string
	switch v.Type {
	case conf.Object:
		for _, m := range slices.SortedFunc(slices.Values(v.Members), func(a, b conf.Member) int { return cmp.Compare(a.Key, b.Key) }) {
			parts = append(parts, strconv.Quote(m.Key)+canonical(m.Value))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case conf.Array:
		for _, item := range v.Items {
			parts = append(parts, canonical(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	return fmt.Sprintf("%d%q", v.Type, v.Text)
}
