package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/extlock/extlock"
)

const oneAgent = "-- home/.openagents/daemon.yaml --\nagents:\n- name: a\n  type: codex\n"

// settingsWith returns a whole file that holds one entry.
func settingsWith(t *testing.T, file string, pointer []string, entry json.RawMessage) string {
	t.Helper()
	var doc any
	err := json.Unmarshal(entry, &doc)
	for _, step := range slices.Backward(pointer) {
		if step == "0" {
			doc = []any{doc}
		} else {
			doc = map[string]any{step: doc}
		}
	}
	marshal := json.Marshal // which is also YAML
	if filepath.Ext(file) == ".toml" {
		marshal = toml.Marshal
	}
	data, bad := marshal(doc)
	if err = errors.Join(err, bad); err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// add puts an extension where Target says, as the add command would.
func add(t *testing.T, m *Machine, id string, kind extlock.Kind, scope extlock.Scope, def extlock.Definition) (extlock.Key, error) {
	t.Helper()
	key, err := m.Target(id, kind, scope, "démo 1")
	if err != nil {
		return key, err
	}
	place, err := m.Locate(key, scope)
	if err != nil || !place.Installable {
		t.Fatalf("Locate(%s) = %+v, %v", key, place, err)
	}
	name := filepath.Join(place.Base, place.Rel)
	switch kind {
	case extlock.Skill:
		write(t, filepath.Join(name, "SKILL.md"), "---\nname: demo\ndescription: d\n---\n")
	case extlock.Plugin:
		write(t, filepath.Join(name, "plugin.json"), `{"name": "demo"}`)
	case extlock.Prompt:
		write(t, name, "Hello.")
	default:
		pointer, entry, err := m.ServerEntry(key, def)
		if err != nil {
			return key, err
		}
		write(t, name, settingsWith(t, name, pointer, entry))
	}
	return key, nil
}

func TestTargetAgreesWithInventory(t *testing.T) {
	custom := Custom{
		Name: "mine", Skills: []string{".mine/skills", "~/.mine/skills"}, Servers: []string{"~/.mine/c.toml"}, ServersKey: "a.b",
	}
	for _, id := range Open(Env{Custom: []Custom{custom}}).IDs() {
		took := 0
		for _, kind := range []extlock.Kind{extlock.Skill, extlock.Plugin, extlock.MCP, extlock.Prompt} {
			for i := range 6 {
				env := setUp(t, oneAgent)
				scope := []extlock.Scope{extlock.Project, extlock.User}[i%2]
				env.GOOS, env.Custom = []string{"linux", "darwin", "windows"}[i/2], []Custom{custom}
				key, err := add(t, Open(env), id, kind, scope, extlock.Definition{Command: "x"})
				if err != nil {
					continue
				}
				took++
				if inv := inventory(t, env); len(inv.Items) != 1 || inv.Items[0].Key != key || len(inv.Problems) > 0 {
					t.Errorf("%s on %s: added %s, found %v", id, env.GOOS, key, describe(env, inv))
				} else if it := inv.Items[0]; !slices.Contains(it.Hosts, id) && (scope == extlock.Project || key.Root != "home") {
					t.Errorf("%s does not load %s: %v", id, key, it.Hosts)
				}
			}
		}
		if took == 0 {
			t.Errorf("nothing can be added for %s", id)
		}
	}
}

func TestTargetThroughALink(t *testing.T) {
	env := setUp(t, "-- project/.agents/skills/.keep --\n-- special.tsv --\nlink\tproject/.claude/skills\t../.agents/skills\n")
	key, err := add(t, Open(env), "claude-code", extlock.Skill, extlock.Project, extlock.Definition{})
	if got := keys(inventory(t, env)); err != nil || !slices.Equal(got, []string{key.String()}) {
		t.Errorf("added %s, %v; found %v", key, err, got)
	}
}

func TestTargetErrors(t *testing.T) {
	m := Open(setUp(t, oneAgent+"- name: b\n  type: claude\n-- home/.raven/config.json --\n{"))
	refused := func(id string, kind extlock.Kind, scope extlock.Scope, name, want string) {
		t.Helper()
		if key, err := m.Target(id, kind, scope, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Target(%s, %s, %q) = %s, %v; want %q", id, kind, name, key, err, want)
		}
	}
	refused("nope", extlock.Skill, extlock.User, "a", "nanobot, atomic-agent")
	refused("nanobot", extlock.Skill, extlock.Project, "a", "--global")
	refused("claude-desktop", extlock.Skill, extlock.User, "a", "no place")
	refused("claude-code", extlock.Hook, extlock.User, "a", "no place")
	refused("raven", extlock.Skill, extlock.User, "a", "config.json: line 2")
	refused("openagents", extlock.Skill, extlock.User, "a", "--host openagents/b")
	refused("claude-code", extlock.MCP, extlock.User, "", "cannot be the name")
	for _, name := range []string{
		"", ".", "..", "a/b", `a\b`, "a:b", "CON", "com1.txt", "a.", "a ", ".git", "GIT~1",
		".extlock-1", "a\n", "a\u202e", "\xff", strings.Repeat("a", 256),
	} {
		refused("claude-code", extlock.Skill, extlock.Project, name, "cannot be the name")
	}
	if key, err := m.Target("openagents/b", extlock.Skill, extlock.User, "x"); key.String() != "skill:openagents@b/.claude/skills/x" {
		t.Errorf("got %s, %v", key, err)
	}
}

func TestLocate(t *testing.T) {
	env := setUp(t, "-- home/.claude.json --\n{}")
	m := Open(env)
	for text, want := range map[string]string{
		"skill:project/.claude/skills/a":              "project .claude/skills/a install",
		"plugin:project/.claude/skills/a":             "project .claude/skills/a install",
		"skill:project/apps/web/.agents/skills/a":     "project apps/web/.agents/skills/a install",
		"skill:project/.claude/skills/a:b":            "project .claude/skills/a:b",
		"mcp:project/.claude/skills/a/.mcp.json#x":    "project .claude/skills/a/.mcp.json",
		"mcp:project/gone.code-workspace#x":           "project gone.code-workspace",
		"hook:project/.claude/settings.json#Stop/1":   "project .claude/settings.json",
		"skill:claude-code/skills/a":                  "home/.claude/skills a install",
		"mcp:claude-code-state/.claude.json#a":        "home .claude.json install",
		"plugin:claude-code-plugins/gone@market":      "home/.claude/plugins/cache gone@market",
		"skill:nanobot-workspace/skills/a":            "home/.nanobot/workspace/skills a install",
		"mcp:local@other-00000000/.claude.json#a":     "elsewhere",
		"plugin:nanobot-python/a":                     "elsewhere",
		"skill:cowagent-app/skills/a":                 "elsewhere",
		"skill:project/.git/hooks":                    "refused",
		"skill:project/.git/.claude/skills/a":         "refused",
		"skill:project/.claude/skills/a/.GIT./hooks":  "refused",
		"skill:project/src":                           "refused",
		"skill:project/src/a":                         "refused",
		"skill:project/skills/a":                      "refused",
		"skill:project/.claude/skills":                "refused",
		"skill:project/.claude/skills/a#b":            "refused",
		"skill:project/.claude/settings.json":         "refused",
		"skill:project/node_modules/.claude/skills/a": "refused",
		"plugin:project/.agents/skills/a":             "refused",
		"prompt:project/.claude/commands/a.sh":        "refused",
		"prompt:project/.github/workflows/a.md":       "refused",
		"mcp:project/package.json#a":                  "refused",
		"mcp:project/.mcp.json":                       "refused",
		"mcp:project/.mcp.json/a#b":                   "refused",
		"skill:home/.ssh":                             "refused",
		"skill:home/.agents/skills":                   "refused",
		"plugin:claude-code/hooks":                    "refused",
		"plugin:claude-code-plugins/marketplaces":     "refused",
	} {
		key, err := extlock.ParseKey(text)
		if err != nil {
			t.Fatal(err)
		}
		scope, other := extlock.User, extlock.Project
		if key.Root == "project" {
			scope, other = other, scope
		}
		place, err := m.Locate(key, scope)
		base, _ := below(filepath.Dir(env.Home), place.Base)
		got := base + " " + place.Rel + map[bool]string{true: " install"}[place.Installable]
		if errors.Is(err, ErrElsewhere) {
			got = "elsewhere"
		} else if err != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("Locate(%s) = %s (%v), want %s", key, got, err, want)
		}
		if _, err := m.Locate(key, other); err == nil || errors.Is(err, ErrElsewhere) {
			t.Errorf("Locate(%s) in the wrong scope: %v", key, err)
		}
	}
	for _, path := range []string{".claude/skills/../../src", "/.claude/skills/a", `.claude/skills/..\..\a`, ".claude/skills//a", ""} {
		if _, err := m.Locate(extlock.Key{Kind: extlock.Skill, Root: "project", Path: path}, extlock.Project); err == nil {
			t.Errorf("%q was located", path)
		}
	}
}

