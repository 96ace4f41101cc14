package registry

import (
	"io"
	"log"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	memory "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	oci "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	ts "github.com/extlock/extlock/internal/dev/testserver"
)

func inMemory() http.Handler {
	return memory.New(memory.WithReferrersSupport(true), memory.Logger(log.New(io.Discard, "", 0)))
}

// inPages gives a list of referrers only on its second page.
func inPages(registry http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, "/referrers/") || r.URL.Query().Has("page") {
			registry.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", string(types.OCIImageIndex))
		w.Header().Set("Link", "<"+r.URL.Path+`?page=2>; rel="next"`)
		_, _ = io.WriteString(w, `{"schemaVersion":2,"manifests":[]}`)
	})
}

func TestOCIWithRealTools(t *testing.T) {
	t.Parallel()
	for discovery, start := range map[string]func(testing.TB) string{
		"by tag":       ts.DockerRegistry,
		"by referrers": func(tb testing.TB) string { return ts.Serve(tb, inMemory()).Host },
		"in pages":     func(tb testing.TB) string { return ts.Serve(tb, inPages(inMemory())).Host },
	} {
		t.Run(discovery, func(t *testing.T) {
			t.Parallel()
			repo := start(t) + "/skills/demo"
			digest := ts.PushSkill(t, repo+":1", "pdf", skill("one"))
			equal(t, "attestations before signing", len(resolve(t, open(t, options(t)), "oci://"+repo+":1").Attestations), 0)
			cosign := ts.NewCosign(t)
			cosign.Sign(repo + "@" + digest)
			cosign.SignLegacy(repo + "@" + digest)

			a := resolve(t, open(t, options(t)), "oci://"+repo+":1")
			wantFiles(t, a, skill("one"))
			equal(t, "pin", a.Pin, extlock.Pin{Type: extlock.SourceOCI, Source: "oci://" + repo, Version: "1", Revision: digest})
			if len(a.Attestations) != 2 || a.Name != "pdf" || a.Server != nil {
				t.Fatalf("%+v", a)
			}
			bundle, legacy := a.Attestations[0], a.Attestations[1]
			equal(t, "bundle", string(bundle.Format)+" sha256:"+bundle.Digests["sha256"], "cosign-bundle "+digest)
			wantWords(t, string(bundle.Data), "dsseEnvelope")
			wantWords(t, string(legacy.Data), digest, legacy.Subject)
			equal(t, "has a signature", legacy.Annotations["dev.cosignproject.cosign/signature"] != "", true)

			ts.PushSkill(t, repo+":1", "pdf", skill("two"))
			c := open(t, options(t))
			old, err := c.Fetch(t.Context(), a.Pin)
			ok(t, err)
			wantFiles(t, old, skill("one"))
			wantFiles(t, resolve(t, c, "oci://"+repo+":1"), skill("two"))
			wantFiles(t, resolve(t, c, "oci://"+repo+":1@"+digest), skill("one"))
			wantError(t, try(t, c, "oci://"+repo+":2"), ErrNotFound, "OCI registry")
			a.Pin.Revision = "sha256:" + strings.Repeat("0", 64)
			wantRefusal(t, fetchError(t, options(t), a.Pin), extlock.RuleSourceChanged)
			wantRefusal(t, c.Confirm(t.Context(), ref(t, "oci://"+repo+":1"), a.Pin), extlock.RuleSourceChanged)

			dir := t.TempDir()
			skill("raw").Write(t, dir)
			ts.Run(t, testenv.Env(t), dir, "oras", "push", "--plain-http", repo+":raw", "--artifact-type",
				agentSkillsType+"skill.v1", "SKILL.md:text/markdown")
			wantRefusal(t, try(t, c, "oci://"+repo+":raw"), extlock.RuleUnpinnable, "layer")
		})
	}
}

// pushIndex pushes an index of one image, and returns the index's digest.
func pushIndex(t *testing.T, target string, files ts.Files, annotations map[string]string) string {
	t.Helper()
	image, err := mutate.AppendLayers(mutate.MediaType(empty.Image, types.OCIManifestSchema1),
		static.NewLayer(files.TarGz(), types.OCILayer))
	ok(t, err)
	index := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: mutate.Annotations(image, annotations).(v1.Image)})
	tag, err := name.NewTag(target)
	ok(t, err)
	ok(t, oci.WriteIndex(tag, index))
	digest, err := index.Digest()
	ok(t, err)
	return digest.String()
}

