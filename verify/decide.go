package verify

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
)

// Decide judges one extension at the time now, by which waivers expire and
// releases age. It changes neither argument, and is safe for concurrent use.
func Decide(e Evidence, p Policy, now time.Time) Decision {
	j := judge{Evidence: e, policy: p, now: now}
	j.errors()
	if j.Kind == extlock.Settings && j.Absent && j.Record != nil { // without it the host is stricter
		j.raise(RuleNote, "", "is no longer set, and the lock still approves it")
		j.Record = nil // what was found in it has gone with it
		j.content()
		return j.decision(extlock.Missing)
	}
	state := j.lockState()
	j.source()
	j.catalogs()
	j.signature()
	j.content()
	j.absent()
	return j.decision(state)
}

func (j *judge) decision(state extlock.LockState) Decision {
	d := Decision{Verdict: extlock.Pass, Lock: state, Findings: j.out, Approval: j.approval}
	for i := range d.Findings {
		f := &d.Findings[i]
		if j.policy.Strict && f.Verdict == extlock.Review {
			f.Verdict = extlock.Block
		}
		d.Verdict = d.Verdict.Worst(f.Verdict)
	}
	slices.SortStableFunc(d.Findings, func(a, b Judgement) int {
		return cmp.Or(b.Verdict.Compare(a.Verdict), a.Compare(b.Finding))
	})
	d.Findings = slices.Compact(d.Findings)
	return d
}

type judge struct {
	Evidence
	policy Policy
	now    time.Time
	out    []Judgement

	approval *Approval
}

// raise records one of the gate's own findings. Their weight is fixed: neither
// a threshold nor a waiver moves it.
func (j *judge) raise(rule, path, format string, args ...any) {
	r := lookup(rule)
	j.out = append(j.out, Judgement{Verdict: r.verdict, Finding: NewFinding(rule, path, fmt.Sprintf(format, args...))})
}

func (j *judge) errors() {
	for _, err := range j.Errors {
		refusal, ok := errors.AsType[*extlock.Refusal](err)
		if !ok {
			j.raise(RuleUnchecked, "", "%v", err)
			continue
		}
		message := strings.TrimPrefix(err.Error(), refusal.Path+": ")
		j.out = append(j.out, Judgement{Verdict: extlock.Block, Finding: extlock.Finding{
			Rule: refusal.Rule, Severity: extlock.High, Path: refusal.Path, Message: message,
		}})
	}
}

// content weighs findings and capabilities.
func (j *judge) content() {
	capabilities, fingerprint := j.Capabilities, j.Fingerprint
	// A copy that differs only in ways that the lock tolerates keeps its waivers.
	if j.Record != nil && j.Question == Installed && !slices.ContainsFunc(j.Changes, IsDrift) {
		fingerprint = j.Record.Fingerprint
	}
	for _, f := range j.Findings {
		j.out = append(j.out, j.weigh(f, fingerprint))
	}
	for _, a := range j.Attachments {
		for _, f := range a.Findings {
			j.weighIn(a, f)
		}
	}
	if j.Record != nil && !j.Scanned && !j.Editable && j.Question != Replacement {
		capabilities = j.Record.Capabilities
		for _, f := range j.Record.Waived {
			j.reweigh(f, fingerprint)
		}
	}
	if j.Record != nil && j.Scanned && j.Question == Installed && (j.Kind == extlock.MCP || len(j.Attachments) > 0) {
		capabilities = slices.Concat(capabilities, j.Record.Capabilities) // the scan did not reach its packages
	}
	j.recorded(fingerprint)
	for _, c := range capabilities {
		j.capability(c)
	}
}

func (j *judge) capability(c extlock.Capability) {
	class, subject, _ := strings.Cut(strings.ToLower(string(c)), ":")
	for _, pattern := range j.policy.DenyCapabilities {
		if glob(strings.ToLower(pattern), class+":"+subject) {
			j.raise(RuleDeniedCapability, "", "can do %s, which policy denies (%s)", c, pattern)
			return
		}
	}
	// A scan lists so many subjects of a class, and "*" stands for the rest.
	for _, pattern := range j.policy.DenyCapabilities {
		if denied, _, _ := strings.Cut(strings.ToLower(pattern), ":"); subject == "*" && class != "tool" && glob(denied, class) {
			j.raise(RuleUnchecked, "", "has more %s capabilities than are listed, so %s could not be ruled out", class, pattern)
			return
		}
	}
}

