package verify

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
)

// Adopted is the pattern that an allow list needs in order to admit skills and
// plugins of unknown origin.
const Adopted = "adopted"

// A Policy is the rules in force. The zero value is the default policy.
//
// A source pattern is matched against [extlock.Pin.Source] part by part between
// slashes, ignoring case, with "*" for any run of characters inside a part. It
// covers everything below what it matches: "github.com/acme/*" and
// "github.com/acme" both cover "github.com/acme/tools". It may go on into the
// pin's folder, end in "@VERSION", name the catalogue entry, or be spelled as a
// reference.
//
// A layer is one author of policy: the system, the user or the project. A list
// of lists has one list a layer, so that no layer can loosen another's.
type Policy struct {
	// FailOn is the lowest severity that blocks; high if empty. Medium and
	// above give at least review.
	FailOn extlock.Severity
	Strict bool // review blocks too
	// MinReleaseAge applies where [Evidence.Published] is known.
	MinReleaseAge time.Duration
	// AllowSources holds one list of patterns for each layer that set one. A
	// source has to match in every list.
	AllowSources     [][]string
	DenySources      []string
	DenyDigests      []string // fingerprints, commits, integrities, image digests
	DenyCapabilities []string // "*" matches any run of characters
	RequireSignature bool     // a verified one, by anyone, where no signer rule applies
	// BindsEditable applies the rules about sources and signatures to editable
	// extensions too, as when a higher layer than their own has such rules.
	BindsEditable bool
	RequireLock   bool // what is installed in a scope without a lock blocks
	// Signers holds the rules of each layer. Where a layer has rules for a
	// source, one of them has to be met.
	Signers [][]SignerRule
	// LockSigners is like Signers, for the signature of a lock. [Decide] does
	// not read it: give it to [DecideSigned].
	LockSigners [][]SignerRule
	Waivers     []Waiver
}

// A SignerRule says who has to have signed some sources. Every field that is
// set has to match. In Identity and Repository, "*" matches any run of
// characters, and the pattern is anchored at both ends.
type SignerRule struct {
	Sources                      []string
	Issuer, Identity, Repository string
	Key                          string   // as [extlock.Signer.Key]
	Roots                        []string // as [extlock.Signer.Root]
}

// A Waiver lets one rule's findings through, for one fingerprint, for a time.
type Waiver struct {
	Rule    string // any but the gate's own
	Digest  string // the fingerprint, or that of an [Attachment]
	Reason  string
	Expires time.Time // the first instant at which it no longer counts; zero for never
}

// matchSource reports whether a pattern, as [Policy] describes it, covers a pin.
func matchSource(pattern string, pin extlock.Pin) bool {
	names := []string{strings.TrimSuffix(pin.Source+"/"+pin.Path, "/"), pin.Source + "@" + pin.Version, pin.Source + "==" + pin.Version}
	if at := strings.LastIndex(pin.Via, "@"); at > 0 {
		names = append(names, pin.Via, pin.Via[:at])
	}
	want := segments(spelledAsSource(pattern))
	return slices.ContainsFunc(names, func(name string) bool {
		have := segments(strings.TrimSuffix(name, ".git"))
		return len(want) <= len(have) && slices.EqualFunc(want, have[:len(want)], glob)
	})
}

// spelledAsSource rewrites a pattern that is written as a reference, which
// would otherwise match nothing, and so deny nothing.
func spelledAsSource(pattern string) string {
	pattern = strings.TrimPrefix(pattern, "git+")
	for _, form := range [][2]string{{"github:", "github.com/"}, {"gitlab:", "gitlab.com/"}, {"ssh://git@", ""}, {"https://", ""}, {"http://", ""},
		{"www.github.com/", "github.com/"}, {"docker://", "oci://"}} {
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

// Covers reports whether the rule is about this source. A rule without
// sources is about all of them.
func (r SignerRule) Covers(pin extlock.Pin) bool {
	return len(r.Sources) == 0 || matchAny(r.Sources, pin)
}

func matchAny(patterns []string, pin extlock.Pin) bool {
	return slices.ContainsFunc(patterns, func(p string) bool {
		if pin.IsZero() || p == Adopted {
			return pin.IsZero() && (p == Adopted || p == "*")
		}
		return matchSource(p, pin)
	})
}

func (r SignerRule) accepts(s extlock.Signer) bool {
	named := r.Identity != "" || r.Repository != "" || r.Key != "" || len(r.Roots) > 0
	return named && (r.Issuer == "" || r.Issuer == s.Issuer) &&
		(r.Identity == "" || s.Identity != "" && glob(r.Identity, s.Identity)) &&
		(r.Repository == "" || s.Repository != "" && glob(strings.ToLower(r.Repository), strings.ToLower(s.Repository))) &&
		(r.Key == "" || r.Key == s.Key) &&
		(len(r.Roots) == 0 || slices.Contains(r.Roots, s.Root))
}

// String returns whom the rule asks for.
func (r SignerRule) String() string {
	var parts []string
	for _, p := range [][2]string{{"", r.Identity}, {"", r.Repository}, {"key ", r.Key}, {"root ", strings.Join(r.Roots, " or ")}, {"issued by ", r.Issuer}} {
		if p[1] != "" {
			parts = append(parts, p[0]+p[1])
		}
	}
	return strings.Join(parts, ", ")
}
