package registry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/syntax/text"
)

type urlSource struct{ *Client }

// request asks for the reference's file, or for one beside it.
func (urlSource) request(ref Reference, suffix string) web.Request {
	file, query, _ := strings.Cut(ref.url, "?")
	req := web.Request{Service: "the download", From: ref.from}
	if ref.secret != nil {
		req.Auth = web.AuthFor(ref.url, basicAuth(ref.secret.user))
		if ref.secret.query != "" {
			query = ref.secret.query
		}
	}
	req.URL = strings.TrimSuffix(file+suffix+"?"+query, "?")
	return req
}

func (c urlSource) resolve(ctx context.Context, ref Reference) (*Artifact, error) {
	return c.get(ctx, ref, "")
}

func (c urlSource) fetch(ctx context.Context, ref Reference, pin extlock.Pin) (*Artifact, error) {
	if !isDigest(pin.Revision) {
		return nil, changed("the pin has no sha256 digest")
	}
	a, err := c.get(ctx, ref, pin.Revision)
	return a, gone(err)
}

func (c urlSource) confirm(ctx context.Context, ref Reference, pin extlock.Pin) error {
	if pin.Source == ref.source && pin.URL != pinURL(ref) {
		return changed("the pin has another address")
	}
	return c.sameArchive(ctx, ref, pin)
}

func (c urlSource) get(ctx context.Context, ref Reference, pinned string) (*Artifact, error) {
	d, err := c.download(ctx, c.web, c.request(ref, ""), ref.credential())
	// A forge answers so when a private repository's address is asked for as a file.
	if status := web.Status(err); status/100 == 4 || status == http.StatusNonAuthoritativeInfo {
		if pinned == "" && !namesFile(ref.source) {
			return nil, fmt.Errorf("%w; for a repository write git+%s", err, ref.url)
		}
	}
	if err != nil {
		return nil, err
	}
	if pinned != "" && d.digest() != pinned {
		return nil, changed("it now has the digest %s, and was pinned as %s", d.digest(), pinned)
	}
	if err := d.expect(ref.digest, "the reference"); err != nil {
		return nil, err
	}
	a := &Artifact{Pin: extlock.Pin{Type: extlock.SourceURL, Source: ref.source, URL: pinURL(ref), Path: ref.path}, origin: hostOf(ref.url)}
	if d.isPage() {
		return nil,
			failf(ErrNotFound, "the address gives a web page, not an archive or a %s; for a repository write git+%s", skillFile, ref.url)
	}
	if err := c.take(ctx, a, d.blob, ref.source); err != nil {
		return nil, err
	}
	c.bundleBeside(ctx, a, ref)
	c.gitHubAttestations(ctx, a, ref)
	return a, nil
}

func pinURL(ref Reference) string {
	if ref.url == "https://"+ref.source {
		return ""
	}
	return ref.url
}

// isPage tells the login or error page that many servers send with status 200.
func (d download) isPage() bool {
	head := make([]byte, 64)
	n, _ := d.spool.ReadAt(head, 0)
	head = bytes.ToLower(bytes.TrimSpace(text.Decode(head[:n])))
	return bytes.HasPrefix(head, []byte("<!doctype html")) || bytes.HasPrefix(head, []byte("<html"))
}

// bundleBeside fetches NAME.sigstore.json.
func (c urlSource) bundleBeside(ctx context.Context, a *Artifact, ref Reference) {
	req := c.request(ref, bundleSuffix)
	reply, err := once(ctx, &c.memo, "beside "+req.URL+ref.credential(), func() (*web.Reply, error) { return c.web.Get(ctx, req) })
	switch status := web.Status(err); {
	case errors.Is(err, ErrNotFound) || status == http.StatusForbidden ||
		status == http.StatusUnauthorized || status == http.StatusBadRequest:
		// Object stores answer so for a file that they do not have.
	case err != nil:
		a.problem("cannot tell whether a signature lies beside it: %v", err)
	default:
		// Some servers answer every address with a page, or with the file itself.
		if data := text.Decode(reply.Body); bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
			a.Attestations = append(a.Attestations, extlock.Attestation{Format: extlock.DetachedBundle, Data: data, Digests: a.digests})
		}
	}
}
