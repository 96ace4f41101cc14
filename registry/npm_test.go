package registry

import (
	"bytes"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	ts "github.com/extlock/extlock/internal/dev/testserver"
)

func day(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }

func fakeNPM(tb testing.TB) (*ts.NPM, *ts.Server, Options) {
	tb.Helper()
	npm := new(ts.NPM)
	s := ts.Serve(tb, npm)
	return npm, s, options(tb, "npm_config_registry="+s.URL)
}

func TestVerdaccio(t *testing.T) {
	t.Parallel()
	skills, server := testenv.Package(t, "elizaos-skills-2.0.0-beta.1.tgz"), testenv.Package(t,
		"modelcontextprotocol-server-memory-2026.8.31.tgz")
	host := ts.Verdaccio(t)
	opts := options(t, "npm_config_update_notifier=false")
	ts.Files{".npmrc": "registry=http://" + host + "\n//" + host + "/:_authToken=any\n"}.Write(t, New(opts).opts.Home)
	for _, tarball := range []string{skills, server} {
		ts.Run(t, opts.Env, opts.Dir, "npm", "publish", "--ignore-scripts", "--provenance=false",
			"--registry=http://"+host, "--tag=latest", tarball)
	}
	c := open(t, opts)
	a := resolve(t, c, "npm:@elizaos/skills")
	found, err := fs.Glob(a.Files(), "skills/*/SKILL.md")
	ok(t, err)
	if len(found) < 30 || a.Server != nil || a.Published.IsZero() {
		t.Errorf("%d skills in %+v", len(found), a)
	}
	equal(t, "integrity", a.Pin.Revision, ts.Run(t, opts.Env, opts.Dir, "npm", "view", "@elizaos/skills", "dist.integrity"))
	equal(t, "launch", string(resolve(t, c, "npm:@modelcontextprotocol/server-memory@^2026").Server.Raw),
		`{"command":"npx","args":["-y","@modelcontextprotocol/server-memory@2026.8.31"]}`)
	wantError(t, try(t, c, "npm:absent"), ErrNotFound, "npm registry")
}

// The oracle is the code that picks versions inside the installed npm.
func TestPicksAsNPMDoes(t *testing.T) {
	t.Parallel()
	cli, err := filepath.EvalSymlinks(testenv.Program(t, "npm"))
	ok(t, err)
	picker := filepath.Join(cli, "..", "..", "node_modules", "npm-pick-manifest")
	if _, err := os.Stat(picker); err != nil {
		testenv.Lacks(t, "needs npm's own npm-pick-manifest: %v", err)
	}
	version := rapid.StringMatching(`[0-2]\.[0-2]\.[0-2](-(rc|beta)\.[01])?`)
	partial := rapid.OneOf(version, rapid.StringMatching(`[0-2](\.([0-2](\.x)?|x))?`))
	comparator := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "^", "~", ">", ">=", "<", "<=", "=", ">= ", "v"}).Draw(t, "op") + partial.Draw(t, "v")
	})
	type question struct {
		Packument json.RawMessage
		Spec      string
		Before    time.Time `json:",omitzero"`
	}
	questions := rapid.Custom(func(t *rapid.T) question {
		all := rapid.SliceOfNDistinct(version, 1, 30, rapid.ID).Draw(t, "versions")
		versions, times := ts.Object{}, ts.Object{}
		for _, v := range all {
			versions[v] = ts.Object{"version": v, "deprecated": rapid.SampledFrom([]any{nil, nil, false, "old"}).Draw(t, "deprecated")}
			times[v] = day(rapid.IntRange(1, 9).Draw(t, "day"))
		}
		a, b, pick := comparator.Draw(t, "a"), comparator.Draw(t, "b"), rapid.SampledFrom(all)
		return question{
			Packument: []byte(ts.JSON(ts.Object{"versions": versions, "time": times,
				"dist-tags": ts.Object{"latest": pick.Draw(t, "latest"), "next": pick.Draw(t, "next")}})),
			Spec: rapid.SampledFrom([]string{a, a + " " + b, a + " || " + b, partial.Draw(t, "from") + " - " + partial.Draw(t, "to"),
				"", "*", "x", "latest", "next", "none"}).Draw(t, "spec"),
			Before: rapid.SampledFrom([]time.Time{{}, day(5)}).Draw(t, "before"),
		}
	})
	var asked []question
	for seed := range 2000 {
		asked = append(asked, questions.Example(seed))
	}
	dir := t.TempDir()
	ts.Files{"asked.json": ts.JSON(asked)}.Write(t, dir)
	var want []string
	ok(t, json.Unmarshal([]byte(ts.Run(t, testenv.Env(t), dir, "node", "-e", `const pick = require(process.argv[1])
		console.log(JSON.stringify(require("./asked.json").map(q => {
			try { return pick(q.Packument, q.Spec, {before: q.Before}).version } catch { return "" }
		})))`, picker)), &want))
	wrong := 0
	for i, q := range asked {
		var p packument
		ok(t, json.Unmarshal(q.Packument, &p))
		got, found := p.pick(q.Spec, q.Before)
		if !found {
			got = ""
		}
		if got != want[i] {
			wrong++
			if wrong < 25 {
				t.Errorf("%q before %v: picked %q, npm picks %q; tags %v", q.Spec, q.Before.Day(), got, want[i], p.Tags)
			}
		}
	}
	equal(t, "disagreements", wrong, 0)
}

