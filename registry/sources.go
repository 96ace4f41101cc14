package registry

import "github.com/extlock/extlock"

// state is what a client keeps between calls.
type state struct {
	memo memo
}

func (c *Client) setUp() {}

// Close frees what the client holds. Its artifacts cannot be read afterwards.
func (c *Client) Close() error { return nil }

func (c *Client) source(t extlock.SourceType) source {
	if t == extlock.SourceLocal {
		return localSource{c}
	}
	return nil
}

func (c *Client) restoreInline(*Artifact) {}
