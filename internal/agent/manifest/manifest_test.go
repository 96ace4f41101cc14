package manifest

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/extlock/extlock/internal/syntax/conf"
)

func files(pairs ...string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for pair := range slices.Chunk(pairs, 2) {
		fsys[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return fsys
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestFind(t *testing.T) {
	fsys := files(
		".claude-plugin/plugin.json", `{"name": "kit", "description": "Top."}`,
		"SKILL.md", "---\nname: loses\n---\n",
		"a/skill.md", "\ufeff---\r\nname: é\r\ndescription: >\r\n  Two\r\n  lines.\r\n---\r\n",
		"a/inner/SKILL.md", "---\nname: inner\ndescription: Use when: asked\n---\n",
		"b/SKILL.md", "No front matter.",
		"b/plugin.json", `{"panels": []}`,
		"c/SKILL.md", "---\nname: [list]\n",
		"d/raven-plugin.toml", "[plugin]\nid = 'raven'",
		"e/gemini-extension.json", "{",
		"f/package.json", `{"name": "only-a-package"}`,
		"g/.github/plugin/plugin.json", `{"name": "g\u001b"}`,
		"node_modules/x/SKILL.md", "", ".git/x/SKILL.md", "",
	)
	fsys["link"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("a")}
	var got []string
	for _, b := range Find(fsys) {
		got = append(got, fmt.Sprintf("{%s %s %s %s}", b.Dir, b.Kind, b.Name, b.Description))
		if again, ok := Identify(fsys, b.Dir); !ok || again != b {
			t.Errorf("Identify(%s) = %v", b.Dir, again)
		}
	}
	expect(t, got, "{. plugin kit Top.}", "{a skill é Two lines.}", "{a/inner skill inner Use when: asked}",
		"{b skill  }", "{c skill  }", "{d plugin raven }", "{e plugin  }", "{g plugin  }")
}

func TestParts(t *testing.T) {
	entry, _ := conf.Parse([]byte(`{"name": "kit", "lspServers": {"go": {"command": "gopls"}}}`), conf.JSON)
	parts, problems := PartsWith(files(
		".claude-plugin/plugin.json", `{"skills": ["./extra", "../out"], "agents": "./one.md", "hooks": "./hooks/hooks.json",
			"mcpServers": ["./more.json", {"inline": {"command": "x"}}]}`,
		".codex-plugin/plugin.json", `{"skills": "./skills/", "mcpServers": "./.mcp.json"}`,
		".mcp.json", `{"$schema": "x", "bare": {"type": "http", "url": ""}, "bad": {}}`,
		"more.json", `{"mcpServers": {"helper": {"url": "https://example.com/sse", "headersHelper": "get"}}}`,
		"hooks/hooks.json", `{"description": "x", "modules": ["./m.ts"]}`,
		"monitors/monitors.json", `[{"name": "log", "command": "tail"}]`,
		"skills/a/SKILL.md", "", "extra/SKILL.md", "---\nname: named\n---\n",
		"commands/git/c.toml", "", "one.md", "---\nmcp_servers: {own: {command: y}}\n---\n",
	), entry)
	var got []string
	for _, p := range parts {
		line := fmt.Sprintf("%s %s %s", p.Kind, p.Name, p.Path)
		if def := p.Definition; def != nil {
			line += fmt.Sprintf(" %v %s %v", p.Pointer, def.Transport, def.Scripts)
		}
		got = append(got, line)
	}
	for _, p := range problems {
		got = append(got, p.Path+": "+p.Message)
	}
	expect(t, got,
		"hook go  [lspServers go]  [gopls]",
		"mcp inline .claude-plugin/plugin.json [mcpServers 1 inline] stdio []",
		"mcp bare .mcp.json [bare] http []",
		"prompt c commands/git/c.toml",
		"skill named extra",
		"hook modules hooks/hooks.json [modules]  []",
		"hook log monitors/monitors.json [0]  [tail]",
		"mcp helper more.json [mcpServers helper] sse [get]",
		"mcp own one.md [mcp_servers own] stdio []",
		"prompt one one.md",
		"skill a skills/a",
		`.mcp.json: line 1: the entry has no "command" and no URL (server "bad")`,
		`.claude-plugin/plugin.json: line 1: the path "../out" leaves the plugin, so what it names was not checked`,
	)
	if got := string(Inline(entry).Raw); got != `{"lspServers":{"go":{"command":"gopls"}}}` || Inline(nil) != nil {
		t.Errorf("Inline = %s", got)
	}
}

// hookItems returns the item of each command, given as the hooks of one group.
func hookItems(t *testing.T, matcher string, commands ...string) map[string]string {
	t.Helper()
	group := conf.NewArray()
	for _, c := range commands {
		group.Items = append(group.Items, conf.NewObject().With("command", conf.NewString(c)))
	}
	v, _ := conf.Parse(fmt.Appendf(nil, `{"Stop": [{"matcher": %q, "hooks": %s}]}`, matcher, group.JSON()), conf.JSON)
	parts, errs := Hooks(v)
	items, taken := map[string]string{}, map[string]bool{}
	for _, p := range parts {
		items[p.Definition.Scripts[0]], taken[p.Item] = p.Item, true
		if want := fmt.Sprintf(`{"matcher":%q,"hooks":[%s]}`, matcher, p.Entry.JSON()); string(p.Definition.Raw) != want {
			t.Errorf("Raw is %s, want %s", p.Definition.Raw, want)
		}
	}
	if len(errs) > 0 || len(taken) != len(commands) {
		t.Fatalf("%v, %v", parts, errs)
	}
	return items
}

func TestHookItems(t *testing.T) {
	item := func(matcher, command string) string { return hookItems(t, matcher, command)[command] }
	if got := item("Bash", "true"); got != "Stop/eee753c4" {
		t.Errorf("the item is %s: this would change every lock", got)
	}
	// A key does not depend on the version of Unicode that Go knows. This character came with version 16.
	if got := item("", "say \u00e9 \U0001FAE9"); got != "Stop/9a2d61ac" {
		t.Errorf("the item is %s: this would change the key of a hook that holds a new character", got)
	}
	if hookItems(t, "", "b", "a", "c", "c")["a"] != item("", "a") {
		t.Error("other hooks change an item")
	}
	if item("", "a") == item("", "a --more") || item("", "a") == item("Bash", "a") {
		t.Error("different hooks share an item")
	}
	for a, b := range map[string]string{
		"/home/ann/p/check.sh x":            `C:\Users\bo\p\check.sh x`,
		"send --token old":                  "send --token new",
		"curl -H 'Authorization: Bearer 1'": "curl -H 'Authorization: Bearer 2'",
	} {
		if item("", a) != item("", b) || hookItems(t, "", a, b)[a] != hookItems(t, "", b, a)[a] {
			t.Errorf("%q and %q", a, b)
		}
	}
}

func FuzzParts(f *testing.F) {
	f.Add(`{"mcpServers":{"a":{"command":"x","args":[1]}},"hooks":{"Stop":[{"hooks":[{"command":"x"}]}]},"skills":"."}`)
	f.Add("---\nname: a\nhooks: {Stop: [x]}\nmcpServers: [{a: {url: b}}]\n---\n")
	f.Fuzz(func(t *testing.T, s string) {
		parts, _ := Parts(files(".claude-plugin/plugin.json", s, ".mcp.json", s, "hooks/hooks.json", s, "manifest.json", s, "SKILL.md", s))
		seen := map[string]bool{}
		for _, p := range parts {
			key := fmt.Sprintf("%s %q %q", p.Kind, p.Path, p.Item)
			if seen[key] || p.Kind.Defined() && (p.Item == "" || !json.Valid(p.Definition.Raw)) {
				t.Errorf("bad part %+v", p)
			}
			seen[key] = true
		}
	})
}

func TestServerPackageReadsKeysAsNPMDoes(t *testing.T) {
	if name, ok := ServerPackage(files("package.json", `{"name": "real", "Name": "decoy", "bin": "a.js"}`)); name != "real" || !ok {
		t.Errorf("got %q, %t", name, ok)
	}
}
