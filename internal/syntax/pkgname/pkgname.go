// Package pkgname spells the names of npm and PyPI packages. References,
// launchers, trees, advisories and signatures all have to agree on them, or one
// package could pass for two.
package pkgname

import "strings"

// Python returns a PyPI name in the normal form of PEP 503.
func Python(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' || r == '.' }), "-")
}

// CutVersion splits NAME@VERSION at the @ that does not begin a scope.
func CutVersion(spec string) (name, version string) {
	if i := strings.IndexByte(spec[min(1, len(spec)):], '@'); i >= 0 {
		return spec[:i+1], spec[i+2:]
	}
	return spec, ""
}

// Required returns the name of the distribution that a Python requirement asks for.
func Required(requirement string) string {
	requirement = strings.TrimSpace(requirement)
	return Python(requirement[:strings.IndexAny(requirement+" ", " [<>=!~;(@")])
}
