// Package web is the one HTTP client.
//
// Every request gets the same treatment: https except on loopback, a time-out
// on silence, bounded retries that honour Retry-After, a limit on the reply's
// size, proxies from the given environment, credentials chosen anew for each
// hop of a redirect, and no way from a public service to a private address.
// Errors name a host, never a whole URL, whose query may be a secret.
package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/environ"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
)

// The kinds of failure.
var (
	ErrNotFound    = errors.New("not found")
	ErrNotAllowed  = errors.New("not allowed")
	ErrUnreachable = errors.New("not reachable")
	ErrOffline     = errors.New("needs the network, and extlock is offline")
)

// Options configure a [Client].
type Options struct {
	// Env gives HTTPS_PROXY, NO_PROXY, and in SSL_CERT_FILE and
	// NODE_EXTRA_CA_CERTS, roots to trust beside the system's.
	Env          []string
	Roots        string            // further roots, in PEM
	Certificates []tls.Certificate // shown to a server that asks for one
	Offline      bool
	Timeout      time.Duration // of silence; 30 seconds by default
	UserAgent    string
	Limits       extlock.Limits
	// Lookup and Dial replace the system's resolver and dialer.
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// A Client is safe for concurrent use.
type Client struct {
	opts  Options
	proxy func(*url.URL) (*url.URL, error)
	roots func() *x509.CertPool
	hosts sync.Map // host name to whether it is public

	// The pools are apart, so that a guarded request never reuses a connection
	// to a private address.
	open, guarded func() *http.Transport
	mu            sync.Mutex
	pools         []*http.Transport
}

// New returns a client. It does no I/O.
func New(opts Options) *Client {
	opts.Timeout = cmp.Or(opts.Timeout, 30*time.Second)
	opts.UserAgent = cmp.Or(opts.UserAgent, "extlock")
	opts.Limits = opts.Limits.OrDefault()
	if opts.Lookup == nil {
		opts.Lookup = net.DefaultResolver.LookupNetIP
	}
	if opts.Dial == nil {
		opts.Dial = new(net.Dialer).DialContext
	}
	either := func(key string) string {
		return cmp.Or(environ.Get(opts.Env, key), environ.Get(opts.Env, strings.ToLower(key)))
	}
	proxies := httpproxy.Config{HTTPSProxy: cmp.Or(either("HTTPS_PROXY"), either("ALL_PROXY")), NoProxy: either("NO_PROXY")}
	c := &Client{opts: opts, proxy: proxies.ProxyFunc()}
	c.roots = sync.OnceValue(c.loadRoots)
	c.open = sync.OnceValue(func() *http.Transport { return c.newPool(false) })
	c.guarded = sync.OnceValue(func() *http.Transport { return c.newPool(true) })
	return c
}

func (c *Client) newPool(guarded bool) *http.Transport {
	pool := &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return c.proxy(r.URL) },
		DialContext:         c.dialer(guarded),
		TLSClientConfig:     &tls.Config{RootCAs: c.roots(), Certificates: c.opts.Certificates},
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     time.Minute,
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pools = append(c.pools, pool)
	return pool
}

// loadRoots returns nil for the system's roots alone.
func (c *Client) loadRoots() *x509.CertPool {
	pem := []byte(c.opts.Roots)
	for _, key := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		if more, err := os.ReadFile(environ.Get(c.opts.Env, key)); err == nil {
			pem = append(append(pem, '\n'), more...)
		}
	}
	if len(pem) == 0 {
		return nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM(pem)
	return pool
}

// Close drops idle connections.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, pool := range c.pools {
		pool.CloseIdleConnections()
	}
}

// A Request is a GET, or with a Body, a POST of JSON that is safe to repeat.
type Request struct {
	Service string // what errors call the other end
	URL     string
	Accept  string
	Body    []byte
	// Auth returns the Authorization header for one hop, or "".
	Auth func(*url.URL) string
	// From is the host that gave this URL, unless the user did.
	From string
}

// AuthFor returns a [Request.Auth] that sends value to the scheme, host and
// port of address, and nowhere else.
func AuthFor(address, value string) func(*url.URL) string {
	home, err := url.Parse(address)
	return func(u *url.URL) string {
		if err == nil && u.Scheme == home.Scheme && strings.EqualFold(u.Host, home.Host) {
			return value
		}
		return ""
	}
}

// A Reply is a successful answer.
type Reply struct {
	URL    *url.URL // after redirects
	Header http.Header
	Body   []byte // empty after a download
}

// A StatusError is an answer other than success. It wraps [ErrNotFound],
// [ErrNotAllowed] or [ErrUnreachable].
type StatusError struct {
	Service, Host string
	Code          int
	RetryAfter    time.Duration
	Body          []byte // its start
}

