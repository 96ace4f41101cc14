package command

import (
	"context"
	"path/filepath"

	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/syntax/cmdline"
)

// Claude Code installs a plugin's packages only as it fetches the plugin itself. So it leaves those of a pinned one as they were.

// planPackages finds whether a release needs other packages than the running copy, and who is to install them.
func (p placement) planPackages() {
	for _, name := range []string{"package-lock.json", "npm-shrinkwrap.json", "bun.lock", "bun.lockb"} {
		next, has := p.Table.Lookup(name)
		old, _ := p.occupant.Table.Lookup(name)
		if !has || next == old || !p.occupant.ClaudeCache {
			continue
		}
		// A plugin's own .npmrc could have npm send the user's variables to any host.
		forNPM := filepath.Ext(name) == ".json"
		if forNPM && p.Scope.Mode.Command == "update" && !p.Table.Holds(".npmrc") && mayFetchAnyPackage(p.Scope) {
			p.PackagesIn = p.occupant.Hold.Dir
		} else {
			leavePackages(p.Row, p.occupant.Hold.Dir, forNPM)
		}
		return
	}
}

// mayFetchAnyPackage reports whether nothing limits where packages come from. A plugin's own do not go through the gate.
func mayFetchAnyPackage(s *scope.Scope) bool {
	policy := s.Config.Policy
	return !s.Offline && s.Mirror() == nil && len(policy.AllowSources)+len(policy.DenySources)+len(s.Catalogs) == 0
}

func leavePackages(row *explain.Row, dir string, forNPM bool) {
	command := "npm ci --ignore-scripts --prefix "
	if !forNPM {
		command = "bun install --frozen-lockfile --ignore-scripts --cwd "
	}
	row.Note("needs other packages than before, and its host does not install them for a pinned plugin")
	row.Next = append(row.Next, report.Step{Why: "Install them", Command: command + report.ShellWord(dir)})
}

// installPackages does that for the plugins whose new files have been written.
func installPackages(ctx context.Context, rows []*explain.Row) {
	for _, row := range rows {
		if row.PackagesIn == "" || row.Scope.DryRun || !row.Allowed() {
			continue
		}
		if err := deps.InstallFromLock(ctx, row.DepsOptions(cmdline.Launch{}), row.PackagesIn); err != nil {
			row.Note("%v", err)
			leavePackages(row, row.PackagesIn, true)
		} else {
			row.Note("has the packages of its new npm lock, installed without their scripts")
		}
	}
}
