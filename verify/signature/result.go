package signature

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// A result is the outcome of one check. The zero result has nothing to report.
type result = extlock.Signature

// reason bounds a text that quotes what a signature's maker chose.
func reason(format string, args ...any) string {
	return fmt.Sprintf("%.600s", fmt.Sprintf(format, args...))
}

// maxSignatures bounds the work that one reply can cause. Real ones hold a few.
const maxSignatures = 100

func tooMany(n int) result {
	return malformed(fmt.Errorf("it holds %d signatures, and the limit is %d", n, maxSignatures))
}

func verified(signers ...extlock.Signer) result {
	return result{Status: extlock.Verified, Signers: signers}
}

func invalid(format string, args ...any) result {
	return result{Status: extlock.Invalid, Reason: reason(format, args...)}
}

func malformed(err error) result { return invalid("malformed: %v", err) }

func untrusted(format string, args ...any) result {
	return result{Status: extlock.Untrusted, Reason: reason(format, args...)}
}

func unchecked(format string, args ...any) result {
	return result{Status: extlock.Untrusted, Unchecked: true, Reason: "not checked: " + reason(format, args...)}
}

// about names the signature that a reason speaks of.
func about(name string, r result) result {
	if r.Reason != "" {
		r.Reason = name + ": " + r.Reason
	}
	return r
}

// both joins the two halves of one signature's check: who signed, and any fault
// in what they signed. A fault in either leaves no signer.
func both(who, what result) result {
	switch {
	case who.Status == extlock.Invalid:
		who.Differs = what.Differs
		return who
	case what.Status != "":
		return what
	case who.Status == extlock.Verified:
		who.Uncovered = what.Uncovered
	}
	return who
}

// combine joins the results of separate signatures.
func combine(results ...result) result {
	out := result{Status: extlock.Unsigned}
	worst := []extlock.SignatureStatus{extlock.Unsigned, extlock.Untrusted, extlock.Verified, extlock.Invalid}
	for _, r := range results {
		if slices.Index(worst, r.Status) > slices.Index(worst, out.Status) {
			out.Status = r.Status
		}
	}
	var reasons []string
	for _, r := range results {
		if out.Status == extlock.Invalid && r.Status != extlock.Invalid {
			continue
		}
		if r.Reason != "" && (r.Status == out.Status || r.Unchecked) && !slices.Contains(reasons, r.Reason) {
			reasons = append(reasons, r.Reason)
		}
		out.Signers = append(out.Signers, r.Signers...)
		out.Differs = append(out.Differs, r.Differs...)
		out.Uncovered = append(out.Uncovered, r.Uncovered...)
		out.Registry = out.Registry || r.Registry
		out.Unchecked = out.Unchecked || r.Unchecked
	}
	out.Reason = strings.Join(reasons, "; ")
	// Services list signatures in no fixed order, and a lock records the signers.
	slices.SortFunc(out.Signers, func(a, b extlock.Signer) int {
		return cmp.Or(cmp.Compare(a.String(), b.String()), cmp.Compare(a.Issuer, b.Issuer),
			cmp.Compare(a.Identity, b.Identity), cmp.Compare(a.Repository, b.Repository), cmp.Compare(a.Root, b.Root))
	})
	out.Signers = slices.Compact(out.Signers)
	return out
}
