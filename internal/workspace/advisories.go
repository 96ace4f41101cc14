package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/source/advisory"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// future stands for the version of a package that floats: only an advisory
// with no upper end matches it.
const future = "999999.0.0"

// lookUpAdvisories looks npm and PyPI releases up in OSV. Launches are the commands that
// fetch them, any of which may name a registry of its own. Locked says that
// they are the subject's locked code.
func (w *Workspace) lookUpAdvisories(ctx context.Context, u *subject, pins []extlock.Pin, locked bool, launches ...cmdline.Launch) {
	cfg := u.scope.cfg
	if cfg.Advisories == config.AdvisoriesOff {
		return
	}
	// An archive is told nothing. A service that the user chose may hear what a mirror holds.
	local, least := len(cfg.OSVArchives) > 0, registry.Public
	if cfg.Services.OSV != "" {
		least = registry.Mirrored
	}
	own := slices.ContainsFunc(launches, func(l cmdline.Launch) bool { return l.Registry != "" })
	var asked, private []advisory.Package
	for _, pin := range pins {
		name, ok := strings.CutPrefix(pin.Source, string(pin.Type)+":")
		known := func(o extlock.Pin) bool { return o.Source == pin.Source && o.Version != "" }
		switch p := (advisory.Package{Type: pin.Type, Name: name, Version: cmp.Or(pin.Version, future)}); {
		case !ok || pin.Version == "" && slices.ContainsFunc(pins, known) || pin.Type != extlock.SourceNPM && pin.Type != extlock.SourcePyPI:
		case local || w.offline() || !own && w.client(u.scope).Exposure(ctx, pin) >= least:
			asked = append(asked, p)
		default:
			private = append(private, p)
		}
	}
	if len(private) > 0 {
		u.unadvised(fmt.Errorf("%s may be private, so OSV was not asked; set osv_archives to check without asking", some(private)))
	}
	if len(asked) == 0 {
		return
	}
	if !local && w.offline() {
		u.unadvised(errors.New("extlock is offline, and osv_archives is not set"))
		return
	}
	found, err := advisory.Lookup(ctx, advisory.Options{
		URL: cfg.Services.OSV, Archives: cfg.OSVArchives, Client: w.httpClient(), Limits: cfg.Limits,
		Wait: w.advisoryWait(cfg.Advisories == config.AdvisoriesRequire), Silence: &w.network.osv,
	}, asked)
	for _, p := range asked {
		for _, f := range found[p] {
			f.Message = strings.ReplaceAll(f.Message, future, "*")
			if locked && string(p.Type)+":"+p.Name != u.ev.Pin.Source {
				u.inCode = append(u.inCode, f)
			} else {
				u.ev.Findings = append(u.ev.Findings, f)
			}
		}
		if p.Version == future && err == nil {
			u.unadvised(fmt.Errorf("%s floats, so only those that no release has fixed were looked for", p.Name))
		}
	}
	if err != nil {
		u.unadvised(err)
	}
}

// advisoryWait is how long OSV may take over an answer. A command that can go
// on without one waits less than for a source, unless the user has set a time-out.
func (w *Workspace) advisoryWait(required bool) time.Duration {
	const usual, short = 30 * time.Second, 10 * time.Second
	timeout := w.user.cfg.Timeout
	if required || timeout != usual || w.opts.Env.Get("EXTLOCK_TIMEOUT") != "" {
		return timeout
	}
	return short
}

func some(packages []advisory.Package) string {
	if len(packages) == 1 {
		return packages[0].Name
	}
	return fmt.Sprintf("%s and %d more", packages[0].Name, len(packages)-1)
}

func (u *subject) unadvised(why error) {
	if u.scope.cfg.Advisories == config.AdvisoriesRequire {
		u.fail(errors.New("advisories are required, and were not checked: " + why.Error()))
	} else {
		u.raise(verify.RuleNote, "advisories were not checked: %v", why)
	}
}

// lookUpInstalled looks up the releases that an installed extension is or runs.
func (w *Workspace) lookUpInstalled(ctx context.Context, u *subject) {
	pins, launches := append([]extlock.Pin{u.ev.Pin}, u.ev.Runs...), slices.Clone(u.server.Launches)
	for _, part := range u.parts {
		if part.Definition != nil {
			facts := server.Describe(*part.Definition, nil, server.Loose)
			pins, launches = append(pins, facts.Runs...), append(launches, facts.Launches...)
		}
	}
	w.lookUpAdvisories(ctx, u, pins, u.hasCode(), launches...)
}
