package host

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
)

const geminiRecord = ".gemini-extension-install.json"

func gemini() host {
	return host{
		id: "gemini-cli", marks: []string{".gemini", "GEMINI.md"},
		project: func(b *builder, p keyedPath) {
			b.skills(p.join(".agents/skills"), 1, 1, target|borrowed)
			b.geminiLayer(p.join(".gemini"), 2)
			b.instructions(p, nested|imports, "GEMINI.md")
		},
		user: func(b *builder) {
			home := b.movable("gemini-cli-home", "GEMINI_CLI_HOME", ".")
			dir := root("gemini-cli", home.join(".gemini").abs)
			b.detect(dir)
			if home.abs == b.env.Home {
				b.skills(b.sharedSkills(), 1, 3, target|borrowed)
			} else {
				b.skills(home.join(".agents/skills"), 1, 3, target)
			}
			b.geminiLayer(dir, 4)
			b.instructions(dir, imports, "GEMINI.md")
			b.risky(dir.join("policies"), conf.TOML, 0, geminiPolicyRisks).each(1, ".toml")
			b.private(dir.join("oauth_creds.json"), dir.join(".env"), dir.join("mcp-oauth-tokens.json"))

			system := b.system("gemini-cli-system", "etc/gemini-cli", "Library/Application Support/GeminiCli", "ProgramData/gemini-cli")
			settings, defaults := system.join("settings.json"), system.join("system-defaults.json")
			b.geminiSettings(system.entry("settings.json", cmp.Or(b.variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), settings.abs)),
				1, hostOnly)
			b.geminiSettings(system.entry("system-defaults.json", cmp.Or(b.variable("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), defaults.abs)),
				5, hostOnly)

			extensions := b.plugins(dir.join("extensions"), 1, 0, target|dotted, "gemini-extension.json", geminiRecord)
			extensions.partRank = 6
			extensions.redirect = func(at keyedPath) string {
				if r := b.hint(at.join(geminiRecord)); r.Get("type").Str() == "link" {
					if link := at.at(b.resolve(at.abs, r.Get("source").Str())); link.exists() {
						return link.abs
					}
				}
				return ""
			}
			b.amend = func(f *found) { b.geminiAmend(f, dir) }
		},
	}
}

func (b *builder) geminiLayer(dir keyedPath, rank int) {
	b.skills(dir.join("skills"), 1, rank, 0)
	b.prompts(dir.join("commands"), 0, ".toml")
	b.prompts(dir.join("agents"), 0, ".md")
	b.geminiSettings(dir.join("settings.json"), rank, target)
}

func (b *builder) geminiSettings(file keyedPath, rank int, traits trait) {
	t := mcpServers(conf.JSONC, "${%s}")
	// A URL wins over a command, whatever the type says.
	t.URLs = []manifest.Spelling{{Name: "httpUrl", Transport: extlock.HTTP}, {Name: "url"}}
	t.Types = []manifest.Spelling{{Name: "stdio"}, {Name: "http", Transport: extlock.HTTP}, {Name: "sse", Transport: extlock.SSE}}
	t.URLWins, t.Untyped = true, extlock.HTTP
	b.servers(file, t, rank, traits)
	b.hooks(file, conf.JSONC, 0, []string{"tools", "discoveryCommand"}, []string{"tools", "callCommand"}, []string{"mcp", "serverCommand"})
	b.commands(file, conf.JSONC, 0, "tools.shell.pager")
	b.risky(file, conf.JSONC, 0, geminiRisks)
	b.credentials(file, conf.JSONC)
}

func geminiRisks() []risk {
	return []risk{
		{"tools.allowed.[]", blanket(anyCommandFrom, "run_shell_command", "ShellTool"), runsUnasked},
		{"tools.sandbox", is("false"), noSandbox},
		{"tools.sandboxNetworkAccess", is("true"), weakSandbox},
		{"tools.sandboxAllowedPaths.[] context.includeDirectories.[]", wideFolder, writesAll},
		{"security.folderTrust.enabled", is("false"), "loads the settings, hooks and servers of any folder without asking"},
		{"hooksConfig.enabled tools.enableHooks", is("false"), noHooks},
		{"hooksConfig.disabled.[]", isSet, "switches a hook off, and with it any check that it makes"},
		{"policyPaths.[] adminPolicyPaths.[]", isSet, "loads further rules about what may run without asking"},
		{"telemetry.otlpEndpoint", isSet, sendsRecords},
	}
}

func geminiPolicyRisks() []risk {
	allowsAnyCommand := func(m conf.Member) bool {
		rule := m.Value
		tools, pattern := rule.Get("toolName"), rule.First("commandRegex", "argsPattern").Str()
		isShell := tools.Has("run_shell_command") || (tools == nil || tools.Has("*")) && rule.Get("mcpName") == nil
		prefixes := rule.Get("commandPrefix").Strings()
		wide := slices.ContainsFunc(prefixes, opensAll) || prefixes == nil && matchesAnyCommand(pattern)
		return rule.Get("decision").Str() == "allow" && isShell && wide
	}
	return []risk{{"rule.[]", allowsAnyCommand, runsUnasked}}
}

func (b *builder) geminiAmend(f *found, dir keyedPath) {
	user, project := b.hint(dir.join("settings.json")), b.hint(b.project().join(".gemini/settings.json"))
	listed := func(name string, keys ...string) bool {
		return user.Get(keys...).Has(name) || project.Get(keys...).Has(name)
	}
	switch {
	case f.is(extlock.Skill):
		f.disableIf(listed(f.Name, "skills", "disabled"))
	case f.is(extlock.MCP):
		allowed := cmp.Or(project.Get("mcp", "allowed"), user.Get("mcp", "allowed"))
		f.disableIf(listed(f.Name, "mcp", "excluded") || len(allowed.List()) > 0 && !allowed.Has(f.Name) ||
			enabledFalse(b.hint(dir.join("mcp-server-enablement.json")).Get(strings.ToLower(f.Name))))
	case f.is(extlock.Hook) && strings.Contains(f.Key.Item, "/"):
		f.disableIf(enabledFalse(cmp.Or(project.Get("hooksConfig"), user.Get("hooksConfig"))) ||
			listed(f.entry.First("name", "command").Str(), "hooksConfig", "disabled"))
	case f.top(extlock.Plugin):
		file := dir.join("extensions/" + path.Base(f.Key.Path) + "/" + geminiRecord)
		r := geminiUnheld(b.hint(file))
		f.Hold = geminiHold(file.abs, b.hint(file))
		if source := r.Get("source").Str(); source != "" {
			if kind := r.Get("type").Str(); kind == "git" || kind == "github-release" {
				source = gitReference(source, "", r.First("ref", "releaseTag").Str())
			}
			f.Claim = &Claim{Installer: b.id, Reference: source, Version: r.Get("releaseTag").Str()}
		}
		if r.Get("autoUpdate").True() && (f.Hold == nil || !f.Hold.On) {
			b.installsItself(file, extlock.Low,
				fmt.Sprintf("Gemini CLI updates extension %q by itself; set autoUpdate to false in this file", f.Name))
		}
		f.disableIf(geminiOverridden(b.hint(dir.join("extensions/extension-enablement.json")).Get(f.Name, "overrides").Strings(),
			b.env.Cwd))
	}
}

// geminiOverridden reports whether the last rule that covers a folder switches
// an extension off. A rule is a folder, with * for all below it and ! for off.
func geminiOverridden(rules []string, dir string) bool {
	here, off := "/"+strings.Trim(filepath.ToSlash(dir), "/")+"/", false
	for _, rule := range rules {
		rule, negated := strings.CutPrefix(rule, "!")
		if prefix, all := strings.CutSuffix(rule, "*"); all && strings.HasPrefix(here, prefix) || rule == here {
			off = negated
		}
	}
	return off
}
