package start

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/mcp"
	"github.com/extlock/extlock/lockfile"
)

// Probe starts or contacts a server, if the gate allows that. It returns the
// case with the server's tools in place of any that it had, or with the reason why not.
func Probe(ctx context.Context, c decide.Case) decide.Case {
	if !c.IsServer() || !c.Recordable() {
		return c
	}
	if c.State == host.Disabled {
		c.Note("is disabled, so it was not probed")
		return c
	}
	if gap := c.ProbeGap(); gap != nil {
		c.Extension = evidence.WithGap(c.Extension, gap)
		return c
	}
	c.Purpose |= decide.Probe
	if !c.Recordable() {
		return c
	}
	target, secrets, err := probeTarget(ctx, c.Extension)
	c.Scope.Conceal(secrets...)
	var tools []extlock.Tool
	if err == nil {
		tools, err = mcp.Probe(ctx, target)
	}
	if mcp.Denied(err) {
		err = explainDenial(c.Extension, target.URL, err)
	}
	if err != nil {
		c.Extension = evidence.WithGap(c.Extension, fmt.Errorf("could not be probed: %w", err))
	} else {
		c.Extension = evidence.WithTools(c.Extension, tools, secrets)
	}
	return c
}

// Reprobe compares a locked server's tools with those that are recorded. The diff is nil if they are the same.
func Reprobe(ctx context.Context, c decide.Case) (decide.Case, *report.Diff) {
	if c.Entry == nil || !c.IsServer() || c.Absent {
		return c, nil
	}
	if len(c.Entry.Tools) == 0 {
		// Recording them is no advice for a remote server that turns a probe away.
		if c.Self().Definition.Transport != extlock.Stdio {
			if probed := Probe(ctx, c); len(probed.Gaps) > len(c.Gaps) {
				return probed, nil
			}
		}
		gap := errors.New("has no recorded tools to compare with; record them: " + c.Scope.Command("lock --probe"))
		c.Extension = evidence.WithGap(c.Extension, gap)
		return c, nil
	}
	probed := Probe(ctx, c)
	diff := report.Between(lockfile.Entry{Tools: c.Entry.Tools}, lockfile.Entry{Tools: probed.Self().Tools})
	probed.Extension = evidence.WithToolChanges(c.Extension, probed.Extension)
	if len(probed.Changes) == len(c.Changes) {
		return probed, nil
	}
	return probed, diff
}

// probeTarget does for a probe what a host would do: it fills in the entry's
// variables. It also returns their values, which may be credentials.
func probeTarget(ctx context.Context, ext *extension.Extension) (target mcp.Target, secrets []string, err error) {
	s, def := ext.Scope, ext.Self().Definition
	secrets = slices.Clone(ext.Self().Secrets)
	lookUp := func(name string) (string, bool) {
		if value, ok := ext.Vars[name]; ok {
			return value, true
		}
		value, ok := s.Env.Lookup(name)
		if name != "HOME" {
			secrets = append(secrets, value)
		}
		return value, ok
	}
	var missing []string
	expand := func(value string) string {
		expanded, lacks := definition.Expand(value, lookUp)
		missing = append(missing, lacks...)
		return expanded
	}
	target = mcp.Target{
		Transport: def.Transport, URL: expand(def.URL), Headers: map[string]string{},
		Client: s.HTTPClient(), Limits: s.Limits(), Timeout: s.Config.Timeout,
	}
	for name, value := range def.Headers {
		target.Headers[http.CanonicalHeaderKey(name)] = expand(value)
	}
	env := slices.Clone(s.Env)
	for name, value := range ext.Vars { // the server gets only those that a host would set for it
		env = append(env, name+"="+value)
	}
	for name, value := range envFile(ext) {
		env, secrets = append(env, name+"="+value), append(secrets, value)
	}
	for name, value := range def.Env {
		env = append(env, name+"="+expand(value))
	}
	argv := definition.Argv(def)
	for i := range argv {
		argv[i] = expand(argv[i])
	}
	dir := s.Project.Resolve(expand(def.Cwd))
	if missing != nil {
		return target, secrets, fmt.Errorf("its entry needs %s, which is not set", strings.Join(missing, ", "))
	}
	if def.Transport != extlock.Stdio {
		tokens, err := tokensFor(s, target.URL)
		for _, t := range tokens {
			target.Headers[t.header], secrets = t.value, append(secrets, t.secret())
		}
		return target, secrets, err
	}
	plan, err := Plan(ctx, ext, argv, env, dir)
	if err == nil {
		target, err = plan.Target()
		target.Timeout = s.Config.Timeout
	}
	return target, secrets, err
}
