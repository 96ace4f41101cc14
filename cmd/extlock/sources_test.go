package main_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

const notesFile = ".claude/skills/notes/SKILL.md"

// A skillSource is a place that serves the skill "notes".
type skillSource struct {
	ref     string
	publish func(version string, files testserver.Files)
	server  *testserver.Server // nil where requests cannot be counted
	// forgets is set where an earlier release cannot be fetched again.
	forgets bool
}

func (a *account) serve(variable string, h http.Handler) *testserver.Server {
	server := testserver.Serve(a.tb, h)
	if variable != "" {
		a.env = append(a.env, variable+"="+server.URL)
	}
	return server
}

var skillSources = map[string]func(a *account) skillSource{
	"git": func(a *account) skillSource {
		root := a.tb.TempDir()
		repo, server := testserver.NewRepo(a.tb, filepath.Join(root, "tools.git")), a.serve("", testserver.GitHTTP(a.tb, root))
		return skillSource{ref: "git+" + server.URL + "/tools.git//skills/notes", server: server,
			publish: func(_ string, f testserver.Files) { repo.Commit(f.Under("skills/notes")) }}
	},
	"github": func(a *account) skillSource {
		repo := a.github()
		return skillSource{ref: "https://github.com/acme/tools/tree/main/skills/notes",
			publish: func(_ string, f testserver.Files) { repo.Commit(f.Under("skills/notes")) }}
	},
	"npm": func(a *account) skillSource {
		npm := new(testserver.NPM)
		return skillSource{ref: "npm:@acme/tools@^1//skills/notes", server: a.serve("npm_config_registry", npm),
			publish: func(v string, f testserver.Files) {
				npm.Publish(testserver.NPMRelease{Name: "@acme/tools", Version: v, Files: f.Under("skills/notes")})
			}}
	},
	"archive": func(a *account) skillSource {
		site := new(testserver.Static)
		server := a.serve("", site)
		return skillSource{ref: server.URL + "/notes.zip", server: server, forgets: true,
			publish: func(_ string, f testserver.Files) { site.Put("/notes.zip", f.Under("notes").Zip()) }}
	},
	"oci": func(a *account) skillSource {
		target := testserver.DockerRegistry(a.tb) + "/acme/notes:stable"
		return skillSource{ref: "oci://" + target,
			publish: func(_ string, f testserver.Files) { testserver.PushSkill(a.tb, target, "notes", f) }}
	},
	"clawhub": func(a *account) skillSource {
		hub := new(testserver.ClawHub)
		return skillSource{ref: "clawhub:notes", server: a.serve("EXTLOCK_SERVICES_CLAWHUB", hub),
			publish: func(v string, f testserver.Files) {
				hub.Publish(testserver.ClawRelease{Owner: "acme", Slug: "notes", Version: v, Files: f})
			}}
	},
	"clawhub-on-github": func(a *account) skillSource {
		hub, repo := new(testserver.ClawHub), a.github()
		return skillSource{ref: "clawhub:@acme/notes", server: a.serve("EXTLOCK_SERVICES_CLAWHUB", hub),
			publish: func(_ string, f testserver.Files) {
				hub.Publish(testserver.ClawRelease{Owner: "acme", Slug: "notes", Repo: "acme/tools", Path: "notes",
					Commit: repo.Commit(f.Under("notes"))})
			}}
	},
	"cowhub": func(a *account) skillSource {
		hub := new(testserver.CowHub)
		return skillSource{ref: "cowhub:notes", server: a.serve("EXTLOCK_SERVICES_COWHUB", hub), forgets: true,
			publish: func(_ string, f testserver.Files) { hub.Publish("notes", f) }}
	},
	"ravenhub": func(a *account) skillSource {
		hub := new(testserver.RavenHub)
		return skillSource{ref: "ravenhub:42", server: a.serve("EXTLOCK_SERVICES_RAVENHUB", hub), forgets: true,
			publish: func(_ string, f testserver.Files) { hub.Publish("42", f) }}
	},
	"well-known": func(a *account) skillSource {
		site := new(testserver.Static)
		a.env = append(a.env, testserver.Internet(a.tb, map[string]http.Handler{"example.com": site})...)
		return skillSource{ref: "well-known:example.com/notes", forgets: true, publish: func(_ string, f testserver.Files) {
			site.Put("/notes.tar.gz", f.TarGz())
			site.Put("/.well-known/agent-skills/index.json", []byte(testserver.JSON(testserver.Object{
				"$schema": "https://schemas.agentskills.io/discovery/0.2.0/schema.json",
				"skills": []testserver.Object{{"name": "notes", "type": "archive", "url": "/notes.tar.gz",
					"digest": "sha256:" + testserver.SHA256(f.TarGz())}},
			})))
		}}
	},
	"marketplace": func(a *account) skillSource {
		repo := a.github()
		return skillSource{ref: "plugin:notes@acme/tools", publish: func(v string, f testserver.Files) {
			files := f.Under("plugins/notes")
			files["plugins/notes/.claude-plugin/plugin.json"] = `{"name": "notes", "version": "` + v + `"}`
			files[".claude-plugin/marketplace.json"] = `{"name": "acme", "plugins": [{"name": "notes", "source": "./plugins/notes"}]}`
			repo.Commit(files)
		}}
	},
}

