package pkgname

import (
	"net/url"
	"strings"
)

// NPMAddress returns, as an extlock reference, the repository or archive that
// npm would fetch for a spec or a dependency's range. It is "" for a release or a path.
func NPMAddress(spec string) string {
	if name, rest := CutVersion(spec); !strings.Contains(name, ":") && name != "git" && strings.ContainsAny(rest, ":/") {
		spec = rest // NAME@ADDRESS
	}
	scheme, rest, found := strings.Cut(spec, ":")
	repository, _, _ := strings.Cut(spec, "#")
	switch {
	case !found && strings.Count(repository, "/") == 1 && !strings.ContainsAny(spec[:1], "@./~"):
		return "github:" + spec
	case scheme == "bitbucket":
		return "git+https://bitbucket.org/" + rest
	case scheme == "git" && strings.HasPrefix(rest, "//github.com/"):
		return "git+https:" + rest
	case scheme == "git+ssh":
		if _, err := url.Parse(spec); err != nil { // git+ssh://git@host:owner/repo
			return strings.TrimPrefix(rest, "//")
		}
		return spec
	case scheme == "github", scheme == "gitlab", scheme == "http", scheme == "https", strings.HasPrefix(scheme, "git+"),
		strings.HasPrefix(scheme, "git@"):
		return spec
	}
	return ""
}

// PythonAddress is [NPMAddress] for a requirement without a marker, such as
// "NAME[EXTRAS] @ git+https://host/repo@REF#subdirectory=DIR".
func PythonAddress(spec string) (reference, extras string) {
	if name, rest, found := strings.Cut(spec, "@"); found && !strings.Contains(name, ":") {
		if i := strings.IndexByte(name, '['); i >= 0 {
			extras = strings.TrimSpace(name[i:])
		}
		spec = rest
	}
	address, fragment, _ := strings.Cut(strings.TrimSpace(spec), "#")
	scheme, place, _ := strings.Cut(address, "://")
	options, _ := url.ParseQuery(fragment) // what cannot be read names no folder
	folder := ""
	if options.Has("subdirectory") {
		folder = "//" + options.Get("subdirectory")
	}
	switch {
	case strings.HasPrefix(scheme, "git+"):
		if at := strings.LastIndexByte(place, '@'); at > strings.IndexByte(place, '/') {
			return scheme + "://" + place[:at] + folder + "#" + place[at+1:], extras
		}
		return address + folder, extras
	case scheme != "http" && scheme != "https":
		return "", ""
	case options.Has("sha256"):
		return address + folder + "#sha256=" + options.Get("sha256"), extras
	}
	return address + folder, extras
}
