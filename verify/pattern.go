package verify

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// A sourcePattern is a pattern as [Policy] describes it, taken apart.
type sourcePattern struct {
	// places are its spellings as a source, in segments. Any one may match.
	places [][]string
	// revision is the commit, digest or git ref that it is narrowed to, if any.
	revision string
	// base is set for a rooted pattern, which is compared with absolute paths.
	base *Base
}

func parsePattern(text string, base Base) sourcePattern {
	var p sourcePattern
	text, p.revision = cutRevision(text)
	text = spelledAsSource(text)
	if isRooted(text) {
		p.places, p.base = [][]string{base.rootedSegments(text)}, &base
		return p
	}
	spellings := []string{text}
	// Docker reads a name with no registry as one of Docker Hub's.
	if image, ok := strings.CutPrefix(text, "oci://"); ok {
		host, _, _ := strings.Cut(image, "/")
		if name, onHub := strings.CutPrefix(image, "docker.io/"); onHub || host != "localhost" && !strings.ContainsAny(host, ".:") {
			spellings = append(spellings, "oci://docker.io/"+name, "oci://docker.io/library/"+name)
		}
	}
	for _, spelling := range spellings {
		p.places = append(p.places, segments(spelling))
	}
	return p
}

// cutRevision takes "#REF", "@COMMIT" or "@sha256:DIGEST" off a pattern. A folder may follow a ref.
func cutRevision(pattern string) (rest, revision string) {
	if source, ref, found := strings.Cut(pattern, "#"); found && !isLocal(pattern) {
		ref, folder, _ := strings.Cut(ref, "//")
		return strings.TrimSuffix(source+"/"+folder, "/"), ref
	}
	at := strings.LastIndex(pattern, "@")
	if last := pattern[at+1:]; at > 0 && (strings.HasPrefix(last, "sha256:") || isCommit(last) && !isPackage(pattern)) {
		return pattern[:at], last
	}
	return pattern, ""
}

func isPackage(pattern string) bool {
	return strings.HasPrefix(pattern, "npm:") || strings.HasPrefix(pattern, "pypi:")
}

// isCommit reports whether s is a commit, or as much of one as git prints.
func isCommit(s string) bool { return len(s) >= 7 && strings.Trim(s, "0123456789abcdefABCDEF") == "" }

// covers reports whether the pattern matches a pin, or something above it.
func (p sourcePattern) covers(pin extlock.Pin) bool {
	switch {
	case p.revision == "":
	case isCommit(p.revision): // never a branch's name, which anyone could choose to match
		if !strings.HasPrefix(pin.Revision, strings.ToLower(p.revision)) {
			return false
		}
	case p.revision != pin.Revision && !glob(p.revision, pin.Version):
		return false
	}
	pin.Source = p.spelling(pin.Source)
	names := []string{pin.Source + "/" + pin.Path}
	for _, release := range []string{"@" + pin.Version, "==" + pin.Version} {
		names = append(names, pin.Source+release+"/"+pin.Path)
	}
	if pin.Type == extlock.SourceGit && pin.Path != "" { // OWNER/REPOSITORY@SKILL
		names = append(names, pin.Source+"@"+path.Base(pin.Path))
	}
	if at := strings.LastIndex(pin.Via, "@"); at > 0 {
		names = append(names, pin.Via, pin.Via[:at])
	}
	for _, name := range names {
		have := segments(strings.TrimSuffix(strings.TrimSuffix(name, "/"), ".git"))
		for _, want := range p.places {
			if len(want) <= len(have) && slices.EqualFunc(want, have[:len(want)], glob) {
				return true
			}
		}
	}
	return false
}

// spelling returns a source in the form that the pattern is compared with.
func (p sourcePattern) spelling(source string) string {
	if p.base == nil {
		return source
	}
	return p.base.absolute(source)
}

// mayCover reports whether the pattern covers any folder or release of a source.
func (p sourcePattern) mayCover(source string) bool {
	have := segments(p.spelling(source))
	return slices.ContainsFunc(p.places, func(want []string) bool {
		want = slices.Clone(want[:min(len(want), len(have))])
		last, name := want[len(want)-1], have[len(want)-1]
		if strings.HasPrefix(last, name+"@") || strings.HasPrefix(last, name+"==") {
			want[len(want)-1] = name
		}
		return slices.EqualFunc(want, have[:len(want)], glob)
	})
}

