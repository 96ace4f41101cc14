package registry

import (
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"testing"

	"github.com/extlock/extlock"
)

// spellings lists ways to write each source.
func spellings() map[string][]string {
	return map[string][]string{
		"github.com/acme/tools": {"acme/tools", " Acme/Tools.git ", "acme/tools/a/b#v1",
			"acme/tools@x", "github:acme/tools", "GitHub.com/acme/tools",
			"https://WWW.GitHub.com.:443/acme/tools/", "https://github.com/acme/tools#readme", "https://github.com/%61cme/./tools.GIT",
			"https://github.com/acme/tools/tree/a/b/c", "https://github.com/acme/tools/commit/1234567", "git@github.com:acme/tools.git",
			"git+ssh://git@ssh.github.com:443/acme/tools", "git+https://github.com/acme/tools.git/.git",
			"git+https://ｇithub.com/acme/tools",
			"git+https://github.com:0443/acme/tools", "https://raw.githubusercontent.com/acme/tools/main/SKILL.md",
			"https://skills.sh/acme/tools/pdf"},
		"gitlab.com/a/b/c": {"gitlab:a/b/c//sub", "https://gitlab.com/A/b/c",
			"https://gitlab.com/a/b/c/-/blob/main/SKILL.md"},
		"git.example.com/Team/x": {"https://git.example.com/Team/x.git",
			"ssh://me@git.example.com:2222/Team/x", "me@GIT.example.com:/Team/x.git//s#v1"},
		"example.com/a/x.zip": {"https://example.com/a/x.zip",
			"HTTPS://EXAMPLE.com:443//a/%78.zip?v=1", "https://example.com/a/x.zip//sub"},
		"github.com/a/b/releases/V/x.mcpb": {"https://github.com/A/B/releases/V/x.mcpb"},
		"github.com/a/b/raw/main/x.zip":    {"https://github.com/a/b/raw/main/x.zip"},
		"dev.azure.com/acme/My Shop/_git/x": {
			"https://acme@dev.azure.com/acme/My%20Shop/_git/x", "https://dev.azure.com/acme/My%20Shop/_git/x?path=/a&version=GBmain",
		},
		"file:///srv/x": {"git+file:///srv/x.git#main", "file://localhost/srv/x"},
		"npm:@acme/x":   {"npm:@acme/x", "npm:@acme/x@>=1 <2 || 3.x//skills/a", "npm:@acme/x@next"},
		"pypi:a-b":      {"pypi:A_.b", "pypi:a-b==1.0", "pypi:a-b@1.0", "pypi:a.b[cli] >= 1, <2"},
		"oci://docker.io/library/x1": {"oci://x1", "oci://index.docker.io/x1:1",
			"docker://docker.io/library/x1@sha256:" + strings.Repeat("a", 64)},
		"oci://ghcr.io/a/b":             {"oci://GHCR.io:443/a/b:v1//sub"},
		"clawhub:@me/x":                 {"clawhub:@Me/X@1.0.0", "clawhub:me/x", "https://clawhub.ai/me/x"},
		"well-known:example.com/docs/x": {"well-known:Example.com/docs/x", "well-known:https://example.com/docs/x/"},
		"./vendor/x":                    {"./vendor/x/", `.\vendor\x`, "./vendor/y/../x"},
		"C:/":                           {`C:\`, "C:/x/../.."},
		"cowhub:x":                      {"cowhub:x"},
		"": {"clawhub:x", "mcp:io.github.a/b@1#npm", "plugin:x@market",
			"plugin:x@a/b#v1", "plugin:x@./m", "plugin:x@git@example.com:m.git"},
	}
}

func TestEverySpellingHasOneSource(t *testing.T) {
	for source, all := range spellings() {
		for _, s := range all {
			r, err := Parse(s)
			if err != nil {
				t.Error(err)
			}
			equal(t, s, r.Source(), source)
		}
	}
}

func TestCloneAddressesNeedNoSuffix(t *testing.T) {
	for address, want := range map[string]extlock.SourceType{
		"https://tfs.example.com/tfs/all/shop/_git/tools/":              extlock.SourceGit,
		"https://me@bitbucket.org/acme/tools":                           extlock.SourceGit,
		"https://codeberg.org/acme/tools//pdf#v1":                       extlock.SourceGit,
		"https://git.sr.ht/~acme/tools":                                 extlock.SourceGit,
		"https://git-codecommit.eu-west-1.amazonaws.com/v1/repos/tools": extlock.SourceGit,
		"https://acme.googlesource.com/agents/tools":                    extlock.SourceGit,
		"https://source.developers.google.com/p/acme/r/tools":           extlock.SourceGit,
		"https://acme.googlesource.com/tools/+archive/main.tar.gz":      extlock.SourceURL,
		"https://codeberg.org/acme/tools/archive/main.zip":              extlock.SourceURL,
		"https://example.com/_git/tools.zip":                            extlock.SourceURL,
		"https://example.com/acme/tools":                                extlock.SourceURL,
	} {
		r, err := Parse(address)
		ok(t, err)
		equal(t, address, r.Type(), want)
	}
}

func refused() []string {
	return []string{"", "-x", "--upload-pack=x", "a/b#--upload-pack=x", "a/b@-x", "git+ssh://-oProxyCommand=x/a",
		"git+ssh://-o@example.com/a", "git@-o:x", "git@example.com:-x",
		"ext::sh -c x", "git://example.com/x", "http://example.com/x.zip", "git+http://example.com/x",
		"a/b/../../c", "https://example.com/a/%2e%2e/x.zip",
		"https://github.com/good/x/../../evil/x", "git+https://example.com/%252e%252e/x",
		"git+https://github.com/a/b/c", "https://2130706433/x.zip", "https://0x7f.1/x.zip",
		"./x /", "a/b#x:y", "a/b#", "a/b\n/c", "a/b\u202e", "word", "x.zip", "@scope/x", "npm:", "npm:../x",
		"npm:-x", "npm:x@file:y", "npm:x//../y", "pypi:x==", "pypi:-x",
		"oci://ghcr.io/A/b", "oci://ghcr.io/a/../b", "oci://ghcr.io/a/b@md5:1", "mcp:x", "mcp:a/b#cargo",
		"clawhub:a/b/c", "cowhub:x@1", "well-known:example.com",
		"plugin:x", "plugin:x@plugin:y@z", `\\host\share`, "git+file://host/x", "https://example.com/x.zip#sha256=1"}
}

func TestRefusedSpellings(t *testing.T) {
	for _, s := range refused() {
		t.Run(s, func(t *testing.T) {
			_, err := Parse(s)
			wantError(t, err, ErrReference)
		})
	}
}

func TestCredentialsNeverShow(t *testing.T) {
	for _, s := range []string{"https://me:hunter2@example.com/x.zip", "https://hunter2@github.com/a/b",
		"https://hunter2@github.com/a/b/tree/main",
		"git+ssh://me:hunter2@example.com/x", "https://example.com/x.zip?v=1&X-Amz-Signature=hunter2",
		"https://example.com/x.zip?access_%74oken=hunter2",
		"plugin:x@https://me:hunter2@example.com/m.git", "http://me:hunter2@example.com/x",
		"https://me:hunter2/x@example.com/x.zip", "ftp://hunter2@example.com",
		"me:hunter2@example.com:x", "oci://me:hunter2@ghcr.io/a/b", "well-known:me:hunter2@example.com/x",
		"npm:x@https://hunter2@example.com/x.tgz",
		"https://example.com/%zz?token=hunter2", "github.com/a/b?token=hunter2", "github:me:hunter2@a/b"} {
		r, err := Parse(s)
		if all := fmt.Sprintf("%s %s %#v %v", r, r.Source(), r, err); strings.Contains(all, "hunter2") {
			t.Errorf("%s shows in %s", s, all)
		}
	}
}

func TestForgedPinsAreRefusedBeforeAnyRequest(t *testing.T) {
	opts := options(t)
	opts.Offline = true // a pin that got further would give ErrOffline
	commit, digest := strings.Repeat("a", 40), "sha256:"+strings.Repeat("a", 64)
	for _, pin := range []extlock.Pin{
		{}, {Type: "plugin"}, {Type: "plugin", Source: "plugin:x@y"}, {Type: "later", Source: "x/y"},
		{Type: "git", Source: "github.com/good/x", URL: "https://example.com/evil/x", Revision: commit},
		{Type: "git", Source: "github.com/good/x", URL: "--upload-pack=x", Revision: commit},
		{Type: "git", Source: "github.com/good/x", URL: "ext::sh", Revision: commit},
		{Type: "git", Source: "github.com/good/x", URL: "https://me:hunter2@github.com/good/x", Revision: commit},
		{Type: "git", Source: "github.com/good/x", URL: "github.com/good/x/tree/main/y", Revision: commit},
		{Type: "git", Source: "github.com/good/../evil/x", Revision: commit},
		{Type: "git", Source: "github.com/good/x@example.com/y", Revision: commit},
		{Type: "git", Source: "GitHub.com/evil/x", Revision: commit},
		{Type: "git", Source: "github.com/good/x", Revision: "main"},
		{Type: "git", Source: "github.com/good/x", Revision: commit, Path: "../y"},
		{Type: "url", Source: "example.com/x.zip", URL: "https://example.org/x.zip", Revision: digest},
		{Type: "url", Source: "example.com@example.org/x.zip", Revision: digest},
		{Type: "url", Source: "example.com/x.zip"},
		{Type: "npm", Source: "npm:good", URL: "https://example.org/", Revision: "sha512-x"},
		{Type: "npm", Source: "npm:good@1", Revision: "sha512-x"},
		{Type: "oci", Source: "oci://ghcr.io/a/b", Revision: "latest"},
		{Type: "pypi", Source: "pypi:good", URL: "https://example.org/x.whl", Revision: digest},
		{Type: "clawhub", Source: "clawhub:x"},
		{Type: "local", Source: "/etc"}, {Type: "local", Source: "~/x"}, {Type: "local", Source: "./a/../../x"},
	} {
		t.Run(pin.Source, func(t *testing.T) {
			err := fetchError(t, opts, pin)
			wantRefusal(t, err, extlock.RuleSourceChanged)
			if strings.Contains(err.Error(), "hunter2") {
				t.Error(err)
			}
		})
	}
}

func TestOffline(t *testing.T) {
	opts := options(t)
	opts.Offline = true
	c := open(t, opts)
	for _, s := range []string{"a/b", "https://example.invalid/x.zip", "npm:x", "pypi:x",
		"oci://example.invalid/ab", "clawhub:x", "cowhub:x", "ravenhub:x",
		"mcp:a/b", "well-known:example.invalid/x", "plugin:x@a/b"} {
		wantError(t, try(t, c, s), ErrOffline, s)
	}
}

// meaning is all that decides what a reference fetches.
func meaning(r Reference) string {
	return fmt.Sprintf("%q", []string{
		string(r.typ), r.source, r.name, r.owner, r.url, r.version, r.digest, r.path, r.at, r.skill, r.page, r.extras, r.form, r.market,
	})
}

// wantSameHost fails unless net/url finds, in the address that is fetched, the host that policy is shown.
func wantSameHost(t *testing.T, r Reference) {
	t.Helper()
	if !strings.HasPrefix(r.url, "http") || !strings.Contains(r.url, "://") {
		return
	}
	address, err := url.Parse(r.url)
	ok(t, err)
	shown, _, _ := strings.Cut(r.source, "/")
	equal(t, "host", address.Host, shown)
	if address.User != nil {
		t.Errorf("%s holds a user", r.url)
	}
}

// What String gives must mean the same, since that is what a lock keeps.
func FuzzParse(f *testing.F) {
	for _, all := range spellings() {
		for _, s := range all {
			f.Add(s)
		}
	}
	for _, s := range refused() {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		r, err := Parse(s)
		if err != nil || len(r.String()) > 4096 {
			return
		}
		again, err := Parse(r.String())
		ok(t, err)
		equal(t, "again", meaning(again), meaning(r))
		equal(t, "spelling", again.String(), r.String())
		if r.path != "" && !fs.ValidPath(r.path) {
			t.Errorf("the folder %q leaves the source", r.path)
		}
		wantSameHost(t, r)
		if strings.HasPrefix(r.url, "-") || strings.HasPrefix(r.version, "-") || again.hasSecret() {
			t.Errorf("%#v", r)
		}
		pin := extlock.Pin{Type: r.typ, Source: r.source, URL: r.url, Path: r.path}
		if _, err := new(Client).referenceOf(pin); err != nil && r.source != "" {
			t.Errorf("its pin: %v", err)
		}
	})
}
