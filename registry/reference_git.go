package registry

import (
	"errors"
	"net/url"
	"path"
	"strings"

	"github.com/extlock/extlock"
)

// parseShorthand reads owner/repo[/sub/dir][@x][#ref]. On GitLab, where groups
// nest, the folder follows "//".
func parseShorthand(host, s string) (Reference, error) {
	s, version, hasRef := strings.Cut(s, "#")
	var at string
	if i := strings.Index(s, "@"); i > 0 && s[i-1] != '/' {
		s, at = s[:i], s[i+1:]
		if at == "" || at[0] == '-' {
			return Reference{}, errors.New(`"@" needs a ref or a skill's name after it`)
		}
	}
	repo, sub, _ := strings.Cut(s, "//")
	parts := strings.Split(strings.TrimSuffix(repo, "/"), "/")
	if host == gitHub && len(parts) > 2 {
		parts, sub = parts[:2], strings.Join(parts[2:], "/")+"/"+sub
	}
	ref, err := gitReference(&url.URL{Scheme: "https", Host: host}, strings.Join(parts, "/"))
	if err != nil {
		return ref, err
	}
	if hasRef {
		ref.skill = at
	} else {
		ref.at = at
	}
	return ref.inRepository(sub, version, hasRef)
}

func parseGitURL(s string) (Reference, error) {
	u, hidden, err := parseURL(s)
	if err != nil {
		return Reference{}, err
	}
	text := u.String()
	repo, sub, _ := strings.Cut(u.Path, "//")
	ref, err := gitReference(&url.URL{Scheme: strings.TrimPrefix(u.Scheme, "git+"), User: u.User, Host: u.Host}, repo)
	if err != nil {
		return ref, err
	}
	ref.text, ref.secret = text, hidden
	version := u.Fragment
	if version == "readme" && strings.HasPrefix(u.Scheme, "http") && isForge(u.Host) {
		version = "" // the anchor on a repository's front page
	}
	return ref.inRepository(sub, version, version != "")
}

// parseSCP reads user@host:path[//sub/dir][#ref].
func parseSCP(s string) (Reference, error) {
	s, version, hasRef := strings.Cut(s, "#")
	user, rest, _ := strings.Cut(s, "@")
	host, rest, _ := strings.Cut(rest, ":")
	repo, sub, _ := strings.Cut(rest, "//")
	host, err := canonicalHost(host)
	if err != nil || !word(user, "._-") {
		return Reference{}, errors.New("its user or host name is not valid")
	}
	ref, err := gitReference(&url.URL{Scheme: "ssh", Host: host}, repo)
	if err != nil {
		return ref, err
	}
	// Unlike an ssh:// path, this one is relative to the user's home.
	ref.url = user + "@" + host + ":" + path.Clean(repo)
	return ref.inRepository(sub, version, hasRef)
}

// gitReference names the repository at a path of the server in u.
func gitReference(u *url.URL, repo string) (Reference, error) {
	repo, err := cleanFolder(repo)
	if err != nil {
		return Reference{}, err
	}
	host := u.Host
	if u.Scheme == "ssh" { // the port differs from the web's, and the repository does not
		host, _ = canonicalHost(u.Hostname())
		if host == "ssh."+gitHub || host == "altssh."+gitLab {
			_, host, _ = strings.Cut(host, ".")
		}
	}
	name := repo
	for len(name) > 4 && strings.EqualFold(name[len(name)-4:], ".git") {
		name = strings.TrimSuffix(name[:len(name)-4], "/")
	}
	parts := strings.Split(name, "/")
	for _, part := range parts {
		if part == "" || part == "." || part == ".." || part[0] == '-' || u.Scheme != "file" && !word(part, "._-~+@ ") {
			return Reference{}, errors.New("it does not name a repository")
		}
	}
	if host == gitHub && len(parts) != 2 || host == gitLab && len(parts) < 2 {
		return Reference{}, errors.New("a repository there is named owner/repo")
	}
	ref := Reference{typ: extlock.SourceGit, name: path.Base(name), source: sourceName(host, name)}
	u.Path = "/" + repo
	switch {
	case u.Scheme == "file":
		ref.source = "file:///" + name
	case u.Scheme == "https" && isForge(host):
		u.Path = "/" + name + ".git" // in the case typed, by which insteadOf rules match
	}
	ref.url = u.String()
	return ref, nil
}

func (r Reference) inRepository(sub, version string, hasRef bool) (Reference, error) {
	if hasRef && !validRef(version) {
		return Reference{}, errors.New(`what follows "#" is not the name of a branch, tag or commit`)
	}
	folder, err := cleanFolder(sub)
	r.path, r.version = manifestFolder(folder), version
	return r, err
}

func validRef(s string) bool {
	return s != "" && s[0] != '-' && s[0] != '/' && !strings.ContainsAny(s, " ~^:?*[\\") &&
		!strings.Contains(s, "..") && !strings.Contains(s, "@{") && printable(s)
}

// gitSpelling makes a reference of an address as git takes it.
func gitSpelling(address string) string {
	if strings.Contains(address, "://") && !strings.HasPrefix(address, "git+") {
		return "git+" + address
	}
	return address
}