func TestNPMReleases(t *testing.T) {
	t.Parallel()
	npm, s, opts := fakeNPM(t)
	for i, v := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		npm.Publish(ts.NPMRelease{Name: "@acme/x", Version: v, Published: day(1 + i), Files: ts.Files{"a/SKILL.md": v, "b/SKILL.md": "b"},
			Deprecated: map[int]string{0: "use 2"}[i]})
	}
	c := open(t, opts)
	a := resolve(t, c, "npm:@acme/x@^1//a")
	wantFiles(t, a, skill("1.1.0"))
	resolve(t, c, "npm:@acme/x@1.1.0//b")
	equal(t, "requests for two folders of one release", len(s.Requests("")), 2)
	wantFindings(t, resolve(t, c, "npm:@acme/x@1.0.0").Findings, ruleDeprecated)
	wantError(t, try(t, c, "npm:@acme/x@^3"), ErrNotFound, "^3", "2.0.0")
	wantRefusal(t, c.Confirm(t.Context(), ref(t, "npm:@acme/x@^2"), a.Pin), extlock.RuleSourceChanged, "^2")
	forged := a.Pin
	forged.Version = "1.0.0"
	wantRefusal(t, c.Confirm(t.Context(), ref(t, "npm:@acme/x@^1"), forged), extlock.RuleSourceChanged, "integrity")

	for notAfter, want := range map[time.Time]string{day(2): "1.1.0 2.0.0", day(3): "2.0.0 ", day(0): "2.0.0 "} {
		aged := opts
		aged.NotAfter = notAfter
		a := resolve(t, open(t, aged), "npm:@acme/x")
		equal(t, "version and held back", a.Pin.Version+" "+a.HeldBack, want)
	}
	npm.Publish(ts.NPMRelease{Name: "@acme/x", Version: "1.1.0", Files: ts.Files{"a/SKILL.md": "replaced"}})
	wantRefusal(t, fetchError(t, opts, a.Pin), extlock.RuleSourceChanged, a.Pin.Revision)
}

func TestNPMTarballs(t *testing.T) {
	t.Parallel()
	npm, _, opts := fakeNPM(t)
	tarball := ts.Files{"package/SKILL.md": "x", "other/run.js": "installed too"}.TarGz()
	for name, dist := range map[string]ts.Object{
		"old":       {"integrity": nil, "shasum": fmt.Sprintf("%x", sha1.Sum(tarball))},
		"old-wrong": {"integrity": nil, "shasum": strings.Repeat("0", 40)},
		"wrong":     {"integrity": "sha512-AAAA", "shasum": fmt.Sprintf("%x", sha1.Sum(tarball))},
	} {
		npm.Publish(ts.NPMRelease{Name: name, Version: "1.0.0", Tarball: tarball, Dist: dist})
	}
	npm.Publish(ts.NPMRelease{Name: "twice", Version: "1.0.0", Tarball: ts.Files{"package/a.js": "seen", "other/a.js": "run"}.TarGz()})
	npm.Publish(ts.NPMRelease{Name: "bins", Version: "1.0.0", Files: ts.Files{"package.json": `{"bin":{"cli":"a.js","x-mcp":"b.js"}}`}})
	npm.Publish(ts.NPMRelease{Name: "installer", Version: "1.0.0", Files: ts.Files{"package.json": `{"bin":"a.js"}`, "s/SKILL.md": "x"}})
	c := open(t, opts)
	wantFiles(t, resolve(t, c, "npm:old"), ts.Files{skillFile: "x", "run.js": "installed too"})
	wantRefusal(t, try(t, c, "npm:old-wrong"), extlock.RuleIntegrity, "sha1-")
	wantRefusal(t, try(t, c, "npm:wrong"), extlock.RuleIntegrity, "sha512-AAAA")
	wantRefusal(t, try(t, c, "npm:twice"), extlock.RuleUnsafePath, "twice")
	equal(t, "launch", strings.Join(resolve(t, c, "npm:bins").Server.Args, " "), "-y --package bins@1.0.0 x-mcp")
	equal(t, "server", resolve(t, c, "npm:installer").Server, nil)
}

