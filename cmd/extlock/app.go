package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/workspace"
)

// The exit codes.
const (
	exitBlock      = 1
	exitUsage      = 2
	exitIncomplete = 3
)

// An app is one run of the program: its streams, environment and global flags.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	env            config.Env

	dir, home, format                                           string
	global, offline, strict, trust, quiet, verbose, yes, dryRun bool

	ui   console
	exit int
	room int // see makeRoom
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "extlock",
		Short: "Pin, check and verify the skills, plugins and MCP servers of AI agents",
		Example: `  extlock audit                              see what your agents load
  extlock add anthropics/skills --skill pdf  check, lock and install a skill
  extlock verify                             refuse whatever differs from the lock`,
		Version:       version(),
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: refuseEmptyFlags,
	}
	f := root.PersistentFlags()
	f.StringVarP(&a.dir, "directory", "C", "", "run as if started in `DIR`")
	f.BoolVarP(&a.global, "global", "g", false, "use your own scope, not the project's")
	f.StringVar(&a.home, "home", "", "treat `DIR` as the home folder")
	f.StringVar(&a.format, "format", "text", "output `FORMAT`: "+strings.Join(report.FormatNames, ", "))
	f.BoolVar(&a.offline, "offline", false, "make no request")
	f.BoolVar(&a.strict, "strict", false, "fail on review too")
	f.BoolVar(&a.trust, "trust", false, "trust the project for this one call")
	f.BoolVarP(&a.quiet, "quiet", "q", false, "print only what does not pass")
	f.BoolVarP(&a.verbose, "verbose", "v", false, "list everything, in full")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Look", []*cobra.Command{a.auditCommand(), a.scanCommand(), a.checkCommand(), a.verifyCommand(), a.diffCommand()}},
		{"Change", []*cobra.Command{a.addCommand(), a.removeCommand(), a.lockCommand(), a.installCommand(), a.updateCommand(), a.acceptCommand()}},
		{"Enforce", []*cobra.Command{a.pinCommand(), a.runCommand(), a.hookCommand(), a.guardCommand(), a.quarantineCommand()}},
		{"Policy", []*cobra.Command{a.trustCommand(), a.policyCommand(), a.signCommand(), a.explainCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, c := range group.commands {
			c.GroupID = group.title
			root.AddCommand(c)
		}
	}
	root.AddCommand(a.demoCommand(), a.versionCommand(), a.manualCommand())
	return root
}

// A failure is an error from a command's work. Any other error that cobra
// returns is about the command line.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// execute runs one command line, and returns the exit code.
func (a *app) execute(ctx context.Context, args []string) int {
	a.ui.app, a.ui.interrupted = a, ctx.Done()
	root := a.root()
	refuseUnknownHelp(root)
	root.SetArgs(args)
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	cmd, err := root.ExecuteContextC(ctx)
	a.ui.clear()
	if err == nil {
		return a.exit
	}
	fmt.Fprintln(a.stderr, "extlock:", report.Message(err.Error()))
	_, failed := errors.AsType[failure](err)
	_, usage := errors.AsType[*workspace.UsageError](err)
	_, refused := errors.AsType[*extlock.Refusal](err)
	switch {
	case !failed:
		fmt.Fprintf(a.stderr, "  See: %s --help\n", cmd.CommandPath())
		return exitUsage
	case usage:
		return exitUsage
	case refused || errors.Is(err, errDeclined):
		return exitBlock
	}
	return exitIncomplete
}

func usagef(format string, args ...any) error {
	return &workspace.UsageError{Err: fmt.Errorf(format, args...)}
}

// switched reports whether a flag is given, or its variable is true.
func (a *app) switched(flag bool, variable string) bool {
	on, _ := strconv.ParseBool(a.env.Get(variable))
	return flag || on
}

