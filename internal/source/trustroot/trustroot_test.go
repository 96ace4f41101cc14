package trustroot

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/theupdateframework/go-tuf/v2/metadata"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A server is a TUF repository on loopback.
type server struct {
	*httptest.Server
	mu       sync.Mutex
	files    replies
	requests int

	key            ed25519.PrivateKey
	roots, version int64
}

func signedBy[T metadata.Roles](m *metadata.Metadata[T], keys ...ed25519.PrivateKey) []byte {
	for _, key := range keys {
		if key != nil {
			must(m.Sign(must(signature.LoadED25519Signer(key))))
		}
	}
	return must(m.ToBytes(false))
}

// newServer starts with an expired root and its successor, which is how
// Sigstore's repository looks to a program built some months ago.
func newServer(t *testing.T, content string) (*server, Options) {
	s := &server{files: replies{}}
	s.rotate(-time.Hour)
	s.rotate(time.Hour)
	s.publish(content, time.Hour)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests++
		if data, ok := s.files[r.URL.Path]; ok {
			w.Write(data) //nolint:errcheck // the client reports it
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s, Options{Mirror: s.URL, TUFRoot: s.files["/1.root.json"], CacheDir: filepath.Join(t.TempDir(), "new")}
}

func (s *server) rotate(life time.Duration) {
	public, key, _ := ed25519.GenerateKey(nil)
	root := metadata.Root(time.Now().UTC().Add(life))
	s.roots++
	root.Signed.Version = s.roots
	for _, role := range metadata.TOP_LEVEL_ROLE_NAMES {
		must(0, root.Signed.AddKey(must(metadata.KeyFromPublicKey(public)), role))
	}
	s.files[fmt.Sprintf("/%d.root.json", s.roots)] = signedBy(root, s.key, key)
	s.key = key
}

func (s *server) publish(content string, life time.Duration) {
	s.version++
	expires := time.Now().UTC().Add(life)
	file := must(metadata.TargetFile().FromBytes("trusted_root.json", []byte(content), "sha256"))
	targets, snapshot, timestamp := metadata.Targets(expires), metadata.Snapshot(expires), metadata.Timestamp(expires)
	targets.Signed.Version, snapshot.Signed.Version, timestamp.Signed.Version = s.version, s.version, s.version
	targets.Signed.Targets["trusted_root.json"] = file
	keys := must(metadata.TargetFile().FromBytes("npm.example.com/keys.json", []byte("keys"), "sha256"))
	targets.Signed.Targets["npm.example.com/keys.json"] = keys
	s.files[fmt.Sprintf("/targets/npm.example.com/%x.keys.json", []byte(keys.Hashes["sha256"]))] = []byte("keys")
	snapshot.Signed.Meta["targets.json"] = metadata.MetaFile(s.version)
	timestamp.Signed.Meta["snapshot.json"] = metadata.MetaFile(s.version)
	s.files[fmt.Sprintf("/targets/%x.trusted_root.json", []byte(file.Hashes["sha256"]))] = []byte(content)
	s.files[fmt.Sprintf("/%d.targets.json", s.version)] = signedBy(targets, s.key)
	s.files[fmt.Sprintf("/%d.snapshot.json", s.version)] = signedBy(snapshot, s.key)
	s.files["/timestamp.json"] = signedBy(timestamp, s.key)
}

func expect(t *testing.T, opts Options, want string) {
	t.Helper()
	if got, err := Source(opts)(); err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func expectError(t *testing.T, opts Options, want string) {
	t.Helper()
	if got, err := Source(opts)(); err == nil || got != nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %q, %v; want an error with %q", got, err, want)
	}
}

func offline(opts Options) Options { opts.Offline = true; return opts }

func cacheOf(opts Options) string { return repository{url: opts.Mirror}.cacheFile(opts.CacheDir) }

func backdate(opts Options) {
	must(0, os.Chtimes(cacheOf(opts), time.Time{}, time.Now().Add(-maxAge-time.Minute)))
}

func alterTarget(files replies) {
	for name := range files {
		if strings.HasPrefix(name, "/targets/") {
			files[name] = []byte("ONE")
		}
	}
}

func TestCacheServesForADayAndOffline(t *testing.T) {
	s, opts := newServer(t, "one")
	expectError(t, offline(opts), "offline, and no copy is cached")
	if s.requests != 0 {
		t.Fatalf("%d requests while offline", s.requests)
	}
	expect(t, opts, "one")
	before := s.requests
	s.rotate(time.Hour)
	s.publish("two", time.Hour)
	expect(t, opts, "one")
	backdate(opts)
	expect(t, offline(opts), "one")
	if s.requests != before {
		t.Errorf("%d requests with a usable cache", s.requests-before)
	}
	expect(t, opts, "two")
	backdate(opts)
	s.Close()
	expect(t, opts, "two")
}

func TestSourceAsksOnce(t *testing.T) {
	s, opts := newServer(t, "one")
	opts.CacheDir = ""
	source := Source(opts)
	if s.requests != 0 {
		t.Fatal("asked before the root was needed")
	}
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { must(source()) })
	}
	wg.Wait()
	if want := 6; s.requests != want { // two roots, timestamp, snapshot, targets, target
		t.Errorf("%d requests, want %d", s.requests, want)
	}
}

