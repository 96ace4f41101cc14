package host

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
)

var digests = regexp.MustCompile(`([-/])[0-9a-f]{8}\b`)

// describe gives a line for each item, problem and note, with only what differs from the usual.
func describe(env Env, inv Inventory) []string {
	var lines []string
	for _, it := range inv.Items {
		line := it.Key.String()
		add := func(when bool, format string, args ...any) {
			if when {
				line += " " + fmt.Sprintf(format, args...)
			}
		}
		add(it.State != Active, "%s", it.State)
		add(it.Generated, "generated")
		add(it.Parent != nil, "in=%s", it.ParentName)
		add(it.Aliases != nil, "also=%v", it.Aliases)
		add(it.Mutable != nil, "mutable=%v", it.Mutable)
		add(it.Files != nil, "files=%v", it.Files)
		if it.Claim != nil {
			add(true, "claim=%s", strings.TrimSpace(it.Claim.Reference+" "+it.Claim.Revision))
		}
		def := it.Definition
		if it.Key.Kind.Defined() {
			add(true, "%s", slices.DeleteFunc(slices.Concat([]string{def.Command, def.URL}, def.Args, def.Scripts), func(s string) bool {
				return s == ""
			}))
		}
		for _, f := range it.Findings {
			add(true, "!%s", f.Rule)
		}
		lines = append(lines, line)
	}
	for _, p := range inv.Problems {
		lines = append(lines, "problem "+p.Path+": "+p.Message)
	}
	for _, n := range inv.Notes {
		lines = append(lines, fmt.Sprintf("note %s %s %s:%d", n.Host, n.Finding.Rule, n.Finding.Path, n.Finding.Line))
	}
	for i, line := range lines {
		lines[i] = digests.ReplaceAllString(strings.ReplaceAll(line, filepath.Dir(env.Home)+"/", ""), "${1}X")
	}
	return lines
}

// TestInventory runs testdata/*.txtar. Each has the samples' format, NAME=VALUE
// variables in its comment, and in "want" what [describe] must give.
func TestInventory(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txtar")
	if len(files) == 0 {
		t.Fatal("no test data")
	}
	token := "ghp_" + "Zx8Qm2Lw9Rt4Vb7Nc1Kd5Hs3Jf6Gp0Ya2Ue4"
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			comment, _, _ := strings.Cut(string(data), "\n-- ")
			env := setUp(t, strings.ReplaceAll(string(data), "@TOKEN@", token), strings.Split(comment, "\n")...)
			top := filepath.Dir(env.Home)
			env.System = filepath.Join(top, "system")
			if goos := env.Getenv("GOOS"); goos != "" {
				env.GOOS = goos
			}
			want, err := os.ReadFile(filepath.Join(top, "want"))
			if err != nil {
				t.Fatal(err)
			}
			inv := inventory(t, env)
			same(t, describe(env, inv), strings.Split(strings.TrimSpace(string(want)), "\n"))

			findings := []extlock.Finding{}
			for _, it := range inv.Items {
				findings = append(findings, it.Findings...)
			}
			for _, n := range inv.Notes {
				findings = append(findings, n.Finding)
			}
			for _, f := range findings {
				if !slices.ContainsFunc(Rules(), func(r extlock.Rule) bool {
					return r.ID == f.Rule && r.Severity.Compare(f.Severity) >= 0
				}) {
					t.Errorf("no rule describes %+v", f)
				}
			}
			if strings.Contains(fmt.Sprint(findings, inv.Problems), token) {
				t.Error("a message holds the token")
			}
		})
	}
}

func keys(inv Inventory) []string {
	var list []string
	for _, it := range inv.Items {
		list = append(list, it.Key.String())
	}
	return list
}

func write(tb testing.TB, name, content string) {
	tb.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		tb.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
		tb.Fatal(err)
	}
}

func TestProjectKeysDoNotDependOnTheMachine(t *testing.T) {
	samples := testenv.Samples(t)
	for i, name := range samples {
		home, project := testenv.Sample(t, name)
		other, _ := testenv.Sample(t, samples[(i+1)%len(samples)])
		want := keys(inventory(t, envFor(home, project), extlock.Project))
		for _, home := range []string{other, t.TempDir(), ""} {
			env := envFor(home, project)
			env.GOOS = "windows"
			same(t, keys(Open(env).Inventory(extlock.Project)), want)
		}
	}
}

func TestUserKeysSurviveAMoveOfTheHome(t *testing.T) {
	for _, name := range testenv.Samples(t) {
		a, _ := testenv.Sample(t, name)
		b, _ := testenv.Sample(t, name)
		same(t, keys(inventory(t, envFor(a, ""))), keys(inventory(t, envFor(b, ""))))
	}
}

