package testserver

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// ClawHub is a fake of that hub, with its traps: shared slugs, silent renames,
// files that it rewrites on every request, and the latest version for an
// unknown tag.
type ClawHub struct {
	mu       sync.Mutex
	releases []ClawRelease
	renamed  map[string]string
	requests int
}

// A ClawRelease is one version of a skill.
type ClawRelease struct {
	Owner, Slug, Version string
	Tag                  string
	Files                Files
	Served               Files // the download, where that differs from the list
	Published            time.Time
	Status               string // of its scan; "clean" by default
	Held                 int    // the status that its download answers: 403, 410 or 423
	// Repo, Path and Commit make it a skill on GitHub, which has no version.
	Repo, Path, Commit string
	// Blocked is the reason that its install route gives for refusing, with the status in Held.
	Blocked string
}

// Publish adds a release, or replaces one of the same version.
func (h *ClawHub) Publish(r ClawRelease) {
	if r.Status == "" {
		r.Status = "clean"
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.releases = slices.Insert(h.releases, 0, r)
}

// Rename makes one slug answer with another's skill.
func (h *ClawHub) Rename(from, to string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.renamed == nil {
		h.renamed = map[string]string{}
	}
	h.renamed[from] = to
}

func (h *ClawHub) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.requests++
	query, parts := req.URL.Query(), strings.Split(strings.TrimPrefix(req.URL.Path, "/api/v1/"), "/")
	slug := query.Get("slug")
	if len(parts) > 1 {
		slug = parts[1]
	}
	if to, ok := h.renamed[slug]; ok {
		slug = to
	}
	var all []ClawRelease
	owners := map[string]Object{}
	for _, r := range h.releases {
		if r.Slug == slug && (!query.Has("ownerHandle") || query.Get("ownerHandle") == r.Owner) {
			all, owners[r.Owner] = append(all, r), Object{"ownerHandle": r.Owner, "slug": slug}
		}
	}
	version := query.Get("version")
	if len(parts) == 4 {
		version = parts[3]
	}
	i := slices.IndexFunc(all, func(r ClawRelease) bool { return version == "" || r.Version == version })
	switch {
	case i < 0:
		http.Error(w, "Skill not found", http.StatusNotFound)
	case len(owners) > 1:
		http.Error(w, JSON(Object{"code": "AMBIGUOUS_SKILL_SLUG", "matches": slices.Collect(maps.Values(owners))}), http.StatusConflict)
	case parts[0] == "download":
		h.download(w, all[i])
	case len(parts) == 2:
		reply(w, clawListing(all))
	case parts[2] == "install" && all[0].Blocked != "":
		http.Error(w, JSON(Object{"ok": false, "slug": slug, "reason": all[0].Blocked, "message": "It cannot be had."}), all[0].Held)
	case parts[2] == "install":
		reply(w, Object{"ok": true, "installKind": "github",
			"github": Object{"repo": all[0].Repo, "path": all[0].Path, "commit": all[0].Commit}})
	case len(parts) == 4:
		reply(w, Object{"version": h.version(all[i])})
	default: // one version a page, after an empty page
		page := Object{"items": []Object{}, "nextCursor": nil}
		n, _ := strconv.Atoi(query.Get("cursor"))
		if n > 0 && n <= len(all) {
			page["items"] = []Object{h.version(all[n-1])}
		}
		if n < len(all) {
			page["nextCursor"] = strconv.Itoa(n + 1)
		}
		reply(w, page)
	}
}

func clawListing(all []ClawRelease) Object {
	latest, tags := all[0], Object{}
	for _, r := range slices.Backward(all) {
		tags["latest"] = r.Version
		if r.Tag != "" {
			tags[r.Tag] = r.Version
		}
	}
	skill := Object{"slug": latest.Slug, "tags": tags, "displayName": latest.Slug, "stats": Object{}, "createdAt": 1, "updatedAt": 1}
	listing := Object{"skill": skill, "owner": Object{"handle": latest.Owner}, "latestVersion": nil}
	if latest.Repo == "" {
		listing["latestVersion"] = Object{"version": latest.Version, "createdAt": 1, "changelog": ""}
	}
	if latest.Status == "suspicious" || latest.Status == "malicious" {
		listing["moderation"] = Object{"isSuspicious": latest.Status == "suspicious", "isMalwareBlocked": latest.Status == "malicious",
			"verdict": latest.Status, "reasonCodes": []string{"test.reason"}}
	}
	return listing
}

func (h *ClawHub) version(r ClawRelease) Object {
	files := []Object{{"path": "skill-card.md", "sha256": SHA256([]byte(strconv.Itoa(h.requests)))}}
	for name, content := range r.Files {
		files = append(files, Object{"path": name, "size": len(content), "sha256": SHA256([]byte(content))})
	}
	return Object{"version": r.Version, "createdAt": max(0, r.Published.UnixMilli()), "files": files, "changelog": "",
		"security": Object{"status": r.Status}}
}

func (h *ClawHub) download(w http.ResponseWriter, r ClawRelease) {
	if r.Held != 0 {
		http.Error(w, map[int]string{403: "flagged as malicious", 410: "removed", 423: "scan pending"}[r.Held], r.Held)
		return
	}
	if r.Served == nil {
		r.Served = r.Files
	}
	files := Files{"skill-card.md": strconv.Itoa(h.requests), "_meta.json": JSON(Object{"slug": r.Slug, "publishedAt": h.requests})}
	maps.Copy(files, r.Served)
	send(w, "application/zip", files.Zip())
}
