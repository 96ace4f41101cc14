package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/golang/snappy"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/web"
)

const (
	gitHubAPI = "https://api.github.com"
	// maxAttestations bounds what is fetched for one artifact.
	maxAttestations = 100
)

// gitHubAttestations adds what GitHub holds about a release's file.
func (c *Client) gitHubAttestations(ctx context.Context, a *Artifact, ref Reference) {
	api, _ := service(cmp.Or(c.opts.Services.GitHubAPI, gitHubAPI))
	parts := strings.Split(ref.source, "/") // host, owner, repository, "releases", ...
	if len(parts) < 7 || parts[3] != "releases" || parts[0] != gitHub && hostOf(api) != hostOf(ref.url) {
		return
	}
	first := fmt.Sprintf("%s/repos/%s/%s/attestations/%s?per_page=100", api,
		url.PathEscape(parts[1]), url.PathEscape(parts[2]), a.Pin.Revision)
	bundles, err := once(ctx, &c.memo, first, func() ([][]byte, error) { return c.gitHubBundles(ctx, api, first) })
	if status := web.Status(err); status == http.StatusForbidden || status == http.StatusTooManyRequests {
		a.problem("cannot fetch its attestations: %v; a token in GH_TOKEN raises GitHub's rate limit", err)
	} else if err != nil {
		a.problem("cannot fetch its attestations: %v", err)
	}
	for _, data := range bundles {
		a.Attestations = append(a.Attestations, extlock.Attestation{Format: extlock.GitHubAttestation, Data: data, Digests: a.digests})
	}
}

func (c *Client) gitHubBundles(ctx context.Context, api, first string) (bundles [][]byte, err error) {
	token := c.getenv("GH_ENTERPRISE_TOKEN")
	if api == gitHubAPI {
		token = cmp.Or(c.getenv("GH_TOKEN"), c.getenv("GITHUB_TOKEN"))
	}
	req := web.Request{Service: "GitHub's API", URL: first, Accept: "application/vnd.github+json", Auth: web.AuthFor(api, bearer(token))}
	for pages := 0; req.URL != ""; pages++ {
		var page struct {
			Attestations []struct {
				Bundle    json.RawMessage
				BundleURL string `json:"bundle_url"`
			}
		}
		reply, err := c.web.JSON(ctx, req, &page)
		if pages == 0 && errors.Is(err, ErrNotFound) {
			return nil, nil
		} else if err != nil {
			return bundles, err
		}
		if len(bundles)+len(page.Attestations) > maxAttestations || pages > maxAttestations {
			return bundles, fmt.Errorf("there are more than %d", maxAttestations)
		}
		for _, item := range page.Attestations {
			data := []byte(item.Bundle)
			if len(data) == 0 || string(data) == "null" {
				if data, err = c.storedBundle(ctx, item.BundleURL, hostOf(api)); err != nil {
					return bundles, err
				}
			}
			bundles = append(bundles, data)
		}
		req.URL, req.From = nextPage(reply.Header, reply.URL), hostOf(api)
	}
	return bundles, nil
}

func (c *Client) storedBundle(ctx context.Context, address, from string) ([]byte, error) {
	reply, err := c.web.Get(ctx, web.Request{Service: "GitHub's attestation store", URL: address, From: from})
	if err != nil {
		return nil, err
	}
	if json.Valid(reply.Body) {
		return reply.Body, nil
	}
	if n, err := snappy.DecodedLen(reply.Body); err != nil || int64(n) > c.opts.Limits.ReplyBytes {
		return nil, errors.New("a stored bundle is malformed or too large")
	}
	return snappy.Decode(nil, reply.Body)
}

// nextPage returns the address in a Link header's rel="next", or "".
func nextPage(header http.Header, base *url.URL) string {
	for link := range strings.SplitSeq(header.Get("Link"), "<") {
		if address, params, _ := strings.Cut(link, ">"); strings.Contains(params, `rel="next"`) {
			if next, err := base.Parse(address); err == nil {
				return next.String()
			}
		}
	}
	return ""
}
