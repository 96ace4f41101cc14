package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/report"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/mcp"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/verify"
)

// probe starts or contacts a server that the gate has passed, and takes its
// tools, scanned, in place of any that it had.
func (w *Workspace) probe(ctx context.Context, u *subject) {
	switch {
	case u.Key.Kind != extlock.MCP || !w.recordable(u):
		return
	case u.State == host.Disabled:
		u.raise(verify.RuleNote, "is disabled, so it was not probed")
		return
	case !u.scope.signed:
		u.gaps = append(u.gaps, errors.New("was not probed: policy wants the lock signed first"))
		return
	case !u.scope.trusted && (u.scope.layer.Exists || u.scope.lockText != nil):
		u.raise(verify.RuleUntrusted, "would be started by a probe, and the project is not trusted")
		return
	}
	target, secrets, err := w.target(ctx, u)
	var tools []extlock.Tool
	if err == nil {
		tools, err = mcp.Probe(ctx, target)
	}
	w.conceal(secrets...)
	if err != nil {
		u.gaps = append(u.gaps, fmt.Errorf("could not be probed: %w", err))
		return
	}
	u.inTools, u.recorded.Tools = nil, nil
	for i, t := range tools {
		found := scanner.ScanTool(t, scanner.Options{Limits: u.scope.cfg.Limits})
		u.inTools, found.Findings = append(u.inTools, found.Findings...), nil
		u.absorb(found)
		// The digest alone still holds a server to its text.
		if report.Redacted(t.JSON, secrets...) != t.JSON || strings.Contains(t.JSON, w.opts.Home) || strings.Contains(t.JSON, w.project.dir) {
			tools[i].JSON = ""
		}
	}
	if !u.ev.Scanned && u.entry != nil {
		u.absorb(scanner.Result{Capabilities: u.entry.Capabilities})
	}
	u.tools, u.learned = tools, true
}

// noteTools says that an update of a server's code leaves its recorded tools as they are.
func (u *subject) noteTools() {
	if len(u.tools) > 0 {
		u.raise(verify.RuleNote, "its recorded tools are the old release's, and any that changed are withheld until: %s", u.scope.command("accept --probe", u.selector()))
	}
}

// reprobe compares a locked server's tools with those recorded.
func (w *Workspace) reprobe(ctx context.Context, u *subject) {
	if u.entry == nil || u.Key.Kind != extlock.MCP || u.ev.Absent {
		return
	}
	if len(u.entry.Tools) == 0 {
		u.gaps = append(u.gaps, errors.New("has no recorded tools to compare with; record them: "+u.scope.command("lock --probe")))
		return
	}
	defer func(learned bool) { u.tools, u.learned = u.entry.Tools, learned }(u.learned) // only accept changes them
	w.probe(ctx, u)
	for _, d := range mcp.Compare(u.entry.Tools, u.tools) {
		u.ev.Changes = append(u.ev.Changes, extlock.Change{Path: strings.TrimSpace(string(d.Kind) + " " + d.Name), Type: d.Type})
		u.diff = report.Between(lockfile.Entry{Tools: u.entry.Tools}, lockfile.Entry{Tools: u.tools})
	}
}

// target does for a probe what a host would do: it fills in the entry's
// variables. It also returns their values, which may be credentials.
func (w *Workspace) target(ctx context.Context, u *subject) (t mcp.Target, secrets []string, err error) {
	def, secrets := u.server.plain, slices.Clone(u.server.secrets)
	var missing []string
	expand := func(value string) string {
		expanded, lacks := server.Expand(value, func(name string) (string, bool) {
			if value, ok := u.Vars[name]; ok {
				return value, true
			}
			value, ok := w.opts.Env.Lookup(name)
			if name != "HOME" {
				secrets = append(secrets, value)
			}
			return value, ok
		})
		missing = append(missing, lacks...)
		return expanded
	}
	t = mcp.Target{Transport: def.Transport, URL: expand(def.URL), Headers: map[string]string{}, Client: w.httpClient(), Limits: u.scope.cfg.Limits, Timeout: u.scope.cfg.Timeout}
	for name, value := range def.Headers {
		t.Headers[name] = expand(value)
	}
	env := slices.Clone(w.opts.Env)
	for name, value := range def.Env {
		env = append(env, name+"="+expand(value))
	}
	argv := server.Argv(def)
	for i := range argv {
		argv[i] = expand(argv[i])
	}
	dir := config.Abs(expand(def.Cwd), w.project.dir, w.opts.Home)
	switch {
	case missing != nil:
		return t, secrets, fmt.Errorf("its entry needs %s, which is not set", strings.Join(missing, ", "))
	case def.Transport != extlock.Stdio:
		return t, secrets, nil
	}
	s, err := w.command(ctx, u, argv, env, dir)
	if err == nil {
		t, err = s.Target()
		t.Timeout = u.scope.cfg.Timeout
	}
	return t, secrets, err
}