func TestProjectIsHome(t *testing.T) {
	for _, name := range testenv.Samples(t) {
		home, _ := testenv.Sample(t, name)
		same(t, keys(inventory(t, envFor(home, home))), keys(inventory(t, envFor(home, ""))))
	}
}

func TestMountedHome(t *testing.T) {
	home, _ := testenv.Sample(t, "claude-code")
	moved := filepath.Join(t.TempDir(), "image")
	if err := os.Rename(home, moved); err != nil {
		t.Fatal(err)
	}
	if got := keys(Open(envFor(moved, "")).Inventory()); !slices.Contains(got, "plugin:claude-code-plugins/lint-pack@example-plugins") {
		t.Errorf("a plugin whose record names the old home is lost: %v", got)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, name := range testenv.Samples(t) {
		home, project := testenv.Sample(t, name)
		env := envFor(home, project)
		before := Open(env).Inventory()
		err := filepath.WalkDir(filepath.Dir(home), func(name string, e os.DirEntry, err error) error {
			if err != nil || !e.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(name)
			write(t, name, "\ufeff"+strings.ReplaceAll(string(data), "\n", "\r\n"))
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		if got, want := asJSON(t, Open(env).Inventory()), asJSON(t, before); got != want {
			t.Errorf("%s with a BOM and CRLF:\n%s\nwant\n%s", name, got, want)
		}
	}
}

// asJSON makes inventories comparable. A hold has functions in it, which never compare as equal.
func asJSON(t *testing.T, inv Inventory) string {
	data, err := json.Marshal([]any{inv.Items, inv.Problems, inv.Notes, inv.InUse})
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestInventoryReadsAfresh(t *testing.T) {
	env := setUp(t, "")
	m := Open(env)
	same(t, keys(m.Inventory()), nil)
	write(t, filepath.Join(env.Project, ".mcp.json"), `{"mcpServers":{"a":{"command":"x"}}}`)
	same(t, keys(m.Inventory()), []string{"mcp:project/.mcp.json#a"})
}

func TestProblemsStayInTheirScope(t *testing.T) {
	env := setUp(t, "-- home/.nanobot/config.json --\n{\n-- project/.mcp.json --\n{")
	for scope, want := range map[extlock.Scope]string{extlock.Project: ".mcp.json", extlock.User: "config.json"} {
		if p := Open(env).Inventory(scope).Problems; len(p) != 1 || filepath.Base(p[0].Path) != want {
			t.Errorf("%s: %v", scope, p)
		}
	}
}

func TestLimits(t *testing.T) {
	env := setUp(t, "-- project/.mcp.json --\n"+strings.Repeat(" ", 100)+"{}")
	for i := range 6 {
		write(t, filepath.Join(env.Project, ".cursor/skills", fmt.Sprint(i), "x/f"), "")
	}
	env.Limits = extlock.Limits{ReplyBytes: 50, Entries: 5}
	got := strings.Join(describe(env, Open(env).Inventory()), "\n")
	for _, want := range []string{"limits.reply_bytes", "limits.entries"} {
		if !strings.Contains(got, want) {
			t.Errorf("no problem names %s:\n%s", want, got)
		}
	}
}

func TestEntriesCanBeFoundAndResolved(t *testing.T) {
	item := func(sample, name string) (Item, string, string) {
		home, project := testenv.Sample(t, sample)
		items := Open(envFor(home, project)).Inventory().Items
		return items[slices.IndexFunc(items, func(it Item) bool { return it.Name == name && it.Key.Kind.Defined() })], home, project
	}
	it, _, project := item("claude-code", "files")
	if !slices.Equal(it.Pointer, []string{"projects", filepath.ToSlash(project), "mcpServers", "files"}) ||
		it.Dir != project || it.Scope != extlock.User {
		t.Errorf("a per-project server: %+v", it)
	}
	it, home, _ := item("claude-code", "SessionStart")
	if dir := filepath.Join(home, "src/acme-tools/plugins/release-helper"); it.Vars["CLAUDE_PLUGIN_ROOT"] != dir || it.Dir != dir ||
		!slices.Equal(it.Pointer, []string{"hooks", "SessionStart", "0", "hooks", "0"}) {
		t.Errorf("a plugin's hook: %+v", it)
	}
	if it, _, _ = item("claude-code", "everything"); it.Dir != "" || it.Vars["CLAUDE_PROJECT_DIR"] != "" {
		t.Errorf("a user's server depends on the project: %+v", it)
	}
	if it, _, _ = item("openclaw", "docs"); !slices.Equal(it.Pointer, []string{"servers", "docs"}) {
		t.Errorf("an included server: %+v", it)
	}
	if it, _, _ = item("atomic-agent", "time"); !slices.Equal(it.Pointer, []string{"mcp", "servers", "2"}) ||
		it.Definition.Env["TZ"] != "UTC" {
		t.Errorf("a server in an array: %+v", it)
	}
	if it, _, project = item("cursor", "files"); it.Vars["workspaceFolder"] != project {
		t.Errorf("a project's server: %+v", it)
	}
}

func TestNanobotMarker(t *testing.T) {
	home, _ := testenv.Sample(t, "nanobot")
	env := envFor(home, "")
	v := newView(Open(env).env, nil)
	data, ws := v.home().join(".nanobot"), v.home().join(".nanobot/workspace")
	marker, err := os.ReadFile(data.join("plugin-data/5b7483b48cf2/release-kit/enabled").abs)
	if err != nil {
		t.Fatal(err)
	}
	// The fingerprint in it is the one that nanobot computed.
	write(t, (&builder{view: v}).nanobotData(data, ws).join("release-kit/enabled").abs,
		strings.ReplaceAll(string(marker), "/home/user", home))
	check := func(want string) {
		t.Helper()
		if got := describe(env, inventory(t, env)); !slices.Contains(got, want) {
			t.Errorf("no %q in %q", want, got)
		}
	}
	check("plugin:nanobot-workspace/plugins/release-kit")
	check("skill:nanobot-workspace/plugins/release-kit/skills/changelog shadowed in=release-kit")
	write(t, ws.join("plugins/release-kit/extra.py").abs, "")
	check("plugin:nanobot-workspace/plugins/release-kit disabled !marker-mismatch")
}

func TestNanobotFingerprintVector(t *testing.T) {
	env := setUp(t,
		"-- home/a/b --\n1\n-- home/a.txt --\n2\n-- special.tsv --\nlink\thome/l\ta.txt\nno-newline\thome/a/b\nno-newline\thome/a.txt\n")
	got, err := nanobotFingerprint(env.Home, env.Limits.OrDefault())
	if want := "7b9dcb11c10841e7a3ca472fae38b3532ac26dc093ecf28dfc8375eb3cb2096b"; got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestMarketplaces(t *testing.T) {
	env := setUp(t, `
-- home/.claude/plugins/known_marketplaces.json --
{"a": {"source": {"source": "github", "repo": "old/a"}},
 "b": {"source": {"source": "git", "url": "https://example.com/b.git", "ref": "v1"}}}
-- home/.codex/config.toml --
[marketplaces.c]
source_type = "local"
source = "@HOME@/c"
-- project/.claude/settings.json --
{"extraKnownMarketplaces": {"a": {"source": {"source": "github", "repo": "acme/a", "ref": "main"}},
 "d": {"source": {"source": "directory", "path": "./d"}}},
 "enabledPlugins": {"x@a": true, "y@a": false, "z@skills-dir": true}}
-- project/.claude/settings.local.json --
{"enabledPlugins": {"mine@a": true}}
`)
	m := Open(env)
	want := map[string]string{
		"a": "acme/a#main", "b": "git+https://example.com/b.git#v1", "c": filepath.Join(env.Home, "c"),
		"d": filepath.Join(env.Project, "d"), claudeOfficial: "anthropics/claude-plugins-official",
		"awesome-copilot": "github/awesome-copilot#marketplace",
	}
	if got := m.Marketplaces(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	same(t, m.EnabledPlugins(), []string{"x@a"})
}

func BenchmarkInventory(b *testing.B) {
	for _, n := range []int{50, 1000} {
		env := setUp(b, "-- home/.codex/config.toml --\n-- home/.cursor/mcp.json --\n{}")
		for i := range n {
			write(b, filepath.Join(env.Project, ".claude/skills", fmt.Sprint("s", i), "SKILL.md"),
				fmt.Sprintf("---\nname: s%d\ndescription: %s\n---\n%s", i, strings.Repeat("Word ", 40),
					strings.Repeat("Some text.\n", 800)))
		}
		b.Run(fmt.Sprint(n, "skills"), func(b *testing.B) {
			for b.Loop() {
				if got := len(Open(env).Inventory().Items); got != n {
					b.Fatalf("%d items", got)
				}
			}
		})
	}
}

func BenchmarkLoadPaths(b *testing.B) {
	env := envFor(testenv.Sample(b, "claude-code"))
	for b.Loop() {
		Open(env).LoadPaths()
	}
}

func TestACustomHostsFileIsReadAsItIsEdited(t *testing.T) {
	env := setUp(t, "-- project/Agent.TOML --\n[mcpServers.a]\ncommand = 'x'\n")
	env.Custom = []Custom{{Name: "own", Servers: []string{"Agent.TOML"}}}
	same(t, describe(env, inventory(t, env)), []string{"mcp:project/Agent.TOML#a [x]"})
}
