package verify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// NoSigner is the name by which a person approves the loss of a signature.
const NoSigner = "none"

// signature applies the rules about who made an extension.
func (j *judge) signature() {
	sig := extlock.Signature{Status: extlock.Unsigned}
	switch {
	case j.Signature != nil:
		sig = *j.Signature
	case j.Record == nil || len(j.Errors) > 0 && j.Question != Installed:
		return
	case len(j.Record.Signers) > 0:
		sig = extlock.Signature{Status: extlock.Verified, Signers: j.Record.Signers}
	}
	if !j.sound(sig) || j.Question == Content {
		return
	}
	// A signature that could not be fetched is not a missing one, and the verdict is incomplete already.
	if len(sig.Signers) == 0 && len(j.Errors) > 0 && j.Question != Installed {
		return
	}
	if j.Record != nil && j.Question != Installed {
		j.continuity(sig.Signers)
	}
	if j.Pin.IsZero() && j.Main.IsZero() && !j.needsOrigin() {
		return
	}
	if !j.required(j.policy.Signers, sig) && j.policy.RequireSignature && len(sig.Signers) == 0 {
		j.raise(RuleSignerRequired, "", "%s, and policy requires a signature", lacks(sig))
	}
}

// sound reports whether the signature's signers, or their absence, are known.
func (j *judge) sound(sig extlock.Signature) bool {
	switch {
	case sig.Status == extlock.Invalid:
		for _, c := range sig.Differs {
			j.raise(RuleSignatureInvalid, c.Path, "%s", describe(c, string(c.Type)+" since it was signed"))
		}
		j.raise(RuleSignatureInvalid, "", "%s", sig.Reason)
		return false
	case sig.Unchecked:
		j.raise(RuleUnchecked, "", "%s", sig.Reason)
		return false
	case sig.Status == extlock.Untrusted:
		j.raise(RuleSignatureUntrusted, "", "%s", sig.Reason)
	}
	for _, path := range sig.Uncovered {
		j.raise(RuleUnsignedFile, path, "is not covered by the signature")
	}
	return true
}

// required applies signer rules, and reports whether any covered the source.
func (j *judge) required(layers [][]SignerRule, sig extlock.Signature) (covered bool) {
	for _, layer := range layers {
		var wanted []string
		met := false
		for _, rule := range layer {
			if rule.Covers(cmp.Or(j.Pin, j.Main)) {
				wanted = append(wanted, rule.String())
				met = met || slices.ContainsFunc(sig.Signers, rule.accepts)
			}
		}
		covered = covered || len(wanted) > 0
		switch {
		case len(wanted) == 0 || met:
		case len(sig.Signers) == 0:
			j.raise(RuleSignerRequired, "", "%s, and has to be signed by %s", lacks(sig), strings.Join(wanted, " or by "))
		default:
			j.raise(RuleWrongSigner, "", "has the wrong signer: %s, where %s is required", names(sig.Signers), strings.Join(wanted, " or "))
		}
	}
	return covered
}

// continuity refuses a change of signer that nobody approved by name.
func (j *judge) continuity(now []extlock.Signer) {
	was := j.Record.Signers
	for _, s := range now {
		same := func(old extlock.Signer) bool {
			return old.String() == s.String() && old.Issuer == s.Issuer && old.Root == s.Root && old.Repository == s.Repository
		}
		if slices.ContainsFunc(was, same) || slices.Contains(j.ApprovedSigners, s.String()) {
			return
		}
	}
	switch {
	case len(was) == 0:
		gone := j.Record.HadSignature && j.Signature != nil && j.Signature.Status == extlock.Unsigned
		if gone && !slices.Contains(j.ApprovedSigners, NoSigner) {
			j.raise(RuleSignerChanged, "", "came with a signature, and has none now")
		}
	case len(now) > 0:
		j.raise(RuleSignerChanged, "", "has another signer: it was %s, and is now %s", names(was), names(now))
	case !slices.Contains(j.ApprovedSigners, NoSigner):
		j.raise(RuleSignerChanged, "", "was signed by %s, and has no verified signature now", names(was))
	}
}

func lacks(sig extlock.Signature) string {
	if sig.Status == extlock.Untrusted {
		return "has no trusted signature"
	}
	return "is unsigned"
}

func names(signers []extlock.Signer) string {
	list := make([]string, len(signers))
	for i, s := range signers {
		list[i] = s.String()
		if s.Issuer != "" {
			list[i] += " (" + s.Issuer + ")"
		}
	}
	return strings.Join(list, " and ")
}
