package ocirepo_test

import (
	"io"
	"log"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/extlock/extlock/internal/dev/testserver"
	"github.com/extlock/extlock/internal/source/ocirepo"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/tree"
)

// withTokens starts a registry that hands out tokens, as the public ones do.
func withTokens(t *testing.T) *testserver.Server {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	return testserver.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token":
			_, _ = io.WriteString(w, `{"token": "made-up"}`)
		case r.Header.Get("Authorization") == "Bearer made-up":
			store.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token",service="tests"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
}

// slowly gives a byte at a time.
type slowly struct{ left int }

func (s *slowly) Read(p []byte) (int, error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	time.Sleep(100 * time.Millisecond)
	s.left, p[0] = s.left-1, 0
	return 1, nil
}

func TestPushAndListWithTokens(t *testing.T) {
	server, client := withTokens(t), web.New(web.Options{Timeout: time.Second})
	open := func(greeting ocirepo.Greeting) *ocirepo.Repository {
		r, err := ocirepo.Open("oci://"+server.Host+"/team/files", ocirepo.User{}, client, greeting)
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	// The upload takes longer than the time-out, and is never silent for that long.
	first, content := open(ocirepo.Greeting{}), tree.Bytes("zeros", make([]byte, 15))
	file, _ := ocirepo.Describe(content)
	content.Open = func() (io.ReadCloser, error) { return io.NopCloser(&slowly{15}), nil }
	if err := first.Write(t.Context(), file, content); err != nil {
		t.Fatal(err)
	}
	if err := first.Name(t.Context(), "one", "application/x.test", []ocirepo.File{file}); err != nil {
		t.Fatal(err)
	}

	before := len(server.Requests(""))
	files, err := open(first.Greeting()).List(t.Context(), "one")
	if err != nil || !slices.Equal(files, []ocirepo.File{file}) {
		t.Errorf("listed %v, %v", files, err)
	}
	if made := len(server.Requests("")) - before; made != 2 {
		t.Errorf("%d requests, want one for the token and one for the manifest", made)
	}
}
