package web

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/extlock/extlock"
	ts "github.com/extlock/extlock/internal/dev/testserver"
)

const content = "the whole of the content"

func serve(t *testing.T) *ts.Server {
	t.Helper()
	return ts.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) }))
}

func TestFaults(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		times    int
		fault    ts.Fault
		want     error
		says     string
		requests int
	}{
		"recovers from 500":  {2, ts.Status(500, ""), nil, "", 3},
		"recovers from cut":  {1, ts.CutShort, nil, "", 2},
		"gives up on 503":    {-1, ts.Status(503, ""), ErrUnreachable, "503", MaxAttempts},
		"gives up on cut":    {-1, ts.CutShort, ErrUnreachable, "cut its answer short", MaxAttempts},
		"will not wait long": {-1, ts.Status(429, "", "Retry-After", "3600"), ErrUnreachable, "1h0m0s", 1},
		"nor for a date": {-1, ts.Status(429, "", "Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)),
			ErrUnreachable, "wait", 1},
		"404":          {-1, ts.Status(404, ""), ErrNotFound, "the hub at 127.0.0.1", 1},
		"401":          {-1, ts.Status(401, ""), ErrNotAllowed, "401", 1},
		"hangs":        {-1, ts.Hang, ErrUnreachable, "sent nothing", 1},
		"stalls":       {-1, ts.Stall, ErrUnreachable, "sent nothing", 1},
		"loops":        {-1, ts.Redirect("/again"), ErrUnreachable, "without end", 10},
		"downgrades":   {-1, ts.Redirect("http://plain.invalid/"), ErrNotAllowed, "not https", 1},
		"bad redirect": {-1, ts.Redirect("http://[bad/?token=hunter2"), ErrUnreachable, "", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t)
			s.Fail("", tc.times, tc.fault)
			opts := Options{}
			if tc.says == "sent nothing" {
				opts.Timeout = time.Second
			}
			var got bytes.Buffer
			_, err := New(opts).Download(t.Context(), Request{Service: "the hub", URL: s.URL + "/?token=hunter2"}, func() io.Writer {
				got.Reset()
				return &got
			})
			if !errors.Is(err, tc.want) || err == nil && got.String() != content {
				t.Fatalf("got %q, %v; want %v", &got, err, tc.want)
			}
			if err != nil && (!strings.Contains(err.Error(), tc.says) || strings.Contains(err.Error(), "hunter2")) {
				t.Errorf("%q should say %q, and hide the query", err, tc.says)
			}
			if n := len(s.Requests("")); n != tc.requests {
				t.Errorf("%d requests, want %d", n, tc.requests)
			}
		})
	}
}

func TestWaitsAsAskedAndRepeatsTheBody(t *testing.T) {
	t.Parallel()
	s := ts.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	s.Fail("", 1, ts.Status(429, "", "Retry-After", "1"))
	start := time.Now()
	reply, err := New(Options{}).Get(t.Context(), Request{URL: s.URL, Body: []byte("{}")})
	if err != nil || string(reply.Body) != "{}" || time.Since(start) < time.Second {
		t.Fatalf("%v, %v after %v", reply, err, time.Since(start))
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	endless := ts.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, content)
		}
	}))
	c := New(Options{Limits: extlock.Limits{ReplyBytes: int64(len(content)) - 1, BundleBytes: int64(len(content))}})
	discard := func() io.Writer { return io.Discard }
	_, stated := c.Get(t.Context(), Request{URL: serve(t).URL})
	_, unstated := c.Download(t.Context(), Request{URL: endless.URL}, discard)
	for setting, err := range map[string]error{"reply_bytes": stated, "bundle_bytes": unstated} {
		if r, ok := errors.AsType[*extlock.Refusal](err); !ok || r.Rule != extlock.RuleLimit || !strings.Contains(r.Reason, setting) {
			t.Errorf("%s: %v", setting, err)
		}
	}
	if _, err := c.Download(t.Context(), Request{URL: serve(t).URL}, discard); err != nil {
		t.Errorf("exactly at the limit: %v", err)
	}
}

