package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/tree"
)

// maxPages bounds a listing whose cursor never ends.
const maxPages = 200

type clawSource struct{ *Client }

type clawSkill struct {
	Skill struct {
		Slug string
		Tags map[string]string
	}
	LatestVersion struct{ Version string }
	Owner         struct{ Handle string }
	Moderation    struct {
		IsSuspicious, IsMalwareBlocked bool
		Verdict                        string
		ReasonCodes                    []string
	}
}

type clawVersion struct {
	Version   string
	CreatedAt float64 // in milliseconds
	Files     []struct{ Path, SHA256 string }
	Security  struct{ Status string }
}

func (v clawVersion) published() time.Time {
	if v.CreatedAt == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(v.CreatedAt)).UTC()
}

// hubWritten reports whether ClawHub writes this file, and rewrites it after
// publication. Such a file cannot be pinned, so it is never installed.
func hubWritten(name string) bool {
	return strings.EqualFold(name, "_meta.json") || strings.EqualFold(name, "skill-card.md")
}

func (c clawSource) request(ref Reference, endpoint string, query url.Values) web.Request {
	base, auth := service(cmp.Or(c.opts.Services.ClawHub, "https://clawhub.ai"))
	if token := c.getenv("CLAWHUB_TOKEN"); token != "" {
		auth = web.AuthFor(base, bearer(token))
	}
	if query == nil {
		query = url.Values{}
	}
	if ref.owner != "" {
		query.Set("ownerHandle", ref.owner)
	}
	return web.Request{Service: "ClawHub", URL: strings.TrimSuffix(base+"/api/v1/"+endpoint+"?"+query.Encode(), "?"), Auth: auth}
}

// explain reads the hub's moderation and ambiguity out of a failure.
func (clawSource) explain(ref Reference, err error) error {
	e, ok := errors.AsType[*web.StatusError](err)
	if !ok {
		return err
	}
	said := strings.TrimSpace(string(e.Body))
	var reply struct {
		Reason, Message string // of the install route
		Matches         []struct{ OwnerHandle, Slug string }
	}
	_ = json.Unmarshal(e.Body, &reply) // it may be plain text
	switch {
	case reply.Reason == "github_scan_failed":
		return refuse(extlock.RuleModerated, "ClawHub's scan of it did not pass: %.200s", reply.Message)
	case e.Code == http.StatusConflict && reply.Reason != "":
		return failf(ErrNotFound, "ClawHub has no version of it to install: %.200s", reply.Message)
	case e.Code == http.StatusConflict:
		var choices []string
		for _, m := range reply.Matches {
			choices = append(choices, "clawhub:@"+m.OwnerHandle+"/"+m.Slug)
		}
		return failf(ErrAmbiguous, "several owners on ClawHub have this slug; write %s",
			cmp.Or(strings.Join(choices, " or "), "clawhub:@OWNER/"+ref.name))
	case e.Code == http.StatusLocked:
		return failf(ErrNotAllowed, "ClawHub has not finished scanning it; try again in a few minutes")
	// A proxy's 403 is no verdict on the skill.
	case e.Code == http.StatusGone, e.Code == http.StatusForbidden && !strings.HasPrefix(said, "<") &&
		slices.ContainsFunc([]string{"malicious", "malware", "hidden", "moderat", "currently unavailable"}, func(w string) bool {
			return strings.Contains(said, w)
		}):
		return refuse(extlock.RuleModerated, "ClawHub has taken it down: %.200s", cmp.Or(reply.Message, said))
	}
	return err
}

// skill returns the listing, and the reference with its owner filled in.
func (c clawSource) skill(ctx context.Context, ref Reference) (*clawSkill, Reference, error) {
	s, err := getJSON[clawSkill](ctx, c.Client, c.request(ref, "skills/"+ref.name, nil))
	if err != nil {
		return nil, ref, c.explain(ref, err)
	}
	now, err := parseClawHub("@" + s.Owner.Handle + "/" + s.Skill.Slug)
	if err != nil || now.version != "" {
		return nil, ref, failf(ErrUnreachable, "ClawHub does not say who owns it")
	}
	// The hub follows renames and merges without a word.
	if now.name != ref.name || ref.owner != "" && now.owner != ref.owner {
		return nil, ref, changed("ClawHub now serves %s under that name; ask for that if you mean it", now.source)
	}
	ref.owner, ref.source = now.owner, now.source
	return s, ref, nil
}