func (e *StatusError) Unwrap() error {
	switch {
	case e.Code == http.StatusNotFound || e.Code == http.StatusGone:
		return ErrNotFound
	case e.Code/100 == 4 && e.Code != http.StatusTooManyRequests && e.Code != http.StatusRequestTimeout:
		return ErrNotAllowed
	}
	return ErrUnreachable
}

func (e *StatusError) Error() string {
	s := fmt.Sprintf("%v: %s at %s answered %d %s", e.Unwrap(), e.Service, e.Host, e.Code, http.StatusText(e.Code))
	if e.RetryAfter > 0 {
		s += fmt.Sprintf(", and asks for a wait of %v", e.RetryAfter.Round(time.Second))
	}
	return s
}

// Status returns the HTTP status behind err, or 0.
func Status(err error) int {
	if e, ok := errors.AsType[*StatusError](err); ok {
		return e.Code
	}
	return 0
}

// Get reads a reply into memory, up to the limit for a reply.
func (c *Client) Get(ctx context.Context, r Request) (*Reply, error) {
	var buf bytes.Buffer
	reply, err := c.read(ctx, r, false, func() io.Writer { buf.Reset(); return &buf })
	if err != nil {
		return nil, err
	}
	reply.Body = buf.Bytes()
	return reply, nil
}

// JSON is [Client.Get], and decodes the reply into v.
func (c *Client) JSON(ctx context.Context, r Request, v any) (*Reply, error) {
	r.Accept = cmp.Or(r.Accept, "application/json")
	reply, err := c.Get(ctx, r)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text.Decode(reply.Body), v); err != nil {
		return nil, fmt.Errorf("%w: %s at %s did not answer with the JSON expected: %w", ErrUnreachable, r.Service, reply.URL.Host, err)
	}
	return reply, nil
}

// Download streams a file exactly as it is served, up to the limit for a
// bundle. It calls start for an empty writer at each attempt.
func (c *Client) Download(ctx context.Context, r Request, start func() io.Writer) (*Reply, error) {
	return c.read(ctx, r, true, start)
}

func (c *Client) read(ctx context.Context, r Request, download bool, start func() io.Writer) (*Reply, error) {
	for attempt := 1; ; attempt++ {
		reply, err := c.readOnce(ctx, r, download, start)
		if !errors.Is(err, ErrCutShort) || attempt == MaxAttempts {
			return reply, err
		}
		if err := Pause(ctx, attempt); err != nil {
			return nil, err
		}
	}
}

func (c *Client) readOnce(ctx context.Context, r Request, download bool, start func() io.Writer) (*Reply, error) {
	resp, err := c.send(ctx, r, download)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	at := resp.Request.URL
	if resp.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(resp.Body, 16<<10))
		return nil, &StatusError{Service: r.Service, Host: at.Host, Code: resp.StatusCode, RetryAfter: retryAfter(resp), Body: body}
	}
	limit, setting := c.opts.Limits.ReplyBytes, "reply_bytes"
	if download {
		limit, setting = c.opts.Limits.BundleBytes, "bundle_bytes"
	}
	n := resp.ContentLength
	if n <= limit {
		n, err = io.Copy(start(), io.LimitReader(resp.Body, limit+1))
	}
	switch {
	case n > limit:
		return nil, &extlock.Refusal{Rule: extlock.RuleLimit,
			Reason: fmt.Sprintf("%s at %s sends more than the limit of %s (limits.%s)", r.Service, at.Host, tree.Size(limit), setting)}
	case err != nil:
		return nil, fmt.Errorf("%s: %w", r.Service, err)
	}
	return &Reply{URL: at, Header: resp.Header}, nil
}

func (c *Client) send(ctx context.Context, r Request, download bool) (*http.Response, error) {
	method := http.MethodGet
	if r.Body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, fmt.Errorf("%w: the address of %s is not a valid URL", ErrUnreachable, r.Service)
	}
	req.Header.Set("Accept", cmp.Or(r.Accept, "*/*"))
	if r.Body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if download {
		req.Header.Set("Accept-Encoding", "identity") // or a .tgz might arrive inflated
	}
	client := http.Client{
		Transport: &transport{client: c, from: []string{r.From}, auth: r.Auth},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) >= 10 {
				return fmt.Errorf("%w: %s redirects without end", ErrUnreachable, next.URL.Host)
			}
			return nil
		},
	}
	resp, err := client.Do(req)
	if e, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%s: %w", r.Service, e.Err)
	}
	return resp, err
}
