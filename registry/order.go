package registry

import (
	"time"

	"github.com/Masterminds/semver/v3"
)

// A listedVersion is one version in a catalogue's list.
type listedVersion struct {
	version   string
	published time.Time
}

// follows orders versions as the MCP Registry does when it chooses the latest:
// semantic versions by number and above all others, and the others by date.
// A patch to an old line thus never displaces a newer line.
func (a listedVersion) follows(b listedVersion) bool {
	x, errA := semver.StrictNewVersion(a.version)
	y, errB := semver.StrictNewVersion(b.version)
	switch {
	case errA == nil && errB == nil:
		return x.GreaterThan(y)
	case errA == nil || errB == nil:
		return errA == nil
	}
	return a.published.After(b.published)
}

// newestBefore returns the highest version that was published by a time and is
// not above latest. If there is none, it returns latest.
func newestBefore(all []listedVersion, latest listedVersion, notAfter time.Time) string {
	var best *listedVersion
	for i, v := range all {
		if !v.published.After(notAfter) && !v.follows(latest) && (best == nil || v.follows(*best)) {
			best = &all[i]
		}
	}
	if best == nil {
		return latest.version
	}
	return best.version
}
