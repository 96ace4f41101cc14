package registry

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/golang/snappy"

	"github.com/extlock/extlock"
	ts "github.com/extlock/extlock/internal/dev/testserver"
)

func TestURL(t *testing.T) {
	t.Parallel()
	var site ts.Static
	archive := skill("one").Under("pdf").Zip()
	site.Put("/x.zip", archive)
	site.Put("/x.zip.sigstore.json", []byte("{}"))
	site.Put("/get", archive)
	site.Put("/get.sigstore.json", []byte("<html>soft 404"))
	site.Put("/notes/SKILL.md", []byte("lone"))
	site.Put("/login/SKILL.md", []byte("\n<!DOCTYPE html>"))
	opts := options(t, ts.Internet(t, map[string]http.Handler{"example.com": &site})...)
	c := open(t, opts)

	a := resolve(t, c, "https://example.com/x.zip#sha256="+ts.SHA256(archive))
	wantFiles(t, a, skill("one"))
	equal(t, "pin", a.Pin, extlock.Pin{Type: extlock.SourceURL, Source: "example.com/x.zip", Revision: "sha256:" + ts.SHA256(archive)})
	equal(t, "signatures", len(a.Attestations), 1)
	unnamed := resolve(t, c, "https://example.com/get?id=1")
	equal(t, "address", fmt.Sprint(unnamed.Pin.URL, len(unnamed.Attestations)), "https://example.com/get?id=10")
	wantRefusal(t, c.Confirm(t.Context(), ref(t, "https://example.com/get?id=2"), unnamed.Pin), extlock.RuleSourceChanged)
	equal(t, "name", resolve(t, c, "https://example.com/notes/SKILL.md").Name, "notes")
	site.Put("/skill.md", []byte("lower"))
	wantFiles(t, resolve(t, c, "https://example.com/skill.md"), skill("lower"))
	wantError(t, try(t, c, "https://example.com/login/SKILL.md"), ErrNotFound, "web page")
	wantError(t, try(t, c, "https://example.com/absent.zip"), ErrNotFound, "absent.zip", "404")
	wantRefusal(t, try(t, c, "https://example.com/x.zip#sha256="+strings.Repeat("0", 64)), extlock.RuleIntegrity)

	site.Put("/x.zip", skill("two").Zip())
	wantRefusal(t, fetchError(t, opts, a.Pin), extlock.RuleSourceChanged, a.Pin.Revision)
	site.Put("/x.zip", nil)
	wantRefusal(t, fetchError(t, opts, a.Pin), extlock.RuleSourceChanged)
}

func TestURLCredentialsAndFaults(t *testing.T) {
	t.Parallel()
	var site ts.Static
	site.Put("/x.zip", skill("x").Zip())
	s := ts.Serve(t, ts.Authorized(basicAuth(url.UserPassword("me", "hunter2")), &site))
	s.Fail("sigstore", -1, ts.Status(500, ""))
	s.Fail("x.zip", 1, ts.CutShort)
	a, err := open(t, options(t)).Resolve(t.Context(), ref(t, "http://me:hunter2@"+s.Host+"/x.zip?token=hunter2"))
	ok(t, err)
	wantFiles(t, a, skill("x"))
	equal(t, "query sent", s.Requests("")[0].URL.RawQuery, "token=hunter2")
	equal(t, "problems, since it may be signed", len(a.Problems), 1)
	if all := fmt.Sprint(a.Pin, a.Problems); strings.Contains(all, "hunter2") {
		t.Error(all)
	}
}

