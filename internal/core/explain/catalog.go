package explain

import (
	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/verify"
)

func (a *adviser) forUnapproved(line report.Extension) {
	if len(a.Scope.ApprovedFrom()) == 0 {
		a.add("See the rules in force", "policy")
		return
	}
	edited := a.Entry != nil && (a.Purpose.Has(decide.Accept) || line.Lock == extlock.Drifted && a.told.Question == verify.Installed)
	a.addStep(report.Step{Why: "Ask your reviewers to run", Command: a.ApprovalRequest(edited, a.told.Grants)}, true)
	if a.told.Question == verify.Installed && a.Granting == nil {
		a.add("Once they have published", "catalog sync")
		a.toApprovedRelease()
	}
}

func (a *adviser) forRevoked() {
	if a.Entry != nil {
		anyRelease := extlock.Pin{Type: a.Entry.Pin.Type, Source: a.Entry.Pin.Source, Path: a.Entry.Pin.Path}
		if !a.Sourced() || !decide.Revoked(a.Scope, anyRelease) {
			a.toApprovedRelease()
		}
		a.add("Take it away", "remove", a.Selector())
	} else if a.told.Question == verify.Installed {
		a.setAside()
	}
}

func (a *adviser) toApprovedRelease() {
	if a.Entry != nil && (a.Sourced() || len(a.Code()) > 0) && a.Scope.Mode.Command != "update" {
		a.add("Move to another release", "update", a.Selector())
	}
}

// Vouched reports whether a catalogue's approval stands in for a person's yes.
// It does not for a server's new tools, which the reviewers have not read.
func (r *Row) Vouched() bool {
	result := r.Judge()
	newTools := r.Diff != nil && len(r.Diff.Tools.Added) > 0
	return result.Approval != nil && result.Approval.Trusted && result.Allowed() && !r.Absent && !newTools
}

// ApprovedGrants returns the sandbox that goes with the extension's approval, or nil.
func (r *Row) ApprovedGrants() *extlock.Grants {
	if approval := r.Judge().Approval; approval != nil {
		return approval.Grants
	}
	return nil
}

func approvalOf(a *verify.Approval) *report.Approval {
	if a == nil {
		return nil
	}
	return &report.Approval{Catalog: a.Catalog, By: a.By, Time: a.Time, Note: a.Note}
}
