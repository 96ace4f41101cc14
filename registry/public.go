package registry

import (
	"context"
	"slices"

	"github.com/extlock/extlock"
)

// Public reports whether a package would be fetched from its ecosystem's
// public registry and no other, so that its name is no secret. It makes no request.
func (c *Client) Public(ctx context.Context, pin extlock.Pin) bool {
	ref, err := Parse(pin.Source)
	switch {
	case err != nil || pin.URL != "":
		return false
	case pin.Type == extlock.SourceNPM:
		r, err := c.npmRegistry(ctx, ref)
		return err == nil && r.public
	case pin.Type == extlock.SourcePyPI:
		indexes, err := c.pythonIndexes(ctx)
		return err == nil && slices.Equal(indexes, []string{publicIndex})
	}
	return false
}
