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
		part = desugar(part)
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

// desugar spells out the comparators that the library reads differently from
// npm: "~0.0.0", and those that compare with a partial version.
func desugar(s string) string {
	for _, op := range []string{"<", ">", "=", "~", "^"} {
		s = strings.ReplaceAll(strings.Join(strings.Fields(s), " "), op+" ", op)
	}
	fields := strings.Fields(s)
	for i, field := range fields {
		version := strings.TrimLeft(field, "<>=~^")
		op := field[:len(field)-len(version)]
		numbers := strings.Split(strings.TrimRight(strings.TrimPrefix(version, "v"), ".xX*"), ".")
		floor, err := semver.NewVersion(strings.Join(numbers, "."))
		switch {
		case op == "~" && strings.HasPrefix(version, "0.0.0"):
			fields[i] = ">=" + version + " <0.1.0-0"
		case err != nil || len(numbers) > 2:
		case op == "<":
			fields[i] = "<" + floor.String() + "-0"
		case op == ">" && len(numbers) == 1:
			fields[i] = ">=" + floor.IncMajor().String()
		case op == ">":
			fields[i] = ">=" + floor.IncMinor().String()
		}
	}
	return strings.Join(fields, " ")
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