func TestNPMConfiguration(t *testing.T) {
	t.Parallel()
	registry := func(name, auth string) *ts.Server {
		npm := new(ts.NPM)
		npm.Publish(ts.NPMRelease{Name: "@acme/x", Version: "1.0.0", Files: ts.Files{"from": name}})
		return ts.Serve(t, ts.Authorized(auth, npm))
	}
	a, b, token, basic := registry("a", ""), registry("b", ""), registry("token",
		"Bearer s;cret"), registry("basic", basicAuth(url.UserPassword("me", "pw")))
	expand := strings.NewReplacer("<A>", a.URL, "<B>", b.URL, "<T>", token.Host, "<P>", basic.Host).Replace
	for name, tc := range map[string]struct {
		global, user, project, env string
		untrusted                  bool
		want                       string
	}{
		"global":                {global: "registry=<A>", want: "a"},
		"user over global":      {global: "registry=<A>", user: "\ufeff; note\r\nregistry = \"<B>/\"\r\n", want: "b"},
		"project over user":     {user: "registry=<A>", project: "registry=<B> # ours", want: "b"},
		"variable over project": {project: "registry=<A>", env: "NPM_CONFIG_REGISTRY=<B>", want: "b"},
		"scope over variable":   {user: "@acme:registry=<A>", env: "npm_config_registry=<B>", want: "a"},
		"token":                 {user: "registry=http://<T>\n//<T>/:_authToken=${TOKEN}${UNSET?}", env: "TOKEN=s;cret", want: "token"},
		"longest prefix": {user: "registry=http://<T>\n//<T>/:_authToken=s\\;cret\n" +
			"//<T>/other/:_authToken=no\n//127.0.0.1/:_authToken=no", want: "token"},
		"password":        {user: "registry=http://<P>\n//<P>/:username=me\n//<P>/:_password=cHc=", want: "basic"},
		"pair":            {user: "registry=http://<P>\n//<P>/:_auth=bWU6cHc=", want: "basic"},
		"in the address":  {user: "registry=http://me:pw@<P>", want: "basic"},
		"another's token": {user: "registry=<A>\n//<T>/:_authToken=x", want: "a"},
		"untrusted, harmless": {user: "registry=<A>", project: "@other:registry=<B>\n//127.0.0.1/:_authToken=x",
			untrusted: true, want: "a"},
		"untrusted": {user: "registry=<A>", project: "@acme:registry=<B>", untrusted: true},
	} {
		t.Run(name, func(t *testing.T) {
			prefix := t.TempDir()
			opts := options(t, expand(tc.env), "npm_config_prefix="+prefix)
			opts.Trusted = !tc.untrusted
			c := open(t, opts)
			ts.Files{"etc/npmrc": expand(tc.global)}.Write(t, prefix)
			ts.Files{".npmrc": expand(tc.user)}.Write(t, c.opts.Home)
			ts.Files{".npmrc": expand(tc.project)}.Write(t, opts.Dir)
			if tc.want == "" {
				wantError(t, try(t, c, "npm:@acme/x"), ErrUntrusted, ".npmrc")
				return
			}
			got := resolve(t, c, "npm:@acme/x")
			equal(t, "registry", contents(t, got.Files())["from"]+got.Pin.URL, tc.want)
		})
	}
}

// npmSaying returns a PATH on which npm names its default registry.
func npmSaying(t *testing.T, address string) string {
	t.Helper()
	bin := t.TempDir()
	ts.Files{"npm": "#!/bin/sh\necho " + address + "/\n"}.Write(t, bin)
	return "PATH=" + bin
}

