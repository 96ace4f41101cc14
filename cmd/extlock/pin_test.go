package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

// An mcpUser runs extlock in one home and project.
type mcpUser struct {
	tb                     testing.TB
	program, home, project string
	env                    []string
}

func newMCPUser(tb testing.TB, home, project string) *mcpUser {
	env := append(testenv.Env(tb), "HOME="+home, "USERPROFILE="+home, "EXTLOCK_ADVISORIES=off", "HTTPS_PROXY=http://127.0.0.1:9", mcpDirect)
	return &mcpUser{tb, "extlock", home, project, env}
}

func (u *mcpUser) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = u.project, u.env
	return cmd
}

// extlock requires an exit code of 0, and returns stdout.
func (u *mcpUser) extlock(args ...string) []byte {
	u.tb.Helper()
	out, err := u.command(u.program, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		u.tb.Fatalf("extlock %s: %v\n%s%s", strings.Join(args, " "), err, out, exit.Stderr)
	}
	u.check(err)
	return out
}

func (u *mcpUser) check(err error) {
	u.tb.Helper()
	if err != nil {
		u.tb.Fatal(err)
	}
}

type mcpListed struct {
	Kind, Name, Path, Parent, Scope, Key, Lock, Digest, Definition string
	Pinned                                                         bool
}

// local returns the servers that a host's own settings start, as audit sees them.
func (u *mcpUser) local() []mcpListed {
	u.tb.Helper()
	out, _ := u.command(u.program, "audit", "--format", "json").Output() // any verdict will do
	var report struct{ Extensions []mcpListed }
	u.check(json.Unmarshal(out, &report))
	return slices.DeleteFunc(report.Extensions, func(e mcpListed) bool {
		return e.Kind != "mcp" || e.Parent != "" || e.Lock == "generated" || !strings.Contains(e.Definition, "mcp-fake")
	})
}

// pinAndUndo locks and pins every local server, and undoes that.
func (u *mcpUser) pinAndUndo(whilePinned func()) {
	u.tb.Helper()
	scopes := map[string][]string{}
	for _, e := range u.local() {
		scopes[e.Scope] = append(scopes[e.Scope], e.Key)
	}
	if len(scopes) == 0 {
		u.tb.Fatal("audit finds no server to pin")
	}
	inEachScope := func(args ...string) {
		u.tb.Helper()
		for scope, keys := range scopes {
			if args[0] == "lock" {
				keys = nil
			}
			if scope == "user" {
				keys = append([]string{"--global"}, keys...)
			}
			u.extlock(slices.Concat(args, keys)...)
		}
	}
	inEachScope("lock", "--offline")
	before, originals := u.local(), map[string][]byte{}
	for _, e := range before {
		u.check(os.Chmod(e.Path, 0o640))
		data, err := os.ReadFile(e.Path)
		u.check(err)
		originals[e.Path] = data
	}
	inEachScope("pin")
	inEachScope("verify")
	for i, e := range u.local() {
		if want := before[i]; !e.Pinned || e.Lock != "locked" || e.Digest != want.Digest || e.Definition != want.Definition {
			u.tb.Errorf("pinned: %+v\nbefore: %+v", e, want)
		}
		data, err := os.ReadFile(e.Path)
		u.check(err)
		original := originals[e.Path]
		if e.Scope == "project" && bytes.Contains(data, []byte(testenv.Program(u.tb, "extlock"))) {
			u.tb.Errorf("%s holds an absolute path:\n%s", e.Path, data)
		}
		if bytes.Contains(original, []byte("\r\n")) && bytes.Count(data, []byte("\n")) != bytes.Count(data, []byte("\r\n")) {
			u.tb.Errorf("%s has mixed line endings: %q", e.Path, data)
		}
		for _, kept := range []string{"\ufeff", "// ", "# ", "é"} {
			if bytes.Count(data, []byte(kept)) != bytes.Count(original, []byte(kept)) {
				u.tb.Errorf("%s lost %q:\n%s", e.Path, kept, data)
			}
		}
	}
	whilePinned()
	inEachScope("pin", "--undo")
	for name, original := range originals {
		data, err := os.ReadFile(name)
		u.check(err)
		if !bytes.Equal(data, original) {
			u.tb.Errorf("%s after undo:\n%q\nwant\n%q", name, data, original)
		}
		if info, err := os.Stat(name); runtime.GOOS != "windows" && (err != nil || info.Mode().Perm() != 0o640) {
			u.tb.Errorf("%s lost its mode: %v", name, err)
		}
	}
}