func TestGitHubAttestations(t *testing.T) {
	t.Parallel()
	var releases, store ts.Static
	archive := skill("x").Zip()
	releases.Put("/a/b/releases/download/v1/x.zip", archive)
	releases.Put("/a/none/releases/download/v1/x.zip", archive)
	releases.Put("/a/limited/releases/download/v1/x.zip", archive)
	store.Put("/second", snappy.Encode(nil, []byte(`{"n":2}`)))
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.Contains(r.URL.Path, "limited"):
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path != "/repos/a/b/attestations/sha256:"+ts.SHA256(archive):
			w.WriteHeader(http.StatusNotFound)
		case r.URL.Query().Has("after"):
			fmt.Fprint(w, `{"attestations":[{"bundle":null,"bundle_url":"https://store.example.com/second"}]}`)
		default:
			w.Header().Set("Link", `<https://api.github.com/x>; rel="prev", <`+r.URL.Path+`?after=1>; rel="next"`)
			fmt.Fprint(w, `{"attestations":[{"bundle":{"n":1}}]}`)
		}
	})
	c := open(t, options(t, append(ts.Internet(t, map[string]http.Handler{gitHub: ts.Authorized("", &releases),
		"api.github.com": ts.Authorized("Bearer t", api), "store.example.com": ts.Authorized("", &store)}), "GH_TOKEN=t")...))
	for repo, want := range map[string]string{"b": `0 {"n":1} {"n":2}`, "none": "0", "limited": "1"} {
		a := resolve(t, c, "https://github.com/a/"+repo+"/releases/download/v1/x.zip")
		got := fmt.Sprint(len(a.Problems))
		for _, att := range a.Attestations {
			equal(t, "format", att.Format, extlock.GitHubAttestation)
			got += " " + string(att.Data)
		}
		equal(t, "problems and bundles of "+repo, got, want)
	}
}

func TestWellKnown(t *testing.T) {
	t.Parallel()
	var site, cdn ts.Static
	inside := ts.Serve(t, &cdn)
	archive := ts.Files{skillFile: "packed", "link": "-> SKILL.md"}
	entry := func(name, kind, address string, data []byte) ts.Object {
		return ts.Object{"name": name, "type": kind, "url": address, "digest": "sha256:" + ts.SHA256(data)}
	}
	publish := func(text string) {
		site.Put("/.well-known/agent-skills/lone/SKILL.md", []byte(text))
		site.Put("/.well-known/agent-skills/index.json",
			[]byte("\ufeff"+ts.JSON(ts.Object{"$schema": discoverySchema, "skills": []ts.Object{
				entry("lone", "skill-md", "lone/SKILL.md", []byte(text)),
				entry("packed", "archive", "https://cdn.example.com/a", archive.TarGz()),
				entry("lies", "archive", "https://cdn.example.com/a", nil), entry("later", "hologram", "x", nil),
				entry("inward", "archive", inside.URL+"/a", archive.TarGz()), {"name": "bare",
					"type": "skill-md", "url": "lone/SKILL.md"}}})))
	}
	publish("one")
	cdn.Put("/a", archive.TarGz())
	site.Put("/old/.well-known/skills/index.json",
		[]byte(`{"skills":[{"name":"s","files":["SKILL.md","a b#.md"]},{"name":"up","files":["../x"]}]}`))
	site.Put("/old/.well-known/skills/s/SKILL.md", []byte("old"))
	site.Put("/old/.well-known/skills/s/a b#.md", []byte("more"))
	site.Put("/new/.well-known/agent-skills/index.json", []byte(`{"$schema":"https://example.com/9"}`))
	opts := options(t, ts.Internet(t, map[string]http.Handler{"example.com": &site, "cdn.example.com": &cdn})...)
	c := open(t, opts)

	lone := resolve(t, c, "well-known:example.com/lone")
	wantFiles(t, lone, skill("one"))
	wantFiles(t, resolve(t, c, "well-known:example.com/packed"), archive)
	wantFiles(t, resolve(t, c, "well-known:example.com/old/s"), ts.Files{skillFile: "old", "a b#.md": "more"})
	wantRefusal(t, try(t, c, "well-known:example.com/lies"), extlock.RuleIntegrity)
	wantRefusal(t, try(t, c, "well-known:example.com/bare"), extlock.RuleIntegrity)
	wantRefusal(t, try(t, c, "well-known:example.com/old/up"), extlock.RuleUnsafePath)
	wantError(t, try(t, c, "well-known:example.com/later"), ErrNotFound, "lone, packed")
	wantWords(t, try(t, c, "well-known:example.com/new/x").Error(), "format")
	wantError(t, try(t, c, "well-known:example.com/inward"), ErrNotAllowed, "private")
	equal(t, "requests inside", len(inside.Requests("")), 0)
	publish("two")
	wantRefusal(t, fetchError(t, opts, lone.Pin), extlock.RuleSourceChanged)
}
