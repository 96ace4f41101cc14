package testserver

import (
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"
)

// NPM is a fake npm registry, for what verdaccio cannot do: signatures,
// attestations, past dates and lies.
type NPM struct {
	// Keys is the reply of the keys endpoint.
	Keys []byte

	mu       sync.Mutex
	releases []NPMRelease
}

// An NPMRelease is one version of a package.
type NPMRelease struct {
	Name, Version string
	// Files are packed, with a package.json unless they have one, when there is no Tarball.
	Files        Files
	Tarball      []byte
	Tag          string // the dist-tag that moves to it; "latest" by default
	Published    time.Time
	Deprecated   string
	Signatures   json.RawMessage
	Attestations []byte
	// Manifest and Dist override fields of the version's entry and its dist.
	Manifest, Dist Object
}

// Publish adds a release, or replaces one of the same version.
func (n *NPM) Publish(r NPMRelease) {
	if r.Tarball == nil {
		files := Files{"package.json": JSON(Object{"name": r.Name, "version": r.Version})}
		maps.Copy(files, r.Files)
		r.Tarball = files.Under("package").TarGz()
	}
	if r.Tag == "" {
		r.Tag = "latest"
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.releases = append([]NPMRelease{r}, n.releases...)
}

func (r NPMRelease) tarballPath() string { return "/" + r.Name + "/-/" + r.Version + ".tgz" }
func (r NPMRelease) attestationPath() string {
	return "/-/npm/v1/attestations/" + r.Name + "@" + r.Version
}

func (r NPMRelease) entry(base string) Object {
	sum := sha512.Sum512(r.Tarball)
	dist := Object{"tarball": base + r.tarballPath(), "integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:])}
	if r.Signatures != nil {
		dist["signatures"] = r.Signatures
	}
	if r.Attestations != nil {
		dist["attestations"] = Object{"url": base + r.attestationPath()}
	}
	maps.Copy(dist, r.Dist)
	entry := Object{"name": r.Name, "version": r.Version, "dist": dist}
	if r.Deprecated != "" {
		entry["deprecated"] = r.Deprecated
	}
	maps.Copy(entry, r.Manifest)
	return entry
}

func (n *NPM) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	n.mu.Lock()
	releases := n.releases
	n.mu.Unlock()
	name := strings.TrimPrefix(req.URL.Path, "/")
	versions, tags, times := Object{}, Object{}, Object{}
	for _, r := range releases { // the newest first
		switch {
		case req.URL.Path == r.tarballPath():
			send(w, "application/octet-stream", r.Tarball)
			return
		case req.URL.Path == r.attestationPath() && r.Attestations != nil:
			send(w, "application/json", r.Attestations)
			return
		case r.Name != name || versions[r.Version] != nil:
			continue
		}
		versions[r.Version] = r.entry(origin(req))
		if tags[r.Tag] == nil {
			tags[r.Tag] = r.Version
		}
		if !r.Published.IsZero() {
			times[r.Version] = r.Published
		}
	}
	switch {
	case name == "-/npm/v1/keys" && n.Keys != nil:
		send(w, "application/json", n.Keys)
	case len(versions) == 0:
		http.Error(w, `{"error":"Not found"}`, http.StatusNotFound)
	default:
		reply(w, Object{"name": name, "dist-tags": tags, "versions": versions, "time": times})
	}
}