func TestNPMDefaultRegistryAndMirror(t *testing.T) {
	t.Parallel()
	public, mirror, cdn := new(ts.NPM), new(ts.NPM), new(ts.Static)
	tarball := skill("x").Under("package").TarGz()
	inside := ts.Serve(t, cdn)
	cdn.Put("/x.tgz", tarball)
	publish := func(npm *ts.NPM, name, address string) {
		npm.Publish(ts.NPMRelease{Name: name, Version: "1.0.0", Tarball: tarball, Dist: ts.Object{"tarball": address}})
	}
	publish(public, "x", "https://cdn.example.com/x.tgz")
	publish(public, "inward", inside.URL+"/x.tgz")
	publish(mirror, "y", "https://npm.example.com/y/-/1.0.0.tgz")
	env := append(ts.Internet(t,
		map[string]http.Handler{"npm.example.com": ts.Authorized("Bearer t", public), "cdn.example.com": ts.Authorized("", cdn),
			"mirror.example.com": mirror}), npmSaying(t, "https://npm.example.com"), "npm_config_//npm.example.com/:_authToken=t")
	c := open(t, options(t, env...))
	equal(t, "public", c.Exposure(t.Context(), resolve(t, c, "npm:x").Pin), Public)
	wantError(t, try(t, c, "npm:inward"), ErrNotAllowed, "private")
	c = open(t, options(t, append(env, "npm_config_registry=https://mirror.example.com")...))
	equal(t, "mirrored", c.Exposure(t.Context(), resolve(t, c, "npm:y").Pin), Mirrored)
	wantWords(t, try(t, open(t, options(t, "PATH=")), "npm:x").Error(), "install npm")
}

func TestPublicNPMKeysComeFromElsewhere(t *testing.T) {
	t.Parallel()
	public := &ts.NPM{Keys: []byte(`"its own"`)}
	public.Publish(ts.NPMRelease{
		Name: "x", Version: "1.0.0", Tarball: skill("x").Under("package").TarGz(), Signatures: []byte(`[{"keyid":"k","sig":"s"}]`),
		Dist: ts.Object{"tarball": "https://npm.example.com/x/-/1.0.0.tgz"},
	})
	env := append(ts.Internet(t, map[string]http.Handler{"npm.example.com": public}), npmSaying(t, "https://npm.example.com"))
	for want, failure := range map[string]error{"npm.example.com": nil, `"its own"`: ErrUnreachable} {
		opts := options(t, env...)
		opts.NPMKeys = func(host string) ([]byte, error) { return []byte(host), failure }
		equal(t, "keys", string(resolve(t, open(t, opts), "npm:x").Attestations[0].Keys), want)
	}
}

func TestRealNPMNamesItsDefault(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "npm")
	c := open(t, options(t, "npm_config_registry=https://variable.invalid"))
	ts.Files{".npmrc": "registry=https://file.invalid"}.Write(t, c.opts.Home)
	address, err := c.npmDefault(t.Context())
	ok(t, err)
	if !strings.HasPrefix(address, "https://") || strings.Contains(address, ".invalid") {
		t.Error("the answer is not npm's own default")
	}
}

func TestNPMAttestations(t *testing.T) {
	t.Parallel()
	read := func(name string) []byte {
		data, err := os.ReadFile(name)
		ok(t, err)
		return data
	}
	npm, s, opts := fakeNPM(t)
	npm.Keys = read(testenv.Shared(t, "vectors", "npm", "keys.json"))
	attestations := read(testenv.Shared(t, "vectors", "npm", "playwright-cli-0.1.1.attestations.json"))
	npm.Publish(ts.NPMRelease{Name: "@playwright/cli", Version: "0.1.1", Published: day(1),
		Tarball:    read(testenv.Package(t, "playwright-cli-0.1.1.tgz")),
		Signatures: []byte(`[{"keyid":"k","sig":"s"}]`), Attestations: attestations})
	a := resolve(t, open(t, opts), "npm:@playwright/cli")
	if len(a.Attestations) != 2 || a.Attestations[0].Format != extlock.NPMSignatures {
		t.Fatalf("%d attestations; %v", len(a.Attestations), a.Problems)
	}
	got := a.Attestations[1]
	var reply struct {
		Attestations []struct {
			Bundle struct{ DSSEEnvelope struct{ Payload []byte } }
		}
	}
	ok(t, json.Unmarshal(got.Data, &reply))
	wantWords(t, string(reply.Attestations[0].Bundle.DSSEEnvelope.Payload), `"sha512":"`+got.Digests["sha512"]+`"`)
	if got.Subject != "@playwright/cli@0.1.1" || !bytes.Equal(got.Keys, bytes.TrimSpace(npm.Keys)) || !got.Published.Equal(day(1)) {
		t.Errorf("subject %s, published %v, keys %s", got.Subject, got.Published, got.Keys)
	}
	s.Fail("attestations", 1, ts.Status(404, ""))
	wantFindings(t, resolve(t, open(t, opts), "npm:@playwright/cli").Findings, ruleNotMirrored)
	s.Fail("attestations", -1, ts.Status(500, ""))
	equal(t, "problems when they cannot be reached", len(resolve(t, open(t, opts), "npm:@playwright/cli").Problems), 1)
}