func TestServerEntriesReadBack(t *testing.T) {
	for _, def := range []extlock.Definition{
		{Transport: extlock.Stdio, Command: "npx", Args: []string{"-y", "a b"}, Env: map[string]string{"K": "v"}},
		{Transport: extlock.HTTP, URL: "https://example.com/mcp", Headers: map[string]string{"X-A": "b"}},
		{Transport: extlock.SSE, URL: "https://example.com/events"},
	} {
		var unable []string
		for _, id := range Open(Env{}).IDs() {
			env := setUp(t, "")
			if _, err := add(t, Open(env), id, extlock.MCP, extlock.User, def); err != nil {
				unable = append(unable, id)
				continue
			}
			got := *Open(env).Inventory().Items[0].Definition
			got.Raw = nil
			if !reflect.DeepEqual(got, def) {
				t.Errorf("%s: got %+v, want %+v", id, got, def)
			}
		}
		same(t, unable, append([]string{"agents", "openagents"}, map[extlock.Transport][]string{
			extlock.HTTP: {"claude-desktop"}, extlock.SSE: {"claude-desktop", "codex", "opencode", "zed", "windsurf"},
		}[def.Transport]...))
	}
}

func TestServerEntryVariables(t *testing.T) {
	m := Open(setUp(t, `
-- home/.atomic-agent/config.json --
{"mcp": {"servers": [{"name": "other"}]}}
-- home/.nanobot/config.json --
{"tools": {"mcp_servers": {}}}
`, "KEY=never"))
	local := extlock.Definition{Command: "x", PassEnv: []string{"KEY"}}
	remote := extlock.Definition{
		URL: "https://example.com", Headers: map[string]string{"Authorization": "Bearer ${KEY}", "X": "${env:KEY}"},
	}
	fallback := extlock.Definition{Command: "x", Args: []string{"${KEY:-a}"}}
	for _, c := range []struct {
		id   string
		def  extlock.Definition
		want string
	}{
		{"claude-code", local, `[mcpServers s] {"type":"stdio","command":"x","env":{"KEY":"${KEY}"}}`},
		{"claude-code", fallback, `[mcpServers s] {"type":"stdio","command":"x","args":["${KEY:-a}"]}`},
		{"claude-code", extlock.Definition{Command: "x", Cwd: "a"}, "no setting for a working folder"},
		{"cursor", local, `[mcpServers s] {"command":"x","env":{"KEY":"${env:KEY}"}}`},
		{"cursor", fallback, "no default values"},
		{"opencode", local, `[mcp s] {"type":"local","command":["x"],"environment":{"KEY":"{env:KEY}"}}`},
		{"codex", local, `[mcp_servers s] {"command":"x","env_vars":["KEY"]}`},
		{"codex", remote, `[mcp_servers s] {"url":"https://example.com","bearer_token_env_var":"KEY","env_http_headers":{"X":"KEY"}}`},
		{"goose", local, `[extensions s] {"name":"s","enabled":true,"type":"stdio","cmd":"x","env_keys":["KEY"]}`},
		{"nanobot", remote, `[tools mcp_servers s] {"type":"streamableHttp","url":"https://example.com",` +
			`"headers":{"Authorization":"Bearer ${KEY}","X":"${KEY}"}}`},
		{"atomic-agent", extlock.Definition{Command: "x"},
			`[mcp servers 1] {"name":"s","enabled":true,"transport":{"kind":"stdio","command":"x"}}`},
		{"raven", local, "does not expand variables"},
		{"cowagent", remote, "does not expand variables"},
	} {
		key, _ := m.Target(c.id, extlock.MCP, extlock.User, "s")
		pointer, entry, err := m.ServerEntry(key, c.def)
		if got := fmt.Sprintf("%v %s %v", pointer, entry, err); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.id, got, c.want)
		}
	}
}

