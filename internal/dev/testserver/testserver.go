// Package testserver gives tests sources to fetch from, all on loopback: real
// server software where it can be installed, and fakes of the hosted services.
//
// A fake is an [http.Handler] whose zero value is an empty service, so that
// one handler can be put behind [Serve], a [Fault] or an [Internet].
package testserver

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Files are contents by slash path. A content that starts with "#!" is
// executable, and "-> TARGET" is a symbolic link.
type Files map[string]string

func (f Files) names() []string { return slices.Sorted(maps.Keys(f)) }

func mode(content string) (fs.FileMode, string) {
	if target, ok := strings.CutPrefix(content, "-> "); ok {
		return fs.ModeSymlink | 0o777, target
	}
	if strings.HasPrefix(content, "#!") {
		return 0o755, content
	}
	return 0o644, content
}

// Under returns the files inside a folder.
func (f Files) Under(dir string) Files {
	moved := Files{}
	for name, content := range f {
		moved[dir+"/"+name] = content
	}
	return moved
}

// Write puts the files in dir.
func (f Files) Write(tb testing.TB, dir string) {
	tb.Helper()
	for name, content := range f {
		name = filepath.Join(dir, filepath.FromSlash(name))
		check(tb, os.MkdirAll(filepath.Dir(name), 0o755))
		check(tb, os.RemoveAll(name))
		if m, content := mode(content); m&fs.ModeSymlink != 0 {
			check(tb, os.Symlink(content, name))
		} else {
			check(tb, os.WriteFile(name, []byte(content), m))
		}
	}
}

// Zip returns the files as a zip archive.
func (f Files) Zip() []byte {
	var buf bytes.Buffer
	z := zip.NewWriter(&buf)
	for _, name := range f.names() {
		m, content := mode(f[name])
		h := &zip.FileHeader{Name: name, Method: zip.Deflate}
		h.SetMode(m)
		w, err := z.CreateHeader(h)
		must(err)
		_, err = io.WriteString(w, content)
		must(err)
	}
	must(z.Close())
	return buf.Bytes()
}

// TarGz returns the files as a gzipped tar archive.
func (f Files) TarGz() []byte {
	var buf bytes.Buffer
	z := gzip.NewWriter(&buf)
	w := tar.NewWriter(z)
	for _, name := range f.names() {
		m, content := mode(f[name])
		h := &tar.Header{Name: name, Mode: int64(m.Perm()), Size: int64(len(content))}
		if m&fs.ModeSymlink != 0 {
			h.Typeflag, h.Linkname, h.Size, content = tar.TypeSymlink, content, 0, ""
		}
		must(w.WriteHeader(h))
		_, err := io.WriteString(w, content)
		must(err)
	}
	must(w.Close())
	must(z.Close())
	return buf.Bytes()
}

// SHA256 returns a digest in hex.
func SHA256(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// must is for work in memory, which fails only by a mistake in a test.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// An Object is JSON to be served.
type Object = map[string]any

// JSON returns v encoded.
func JSON(v any) string {
	data, err := json.Marshal(v)
	must(err)
	return string(data)
}

func reply(w http.ResponseWriter, v any) { send(w, "application/json", []byte(JSON(v))) }

func send(w http.ResponseWriter, mediaType string, data []byte) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_, _ = w.Write(data) // the client may have gone
}

// origin returns the address by which a request came.
func origin(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// A Server is a handler on a loopback port. It records what it is asked, and
// can be told to misbehave.
type Server struct {
	URL  string // http://127.0.0.1:PORT
	Host string // 127.0.0.1:PORT

	mu       sync.Mutex
	requests []*http.Request
	faults   []*fault
}

type fault struct {
	match string
	times int
	do    Fault
}

// Serve starts a server that lasts as long as the test.
func Serve(tb testing.TB, h http.Handler) *Server {
	tb.Helper()
	s := new(Server)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if do := s.record(r); do != nil {
			do(w, r, h)
		} else {
			h.ServeHTTP(w, r)
		}
	}))
	tb.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	s.URL, s.Host = server.URL, server.Listener.Addr().String()
	return s
}

func (s *Server) record(r *http.Request) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r.Clone(r.Context()))
	for _, f := range s.faults {
		if f.times != 0 && strings.Contains(r.RequestURI, f.match) {
			f.times--
			return f.do
		}
	}
	return nil
}

// Requests returns the requests so far whose path and query hold match.
func (s *Server) Requests(match string) []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r *http.Request) bool { return !strings.Contains(r.RequestURI, match) })
}

// Fail makes the next requests whose path and query hold match meet a fault:
// so many times, or for -1, always.
func (s *Server) Fail(match string, times int, do Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, &fault{match, times, do})
}

// A Static serves bytes by path, and may be changed while it does.
type Static struct{ files sync.Map }

// Put serves data at a path that starts with a slash; nil removes it.
func (s *Static) Put(path string, data []byte) { s.files.Store(path, data) }

func (s *Static) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	stored, _ := s.files.Load(r.URL.Path)
	if data, _ := stored.([]byte); data != nil {
		send(w, http.DetectContentType(data), data)
	} else {
		http.NotFound(w, r)
	}
}