func TestCredentialsStayOnTheirHost(t *testing.T) {
	t.Parallel()
	home, other := serve(t), serve(t) // the same address, another port
	home.Fail("/away", -1, ts.Redirect(other.URL+"/there"))
	home.Fail("/stay", -1, ts.Redirect("/here"))
	c := New(Options{})
	for _, path := range []string{"/away?token=x", "/stay"} {
		if _, err := c.Get(t.Context(), Request{URL: home.URL + path, Auth: AuthFor(home.URL, "secret")}); err != nil {
			t.Fatal(err)
		}
	}
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, home.URL+"/away", nil)
	req.Header.Set("Authorization", "a library's")
	resp, err := (&http.Client{Transport: c.Transport()}).Do(req)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	if got := home.Requests("/here")[0].Header.Get("Authorization"); got != "secret" {
		t.Errorf("the same host got %q", got)
	}
	if len(other.Requests("")) != 2 {
		t.Fatal("the redirects were not followed")
	}
	for _, r := range other.Requests("") {
		if got := r.Header.Get("Authorization") + r.Header.Get("Referer"); got != "" {
			t.Errorf("the other host got %q", got)
		}
	}
}

func TestOfflineMakesNoRequest(t *testing.T) {
	t.Parallel()
	s := serve(t)
	if _, err := New(Options{Offline: true}).Get(t.Context(), Request{URL: s.URL}); !errors.Is(err, ErrOffline) || len(s.Requests("")) > 0 {
		t.Fatal(err)
	}
}

// A network has no sockets. It answers names from a table, and notes the
// addresses that are dialled.
type network struct {
	mu      sync.Mutex
	names   map[string]string
	dialled []string
}

func (n *network) client() *Client {
	return New(Options{
		Lookup: func(_ context.Context, _, host string) (addrs []netip.Addr, _ error) {
			n.mu.Lock()
			defer n.mu.Unlock()
			for field := range strings.FieldsSeq(n.names[host]) {
				addrs = append(addrs, netip.MustParseAddr(field))
			}
			return addrs, nil
		},
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.dialled = append(n.dialled, address)
			return nil, errors.New("no sockets here")
		},
	})
}

func TestPublicServiceCannotNamePrivateAddress(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		from, to string
		allowed  bool
	}{
		{"hub.test", "cdn.test", true}, {"", "inside.test", true}, {"inside.test", "10.0.0.2", true}, {"127.0.0.1", "inside.test", true},
		{"hub.test", "inside.test", false}, {"hub.test", "mixed.test", false},
		{"hub.test", "localhost", false}, {"hub.test", "a.localhost", false},
		{"hub.test", "127.0.0.1", false}, {"hub.test", "0.0.0.0", false},
		{"hub.test", "169.254.1.1", false}, {"hub.test", "100.64.0.1", false},
		{"hub.test", "::1", false}, {"hub.test", "fd00::1", false}, {"hub.test", "::ffff:10.0.0.1", false},
		{"hub.test", "64:ff9b::a00:1", false},
	} {
		n := &network{names: map[string]string{
			"hub.test": "192.0.2.1", "cdn.test": "192.0.2.2", "inside.test": "10.0.0.1", "mixed.test": "192.0.2.3 10.0.0.1",
		}}
		_, err := n.client().Get(t.Context(), Request{URL: "https://" + net.JoinHostPort(tc.to, "443"), From: tc.from})
		if errors.Is(err, ErrNotAllowed) == tc.allowed || len(n.dialled) > 0 != tc.allowed {
			t.Errorf("%+v: %v; dialled %v", tc, err, n.dialled)
		}
		if err := n.client().Permit(t.Context(), tc.from, tc.to); (err == nil) != tc.allowed {
			t.Errorf("Permit %+v: %v", tc, err)
		}
	}
}

func TestHostThatWasPublicStaysPublic(t *testing.T) {
	t.Parallel()
	n := &network{names: map[string]string{"hub.test": "192.0.2.1"}}
	c := n.client()
	_, _ = c.Get(t.Context(), Request{URL: "https://hub.test"})
	n.names["hub.test"] = "10.0.0.1"
	if _, err := c.Get(t.Context(), Request{URL: "https://hub.test", From: "hub.test"}); !errors.Is(err, ErrNotAllowed) ||
		len(n.dialled) != 1 {
		t.Fatalf("%v; dialled %v", err, n.dialled)
	}
}

func TestRedirectsThroughProxy(t *testing.T) {
	t.Parallel()
	inside := serve(t)
	c := New(Options{Env: ts.Internet(t, map[string]http.Handler{
		"hub.example.com": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ts.Redirect(r.URL.Query().Get("to"))(w, r, nil)
		}),
		"cdn.example.com": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) }),
	})})
	defer c.Close()
	if reply, err := c.Get(t.Context(), Request{URL: "https://hub.example.com/?to=https://cdn.example.com"}); err != nil ||
		string(reply.Body) != content {
		t.Fatal(reply, err)
	}
	if _, err := c.Get(t.Context(), Request{URL: "https://hub.example.com/?to=" + inside.URL}); !errors.Is(err, ErrNotAllowed) ||
		len(inside.Requests("")) > 0 {
		t.Fatal(err)
	}
}
