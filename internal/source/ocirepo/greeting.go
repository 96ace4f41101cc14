package ocirepo

import (
	"errors"
	"net/http"
	"sync"
)

// A Greeting is a registry's answer to the request with which every session
// starts, which says how to log in. A caller that keeps it saves that request.
type Greeting struct {
	Scheme     string   `json:"scheme,omitempty"`
	Status     int      `json:"status,omitempty"`
	Challenges []string `json:"challenges,omitempty"`
}

// Greeting returns the one that the registry gave, if it has been asked.
func (r *Repository) Greeting() Greeting { return r.greeter.greeting() }

// A greeter asks a registry for its greeting only once.
type greeter struct {
	next http.RoundTripper
	host string

	mu    sync.Mutex
	known Greeting
}

func (g *greeter) greeting() Greeting {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.known
}

func (g *greeter) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Path != "/v2/" || req.URL.Host != g.host {
		return g.next.RoundTrip(req)
	}
	switch known := g.greeting(); known.Scheme {
	case "":
	case req.URL.Scheme:
		header := http.Header{"Www-Authenticate": known.Challenges}
		return &http.Response{StatusCode: known.Status, Header: header, Body: http.NoBody, Request: req}, nil
	default:
		return nil, errors.New("the registry is known to use " + known.Scheme)
	}
	resp, err := g.next.RoundTrip(req)
	if err == nil && (resp.StatusCode == http.StatusOK || resp.StatusCode == http.StatusUnauthorized) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.known = Greeting{req.URL.Scheme, resp.StatusCode, resp.Header.Values("Www-Authenticate")}
	}
	return resp, err
}
