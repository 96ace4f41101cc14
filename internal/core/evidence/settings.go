package evidence

import (
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/tree"
)

// settingFiles returns a setting's value in the canonical form of a definition. It starts nothing, so that is all.
func (d draft) settingFiles() (*tree.Tree, error) {
	var value extension.Server
	canonical, err := readDefinition(d.Scope, &value, *d.Definition, definition.Loose)
	self := d.self()
	self.Shown, self.Secrets = value.Shown, value.Secrets
	for i, f := range d.Findings {
		if f.Rule == host.RuleRiskySetting {
			d.Findings[i].Excerpt = value.Shown
		}
	}
	return tree.New([]tree.Entry{canonical}), err
}

// dropApproved keeps quiet about a setting that is just as a person locked it,
// as a check that scans nothing does about any other finding.
func (d draft) dropApproved() {
	if d.IsSetting() && d.Entry != nil && !d.Scanned && len(d.Changes) == 0 {
		d.Findings = slices.DeleteFunc(d.Findings, func(f extlock.Finding) bool { return f.Rule == host.RuleRiskySetting })
	}
}

// explainSetting says what a new entry's setting does. Installed is the setting in its place, or nil.
func (d draft) explainSetting(installed *extension.Ref) {
	if installed != nil && installed.Definition != nil {
		d.Findings = append(d.Findings, installed.Findings...)
		return
	}
	d.Findings = append(d.Findings, extlock.Finding{
		Rule: host.RuleRiskySetting, Severity: extlock.Medium, Message: "is approved by the lock, and is not in its file",
	})
}