func TestOCIIndexes(t *testing.T) {
	t.Parallel()
	s := ts.Serve(t, inMemory())
	image := pushIndex(t, s.Host+"/server:latest", ts.Files{"bin/server": "x"}, nil)
	plugin := ts.Files{"skills/a/SKILL.md": "a"} // one top folder, which is no wrapper
	digest := pushIndex(t, s.Host+"/plugin:1", plugin, map[string]string{"dev.toolhive.plugins.name": "p"})
	c := open(t, options(t))
	a := resolve(t, c, "oci://"+s.Host+"/server")
	wantFiles(t, a, ts.Files{})
	equal(t, "launch", string(a.Server.Raw), `{"command":"docker","args":["run","-i","--rm","`+s.Host+`/server@`+image+`"]}`)

	s.Fail("/blobs/", 1, ts.CutShort)
	s.Fail("/manifests/1", 1, ts.Status(429, ""))
	s.Fail("/referrers/", -1, ts.Status(500, ""))
	a = resolve(t, c, "oci://"+s.Host+"/plugin:1")
	wantFiles(t, a, plugin)
	equal(t, "the index's digest", a.Pin.Revision, digest)
	equal(t, "problems, since it may be signed", len(a.Problems), 1)

	s.Fail("/blobs/", 1, ts.Status(200, "other bytes"))
	wantRefusal(t, fetchError(t, options(t), a.Pin), extlock.RuleIntegrity)
	s.Fail("/manifests/", 1, ts.Status(200, "{}", "Docker-Content-Digest", digest))
	wantRefusal(t, fetchError(t, options(t), a.Pin), extlock.RuleIntegrity)
	small := options(t)
	small.Limits.BundleBytes = 10
	wantRefusal(t, fetchError(t, small, a.Pin), extlock.RuleLimit)
	s.Fail("", -1, ts.Status(503, ""))
	wantError(t, fetchError(t, options(t), a.Pin), ErrUnreachable, "OCI registry")
}

func TestOCILogin(t *testing.T) {
	t.Parallel()
	store := inMemory()
	pushIndex(t, ts.Serve(t, store).Host+"/server:1", ts.Files{"x": "x"}, nil)
	inside := ts.Serve(t, http.NotFoundHandler())
	env := ts.Internet(t, map[string]http.Handler{
		"oci.example.com": ts.Authorized(basicAuth(url.UserPassword("me", "pw")), store),
		"bad.example.com": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { ts.Redirect(inside.URL)(w, r, nil) }),
	})
	bin := t.TempDir()
	ts.Files{"docker-credential-test": "#!/bin/sh\nread host\n[ $host = oci.example.com ] && printf " +
		"'{\"Username\":\"me\",\"Secret\":\"%s\"}' $FROM_ENV\n"}.Write(t, bin)
	for config, want := range map[string]error{
		`{"auths":{"https://oci.example.com/v1/":{"auth":"bWU6cHc="}}}`:         nil,
		`{"credHelpers":{"oci.example.com":"test"},"credsStore":"absent"}`:      nil,
		`{"credsStore":"test","auths":{"oci.example.com":{}}}`:                  nil,
		`{"credsStore":"absent","auths":{"x.example.com":{"auth":"bWU6cHc="}}}`: ErrNotAllowed,
	} {
		c := open(t, options(t, append(env, "PATH="+bin, "FROM_ENV=pw")...))
		ts.Files{".docker/config.json": config}.Write(t, c.opts.Home)
		err := try(t, c, "oci://oci.example.com/server:1")
		if want == nil {
			ok(t, err)
		} else {
			wantError(t, err, want, "docker login")
		}
	}
	wantError(t, try(t, open(t, options(t, env...)), "oci://bad.example.com/server"), ErrNotAllowed, "private")
	equal(t, "requests inside", len(inside.Requests("")), 0)
}
