package apm

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

const lock = "\ufeff" + `lockfile_version: '2'
dependencies:
- {repo_url: acme/kit, host: github.com, resolved_commit: 0123456789abcdef0123456789abcdef01234567, resolved_ref: '0123456'}
- {repo_url: acme/tools, virtual_path: agents/bot.agent.md, constraint: ^1.0.0, resolved_ref: v1.2.0, resolved_tag: v1.2.0}
- {repo_url: team/sub/pack, host: git.example.com, port: 8443, virtual_path: skills/a, skill_subset: [b, a]}
- {repo_url: org/project/repo, host: dev.azure.com}
- {repo_url: https://github.com/acme/old}
deployments:
- {this is not read
mcp_servers: []
`

func parsed(t *testing.T) []Dependency {
	t.Helper()
	list, err := ParseLock([]byte(lock))
	if err != nil || len(list) != 5 {
		t.Fatalf("%d packages, %v", len(list), err)
	}
	return list
}

func TestReferences(t *testing.T) {
	list := parsed(t)
	for i, want := range []string{
		"acme/kit#0123456789abcdef0123456789abcdef01234567 apm_modules/acme/kit",
		"acme/tools/agents/bot.agent.md#v1.2.0 apm_modules/acme/tools-bot",
		"git+https://git.example.com:8443/team/sub/pack.git//skills/a apm_modules/team/sub/pack/skills/a",
		"git+https://dev.azure.com/org/project/_git/repo apm_modules/org/project/repo",
		"acme/old apm_modules/acme/old",
	} {
		if d := list[i]; d.Reference(d.Follows())+" "+d.Folder() != want {
			t.Errorf("got %s %s, want %s", d.Reference(d.Follows()), d.Folder(), want)
		}
	}
}

func TestUnpinned(t *testing.T) {
	for asked, pinned := range map[string]bool{
		`Acme/Kit#0123456`: true, `acme/kit`: false, `acme/kit#main`: false, `acme/other`: false, `kit@market`: false,
		`acme/tools/agents/bot.agent.md#^1.0.0`: true, `git@github.com:acme/old.git`: true, `example.com/acme/old`: false,
		`{git: "https://git.example.com:8443/team/sub/pack.git", path: skills/a, skills: [a, b]}`: true,
		`{git: "https://git.example.com:8443/team/sub/pack.git", path: skills/a}`:                 false,
		`{git: acme/old, alias: new}`: false, `{}`: false, `./local`: false,
	} {
		m, err := ReadManifest(fstest.MapFS{ManifestFile: {Data: []byte("devDependencies:\n  apm:\n  - " + asked)}}, true)
		if got := m.Unpinned(parsed(t)); err != nil || (got == "") != pinned {
			t.Errorf("%s: unpinned %q, %v", asked, got, err)
		}
	}
}

func TestContents(t *testing.T) {
	hooks := &fstest.MapFile{Data: []byte(`{"hooks": {"Stop": [{"command": "x"}]}}`)}
	files, err := tree.From(fstest.MapFS{
		"skills/a/SKILL.md": {}, "skills/unchosen/SKILL.md": {}, ".apm/skills/b/SKILL.md": {}, "tests/c/SKILL.md": {},
		"fix.prompt.md": {}, ".apm/agents/bot.agent.md": {}, "agents/of-no-plugin.md": {},
		".apm/instructions/style.instructions.md": {}, "hooks/any.json": hooks,
	}, extlock.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	parts, err := Dependency{Skills: []string{"a", "b"}}.Contents(files)
	got := ""
	for _, p := range parts {
		got += fmt.Sprintf("%s %s, ", p.Kind, p.Name)
	}
	if want := "skill a, skill b, prompt bot, prompt fix, instructions style, hook Stop, "; got != want || err != nil {
		t.Errorf("got %s%v", got, err)
	}
}
