package registry

import (
	"bytes"
	"encoding/json"
	"path"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

// definition fills in Raw, in the mcpServers shape that most hosts share.
func definition(d extlock.Definition) *extlock.Definition {
	entry := struct {
		Type    extlock.Transport `json:"type,omitempty"`
		Command string            `json:"command,omitempty"`
		Args    []string          `json:"args,omitempty"`
		Env     map[string]string `json:"env,omitempty"`
		URL     string            `json:"url,omitempty"`
		Headers map[string]string `json:"headers,omitempty"`
	}{d.Transport, d.Command, d.Args, d.Env, d.URL, d.Headers}
	if d.Command != "" {
		d.Transport, entry.Type = extlock.Stdio, ""
	}
	d.Raw = marshal(entry)
	return &d
}

func launch(command string, args ...string) *extlock.Definition {
	return definition(extlock.Definition{Command: command, Args: args})
}

// marshal encodes a value that cannot fail to encode.
func marshal(v any) json.RawMessage {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v)
	return bytes.TrimSpace(buf.Bytes())
}

// variable returns the reference to the environment variable for an input.
func variable(name string) string {
	name = strings.Map(func(r rune) rune {
		if word(string(r), "") {
			return r
		}
		return '_'
	}, strings.TrimLeft(name, "-"))
	if name == "" || name[0] <= '9' {
		name = "MCP_" + name
	}
	return "${" + strings.ToUpper(name) + "}"
}

// holdsBundles reports whether t has a skill or plugin of its own.
func holdsBundles(t *tree.Tree) bool {
	for _, e := range t.Entries() {
		dir, file := path.Split(e.Path)
		if !strings.Contains("/"+dir, "/node_modules/") &&
			(file == skillFile || file == "openclaw.plugin.json" ||
				file == "plugin.json" && (dir == "" || strings.HasSuffix(dir, "-plugin/"))) {
			return true
		}
	}
	return false
}
