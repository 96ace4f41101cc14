package registry

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/extlock/extlock"
)

// Marketplace is the type of a plugin:name@marketplace reference. No pin has
// it: a plugin is pinned to the source that its entry names.
const Marketplace extlock.SourceType = "plugin"

// A Reference is a parsed request for an extension.
type Reference struct {
	text   string
	typ    extlock.SourceType
	source string

	name    string // a package, slug, plugin or local path
	owner   string // on ClawHub
	url     string // without credentials
	version string // a git ref, a range, a tag or a version
	digest  string // "sha256:" and hex
	path    string // a folder inside the source

	at     string // the x of owner/repo@x: a ref or a skill
	skill  string
	page   string // "ref/folder" from a web page's address, which only the repository can split
	extras string // of a Python package, in brackets
	form   string // which of a listed server's forms

	market  string     // a marketplace's name or spelling, or a well-known index's site
	catalog *Reference // the marketplace, when it is spelled out

	secret *secret // behind a pointer, so that printing a Reference cannot show it
	from   string  // the host of the catalogue that gave this reference
}

// A secret is what was taken out of a URL.
type secret struct {
	user  *url.Userinfo
	query string // the whole query, as typed
}

// String returns the reference as it was typed, without credentials.
func (r Reference) String() string { return r.text }

// Type returns the protocol that is asked first. A catalogue may lead to a pin
// of another type.
func (r Reference) Type() extlock.SourceType { return r.typ }

// Source returns the canonical name that [extlock.Pin.Source] will have, so
// that policy can refuse before any request. It is empty when only a catalogue
// can tell. For a local path, see [Client.Portable].
func (r Reference) Source() string {
	if r.typ == extlock.SourceMCP || r.typ == extlock.SourceClawHub && r.owner == "" {
		return ""
	}
	return r.source
}

func (r Reference) hasSecret() bool { return r.secret != nil }

// Parse reads a reference. It does no I/O. Its errors wrap [ErrReference].
func Parse(s string) (Reference, error) {
	ref, err := parse(s)
	if err != nil {
		return Reference{}, fmt.Errorf("%q is %w: %w", redact(s), ErrReference, err)
	}
	return ref, nil
}

// parse never quotes its input in an error, since that may hold a credential.
func parse(s string) (Reference, error) {
	ref, err := parseTrimmed(strings.TrimSpace(s))
	if err == nil && (ref.source != strings.TrimSpace(ref.source) || !printable(ref.source)) {
		return Reference{}, errors.New("its name ends in a space, or holds control characters")
	}
	return ref, err
}

func parseTrimmed(s string) (ref Reference, err error) {
	switch {
	case s == "":
		return ref, errors.New("it is empty")
	case len(s) > 4096:
		return ref, errors.New("it is longer than 4096 bytes")
	case !printable(s):
		return ref, errors.New("it holds control or invisible characters")
	case s[0] == '-':
		return ref, errors.New("it looks like an option")
	case isLocal(s):
		return parseLocal(s)
	}
	scheme, rest, found := strings.Cut(s, ":")
	if !found {
		scheme = ""
	}
	switch scheme = strings.ToLower(scheme); scheme {
	case "npm":
		ref, err = parseNPM(rest)
	case "pypi":
		ref, err = parsePyPI(rest)
	case "oci", "docker":
		ref, err = parseOCI(strings.TrimPrefix(rest, "//"))
	case "mcp":
		ref, err = parseMCP(rest)
	case "clawhub":
		ref, err = parseClawHub(rest)
	case "cowhub", "ravenhub":
		ref, err = parseHub(extlock.SourceType(scheme), rest)
	case "well-known":
		ref, err = parseWellKnown(rest)
	case "plugin":
		ref, err = parsePlugin(rest)
	case "github", "gitlab":
		ref, err = parseShorthand(scheme+".com", rest)
	case "http", "https":
		ref, err = parseWeb(s)
	case "git+https", "git+http", "git+ssh", "git+file", "ssh", "file":
		ref, err = parseGitURL(s)
	default:
		ref, err = parseBare(s)
	}
	if ref.text == "" {
		ref.text = s
	}
	return ref, err
}

// parseBare reads what has no known prefix.
func parseBare(s string) (Reference, error) {
	first, _, slash := strings.Cut(s, "/")
	switch host := strings.ToLower(first); {
	case strings.Contains(s, "://") || strings.Contains(first, "::"):
		return Reference{}, errors.New("its scheme is not supported; git needs https, ssh or file")
	case strings.Contains(first, "@") && strings.Contains(first, ":"):
		return parseSCP(s)
	case slash && (host == gitHub || host == gitLab):
		return parseWeb("https://" + s)
	case slash && s[0] == '@':
		return Reference{}, errors.New("put npm: or clawhub: in front of it")
	case slash && !strings.ContainsAny(first, ".:"):
		return parseShorthand(gitHub, s)
	}
	return Reference{},
		errors.New("write ./path, owner/repo, an https:// address, or a prefixed name such as npm:NAME, pypi:NAME or clawhub:NAME")
}

func printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) })
}

// word reports whether s is made of ASCII letters, digits and the extra
// characters, and cannot be taken for an option or a parent folder.
func word(s, extra string) bool {
	return s != "" && s[0] != '-' && s != "." && s != ".." && !strings.ContainsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(extra, r)
	})
}

func isHex(s string) bool { return s != "" && strings.Trim(s, "0123456789abcdef") == "" }

func isDigest(s string) bool {
	sum, ok := strings.CutPrefix(s, "sha256:")
	return ok && len(sum) == 64 && isHex(sum)
}

// cleanFolder returns a folder inside a source in the form of a pin's Path.
func cleanFolder(p string) (string, error) {
	if strings.Contains(p, `\`) || slices.Contains(strings.Split(p, "/"), "..") || !printable(p) {
		return "", errors.New(`a path in it holds "..", a backslash or a control character`)
	}
	return path.Clean("/" + p)[1:], nil
}

// redact removes whatever could be a credential from text that did not parse.
func redact(s string) string {
	if len(s) > 4096 {
		return "..."
	}
	start := 0
	if i := strings.Index(s, "://"); i >= 0 {
		start = i + len("://")
	} else if prefix, _, ok := strings.Cut(s, ":"); ok && slices.Contains([]string{
		"npm", "pypi", "oci", "mcp", "clawhub", "cowhub", "ravenhub", "plugin", "github", "gitlab", "well-known"}, prefix) {
		start = len(prefix) + 1
	}
	if at := strings.LastIndex(s, "@"); at > start && (strings.HasSuffix(s[:start], "//") || strings.Contains(s[start:at], ":")) {
		s = s[:start] + "***" + s[at:]
	}
	if before, _, ok := strings.Cut(s, "?"); ok {
		return before + "?***"
	}
	return s
}