func TestDetected(t *testing.T) {
	m := Open(setUp(t, "-- home/.nanobot/config.json --\n{}\n-- home/.claude.json --\n{}\n-- project/.cursor/mcp.json --\n{}"))
	same(t, m.Detected(extlock.User), []string{"nanobot", "claude-code"})
	same(t, m.Detected(extlock.Project), []string{"claude-code", "cursor"})
	same(t, m.Inventory().InUse, []string{"nanobot", "claude-code", "cursor"})
	same(t, Open(setUp(t, "")).Detected(extlock.Project), nil)
}

func TestLoadPaths(t *testing.T) {
	env := setUp(t, "-- home/.nanobot/config.json --\n"+`{"agents":{"defaults":{"workspace":"~/w"}}}`)
	env.Cwd = filepath.Join(env.Project, "web")
	var got []string
	for _, p := range Open(env).LoadPaths() {
		rel, ok := below(filepath.Dir(env.Home), p.Path)
		if !ok || rel == "home" || rel == "project" {
			t.Errorf("%+v is no load path", p)
		}
		got = append(got, fmt.Sprint(rel, " ", p.Kind, " ", p.Scope, " ", p.File))
	}
	for _, want := range []string{
		"home/w/skills skill user false", "home/.claude.json mcp user true", "project/.mcp.json mcp project true",
		"project/.claude/skills plugin project false", "project/web/.agents/skills skill project false",
		"project/.claude/settings.local.json hook user true", "home/.codex/plugins/cache plugin user false",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("missing: %s", want)
		}
	}
}

