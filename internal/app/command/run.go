package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/start"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/verify"
)

// Prepare checks that argv is the command of the locked server with this key,
// and that the gate allows it. It returns what to start in its place.
func Prepare(ctx context.Context, options scope.Options, id string, argv []string) (plan launch.Server, err error) {
	key, err := extlock.ParseKey(id)
	if err != nil || key.Kind != extlock.MCP && key.Kind != extlock.Plugin {
		return plan, scope.Usagef("--id %q is not the key of a server", id)
	}
	mode := scope.Mode{Command: "run", Unattended: true, Kind: extlock.User}
	if key.Root == string(extlock.Project) || key.Root == scope.EnabledRoot {
		mode.Kind = extlock.Project
	}
	_, err = reading(ctx, options, mode, func(s *scope.Scope) (*report.Report, error) {
		s.Release()
		plan, err = prepare(ctx, s, key, argv)
		return nil, err
	})
	return plan, err
}

func prepare(ctx context.Context, s *scope.Scope, key extlock.Key, argv []string) (plan launch.Server, err error) {
	focus := &host.Focus{Folders: []string{s.PathOf(key)}, OnlyServers: key.Kind == extlock.MCP}
	v, err := survey.TakeOf(focus, s)
	if err != nil {
		return plan, err
	}
	i := slices.IndexFunc(v.Refs, func(ref *extension.Ref) bool { return !ref.Absent && slices.Contains(ref.Keys(), key) })
	if i < 0 {
		reason := fmt.Sprintf("no host's settings in %s have %s\nIf it was renamed or moved: %s && %s",
			s.Dir, key, s.Command("lock --prune"), s.Command("pin"))
		return plan, &extlock.Refusal{Rule: verify.RuleMissing, Reason: reason}
	}
	ref := *v.Refs[i]
	ref.StartedIn = s.Cwd
	ref.Editable = false // only what is locked is started, so it is always compared
	row := explain.NewRow(evidence.OnDisk(ctx, ref, evidence.Hashing), decide.Start)
	server := row.Extension
	if row.IsServer() {
		checkStartedAs(row, argv)
	} else {
		server = pluginServer(row, argv)
	}
	if row.Allowed() {
		plan, err = start.Plan(ctx, server, argv, s.Env, "")
		row.Fail(err)
	}
	if !row.Allowed() {
		r := explain.NewReport(s, row)
		s.Log(r.Events(s.Now)...)
		return plan, &scope.RefusedError{Report: r}
	}
	plan.Name, plan.Tools = report.ShellWord(row.Selector())+row.Scope.Flag(), row.Self().Tools
	return plan, nil
}

// checkStartedAs refuses a command that a host could not have made from the server's entry.
func checkStartedAs(row *explain.Row, argv []string) {
	entry := definition.Argv(row.Self().Definition)
	if row.Definition == nil || definition.Gives(entry, argv) {
		return
	}
	for _, word := range entry { // what the host filled in may be credentials
		definition.Expand(word, func(name string) (string, bool) {
			row.Scope.Conceal(row.Scope.Env.Get(name))
			return "", true
		})
	}
	reason := fmt.Sprintf("was started with another command than its entry has; if the entry is new, restart the host\n"+
		"entry:   %s\nstarted: %s", strings.Join(entry, " "), strings.Join(argv, " "))
	row.Fail(&extlock.Refusal{Rule: verify.RuleDrift, Reason: reason})
	row.SuggestNothing()
}

// pluginServer returns the server of a plugin that a command starts. It keeps
// all its variables, since a person cannot declare any in a plugin's entry.
func pluginServer(row *explain.Row, argv []string) *extension.Extension {
	server := row.PinnedServerFor(argv)
	if server == nil {
		row.Fail(&extlock.Refusal{Rule: verify.RuleDrift, Reason: "has no pinned server with this command"})
		return nil
	}
	own := &server.Servers[0].Definition
	for _, variable := range row.Scope.Env {
		name, _, _ := strings.Cut(variable, "=")
		own.PassEnv = append(slices.Clip(own.PassEnv), name)
	}
	return server
}
