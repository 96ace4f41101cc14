package cmdline

import (
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/pkgname"
)

// A Package is code that a launcher fetches.
type Package struct {
	Type extlock.SourceType // npm, pypi, oci, git, url or local
	// Name has no version or extras: "@acme/tools", "ghcr.io/acme/tools". For
	// git, url and local it is the address or path.
	Name string
	Spec string // the whole word as typed: "@acme/tools@^1"
	// Version is the version, range, tag, ref or digest; empty if none is given.
	// For PyPI an exact one has no "==", and any other keeps its operators.
	Version string
	Exact   bool   // one release, commit or digest; an image's tag is not exact
	Extras  string // PyPI: "[cli,sql]"
}

// FromAddress reports whether the package is a repository or an archive, and no release in a registry.
func (p Package) FromAddress() bool {
	return p.Type == extlock.SourceGit || p.Type == extlock.SourceURL
}

// Requirement returns a PyPI package as pip and uv read it in a requirements file.
func (p Package) Requirement() string {
	switch {
	case p.Type != extlock.SourcePyPI:
		return p.Spec
	case p.Version == "" || p.Version == "latest":
		return p.Name + p.Extras
	case strings.ContainsAny(p.Version[:1], "=<>~!"):
		return p.Name + p.Extras + p.Version
	}
	return p.Name + p.Extras + "==" + p.Version
}

// Reference returns the package in extlock's own syntax.
func (p Package) Reference() string {
	switch p.Type {
	case extlock.SourceNPM:
		return "npm:" + p.Name + prefixed("@", p.Version)
	case extlock.SourcePyPI:
		p.Extras = ""
		return "pypi:" + p.Requirement()
	case extlock.SourceGit:
		return p.Name + prefixed("#", p.Version)
	case extlock.SourceOCI:
		first, _, nested := strings.Cut(p.Name, "/")
		switch {
		case !nested:
			return "oci://docker.io/library/" + p.Spec
		case !strings.ContainsAny(first, ".:") && first != "localhost":
			return "oci://docker.io/" + p.Spec
		}
		return "oci://" + p.Spec
	}
	return p.Name
}

func prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

func only(s, set string) bool { return s != "" && strings.Trim(s, set) == "" }

func isCommit(ref string) bool {
	return (len(ref) == 40 || len(ref) == 64) && only(ref, digits+"abcdef")
}

// npmPackage follows npm-package-arg.
func npmPackage(spec string) Package {
	p := Package{Type: extlock.SourceNPM, Spec: spec}
	name, version := pkgname.CutVersion(spec)
	switch {
	case isPath(spec) || strings.HasPrefix(spec, "file:") ||
		!strings.Contains(spec, ":") && version == "" && hasSuffix(spec, ".tgz .tar.gz .tar"),
		hasPrefix(spec, "$ %") && strings.ContainsAny(spec, `/\`):
		p.Type, p.Name = extlock.SourceLocal, strings.TrimPrefix(spec, "file:")
	case hasPrefix(spec, "http:// https://") && !hostedRepository(spec):
		p.Type, p.Name = extlock.SourceURL, spec
	case strings.HasPrefix(spec, "npm:"):
		p = npmPackage(spec[4:])
	case hasPrefix(spec, "git@ git+ git: github: gitlab: bitbucket: gist: http:// https://") ||
		!strings.HasPrefix(spec, "@") && strings.Contains(name, "/"):
		p.Name, p.Version, _ = strings.Cut(spec, "#")
		p.Type, p.Exact = extlock.SourceGit, isCommit(p.Version)
	case strings.ContainsAny(version, ":/") && !strings.Contains(version, "$"): // an alias: the name says nothing about the code
		p = npmPackage(version)
	default:
		p.Name, p.Version = name, version
		exact := strings.TrimLeft(version, "=v")
		core := exact[:strings.IndexAny(exact+"-", "-+")]
		if parts := strings.Split(core, "."); len(parts) == 3 && only(parts[0], digits) && only(parts[1], digits) &&
			only(parts[2], digits) && only(exact, digits+letters+".-+") {
			p.Version, p.Exact = exact, true
		}
	}
	p.Spec = spec
	return p
}

// hostedRepository reports whether an https address is a repository's own page.
func hostedRepository(url string) bool {
	url, _, _ = strings.Cut(url, "#")
	return strings.HasSuffix(url, ".git") ||
		hasPrefix(url, "https://github.com/ https://gitlab.com/ https://bitbucket.org/") &&
			strings.Count(strings.TrimSuffix(url, "/"), "/") == 4
}

// pythonPackage reads a requirement, and uv's NAME@VERSION.
func pythonPackage(spec string) Package {
	p := Package{Type: extlock.SourcePyPI, Spec: spec}
	rest := strings.TrimLeft(spec, digits+letters+"._-")
	switch {
	case strings.HasPrefix(spec, "git+"):
		p.Name, _, _ = strings.Cut(spec, "#")
		if _, address, _ := strings.Cut(p.Name, "://"); strings.LastIndexByte(address, '@') > strings.IndexByte(address, '/') {
			i := strings.LastIndexByte(p.Name, '@')
			p.Name, p.Version = p.Name[:i], p.Name[i+1:]
		}
		p.Type, p.Exact = extlock.SourceGit, isCommit(p.Version)
	case hasPrefix(spec, "http:// https://"):
		p.Type, p.Name = extlock.SourceURL, spec
	case isPath(spec) || hasPrefix(rest, `/ \`) || strings.HasPrefix(spec, "file:") || rest == "" && hasSuffix(spec, ".whl .tar.gz .zip"),
		hasPrefix(spec, "$ %") && strings.ContainsAny(spec, `/\`):
		p.Type, p.Name = extlock.SourceLocal, strings.TrimPrefix(spec, "file://")
	case rest == spec:
		p.Name = spec
	default:
		p.Name, rest = spec[:len(spec)-len(rest)], strings.TrimSpace(rest)
		if end := strings.IndexByte(rest, ']'); strings.HasPrefix(rest, "[") && end > 0 {
			p.Extras, rest = rest[:end+1], strings.TrimSpace(rest[end+1:])
		}
		version, short := strings.CutPrefix(rest, "@")
		if version = strings.TrimSpace(version); short && (strings.ContainsAny(version, ":/") || isPath(version)) {
			p = pythonPackage(version)
			p.Spec = spec
			return p
		}
		p.Version = strings.ReplaceAll(version, " ", "")
		if exact := strings.TrimLeft(p.Version, "="); (short || strings.HasPrefix(p.Version, "==")) &&
			only(exact, digits+letters+".!+-_") && exact != "latest" {
			p.Version, p.Exact = exact, true
		}
	}
	return p
}

func image(spec string) Package {
	p := Package{Type: extlock.SourceOCI, Spec: spec}
	p.Name, p.Version, p.Exact = strings.Cut(spec, "@")
	if i := strings.LastIndexByte(p.Name, ':'); i > strings.LastIndexByte(p.Name, '/') && !strings.HasPrefix(p.Name[i:], ":-") {
		if !p.Exact {
			p.Version = p.Name[i+1:]
		}
		p.Name = p.Name[:i]
	}
	return p
}
