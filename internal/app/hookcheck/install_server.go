package hookcheck

import (
	"cmp"
	"context"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// addingServer lets a server be added whose entry will be the one in the lock.
func (c *checker) addingServer(ctx context.Context, in install) *refusal {
	c.refs(ctx) // the survey finds the servers that hosts have, and the names that are ambiguous
	add := in.scope.Step("Add it by hand, then approve it", "lock")
	if in.Definition == nil {
		return in.unchecked("add", in.Uncertain).thenStep(add)
	}
	unlocked := evidence.OnDisk(ctx, in.serverRef(extlock.Key{Kind: extlock.MCP}, in.Definition.Raw), evidence.Scanning)
	// Only for a bare package is it certain that add would give the same entry.
	if runs := unlocked.Self().References; len(runs) == 1 && !strings.Contains(runs[0], "://") && isBare(in.Definition) {
		add = report.Step{Why: addIt, Command: in.addCommand(runs[0], "--kind", "mcp", "--name", in.Name)}
	}
	if in.Uncertain != "" {
		return in.unchecked("add", in.Uncertain).thenStep(add)
	}
	row := explain.NewRow(unlocked, decide.Arrive)
	for _, entry := range in.scope.Lock.Entries() {
		if entry.Key.Kind != extlock.MCP || entry.Name != in.Name {
			continue
		}
		for _, raw := range in.spellings(entry.Key) {
			ref := in.serverRef(entry.Key, raw).WithEntry(entry)
			ref.Path = in.scope.PathOf(entry.Key)
			row = explain.NewRow(evidence.OnDisk(ctx, ref, evidence.Hashing), decide.Arrive)
			if !row.Edited() {
				return c.arriving(row, add)
			}
		}
		row.Suggest("Change it by hand, then approve it", "accept", row.Selector())
	}
	return c.arriving(row, add)
}

// serverRef returns the server that the installer would add, if it were written as raw.
func (in install) serverRef(key extlock.Key, raw []byte) extension.Ref {
	def := *in.Definition
	def.Raw, def.Transport = raw, cmp.Or(def.Transport, extlock.Stdio)
	return extension.NewRef(in.scope, host.Item{Key: key, Name: in.Name, Definition: &def, Dir: in.scope.Project.Dir})
}

// spellings returns the ways in which a host may write the server under a key. Some add an empty env.
func (in install) spellings(key extlock.Key) [][]byte {
	spellings := [][]byte{in.Definition.Raw}
	_, own, err := in.scope.Machine.ServerEntry(key, *in.Definition)
	if err != nil {
		return spellings
	}
	if entry, _ := conf.Parse(own, conf.JSON); entry.Get("env") == nil {
		spellings = append(spellings, entry.With("env", conf.NewObject()).JSON())
	}
	return append(spellings, own)
}

// isBare reports whether a server is given nothing but the package that it runs.
func isBare(def *extlock.Definition) bool {
	return len(def.Env) == 0 && def.Cwd == "" && len(cmdline.Parse(*def).Args) == 0
}
