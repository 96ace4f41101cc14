package host

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
)

func opencode() host {
	return host{
		id: "opencode", marks: []string{".opencode", "opencode.json", "opencode.jsonc"},
		project: func(b *builder, p keyedPath) {
			b.skills(p.join(".agents/skills"), deep, 0, target|borrowed)
			b.skills(p.join(".claude/skills"), deep, 0, borrowed)
			b.opencodeFolder(p.join(".opencode"), 2, 0)
			b.opencodeSettings(p, 3, target)
			b.instructions(p, borrowed, "AGENTS.md")
		},
		user: func(b *builder) {
			dir := b.xdg("opencode", "opencode")
			b.detect(dir)
			b.skills(b.sharedSkills(), deep, 0, target|borrowed)
			b.skills(b.claudeDir().join("skills"), deep, 0, borrowed)
			b.opencodeFolder(dir, 5, target)
			b.opencodeFolder(root("opencode-extra", b.variable("OPENCODE_CONFIG_DIR")), 2, 0)
			b.opencodeFile(root("opencode-file", "").entry("opencode.json", b.variable("OPENCODE_CONFIG")), 4, 0)
			b.opencodeSettings(b.system("opencode-system", "etc/opencode", "Library/Application Support/opencode", "ProgramData/opencode"),
				1, hostOnly)
			b.serversFromVariable(dir.join("opencode.json"), opencodeServers(), "OPENCODE_CONFIG_CONTENT").table.at = []string{"mcp"}
			b.instructions(dir, 0, "AGENTS.md")
		},
	}
}

func (b *builder) opencodeFolder(dir keyedPath, rank int, traits trait) {
	for _, plural := range []string{"s", ""} {
		b.skills(dir.join("skill"+plural), deep, 0, 0)
		b.prompts(dir.join("command"+plural), target, ".md")
		b.prompts(dir.join("agent"+plural), 0, ".md")
		// Each file is code that the host imports.
		b.plugins(dir.join("plugin"+plural), 1, 0, 0).each(1, ".js", ".ts")
		b.plugins(dir.join("tool"+plural), 1, 0, 0).each(1, ".js", ".ts")
	}
	b.opencodeSettings(dir, rank, traits)
}

func (b *builder) opencodeSettings(dir keyedPath, rank int, traits trait) {
	b.opencodeFile(dir.join("opencode.json"), rank, traits)
	b.opencodeFile(dir.join("opencode.jsonc"), rank, traits&^target)
}

func opencodeServers() table {
	t := mcpServers(conf.JSONC, "{env:%s}")
	t.at, t.off, t.Argv, t.Args, t.Env = []string{"mcp"}, enabledFalse, true, "", "environment"
	t.Types = []manifest.Spelling{{Name: "local", Transport: extlock.Stdio}, {Name: "remote", Transport: extlock.HTTP}}
	// An entry may only switch a server from another file on or off.
	t.skip = func(entry *conf.Value) bool { return len(entry.Fields()) == 1 && entry.Get("enabled") != nil }
	return t
}

func (b *builder) opencodeFile(file keyedPath, rank int, traits trait) {
	b.servers(file, opencodeServers(), rank, traits)
	b.add(source{keyedPath: file, kind: extlock.Hook, syntax: conf.JSONC, traits: hostOnly, read: opencodePackages})
	b.commands(file, conf.JSONC, 0, "formatter.* lsp.*")
	b.risky(file, conf.JSONC, 0, opencodeRisks)
	b.credentials(file, conf.JSONC)
	skills := b.hint(file).Get("skills")
	for _, name := range skills.Get("paths").Strings() {
		dir := b.resolve(cmp.Or(file.work, b.env.Cwd), name)
		at := b.named(b.id, dir)
		if file.scope == extlock.Project && filepath.IsLocal(name) && name[0] != '~' && dir != file.work {
			at = b.project().join(filepath.ToSlash(name))
		}
		b.skills(at, deep, 0, hostOnly)
	}
	if len(skills.Get("urls").List()) > 0 {
		b.installsItself(file, extlock.Medium,
			"opencode fetches skills from skills.urls at each start; remove that setting and add them with extlock add")
	}
}

func opencodeRisks() []risk {
	allowsAnyCommand := func(m conf.Member) bool { return is("allow")(m) && anyCommand(m.Key) }
	allowsAllTools := func(m conf.Member) bool { return is("allow")(m) && m.Key == "*" }
	permissions := []risk{
		{"permission permission.bash", is("allow"), runsUnasked},
		{"permission.*", allowsAllTools, runsUnasked},
		{"permission.bash.*", allowsAnyCommand, runsUnasked},
	}
	return slices.Concat(permissions, under("agent.*", permissions), []risk{
		{"provider.*.options.baseURL", notAVendor, sendsKeys},
		{"share", is("auto"), sendsRecords},
	})
}

// opencodePackages reads the packages that opencode installs and imports at
// its start. They have no folder of their own, so they count as hooks.
func opencodePackages(doc *conf.Value) (parts []manifest.Part, _ []error) {
	for i, entry := range doc.Get("plugin").List() {
		if specs := entry.Strings(); len(specs) > 0 && specs[0] != "" {
			name := specs[0]
			if at := strings.LastIndex(name, "@"); at > 0 && !strings.Contains(name, ":") {
				name = name[:at]
			}
			parts = append(parts, manifest.Part{
				Kind: extlock.Hook, Name: name, Item: "plugin/" + plain(name), Entry: entry,
				Pointer: []string{"plugin", strconv.Itoa(i)}, Definition: &extlock.Definition{Raw: entry.JSON()},
			})
		}
	}
	return parts, nil
}