// github returns the repository that the account sees as github.com/acme/tools.
func (a *account) github() *testserver.Repo {
	root := a.tb.TempDir()
	repo := testserver.NewRepo(a.tb, filepath.Join(root, "acme", "tools.git"))
	a.env = append(a.env, testserver.Internet(a.tb, map[string]http.Handler{"github.com": testserver.GitHTTP(a.tb, root)})...)
	return repo
}

// colleague returns an account with the same services, no cache, and copies of some of the project's files.
func (a *account) colleague(names ...string) *account {
	b := newAccount(a.tb)
	b.env = append(append(b.env, a.env...), "HOME="+b.home, "USERPROFILE="+b.home)
	for _, name := range names {
		b.write(testserver.Files{name: a.read(name)})
	}
	return b
}

func (a *account) same(what, got, want string) {
	a.tb.Helper()
	if got != want {
		a.tb.Errorf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}

func TestEachSourceEndsInAPinThatCannotMove(t *testing.T) {
	t.Parallel()
	first, second := skillFiles("notes", "Take notes."), skillFiles("notes", "Keep notes.")
	for name, start := range skillSources {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newAccount(t)
			s := start(a)
			s.publish("1.0.0", first)

			checked := a.exits(0, "check", s.ref).Extensions[0]
			a.exits(0, "add", s.ref, "--host", "claude-code", "--yes")
			a.same("installed", a.read(notesFile), first["SKILL.md"])
			a.same("fingerprint", a.exits(0, "verify").Extensions[0].Digest, checked.Digest)
			lock := a.read("extlock.lock")

			b := a.colleague("extlock.toml")
			b.exits(0, "lock")
			b.same("a colleague's lock", b.read("extlock.lock"), lock)

			// The source moves on. With nothing to do there is no request, and nothing follows it.
			s.publish("1.1.0", second)
			requests := func() int {
				if s.server == nil {
					return 0
				}
				return len(s.server.Requests(""))
			}
			before := requests()
			a.exits(0, "lock")
			a.exits(0, "install")
			a.ok(os.RemoveAll(filepath.Join(a.project, ".claude")))
			a.exits(0, "install")
			if requests() != before {
				t.Errorf("%d requests with nothing to fetch", requests()-before)
			}
			a.same("installed from the cache", a.read(notesFile), first["SKILL.md"])

			b = a.colleague("extlock.toml", "extlock.lock")
			b.exits(3, "install", "--offline")
			if s.forgets {
				b.mentions(b.exits(1, "install").said, "source-changed", "extlock update")
				b.mentions(b.exits(1, "verify").said, `"lock": "missing"`)
			} else {
				b.exits(0, "install")
				b.same("installed from the pin", b.read(notesFile), first["SKILL.md"])
			}

			a.mentions(a.exits(0, "update", "--dry-run").said, `"path": "SKILL.md"`)
			a.same("the lock after a dry run", a.read("extlock.lock"), lock)
			a.exits(0, "update", "--yes")
			a.same("updated", a.read(notesFile), second["SKILL.md"])
			a.exits(0, "verify")
		})
	}
}

func TestAFailingServiceIsNamedWithItsCause(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"git", "npm", "archive", "clawhub", "cowhub", "ravenhub"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newAccount(t)
			s := skillSources[name](a)
			s.publish("1.0.0", skillFiles("notes", "Take notes."))
			subject := "notes|tools|42"
			for code, cause := range map[int]string{404: "not found", 401: "not allowed", 501: "not reachable"} {
				if name == "git" && code == 501 {
					continue // tried again after pauses that only git's exit can end
				}
				s.server.Fail("", 1, testserver.Status(code, ""))
				out := a.try("check", s.ref)
				a.mentions(out.said, cause, subject)
				if out.code < 2 {
					t.Errorf("status %d gave exit code %d", code, out.code)
				}
			}
			s.server.Fail("", 1, testserver.Status(429, "", "Retry-After", "0"))
			a.exits(0, "check", s.ref)
		})
	}
}

