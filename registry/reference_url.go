package registry

import (
	"cmp"
	"errors"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/web"
)

const (
	gitHub = "github.com"
	gitLab = "gitlab.com"
)

// isForge reports whether host is a public forge: one that ignores the case of
// names, and whose forks share their commits.
func isForge(host string) bool { return host == gitHub || host == gitLab }

// canonicalHost gives every spelling of a host one form.
func canonicalHost(host string) (string, error) {
	if ip, err := netip.ParseAddr(host); err == nil && ip.Zone() == "" {
		if ip = ip.Unmap(); ip.Is6() {
			return "[" + ip.String() + "]", nil
		}
		return ip.String(), nil
	}
	if !word(host, "._-") {
		var err error
		if host, err = idna.Lookup.ToASCII(host); err != nil {
			return "", errors.New("its host name is not valid")
		}
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	labels := strings.Split(host, ".")
	last := labels[len(labels)-1]
	// Resolvers read 0x7f.1 and 2130706433 as addresses.
	if !word(host, "._-") || slices.Contains(labels, "") || strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x") {
		return "", errors.New("its host name is not valid")
	}
	if host == "www."+gitHub || host == "www."+gitLab {
		return host[len("www."):], nil
	}
	return host, nil
}

// parseURL reads an address, makes its host canonical and sets its credentials
// apart.
func parseURL(s string) (*url.URL, *secret, error) {
	u, err := url.Parse(s)
	if err != nil || u.Opaque != "" {
		return nil, nil, errors.New("it is not a valid URL")
	}
	scheme := strings.TrimPrefix(u.Scheme, "git+")
	if scheme == "file" {
		if u.Host != "" && u.Host != "localhost" || u.User != nil {
			return nil, nil, errors.New("a file URL takes an absolute path, as in git+file:///path")
		}
		u.Host = ""
	} else if err := cleanHost(u, scheme); err != nil {
		return nil, nil, err
	}
	if _, err := cleanFolder(u.Path); err != nil {
		return nil, nil, err
	}
	var hidden secret
	if scheme != "ssh" {
		hidden.user, u.User = u.User, nil
	} else if u.User != nil {
		if !word(u.User.Username(), "._-") {
			return nil, nil, errors.New("its user name is not valid")
		}
		u.User = url.User(u.User.Username())
	}
	pairs := strings.Split(u.RawQuery, "&")
	if kept := slices.DeleteFunc(slices.Clone(pairs), secretParameter); len(kept) < len(pairs) {
		hidden.query, u.RawQuery = u.RawQuery, strings.Join(kept, "&")
	}
	if hidden == (secret{}) {
		return u, nil, nil
	}
	return u, &hidden, nil
}

func cleanHost(u *url.URL, scheme string) error {
	host, err := canonicalHost(u.Hostname())
	if err != nil {
		return err
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil {
			return errors.New("its port is not valid")
		}
		if p := strconv.Itoa(int(port)); !slices.Contains([]string{"https:443", "http:80", "ssh:22"}, scheme+":"+p) {
			host += ":" + p
		}
	}
	u.Host = host
	if scheme == "http" && !web.Loopback(u.Hostname()) {
		return errors.New("plain http is allowed only on loopback; use https")
	}
	return nil
}

func secretParameter(pair string) bool {
	key, _, _ := strings.Cut(pair, "=")
	if decoded, err := url.QueryUnescape(key); err == nil {
		key = decoded
	}
	key = strings.ToLower(key)
	return key == "code" || slices.ContainsFunc([]string{
		"token", "key", "secret", "sig", "pass", "pwd", "auth", "credential", "jwt", "session",
	},
		func(part string) bool { return strings.Contains(key, part) })
}

// sourceName joins a host and a clean path into the name that policy matches.
func sourceName(host, p string) string {
	parts := strings.Split(p, "/")
	switch host {
	case gitHub, "bitbucket.org", "codeberg.org":
		for i := range parts[:min(2, len(parts))] {
			parts[i] = strings.ToLower(parts[i])
		}
	case gitLab:
		for i := 0; i < len(parts) && parts[i] != "-"; i++ {
			parts[i] = strings.ToLower(parts[i])
		}
	}
	return path.Join(host, path.Join(parts...))
}