func TestRollbackKeepsTheNewerCopy(t *testing.T) {
	s, opts := newServer(t, "one")
	old := maps.Clone(s.files)
	s.publish("two", time.Hour)
	expect(t, opts, "two")
	backdate(opts)
	s.files = old
	expect(t, opts, "two")
}

func TestBadRepository(t *testing.T) {
	for want, spoil := range map[string]func(*server){
		"hash":        func(s *server) { alterTarget(s.files) },
		"expired":     func(s *server) { s.publish("two", -time.Hour) },
		"signatures":  func(s *server) { _, s.key, _ = ed25519.GenerateKey(nil); s.publish("two", time.Hour) },
		"longer than": func(s *server) { s.files["/timestamp.json"] = make([]byte, 1<<20) },
		"404":         func(s *server) { delete(s.files, "/timestamp.json") },
		"refused":     func(s *server) { s.Close() },
	} {
		t.Run(want, func(t *testing.T) {
			s, opts := newServer(t, "one")
			spoil(s)
			expectError(t, opts, want)
			expectError(t, offline(opts), "no copy is cached")
		})
	}
}

func TestBuiltInRootRefusesAnotherRepository(t *testing.T) {
	_, opts := newServer(t, "one")
	opts.TUFRoot = nil
	expectError(t, opts, "EXTLOCK_TRUSTED_ROOT")
}

func TestCacheIsNotTrusted(t *testing.T) {
	stranger, _ := newServer(t, "ONE")
	for name, spoil := range map[string]func(*server) []byte{
		"target":    func(s *server) []byte { f := maps.Clone(s.files); alterTarget(f); return must(json.Marshal(f)) },
		"stranger":  func(*server) []byte { return must(json.Marshal(stranger.files)) },
		"truncated": func(s *server) []byte { return must(json.Marshal(s.files))[:100] },
		"expired": func(s *server) []byte {
			defer s.publish("one", time.Hour)
			s.publish("old", -time.Hour)
			return must(json.Marshal(s.files))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, opts := newServer(t, "one")
			expect(t, opts, "one")
			must(0, os.WriteFile(cacheOf(opts), spoil(s), 0o600))
			expectError(t, offline(opts), "expired or damaged")
			expect(t, opts, "one")
			expect(t, offline(opts), "one")
		})
	}
}

func TestUnwritableCache(t *testing.T) {
	_, opts := newServer(t, "one")
	must(0, os.WriteFile(opts.CacheDir, nil, 0o600))
	expect(t, opts, "one")
}

func TestSilentRepository(t *testing.T) {
	defer func(old time.Duration) { requestTimeout = old }(requestTimeout)
	requestTimeout = 50 * time.Millisecond
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	expectError(t, Options{Mirror: silent.URL}, "deadline exceeded")
}

func TestFile(t *testing.T) {
	const root = `{"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"}` + "\r\n"
	s, opts := newServer(t, "one")
	opts.File = filepath.Join(t.TempDir(), "trusted root.json")
	expectError(t, opts, "cannot be read")
	must(0, os.WriteFile(opts.File, []byte("\ufeff"+root), 0o600))
	expect(t, opts, root)
	must(0, os.WriteFile(opts.File, opts.TUFRoot, 0o600))
	expectError(t, opts, "trusted root.json is not a Sigstore trusted_root.json")
	if s.requests != 0 {
		t.Errorf("%d requests although a file was named", s.requests)
	}
}

func TestNPMKeysAreCachedApart(t *testing.T) {
	_, opts := newServer(t, "root")
	for _, opts := range []Options{opts, offline(opts)} {
		expect(t, opts, "root")
		if got, err := NPMKeys(opts, "npm.example.com"); err != nil || string(got) != "keys" {
			t.Errorf("got %q, %v", got, err)
		}
	}
	if _, err := NPMKeys(opts, "other.example.com"); err == nil {
		t.Error("a registry that the repository does not know has keys")
	}
}
