package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"

	"github.com/extlock/extlock/internal/source/pyindex"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/syntax/text"
)

// A project is a package's page on an index.
type project struct {
	Files  []pythonFile
	Status struct{ Status, Reason string } `json:"project-status"`

	index string
	at    *url.URL // what addresses are relative to
	auth  func(*url.URL) string
}

type pythonFile struct {
	Filename, URL, Provenance string
	Hashes                    struct{ SHA256 string }
	Yanked                    json.RawMessage // false, true or a reason
	Uploaded                  time.Time       `json:"upload-time"`
}

func (f pythonFile) yanked() bool {
	return f.Yanked != nil && string(f.Yanked) != "false" && string(f.Yanked) != "null"
}

const publicIndex = pyindex.Public

func (c *Client) pythonUser() pyindex.User {
	return pyindex.User{Env: c.opts.Env, Home: c.opts.Home, Only: c.opts.Services.PyPI, Limits: c.opts.Limits}
}

// pythonIndexes returns the indexes to ask, in order.
func (c *Client) pythonIndexes(ctx context.Context) ([]string, error) {
	settings, err := once(ctx, &c.memo, "python indexes", c.pythonUser().Read)
	return settings.Indexes, err
}

// project asks the first index that has the package, and no other, so that a
// namesake on a later one is never taken.
func (c *Client) project(ctx context.Context, name string) (*project, error) {
	return once(ctx, &c.memo, "pypi "+name, func() (p *project, err error) {
		indexes, err := c.pythonIndexes(ctx)
		for _, index := range indexes {
			if p, err = c.projectAt(ctx, index, name); !errors.Is(err, ErrNotFound) {
				break
			}
		}
		return p, err
	})
}

func (c *Client) projectAt(ctx context.Context, index, name string) (*project, error) {
	p := new(project)
	p.index, p.auth = service(index)
	if at, err := url.Parse(index); err == nil {
		p.auth = web.AuthFor(index, basicAuth(c.pythonUser().Login([]string{index}, at)))
	}
	reply, err := c.web.Get(ctx, web.Request{Service: "the Python index", URL: p.index + "/" + name + "/", Auth: p.auth,
		Accept: "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"})
	if err != nil {
		return nil, err
	}
	p.at = reply.URL
	if !strings.Contains(reply.Header.Get("Content-Type"), "json") {
		p.readHTML(text.Decode(reply.Body))
	} else if err := json.Unmarshal(text.Decode(reply.Body), p); err != nil {
		return nil, failf(ErrUnreachable, "the Python index did not answer with the JSON expected: %v", err)
	}
	p.Files = slices.DeleteFunc(p.Files, func(f pythonFile) bool { return !word(f.Filename, "._-+!") })
	return p, nil
}

// readHTML reads a page of PEP 503.
func (p *project) readHTML(page []byte) {
	for z := html.NewTokenizer(bytes.NewReader(page)); z.Next() != html.ErrorToken; {
		tag := z.Token()
		attrs := map[string]string{}
		for _, attr := range tag.Attr {
			attrs[attr.Key] = attr.Val
		}
		link, err := p.at.Parse(attrs["href"])
		switch {
		case tag.Data == "meta" && attrs["name"] == "pypi:project-status":
			p.Status.Status = attrs["content"]
		case tag.Data == "meta" && attrs["name"] == "pypi:project-status-reason":
			p.Status.Reason = attrs["content"]
		case err != nil || attrs["href"] == "":
		case tag.Data == "base":
			p.at = link
		case tag.Data == "a":
			f := pythonFile{Filename: path.Base(link.Path), Provenance: attrs["data-provenance"]}
			if sum, ok := strings.CutPrefix(link.Fragment, "sha256="); ok {
				f.Hashes.SHA256 = sum
			}
			if reason, yanked := attrs["data-yanked"]; yanked {
				f.Yanked = marshal(reason)
			}
			f.Uploaded, _ = time.Parse(time.RFC3339, attrs["data-upload-time"])
			link.Fragment = ""
			f.URL = link.String()
			p.Files = append(p.Files, f)
		}
	}
}

func (p *project) request(address, accept string) web.Request {
	if u, err := p.at.Parse(address); err == nil {
		u.Fragment = ""
		address = u.String()
	}
	return web.Request{Service: "the Python index", URL: address, Accept: accept, Auth: p.auth, From: hostOf(p.index)}
}
