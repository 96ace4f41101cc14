package definition

import (
	"cmp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	pep440 "github.com/aquasecurity/go-pep440-version"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/pkgname"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
)

// Satisfies reports whether locked code is something that a launch could have
// fetched: just the packages that it names, at versions that it allows.
func Satisfies(code lockfile.Code, l cmdline.Launch) bool {
	if code.IsZero() || len(l.Packages) == 0 {
		return false
	}
	if want := l.Packages[0]; want.Type == extlock.SourceOCI {
		repository, digest, _ := strings.Cut(code.Image, "@")
		return len(code.Packages) == 0 && source(want) == "oci://"+repository && (!want.Exact || strings.HasSuffix(want.Version, digest))
	}
	top := slices.DeleteFunc(slices.Clone(code.Packages), func(p extlock.Package) bool { return !p.Top })
	for _, p := range top {
		if !slices.ContainsFunc(l.Packages, func(want cmdline.Package) bool { return allows(want, p) }) {
			return false
		}
	}
	return code.Image == "" && !slices.ContainsFunc(l.Packages, func(want cmdline.Package) bool {
		return !slices.ContainsFunc(top, func(p extlock.Package) bool { return allows(want, p) })
	})
}

// source returns a package's name as policy matches it.
func source(p cmdline.Package) string {
	if ref, err := registry.Parse(p.Reference()); err == nil && ref.Source() != "" {
		return ref.Source()
	}
	return p.Reference()
}

func allows(want cmdline.Package, p extlock.Package) bool {
	switch {
	case want.FromAddress() || p.From != "" && p.From != p.String():
		address := pkgname.NPMAddress(want.Spec)
		if p.Type == extlock.SourcePyPI {
			address, _ = pkgname.PythonAddress(want.Spec)
		}
		asked, err := registry.Parse(address)
		return err == nil && asked.String() == p.From && (!want.Exact || want.Version == p.Revision)
	case source(want) != string(p.Type)+":"+p.Name:
		return false
	case want.Version == "" || want.Version == "latest" || want.Version == p.Version:
		return true
	case p.Type == extlock.SourcePyPI:
		spec := want.Version
		if want.Exact {
			spec = "==" + spec
		}
		specifiers, err := pep440.NewSpecifiers(spec, pep440.WithPreRelease(true))
		version, versionErr := pep440.Parse(p.Version)
		return err == nil && versionErr == nil && specifiers.Check(version)
	}
	constraint, err := semver.NewConstraint(want.Version)
	if err != nil {
		return true // a tag, which may have pointed at any release
	}
	version, err := semver.NewVersion(p.Version)
	return err == nil && constraint.Check(version)
}

// Pins lists locked code as policy and advisories see it.
func Pins(code lockfile.Code) []extlock.Pin {
	var pins []extlock.Pin
	if repository, digest, ok := strings.Cut(code.Image, "@"); ok {
		pins = append(pins, extlock.Pin{Type: extlock.SourceOCI, Source: "oci://" + repository, Revision: digest})
	}
	for _, p := range code.Packages {
		source := string(p.Type) + ":" + p.Name
		pin := extlock.Pin{Type: p.Type, Source: source, Version: p.Version, Revision: cmp.Or(p.Integrity, p.Revision)}
		if p.From != "" { // its name is only its own claim
			from, _ := registry.Parse(p.From) // one that cannot be read is never fetched
			pin.Type, pin.Source = cmp.Or(from.Type(), extlock.SourceURL), cmp.Or(from.Source(), p.From)
		}
		pins = append(pins, pin)
	}
	return pins
}
