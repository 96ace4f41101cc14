// Package catalog keeps a team's approvals, revocations and policy: in the
// folder that reviewers edit, in the one file that is published, and in the
// copy that a subscriber has verified. It judges nothing: package verify does.
//
// The folder has a file for each decision, so that two pull requests seldom meet:
//
//	id                               the catalogue's name for itself
//	policy.toml                      rules, as in extlock.toml
//	approvals/SOURCE/RELEASE.toml    an [Approval]
//	approvals/SOURCE/RELEASE.lock    the lock entry that was reviewed
//	revocations/WHAT.toml            a [Revocation]
//	keys/N.json                      one key's handover to the next
//	extlock.catalog                  all of that, signed
//
// The published file is text. Its first line is a [Header], in JSON, which has
// the time, the policy, and the size and SHA-256 of the records. The second has
// the Sigstore bundle that signs the first, and the handovers. Each further line
// is a record: a key, a tab and JSON. They are in byte order, so that a lookup
// reads only a few.
//
//	approval FINGERPRINT    who approved it, with which tree, grants and waivers
//	release SOURCE          an approved fingerprint from that source
//	revoked KEY             a revocation of a digest or a package; with no key, of a source
//	tree DIGEST             the packages of a server
package catalog

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// FileName is that of the published file.
const FileName = "extlock.catalog"

// shortHash names something in a file's name.
func shortHash(parts ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// slug spells text as a file's name that every system takes.
func slug(s string) string {
	words := strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '.' })
	s = strings.Join(words, "-")
	return strings.Trim(s[max(0, len(s)-60):], ".-")
}
