package registry

import (
	"context"
	"strings"

	"github.com/extlock/extlock"
)

// Exposure says how far a package's name may be known, and so whether it may be
// sent to a service such as an advisory database.
type Exposure int

// The exposures, in rising order.
const (
	// Private is a package whose scope or reference has a registry of its own.
	Private Exposure = iota
	// Mirrored comes from a registry that stands in for the public one, and
	// may hold private packages too.
	Mirrored
	// Public comes from its ecosystem's public registry.
	Public
)

// Exposure goes by where the package would be fetched from, and is [Private]
// for anything but an npm or PyPI package. It makes no request.
func (c *Client) Exposure(ctx context.Context, pin extlock.Pin) Exposure {
	ref, err := Parse(pin.Source)
	switch {
	case err != nil || pin.URL != "":
	case pin.Type == extlock.SourceNPM:
		r, err := c.npmRegistry(ctx, ref)
		scope, _, _ := strings.Cut(ref.name, "/")
		switch {
		case err != nil:
		case r.public:
			return Public
		case r.values[scope+":registry"] == "":
			return Mirrored
		}
	case pin.Type == extlock.SourcePyPI:
		switch indexes, err := c.pythonIndexes(ctx); {
		case err != nil:
		case len(indexes) == 1 && strings.TrimSuffix(indexes[0], "/") == publicIndex:
			return Public
		default:
			return Mirrored
		}
	}
	return Private
}

// NamedBy returns a reference as one that was found in another's files, such as
// a package's dependency. If that one is public, this one cannot lead to a private address.
func (c *Client) NamedBy(ctx context.Context, ref, parent Reference) (Reference, error) {
	switch parent.typ {
	case extlock.SourceNPM:
		r, err := c.npmRegistry(ctx, parent)
		if err != nil {
			return ref, err
		}
		ref.from = hostOf(r.base)
	case extlock.SourcePyPI:
		p, err := c.project(ctx, parent.name)
		if err != nil {
			return ref, err
		}
		ref.from = hostOf(p.index)
	default:
		host, _, _ := strings.Cut(parent.source, "/")
		if !strings.HasPrefix(parent.source, "file:") {
			ref.from = hostOf("//" + host)
		}
	}
	return ref, nil
}
