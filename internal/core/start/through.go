package start

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/pkgname"
)

// directCommand returns the command that starts a launch's program in a tree.
// The tree may have other top packages too, which are those of its relays.
func directCommand(ctx context.Context, ext *extension.Extension, l cmdline.Launch, treeDir string) ([]string, error) {
	packages := slices.Clone(ext.Self().Code.Packages)
	for i, p := range packages {
		asked := func(want cmdline.Package) bool { return pkgname.Python(want.Name) == pkgname.Python(p.Name) }
		if ext.Self().Passage != nil && p.Type == extlock.SourceNPM && !slices.ContainsFunc(l.Packages, asked) {
			packages[i].Top = false
		}
	}
	return deps.Command(ctx, ext.DepsOptions(l), treeDir, packages, l.Bin)
}

// behindRelays puts a command behind the relays that its entry has.
func behindRelays(ctx context.Context, ext *extension.Extension, hops []definition.Hop, argv []string, treeDir string) ([]string, error) {
	for _, hop := range slices.Backward(hops) {
		choosesNode := slices.Contains([]string{"mise", "fnm", "volta", "asdf"}, hop.Launch.Launcher)
		if choosesNode && strings.TrimSuffix(filepath.Base(argv[0]), ".exe") == "node" {
			argv = append([]string{"node"}, argv[1:]...)
		}
		args, err := hop.Around(argv)
		relay := []string{hop.Program}
		if err == nil && len(hop.Launch.Packages) > 0 {
			relay, err = directCommand(ctx, ext, hop.Launch, treeDir)
		}
		if err != nil {
			return nil, err
		}
		argv = slices.Concat(relay, args)
	}
	return argv, nil
}
