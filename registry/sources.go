package registry

import "github.com/extlock/extlock"

func (c *Client) source(t extlock.SourceType) source {
	switch t {
	case extlock.SourceLocal:
		return localSource{c}
	case extlock.SourceGit:
		return gitSource{c}
	case extlock.SourceURL:
		return urlSource{c}
	case extlock.SourceNPM:
		return npmSource{c}
	}
	return nil
}

func (c *Client) restoreInline(*Artifact) {}
