package registry

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	ts "github.com/extlock/extlock/internal/dev/testserver"
)

func TestLocalPinsArePortable(t *testing.T) {
	home := t.TempDir()
	ts.Files{"project/vendor/é x/SKILL.md": "in", "other/SKILL.md": "out"}.Write(t, home)
	opts := options(t)
	opts.Home, opts.Dir = home, filepath.Join(home, "project")
	for _, tc := range []struct{ typed, project, user string }{
		{"./vendor/é x/", "./vendor/é x", "./vendor/é x"},
		{filepath.Join(opts.Dir, "vendor", "é x"), "./vendor/é x", "./vendor/é x"},
		{"../project/vendor", "./vendor", "./vendor"},
		{"~/other", "../other", "~/other"},
		{filepath.Join(home, "other"), "../other", "~/other"},
		{".", ".", "."},
	} {
		opts.User = false
		equal(t, tc.typed, resolve(t, open(t, opts), tc.typed).Pin.Source, tc.project)
		opts.User = true
		equal(t, tc.typed, resolve(t, open(t, opts), tc.typed).Pin.Source, tc.user)
	}
	wantError(t, try(t, open(t, opts), "./absent"), ErrNotFound, "./absent")
}

func TestLocalFolder(t *testing.T) {
	opts := options(t)
	ts.Files{"s/SKILL.md": "before", "s/node_modules/a.js": "shipped", "s/in/.git/config": "x",
		"leaves/SKILL.md": "x", "leaves/l": "-> ../s/SKILL.md",
		"loop/a": "-> b", "loop/b": "-> a", "fifo/SKILL.md": "x"}.Write(t, opts.Dir)
	ok(t, exec.Command(testenv.Program(t, "mkfifo"), filepath.Join(opts.Dir, "fifo", "pipe")).Run())
	c := open(t, opts)
	a := resolve(t, c, "./s")
	equal(t, "files listed", len(contents(t, a.Files())), 1)
	wantFiles(t, a, ts.Files{skillFile: "before", "node_modules/a.js": "shipped"})
	bundle, _, err := a.Bundle(".")
	ok(t, err)
	ts.Files{"s/SKILL.md": "after!"}.Write(t, opts.Dir)
	equal(t, "the frozen copy", contents(t, bundle)[skillFile], "before")

	for dir, word := range map[string]string{"leaves": "outside", "loop": "loop", "fifo": "FIFO", "fifo/pipe": "FIFO"} {
		wantRefusal(t, try(t, c, "./"+dir), extlock.RuleUnsafePath, word)
	}
	_, _, err = a.Bundle("../leaves")
	wantError(t, err, ErrReference)

	opts.Limits.FileBytes = 6
	whole := resolve(t, open(t, opts), ".") // a large file elsewhere does not matter
	_, _, err = whole.Bundle("s")
	wantRefusal(t, err, extlock.RuleLimit, "a.js")
}

func TestUntrustedProjectStaysInside(t *testing.T) {
	opts, outside := options(t), t.TempDir()
	opts.Trusted = false
	ts.Files{"s/SKILL.md": "out", "secret": "{}"}.Write(t, outside)
	ts.Files{"in/SKILL.md": "in", "in/door": "-> " + outside, "link": "-> " + outside, "x.zip": string(skill("z").Zip()),
		"x.zip.sigstore.json": "-> " + outside + "/secret"}.Write(t, opts.Dir)
	c := open(t, opts)
	for _, s := range []string{outside, "./link", "./link/s", "..", "../absent"} {
		wantError(t, try(t, c, s), ErrUntrusted)
	}
	wantError(t, fetchError(t, opts, extlock.Pin{Type: extlock.SourceLocal, Source: "./in", Path: "door/s"}), ErrUntrusted)
	_, _, err := resolve(t, c, "./in").Bundle("door")
	wantError(t, err, ErrUntrusted)
	a := resolve(t, c, "./x.zip")
	equal(t, "attestations and problems", [2]int{len(a.Attestations), len(a.Problems)}, [2]int{0, 1})
}

