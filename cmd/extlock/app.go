package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/project"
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

	dir, home, format                                                          string
	global, offline, strict, trust, quiet, verbose, yes, dryRun, secondOpinion bool

	ui   console
	exit int
	room int // see makeRoom
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "extlock",
		Short: "Pin, check and verify the skills, plugins and MCP servers of AI agents",
		Example: `  extlock audit                              see what your agents load
  extlock protect                            lock it, and have hosts enforce that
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
		{"Look", []*cobra.Command{
			a.auditCommand(), a.scanCommand(), a.checkCommand(), a.verifyCommand(), a.diffCommand(), a.listCommand(),
		}},
		{"Change", []*cobra.Command{
			a.addCommand(), a.removeCommand(), a.lockCommand(), a.installCommand(), a.updateCommand(), a.acceptCommand(),
			a.undoCommand(), a.pruneCommand(),
		}},
		{"Enforce", []*cobra.Command{
			a.protectCommand(), a.pinCommand(), a.sandboxCommand(),
			a.runCommand(), a.hookCommand(), a.guardCommand(), a.quarantineCommand(),
		}},
		{"Share", []*cobra.Command{a.catalogCommand(), a.mirrorCommand()}},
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
	fmt.Fprintln(a.stderr, a.ui.message(err.Error()))
	_, failed := errors.AsType[failure](err)
	_, refused := errors.AsType[*extlock.Refusal](err)
	switch {
	case !failed:
		fmt.Fprintf(a.stderr, "  See: %s --help\n", cmd.CommandPath())
		return exitUsage
	case errors.Is(err, scope.ErrUsage):
		return exitUsage
	case refused || errors.Is(err, errDeclined):
		return exitBlock
	}
	return exitIncomplete
}

// options are the global flags, as the commands take them.
func (a *app) options() (scope.Options, error) {
	return scope.Options{
		Cwd: a.dir, Home: a.home, Env: a.env, Version: version(), UI: &a.ui,
		Global: a.global, Offline: a.offline, Strict: a.strict, Trust: a.trust, DryRun: a.dryRun, SecondOpinion: a.secondOpinion,
	}.Complete()
}

// A runner is a command's work, as cobra calls it.
type runner = func(*cobra.Command, []string) error

// work adapts a command that is about a scope.
func (a *app) work(do func(ctx context.Context, options scope.Options, args []string) error) runner {
	return func(cmd *cobra.Command, args []string) error {
		if report.FormatNamed(a.format) == nil {
			return fmt.Errorf("--format is %q; use %s", a.format, strings.Join(report.FormatNames, ", "))
		}
		options, err := a.options()
		if err != nil {
			return err
		}
		err = do(cmd.Context(), options, args)
		if refused, ok := errors.AsType[*scope.RefusedError](err); ok {
			err = a.print(refused.Report)
		}
		if err != nil {
			return failure{err}
		}
		return nil
	}
}

// reporting adapts a command whose result is a report.
func (a *app) reporting(do func(ctx context.Context, options scope.Options, args []string) (*report.Report, error)) runner {
	return a.work(func(ctx context.Context, options scope.Options, args []string) error {
		defer runtime.KeepAlive(a.makeRoom())
		r, err := do(ctx, options, args)
		if err != nil {
			return err
		}
		return a.print(r)
	})
}

// inProject adapts a command that goes through the public package, so that a
// program which uses that package gets the same answers.
func (a *app) inProject(do func(ctx context.Context, p *project.Project, args []string) (*project.Report, error)) runner {
	return a.work(func(ctx context.Context, o scope.Options, args []string) error {
		defer runtime.KeepAlive(a.makeRoom())
		p, err := project.Open(project.Options{
			Dir: o.Cwd, Home: o.Home, Env: o.Env, Version: o.Version, Observer: o.UI,
			Global: o.Global, Offline: o.Offline, Strict: o.Strict, Trust: o.Trust,
		})
		if err != nil {
			return err
		}
		defer p.Close()
		r, err := do(ctx, p, args)
		if refused, ok := errors.AsType[*project.RefusedError](err); ok {
			r = refused.Report
		} else if err != nil {
			return cmp.Or(errors.Unwrap(err), err) // the package's wording names its fields, and the cause's names the flags
		}
		a.conclude(r.Verdict)
		style := a.style(a.stdout)
		return r.Write(a.stdout, project.Style{
			Format: a.format, Color: style.Color, Width: style.Width, Quiet: a.quiet, Verbose: a.verbose,
		})
	})
}

// shortener returns the function that writes a path as reports do.
func shortener(options scope.Options) func(path string) string {
	s, _ := scope.Open(options, scope.Mode{}) // the command has just opened the same scope
	return s.Short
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

// conclude takes the exit code from a verdict, and makes way for the report.
func (a *app) conclude(verdict extlock.Verdict) {
	a.ui.clear()
	switch verdict {
	case extlock.Block:
		a.exit = exitBlock
	case extlock.Incomplete:
		a.exit = exitIncomplete
	}
}

func (a *app) print(r *report.Report) error {
	a.conclude(r.Verdict)
	if a.ui.asked && !a.ui.took { // as for any other no
		a.exit = exitBlock
	}
	style := a.style(a.stdout)
	style.Agreed = a.ui.agreed
	return report.FormatNamed(a.format)(a.stdout, r, style)
}

func (a *app) style(w io.Writer) report.Style {
	return report.Style{Quiet: a.quiet, Verbose: a.verbose, Version: version(), Width: columns(w),
		Color: isTerminal(w) && a.env.Get("NO_COLOR") == "" && a.env.Get("TERM") != "dumb"}
}

// plain adapts a command whose result is no report, and so has only two
// formats. That is checked before anything is done.
func (a *app) plain(run runner) runner {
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
	var b strings.Builder
	if err := text(&b, report.Redacted(v)); err != nil {
		return err
	}
	_, err := io.WriteString(a.stdout, report.Wrap(b.String(), columns(a.stdout)))
	return err
}

// done is [show] for a result that only confirms, which --quiet leaves out of text.
func done[T any](a *app, v T, text func(io.Writer, T) error) error {
	if a.quiet && a.format == "text" {
		return nil
	}
	return show(a, v, text)
}