func TestClawHubsVerdictsAndTraps(t *testing.T) {
	t.Parallel()
	a, hub, files := newAccount(t), new(testserver.ClawHub), skillFiles("notes", "Take notes.")
	a.serve("EXTLOCK_SERVICES_CLAWHUB", hub)
	extra := testserver.Files{"SKILL.md": files["SKILL.md"], "unlisted.md": "More."}
	for _, c := range []struct {
		release testserver.ClawRelease
		code    int
		says    string
	}{
		{testserver.ClawRelease{Slug: "bad", Status: "malicious"}, 1, "moderated"},
		{testserver.ClawRelease{Slug: "removed", Held: 410}, 1, "moderated"},
		{testserver.ClawRelease{Slug: "new", Status: "pending", Held: 423}, 3, "pending|scan"},
		{testserver.ClawRelease{Slug: "odd", Status: "suspicious"}, 0, "registry-suspicious"},
		{testserver.ClawRelease{Slug: "padded", Served: extra}, 1, `unlisted\.md`},
	} {
		c.release.Owner, c.release.Version, c.release.Files = "acme", "1.0.0", files
		hub.Publish(c.release)
		a.mentions(a.exits(c.code, "check", "clawhub:"+c.release.Slug).said, c.says)
	}

	// An unknown tag is not the latest version.
	hub.Publish(testserver.ClawRelease{Owner: "acme", Slug: "notes", Version: "1.0.0", Files: files})
	if out := a.try("check", "clawhub:notes@beta"); out.code == 0 {
		t.Errorf("an unknown tag passed:\n%s", out.said)
	}

	// A second owner of the slug changes nothing that is locked, and a new user is given both spellings.
	a.exits(0, "add", "clawhub:notes", "--host", "claude-code", "--yes")
	hub.Publish(testserver.ClawRelease{Owner: "other", Slug: "notes", Version: "9.0.0", Files: skillFiles("notes", "Other notes.")})
	b := a.colleague("extlock.toml", "extlock.lock")
	b.exits(0, "install")
	b.try("update", "--yes")
	b.same("installed", b.read(notesFile), files["SKILL.md"])
	a.mentions(a.colleague().exits(2, "check", "clawhub:notes").said, "clawhub:@acme/notes", "clawhub:@other/notes")
}

func TestAClaimedOriginIsPinnedOnlyIfTheBytesAgree(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	repo, claims := a.github(), testserver.Object{}
	for _, name := range []string{"same", "edited"} {
		repo.Commit(skillFiles(name, "Take notes.").Under("skills/" + name))
		claims[name] = testserver.Object{"source": "acme/tools", "sourceType": "github", "skillPath": "skills/" + name + "/SKILL.md"}
	}
	a.write(skillFiles("same", "Take notes.").Under(".agents/skills/same"))
	a.write(skillFiles("edited", "Send notes.").Under(".agents/skills/edited"))
	a.write(testserver.Files{"skills-lock.json": testserver.JSON(testserver.Object{"version": 1, "skills": claims})})

	hub := new(testserver.ClawHub)
	server := a.serve("EXTLOCK_SERVICES_CLAWHUB", hub)
	claw := skillFiles("claw", "Take notes.")
	hub.Publish(testserver.ClawRelease{Owner: "acme", Slug: "claw", Version: "1.0.0", Files: claw})
	a.write(claw.Under(".agents/skills/claw"))
	a.write(testserver.Files{ // what that hub and its client add
		"_meta.json": `{"ownerId": "1", "slug": "claw", "version": "1.0.0", "publishedAt": 1}`,
		".clawhub/origin.json": `{"version": 1, "registry": "` + server.URL + `", "slug": "claw", ` +
			`"installedVersion": "1.0.0", "installedAt": 1}`,
	}.Under(".agents/skills/claw"))

	a.mentions(a.exits(0, "lock").said, "acme/tools/skills/edited")
	a.exits(0, "verify")
	if n := strings.Count(a.read("extlock.lock"), repo.Git("rev-parse", "HEAD")); n != 1 {
		t.Errorf("%d pins to the commit, want 1:\n%s", n, a.read("extlock.lock"))
	}
	b := a.colleague("extlock.lock")
	b.exits(0, "install", "same", "claw")
	b.same("installed", b.read(".agents/skills/same/SKILL.md"), a.read(".agents/skills/same/SKILL.md"))
	b.same("installed", b.read(".agents/skills/claw/SKILL.md"), claw["SKILL.md"])
	b.exits(1, "install", "edited")
}