func FuzzNPM(f *testing.F) {
	f.Add("registry=${A?} ; x\n//h/:_authToken='${B}'", "^1.2 || 2 - 3", `{"versions":{"1.2.3":{}},"dist-tags":{"latest":"9"}}`)
	f.Fuzz(func(t *testing.T, npmrc, spec, reply string) {
		r := npmRegistry{npmConfig: &npmConfig{values: parseNPMRC(npmrc, nil)}}
		if !strings.Contains(npmrc, "//") && r.credentials(&url.URL{Host: "h", Path: "/a/b"}) != "" {
			t.Error("credentials that are keyed to no host")
		}
		var p packument
		_ = json.Unmarshal([]byte(reply), &p)
		if version, found := p.pick(spec, day(1)); found {
			if _, exists := p.Versions[version]; !exists {
				t.Errorf("picked %q, which does not exist", version)
			}
		}
	})
}

func TestNPMAsNPMReadsIt(t *testing.T) {
	t.Parallel()
	npm, _, opts := fakeNPM(t)
	npm.Publish(ts.NPMRelease{Name: "twice", Version: "1.0.0",
		Tarball: ts.Files{"package/package.json": "{}", "package/./i.js": "first", "package/i.js": "last"}.TarGz()})
	wantFiles(t, resolve(t, open(t, opts), "npm:twice"), ts.Files{"package.json": "{}", "i.js": "last"})

	npm.Publish(ts.NPMRelease{Name: "x", Version: "1.0.0", Published: day(1),
		Files: ts.Files{"package.json": `{"directories":{"bin":"./bin"}}`, "bin/serve": "x", "bin/.keep": ""}})
	npm.Publish(ts.NPMRelease{Name: "x", Version: "2.0.0", Published: time.Now()})
	for _, setting := range []string{"min-release-age=3", "before=" + day(2).Format(time.DateOnly)} {
		c := open(t, opts)
		ts.Files{".npmrc": setting}.Write(t, c.opts.Home)
		a := resolve(t, c, "npm:x")
		equal(t, setting, a.HeldBack+" "+string(a.Server.Raw), `2.0.0 {"command":"npx","args":["-y","x@1.0.0"]}`)
	}
}

func TestNPMCertificates(t *testing.T) {
	t.Parallel()
	npm := new(ts.NPM)
	npm.Publish(ts.NPMRelease{Name: "x", Version: "1.0.0"})
	s := httptest.NewUnstartedServer(npm)
	s.TLS, s.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	key, err := x509.MarshalPKCS8PrivateKey(s.TLS.Certificates[0].PrivateKey)
	ok(t, err)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
	root := `"` + strings.ReplaceAll(certificate, "\n", `\n`) + "\"\n"
	prefix := strings.TrimPrefix(s.URL, "https:") + "/:"
	login := prefix + "certfile=~/cert\n" + prefix + "keyfile=~/key\n"
	for npmrc, works := range map[string]bool{"ca=" + root + login: true, "ca[]=" + root + login: true, "ca=" + root: false, login: false} {
		c := open(t, options(t, "npm_config_registry="+s.URL))
		ts.Files{".npmrc": npmrc, "cert": certificate,
			"key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))}.Write(t, c.opts.Home)
		if err := try(t, c, "npm:x"); (err == nil) != works {
			t.Errorf("with %.20q: %v", npmrc, err)
		}
	}
}
