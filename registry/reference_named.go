package registry

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	pep440 "github.com/aquasecurity/go-pep440-version"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/ocirepo"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/syntax/pkgname"
)

func parseNPM(s string) (Reference, error) {
	s, sub, _ := strings.Cut(s, "//")
	pkg, version := pkgname.CutVersion(s)
	scope, base, scoped := strings.Cut(pkg, "/")
	valid := word(pkg, "._-~") && pkg[0] != '.'
	if scoped {
		valid = strings.HasPrefix(scope, "@") && word(scope[1:], "._-~") && word(base, "._-~")
	}
	if !valid || len(pkg) > 214 {
		return Reference{}, errors.New("it is not the name of an npm package")
	}
	version = strings.TrimSpace(version)
	if _, isRange := parseRange(version); !isRange && !word(version, "._-") {
		return Reference{}, errors.New(`what follows "@" is not a version, range or tag`)
	}
	folder, err := cleanFolder(sub)
	return Reference{typ: extlock.SourceNPM, source: "npm:" + pkg, name: pkg, version: version, path: folder}, err
}

// atRegistry ties an npm reference to a registry that a catalogue names. The
// same name there is another package, so it gets another source.
func (r Reference) atRegistry(address string) (Reference, error) {
	at, err := parseDownload(address)
	if err != nil || at.hasSecret() || strings.Contains(at.url, "?") {
		return Reference{}, errors.New("its npm registry is not a plain https address")
	}
	r.url, r.source = strings.TrimRight(at.url, "/")+"/", "npm:"+at.source+"#"+r.name
	return r, nil
}

func parsePyPI(s string) (Reference, error) {
	s, sub, _ := strings.Cut(s, "//")
	pkg, version := s, ""
	if i := strings.IndexAny(s, "=<>!~@ "); i >= 0 {
		pkg, version = s[:i], strings.ReplaceAll(s[i:], " ", "")
	}
	var extras string
	if i := strings.Index(pkg, "["); i >= 0 && strings.HasSuffix(pkg, "]") && word(pkg[i+1:len(pkg)-1], "._-,") {
		pkg, extras = pkg[:i], pkg[i:]
	}
	if !word(pkg, "._-") || pkgname.Python(pkg) == "" {
		return Reference{}, errors.New("it is not the name of a Python package")
	}
	if exact, ok := strings.CutPrefix(version, "@"); ok {
		version = "==" + exact
		if exact == "latest" {
			version = ""
		}
	}
	if version != "" {
		if _, err := pep440.NewSpecifiers(version); err != nil || !word(version, "=<>!~.,*+_-") {
			return Reference{}, errors.New("its version is not a PEP 440 specifier such as ==1.2")
		}
	}
	pkg = pkgname.Python(pkg)
	folder, err := cleanFolder(sub)
	return Reference{typ: extlock.SourcePyPI, source: "pypi:" + pkg, name: pkg, extras: extras, version: version, path: folder}, err
}

func parseOCI(s string) (Reference, error) {
	s, sub, _ := strings.Cut(s, "//")
	s, digest, pinned := strings.Cut(s, "@")
	if pinned && !isDigest(digest) {
		return Reference{}, errors.New(`what follows "@" is not a sha256 digest; credentials belong in "docker login"`)
	}
	host, repo, slash := strings.Cut(s, "/")
	if !slash || !strings.ContainsAny(host, ".:") && !strings.EqualFold(host, "localhost") {
		host, repo = "docker.io", s
	}
	u, _, err := parseURL("https://" + host)
	if err != nil || u.Path+u.RawQuery+u.Fragment != "" {
		return Reference{}, errors.New("its registry's name is not valid")
	}
	repo, tag, tagged := strings.Cut(repo, ":")
	host = u.Host
	if ocirepo.IsDockerHub(host) {
		host = "docker.io"
		if !strings.Contains(repo, "/") {
			repo = "library/" + repo
		}
	}
	clean, _ := cleanFolder(repo)
	parsed, err := name.NewRepository(host + "/" + repo)
	if err != nil || clean != repo || parsed.RepositoryStr() != repo || tagged && !word(tag, "._-") {
		return Reference{}, errors.New("it is not of the form oci://registry/repository[:tag][@sha256:...], in lower case")
	}
	folder, err := cleanFolder(sub)
	return Reference{typ: extlock.SourceOCI, source: "oci://" + host + "/" + repo,
		name: host + "/" + repo, version: tag, digest: digest, path: folder}, err
}

