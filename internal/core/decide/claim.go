package decide

import (
	"github.com/extlock/extlock"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// claimFindings applies deny_sources to where another installer says that an extension came from.
// Nobody checked that claim, so it can be denied, and cannot meet allow_sources.
func (c Case) claimFindings() []extlock.Finding {
	policy := c.Scope.Config.Policy
	if c.Claim == nil || len(policy.DenySources) == 0 || !c.Pin.IsZero() || c.Editable || c.Purpose.question() == verify.Content {
		return nil
	}
	reference, err := registry.Parse(c.Claim.Reference)
	if err != nil {
		return nil
	}
	var findings []extlock.Finding
	for _, j := range verify.DecideSource(reference.Source(), verify.Policy{DenySources: policy.DenySources, Base: policy.Base}).Findings {
		j.Message += ", by the record of " + c.Claim.Installer
		findings = append(findings, j.Finding)
	}
	return findings
}
