package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func read(t testing.TB, level Level, content string, env ...string) (*Layer, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), ManifestName)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(level, path, env, "")
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"[policy]\n\nfail_onn = 'low'": ":3: policy.fail_onn is not a setting",
		"fail_on = 'low'":              "belongs under [policy]",
		"[policy]\nadvisories = 'off'": "belongs at the top",
		"[policy]\nfail_on = 'severe'": `:2: fail_on is "severe"`,
		"[policy]\nmin_release_age = 24": `:2: policy.min_release_age has a value that cannot be used: ` +
			`"24" is not a length of time`,
		"[policy]\ndeny_sources = 'npm:a'":                           ":2: policy.deny_sources has to be a list",
		"[[extension]]\nsource = 'a/b'\n[[extension]]\nkind = 'mcp'": ":3: this [[extension]] needs a source",
		"[[extension]]\npath = 'a'\nmutable = ['../x']":              "mutable pattern",
		"[[signer]]\nidentity = 'a@example.com'":                     "needs an issuer",
		"[[waiver]]\nrule = 'unpinned'\nreason = 'b'":                "digest",
		"[[waiver]]\nexpires = '30/06/2027'":                         ":2: waiver[0].expires has a value",
		"trusted_root = 'mine.json'":                                 ":1: trusted_root cannot be set by a project",
		"[services]\nosv = 'https://example.com'":                    ":1: services cannot be set by a project",
		"[limits]\nentries = 0":                                      "not a positive number",
		"a = \n":                                                     ":1: unexpected character",
		"<<<<<<< ours\n":                                             "conflict markers",
	} {
		if _, err := read(t, Project, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
	if _, err := read(t, User, "", "EXTLOCK_FAIL_ON=severe"); err == nil || !strings.HasPrefix(err.Error(), "EXTLOCK_FAIL_ON:") {
		t.Errorf("a bad variable gave %v", err)
	}
}

func TestLayersOnlyTighten(t *testing.T) {
	for _, c := range []struct {
		system, user, project string
		trusted               bool
		want                  string
	}{
		{"", "", "", false, "high"},
		{"", "critical", "", false, "critical"},
		{"high", "critical", "critical", true, "high"},
		{"high", "", "low", false, "low"},
		{"", "", "critical", true, "critical"},
		{"", "", "critical", false, "high"},
		{"", "medium", "high", true, "medium"},
	} {
		var layers []*Layer
		for i, value := range []string{c.system, c.user, c.project} {
			if value != "" {
				value = "[policy]\nfail_on = '" + value + "'"
			}
			layer, err := read(t, []Level{System, User, Project}[i], value)
			if err != nil {
				t.Fatal(err)
			}
			layers = append(layers, layer)
		}
		if cfg, err := Merge(layers, c.trusted, ""); err != nil || string(cfg.Policy.FailOn) != c.want {
			t.Errorf("%+v: got %s, %v", c, cfg.Policy.FailOn, err)
		}
	}
}

func TestPatterns(t *testing.T) {
	patterns := Patterns{"node_modules/", ".env", "/out/*.log"}
	for path, want := range map[string]bool{
		"node_modules/": true, "a/node_modules/x/y": true, ".env": true, "a/.env": true, "out/a.log": true,
		"node_modules": false, "a.env": false, "a/out/a.log": false, "out/": false,
	} {
		if name, dir := strings.CutSuffix(path, "/"); patterns.Match(name, dir) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
}

func FuzzLayer(f *testing.F) {
	f.Add([]byte("timeout = '7d'\n[limits]\nfile_bytes = '1MiB'\n[[waiver]]\nrule = 'a'\nreason = 'b'\ndigest = 'h1:'\n" +
		"expires = 2027-06-30"))
	f.Fuzz(func(t *testing.T, data []byte) {
		l := &Layer{Level: Project, Path: ManifestName, Exists: true}
		if err := l.decode(data, nil, ""); err != nil && !strings.HasPrefix(l.place(err, data).Error(), ManifestName) {
			t.Errorf("the error does not name the file: %v", l.place(err, data))
		}
	})
}
