package testserver

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// CowHub is a fake of CowAgent's Skill Hub.
type CowHub struct{ skills sync.Map }

// Publish makes the hub serve a skill's archive itself.
func (h *CowHub) Publish(name string, files Files) { h.skills.Store(name, files.Under(name)) }

// Point makes the hub answer with JSON that says where a skill is.
func (h *CowHub) Point(name string, answer Object) { h.skills.Store(name, answer) }

func (h *CowHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	stored, _ := h.skills.Load(strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/skills/"), "/download"))
	if r.Method != http.MethodPost {
		stored = nil
	}
	switch skill := stored.(type) {
	case Files:
		archive := skill.Zip()
		w.Header().Set("X-Checksum-Sha256", SHA256(archive))
		send(w, "application/zip", archive)
	case Object:
		reply(w, skill)
	default:
		http.NotFound(w, r)
	}
}

// RavenHub is a fake of Raven's Skill Hub.
type RavenHub struct {
	// Indirect makes a download answer with the archive's address.
	Indirect bool
	skills   sync.Map
}

// Publish adds or replaces a skill. Its slug is "skill-" and its id.
func (h *RavenHub) Publish(id string, files Files) { h.skills.Store(id, files) }

func (h *RavenHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, download := strings.CutSuffix(strings.TrimPrefix(r.URL.Path, "/openapi/v1/skills/"), "/download")
	switch files, ok := h.skills.Load(id); {
	case !ok:
		reply(w, Object{"error": "skill not found", "status": 40400})
	case !download:
		reply(w, Object{"error": "ok", "status": 0, "result": Object{"id": id, "slug": "skill-" + id}})
	case h.Indirect && r.URL.RawQuery != "":
		reply(w, Object{"error": "success", "status": 0, "result": Object{"zip_url": origin(r) + r.URL.Path}})
	default:
		send(w, "application/zip", files.(Files).Under("wrapper").Zip())
	}
}

// MCPRegistry is a fake of that registry.
type MCPRegistry struct {
	mu      sync.Mutex
	entries []mcpEntry
}

type mcpEntry struct {
	server    Object
	status    string
	published time.Time
}

// Publish adds a server.json, or replaces one of the same version. The status
// is "active", "deprecated" or "deleted".
func (m *MCPRegistry) Publish(server Object, status string, published time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries = slices.Insert(m.entries, 0, mcpEntry{server, status, published})
}

func (m *MCPRegistry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	name, version, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/v0.1/servers/"), "/versions")
	var found []Object
	for _, e := range m.entries {
		if strings.Replace(e.server["name"].(string), "/", "%2F", 1) == name &&
			(e.status != "deleted" || r.URL.Query().Get("include_deleted") == "true") &&
			(version == "" || version == "/latest" || version[1:] == e.server["version"]) {
			found = append(found, Object{"server": e.server,
				"_meta": Object{"io.modelcontextprotocol.registry/official": Object{"status": e.status, "publishedAt": e.published}}})
		}
	}
	switch n, _ := strconv.Atoi(r.URL.Query().Get("cursor")); {
	case n >= len(found):
		http.NotFound(w, r)
	case version != "":
		reply(w, found[0])
	case n+1 < len(found): // one version a page
		reply(w, Object{"servers": found[n : n+1], "metadata": Object{"nextCursor": strconv.Itoa(n + 1)}})
	default:
		reply(w, Object{"servers": found[n:]})
	}
}
