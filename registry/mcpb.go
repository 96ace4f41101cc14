package registry

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/extlock/extlock"
)

type mcpbManifest struct {
	Name    string
	Version string
	Server  struct {
		Type       string
		EntryPoint string `json:"entry_point"`
		Config     struct {
			Command string
			Args    []string
			Env     map[string]string
		} `json:"mcp_config"`
	}
	UserConfig map[string]struct {
		Required bool
		Default  json.RawMessage
	} `json:"user_config"`
}

// readMCPB takes a server's launch from its bundle. Overrides for a platform
// are left out, so that the launch is the same on every machine.
func (c *Client) readMCPB(a *Artifact) error {
	var m mcpbManifest
	if err := c.readJSON(a.root, "manifest.json", &m); err != nil {
		return fmt.Errorf("not an MCP bundle: %w", err)
	}
	config := m.Server.Config
	entry := "${__dirname}/" + path.Clean(m.Server.EntryPoint)
	if config.Command == "" && m.Server.EntryPoint != "" {
		switch m.Server.Type {
		case "node", "python":
			config.Command, config.Args = m.Server.Type, []string{entry}
		case "uv":
			config.Command, config.Args = "uv", []string{"run", "--directory", "${__dirname}", entry}
		case "binary":
			config.Command = entry
		}
	}
	if config.Command == "" {
		return errors.New("not an MCP bundle: manifest.json names no command")
	}
	pairs := []string{"${/}", "/", "${pathSeparator}", "/"}
	optional := map[string]bool{}
	for key, input := range m.UserConfig {
		placeholder := "${user_config." + key + "}"
		value := scalar(input.Default)
		optional[placeholder] = value == "" && !input.Required
		pairs = append(pairs, placeholder, cmp.Or(value, variable(key)))
	}
	fill := strings.NewReplacer(pairs...).Replace
	d := extlock.Definition{Command: fill(config.Command), Env: map[string]string{}}
	for _, arg := range config.Args {
		d.Args = append(d.Args, fill(arg))
	}
	for key, value := range config.Env {
		if !optional[value] {
			d.Env[key] = fill(value)
		}
	}
	a.Server, a.Pin.Version = definition(d), m.Version
	if word(m.Name, "._-") {
		a.Name = m.Name
	}
	return nil
}