func TestCustomValidate(t *testing.T) {
	for want, c := range map[string]Custom{
		"no name":      {Skills: []string{"a"}},
		"only a-z":     {Name: "a/b", Skills: []string{"a"}},
		"built in":     {Name: "codex", Skills: []string{"a"}},
		"names no":     {Name: "a"},
		"depth":        {Name: "a", Skills: []string{"a"}, Depth: 99},
		`"../a"`:       {Name: "a", Skills: []string{"../a"}},
		`"."`:          {Name: "a", Skills: []string{"."}},
		`"~/"`:         {Name: "a", Plugins: []string{"~/"}},
		`".git/hooks"`: {Name: "a", Prompts: []string{".git/hooks"}},
	} {
		if err := c.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %s", c, err, want)
		}
		if len(Open(Env{Custom: []Custom{c}}).IDs()) != len(builtin()) {
			t.Errorf("%+v was taken", c)
		}
	}
	if (Custom{Skills: []string{"a", "~/b"}}).ProjectOnly() || !(Custom{Skills: []string{"a"}}).ProjectOnly() {
		t.Error("ProjectOnly is wrong")
	}
}

func TestAHostWithBrokenSettingsIsStillInUse(t *testing.T) {
	m := Open(setUp(t, "-- home/.nanobot/config.json --\n{,}\n"))
	same(t, m.Detected(extlock.User), []string{"nanobot"})
	if _, err := m.Target("nanobot", extlock.MCP, extlock.User, "a"); !errors.Is(err, ErrSettings) ||
		!strings.Contains(err.Error(), "config.json: line 1") {
		t.Errorf("got %v", err)
	}
}
