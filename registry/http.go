package registry

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/extlock/extlock/internal/source/web"
)

// A download is a file, and the reply that it came in.
type download struct {
	*blob
	*web.Reply
}

func (d download) is(mediaType string) bool {
	return strings.Contains(strings.ToLower(d.Header.Get("Content-Type")), mediaType)
}

// download fetches a file once. Key tells apart requests whose credentials differ.
func (c *Client) download(ctx context.Context, w *web.Client, req web.Request, key string) (download, error) {
	return once(ctx, &c.memo, fmt.Sprintf("download %q %q %q %q", req.URL, req.Body, req.From, key), func() (d download, err error) {
		d.Reply, err = w.Download(ctx, req, func() io.Writer { d.blob = newBlob(); return d.blob })
		return d, err
	})
}

// getJSON asks a service once, however many references need the answer.
func getJSON[T any](ctx context.Context, c *Client, req web.Request) (*T, error) {
	return once(ctx, &c.memo, fmt.Sprintf("%T %q %q", (*T)(nil), req.URL, req.From), func() (*T, error) {
		v := new(T)
		_, err := c.web.JSON(ctx, req, v)
		return v, err
	})
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "invalid"
	}
	return u.Hostname()
}

func basicAuth(user *url.Userinfo) string {
	if user == nil {
		return ""
	}
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

func bearer(token string) string {
	if token == "" {
		return ""
	}
	return "Bearer " + token
}

// service returns a catalogue's base address, and the credentials inside it.
func service(address string) (base string, auth func(*url.URL) string) {
	u, err := url.Parse(address)
	if err != nil {
		return address, nil
	}
	user := u.User
	u.User = nil
	return strings.TrimRight(u.String(), "/"), web.AuthFor(address, basicAuth(user))
}

// credential is for telling requests apart, never for showing.
func (r Reference) credential() string {
	if r.secret == nil {
		return ""
	}
	return basicAuth(r.secret.user) + r.secret.query
}
