package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	pep440 "github.com/aquasecurity/go-pep440-version"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// A Revocation is one file of a catalogue's folder, and one record of what is published.
type Revocation struct {
	// What is a digest, a source pattern, or a package with a range of versions.
	What string    `toml:"what" json:"what"`
	By   string    `toml:"by" json:"by"`
	Time time.Time `toml:"time" json:"time"`
	Note string    `toml:"note,omitempty" json:"note,omitempty"`
}

func (r Revocation) validate() error {
	if r.By == "" || r.Time.IsZero() {
		return errors.New("needs by and time")
	}
	_, err := r.forGate()
	return err
}

// Check fails for a revocation that could match nothing. If it is an approved extension's name, the error says what to write.
func (r Revocation) Check(approvals []Approval) error {
	_, err := r.forGate()
	for _, a := range approvals {
		if err != nil && a.Name == r.What {
			err = fmt.Errorf("%w\n%s", err, strings.Join(strings.Fields(a.Digest+" is "+a.Name+" "+a.Source+" "+a.Version), " "))
		}
	}
	return err
}

// forGate reads What. It refuses what could match nothing, since that would seem to be revoked and would not be.
func (r Revocation) forGate() (verify.Revocation, error) {
	out := verify.Revocation{What: r.What, By: r.By, Time: r.Time, Note: r.Note}
	prefix, name, _ := strings.Cut(r.What, ":")
	if end := strings.IndexAny(name[min(1, len(name)):], "@=<>~!"); end >= 0 {
		name = name[:end+1]
	}
	isPackage := (prefix == "npm" || prefix == "pypi") && !strings.Contains(name, "*") && !strings.Contains(r.What, "//")
	notDigest := config.CheckDigest(r.What)
	var err error
	switch {
	case notDigest == nil && len(r.What) == 64:
		out.Digest = "sha256:" + r.What
	case notDigest == nil:
		out.Digest = r.What
	case prefix == "h1" || prefix == "sha256" || strings.HasPrefix(r.What, "sha512-"):
		err = notDigest
	case isPackage:
		err = readPackage(&out, extlock.SourceType(prefix), name, strings.TrimPrefix(r.What[len(prefix)+1+len(name):], "@"))
	case !strings.ContainsAny(r.What, "/:") || strings.HasPrefix(r.What, "@"):
		err = errors.New("write a whole digest, a source such as github.com/acme/tools, or a package such as npm:NAME@RANGE")
	case strings.HasPrefix(r.What, "."):
		err = errors.New("a relative path is another folder in each project; revoke the digest")
	default:
		out.Source, err = r.What, verify.CheckPattern(r.What)
	}
	if err != nil {
		return out, fmt.Errorf("%q cannot be revoked: %w", r.What, err)
	}
	return out, nil
}

// readPackage takes in prereleases, which installers leave out of a range, and
// any version that cannot be read. Either could be the release that was meant.
func readPackage(out *verify.Revocation, ecosystem extlock.SourceType, name, versions string) error {
	ref, err := registry.Parse(string(ecosystem) + ":" + name)
	if err != nil {
		return errors.New("that is no package's name")
	}
	out.Package = strings.ToLower(ref.Source())
	switch {
	case versions == "" || versions == "*":
	case ecosystem == extlock.SourcePyPI:
		if strings.ContainsAny(versions[:1], "0123456789") {
			versions = "==" + versions
		}
		var specifiers pep440.Specifiers
		specifiers, err = pep440.NewSpecifiers(versions, pep440.WithPreRelease(true))
		out.InRange = func(version string) bool {
			v, err := pep440.Parse(version)
			return err != nil || specifiers.Check(v)
		}
	default:
		var constraints *semver.Constraints
		if constraints, err = semver.NewConstraint(versions); err == nil {
			constraints.IncludePrerelease = true
		}
		out.InRange = func(version string) bool {
			v, err := semver.NewVersion(version)
			return err != nil || constraints.Check(v)
		}
	}
	if err != nil {
		return fmt.Errorf("%q is no version or range; a tag can move, so name the versions", versions)
	}
	return nil
}

// key is what the gate looks a valid revocation up by.
func (r Revocation) key() string {
	read, _ := r.forGate()
	return cmp.Or(read.Digest, read.Package)
}