// parseWeb reads an address as it is copied from a browser or a README.
func parseWeb(s string) (Reference, error) {
	u, hidden, err := parseURL(s)
	if err != nil {
		return Reference{}, err
	}
	before, _, _ := strings.Cut(u.Path, "//")
	clean, _ := cleanFolder(before)
	parts := strings.Split(clean, "/")
	dash := slices.Index(parts, "-")
	var ref Reference
	switch {
	case u.Host == gitHub && len(parts) > 3 && isPage(parts[2]):
		ref, err = parsePage(u, parts[:2], parts[2], parts[3:])
	case dash > 1 && len(parts) > dash+2 && isPage(parts[dash+1]):
		ref, err = parsePage(u, parts[:dash], parts[dash+1], parts[dash+2:])
	case u.Host == "raw.githubusercontent.com" && len(parts) > 3 && parts[len(parts)-1] == skillFile:
		ref, err = parsePage(&url.URL{Scheme: "https", Host: gitHub}, parts[:2], "raw", parts[2:])
	case u.Host == "skills.sh" && len(parts) == 3:
		ref, err = parseShorthand(gitHub, parts[0]+"/"+parts[1])
		ref.skill = parts[2]
	case u.Host == "clawhub.ai" && (len(parts) == 2 || len(parts) == 3 && parts[1] == "skills"):
		ref, err = parseClawHub("@" + strings.TrimPrefix(parts[0], "@") + "/" + parts[len(parts)-1])
	case isAzureRepository(parts):
		return parseAzure(s, u.Query())
	case isCloneAddress(u.Host, clean):
		return parseGitURL(s)
	case strings.HasSuffix(clean, ".git"), u.Host == gitHub && len(parts) == 2, u.Host == gitLab && dash < 0 && archiveStem(clean) == "":
		return parseGitURL(s)
	default:
		return parseDownload(s)
	}
	if ref.typ == "" && err == nil {
		return parseDownload(s)
	}
	ref.text, ref.secret = u.String(), hidden
	return ref, err
}

func isPage(view string) bool {
	return view == "tree" || view == "blob" || view == "raw" || view == "commit"
}

// parsePage reads the address of a folder, file or commit on a forge. It
// returns no reference for a raw archive, which is a plain download.
func parsePage(u *url.URL, repo []string, view string, rest []string) (Reference, error) {
	page := path.Join(rest...)
	if view == "raw" && archiveStem(page) != "" {
		return Reference{}, nil
	}
	ref, err := gitReference(&url.URL{Scheme: u.Scheme, Host: u.Host}, strings.TrimSuffix(path.Join(repo...), ".git")+".git")
	ref.page = manifestFolder(page)
	return ref, err
}

// manifestFolder turns the path of a manifest into that of its extension.
func manifestFolder(p string) string {
	switch dir, file := path.Split(p); {
	case file == skillFile:
		return strings.TrimSuffix(dir, "/")
	case file == "plugin.json" && strings.HasPrefix(path.Base(dir), "."):
		return strings.TrimSuffix(path.Dir(path.Clean(dir)), ".")
	}
	return p
}

// parseDownload reads the address of an archive or a lone file.
func parseDownload(s string) (Reference, error) {
	u, hidden, err := parseURL(s)
	if err != nil {
		return Reference{}, err
	}
	if u.Scheme != "https" && u.Scheme != "http" {
		return Reference{}, errors.New("a download needs an https address")
	}
	ref := Reference{typ: extlock.SourceURL, text: u.String(), secret: hidden}
	if file, sub, ok := strings.Cut(u.Path, "//"); ok && archiveStem(file) != "" {
		raw, _, _ := strings.Cut(u.EscapedPath(), "//")
		u.Path, u.RawPath = file, raw
		ref.path, _ = cleanFolder(sub)
	}
	if sum, ok := strings.CutPrefix(u.Fragment, "sha256="); ok {
		ref.digest = "sha256:" + strings.ToLower(sum)
		if !isDigest(ref.digest) {
			return Reference{}, errors.New("#sha256= needs 64 hexadecimal digits")
		}
	}
	u.Fragment, u.RawFragment = "", ""
	clean, _ := cleanFolder(u.Path)
	ref.url, ref.source = u.String(), sourceName(u.Host, clean)
	ref.name = cmp.Or(path.Base("/"+clean), u.Hostname())
	return ref, nil
}

// archiveStem returns a file's name without its archive suffix, or "" if it has none.
func archiveStem(name string) string {
	name = path.Base(name)
	for _, suffix := range []string{".zip", ".tar.gz", ".tgz", ".tar", ".mcpb", ".dxt", ".skill"} {
		if n := len(name) - len(suffix); n > 0 && strings.EqualFold(name[n:], suffix) {
			return name[:n]
		}
	}
	return ""
}