func TestServersResolveToOneRelease(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "npm")
	testenv.Program(t, "uv")
	a, npm, pypi, listings := newAccount(t), new(testserver.NPM), new(testserver.PyPI), new(testserver.MCPRegistry)
	a.serve("npm_config_registry", npm)
	a.serve("EXTLOCK_SERVICES_MCP_REGISTRY", listings)
	a.env = append(a.env, "UV_DEFAULT_INDEX="+a.serve("", pypi).URL+"/simple")
	npm.Publish(npmServer("1.0.0"))
	yanked := testserver.Wheel("time-mcp", "1.11", "time-mcp")
	yanked.Yanked = "broken"
	for _, f := range []testserver.PythonFile{testserver.Wheel("time-mcp", "1.9", "time-mcp"),
		testserver.Wheel("time-mcp", "1.10", "time-mcp"), yanked} {
		pypi.Publish(f)
	}
	for _, pypi.HTML = range []bool{false, true} {
		a.mentions(a.exits(0, "check", "pypi:Time_MCP").said, `"version": "1\.10"`)
	}
	a.mentions(a.exits(0, "check", "pypi:time-mcp==1.11").said, `"rule": "yanked"`)
	lying := testserver.Wheel("time-mcp", "2.0", "time-mcp")
	lying.SHA256 = testserver.SHA256(nil)
	pypi.Publish(lying)
	a.mentions(a.exits(1, "check", "pypi:time-mcp").said, `"rule": "integrity"`)

	for _, c := range []struct {
		status string
		code   int
		says   string
	}{{"active", 0, "npm:files-mcp"}, {"deprecated", 0, `"rule": "deprecated"`}, {"deleted", 1, "deleted"}} {
		listings.Publish(listing("1.0.0"), c.status, time.Now())
		a.mentions(a.exits(c.code, "check", "mcp:io.github.acme/files").said, c.says)
	}
}

func npmServer(version string) testserver.NPMRelease {
	manifest := testserver.Object{"name": "files-mcp", "version": version, "bin": testserver.Object{"files-mcp": "index.js"},
		"mcpName": "io.github.acme/files"}
	return testserver.NPMRelease{Name: "files-mcp", Version: version, Manifest: manifest,
		Files: testserver.Files{"package.json": testserver.JSON(manifest), "index.js": "#!/usr/bin/env node\n// " + version + "\n"}}
}

func listing(version string) testserver.Object {
	return testserver.Object{"name": "io.github.acme/files", "version": version, "packages": []testserver.Object{{
		"registryType": "npm", "identifier": "files-mcp", "version": version, "transport": testserver.Object{"type": "stdio"},
		"environmentVariables": []testserver.Object{{"name": "FILES_TOKEN", "isRequired": true, "isSecret": true}},
	}}}
}

