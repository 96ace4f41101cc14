// Package workspace holds the use cases, one file each. It only sequences the
// parts: it gathers evidence, hands it to the gate, and writes what the gate
// allows.
package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
)

// Options are what every command is told.
type Options struct {
	Cwd     string // absolute
	Home    string // absolute; empty for the one that Env names
	Env     config.Env
	Global  bool
	Offline bool
	Strict  bool
	Trust   bool
	DryRun  bool // a command that writes only says what it would do
	Version string
	UI      UI
}

// UI is the person at the other end, or the lack of one.
type UI interface {
	// Confirm shows what is about to happen, and fails unless it is agreed to.
	Confirm(preview *report.Report, question string) error
	// Progress is called from any goroutine as long work goes on.
	Progress(label string, done, total int)
	// Notice says something that is not part of the result.
	Notice(message string)
	// Alert is a notice that has to be seen, however quiet the command is.
	Alert(message string)
}

// A UsageError is a request that cannot be carried out as it was put, or a
// configuration or lock that cannot be read.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }
func (e *UsageError) Unwrap() error { return e.Err }

func usagef(format string, args ...any) error { return &UsageError{fmt.Errorf(format, args...)} }

// A Workspace is a project and a user, as one command sees them.
type Workspace struct {
	opts  Options
	dirs  config.Dirs
	store store.Store
	now   time.Time
	// foreign is set when the home folder is not the environment's own.
	foreign bool

	project, user *scope
	scope         *scope // the one that the command is about
	machine       *host.Machine
	inUse         []string             // the hosts that are set up, as of the last survey
	defined       map[extlock.Key]bool // the servers that hosts have, as of the last survey
	tx            *store.Tx
	writing       bool // the command began as one that may write

	network network
	asides  func() ([]store.Aside, error) // the quarantine, read once

	mu      sync.Mutex
	secrets []string
	edits   map[string]*edit // hosts' settings files, by path
	// editedEntries are the servers and hooks that those edits are about, as the survey found them.
	editedEntries []host.Item
	bundles       map[string]bool // the servers' folders that are staged
}

// Open finds the scopes. Their files are read by each use case, since one that
// writes has to wait for its turn first.
func Open(opts Options) (*Workspace, error) {
	own := opts.Env.Get("HOME")
	if runtime.GOOS == "windows" {
		own = opts.Env.Get("USERPROFILE")
	}
	dirsEnv := opts.Env
	switch {
	case opts.Home == "" && !filepath.IsAbs(own):
		return nil, usagef("the home folder is not known: set HOME, or pass --home DIR")
	case opts.Home == "" || opts.Home == filepath.Clean(own):
		opts.Home = filepath.Clean(own)
	default:
		dirsEnv = nil
	}
	w := &Workspace{opts: opts, dirs: config.UserDirs(opts.Home, dirsEnv), now: time.Now(), foreign: dirsEnv == nil}
	w.network.gitform.Env = opts.Env
	w.store = store.Store{Cache: w.dirs.Cache, State: w.dirs.State}
	w.asides = sync.OnceValues(w.store.Asides)
	w.user = &scope{mu: new(sync.Mutex), kind: extlock.User, dir: w.dirs.Config}
	w.project = &scope{mu: new(sync.Mutex), kind: extlock.Project, dir: config.ProjectRoot(opts.Cwd, w.dirs)}
	// What hosts load from the home folder is the user's, so that folder is no project.
	if w.scope = w.project; opts.Global || w.project.dir == w.dirs.Config || w.project.dir == opts.Home && !config.HoldsScope(opts.Home) {
		w.scope = w.user
	}
	return w, nil
}

// hostVariable is what hosts see of the environment. With another home, this
// machine's variables count only where they point into it.
func (w *Workspace) hostVariable(name string) string {
	value := w.opts.Env.Get(name)
	if _, ok := store.Within(w.opts.Home, value); w.foreign && !ok {
		return ""
	}
	return value
}

// Close discards whatever was staged and not committed.
func (w *Workspace) Close() {
	w.network.close()
	w.release()
}

func (w *Workspace) release() {
	if w.tx != nil {
		w.tx.Close()
		w.tx = nil
	}
}

// acquire takes the sole right to change the command's scope.
func (w *Workspace) acquire(ctx context.Context) (err error) {
	if w.tx == nil {
		w.tx, err = w.store.Begin(ctx, w.scope.dir, func() { w.opts.UI.Notice("waiting for another extlock to finish") })
	}
	return err
}

// settle lets a command that only reads see a whole state: it waits for a
// change that is under way, and completes one that was cut short.
func (w *Workspace) settle(ctx context.Context) error {
	if !w.store.Busy(w.scope.dir) {
		return nil
	}
	return w.acquire(ctx)
}

func (w *Workspace) newReport(command string) *report.Report {
	r := report.New(command, w.project.dir, w.opts.Home)
	r.Now, r.DryRun = w.now, w.opts.DryRun
	return r
}

// seal gives a report the credentials that were met while it was made.
func (w *Workspace) seal(r *report.Report) *report.Report {
	r.Secrets = w.secrets
	return r
}

func (w *Workspace) abs(path string) string { return config.Abs(path, w.opts.Cwd, w.opts.Home) }

// Short writes a path as reports do.
func (w *Workspace) Short(path string) string { return report.Short(path, w.project.dir, w.opts.Home) }
