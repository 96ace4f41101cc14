package workspace

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/advisory"
	"github.com/extlock/extlock/internal/config"
	"github.com/extlock/extlock/verify"
)

// advise looks npm and PyPI releases up in OSV. Unless they are public, their
// names go only to a service or archive that the user chose.
func (w *Workspace) advise(ctx context.Context, u *subject, public bool, pins ...extlock.Pin) {
	cfg := u.scope.cfg
	var packages []advisory.Package
	for _, pin := range pins {
		if name, ok := strings.CutPrefix(pin.Source, string(pin.Type)+":"); ok && pin.Version != "" &&
			(pin.Type == extlock.SourceNPM || pin.Type == extlock.SourcePyPI) {
			packages = append(packages, advisory.Package{Type: pin.Type, Name: name, Version: pin.Version})
		}
	}
	if len(packages) == 0 || cfg.Advisories == config.AdvisoriesOff {
		return
	}
	var found map[advisory.Package][]extlock.Finding
	var err error
	switch {
	case len(cfg.OSVArchives) == 0 && w.offline():
		err = errors.New("extlock is offline, and osv_archives is not set")
	case len(cfg.OSVArchives) == 0 && cfg.Services.OSV == "" && !public:
		err = errors.New("a name from a private registry is not sent to OSV; set osv_archives or services.osv")
	default:
		found, err = advisory.Lookup(ctx, advisory.Options{URL: cfg.Services.OSV, Archives: cfg.OSVArchives, Client: w.httpClient(), Limits: cfg.Limits}, packages)
	}
	for _, p := range packages {
		u.ev.Findings = append(u.ev.Findings, found[p]...)
		delete(found, p)
	}
	switch {
	case err == nil:
	case cfg.Advisories == config.AdvisoriesRequire:
		u.fail(fmt.Errorf("advisories are required, and were not checked: %v", err)) //nolint:errorlint // a limit on OSV's reply is no refusal of the extension
	default:
		u.raise(verify.RuleNote, "advisories were not checked: %v", err)
	}
}

// adviseInstalled looks up the releases that an installed extension is or runs.
func (w *Workspace) adviseInstalled(ctx context.Context, u *subject) {
	var public, private []extlock.Pin
	for _, pin := range append([]extlock.Pin{u.ev.Pin}, u.ev.Runs...) {
		if w.client(u.scope).Public(ctx, pin) {
			public = append(public, pin)
		} else {
			private = append(private, pin)
		}
	}
	w.advise(ctx, u, true, public...)
	w.advise(ctx, u, false, private...)
}
