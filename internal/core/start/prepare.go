package start

import (
	"context"

	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/server/deps"
)

// Prepare builds the tree that a server will next start from. Unlike [Tree] it
// leaves the server's data where it is, since the old release may still be running.
func Prepare(ctx context.Context, ext *extension.Extension) error {
	return deps.Prepare(ctx, treeOptions(ext), ext.Self().Code.Packages)
}
