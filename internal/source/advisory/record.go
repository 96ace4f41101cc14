package advisory

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	pep440 "github.com/aquasecurity/go-pep440-version"
	"golang.org/x/mod/semver"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/pkgname"
)

// A record is the part of an OSV record that is used.
type record struct {
	ID, Summary, Details, Withdrawn string
	Aliases                         []string
	Affected                        []struct {
		Package  project
		Versions []string
		Ranges   []versionRange
	}
	Database struct {
		Severity any // each database has its own form; GitHub's is a word
		CWEs     any `json:"cwe_ids"`
	} `json:"database_specific"`
}

func (r *record) names() []string { return append([]string{r.ID}, r.Aliases...) }

// maliciousCode matches CWE-506, embedded malicious code, and its kinds from
// the Trojan horse (507) to spyware (512).
var maliciousCode = regexp.MustCompile(`^CWE-5(0[6-9]|1[0-2])$`)

// malwareTitle matches the set titles of reports of malware, some of which have
// another CWE or none. It does not match "Malicious package can overwrite files".
var malwareTitle = regexp.MustCompile(`(?i)^(embedded )?(malware|malicious (package|code))( in \S+( \(\w+\))?)?$`)

// malware reports whether a record says that the release itself is malicious, and under which id.
func (r *record) malware() (id string, ok bool) {
	for _, id := range r.names() {
		if strings.HasPrefix(id, "MAL-") {
			return id, true
		}
	}
	weaknesses, _ := r.Database.CWEs.([]any)
	for _, weakness := range weaknesses {
		if name, _ := weakness.(string); maliciousCode.MatchString(name) {
			return r.ID, true
		}
	}
	return r.ID, malwareTitle.MatchString(strings.TrimSpace(r.Summary))
}

// A project is a package in all its versions.
type project struct {
	Ecosystem string `json:"ecosystem"`
	Name      string `json:"name"`
}

func (p Package) project() project {
	switch p.Type {
	case extlock.SourceNPM:
		return project{"npm", p.Name}
	case extlock.SourcePyPI:
		return project{"PyPI", p.Name}.normal()
	}
	return project{}
}

// normal spells a PyPI name as PEP 503 does. npm's names are exact.
func (p project) normal() project {
	if p.Ecosystem == "PyPI" {
		p.Name = pkgname.Python(p.Name)
	}
	return p
}

type versionRange struct {
	Type   string
	Events []event
}

// An event has exactly one field set.
type event struct {
	Introduced, Fixed, Limit string
	LastAffected             string `json:"last_affected"`
}

func (e event) version() string { return cmp.Or(e.Introduced, e.Fixed, e.LastAffected, e.Limit) }

type match struct {
	affected bool
	fixed    string // the first later version that is not affected, if known
	unknown  bool   // a version could not be ordered, and no list settles it
}

func (r *record) match(p Package) match {
	var m match
	for _, a := range r.Affected {
		if a.Package.normal() != p.project() {
			continue
		}
		native := orderSemver
		if p.Type == extlock.SourcePyPI {
			native = orderPEP440
		}
		m.affected = m.affected || slices.ContainsFunc(a.Versions, func(v string) bool {
			order, ok := native(v, p.Version)
			return v == p.Version || ok && order == 0
		})
		for _, span := range a.Ranges {
			var in match
			switch span.Type {
			case "ECOSYSTEM":
				in = span.match(p.Version, native)
			case "SEMVER":
				if in = span.match(p.Version, orderSemver); in.unknown {
					in = span.match(p.Version, native)
				}
			}
			m.affected, m.fixed = m.affected || in.affected, cmp.Or(m.fixed, in.fixed)
			m.unknown = m.unknown || in.unknown && len(a.Versions) == 0
		}
	}
	return m
}

// An order compares two versions, if it can read both.
type order func(a, b string) (int, bool)

func orderSemver(a, b string) (int, bool) {
	a, b = "v"+strings.TrimPrefix(a, "v"), "v"+strings.TrimPrefix(b, "v")
	return semver.Compare(a, b), semver.IsValid(a) && semver.IsValid(b)
}

func orderPEP440(a, b string) (int, bool) {
	x, errX := pep440.Parse(a)
	y, errY := pep440.Parse(b)
	if errX != nil || errY != nil {
		return 0, false
	}
	return x.Compare(y), true
}

// match replays the events up to version. They may come in any order.
func (r versionRange) match(version string, by order) match {
	readable := true
	compare := func(e event, v string) int {
		if e.Introduced == "0" { // before every version, pre-releases of 0 too
			return -1
		}
		c, ok := by(e.version(), v)
		readable = readable && ok
		return c
	}
	var events []event
	limited, belowLimit := false, false
	for _, e := range r.Events {
		if e.Limit == "" {
			events = append(events, e)
			continue
		}
		limited, belowLimit = true, belowLimit || strings.Contains(e.Limit, "*") || compare(e, version) > 0
	}
	slices.SortStableFunc(events, func(a, b event) int {
		if b.Introduced == "0" {
			return 1
		}
		return cmp.Or(compare(a, b.version()), cmp.Compare(a.rank(), b.rank()))
	})
	var m match
	for _, e := range events {
		c := compare(e, version)
		if c > 0 || c == 0 && e.LastAffected != "" {
			if m.affected {
				m.fixed = e.Fixed
			}
			break
		}
		m.affected = e.Introduced != ""
	}
	switch {
	case !readable:
		return match{unknown: true}
	case limited && !belowLimit:
		return match{}
	}
	return m
}

// rank orders events at one version: one span ends there and the next begins,
// or a span holds that version alone.
func (e event) rank() int {
	switch {
	case e.Fixed != "":
		return 0
	case e.Introduced != "":
		return 1
	}
	return 2
}
