package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/source/advisory"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/registry"
)

// anyVersion stands for the version of a package that floats. Only an advisory with no upper end matches it.
const anyVersion = "999999.0.0"

// WithAdvisories returns an installed extension with the advisories of the releases that it is or runs.
func WithAdvisories(ctx context.Context, ext *extension.Extension) *extension.Extension {
	d := extend(ext)
	pins := []extlock.Pin{d.Pin}
	var launches []cmdline.Launch
	for _, server := range d.Servers {
		pins = slices.Concat(pins, definition.Pins(server.Code), server.Runs)
		launches = append(launches, server.Launches...)
	}
	d.lookUpAdvisories(ctx, pins, len(d.Code()) > 0, launches)
	return d.Extension
}

// lookUpAdvisories looks npm and PyPI releases up in OSV. Locked says that they
// are the draft's locked code. Launches are the commands that fetch them.
func (d draft) lookUpAdvisories(ctx context.Context, pins []extlock.Pin, locked bool, launches []cmdline.Launch) {
	s := d.Scope
	if s.Config.Advisories == config.AdvisoriesOff {
		return
	}
	asked, private := d.packagesToAsk(ctx, pins, launches)
	if len(private) > 0 {
		names := private[0].Name
		if len(private) > 1 {
			names += fmt.Sprintf(" and %d more", len(private)-1)
		}
		d.unadvised(names + " may be private, so OSV was not asked; set osv_archives to check without asking")
	}
	if len(asked) == 0 {
		return
	}
	if s.Offline && len(s.Config.OSVArchives) == 0 {
		d.unadvised("extlock is offline, and osv_archives is not set")
		return
	}
	found, err := advisory.Lookup(ctx, s.AdvisoryOptions(), asked)
	for _, p := range asked {
		for _, f := range found[p] {
			f.Message = strings.ReplaceAll(f.Message, anyVersion, "*")
			if locked && string(p.Type)+":"+p.Name != d.Pin.Source {
				d.InPackages = append(d.InPackages, f)
			} else {
				d.Findings = append(d.Findings, f)
			}
		}
		if p.Version == anyVersion && err == nil {
			d.unadvised(p.Name + " floats, so only those that no release has fixed were looked for")
		}
	}
	if err != nil {
		d.unadvised(err.Error())
	}
}

// packagesToAsk sets apart the packages whose names must not be sent to the service.
func (d draft) packagesToAsk(ctx context.Context, pins []extlock.Pin, launches []cmdline.Launch) (asked, private []advisory.Package) {
	s := d.Scope
	nothingIsSent := s.Offline || len(s.Config.OSVArchives) > 0
	ownRegistry := slices.ContainsFunc(launches, func(l cmdline.Launch) bool { return l.Registry != "" })
	least := registry.Public
	if s.Config.Services.OSV != "" { // a service that the user chose may hear what a mirror holds
		least = registry.Mirrored
	}
	for _, pin := range pins {
		name, named := strings.CutPrefix(pin.Source, string(pin.Type)+":")
		if !named || pin.Type != extlock.SourceNPM && pin.Type != extlock.SourcePyPI {
			continue
		}
		resolvesIt := func(other extlock.Pin) bool { return other.Source == pin.Source && other.Version != "" }
		if pin.Version == "" && slices.ContainsFunc(pins, resolvesIt) {
			continue
		}
		p := advisory.Package{Type: pin.Type, Name: name, Version: cmp.Or(pin.Version, anyVersion)}
		if nothingIsSent || !ownRegistry && s.Client().Exposure(ctx, pin) >= least {
			asked = append(asked, p)
		} else {
			private = append(private, p)
		}
	}
	return asked, private
}

func (d draft) unadvised(why string) {
	if d.Scope.Config.Advisories == config.AdvisoriesRequire {
		d.fail(errors.New("advisories are required, and were not checked: " + why))
	} else {
		d.note("advisories were not checked: %s", why)
	}
}
