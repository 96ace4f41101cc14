package egress_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/extlock/extlock/internal/confine/egress"
	"github.com/extlock/extlock/internal/syntax/grant"
)

// The scripts cover the gate as Linux uses it. This is the form that macOS needs.
func TestServeProxy(t *testing.T) {
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }))
	defer site.Close()
	granted, err := grant.ParseNet(site.Listener.Addr().String())
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || listenErr != nil {
		t.Fatal(err, listenErr)
	}
	defer listener.Close()
	var mu sync.Mutex
	var denied []string
	gate := &egress.Gate{Grants: []grant.Net{granted}, Note: func(target string, allowed bool) {
		mu.Lock()
		defer mu.Unlock()
		if !allowed {
			denied = append(denied, target)
		}
	}}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go gate.ServeProxy(conn)
		}
	}()
	client := site.Client()
	client.Transport.(*http.Transport).Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: listener.Addr().String()})
	for address, allowed := range map[string]bool{site.URL: true, "https://other.example:8443": false} {
		response, err := client.Get(address)
		if err == nil {
			response.Body.Close()
		}
		if (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
	mu.Lock()
	defer mu.Unlock()
	if !slices.Equal(denied, []string{"other.example:8443"}) {
		t.Errorf("denied %q", denied)
	}
}
