package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/config"
	"github.com/extlock/extlock/internal/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/store"
	"github.com/extlock/extlock/internal/text"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
	"github.com/extlock/extlock/verify/signature"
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
	// vouched is unset where policy wants the lock signed, and it is absent or being mended.
	vouched bool
}

func (s *scope) lockPath() string { return filepath.Join(s.dir, config.LockName) }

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
	if err := w.configure(); err != nil {
		return err
	}
	return w.readLock(w.scope, command)
}

// begin is how a command that writes starts.
func (w *Workspace) begin(ctx context.Context, command string) error {
	if w.scope == w.user && !w.opts.Global && w.tx == nil {
		w.opts.UI.Notice("this folder is no project, so your own scope is used, as with --global")
	}
	if err := w.acquire(ctx); err != nil {
		return err
	}
	return w.open(ctx, command)
}

// readLock reads a scope's lock, if it has one, and refuses one that policy
// wants signed and is not.
func (w *Workspace) readLock(s *scope, command string) (err error) {
	s.lock, s.vouched = nil, len(s.cfg.Policy.LockSigners) == 0
	if s.lockText, err = text.ReadRaw(s.lockPath(), s.cfg.Limits); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return usagef("cannot read the lock: %w", err)
	}
	lock, err := lockfile.Parse(s.lockText)
	switch {
	case errors.Is(err, lockfile.ErrConflict):
		return usagef("%s %w\nMend it: extlock lock%s", s.lockPath(), err, flags(s))
	case errors.Is(err, lockfile.ErrNewer):
		return usagef("%s %w\nUpgrade extlock.", s.lockPath(), err)
	case err != nil:
		return usagef("%s %w\nRestore it from version control or a backup.", s.lockPath(), err)
	}
	if err := w.locatable(s, lock); err != nil {
		return err
	}
	if d := w.judgeLock(s); !d.Verdict.Allowed() {
		r := w.newReport(command)
		r.AddNotes(s.lockPath(), d, report.Step{Why: "Review it, then sign it", Command: "extlock sign --lock --key KEY" + flags(s)})
		return &RefusedError{r}
	}
	s.lock, s.vouched = lock, true
	return nil
}

// locatable refuses a lock that names a place that no host loads from.
func (w *Workspace) locatable(s *scope, lock *lockfile.Lock) error {
	for _, e := range lock.Entries() {
		if _, err := w.locate(s, e.Key); err != nil && !errors.Is(err, host.ErrElsewhere) {
			hint := ""
			if !s.trusted && s.layer.DescribesHosts() {
				hint = "\nThe project's [[host]] tables count once it is trusted: extlock trust"
			}
			return usagef("%s names a place outside the hosts' folders: %w%s", s.lockPath(), err, hint)
		}
	}
	return nil
}

func (w *Workspace) judgeLock(s *scope) verify.Decision {
	sig := extlock.Signature{Status: extlock.Unsigned}
	if len(s.cfg.Policy.LockSigners) == 0 {
		return verify.DecideSigned(sig, nil)
	}
	bundle, err := text.ReadFile(filepath.Join(s.dir, config.LockSignatureName), s.cfg.Limits)
	if err == nil {
		trust := w.withRoot(s.cfg.LockTrust())
		sig = signature.CheckFile(trust, bundle, bytes.NewReader(s.lockText))
		// A checkout may have converted what was signed.
		if unix := bytes.ReplaceAll(s.lockText, []byte("\r\n"), []byte("\n")); sig.Status == extlock.Invalid && len(unix) != len(s.lockText) {
			sig = signature.CheckFile(trust, bundle, bytes.NewReader(unix))
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		sig = extlock.Signature{Status: extlock.Untrusted, Unchecked: true, Reason: err.Error()}
	}
	return verify.DecideSigned(sig, s.cfg.Policy.LockSigners)
}

func (w *Workspace) requireLock() error {
	s, hint := w.scope, ""
	if s.lock != nil {
		return nil
	}
	if _, err := os.Stat(w.user.lockPath()); err == nil {
		hint = "\nFor your own lock, pass --global."
	}
	return usagef("there is no lock at %s\nMake one: extlock lock%s%s", s.lockPath(), flags(s), hint)
}

// set records an entry, and starts a lock where there is none.
func (s *scope) set(e lockfile.Entry) {
	if s.lock == nil {
		s.lock = new(lockfile.Lock)
	}
	s.lock.Set(e)
}

// installed remembers which bytes extlock put in a place.
func (s *scope) installed(key extlock.Key, fingerprint string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.memory.Installed == nil {
		s.memory.Installed = map[string]string{}
	}
	if s.memory.Installed[key.String()] = fingerprint; fingerprint == "" {
		delete(s.memory.Installed, key.String())
	}
}

// lastInstalled returns the fingerprint that extlock last put in a place.
func (s *scope) lastInstalled(key extlock.Key) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.memory.Installed[key.String()]
}

// pendingLock returns the lock's new bytes, or nil if the file says the same
// already, whatever its line endings.
func (s *scope) pendingLock() ([]byte, error) {
	if s.lock == nil {
		return nil, nil
	}
	next, err := s.lock.Bytes()
	if err != nil {
		return nil, err
	}
	if bytes.Equal(next, s.lockText) {
		return nil, nil
	}
	if old, err := lockfile.Parse(s.lockText); err == nil {
		if same, _ := old.Bytes(); bytes.Equal(same, next) {
			return nil, nil
		}
	}
	return next, nil
}

// place returns where a write to path really goes. A project's stays in it.
func (s *scope) place(base, path string) (store.Place, error) {
	if s.kind == extlock.Project {
		return store.Confine(s.dir, path)
	}
	return store.Beside(base, path), nil
}

// putFile stages a settings file, through a link if it is one.
func (w *Workspace) putFile(path string, data []byte, perm fs.FileMode, r store.Replace) error {
	target := store.Real(path)
	place, err := w.scope.place(filepath.Dir(target), target)
	if err != nil {
		return store.LinkRefusal(path, target)
	}
	return w.tx.PutFile(place, data, perm, r)
}

// commit writes the scope's files together with everything that was staged.
func (w *Workspace) commit(r *report.Report) error {
	s := w.scope
	next, err := s.pendingLock()
	if err == nil {
		err = w.stageEdits()
	}
	if err == nil && s.manifest != nil {
		err = w.putFile(s.layer.Path, s.manifest, 0o666, store.Replace{})
	}
	if err == nil && next != nil {
		err = w.putFile(s.lockPath(), next, 0o666, store.Replace{})
	}
	// Trust is noted first, so that it also holds if the next run has to finish this one.
	if first := !s.layer.Exists && s.lockText == nil && next != nil; err == nil && first && !s.memory.Trusted {
		err = w.store.Remember(store.Memory{Dir: s.dir, Trusted: true, HadLock: s.memory.HadLock})
		s.memory.Trusted = true
	}
	if err != nil {
		return fmt.Errorf("%w; nothing was changed", err)
	}
	asides, err := w.tx.Commit()
	for _, a := range asides {
		r.SetAside = append(r.SetAside, report.Move{From: a.From, To: a.Path})
	}
	if err != nil {
		return err
	}
	if next != nil && len(s.cfg.Policy.LockSigners) > 0 {
		w.opts.UI.Notice("the lock has changed, and is refused until it is signed: extlock sign --lock --key KEY" + flags(s))
	}
	s.memory.HadLock = s.memory.HadLock || s.lock != nil
	return w.store.Remember(s.memory)
}
