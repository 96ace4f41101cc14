package pick

import (
	"path"
	"strings"

	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
)

// lockedFolder returns the folder of an artifact that an entry pins, if the entry came from that source.
func lockedFolder(a *registry.Artifact, e lockfile.Entry) (string, bool) {
	switch {
	case e.Pin.Source != a.Pin.Source:
		return "", false
	case e.Pin.Path == a.Pin.Path:
		return ".", true
	case a.Pin.Path == "":
		return e.Pin.Path, true
	}
	return strings.CutPrefix(e.Pin.Path, a.Pin.Path+"/")
}

// lockedAt returns the entry that pins a bundle, or nil. One made from the very same reference comes first.
func (req Request) lockedAt(a *registry.Artifact, b manifest.Bundle) *lockfile.Entry {
	var found *lockfile.Entry
	for i := range req.Locked {
		e := &req.Locked[i]
		dir, ok := lockedFolder(a, *e)
		if ok && dir == b.Dir && e.Key.Kind == b.Kind && (found == nil || e.Reference == req.Ref.String()) {
			found = e
		}
	}
	return found
}

// lockedAlone returns the bundle that was all that the source held when it was locked, if it is still there.
func lockedAlone(a *registry.Artifact, req Request) (Choice, bool) {
	for _, e := range req.Locked {
		dir, ok := lockedFolder(a, e)
		if !ok || e.Skill != "" {
			continue
		}
		if b, ok := manifest.Identify(a.Files(), path.Clean(dir)); ok && b.Kind == e.Key.Kind {
			return named(b, a), true
		}
	}
	return Choice{}, false
}

// AsLocked returns a choice under the name and word that the lock has for it.
// Adding it again then joins its table in extlock.toml, and makes no second one.
func (c Choice) AsLocked(ref registry.Reference) Choice {
	if c.locked == nil {
		return c
	}
	c.Called = c.locked.Name
	if c.locked.Reference == ref.String() {
		c.Skill = c.locked.Skill
	}
	return c
}
