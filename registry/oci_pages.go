package registry

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// maxReferrerPages bounds a list whose every page names another.
const maxReferrerPages = 32

// allPages joins the pages of a list of referrers, since the OCI library reads only the first.
type allPages struct {
	http.RoundTripper
	limit int64 // of a page, in bytes
}

func (t allPages) RoundTrip(req *http.Request) (*http.Response, error) {
	first, err := t.RoundTripper.RoundTrip(req)
	listed := err == nil && first.StatusCode == http.StatusOK && strings.Contains(req.URL.Path, "/referrers/sha")
	if !listed || nextPage(first.Header, req.URL) == "" {
		return first, err
	}
	var all referrerPage
	page := first
	for range maxReferrerPages {
		if err := all.add(page, t.limit); err != nil {
			return nil, err
		}
		if nextPage(page.Header, req.URL) == "" {
			data, err := json.Marshal(all)
			first.Body, first.ContentLength = io.NopCloser(bytes.NewReader(data)), int64(len(data))
			return first, err
		}
		next, err := req.URL.Parse(nextPage(page.Header, req.URL))
		if err != nil || next.Scheme != req.URL.Scheme || next.Host != req.URL.Host { // the request carries a login
			return nil, fmt.Errorf("its list of referrers goes on at another address than %s", req.URL.Host)
		}
		req = req.Clone(req.Context())
		req.URL = next
		if page, err = t.RoundTripper.RoundTrip(req); err != nil {
			return nil, err
		}
	}
	_ = page.Body.Close() // it is not read
	return nil, fmt.Errorf("its list of referrers has more than %d pages", maxReferrerPages)
}

type referrerPage struct {
	SchemaVersion int               `json:"schemaVersion"`
	Manifests     []json.RawMessage `json:"manifests"`
}

func (all *referrerPage) add(reply *http.Response, limit int64) error {
	defer reply.Body.Close()
	var page referrerPage
	if err := json.NewDecoder(io.LimitReader(reply.Body, limit)).Decode(&page); err != nil || reply.StatusCode != http.StatusOK {
		return fmt.Errorf("a page of its referrers cannot be read (HTTP %d)", reply.StatusCode)
	}
	all.SchemaVersion, all.Manifests = page.SchemaVersion, append(all.Manifests, page.Manifests...)
	return nil
}