func TestLocalArchive(t *testing.T) {
	opts := options(t)
	archive := ts.Files{"repo-main/skills/pdf/SKILL.md": "pdf", "repo-main/README": "x"}.TarGz()
	ts.Files{"x.tgz": string(archive), "x.tgz.sigstore.json": "\ufeff{}", "pdf/SKILL.md": "lone", "pdf/other": "x", "bad.zip": "text",
		"escape.zip": string(ts.Files{"../x": "x"}.Zip()), "cut.tgz": string(archive[:len(archive)-9])}.Write(t, opts.Dir)
	c := open(t, opts)
	for _, s := range []string{"./x.tgz//skills/pdf", "./x.tgz//repo-main/skills/pdf"} {
		a := resolve(t, c, s)
		wantFiles(t, a, skill("pdf"))
		equal(t, s, a.Pin, extlock.Pin{
			Type: extlock.SourceLocal, Source: "./x.tgz", Revision: "sha256:" + ts.SHA256(archive), Path: "skills/pdf",
		})
		equal(t, "signature", string(a.Attestations[0].Data)+a.Attestations[0].Digests["sha256"], "{}"+ts.SHA256(archive))
	}
	lone := resolve(t, c, "./pdf/SKILL.md")
	wantFiles(t, lone, skill("lone"))
	equal(t, "names", lone.Name+" "+resolve(t, c, "./x.tgz").Name, "pdf repo-main")
	wantRefusal(t, try(t, c, "./escape.zip"), extlock.RuleUnsafePath, "../x", "./escape.zip")
	wantWords(t, try(t, c, "./bad.zip").Error(), "not a zip")
	wantWords(t, try(t, c, "./cut.tgz").Error(), "cannot unpack")

	pin := resolve(t, c, "./x.tgz").Pin
	ok(t, os.WriteFile(filepath.Join(opts.Dir, "x.tgz"), skill("other").TarGz(), 0o644))
	wantRefusal(t, fetchError(t, opts, pin), extlock.RuleSourceChanged, pin.Revision)
}

func mcpBundle() []byte {
	manifest := "\ufeff" + ts.JSON(ts.Object{"name": "notes", "version": "1.2.0",
		"server": ts.Object{"type": "node",
			"mcp_config": ts.Object{"command": "node", "args": []string{"${__dirname}${/}index.js", "${user_config.port}"},
				"env": ts.Object{"KEY": "${user_config.api_key}", "EXTRA": "${user_config.extra}"}}},
		"user_config": ts.Object{"api_key": ts.Object{"required": true}, "extra": ts.Object{}, "port": ts.Object{"default": 80}}})
	return append(ts.Files{"manifest.json": manifest, "index.js": "x"}.Zip(), "MCPB_SIG_V1\x01\x00\x00\x00xMCPB_SIG_END"...)
}

func TestMCPB(t *testing.T) {
	opts := options(t)
	ts.Files{"x.mcpb": string(mcpBundle()), "y.mcpb": string(skill("x").Zip())}.Write(t, opts.Dir)
	c := open(t, opts)
	a := resolve(t, c, "./x.mcpb")
	equal(t, "launch", string(a.Server.Raw), `{"command":"node","args":["${__dirname}/index.js","80"],"env":{"KEY":"${API_KEY}"}}`)
	equal(t, "name", a.Name+" "+a.Pin.Version, "notes 1.2.0")
	wantWords(t, try(t, c, "./y.mcpb").Error(), "not an MCP bundle")
}

func TestWithoutAHomeTheWorkingFolderIsNotOne(t *testing.T) {
	dir := t.TempDir()
	ts.Files{
		".npmrc": "registry=https://npm.example.com", ".config/uv/uv.toml": `index-url = "https://uv.example.com"`,
		".pip/pip.conf": "[global]\nindex-url = https://pip.example.com", ".netrc": "machine example.com login a password b",
		".docker/config.json": `{"auths": {"example.com": {"username": "theirs", "password": "b"}}}`,
	}.Write(t, dir)
	t.Chdir(dir)
	c := open(t, Options{})
	npm, err := c.npmConfig(t.Context())
	ok(t, err)
	indexes, err := c.pythonIndexes(t.Context())
	ok(t, err)
	docker, err := c.dockerLogin(t.Context(), "example.com")
	ok(t, err)
	if got := fmt.Sprint(npm.values, indexes, c.pythonUser().Login(nil, &url.URL{Host: "example.com"}) != nil,
		docker); strings.Contains(got, "example.com") ||
		strings.Contains(got, "true") || strings.Contains(got, "theirs") {
		t.Errorf("an untrusted project gave %s", got)
	}
}
