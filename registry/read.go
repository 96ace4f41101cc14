package registry

import (
	"encoding/json"
	"fmt"
	"io/fs"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
)

// readText reads a manifest out of a source.
func (c *Client) readText(t *tree.Tree, name string) ([]byte, error) {
	in, err := t.Stat(name)
	if err != nil {
		return nil, err
	}
	if limit := c.opts.Limits.ReplyBytes; in.Size() > limit {
		return nil, &extlock.Refusal{Rule: extlock.RuleLimit, Path: name,
			Reason: fmt.Sprintf("is larger than the limit of %s (limits.reply_bytes)", tree.Size(limit))}
	}
	data, err := fs.ReadFile(t, name)
	return text.Decode(data), err
}

func (c *Client) readJSON(t *tree.Tree, name string, v any) error {
	data, err := c.readText(t, name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s is not valid: %w", name, err)
	}
	return nil
}

// scalar returns a JSON string, number or boolean as text, and "" for the rest.
func scalar(raw json.RawMessage) string {
	var s string
	if json.Unmarshal(raw, &s) == nil || len(raw) == 0 || raw[0] == '[' || raw[0] == '{' {
		return s
	}
	return string(raw)
}
