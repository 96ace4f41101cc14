package scanner

import (
	"context"
	"strings"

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
	out.ReachAll(extlock.ReachAuto)
	return result(&out)
}

// ScanTool reads every string in the JSON of an MCP tool or prompt, or in a
// server's instructions. Findings have its kind and name as their path.
func ScanTool(tool extlock.Tool, opts Options) Result {
	var out flow.Collector
	engine.New(context.Background(), nil, extlock.MCP, opts.Limits).Tool(&out,
		strings.TrimSpace(string(tool.Kind)+" "+tool.Name), tool.JSON)
	out.ReachAll(extlock.ReachInstructed)
	return result(&out)
}