func parseMCP(s string) (Reference, error) {
	s, form, _ := strings.Cut(s, "#")
	server, version := pkgname.CutVersion(s)
	space, base, _ := strings.Cut(server, "/")
	if !word(space, ".-") || !word(base, "._-") || version != "" && !isMCPVersion(version) {
		return Reference{}, errors.New("it is not of the form mcp:namespace/server[@version]")
	}
	switch form {
	case "", "npm", "pypi", "oci", "mcpb", "remote":
	default:
		return Reference{}, errors.New(`what follows "#" must be npm, pypi, oci, mcpb or remote`)
	}
	if version == "latest" {
		version = ""
	}
	return Reference{typ: extlock.SourceMCP, source: "mcp:" + server, name: server, version: version, form: form}, nil
}

func parseClawHub(s string) (Reference, error) {
	slug, version := pkgname.CutVersion(s)
	ref := Reference{typ: extlock.SourceClawHub, name: strings.ToLower(slug), version: version}
	owner, slug, qualified := strings.Cut(ref.name, "/")
	if qualified {
		ref.owner, ref.name = strings.TrimPrefix(owner, "@"), slug
	}
	if !word(ref.name, "._-") || qualified && !word(ref.owner, "._-") || version != "" && !word(version, "._-+") {
		return Reference{}, errors.New("it is not of the form clawhub:[@owner/]slug[@version]")
	}
	if qualified {
		ref.source = "clawhub:@" + ref.owner + "/" + ref.name
	}
	return ref, nil
}

func parseHub(typ extlock.SourceType, id string) (Reference, error) {
	for part := range strings.SplitSeq(id, "/") {
		if !word(part, "._-") {
			return Reference{}, fmt.Errorf("it is not of the form %s:name; that hub has no versions", typ)
		}
	}
	return Reference{typ: typ, source: string(typ) + ":" + id, name: id}, nil
}

func parseWellKnown(s string) (Reference, error) {
	u, hidden, err := parseURL("https://" + strings.TrimPrefix(s, "https://"))
	if err != nil {
		return Reference{}, err
	}
	clean, _ := cleanFolder(u.Path)
	i := strings.LastIndex(clean, "/")
	base, skill := clean[:i+1], clean[i+1:]
	if hidden != nil || u.RawQuery+u.Fragment != "" || !word(skill, "._-") || !word(clean, "._-/~") {
		return Reference{}, errors.New("it is not of the form well-known:host/name")
	}
	site := url.URL{Scheme: "https", Host: u.Host, Path: "/" + base}
	if web.Loopback(u.Hostname()) {
		site.Scheme = "http"
	}
	return Reference{typ: extlock.SourceWellKnown, source: "well-known:" + u.Host + "/" + clean, name: skill, market: site.String()}, nil
}

func parsePlugin(s string) (Reference, error) {
	plugin, market, _ := strings.Cut(s, "@")
	if !word(plugin, "._-") || market == "" {
		return Reference{}, errors.New("it is not of the form plugin:name@marketplace")
	}
	ref := Reference{typ: Marketplace, name: plugin, market: market}
	if !word(market, "._-") || isLocal(market) {
		inner, err := parse(market)
		if err == nil && inner.typ == Marketplace {
			err = errors.New("a plugin is not a marketplace")
		}
		if err != nil {
			return Reference{}, err
		}
		ref.market, ref.catalog = inner.text, &inner
	}
	ref.text = "plugin:" + plugin + "@" + ref.market
	return ref, nil
}