var mcpSavedAs = map[string]func(string) string{
	"plain":   func(s string) string { return s },
	"windows": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
}

func TestPinSamples(t *testing.T) {
	t.Parallel()
	// With no launcher there is no tree to resolve.
	local := strings.NewReplacer(`"npx"`, `"mcp-fake"`, `"uvx"`, `"mcp-fake"`, `'npx'`, `'mcp-fake'`)
	for _, sample := range testenv.Samples(t) {
		for style, save := range mcpSavedAs {
			t.Run(sample+"/"+style, func(t *testing.T) {
				t.Parallel()
				home, project := testenv.Sample(t, sample)
				u, files := newMCPUser(t, home, project), map[string]string{}
				for _, row := range testenv.SampleRows(t, sample, home) {
					data, _ := os.ReadFile(row.Path) // most rows are folders
					if changed := local.Replace(string(data)); row.Kind == "mcp" && changed != string(data) {
						files[row.Path] = save(changed)
					}
				}
				for name, content := range files {
					u.check(os.WriteFile(name, []byte(content), 0o600))
				}
				u.pinAndUndo(func() {})
			})
		}
	}
}

// Each shape of entry is undone exactly.
func TestPinShapes(t *testing.T) {
	t.Parallel()
	const jsonFile, tomlFile, yamlFile = "project/.vscode/mcp.json", "project/.codex/config.toml", "home/.hermes/config.yaml"
	shapes := map[string][2]string{
		"json no args": {jsonFile, "{\n\t// café\n\t\"servers\": {\"s\": {\n\t\t\"command\": \"mcp-fake\" // why\n\t}},\n}\n"},
		"json escapes": {jsonFile,
			"{\"servers\": {\"my s#1\": {\"command\": \"mcp-fake\", \"args\": [\n  // first\n  \"a\\/b\", \"--\",\n  \"\",\n]}}}\n"},
		"json one string": {"project/.cursor/mcp.json", "{\"mcpServers\": {\"s\": {\"command\": \"mcp-fake  --flag 'two words'\"}}}\n"},
		"json one list": {"project/opencode.json",
			"{\"mcp\": {\"s\": {\"type\": \"local\", \"command\": [\n  \"mcp-fake\",\n  \"a\"\n]}}}\n"},
		"json nested": {"project/.zed/settings.json",
			"// café\n{\"context_servers\": {\"s\": {\"command\": {\"path\": \"mcp-fake\", \"args\": [\"a\"]}}}}\n"},
		"json5": {"home/.openclaw/openclaw.json",
			"{mcp: {servers: {s: {\n  command: 'mcp-fake', // café\n  args: ['a',],\n}}}}\n"},
		"toml no args": {tomlFile, "# café\n[mcp_servers.s]\ncommand = 'mcp-fake' # why"},
		"toml long":    {tomlFile, "[mcp_servers.\"s.t\"]\ncommand = \"mcp-fake\"\nargs = [\n  # first\n  'a',\n]\n"},
		"toml inline":  {tomlFile, "[mcp_servers]\ns = { command = \"mcp-fake\" }\nt.command = \"mcp-fake\"\n"},
		"yaml no args": {yamlFile, "# café\nmcp_servers:\n  s:\n    command: mcp-fake # why\nmodel: x\n"},
		"yaml block":   {yamlFile, "mcp_servers:\n  s:\n    command: mcp-fake\n    args:\n    # first\n    - a\n    - '8080'\n"},
		"yaml flow":    {yamlFile, "mcp_servers: {s: {command: 'mcp-fake', args: [a, \"b\"]}}\n"},
		"yaml cmd": {"home/.config/goose/config.yaml",
			"extensions:\n  s:\n    type: stdio\n    cmd: mcp-fake\n    args:\n      - a\n    enabled: true\n"},
	}
	for _, shape := range slices.Sorted(maps.Keys(shapes)) {
		for style, save := range mcpSavedAs {
			t.Run(shape+"/"+style, func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				testserver.Files{"home/.keep": "", "project/.keep": "", shapes[shape][0]: save(shapes[shape][1])}.Write(t, dir)
				u := newMCPUser(t, filepath.Join(dir, "home"), filepath.Join(dir, "project"))
				u.pinAndUndo(func() {
					// Whoever undoes it may be a colleague, with none of this machine's state.
					u.check(errors.Join(os.RemoveAll(filepath.Join(u.home, ".cache")), os.RemoveAll(filepath.Join(u.home, ".local"))))
				})
			})
		}
	}
}