func (a *app) options() (workspace.Options, error) {
	opts := workspace.Options{
		Env: a.env, Global: a.global, DryRun: a.dryRun,
		Version: version(), UI: &a.ui,
		Offline: a.switched(a.offline, "EXTLOCK_OFFLINE"), Strict: a.switched(a.strict, "EXTLOCK_STRICT"), Trust: a.switched(a.trust, "EXTLOCK_TRUST"),
	}
	// A value that is neither true nor false must not leave a protection off.
	for _, name := range []string{"EXTLOCK_OFFLINE", "EXTLOCK_STRICT"} {
		if _, err := strconv.ParseBool(cmp.Or(a.env.Get(name), "0")); err != nil {
			return opts, usagef("%s is %q; use 1 or 0", name, a.env.Get(name))
		}
	}
	folder := func(flag, path string) (string, error) {
		if in, err := os.Stat(path); err != nil || !in.IsDir() {
			return "", usagef("%s: %s is not a folder", flag, path)
		}
		return path, nil
	}
	cwd, err := filepath.Abs(a.dir)
	if err != nil {
		return opts, err
	}
	if opts.Cwd, err = folder("-C", cwd); err == nil && a.home != "" {
		opts.Home, err = folder("--home", config.Abs(a.home, cwd, a.env.Get("HOME")))
	}
	return opts, err
}

// work adapts a command that needs a workspace.
func (a *app) work(do func(ctx context.Context, w *workspace.Workspace, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if report.FormatNamed(a.format) == nil {
			return fmt.Errorf("--format is %q; use %s", a.format, strings.Join(report.FormatNames, ", "))
		}
		opts, err := a.options()
		if err != nil {
			return err
		}
		w, err := workspace.Open(opts)
		if err == nil {
			defer w.Close()
			err = do(cmd.Context(), w, args)
		}
		if refused, ok := errors.AsType[*workspace.RefusedError](err); ok {
			err = a.print(refused.Report)
		}
		if err != nil {
			return failure{err}
		}
		return nil
	}
}

// reporting adapts a command whose result is a report.
func (a *app) reporting(do func(ctx context.Context, w *workspace.Workspace, args []string) (*report.Report, error)) func(*cobra.Command, []string) error {
	return a.work(func(ctx context.Context, w *workspace.Workspace, args []string) error {
		defer runtime.KeepAlive(a.makeRoom())
		r, err := do(ctx, w, args)
		if err != nil {
			return err
		}
		w.Log(r)
		return a.print(r)
	})
}

// makeRoom tunes the collector for a short run with a small live heap, in which
// most collections free little. The untouched pages that it returns make them
// rarer. Past a soft limit they come sooner, and nothing is refused for that.
func (a *app) makeRoom() []byte {
	room := cmp.Or(a.room, 16<<20)
	if a.env.Get("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(164<<20 + room))
	}
	return make([]byte, room)
}

// print writes a report, and takes the exit code from its verdict.
func (a *app) print(r *report.Report) error {
	a.ui.clear()
	switch r.Verdict {
	case extlock.Block:
		a.exit = exitBlock
	case extlock.Incomplete:
		a.exit = exitIncomplete
	}
	style := a.style(a.stdout)
	style.Agreed = a.ui.agreed
	return report.FormatNamed(a.format)(a.stdout, r, style)
}

func (a *app) style(w io.Writer) report.Style {
	return report.Style{Quiet: a.quiet, Verbose: a.verbose, Version: version(),
		Color: isTerminal(w) && a.env.Get("NO_COLOR") == "" && a.env.Get("TERM") != "dumb"}
}

// plain adapts a command whose result is no report, and so has only two
// formats. That is checked before anything is done.
func (a *app) plain(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if a.format != "text" && a.format != "json" {
			return fmt.Errorf("--format is %q; this command's is text or json", a.format)
		}
		return run(cmd, args)
	}
}

// show writes the result of a [app.plain] command.
func show[T any](a *app, v T, text func(io.Writer, T) error) error {
	if a.format == "json" {
		return report.WriteJSON(a.stdout, v)
	}
	return text(a.stdout, report.Redacted(v))
}

// done is [show] for a result that only confirms, which --quiet leaves out of text.
func done[T any](a *app, v T, text func(io.Writer, T) error) error {
	if a.quiet && a.format == "text" {
		return nil
	}
	return show(a, v, text)
}