func (c clawSource) resolve(ctx context.Context, ref Reference) (*Artifact, error) {
	s, ref, err := c.skill(ctx, ref)
	if err != nil {
		return nil, err
	}
	// Tags are settled here, since the hub serves the latest for one it does
	// not know. A tag cannot stand in for a version number.
	version, floats := ref.version, false
	if _, exact := exactVersion(version); !exact && s.Skill.Tags[version] != "" {
		version = s.Skill.Tags[version]
	}
	if ref.version == "" || ref.version == "latest" {
		version, floats = s.LatestVersion.Version, true
		if version == "" {
			return c.fromGitHub(ctx, s, ref)
		}
	}
	var heldBack string
	if floats && !c.opts.NotAfter.IsZero() {
		older, err := c.oldEnough(ctx, ref, version)
		if err != nil {
			return nil, err
		}
		if older != version {
			version, heldBack = older, version
		}
	}
	a, err := c.release(ctx, s, ref, version)
	if err == nil {
		a.HeldBack = heldBack
	}
	return a, err
}

func (c clawSource) version(ctx context.Context, ref Reference, version string) (*clawVersion, error) {
	if !word(version, "._-+") {
		return nil, failf(ErrNotFound, "%q is not a version", version)
	}
	reply, err := getJSON[struct{ Version clawVersion }](ctx, c.Client,
		c.request(ref, "skills/"+ref.name+"/versions/"+url.PathEscape(version), nil))
	if err != nil {
		return nil, c.explain(ref, err)
	}
	if reply.Version.Version != version {
		return nil, failf(ErrNotFound, "ClawHub answers with version %q for %q", reply.Version.Version, version)
	}
	return &reply.Version, nil
}

// oldEnough returns the newest version that NotAfter allows, else latest.
func (c clawSource) oldEnough(ctx context.Context, ref Reference, latest string) (string, error) {
	newest, err := c.version(ctx, ref, latest)
	if err != nil || !newest.published().After(c.opts.NotAfter) {
		return latest, err
	}
	var all []listedVersion
	for query, pages := (url.Values{"limit": {"100"}}), 0; pages < maxPages; pages++ {
		page, err := getJSON[struct {
			Items      []clawVersion
			NextCursor string
		}](ctx, c.Client, c.request(ref, "skills/"+ref.name+"/versions", query))
		if err != nil {
			return "", c.explain(ref, err)
		}
		for _, v := range page.Items {
			if v.CreatedAt != 0 {
				all = append(all, listedVersion{v.Version, v.published()})
			}
		}
		if page.NextCursor == "" {
			return newestBefore(all, listedVersion{latest, newest.published()}, c.opts.NotAfter), nil
		}
		query.Set("cursor", page.NextCursor)
	}
	return "", failf(ErrUnreachable, "ClawHub's list of versions does not end")
}

// moderate applies the hub's verdict, which is about its latest version.
func (s *clawSkill) moderate(a *Artifact, status string, latest bool) error {
	m, reasons := s.Moderation, ""
	if latest && len(m.ReasonCodes) > 0 {
		reasons = " (" + strings.Join(m.ReasonCodes, ", ") + ")"
	}
	malicious := m.IsMalwareBlocked || m.Verdict == "malicious"
	switch {
	case status == "malicious" || latest && malicious:
		return refuse(extlock.RuleModerated, "ClawHub marks it as malicious%s", reasons)
	case malicious:
		a.note(ruleSuspicious, extlock.Medium, "ClawHub marks a later version as malicious")
	case status == "suspicious" || latest && (m.IsSuspicious || m.Verdict == "suspicious"):
		a.note(ruleSuspicious, extlock.Medium, "ClawHub marks it as suspicious%s", reasons)
	}
	if status == "pending" || status == "error" {
		a.problem("ClawHub has no verdict on it yet (its scan's status is %q)", status)
	}
	return nil
}

func (c clawSource) release(ctx context.Context, s *clawSkill, ref Reference, version string) (*Artifact, error) {
	v, err := c.version(ctx, ref, version)
	if err != nil {
		return nil, err
	}
	a := &Artifact{
		Name: ref.name, Published: v.published(), Pin: extlock.Pin{Type: extlock.SourceClawHub, Source: ref.source, Version: version},
	}
	if err := s.moderate(a, v.Security.Status, version == s.LatestVersion.Version); err != nil {
		return nil, err
	}
	req := c.request(ref, "download", url.Values{"slug": {ref.name}, "version": {version}})
	d, err := c.download(ctx, c.web, req, "")
	if err != nil {
		return nil, c.explain(ref, err)
	}
	t, err := c.unpack(ctx, d.blob)
	if err != nil {
		return nil, fmt.Errorf("ClawHub's download: %w", err)
	}
	a.root, a.origin = t.Filter(func(e tree.Entry) bool { return !hubWritten(e.Path) }), hostOf(req.URL)
	found, err := fileSums(a.root)
	if err != nil {
		return nil, err
	}
	a.Pin.Revision = listDigest(found)
	return a, compareListing(v.sums(), found)
}

func (v *clawVersion) sums() map[string]string {
	sums := map[string]string{}
	for _, f := range v.Files {
		if !hubWritten(f.Path) {
			sums[f.Path] = strings.ToLower(f.SHA256)
		}
	}
	return sums
}

