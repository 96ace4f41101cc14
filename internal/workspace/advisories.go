package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/advisory"
	"github.com/extlock/extlock/internal/config"
	"github.com/extlock/extlock/internal/server"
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

// adviseAll looks up releases that may have come from any registry. They are
// all private unless they came from the configured one.
func (w *Workspace) adviseAll(ctx context.Context, u *subject, configured bool, pins []extlock.Pin) {
	if u.scope.cfg.Advisories == config.AdvisoriesOff {
		return
	}
	var public, private []extlock.Pin
	for _, pin := range pins {
		switch {
		case u.offered != nil && pin.Source == u.ev.Pin.Source && pin.Version == u.ev.Pin.Version: // looked up already
		case configured && w.client(u.scope).Public(ctx, pin):
			public = append(public, pin)
		default:
			private = append(private, pin)
		}
	}
	w.advise(ctx, u, true, public...)
	w.advise(ctx, u, false, private...)
}

// adviseInstalled looks up the releases that an installed extension is or runs.
func (w *Workspace) adviseInstalled(ctx context.Context, u *subject) {
	pins, configured := append([]extlock.Pin{u.ev.Pin}, u.ev.Runs...), true
	launches := slices.Clone(u.server.Launches)
	for _, part := range u.parts {
		if part.Definition != nil {
			facts := server.Describe(*part.Definition, nil, server.Loose)
			pins, launches = append(pins, facts.Runs...), append(launches, facts.Launches...)
		}
	}
	for _, l := range launches {
		configured = configured && l.Registry == ""
	}
	w.adviseAll(ctx, u, configured, pins)
}
