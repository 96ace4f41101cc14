package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/app/hookcheck"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/syntax/cmdline"
)

func (a *app) hookCommand() *cobra.Command {
	var deadline time.Duration
	cmd := &cobra.Command{
		Use:   "hook [HOST]",
		Short: "Stop an agent from installing or using what was not approved",
		Long: `Hosts run this before each tool call, with an event on stdin. It refuses with exit
code 2 and the reason on stderr, and is silent otherwise. The host is recognised
from the event unless it is named.`,
		Example: `  extlock hook install
  extlock hook install --global --host codex`,
		Args: takes(0, 1, "at most one host"),
		RunE: func(cmd *cobra.Command, args []string) error {
			server := hook.Server{Host: strings.Join(args, ""), Deadline: deadline}
			if server.Host != "" && !slices.ContainsFunc(hook.Registrations(), func(r hook.Registration) bool {
				return r.Host == server.Host
			}) {
				return fmt.Errorf("%q is not install, uninstall or a host with a hook", server.Host)
			}
			if isTerminal(a.stdin) {
				return scope.Usagef("a host runs this command, with an event on stdin\nRegister it: extlock hook install")
			}
			return a.serveHook(cmd.Context(), server)
		},
	}
	cmd.Flags().DurationVar(&deadline, "deadline", hook.Deadline, "refuse a call that is not checked within `TIME`")
	cmd.AddCommand(a.hookRegisterCommand(false), a.hookRegisterCommand(true), a.hookPluginCommand())
	return cmd
}

func (a *app) serveHook(ctx context.Context, server hook.Server) error {
	opts, err := a.options()
	if err != nil {
		return scope.Usage(err) // exit code 2, which refuses
	}
	opts.UI = scope.Silent{} // hosts take any output for a part of the answer
	debug.SetGCPercent(400)  // start-up leaves the heap just short of a collection, which most calls can do without
	home := opts.Home
	if home == "" {
		home, _ = os.UserHomeDir() // a call that needs it is refused
	}
	server.Shell = cmdline.Shell{Cwd: opts.Cwd, Home: home, Lookup: a.env.Lookup}
	server.Judge = func(ctx context.Context, call *hook.Call) hook.Answer { return hookcheck.Judge(ctx, opts, call) }
	server.Failed = func(call *hook.Call, reason string) { hookcheck.LogRefusal(opts, call, reason) }
	a.exit = server.Serve(ctx, a.stdin, a.stdout, a.stderr)
	return nil
}

// hookPluginCommand is what the script of [hook.ShellPrefix] runs.
func (a *app) hookPluginCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "plugin DIR COMMAND",
		Short:   "Check the plugin in a folder, whose hook or server is about to start",
		Example: "  extlock hook plugin ~/.claude/plugins/cache/acme/kit/1.0.0 'node hook.js'",
		Hidden:  true,
		Args:    takes(2, 2, "a plugin's folder, and the command that it is about to start"),
		RunE: a.work(func(ctx context.Context, options scope.Options, args []string) error {
			// A hook runs wherever the model's shell has gone, and the plugin stays the first project's.
			options.Cwd, options.UI = cmp.Or(a.env.Get("CLAUDE_PROJECT_DIR"), options.Cwd), scope.Silent{}
			key, err := hookcheck.Starting(ctx, options, args[0], args[1])
			if err == nil {
				_, err = io.WriteString(a.stdout, key)
			}
			return err
		}),
	}
}

func (a *app) hookRegisterCommand(uninstall bool) *cobra.Command {
	opts := command.HookOptions{Uninstall: uninstall}
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Register the hook with the hosts that are set up",
		Example: `  extlock hook install
  extlock hook install --global --dry-run`,
		Args: noArguments,
		RunE: a.plain(a.work(func(ctx context.Context, options scope.Options, _ []string) (err error) {
			if opts.Program, err = a.program(uninstall); err != nil {
				return err
			}
			result, err := command.RegisterHook(ctx, options, opts)
			if err != nil {
				return err
			}
			return done(a, result, func(out io.Writer, r *command.Registered) error {
				return printRegistered(out, r, shortener(options))
			})
		})),
	}
	if uninstall {
		cmd.Use, cmd.Short, cmd.Example = "uninstall", "Take the hook out of the hosts' settings", "  extlock hook uninstall --host codex"
	}
	onlyHostFlag(cmd, &opts.Hosts)
	a.dryRunFlag(cmd)
	a.idleYesFlag(cmd)
	return cmd
}

// program returns the path by which hosts are to start extlock. To take entries out, a copy in a cache will do.
func (a *app) program(removing bool) (string, error) {
	path, err := launch.Self(a.env)
	if removing && errors.Is(err, launch.ErrInCache) {
		return path, nil
	}
	return path, scope.Usage(err)
}

func printRegistered(out io.Writer, r *command.Registered, short func(string) string) error {
	var b strings.Builder
	for _, h := range r.Hosts {
		action := h.Action
		if r.DryRun && action != command.Unchanged && action != report.Skipped {
			action = "would be " + action
		}
		fmt.Fprintf(&b, "%-12s  %s  %s\n", h.Host, action, report.Visible(short(h.Path)))
		for _, left := range h.Left {
			fmt.Fprintf(&b, "  %s\n", report.Visible(left))
		}
	}
	switch {
	case len(r.Hosts)+len(r.Left) == 0:
		b.WriteString("the hook is not registered with any host in this scope\n")
	case !slices.ContainsFunc(r.Hosts, func(h command.RegisteredHost) bool { return h.Action != report.Skipped }):
		b.WriteString("nothing was changed\n")
	}
	for _, left := range r.Left {
		fmt.Fprintf(&b, "Note: %s\n", report.Visible(left))
	}
	_, err := io.WriteString(out, b.String())
	return err
}
