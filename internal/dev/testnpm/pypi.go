package testnpm

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Wheel is a Python package to build by hand.
type Wheel struct {
	Name, Version  string // the name normalised
	Tag            string // py3-none-any
	Requires       []string
	RequiresPython string
	Scripts        map[string]string // "module:function" by name
	Files          map[string]string
	Uploaded       time.Time // the start of 2020
}

func (w Wheel) stem() string { return strings.ReplaceAll(w.Name, "-", "_") + "-" + w.Version }

// Filename returns the wheel's name in an index.
func (w Wheel) Filename() string { return w.stem() + "-" + cmp.Or(w.Tag, "py3-none-any") + ".whl" }

// Bytes builds the wheel. Files may replace any of its metadata.
func (w Wheel) Bytes() []byte {
	info := w.stem() + ".dist-info/"
	metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\nRequires-Python: %s\n",
		w.Name, w.Version, cmp.Or(w.RequiresPython, ">=3.8"))
	for _, r := range w.Requires {
		metadata += "Requires-Dist: " + r + "\n"
	}
	scripts := "[console_scripts]\n"
	for _, name := range slices.Sorted(maps.Keys(w.Scripts)) {
		scripts += name + " = " + w.Scripts[name] + "\n"
	}
	files := map[string]string{info + "METADATA": metadata, info + "entry_points.txt": scripts,
		info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: " + cmp.Or(w.Tag, "py3-none-any") + "\n"}
	maps.Copy(files, w.Files)
	record := info + "RECORD,,\n"
	for _, name := range slices.Sorted(maps.Keys(files)) {
		sum := sha256.Sum256([]byte(files[name]))
		record += fmt.Sprintf("%s,sha256=%s,%d\n", name, base64.RawURLEncoding.EncodeToString(sum[:]), len(files[name]))
	}
	files[info+"RECORD"] = cmp.Or(files[info+"RECORD"], record)
	var out bytes.Buffer // which takes every write
	z := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f, _ := z.Create(name)
		_, _ = io.WriteString(f, files[name])
	}
	z.Close()
	return out.Bytes()
}

// An Index is a PyPI-style index on loopback.
type Index struct {
	URL      string // for UV_DEFAULT_INDEX
	Requests atomic.Int64
	server   *httptest.Server
	wheels   sync.Map // by file name
}

// StartIndex starts an empty index.
func StartIndex() *Index {
	x := new(Index)
	x.server = httptest.NewServer(x)
	x.URL = x.server.URL + "/simple"
	return x
}

// Close stops the index.
func (x *Index) Close() { x.server.Close() }

// Env returns the variables that point uv at the index.
func (x *Index) Env() []string {
	return []string{"UV_DEFAULT_INDEX=" + x.URL, "UV_PYTHON_DOWNLOADS=never", "UV_HTTP_RETRIES=0"}
}

// Publish adds wheels, in place of any with the same file name.
func (x *Index) Publish(wheels ...Wheel) {
	for _, w := range wheels {
		x.wheels.Store(w.Filename(), w)
	}
}

func (x *Index) ServeHTTP(out http.ResponseWriter, req *http.Request) {
	x.Requests.Add(1)
	if w, ok := x.wheels.Load(strings.TrimPrefix(req.URL.Path, "/files/")); ok {
		http.ServeContent(out, req, "", time.Time{}, bytes.NewReader(w.(Wheel).Bytes()))
		return
	}
	name := strings.Trim(strings.TrimPrefix(req.URL.Path, "/simple/"), "/")
	var files []map[string]any
	for _, value := range x.wheels.Range {
		if w := value.(Wheel); w.Name == name {
			files = append(files, map[string]any{
				"filename": w.Filename(), "url": "/files/" + w.Filename(), "requires-python": cmp.Or(w.RequiresPython, ">=3.8"),
				"hashes":      map[string]string{"sha256": fmt.Sprintf("%x", sha256.Sum256(w.Bytes()))},
				"upload-time": cmp.Or(w.Uploaded, time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)).UTC().Format(time.RFC3339),
			})
		}
	}
	if files == nil {
		http.NotFound(out, req)
		return
	}
	out.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
	page := map[string]any{"meta": map[string]string{"api-version": "1.1"}, "name": name, "files": files}
	_ = json.NewEncoder(out).Encode(page) // the client reports it
}