func compareListing(listed, found map[string]string) error {
	all := maps.Clone(listed)
	maps.Copy(all, found)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		_, isListed := listed[name]
		var reason string
		switch sum, isFound := found[name]; {
		case !isListed:
			reason = "is in the download, but not in ClawHub's list of the version's files"
		case !isFound:
			reason = "is in ClawHub's list of the version's files, but not in the download"
		case sum != listed[name]:
			reason = "does not have the digest that ClawHub lists for it"
		default:
			continue
		}
		return &extlock.Refusal{Rule: extlock.RuleIntegrity, Path: name, Reason: reason}
	}
	return nil
}

func fileSums(t *tree.Tree) (map[string]string, error) {
	sums := map[string]string{}
	for _, e := range t.Entries() {
		if e.Link != "" {
			return nil, &extlock.Refusal{
				Rule: extlock.RuleUnsafePath, Path: e.Path, Reason: "is a link, which a list of files cannot vouch for",
			}
		}
		h := sha256.New()
		if err := e.CopyTo(h); err != nil {
			return nil, err
		}
		sums[e.Path] = hex.EncodeToString(h.Sum(nil))
	}
	return sums, nil
}

// listDigest is the revision of files that come in no fixed archive: the
// SHA-256 of their sha256sum lines, in byte order of name.
func listDigest(sums map[string]string) string {
	h := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		fmt.Fprintf(h, "%s  %s\n", sums[name], name)
	}
	return "sha256:" + hex.EncodeToString(h.Sum(nil))
}

// backing returns the commit that a skill without versions stands for.
func (c clawSource) backing(ctx context.Context, ref Reference) (Reference, error) {
	req := c.request(ref, "skills/"+ref.name+"/install", nil)
	install, err := getJSON[struct {
		Message string
		GitHub  struct{ Repo, Path, Commit string }
	}](ctx, c.Client, req)
	if err != nil {
		return ref, c.explain(ref, err)
	}
	at := install.GitHub
	if at.Repo == "" {
		return ref, failf(ErrNotAllowed, "ClawHub has no version of it to install: %.200s", install.Message)
	}
	repo, err := gitReference(&url.URL{Scheme: "https", Host: gitHub}, at.Repo)
	if err == nil {
		repo, err = repo.inRepository(at.Path, at.Commit, true)
	}
	if err != nil || !isCommit(at.Commit) {
		return ref, refuse(extlock.RuleUnpinnable, "ClawHub does not name a commit and folder on GitHub for it")
	}
	repo.from = hostOf(req.URL)
	return repo, nil
}

func (c clawSource) fromGitHub(ctx context.Context, s *clawSkill, ref Reference) (*Artifact, error) {
	if err := s.moderate(new(Artifact), "", true); err != nil {
		return nil, err
	}
	repo, err := c.backing(ctx, ref)
	if err != nil {
		return nil, err
	}
	a, err := c.follow(ctx, repo, ref.source)
	if err != nil {
		return nil, err
	}
	a.Name = ref.name
	return a, s.moderate(a, "", true)
}

func (c clawSource) fetch(ctx context.Context, ref Reference, pin extlock.Pin) (*Artifact, error) {
	s, ref, err := c.skill(ctx, ref)
	if err != nil {
		return nil, gone(err)
	}
	a, err := c.release(ctx, s, ref, pin.Version)
	if err != nil {
		return nil, gone(err)
	}
	if a.Pin.Revision != pin.Revision {
		return nil, changed("the files of version %s are not those that were pinned", pin.Version)
	}
	return a, nil
}

func (c clawSource) confirm(ctx context.Context, ref Reference, pin extlock.Pin) error {
	if pinned, err := parse(cmp.Or(pin.Via, pin.Source)); err == nil && ref.owner == "" && pinned.owner != "" {
		// The slug may have gained a second owner since; if not, it must be this one.
		if _, _, err := c.skill(ctx, ref); errors.Is(err, ErrAmbiguous) {
			ref.owner = pinned.owner
		}
	}
	s, ref, err := c.skill(ctx, ref)
	if err != nil {
		return gone(err)
	}
	if pin.Via == ref.source && (ref.version == "" || ref.version == "latest") {
		repo, err := c.backing(ctx, ref)
		if err != nil {
			return err
		}
		return c.confirmListed(ctx, repo, pin)
	}
	if err := sameSource(ref, pin); err != nil {
		return err
	}
	if _, exact := exactVersion(ref.version); ref.version != pin.Version && ref.version != "" &&
		(exact || s.Skill.Tags[ref.version] == "") {
		return changed("the pin has version %s, not %s", pin.Version, ref.version)
	}
	v, err := c.version(ctx, ref, pin.Version)
	if err == nil && listDigest(v.sums()) != pin.Revision {
		return changed("ClawHub lists other files for version %s", pin.Version)
	}
	return gone(err)
}
