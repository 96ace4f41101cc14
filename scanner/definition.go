package scanner

import (
	"context"
	"encoding/json"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/engine"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// ScanDefinition reads a server's or a hook's entry in a host's settings: its
// command, scripts, environment and URL. The files that the command runs are
// for [Scan]. Findings have no path.
func ScanDefinition(def extlock.Definition, opts Options) Result {
	var out flow.Collector
	engine.New(context.Background(), nil, opts.Kind, opts.Limits).Definition(&out, def)
	return result(&out)
}

// ScanTool reads every string in one definition of an MCP tool or prompt, or in
// a server's instructions. Findings have name as their path.
func ScanTool(name string, raw json.RawMessage) Result {
	var out flow.Collector
	engine.New(context.Background(), nil, extlock.MCP, extlock.Limits{}).Tool(&out, name, string(raw))
	return result(&out)
}
