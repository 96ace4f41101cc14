package evidence

import (
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/mcp"
	"github.com/extlock/extlock/scanner"
)

// WithTools returns a server with the tools that a probe found, scanned, in
// place of any that it had. Secrets are the values that the probe filled in.
func WithTools(server *extension.Extension, tools []extlock.Tool, secrets []string) *extension.Extension {
	d := extend(server)
	d.InTools, d.Recorded.Tools = nil, nil
	d.scanTools(tools)
	tools = slices.Clone(tools)
	for i, tool := range tools {
		local := strings.Contains(tool.JSON, d.Scope.Home) || strings.Contains(tool.JSON, d.Scope.Project.Dir)
		if local || report.Redacted(tool.JSON, secrets...) != tool.JSON {
			tools[i].JSON = "" // the digest alone still holds a server to its text
		}
	}
	d.self().Tools, d.Learned = tools, true
	return d.Extension
}

// WithToolChanges returns a locked server with what a probe of it found, as
// changes against the recorded tools. Those stay, since only accept replaces them.
func WithToolChanges(before, probed *extension.Extension) *extension.Extension {
	d := extend(probed)
	for _, change := range mcp.Compare(d.Entry.Tools, d.Self().Tools) {
		d.Changes = append(d.Changes, extlock.Change{Path: strings.TrimSpace(string(change.Kind) + " " + change.Name), Type: change.Type})
	}
	d.self().Tools, d.Learned = d.Entry.Tools, before.Learned
	return d.Extension
}

// WithGap returns an extension with one more reason why its tools could not be had.
func WithGap(ext *extension.Extension, why error) *extension.Extension {
	d := extend(ext)
	d.Gaps = append(d.Gaps, why)
	return d.Extension
}

func (d draft) scanTools(tools []extlock.Tool) {
	for _, tool := range tools {
		found := scanner.ScanTool(tool, scanner.Options{Limits: d.Scope.Limits()})
		d.InTools = append(d.InTools, d.addOuterScan(found)...)
	}
}

// keepTools carries the entry's tools, and what was found in them, over to a new record.
func (d draft) keepTools() {
	if len(d.Entry.Tools) == 0 {
		return
	}
	d.self().Tools = d.Entry.Tools
	d.InTools = d.WaivedIn(definition.ToolsDigest(d.Entry.Tools))
	d.Unrecorded = d.Entry.Findings == nil
	if !d.Unrecorded {
		d.Recorded.Tools = d.Entry.Findings.Tools
	}
}
