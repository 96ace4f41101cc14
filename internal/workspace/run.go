package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/verify"
)

// Prepare checks that argv is the command of the locked server with this key,
// and that the gate allows it, and returns what to start in its place.
func (w *Workspace) Prepare(ctx context.Context, id string, argv []string) (launch.Server, error) {
	key, err := extlock.ParseKey(id)
	if err != nil || key.Kind != extlock.MCP {
		return launch.Server{}, usagef("--id %q is not the key of a server", id)
	}
	if w.scope = w.project; key.Root != string(extlock.Project) {
		w.scope, w.opts.Global = w.user, true
	}
	if err := w.open(ctx, "run"); err != nil {
		return launch.Server{}, err
	}
	w.release()
	v, err := w.survey(w.scope)
	if err != nil {
		return launch.Server{}, err
	}
	i := slices.IndexFunc(v.subjects, func(u *subject) bool { return slices.Contains(u.keys(), key) && !u.ev.Absent })
	if i < 0 {
		return launch.Server{}, &extlock.Refusal{Rule: verify.RuleMissing, Reason: fmt.Sprintf(
			"no host's settings in %s have %s\nIf it was renamed or moved: %s && %s", w.scope.dir, id, w.scope.command("lock --prune"), w.scope.command("pin"))}
	}
	u := v.subjects[i]
	u.ev.HasLock, u.ev.Generated, u.ev.Editable = !u.ev.LockLost, false, false // only what is locked is started
	w.inspect(ctx, u, hashing)
	// The host has put the entry's variables into this very process.
	if _, own := u.server.plain.Env["EXTLOCK_TRUST"]; u.entry != nil && (!u.scope.trusted || own && !u.scope.memory.Trusted && u.scope == w.project) {
		u.raise(verify.RuleUntrusted, "is in the lock of a project that is not trusted")
	}
	if u.Definition != nil && !server.Gives(server.Argv(u.server.plain), argv) {
		for _, word := range server.Argv(u.server.plain) { // what the host filled in may be credentials
			server.Expand(word, func(name string) (string, bool) {
				w.conceal(w.opts.Env.Get(name))
				return "", true
			})
		}
		u.fail(&extlock.Refusal{Rule: verify.RuleDrift, Reason: fmt.Sprintf(
			"was started with another command than its entry has; if the entry is new, restart the host\nentry:   %s\nstarted: %s",
			strings.Join(server.Argv(u.server.plain), " "), strings.Join(argv, " "))})
		u.next = []report.Step{}
	}
	// These say to do what is being done.
	u.ev.Findings = slices.DeleteFunc(u.ev.Findings, server.Floats)
	var s launch.Server
	if w.allowed(u) {
		s, err = w.command(ctx, u, argv, w.opts.Env, "")
		u.fail(err)
	}
	if !w.allowed(u) {
		r := w.report(w.newReport("run"), u)
		w.log(r.Events(w.now)...)
		return s, &RefusedError{r}
	}
	s.Name, s.Tools = report.ShellWord(u.selector())+u.scope.flag(), u.tools
	return s, nil
}

// command returns the direct start of a server's locked code, in place of the
// launcher in argv, with no more of env than its entry declares.
func (w *Workspace) command(ctx context.Context, u *subject, argv []string, env config.Env, dir string) (launch.Server, error) {
	def := u.server.plain
	// A host may still hold an older entry, so the locked values win where they are written out.
	env = slices.Clone(env)
	for name, value := range def.Env {
		if !strings.ContainsAny(value, "$%{~") {
			env = append(env, name+"="+value)
		}
	}
	declared := slices.Concat(slices.Collect(maps.Keys(def.Env)), def.PassEnv, u.scope.cfg.Run.PassEnv)
	s := launch.Server{Name: u.Name, Argv: argv, Dir: dir, Limits: u.scope.cfg.Limits}
	if _, err := launch.Find(env, argv[0]); len(argv) == 1 && err != nil { // command and arguments in one string
		if s.Argv, err = shell.Fields(argv[0], env.Get); err != nil || len(s.Argv) == 0 {
			return s, fmt.Errorf("cannot read its command: %w", cmp.Or(err, errors.New("it is empty")))
		}
	}
	if len(u.server.Launches) > 0 && slices.Contains([]string{"docker", "podman"}, u.server.Launches[0].Launcher) {
		declared = append(declared, launch.ContainerVariables(s.Argv)...)
	}
	s.Env = launch.Environment(env, declared, nil)
	locked, fetches := u.server.Fetches()
	started := extlock.Definition{Transport: extlock.Stdio, Command: argv[0], Args: argv[1:]}
	if err := w.sameScripts(u, started, cmp.Or(dir, w.opts.Cwd)); err != nil || !fetches {
		return s, err
	}
	l := cmdline.Parse(started)
	switch {
	case u.code.IsZero():
		return s, fmt.Errorf("%s is not locked yet; run: %s", locked.Packages[0].Spec, u.scope.command("lock"))
	case l.Opaque != "" || !server.Satisfies(u.code, l):
		return s, &extlock.Refusal{Rule: verify.RuleLockForged, Reason: "its command asks for other code than the lock has"}
	case u.code.Image != "":
		at := len(s.Argv) - len(l.Args) - 1
		if at < 1 || s.Argv[at] != l.Packages[0].Spec {
			return s, errors.New("its image cannot be replaced inside a shell line; start docker directly")
		}
		s.Argv = slices.Replace(slices.Clone(s.Argv), at, at+1, u.code.Image)
		return s, nil
	}
	tree, err := w.ensure(ctx, u)
	if err != nil {
		return s, err
	}
	start, err := deps.Command(ctx, w.depsOptions(u, l), tree, u.code.Packages, l.Bin)
	if err != nil {
		return s, err
	}
	if s.Argv = slices.Concat(start, l.Args); l.Dir != "" {
		s.Dir = config.Abs(l.Dir, cmp.Or(dir, w.opts.Cwd), w.opts.Home)
	}
	s.Env = launch.WithPath(launch.Environment(env, declared, l.Env), deps.Path(tree, start)...)
	return s, nil
}

// sameScripts refuses a start that would run other files than those that were
// fingerprinted, as a relative path does from another folder.
func (w *Workspace) sameScripts(u *subject, started extlock.Definition, dir string) error {
	for i, script := range server.Describe(started, nil, server.Loose).Scripts {
		if i >= len(u.server.Scripts) {
			break
		}
		locked, runs := w.scriptPath(u, u.server.Scripts[i]), config.Abs(script, dir, w.opts.Home)
		if _, err := os.Stat(locked); err == nil && !strings.Contains(script, "$") && store.Real(locked) != store.Real(runs) {
			return &extlock.Refusal{Rule: verify.RuleDrift, Reason: fmt.Sprintf("would run %s, and it is %s that is locked; start it in that file's folder", runs, locked)}
		}
	}
	return nil
}
