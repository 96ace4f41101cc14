package main_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

func eachSample(t *testing.T, test func(t *testing.T, name string, a *account)) {
	for _, name := range testenv.Samples(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home, project := testenv.Sample(t, name)
			test(t, name, accountIn(t, home, project))
		})
	}
}

func TestAuditFindsEveryRowOfASampleAndWritesNothing(t *testing.T) {
	t.Parallel()
	eachSample(t, func(t *testing.T, name string, a *account) {
		before := a.stamps()
		var found, want []string
		for _, e := range a.exits(0, "audit").Extensions {
			if slices.Contains([]string{"skill", "plugin", "mcp"}, e.Kind) {
				found = append(found, fmt.Sprintln(e.Kind, e.Name, e.Path, e.State))
			}
		}
		for _, row := range testenv.SampleRows(t, name, a.home) {
			want = append(want, fmt.Sprintln(row.Kind, row.Name, row.Path, row.State))
		}
		slices.Sort(found)
		slices.Sort(want)
		if !slices.Equal(found, want) {
			t.Errorf("found:\n%s\nwant:\n%s", found, want)
		}
		if !maps.Equal(before, a.stamps()) {
			t.Error("audit wrote something")
		}
	})
}

func TestALockedSampleVerifiesAndEveryEditIsCaught(t *testing.T) {
	t.Parallel()
	eachSample(t, func(t *testing.T, _ string, a *account) {
		for _, scope := range []string{"--global=false", "--global"} {
			a.exits(0, "lock", "--offline", scope)
		}
		for _, scope := range []string{"--global=false", "--global"} {
			a.exits(0, "verify", scope)
			a.exits(0, "lock", "--check", scope)
		}
		if lock := a.read("extlock.lock"); strings.Contains(lock, filepath.Dir(a.home)) {
			t.Errorf("the lock holds an absolute path:\n%s", lock)
		}
		for _, e := range a.exits(0, "audit").Extensions {
			if e.Kind == "instructions" || e.Lock == "generated" {
				continue
			}
			if e.Lock != "locked" {
				t.Errorf("%s is %s", e.Key, e.Lock)
			}
			file, edited := editOf(a, e)
			original := a.read(file)
			a.ok(os.WriteFile(file, []byte(edited), 0o644))
			out := a.try("verify", fmt.Sprint("--global=", !strings.HasPrefix(e.Key, e.Kind+":project/")))
			if out.code != 1 || !slices.ContainsFunc(out.Extensions, func(got listed) bool {
				// A plugin answers for its children, and an edited hook may show as a new one.
				return got.Verdict == "block" && (got.Key == e.Key || got.Name == e.Parent || e.Kind == "hook" && got.Path == e.Path)
			}) {
				t.Errorf("the edit to %s in %s gave exit code %d:\n%s", e.Key, file, out.code, out.said)
			}
			a.ok(os.WriteFile(file, []byte(original), 0o644))
		}
	})
}

// editOf returns a file of an extension, with a small change to that extension.
func editOf(a *account, e listed) (name, content string) {
	if e.Kind != "mcp" && e.Kind != "hook" {
		a.ok(filepath.WalkDir(e.Path+"/", func(path string, d fs.DirEntry, err error) error {
			if errors.Is(err, fs.ErrNotExist) || d == nil { // a loose file
				name = e.Path
			} else if d.Type().IsRegular() && (name == "" || strings.EqualFold(d.Name(), "SKILL.md")) {
				name = path
			}
			return nil
		}))
		return name, a.read(name) + "\n"
	}
	// The longest word of its address or command line, as the file holds it.
	content, word := a.read(e.Path), ""
	fields := regexp.MustCompile(`(?i)"(\w*url|command|bash|args)":(\[.*?\]|"(\\.|[^"])*")`)
	for _, field := range fields.FindAllStringSubmatch(e.Definition, -1) {
		for _, part := range regexp.MustCompile(`[a-z][\w.-]+`).FindAllString(field[2], -1) {
			if len(part) > len(word) && strings.Contains(content, part) && part != e.Name {
				word = part
			}
		}
	}
	if word == "" {
		a.tb.Fatalf("nothing to edit in %s: %s", e.Key, e.Definition)
	}
	return e.Path, strings.ReplaceAll(content, word, word+"1")
}

