package registry

import (
	"net/http"
	"strings"
	"testing"

	"github.com/extlock/extlock"
	ts "github.com/extlock/extlock/internal/dev/testserver"
)

func fakeClawHub(t *testing.T) (*ts.ClawHub, *ts.Server, Options) {
	t.Helper()
	hub := new(ts.ClawHub)
	s, opts := ts.Serve(t, hub), options(t)
	opts.Services.ClawHub = s.URL
	return hub, s, opts
}

func TestClawHubVersions(t *testing.T) {
	t.Parallel()
	hub, s, opts := fakeClawHub(t)
	for i, v := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		hub.Publish(ts.ClawRelease{
			Owner: "me", Slug: "pdf", Version: v, Files: skill(v), Published: day(i + 1), Tag: map[int]string{0: "stable"}[i],
		})
	}
	s.Fail("download", 1, ts.Status(429, "", "RateLimit-Reset", "0"))
	c := open(t, opts)
	a := resolve(t, c, "clawhub:pdf")
	wantFiles(t, a, skill("2.0.0"))
	equal(t, "pin", a.Pin.Source+" "+a.Pin.Version, "clawhub:@me/pdf 2.0.0")
	equal(t, "published", a.Published, day(3))
	wantFiles(t, resolve(t, c, "clawhub:@me/pdf@stable"), skill("1.0.0"))
	wantFiles(t, resolve(t, c, "https://clawhub.ai/me/pdf"), skill("2.0.0"))
	wantError(t, try(t, c, "clawhub:pdf@stabel"), ErrNotFound, "ClawHub")
	wantRefusal(t, c.Confirm(t.Context(), ref(t, "clawhub:pdf@1.0.0"), a.Pin), extlock.RuleSourceChanged)
	ok(t, fetchError(t, opts, a.Pin)) // the hub has rewritten its own files meanwhile

	aged := opts
	aged.NotAfter = day(2)
	older := resolve(t, open(t, aged), "clawhub:pdf")
	equal(t, "version and held back", older.Pin.Version+" "+older.HeldBack, "1.1.0 2.0.0")

	hub.Publish(ts.ClawRelease{Owner: "you", Slug: "pdf", Version: "9.0.0", Files: skill("yours")})
	c = open(t, opts)
	wantError(t, try(t, c, "clawhub:pdf"), ErrAmbiguous, "clawhub:@me/pdf", "clawhub:@you/pdf")
	ok(t, c.Confirm(t.Context(), ref(t, "clawhub:pdf"), a.Pin))
	wantRefusal(t, c.Confirm(t.Context(), ref(t, "clawhub:@you/pdf"), a.Pin), extlock.RuleSourceChanged)
	ok(t, fetchError(t, opts, a.Pin))

	hub.Publish(ts.ClawRelease{Owner: "me", Slug: "pdf", Version: "2.0.0", Files: skill("replaced")})
	wantRefusal(t, fetchError(t, opts, a.Pin), extlock.RuleSourceChanged, "2.0.0")
	hub.Publish(ts.ClawRelease{Owner: "me", Slug: "other", Version: "2.0.0", Files: skill("2.0.0")})
	hub.Rename("pdf", "other")
	wantRefusal(t, fetchError(t, opts, a.Pin), extlock.RuleSourceChanged, "clawhub:@me/other")
}

func TestClawHubModerationAndLies(t *testing.T) {
	t.Parallel()
	hub, s, opts := fakeClawHub(t)
	for slug, r := range map[string]ts.ClawRelease{
		"malicious": {Status: "malicious"}, "suspicious": {Status: "suspicious"}, "pending": {Status: "pending"}, "proxy": {},
		"held": {Held: 403}, "removed": {Held: 410}, "locked": {Held: 423},
		"extra": {Served: ts.Files{skillFile: "x", "run.sh": "x"}}, "missing": {Served: ts.Files{}}, "swapped": {Served: skill("y")},
	} {
		r.Owner, r.Slug, r.Version, r.Files = "me", slug, "1.0.0", skill("x")
		hub.Publish(r)
	}
	s.Fail("slug=proxy", -1, ts.Status(403, "Forbidden by your network"))
	c := open(t, opts)
	for _, slug := range []string{"malicious", "held", "removed"} {
		wantRefusal(t, try(t, c, "clawhub:"+slug), extlock.RuleModerated)
	}
	for slug, file := range map[string]string{"extra": "run.sh", "missing": skillFile, "swapped": skillFile} {
		wantRefusal(t, try(t, c, "clawhub:"+slug), extlock.RuleIntegrity, file)
	}
	wantFindings(t, resolve(t, c, "clawhub:suspicious").Findings, ruleSuspicious)
	equal(t, "problems while a scan is pending", len(resolve(t, c, "clawhub:pending").Problems), 1)
	wantError(t, try(t, c, "clawhub:locked"), ErrNotAllowed, "scanning")
	wantError(t, try(t, c, "clawhub:proxy"), ErrNotAllowed, "403")
}

