package host

import (
	"path/filepath"
	"strings"

	"github.com/extlock/extlock/internal/agent/apm"
	"github.com/extlock/extlock/internal/syntax/text"
)

// apmClaim reads the lock that apm keeps in the folder where it was run, or else its global one.
func (v *view) apmClaim(f *found) *Claim {
	base, file := f.src.work, filepath.Join(f.src.work, apm.LockFile)
	if base == "" {
		base, file = v.env.Home, filepath.Join(v.env.Home, apm.UserFolder, apm.LockFile)
	}
	byFolder, _ := once(v.apmClaims, file, func() (map[string]*Claim, error) { return v.readAPMClaims(base, file), nil })
	return byFolder[f.Path]
}

// readAPMClaims returns the origin of each folder that apm wrote. The lock only adds detail, so its faults do not matter.
func (v *view) readAPMClaims(base, file string) map[string]*Claim {
	data, err := text.ReadRaw(file, v.env.Limits)
	if err != nil {
		return nil
	}
	dependencies, _ := apm.ParseLock(data)
	claims := map[string]*Claim{}
	for _, d := range dependencies {
		if d.Commit == "" {
			continue
		}
		claim := &Claim{Installer: apm.Name, Reference: d.Reference(d.Follows()), Revision: d.Commit}
		for _, deployed := range d.Deployed {
			// Some versions list only a skill's folder, and some only its files.
			claims[filepath.Join(base, strings.TrimSuffix(deployed, "/SKILL.md"))] = claim
		}
	}
	return claims
}
