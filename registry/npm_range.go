package registry

import (
	"strings"

	"github.com/Masterminds/semver/v3"
)

// An npmRange is a list of alternatives.
type npmRange []npmAlternative

type npmAlternative struct {
	constraints *semver.Constraints
	// previews are the releases whose prereleases may match. npm allows only
	// those that the range names, where the library would allow any.
	previews []*semver.Version
}

func parseRange(s string) (npmRange, bool) {
	if strings.ContainsAny(s, ",!") { // the library's own additions
		return nil, false
	}
	var r npmRange
	for part := range strings.SplitSeq(s, "||") {
		if strings.TrimSpace(part) == "" {
			part = "*"
		}
		constraints, err := semver.NewConstraint(part)
		if err != nil {
			return nil, false
		}
		alt := npmAlternative{constraints: constraints}
		for _, field := range strings.Fields(part) {
			if v, err := semver.NewVersion(strings.TrimLeft(field, "<>=~^")); err == nil && v.Prerelease() != "" {
				alt.previews = append(alt.previews, v)
			}
		}
		r = append(r, alt)
	}
	return r, true
}

func (r npmRange) allows(v *semver.Version) bool {
	for _, alt := range r {
		named := v.Prerelease() == ""
		for _, p := range alt.previews {
			named = named || p.Major() == v.Major() && p.Minor() == v.Minor() && p.Patch() == v.Patch()
		}
		if named && alt.constraints.Check(v) {
			return true
		}
	}
	return false
}