func TestAddInstallsWhereEveryHostLoads(t *testing.T) {
	t.Parallel()
	// The folders that docs/hosts.md marks in bold: the project's, then the user's.
	for host, want := range map[string][2]string{
		"nanobot": {"", ".nanobot/workspace/skills"}, "atomic-agent": {".atomic-agent/skills", ".atomic-agent/skills"},
		"openagents": {"", ".openagents/workspaces/solo/.claude/skills"}, "cowagent": {"", "cow/skills"},
		"raven":    {"", ".raven/workspace/skills"},
		"openclaw": {"", ".openclaw/workspace/skills"}, "hermes": {".hermes/skills", ".hermes/skills"},
		"claude-code": {".claude/skills", ".claude/skills"}, "goose": {".agents/skills", ".config/goose/skills"},
		"windsurf": {".windsurf/skills", ".codeium/windsurf/skills"},
		"agents":   {".agents/skills", ".agents/skills"}, "codex": {".agents/skills", ".agents/skills"},
		"gemini-cli": {".agents/skills", ".agents/skills"}, "cursor": {".agents/skills", ".agents/skills"},
		"copilot": {".agents/skills", ".agents/skills"}, "vscode": {".agents/skills", ".agents/skills"},
		"opencode": {".agents/skills", ".agents/skills"}, "zed": {".agents/skills", ".agents/skills"},
	} {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			a, skill := newAccount(t), skillFiles("notes", "Take notes.")
			a.write(skill.Under("vendor/notes"))
			if host == "openagents" {
				testserver.Files{".openagents/daemon.yaml": "agents:\n  - name: solo\n    type: claude\n"}.Write(t, a.home)
			}
			for i, root := range []string{a.project, a.home} {
				scope := fmt.Sprint("--global=", i == 1)
				if want[i] == "" {
					a.mentions(a.exits(2, "add", "./vendor/notes", "--yes", "--host", host).said, host, "--global")
					continue
				}
				a.exits(0, "add", "./vendor/notes", "--yes", "--host", host, scope)
				if got := a.read(filepath.Join(root, want[i], "notes", "SKILL.md")); got != skill["SKILL.md"] {
					t.Errorf("installed %q", got)
				}
				if got := a.exits(0, "verify", scope).Extensions; len(got) != 1 || got[0].Lock != "locked" {
					t.Errorf("verify %s: %+v", scope, got)
				}
			}
		})
	}
}

func skillFiles(name, text string) testserver.Files {
	return testserver.Files{"SKILL.md": "---\nname: " + name + "\ndescription: A skill for tests.\n---\n" + text + "\n"}
}

func TestASampleStillVerifiesWithItsSettingsSavedAnotherWay(t *testing.T) {
	t.Parallel()
	eachSample(t, func(t *testing.T, _ string, a *account) {
		a.exits(0, "lock", "--offline")
		a.exits(0, "lock", "--offline", "--global")
		rows := func() (list, folders []string) {
			for _, e := range a.exits(0, "audit").Extensions {
				list = append(list, fmt.Sprintln(e.Kind, e.Name, e.Path, e.State, e.Lock, e.Digest))
				if e.Kind == "skill" || e.Kind == "plugin" {
					folders = append(folders, e.Path+string(filepath.Separator))
				}
			}
			return list, folders
		}
		want, folders := rows()
		saved := 0
		for name := range a.stamps() {
			// An extension's own files are held to the byte, and extlock's state is nobody's to edit.
			own := slices.ContainsFunc(folders, func(dir string) bool { return strings.HasPrefix(name, dir) }) ||
				strings.Contains(filepath.ToSlash(name), "/extlock/")
			if !own && slices.Contains([]string{".json", ".jsonc", ".toml", ".yaml", ".yml"}, filepath.Ext(name)) {
				a.ok(os.WriteFile(name, []byte("\ufeff"+strings.ReplaceAll(a.read(name)+"\n  \n", "\n", "\r\n")), 0o600))
				saved++
			}
		}
		if got, _ := rows(); saved == 0 || !slices.Equal(got, want) {
			t.Errorf("with %d files saved anew, found:\n%s\nwant:\n%s", saved, got, want)
		}
		a.exits(0, "verify")
		a.exits(0, "verify", "--global")
	})
}
