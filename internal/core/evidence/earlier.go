package evidence

import (
	"context"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/syntax/cmdline"
)

// EarlierFindings returns what is found in an extension's earlier edition, when that is scanned as the extension was.
func EarlierFindings(ctx context.Context, ext *extension.Extension, old Edition) []extlock.Finding {
	d := extend(ext)
	d.Findings, d.InPackages = nil, nil
	launchOf := func(name string) (launch cmdline.Launch) {
		for _, server := range ext.Servers {
			if server.Own || slices.ContainsFunc(server.Code.Packages, func(p extlock.Package) bool { return p.Top && p.Name == name }) {
				launch, _ = server.Launch()
			}
		}
		return launch
	}
	if old.Files != nil {
		d.scan(ctx, old.Files)
	}
	for _, release := range old.Releases {
		d.scanPackage(ctx, launchOf(release.Name), release.Package, release.Files)
	}
	return slices.Concat(d.Findings, d.InPackages)
}
