package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/lockfile"
)

// A scope is one extlock.toml and its lock.
type scope struct {
	kind    extlock.Scope
	dir     string
	layer   *config.Layer
	cfg     *config.Config
	memory  store.Memory
	trusted bool
	mu      *sync.Mutex // for memory, while work runs in parallel

	lock      *lockfile.Lock // nil when there is none
	lockText  []byte         // as it is on disk; nil when there is none
	manifest  []byte         // extlock.toml as edited; nil until it is
	declaring bool           // a table has been added to it
	// signed is unset where policy wants the lock signed, and it is absent or being mended.
	signed bool
	// away is set for a project other than the one that the command runs in.
	away bool
	// elsewhere names the entries that the last survey could not place.
	elsewhere []string
	// shared are the names that several of its extensions have, as of the last survey.
	shared map[string]bool
	// onDisk has the names of which some locked copy is there.
	onDisk map[string]bool
}

func (s *scope) lockPath() string { return filepath.Join(s.dir, config.LockName) }

// flag is what a command needs in order to reach the scope.
func (s *scope) flag() string {
	switch {
	case s.kind == extlock.User:
		return " --global"
	case s.away:
		return " -C " + report.ShellWord(s.dir)
	}
	return ""
}

// command is a call of extlock for this scope, for a person to type.
func (s *scope) command(verb string, words ...string) string {
	return report.CommandLine(verb, words...) + s.flag()
}

func (s *scope) step(why, verb string, words ...string) report.Step {
	return report.Step{Why: why, Command: s.command(verb, words...)}
}

// lost reports whether the scope had a lock, and has none now.
func (s *scope) lost() bool { return s.lockText == nil && s.memory.HadLock }

// A RefusedError ends a command before it starts on any extension, and carries
// the report that says why.
type RefusedError struct{ Report *report.Report }

func (e *RefusedError) Error() string { return "refused" }

// configure reads every layer, and what is remembered of both scopes.
func (w *Workspace) configure() error {
	if err := w.readLayers(); err != nil {
		return &UsageError{err}
	}
	w.openMachine()
	return nil
}

func (w *Workspace) openMachine() {
	env := host.Env{Home: w.opts.Home, Project: w.project.dir, Cwd: w.opts.Cwd, GOOS: runtime.GOOS,
		Getenv: w.hostVariable, Custom: w.project.cfg.Hosts, Limits: w.scope.cfg.Limits}
	if !w.foreign {
		env.System = filepath.VolumeName(w.opts.Home) + string(filepath.Separator)
	}
	w.machine = host.Open(env)
}

func (w *Workspace) readLayers() (err error) {
	var above []*config.Layer
	// A variable can add a layer below the system's own, and never replace it.
	for _, path := range []string{config.SystemFile(), w.opts.Env.Get("EXTLOCK_SYSTEM_CONFIG")} {
		if path == "" {
			continue
		}
		layer, err := config.Read(config.System, config.Abs(path, w.opts.Cwd, w.opts.Home), nil, "")
		if err != nil {
			return err
		}
		if !layer.Exists && path != config.SystemFile() {
			return fmt.Errorf("EXTLOCK_SYSTEM_CONFIG names %s, which does not exist", path)
		}
		above = append(above, layer)
	}
	for _, s := range []*scope{w.user, w.project} {
		level, env := config.Project, config.Env(nil)
		if s == w.user {
			level, env = config.User, w.opts.Env
		}
		if s.layer, err = config.Read(level, filepath.Join(s.dir, config.ManifestName), env, w.opts.Cwd); err != nil {
			if s == w.user || w.scope == w.project {
				return err
			}
			s.layer = &config.Layer{Level: level} // the project that one happens to be in is not the subject
		}
		if s.memory, err = w.store.Recall(s.dir); err != nil {
			return err
		}
		s.trusted, s.manifest = s == w.user || s.memory.Trusted || w.opts.Trust, nil
		above = append(above, s.layer)
		if s.cfg, err = config.Merge(above, s.trusted, w.opts.Home); err != nil {
			return err
		}
		s.cfg.Policy.Strict = w.opts.Strict
	}
	return nil
}

// open is how a command that reads the scope's lock starts.
func (w *Workspace) open(ctx context.Context, command string) error {
	if err := w.settle(ctx); err != nil {
		return err
	}
	if command != "run" { // its messages go to a host's log
		w.tellRecovery(w.scope)
	}
	if err := w.configure(); err != nil {
		return err
	}
	return w.readLock(w.scope, command)
}

// begin is how a command that writes starts.
func (w *Workspace) begin(ctx context.Context, command string) error {
	if w.opts.DryRun {
		return w.open(ctx, command)
	}
	if w.scope == w.user && !w.opts.Global && w.tx == nil {
		w.opts.UI.Notice("this folder is no project, so your own scope is used, as with --global")
	}
	if err := w.acquire(ctx); err != nil {
		return err
	}
	w.writing = true
	return w.open(ctx, command)
}

// withoutSettings sets the workspace up as if there were no extlock.toml.
func (w *Workspace) withoutSettings() {
	for _, s := range []*scope{w.user, w.project} {
		s.layer, s.lock = &config.Layer{}, nil
		s.cfg, _ = config.Merge(nil, false, w.opts.Home) // only a layer can be at fault
	}
	w.openMachine()
}

// tellRecovery passes on what was done about an interrupted run, by this command or an earlier one.
func (w *Workspace) tellRecovery(s *scope) {
	for _, message := range w.store.TakeMessages(s.dir) {
		w.opts.UI.Alert(message)
	}
}
