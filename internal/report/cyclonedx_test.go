package report

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/extlock/extlock"
)

func TestPackageURLs(t *testing.T) {
	digest := "sha256:" + strings.Repeat("ab", 32)
	for want, pin := range map[string]extlock.Pin{
		"pkg:npm/%40acme/tools@1.2.0#skills/a": {Type: extlock.SourceNPM, Source: "npm:@acme/tools", Version: "1.2.0", Path: "skills/a"},
		"pkg:npm/%40acme/tools":                pinOf("npm:@acme/tools@latest"),
		"pkg:npm/tools":                        pinOf("npm:tools@^1.2.0"),
		"pkg:npm/tools@1.2.0":                  pinOf("npm:tools@1.2.0"),
		"pkg:pypi/mcp-server-git@2.1":          pinOf("pypi:mcp_server_git==2.1"),
		"pkg:pypi/mcp-server-git":              pinOf("pypi:mcp-server-git>=2"),
		"pkg:github/acme/tools@c0ffee#pdf": {Type: extlock.SourceGit, Source: "github.com/acme/tools",
			Version: "main", Revision: "c0ffee", Path: "pdf"},
		"pkg:github/acme/tools@v1":    pinOf("git+https://github.com/acme/tools.git#v1"),
		"pkg:generic/clawhub/pdf@1.0": {Type: extlock.SourceClawHub, Source: "clawhub:pdf", Version: "1.0"},
		"":                            {Type: extlock.SourceLocal, Source: "./vendor/x"},

		"pkg:generic/x@c0ffee?vcs_url=git%2Bhttps:%2F%2Fexample.com%2Fx": {Type: extlock.SourceGit,
			Source: "example.com/x", Revision: "c0ffee"},
		"pkg:oci/x@" + digest + "?repository_url=ghcr.io%2Facme%2Fx&tag=v1": pinOf("oci://ghcr.io/acme/x:v1@" + digest),
	} {
		if got := purl(pin); got != want {
			t.Errorf("%+v gives %q, want %q", pin, got, want)
		}
	}
}

func TestCycloneDXGraph(t *testing.T) {
	pkg := func(name, version, path string, top bool) extlock.Package {
		return extlock.Package{Type: extlock.SourceNPM, Name: name, Version: version, Path: path, Top: top,
			Integrity: "sha512-" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(name[:1], 64)))}
	}
	hosts := []string{"codex"}
	r := New("audit", "/repo", "/home/me")
	r.Add(
		Extension{Kind: extlock.MCP, Name: "one", Key: "one", Hosts: hosts, Coverage: "full",
			Runs: []string{"npm:top"}, Packages: []extlock.Package{
				pkg("a", "1.0.0", "node_modules/a", false), pkg("b", "1.0.0", "node_modules/a/node_modules/b", false),
				pkg("top", "1.0.0", "node_modules/top", true)}},
		Extension{Kind: extlock.Plugin, Name: "kit", Key: "kit", Hosts: hosts},
		Extension{
			Kind: extlock.MCP, Name: "two", Key: "two", Parent: "kit", Hosts: hosts, Coverage: "full",
			Packages: []extlock.Package{pkg("b", "1.0.0", "node_modules/b", true)},
		},
		Extension{Kind: extlock.MCP, Name: "far", Key: "far", Parent: "kit", Hosts: hosts, Runs: []string{"https://mcp.example.com"}},
	)
	var b bom
	if err := json.Unmarshal([]byte(written(t, CycloneDX, r)), &b); err != nil {
		t.Fatal(err)
	}
	var edges []string
	for _, d := range b.Dependencies {
		for _, on := range d.DependsOn {
			edges = append(edges, d.Ref+" > "+on)
		}
	}
	want := []string{"far > service:https://mcp.example.com", "host:codex > kit", "host:codex > one",
		"kit > far", "kit > two", "one > pkg:npm/top@1.0.0",
		"pkg:npm/a@1.0.0 > pkg:npm/b@1.0.0", "pkg:npm/top@1.0.0 > pkg:npm/a@1.0.0", "project > host:codex", "two > pkg:npm/b@1.0.0"}
	if !slices.Equal(edges, want) {
		t.Errorf("the edges are %q", edges)
	}
	i := slices.IndexFunc(b.Components, func(c component) bool { return c.Name == "a" })
	if !slices.Equal(b.Components[i].Hashes, []bomHash{{"SHA-512", strings.Repeat("61", 64)}}) {
		t.Errorf("a has the hashes %v", b.Components[i].Hashes)
	}
	if unknown := b.Compositions[0].Dependencies; !slices.Contains(unknown, "far") || slices.Contains(unknown, "one") {
		t.Errorf("the dependencies of %q are said to be unknown", unknown)
	}
}
