package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// An httpLink speaks streamable HTTP, where each POST carries its own reply, or
// the older SSE transport, where all replies come on one stream.
type httpLink struct {
	target   Target
	client   http.Client
	url      *url.URL // where to POST
	sse      bool
	session  string
	revision string
	deliver  func(event) bool
}

type httpStatus int

func (s httpStatus) Error() string {
	return fmt.Sprintf("the server answered HTTP %d %s", int(s), http.StatusText(int(s)))
}

// Denied reports whether a probe failed because the server wants a credential, or another one.
func Denied(err error) bool {
	status, _ := errors.AsType[httpStatus](err)
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

func dialHTTP(ctx context.Context, t Target, deliver func(event) bool) (link, error) {
	u, err := url.Parse(t.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the server's URL is not an http or https one")
	}
	l := &httpLink{target: t, client: *cmp.Or(t.Client, http.DefaultClient), url: u, sse: t.Transport == "sse", deliver: deliver}
	l.client.CheckRedirect = func(req *http.Request, via []*http.Request) error {
		if !sameOrigin(req.URL, u) || len(via) > 5 {
			return fmt.Errorf("it redirects to %s://%s, which is not the pinned URL", req.URL.Scheme, req.URL.Host)
		}
		return nil
	}
	if l.sse {
		if err := l.listen(ctx); err != nil {
			return nil, greetingError{err}
		}
	}
	return l, nil
}

// listen opens the SSE transport's stream, and learns from it where to POST.
func (l *httpLink) listen(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer time.AfterFunc(l.target.Timeout, func() {
		cancel(timeoutError(fmt.Sprintf("the server named no SSE endpoint within %v", l.target.Timeout)))
	}).Stop()
	res, err := l.do(ctx, http.MethodGet, nil, "") //nolint:bodyclose // the goroutine below closes it
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if res.StatusCode != http.StatusOK {
		res.Body.Close()
		return httpStatus(res.StatusCode)
	}
	endpoint, ended := make(chan string, 1), make(chan error, 1)
	go func() {
		defer res.Body.Close()
		err := cmp.Or(l.readEvents(res.Body, endpoint), errors.New("the server's event stream ended"))
		ended <- err
		l.deliver(event{err: err})
	}()
	select {
	case err := <-ended:
		return cmp.Or(context.Cause(ctx), err)
	case ref := <-endpoint:
		u, err := l.url.Parse(ref)
		if err != nil || !sameOrigin(u, l.url) {
			return errors.New("the server names an SSE endpoint on another origin than the pinned URL's")
		}
		l.url = u
		return nil
	}
}

func (l *httpLink) do(ctx context.Context, verb string, body []byte, method string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, verb, l.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for name, value := range l.target.Headers {
		req.Header.Set(name, value)
	}
	set := func(when bool, name, value string) {
		if when && value != "" {
			req.Header.Set(name, value)
		}
	}
	set(true, "Accept", "application/json, text/event-stream")
	set(verb == http.MethodGet, "Accept", "text/event-stream")
	set(body != nil, "Content-Type", "application/json")
	set(true, "Mcp-Session-Id", l.session)
	set(method != "initialize", "Mcp-Protocol-Version", l.revision)
	set(l.revision == stateless, "Mcp-Method", method)
	res, err := l.client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok { // its text has the URL, which may hold a secret
		err = fmt.Errorf("cannot reach %s: %w", l.url.Host, failure.Err)
	}
	return res, err
}

func (l *httpLink) send(ctx context.Context, m outgoing, revision string) error {
	l.revision = revision
	res, err := l.do(ctx, http.MethodPost, m.encode(), m.Method) //nolint:bodyclose // closed on both paths below
	if err != nil {
		return err
	}
	l.session = cmp.Or(l.session, res.Header.Get("Mcp-Session-Id"))
	status := httpStatus(res.StatusCode)
	if status/100 != 2 || l.sse || m.ID == nil || m.Method == "" {
		defer res.Body.Close()
		if status/100 == 2 {
			return nil
		}
		body, _ := io.ReadAll(io.LimitReader(res.Body, 64<<10)) // the status is the news
		f := frame{data: body}
		if messages, _, err := f.parse(false); err == nil && isProtocol(messages) && f.failed(messages[0]) != nil {
			return fmt.Errorf("%w: %w", status, f.failed(messages[0]))
		}
		return status
	}
	go func() {
		defer res.Body.Close()
		read := l.readBody
		if strings.HasPrefix(res.Header.Get("Content-Type"), "text/event-stream") {
			read = func(r io.Reader) error { return l.readEvents(r, nil) }
		}
		l.deliver(event{
			id: string(m.ID), err: cmp.Or(read(res.Body), fmt.Errorf("the server's response to %s holds no MCP reply", m.Method)),
		})
	}()
	return nil
}

func (l *httpLink) readBody(r io.Reader) error {
	limit := l.target.Limits.OrDefault().ReplyBytes
	body, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(body)) > limit {
		return tooLarge(limit)
	}
	l.deliver(event{frame: frame{data: bytes.TrimPrefix(body, []byte("\ufeff"))}})
	return err
}

// readEvents delivers the messages of a stream of server-sent events.
func (l *httpLink) readEvents(r io.Reader, endpoint chan<- string) error {
	limit := l.target.Limits.OrDefault().ReplyBytes
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, int(min(limit, 1<<30)))
	var kind string
	var data []byte
	for lines.Scan() {
		field, value, _ := bytes.Cut(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")), []byte(":"))
		switch value = bytes.TrimPrefix(value, []byte(" ")); {
		case string(field) == "event":
			kind = string(value)
		case string(field) == "data":
			data = append(append(data, value...), '\n')
			if int64(len(data)) > limit {
				return tooLarge(limit)
			}
		case len(lines.Bytes()) > 0: // a comment, id or retry
		case kind == "endpoint":
			select {
			case endpoint <- string(bytes.TrimSpace(data)):
			default:
			}
			kind, data = "", nil
		default:
			if (kind == "" || kind == "message") && !l.deliver(event{frame: frame{data: data}}) {
				return nil
			}
			kind, data = "", nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return tooLarge(limit)
	}
	return lines.Err()
}

func (l *httpLink) close(err error) error {
	if l.session != "" {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if res, err := l.do(ctx, http.MethodDelete, nil, ""); err == nil { // a courtesy
			res.Body.Close()
		}
	}
	return err
}
