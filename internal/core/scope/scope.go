// Package scope opens the two scopes that a command can be about: the project
// and the user. A scope is one extlock.toml, its lock, and what the user's
// state remembers of them.
//
// This is the first step of every command. It reads the settings and the lock,
// and holds the clients that reach the network. It knows nothing of the
// extensions on disk. What a command may do is its [Mode], which is fixed when
// the scope is opened.
package scope

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/environ"
)

// A Mode is what one command needs of its scope.
type Mode struct {
	Command string // its name in reports and in the log
	Write   bool   // it may change the scope, and so waits for its turn
	Offline bool   // it promises to make no request
	// AnyRelease makes sources resolve as they do for another installer, which
	// does not hold back a release that is too new.
	AnyRelease bool
	// Unattended is set when a host starts the command, so that nobody reads its messages.
	Unattended bool
	// Reviewing is the folder of a catalogue that it works on. The rules there stand in for all
	// subscriptions, and no approval is required: to give one must not wait for another.
	Reviewing string
	// Kind chooses the scope. If it is empty, the options and the folder do.
	Kind extlock.Scope
}

// A Scope is one extlock.toml and its lock.
type Scope struct {
	*Shared
	Kind extlock.Scope
	Dir  string
	// Away is set for a project other than the one that the command runs in.
	Away bool

	Settings
	LockFile
	// Names describes the scope's extensions as the last survey found them.
	Names Names
}

// Names tells which word a person can type for an extension.
type Names struct {
	Ambiguous map[string]bool // several extensions have it
	OnDisk    map[string]bool // some locked copy that has it is there
}

// Shared is what the two scopes of one command have in common.
type Shared struct {
	Options
	Mode  Mode
	Dirs  config.Dirs
	Store store.Store
	Now   time.Time
	// ProbeTokens is the value of [ProbeTokensVariable], which Env no longer has.
	ProbeTokens string

	Project, User *Scope
	Machine       *host.Machine // nil until the settings are read
	// MainCheckout returns the project's folder in the checkout that it is a linked worktree of, or "".
	MainCheckout func() string
	// HostsInUse and HasServer say what a survey finds on this machine. They are set by the last one.
	HostsInUse []string
	HasServer  func(key extlock.Key) bool
	// ScriptsInUse returns the scripts that its servers and hooks name.
	ScriptsInUse func() []string

	chosen *Scope
	// foreignHome is set when the home folder is not the environment's own.
	foreignHome bool
	tx          *store.Tx
	network     network
	secrets     *secrets
	memoryMu    sync.Mutex
	quarantined func() ([]store.Aside, error)
}

// ProbeTokensVariable holds the user's credentials for probing remote servers.
const ProbeTokensVariable = "EXTLOCK_PROBE_TOKENS"

// Open finds both scopes, and returns the one that the command is about. The
// options have to be complete. It reads none of the scopes' files: see [Scope.Load].
// The caller has to close it.
func Open(opts Options, mode Mode) (*Scope, error) {
	ownHome := opts.Env.Get("HOME")
	if runtime.GOOS == "windows" {
		ownHome = opts.Env.Get("USERPROFILE")
	}
	if opts.Home == "" && !filepath.IsAbs(ownHome) {
		return nil, Usagef("the home folder is not known: set HOME, or pass --home")
	}
	ownHome = filepath.Clean(ownHome)
	opts.Home = cmp.Or(opts.Home, ownHome)
	opts.Offline = opts.Offline || mode.Offline

	// Out of the environment, the tokens are beyond an entry that names the variable, and every program that extlock starts.
	tokens := opts.Env.Get(ProbeTokensVariable)
	opts.Env = environ.Without(opts.Env, ProbeTokensVariable)

	shared := &Shared{
		Options: opts, Mode: mode, Now: time.Now(), ProbeTokens: tokens, foreignHome: opts.Home != ownHome, secrets: new(secrets),
	}
	if shared.foreignHome {
		shared.Dirs = config.UserDirs(opts.Home, nil)
	} else {
		shared.Dirs = config.UserDirs(opts.Home, opts.Env)
	}
	shared.Store = store.Store{Cache: shared.Dirs.Cache, State: shared.Dirs.State}
	shared.quarantined = sync.OnceValues(shared.Store.Asides)
	shared.network.gitform.Env = opts.Env
	shared.User = &Scope{Shared: shared, Kind: extlock.User, Dir: shared.Dirs.Config}
	shared.Project = &Scope{Shared: shared, Kind: extlock.Project, Dir: config.ProjectRoot(opts.Cwd, shared.Dirs)}
	shared.MainCheckout = sync.OnceValue(func() string { return config.MainCheckout(shared.Project.Dir) })
	shared.chosen = shared.Of(cmp.Or(mode.Kind, shared.usualKind()))
	return shared.chosen, nil
}

// usualKind is the project, unless the user's scope was asked for or the folder is no project.
func (s *Shared) usualKind() extlock.Scope {
	// What hosts load from the home folder is the user's, so that folder is no project.
	inHome := s.Project.Dir == s.Home && !config.HoldsScope(s.Home)
	if s.Global || inHome || s.Project.Dir == s.Dirs.Config {
		return extlock.User
	}
	return extlock.Project
}

// Of returns the scope of a kind.
func (s *Shared) Of(kind extlock.Scope) *Scope {
	if kind == extlock.User {
		return s.User
	}
	return s.Project
}

// OpenAt opens the scopes of another working folder, for the same command.
// Trust that was given for this one call carries over only if trust is set.
func (s *Shared) OpenAt(dir string, trust bool) *Scope {
	opts, mode := s.Options, s.Mode
	opts.Cwd, opts.Global, opts.Trust = dir, false, opts.Trust && trust
	mode.Kind = ""
	other, _ := Open(opts, mode) // it fails only when the home folder is not known
	other.secrets = s.secrets
	return other
}

// Load reads the settings and the lock. A command that writes first waits for
// its turn, and keeps it until the scope is closed.
func (s *Scope) Load(ctx context.Context) error {
	var err error
	if s.Writing() {
		if s.IsUser() && !s.Global && s.tx == nil {
			s.UI.Notice("this folder is no project, so your own scope is used, as with --global")
		}
		err = s.Acquire(ctx)
	} else {
		err = s.Settle(ctx)
	}
	if err != nil {
		return err
	}
	if err := s.ReadSettings(); err != nil {
		return err
	}
	if err := s.Sync(ctx); err != nil {
		return err
	}
	return s.ReadLock()
}

// Close discards whatever was staged and not committed.
func (s *Shared) Close() {
	s.network.close()
	s.Release()
}

// Writing reports whether the command really changes its scope.
func (s *Shared) Writing() bool { return s.Mode.Write && !s.DryRun }

// IsUser reports whether this is the user's scope, and not a project's.
func (s *Scope) IsUser() bool { return s.Kind == extlock.User }

// Limits returns the scope's bounds on input.
func (s *Scope) Limits() extlock.Limits { return s.Config.Limits }