func TestHubsThatPointToGitHub(t *testing.T) {
	t.Parallel()
	repo, h := forge(t)
	first := repo.Commit(skill("one").Under("skills/pdf"))
	listed := repo.Commit(skill("two").Under("skills/pdf"))
	head := repo.Commit(skill("three").Under("skills/pdf"))
	claw, cow := new(ts.ClawHub), new(ts.CowHub)
	claw.Publish(ts.ClawRelease{Owner: "me", Slug: "pdf", Repo: "acme/tools", Path: "skills/pdf", Commit: listed})
	claw.Publish(ts.ClawRelease{Owner: "me", Slug: "floats", Repo: "acme/tools", Commit: "main"})
	cow.Point("page", ts.Object{"source_type": "github", "source_url": "https://github.com/acme/tools/tree/main/skills/pdf"})
	cow.Point("short", ts.Object{"redirect": true, "source_url": "acme/tools#skills/pdf"})
	cow.Point("disk", ts.Object{"source_type": "github", "source_url": "git+" + repo.URL()})
	c := open(t, options(t,
		ts.Internet(t, map[string]http.Handler{gitHub: h, "clawhub.ai": claw, "skills.cowagent.ai": http.StripPrefix("/api", cow)})...))

	pin := resolve(t, c, "clawhub:pdf").Pin
	equal(t, "pin", pin, extlock.Pin{
		Type: extlock.SourceGit, Source: "github.com/acme/tools", Revision: listed, Path: "skills/pdf", Via: "clawhub:@me/pdf",
	})
	pin.Revision = first
	ok(t, c.Confirm(t.Context(), ref(t, "clawhub:pdf"), pin))
	pin.Revision = head // the hub has not come so far
	wantRefusal(t, c.Confirm(t.Context(), ref(t, "clawhub:pdf"), pin), extlock.RuleSourceChanged)
	wantRefusal(t, try(t, c, "clawhub:floats"), extlock.RuleUnpinnable)
	wantFiles(t, resolve(t, c, "cowhub:page"), skill("three"))
	equal(t, "commit", resolve(t, c, "cowhub:short").Pin.Revision, head)
	wantRefusal(t, try(t, c, "cowhub:disk"), extlock.RuleUnpinnable)
}

func TestCowHub(t *testing.T) {
	t.Parallel()
	hub := new(ts.CowHub)
	claw, clawServer, opts := fakeClawHub(t)
	claw.Publish(ts.ClawRelease{Owner: "me", Slug: "far", Version: "1.0.0", Files: skill("far")})
	hub.Publish("pdf", skill("one"))
	hub.Point("far", ts.Object{"source_type": "registry", "download_url": clawServer.URL + "/api/v1/download?slug=far"})
	hub.Point("lies", ts.Object{
		"source_type": "registry", "download_url": clawServer.URL + "/api/v1/download?slug=far", "sha256": strings.Repeat("0", 64),
	})
	s := ts.Serve(t, hub)
	opts.Services.CowHub = s.URL
	c := open(t, opts)
	a := resolve(t, c, "cowhub:pdf")
	wantFiles(t, a, skill("one"))
	equal(t, "pin", a.Pin, extlock.Pin{Type: extlock.SourceCowHub, Source: "cowhub:pdf"})
	wantFiles(t, resolve(t, c, "cowhub:far"), skill("far"))
	wantRefusal(t, try(t, c, "cowhub:lies"), extlock.RuleIntegrity)
	wantError(t, try(t, c, "cowhub:absent"), ErrNotFound, "CowAgent")
	s.Fail("", 1, ts.Status(200, string(skill("x").Zip()), "X-Checksum-Sha256", strings.Repeat("0", 64)))
	wantRefusal(t, fetchError(t, opts, a.Pin), extlock.RuleIntegrity)

	// What was checked is what is installed, although the hub has moved on.
	hub.Publish("pdf", skill("two"))
	wantFiles(t, resolve(t, c, "cowhub:pdf"), skill("one"))
	wantFiles(t, resolve(t, open(t, opts), "cowhub:pdf"), skill("two"))
}

func TestRavenHub(t *testing.T) {
	t.Parallel()
	for _, indirect := range []bool{false, true} {
		hub := &ts.RavenHub{Indirect: indirect}
		hub.Publish("a1", skill("one"))
		opts := options(t)
		opts.Services.RavenHub = ts.Serve(t, hub).URL
		c := open(t, opts)
		a := resolve(t, c, "ravenhub:a1")
		wantFiles(t, a, skill("one"))
		equal(t, "name", a.Name, "skill-a1")
		wantError(t, try(t, c, "ravenhub:absent"), ErrNotFound, "Raven")
	}
}

func TestClawHubInstallRefusals(t *testing.T) {
	t.Parallel()
	hub, _, opts := fakeClawHub(t)
	for reason, status := range map[string]int{
		"archive_version_missing": 409, "github_source_missing": 409, "github_scan_failed": 403,
		"github_upstream_removed": 410, "github_verification_pending": 423,
	} {
		hub.Publish(ts.ClawRelease{Owner: "me", Slug: reason, Repo: "acme/tools", Blocked: reason, Held: status})
	}
	c := open(t, opts)
	wantError(t, try(t, c, "clawhub:archive_version_missing"), ErrNotFound, "no version", "It cannot be had.")
	wantError(t, try(t, c, "clawhub:github_source_missing"), ErrNotFound, "no version")
	wantRefusal(t, try(t, c, "clawhub:github_scan_failed"), extlock.RuleModerated, "scan")
	wantRefusal(t, try(t, c, "clawhub:github_upstream_removed"), extlock.RuleModerated, "down: It cannot be had.")
	wantError(t, try(t, c, "clawhub:github_verification_pending"), ErrNotAllowed, "scanning")
}