// CheckPattern says why a source pattern cannot match what it seems to name.
// Such a pattern would deny nothing, so a policy should not be made with it.
func CheckPattern(pattern string) error {
	text, _ := cutRevision(pattern)
	text = spelledAsSource(text)
	parts := segments(text)
	name, release, _ := strings.Cut(text[strings.LastIndex(text, "/")+1:], "@")
	_, afterColon, hasColon := strings.Cut(name, ":")
	switch {
	case strings.TrimSpace(pattern) == "":
		return errors.New("it is empty")
	case slices.Contains(parts[:len(parts)-1], "**") && parts[len(parts)-1] != "*":
		return errors.New("* stands for text within one part, and a pattern covers all that is below it, so there is no **")
	case strings.ContainsAny(pattern[:1], "$%"):
		return errors.New(`variables are not expanded; for your home folder write "~", as in "~/share"`)
	case isLocal(text) || isRooted(text):
		return checkFolder(text)
	case strings.ContainsAny(text, "^<>|") || strings.Contains(text, "@~") || strings.Contains(text, "~=") || strings.Contains(text, "!="):
		return errors.New(`it holds a range, and a pattern takes one version or a start of some, as in "npm:left-pad@1.*"`)
	case strings.ContainsAny(text, "?[]{}\\, \t") && !strings.Contains(text, "[::"):
		return errors.New("only * is special in a pattern, and each source needs a pattern of its own")
	case strings.HasPrefix(text, "oci://") && hasColon && (len(parts) > 2 || strings.Trim(afterColon, ":*0123456789") != ""):
		return errors.New("it names a tag, which can move; name the repository, or end it in @sha256:DIGEST")
	case isPackage(text) && name != "npm:" && release != "" &&
		(!strings.ContainsAny(release[:1], "0123456789*") || strings.HasSuffix(release, ".x")):
		return errors.New(`it names a tag or a range, and a pattern takes one version or a start of some, as in "npm:left-pad@1.*"`)
	case len(parts) > 4 && parts[0] == "github.com" &&
		(parts[3] == "tree" || parts[3] == "blob" || parts[3] == "commit"), slices.Contains(parts, "-"):
		return errors.New(`it is the address of a web page; write the repository and the folder, as in "github.com/acme/tools/skills/pdf"`)
	}
	return nil
}

// spelledAsSource rewrites a pattern that is written as a reference, which
// would otherwise match nothing, and so deny nothing.
func spelledAsSource(pattern string) string {
	pattern = strings.TrimPrefix(strings.ToLower(pattern), "git+")
	if isLocal(pattern) {
		pattern = strings.ReplaceAll(pattern, `\`, "/")
	}
	for _, form := range [][2]string{{"github:", "github.com/"}, {"gitlab:", "gitlab.com/"},
		{"ssh://git@", ""}, {"ssh://", ""}, {"https://", ""}, {"http://", ""},
		{"www.github.com/", "github.com/"}, {"docker://", "oci://"}, {"oci://index.docker.io", "oci://docker.io"}} {
		if rest, ok := strings.CutPrefix(pattern, form[0]); ok {
			pattern = form[1] + rest
		}
	}
	if rest, ok := strings.CutPrefix(pattern, "clawhub:"); ok && strings.Contains(rest, "/") {
		pattern = "clawhub:@" + strings.TrimPrefix(rest, "@")
	}
	if rest, ok := strings.CutPrefix(pattern, "pypi:"); ok { // where "-", "_" and "." are one
		end := strings.IndexAny(rest+"/", "=@/")
		pattern = "pypi:" + strings.NewReplacer("_", "-", ".", "-").Replace(rest[:end]) + rest[end:]
	}
	if rest, ok := strings.CutPrefix(pattern, "git@"); ok {
		pattern = strings.Replace(rest, ":", "/", 1)
	}
	if owner, _, ok := strings.Cut(pattern, "/"); ok && owner != "" && owner != "localhost" && !strings.ContainsAny(owner, ".:*~") {
		pattern = "github.com/" + pattern
	}
	return strings.Replace(strings.TrimSuffix(pattern, ".git"), ".git/", "/", 1)
}

// segments cleans s first, so that "acme/../evil" is not below "acme".
func segments(s string) []string {
	parts := strings.Split(path.Clean(strings.ToLower(s)), "/")
	// A folder must not pass for the host that it is named after.
	if strings.HasPrefix(s, "./") && parts[0] != "." && parts[0] != ".." {
		return append([]string{"."}, parts...)
	}
	return parts
}

// glob matches the whole of s against a pattern in which only "*" is special.
func glob(pattern, s string) bool {
	parts := strings.Split(pattern, "*")
	s, ok := strings.CutPrefix(s, parts[0])
	if !ok || len(parts) == 1 {
		return ok && s == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, s, ok = strings.Cut(s, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(s, parts[len(parts)-1])
}
