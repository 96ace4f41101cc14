package extension

import (
	"cmp"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/lockfile"
)

// ApprovalRequest returns the command with which a reviewer approves these very bytes.
// Edited says that they are a copy on disk which differs from its entry. Grants may be nil.
func (e *Extension) ApprovalRequest(edited bool, grants *extlock.Grants) string {
	setup := e.Decl.Setup()
	if e.Offer != nil {
		setup = e.Offer.Setup
	}
	// What its host installs has another form than what add would make of the same reference.
	hostsOwn := e.IsEnabled() || e.Listing != nil || e.Table.Holds(lockfile.DefinitionPath) && !e.IsDefined()
	var words []string
	switch {
	case edited:
		words = []string{e.Selector(), "--edited"}
	case e.Pin.IsZero() || e.Reference == "" || hostsOwn || e.Entry != nil && e.Decl == nil:
		words, setup.Args = []string{e.Selector()}, nil
	default:
		words = append(e.exactReference(), "--kind", string(e.Key.Kind))
		for _, variable := range setup.Env {
			words = append(words, "--env", variable)
		}
	}
	if digest := e.lockedFingerprint(edited); digest != "" {
		words = append(words, "--digest", digest)
	}
	if grants != nil {
		words = append(append(words, "--sandbox"), GrantFlags(*grants)...)
	}
	words = append(words, "--in", "CATALOG")
	if len(setup.Args) > 0 && !edited {
		words = append(append(words, "--"), setup.Args...)
	}
	return report.CommandLine("catalog approve", words...)
}

// GrantFlags spells grants as a command takes them.
func GrantFlags(grants extlock.Grants) (words []string) {
	for _, line := range grants.Lines() {
		kind, subject, _ := strings.Cut(line, " ")
		words = append(words, "--"+kind, subject)
	}
	return words
}

// lockedFingerprint is the entry's for a copy that differs from it only in ways that the lock tolerates.
func (e *Extension) lockedFingerprint(edited bool) string {
	if e.Entry != nil && !edited && !e.Edited() && e.HasChange(extlock.LineEndings) {
		return e.Entry.Fingerprint()
	}
	return e.Fingerprint
}

// exactReference names the pin's release, if its source has a way to.
func (e *Extension) exactReference() []string {
	pin, folder := e.Pin, ""
	if pin.Path != "" {
		folder = "//" + pin.Path
	}
	switch {
	case pin.Via != "":
		return []string{pin.Via}
	case pin.Type == extlock.SourceGit:
		address := cmp.Or(pin.URL, "https://"+pin.Source+".git")
		if strings.Contains(address, "://") {
			address = "git+" + address
		}
		return []string{address + folder + "#" + pin.Revision}
	case pin.Type == extlock.SourceNPM && pin.URL == "", pin.Type == extlock.SourceClawHub:
		return []string{pin.Source + "@" + pin.Version + folder}
	case pin.Type == extlock.SourcePyPI && !strings.Contains(e.Reference, "["):
		return []string{pin.Source + "==" + pin.Version + folder}
	case pin.Type == extlock.SourceOCI:
		return []string{pin.Source + "@" + pin.Revision + folder}
	case e.Skill != "":
		return []string{e.Reference, "--skill", e.Skill}
	}
	return []string{e.Reference}
}
