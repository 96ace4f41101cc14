package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/tree"
)

// CowAgent's and Raven's hubs have no versions, and make their archives anew.
// So their pins have no revision, and the caller's fingerprint is the pin.

// fromHub makes an artifact of a hub's archive.
func (c *Client) fromHub(ctx context.Context, ref Reference, d download) (*Artifact, error) {
	t, err := c.unpack(ctx, d.blob)
	if err != nil {
		return nil, fmt.Errorf("the hub's download: %w", err)
	}
	root, _ := unwrap(t)
	return &Artifact{Name: path.Base(ref.name), root: root, origin: d.URL.Hostname(), Pin: extlock.Pin{Type: ref.typ, Source: ref.source}},
		nil
}

// decode reads a download that turned out to be JSON.
func (c *Client) decode(d download, service string, v any) error {
	if d.spool.Size() > c.opts.Limits.ReplyBytes {
		return refuse(extlock.RuleLimit, "%s sends more JSON than the limit (limits.reply_bytes)", service)
	}
	data, err := d.spool.Entry("").ReadAll()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return failf(ErrUnreachable, "%s did not answer with the JSON expected: %v", service, err)
	}
	return nil
}

type cowSource struct{ *Client }

const cowHub = "CowAgent's Skill Hub"

type cowAnswer struct {
	SourceURL        string `json:"source_url"`
	DownloadURL      string `json:"download_url"`
	HasMirror        bool   `json:"has_mirror"`
	Checksum, SHA256 string
}

// ask returns the hub's answer, which is the archive itself or says where it is.
func (c cowSource) ask(ctx context.Context, ref Reference, body string) (d download, answer cowAnswer, err error) {
	base, auth := service(cmp.Or(c.opts.Services.CowHub, "https://skills.cowagent.ai/api"))
	d, err = c.download(ctx, c.web,
		web.Request{Service: cowHub, URL: base + "/skills/" + url.PathEscape(ref.name) + "/download", Body: []byte(body), Auth: auth}, "")
	switch {
	case err != nil:
	case d.is("json"):
		if err = c.decode(d, cowHub, &answer); err == nil && answer.SourceURL+answer.DownloadURL == "" {
			err = failf(ErrUnreachable, "%s names no source for it", cowHub)
		}
	default:
		err = d.expect(d.Header.Get("X-Checksum-Sha256"), cowHub)
	}
	return d, answer, err
}

// repository reads the hub's spelling, in which "#" comes before a folder.
func (a cowAnswer) repository(from string) (Reference, error) {
	spelling := a.SourceURL
	if !strings.Contains(spelling, "://") {
		spelling = strings.Replace(spelling, "#", "/", 1)
	}
	repo, err := parse(spelling)
	if err != nil || !strings.HasPrefix(repo.source, gitHub+"/") || repo.typ != extlock.SourceGit {
		return repo, refuse(extlock.RuleUnpinnable, "%s names a source that is not a repository on GitHub", cowHub)
	}
	repo.from = from
	return repo, nil
}

func (c cowSource) resolve(ctx context.Context, ref Reference) (*Artifact, error) {
	d, answer, err := c.ask(ctx, ref, "{}")
	if err != nil {
		return nil, err
	}
	hub := d.URL.Hostname()
	switch {
	case answer.DownloadURL != "":
		d, err = c.download(ctx, c.web, web.Request{Service: "the registry that " + cowHub + " names", URL: answer.DownloadURL, From: hub},
			"")
		if err == nil {
			err = d.expect(cmp.Or(answer.Checksum, answer.SHA256), cowHub)
		} else if answer.HasMirror && web.Status(err) == http.StatusConflict {
			// The slug is ambiguous there, and only the hub knows whose it lists.
			d, _, err = c.ask(ctx, ref, `{"mirror":true}`)
		}
		if err != nil {
			return nil, err
		}
	case answer.SourceURL != "":
		repo, err := answer.repository(hub)
		if err != nil {
			return nil, err
		}
		a, err := c.follow(ctx, repo, ref.source)
		if err == nil {
			a.Name = ref.name
		}
		return a, err
	}
	a, err := c.fromHub(ctx, ref, d)
	if err == nil {
		a.root = a.root.Filter(func(e tree.Entry) bool { return answer.DownloadURL == "" || !hubWritten(e.Path) })
	}
	return a, err
}

func (c cowSource) fetch(ctx context.Context, ref Reference, _ extlock.Pin) (*Artifact, error) {
	a, err := c.resolve(ctx, ref)
	if err == nil && a.Pin.Type != extlock.SourceCowHub {
		return nil, changed("%s now points to %s", cowHub, a.Pin.Source)
	}
	return a, gone(err)
}

func (c cowSource) confirm(ctx context.Context, ref Reference, pin extlock.Pin) error {
	if pin.Via != ref.source {
		return sameSource(ref, pin)
	}
	d, answer, err := c.ask(ctx, ref, "{}")
	if err != nil {
		return gone(err)
	}
	repo, err := answer.repository(d.URL.Hostname())
	if err != nil {
		return changed("%s does not point to %s", cowHub, pin.Source)
	}
	return c.confirmListed(ctx, repo, pin)
}

type ravenSource struct{ *Client }

const ravenHub = "Raven's Skill Hub"

type ravenEnvelope struct {
	Error  string
	Status int
	Result struct {
		Slug   string
		ZipURL string `json:"zip_url"`
	}
}

func (e *ravenEnvelope) failure() error {
	if e.Status == 0 && (e.Error == "ok" || e.Error == "success") {
		return nil
	}
	kind := ErrUnreachable
	if e.Status == http.StatusNotFound || strings.Contains(strings.ReplaceAll(strings.ToLower(e.Error), "_", " "), "not found") {
		kind = ErrNotFound
	}
	return failf(kind, "%s answers %.200q (status %d)", ravenHub, e.Error, e.Status)
}

func (c ravenSource) resolve(ctx context.Context, ref Reference) (*Artifact, error) {
	base, auth := service(cmp.Or(c.opts.Services.RavenHub, "https://skillhub.evermind.ai"))
	req := web.Request{Service: ravenHub, URL: base + "/openapi/v1/skills/" + url.PathEscape(ref.name), Auth: auth}
	listing, err := getJSON[ravenEnvelope](ctx, c.Client, req)
	if err == nil {
		err = listing.failure()
	}
	if err != nil {
		return nil, err
	}
	req.URL += "/download?source=raven"
	d, err := c.download(ctx, c.web, req, "")
	if err == nil && d.is("json") {
		var answer ravenEnvelope
		if err = c.decode(d, ravenHub, &answer); err == nil {
			err = answer.failure()
		}
		if err == nil {
			req.URL, req.From = answer.Result.ZipURL, hostOf(base)
			d, err = c.download(ctx, c.web, req, "")
		}
	}
	if err != nil {
		return nil, err
	}
	a, err := c.fromHub(ctx, ref, d)
	if slug := path.Base(listing.Result.Slug); err == nil && word(slug, "._-") {
		a.Name = slug
	}
	return a, err
}

func (c ravenSource) fetch(ctx context.Context, ref Reference, _ extlock.Pin) (*Artifact, error) {
	a, err := c.resolve(ctx, ref)
	return a, gone(err)
}

func (ravenSource) confirm(_ context.Context, ref Reference, pin extlock.Pin) error {
	return sameSource(ref, pin)
}
