package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// MaxAttempts is how often one request is tried.
const MaxAttempts = 4

// ErrCutShort is wrapped by the error of a body that ended early.
var ErrCutShort = errors.New("cut its answer short")

var errSilent = errors.New("silent")

// Transport returns the client's rules for a library that makes its own
// requests, and chooses their credentials. From are the hosts that may name
// the addresses it asks. The size of a reply is the caller's to limit.
func (c *Client) Transport(from ...string) http.RoundTripper {
	return &transport{client: c, from: from}
}

type transport struct {
	client *Client
	from   []string
	auth   func(*url.URL) string
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	pool, err := t.route(req)
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Header.Set("User-Agent", t.client.opts.UserAgent)
	req.Header.Del("Referer") // it would hold the last hop's query
	// net/http would keep credentials for a subdomain or another port.
	for hop := req.Response; hop != nil; hop = hop.Request.Response {
		if from := hop.Request.URL; from.Scheme != req.URL.Scheme || from.Host != req.URL.Host {
			req.Header.Del("Authorization")
		}
	}
	if t.auth != nil {
		if value := t.auth(req.URL); value != "" {
			req.Header.Set("Authorization", value)
		}
	}
	for attempt := 1; ; attempt++ {
		resp, err := t.client.exchange(pool, req)
		wait := backoff(attempt)
		again := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
		if err == nil {
			wait = max(wait, retryAfter(resp))
			again = wait <= max(t.client.opts.Timeout, time.Second) && slices.Contains([]int{408, 429, 500, 502, 503, 504}, resp.StatusCode)
		}
		if !again || attempt == MaxAttempts || req.Body != nil && req.GetBody == nil {
			return resp, err
		}
		if err == nil {
			resp.Body.Close()
		}
		if err := sleep(req.Context(), wait); err != nil {
			return nil, err
		}
		if req.GetBody != nil {
			req = req.Clone(req.Context())
			if req.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// route refuses a request that may not be made, and picks the pool for the rest.
func (t *transport) route(req *http.Request) (*http.Transport, error) {
	c, host := t.client, req.URL.Hostname()
	if c.opts.Offline {
		return nil, ErrOffline
	}
	if req.URL.Scheme != "https" && (req.URL.Scheme != "http" || !Loopback(host)) {
		return nil, fmt.Errorf("%w: %s://%s is not https, which only loopback may do without", ErrNotAllowed, req.URL.Scheme, req.URL.Host)
	}
	from := slices.Clone(t.from)
	for hop := req.Response; hop != nil; hop = hop.Request.Response {
		from = append(from, hop.Request.URL.Hostname())
	}
	switch proxy, _ := c.proxy(req.URL); {
	case !slices.ContainsFunc(from, func(host string) bool { return c.Public(req.Context(), host) }):
		return c.open(), nil
	case privateName(host):
		return nil, errPrivate(host)
	case proxy != nil: // it resolves the name, and may itself be private
		return c.open(), nil
	}
	return c.guarded(), nil
}

// exchange makes one request, and gives up whenever the other end is silent
// for too long.
func (c *Client) exchange(pool *http.Transport, req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	b := &body{ctx: ctx, cancel: cancel, host: req.URL.Host, timeout: c.opts.Timeout}
	b.timer = time.AfterFunc(b.timeout, func() { cancel(errSilent) })
	req = req.WithContext(ctx)
	if req.Body != nil && req.Body != http.NoBody {
		req.Body = upload{req.Body, b}
	}
	resp, err := pool.RoundTrip(req)
	b.timer.Stop()
	if err != nil {
		defer cancel(nil)
		if errors.Is(err, ErrNotAllowed) {
			return nil, err
		}
		return nil, b.explain(fmt.Errorf("gave no answer: %w", err))
	}
	b.ReadCloser, resp.Body = resp.Body, b
	if _, err := url.Parse(resp.Header.Get("Location")); err != nil { // net/http would quote it
		resp.Header.Del("Location")
	}
	return resp, nil
}

// An upload is a request's body. The other end is not silent as long as it takes more of that.
type upload struct {
	io.ReadCloser
	reply *body
}

func (u upload) Read(p []byte) (int, error) {
	u.reply.timer.Reset(u.reply.timeout)
	return u.ReadCloser.Read(p)
}

type body struct {
	io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	timeout time.Duration
	host    string
}

func (b *body) Read(p []byte) (int, error) {
	b.timer.Reset(b.timeout)
	n, err := b.ReadCloser.Read(p)
	b.timer.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(fmt.Errorf("%w: %w", ErrCutShort, err))
	}
	return n, err
}

func (b *body) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

func (b *body) explain(err error) error {
	switch cause := context.Cause(b.ctx); {
	case errors.Is(cause, errSilent):
		return fmt.Errorf("%w: %s sent nothing for %v (to wait longer, set timeout or EXTLOCK_TIMEOUT)", ErrUnreachable, b.host, b.timeout)
	case cause != nil:
		return cause
	}
	return fmt.Errorf("%w: %s %w", ErrUnreachable, b.host, err)
}

// retryAfter returns the wait that a reply asks for, or 0.
func retryAfter(resp *http.Response) time.Duration {
	value := resp.Header.Get("Retry-After")
	if value == "" && resp.StatusCode == http.StatusTooManyRequests {
		value = resp.Header.Get("RateLimit-Reset")
	}
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(at))
	}
	return 0
}

func backoff(attempt int) time.Duration {
	d := 50 * time.Millisecond << attempt
	return d + rand.N(d/2)
}

// Pause waits as long as is due after a failed attempt, counted from 1.
func Pause(ctx context.Context, attempt int) error { return sleep(ctx, backoff(attempt)) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