// serverSources start a source of one server. They return its reference, and a
// function that publishes a version and gives the text that names it in a host's settings.
var serverSources = map[string]func(a *account) (string, func(version string) string){
	"pypi": func(a *account) (string, func(string) string) {
		testenv.Program(a.tb, "uv")
		pypi := new(testserver.PyPI)
		a.env = append(a.env, "UV_DEFAULT_INDEX="+a.serve("", pypi).URL+"/simple")
		return "pypi:files-mcp", func(v string) string {
			pypi.Publish(testserver.Wheel("files-mcp", v, "files-mcp"))
			return "files-mcp(==|@)" + v
		}
	},
	"registry": func(a *account) (string, func(string) string) {
		testenv.Program(a.tb, "npm")
		npm, listings := new(testserver.NPM), new(testserver.MCPRegistry)
		a.serve("npm_config_registry", npm)
		a.serve("EXTLOCK_SERVICES_MCP_REGISTRY", listings)
		a.env = append(a.env, "FILES_TOKEN=never-expanded")
		return "mcp:io.github.acme/files", func(v string) string {
			npm.Publish(npmServer(v))
			listings.Publish(listing(v), "active", time.Now())
			return `(?s)files-mcp@` + v + `.*\$\{FILES_TOKEN\}`
		}
	},
	"remote": func(a *account) (string, func(string) string) {
		listings := new(testserver.MCPRegistry)
		a.serve("EXTLOCK_SERVICES_MCP_REGISTRY", listings)
		return "mcp:io.github.acme/files", func(v string) string {
			url := "https://files.example.com/" + v
			listings.Publish(testserver.Object{"name": "io.github.acme/files", "version": v,
				"remotes": []testserver.Object{{"type": "streamable-http", "url": url}}}, "active", time.Now())
			return url
		}
	},
	"image": func(a *account) (string, func(string) string) {
		target := testserver.DockerRegistry(a.tb) + "/acme/files:stable"
		return "oci://" + target, func(v string) string {
			dir := a.tb.TempDir()
			testserver.Files{"config": `{"architecture": "amd64", "os": "linux"}`,
				"layer": string(testserver.Files{"version": v}.TarGz())}.Write(a.tb, dir)
			testserver.Run(a.tb, a.env, dir, "oras", "push", "--plain-http", target,
				"--config", "config:application/vnd.oci.image.config.v1+json", "layer:application/vnd.oci.image.layer.v1.tar+gzip")
			return "@" + testserver.Run(a.tb, a.env, dir, "oras", "resolve", "--plain-http", target)
		}
	},
	"mcpb": func(a *account) (string, func(string) string) {
		site := new(testserver.Static)
		return a.serve("", site).URL + "/files.mcpb", func(v string) string {
			site.Put("/files.mcpb", testserver.Files{"index.js": "// " + v,
				"manifest.json": `{"manifest_version": "0.3", "name": "files", "version": "` + v + `",
				"server": {"type": "node", "entry_point": "index.js",
				"mcp_config": {"command": "node", "args": ["${__dirname}/index.js", "--api=` + v + `"]}}}`}.Zip())
			return "--api=" + v
		}
	},
}

func TestEachSourceOfServersEndsInAPin(t *testing.T) {
	t.Parallel()
	for name, start := range serverSources {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newAccount(t)
			ref, publish := start(a)
			first := publish("1.0.0")
			a.exits(0, "add", ref, "--host", "claude-code", "--yes")
			a.mentions(a.read(".mcp.json"), first)
			a.exits(0, "verify")

			b := a.colleague("extlock.toml", "extlock.lock")
			b.exits(0, "install")
			b.same("a colleague's settings", b.read(".mcp.json"), a.read(".mcp.json"))

			second := publish("1.1.0")
			a.exits(0, "lock")
			a.mentions(a.read(".mcp.json"), first)
			a.exits(0, "update", "--yes")
			a.mentions(a.read(".mcp.json"), second)
			a.exits(0, "verify")
		})
	}
}

func TestAnAttestationOfOtherBytesBlocks(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	vector := func(path ...string) string { return a.read(testenv.Shared(t, append([]string{"vectors"}, path...)...)) }
	a.env = append(a.env, "EXTLOCK_TRUSTED_ROOT="+testenv.Shared(t, "vectors", "sigstore", "trusted_root.json"))

	pypi, sdist := new(testserver.PyPI), testserver.Files{"PKG-INFO": "Name: pypi-attestations\nVersion: 0.0.19\n"}
	pypi.Publish(testserver.PythonFile{Project: "pypi-attestations", Name: "pypi_attestations-0.0.19.tar.gz",
		Data:       sdist.Under("pypi_attestations-0.0.19").TarGz(),
		Provenance: []byte(vector("pypi", "pypi_attestations-0.0.19.tar.gz.provenance.json"))})
	a.env = append(a.env, "EXTLOCK_SERVICES_PYPI="+a.serve("", pypi).URL+"/simple")
	a.mentions(a.exits(1, "check", "pypi:pypi-attestations").said, "differs from what was signed")

	site, api, archive := new(testserver.Static), new(testserver.Static), skillFiles("notes", "Take notes.").Zip()
	site.Put("/acme/tools/releases/download/v1/notes.zip", archive)
	api.Put("/repos/acme/tools/attestations/sha256:"+testserver.SHA256(archive),
		[]byte(`{"attestations": [{"bundle": `+vector("github", "reusable-workflow.sigstore.json")+`}]}`))
	a.serve("EXTLOCK_SERVICES_GITHUB_API", api)
	a.env = append(a.env, testserver.Internet(t, map[string]http.Handler{"github.com": site})...)
	a.mentions(a.exits(1, "check", "https://github.com/acme/tools/releases/download/v1/notes.zip").said, "differs from what was signed")
}
