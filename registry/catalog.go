package registry

import (
	"context"
	"fmt"

	"github.com/extlock/extlock"
)

// follow resolves what a catalogue's entry, named via, points to.
func (c *Client) follow(ctx context.Context, ref Reference, via string) (*Artifact, error) {
	a, err := c.resolve(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("its source %s: %w", ref.source, err)
	}
	a.Pin.Via = via
	return a, nil
}

// confirmListed reports whether an entry that points to ref today could have
// given pin on an earlier day. Catalogues keep no past, so any release of the
// same source will do; of a repository, any commit up to the one listed.
func (c *Client) confirmListed(ctx context.Context, ref Reference, pin extlock.Pin) error {
	pin.Via = ""
	if ref.typ != extlock.SourceGit {
		ref.version = ""
		if ref.typ == extlock.SourceOCI {
			ref.digest = ""
		}
	}
	if ref.typ != extlock.SourceGit || !isCommit(ref.version) {
		return c.source(ref.typ).confirm(ctx, ref, pin)
	}
	if err := sameSource(ref, pin); err != nil || pin.Revision == ref.version {
		return err
	}
	r, err := c.remote(ctx, ref)
	if err == nil {
		err = r.confirmHistory(ctx, target{}, ref.version)
	}
	if err != nil {
		return err
	}
	return r.confirmHistory(ctx, target{ref: ref.version}, pin.Revision)
}