// recorded holds what was found at locking to the policy of today. It reports
// only what now blocks, since the rest was seen when the record was approved.
func (j *judge) recorded(fingerprint string) {
	all := j.Attachments
	// A scan of a server's entry does not reach the package that it was made from.
	rescanned := j.Scanned && j.Kind != extlock.MCP
	if j.Record != nil && !rescanned && !j.Editable && j.Question != Replacement {
		all = append([]Attachment{{Digest: fingerprint, Recorded: j.Record.Findings}}, all...)
	}
	for _, a := range all {
		for _, f := range a.Recorded {
			said := slices.ContainsFunc(j.out, func(o Judgement) bool {
				return o.Rule == f.Rule && o.Severity == f.Severity && cmp.Or(o.Digest, fingerprint) == a.Digest
			})
			if said || !j.blocks(f.Severity) {
				continue
			}
			f.Message = "was found when it was locked"
			if a.Digest == fingerprint {
				j.out = append(j.out, j.weigh(f, fingerprint))
			} else {
				j.weighIn(a, f)
			}
		}
	}
}

func (j *judge) blocks(s extlock.Severity) bool {
	return s.Compare(cmp.Or(j.policy.FailOn, extlock.High)) >= 0 || !s.Valid()
}

// reweigh asks whether a finding that was waived at locking still is, where no
// scan has found it again.
func (j *judge) reweigh(f extlock.Finding, fingerprint string) {
	holds := func(findings []extlock.Finding) bool {
		return slices.ContainsFunc(findings, func(now extlock.Finding) bool { return now.Rule == f.Rule && now.Severity == f.Severity })
	}
	if holds(j.Findings) || slices.ContainsFunc(j.Attachments, func(a Attachment) bool { return holds(a.Findings) }) {
		return
	}
	f.Message = "needed a waiver when it was locked"
	// The record does not say where it was found, so the waivers have to.
	for _, a := range j.Attachments {
		if slices.ContainsFunc(j.policy.Waivers, func(w Waiver) bool { return w.Rule == f.Rule && w.Digest == a.Digest }) {
			j.weighIn(a, f)
			return
		}
	}
	j.out = append(j.out, j.weigh(f, fingerprint))
}

func (j *judge) weighIn(a Attachment, f extlock.Finding) {
	out := j.weigh(f, a.Digest)
	out.Digest = a.Digest
	j.out = append(j.out, out)
}

func (j *judge) weigh(f extlock.Finding, digest string) Judgement {
	out := Judgement{Finding: f, Verdict: extlock.Pass}
	if r := lookup(f.Rule); r.ID != "" {
		out.Verdict = r.verdict
		return out
	}
	switch {
	case j.blocks(f.Severity):
		out.Verdict = extlock.Block
	case f.Severity.Compare(extlock.Medium) >= 0:
		out.Verdict = extlock.Review
	default:
		return out
	}
	lapsed := ""
	for _, w := range j.policy.Waivers {
		switch {
		case w.Rule != f.Rule || w.Digest != digest || digest == "":
		case w.Expires.IsZero() || j.now.Before(w.Expires):
			out.Verdict, out.Waiver = extlock.Pass, cmp.Or(w.Reason, "no reason given")
			return out
		default:
			lapsed = fmt.Sprintf("; its waiver expired on %s", w.Expires.Add(-time.Second).Format(time.DateOnly))
		}
	}
	out.Message += lapsed
	out.Waivable = digest != "" && (out.Verdict == extlock.Block || j.policy.Strict)
	return out
}

// DecideSigned judges the signature of something that is not an extension, a
// lock or a release file, against the rules of each layer.
func DecideSigned(sig extlock.Signature, signers [][]SignerRule) Decision {
	var j judge
	if j.sound(sig) {
		j.required(signers, sig)
	}
	return j.decision(extlock.Unlocked)
}
