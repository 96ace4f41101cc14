package verify

import (
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
)

// Adopted is the pattern that an allow list needs in order to admit skills,
// plugins and programs of unknown origin.
const Adopted = "adopted"

// A Policy is the rules in force. The zero value is the default policy.
//
// A source pattern is matched against [extlock.Pin.Source] part by part between
// slashes, ignoring case, with "*" for any run of characters inside a part. It
// covers everything below what it matches: "github.com/acme/*" and
// "github.com/acme" both cover "github.com/acme/tools". It may go on into the
// pin's folder, end in "@VERSION", "#COMMIT" or "@sha256:DIGEST", name the
// catalogue entry, or be spelled as a reference. See also [CheckPattern].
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
	// RequireFullCoverage blocks an extension that has anything in [Evidence.Uncovered].
	RequireFullCoverage bool
	// RequireSandbox blocks an extension that has [Evidence.Unconfined].
	RequireSandbox bool
	// Signers holds the rules of each layer. Where a layer has rules for a
	// source, one of them has to be met.
	Signers [][]SignerRule
	// LockSigners is like Signers, for the signature of a lock. [Decide] does
	// not read it: give it to [DecideSigned].
	LockSigners [][]SignerRule
	Waivers     []Waiver
	Catalogs    []Catalog
	// RequireApproval blocks an extension that no catalogue approves. With
	// ApprovalBindsEditable, as when a higher layer requires it, that holds for an editable one too.
	RequireApproval, ApprovalBindsEditable bool
	// Base says where the local sources that AllowSources and DenySources meet are.
	Base Base
}

// WantsSignature reports whether any rule asks for a signature of a source. The
// zero pin stands for an extension of unknown origin.
func (p Policy) WantsSignature(pin extlock.Pin) bool {
	covers := func(rule SignerRule) bool { return rule.Covers(pin) }
	return p.RequireSignature || slices.ContainsFunc(slices.Concat(p.Signers...), covers)
}

// restrictsAdopted reports whether the rules about sources refuse an extension of unknown origin.
func (p Policy) restrictsAdopted() bool {
	admits := func(list []string) bool { return p.Base.matchAny(list, extlock.Pin{}) }
	return admits(p.DenySources) || slices.ContainsFunc(p.AllowSources, func(list []string) bool { return !admits(list) })
}

// A SignerRule says who has to have signed some sources. Every field that is
// set has to match. In Identity and Repository, "*" matches any run of
// characters, and the pattern is anchored at both ends.
type SignerRule struct {
	Sources                      []string
	Issuer, Identity, Repository string
	Key                          string   // as [extlock.Signer.Key]
	Roots                        []string // as [extlock.Signer.Root]
	Base                         Base     // as [Policy.Base], for Sources
}

// A Waiver lets one rule's findings through, for one fingerprint, for a time.
type Waiver struct {
	Rule    string // any but the gate's own
	Digest  string // the fingerprint, or that of an [Attachment]
	Reason  string
	Expires time.Time // the first instant at which it no longer counts; zero for never
}

// Covers reports whether the rule is about this source. A rule without
// sources is about all of them.
func (r SignerRule) Covers(pin extlock.Pin) bool {
	return len(r.Sources) == 0 || r.Base.matchAny(r.Sources, pin)
}

func (b Base) matchAny(patterns []string, pin extlock.Pin) bool {
	return slices.ContainsFunc(patterns, func(p string) bool {
		if p == Adopted {
			return pin.IsZero() || pin.Type == extlock.SourceProgram
		}
		if pin.IsZero() {
			return p == "*"
		}
		return parsePattern(p, b).covers(pin)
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
	for _, p := range [][2]string{
		{"", r.Identity}, {"", r.Repository}, {"key ", r.Key}, {"root ", strings.Join(r.Roots, " or ")}, {"issued by ", r.Issuer},
	} {
		if p[1] != "" {
			parts = append(parts, p[0]+p[1])
		}
	}
	return strings.Join(parts, ", ")
}
