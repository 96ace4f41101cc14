package command

import (
	"context"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/start"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/tree"
)

func pinPlugins(ctx context.Context, change *stage.Change, rows []*explain.Row) error {
	for _, row := range rows {
		ready := readyToHold(row)
		if row.Holdable() && row.Allowed() {
			buildTrees(ctx, row)
		}
		if !ready || !row.Allowed() {
			continue
		}
		if !row.Scope.DryRun {
			evidence.Cache(row.Case) // so that install --restore has it, even with no source
		}
		release := host.Release{Version: versionFor(row.Ref, row.Tree)}
		if release.Version == "" && row.ClaudeCache && row.Claim != nil { // its marketplace may name a later one by now
			release.Version = row.Claim.Version
		}
		if err := change.Hold(ctx, row.Extension, row.Extension, release); err != nil {
			return err
		}
		row.Action = report.Pinned
	}
	return nil
}

// versionFor returns the version that a plugin's host reads in its files. They may hold other hosts' manifests too.
func versionFor(plugin extension.Ref, files *tree.Tree) string {
	return manifest.Version(files.Filter(func(e tree.Entry) bool { return !plugin.ClaudeCache || e.Path == manifest.ClaudeManifest }))
}

// buildTrees builds the locked tree of each of a plugin's servers, since a host gives a first start little time.
func buildTrees(ctx context.Context, row *explain.Row) {
	if row.Scope.Offline || row.Scope.DryRun || !row.Hold.CanGate {
		return
	}
	for _, server := range row.LockedServers() {
		if len(server.Self().Code.Packages) > 0 {
			_, err := start.Tree(ctx, server)
			row.Fail(err)
		}
	}
}

// readyToHold reports whether a plugin's files are in hand to be held, and otherwise says why not.
func readyToHold(row *explain.Row) bool {
	explainPluginServers(row)
	switch {
	case row.Hold == nil:
		explainUnheld(row)
		return false
	case row.Hold.On || !row.Allowed():
		return false
	case row.Entry == nil || row.Edited():
		row.Note("may differ from the lock, as extlock.toml allows, so there is nothing to pin it to")
		return false
	}
	row.Extension, row.Purpose = evidence.WithFiles(row.Extension), decide.Load|decide.Hold
	return row.Allowed()
}

// explainUnheld says why a plugin that its host installed cannot be pinned.
func explainUnheld(row *explain.Row) {
	switch {
	case row.Installable():
	case row.NotFetched():
		row.Note("is not installed on this machine yet; pin it once its host has fetched it")
	case row.Claim != nil && row.Claim.Installer == hook.Copilot:
		row.Note("cannot be pinned, since Copilot CLI has no way to hold one plugin; an update shows as drift")
	case row.Claim != nil:
		row.Note("cannot be pinned, since its marketplace is not one that its host fetches from git or an address; " +
			"a change shows as drift")
	}
}

// unpinPlugins gives plugins back to their hosts. With all, it also lets go of those that have been uninstalled.
func unpinPlugins(ctx context.Context, change *stage.Change, rows []*explain.Row, all bool) error {
	var plugins []*extension.Extension
	for _, row := range rows {
		if row.Hold == nil || !row.Hold.Begun || row.Absent {
			leave(row, "")
			continue
		}
		plugin := evidence.WithFiles(row.Extension)
		if plugin.Tree == nil || len(plugin.Errors) > 0 {
			row.Extension = plugin
			continue
		}
		plugins = append(plugins, plugin)
		leave(row, report.Unpinned)
	}
	if len(plugins) == 0 && !all {
		return nil
	}
	return change.GiveBack(ctx, plugins)
}

// hold stages a release in place of the copy that a plugin's host loads.
func (p placement) hold(ctx context.Context, change *stage.Change) error {
	release := host.Release{Version: versionFor(p.occupant.Ref, p.Tree), Listing: p.Listing}
	if p.Pin.Type == extlock.SourceGit {
		release.Commit = p.Pin.Revision
	}
	if !p.occupant.Hold.On {
		p.Note("is pinned now, or its host would replace it again; to hand it back: %s", p.Scope.Command("pin --undo", p.Selector()))
	}
	p.StaysPinned = true
	p.planPackages()
	buildTrees(ctx, p.Row)
	return change.Hold(ctx, p.Extension, p.occupant, release)
}

// explainPluginServers says what to do about servers whose entries are a plugin's own bytes.
func explainPluginServers(row *explain.Row) {
	for _, server := range row.Servers {
		fetched, ok := server.Launch()
		switch {
		case !ok:
			continue
		case row.Holdable() && row.Hold.CanGate && !server.Unpinnable:
			explainGatedServer(row, server)
			continue
		}
		reference := fetched.Packages[0].Reference()
		if i := slices.IndexFunc(server.Code.Packages, func(p extlock.Package) bool { return p.Top }); i >= 0 {
			reference = server.Code.Packages[i].String()
		}
		row.Note("its server %s still floats: pinning it would change the plugin's bytes", server.Name)
		const why = "Switch the plugin's own off in its host, add yours, and pin that"
		if row.Allowed() {
			row.Next = append(row.Next, row.Scope.Step(why, "add", reference, "--kind", "mcp", "--name", server.Name))
		}
	}
}

// explainGatedServer says what is still needed for a plugin's server to start from its locked code.
func explainGatedServer(row *explain.Row, server extension.Server) {
	switch {
	case !row.Allowed():
	case server.Code.IsZero():
		row.Suggest("Lock what its servers run", "lock")
	case !row.Hold.Gated:
		row.Suggest("Have its servers start from their locked code", "hook install")
	}
}
