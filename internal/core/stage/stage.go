// Package stage makes the changes that a command has decided on: to extensions'
// files, hosts' settings, extlock.toml and the lock. They are collected in a
// [Change], and take effect together or not at all.
//
// It does not ask whether a change is allowed. The caller has asked package decide.
package stage

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/lockfile"
)

// A Change is all that one command is about to write to its scope. Extensions
// may be put from several goroutines. In a dry run it writes nothing.
type Change struct {
	scope *scope.Scope

	manifest []byte // extlock.toml as it has been edited; nil until it is
	declared bool   // a table has been added to it
	// madeTrusted is set if the change is what makes its project trusted.
	madeTrusted bool
	originals   originalsPlan

	mu       sync.Mutex
	settings map[string]*settingsFile // by real path
	entries  []host.Item              // the servers and hooks that are being edited, as the survey found them
	bundles  map[string]bool          // the servers' folders that are staged
	emptied  []string                 // folders of extlock's own that may be left with no file
	deeds    []store.Deed             // what undo will say of the change
}

// New starts a change to a scope that is loaded.
func New(s *scope.Scope) *Change {
	return &Change{scope: s, settings: map[string]*settingsFile{}, bundles: map[string]bool{}}
}

// EnsureLock starts a lock where there is none.
func (c *Change) EnsureLock() {
	if c.scope.Lock == nil {
		c.scope.Lock = lockfile.New()
	}
}

// Record puts an entry in the lock.
func (c *Change) Record(entry lockfile.Entry) {
	c.EnsureLock()
	c.scope.Lock.Set(entry)
}

// Forget takes an entry out of the lock.
func (c *Change) Forget(key extlock.Key) { c.scope.Lock.Delete(key) }

// Commit writes everything, and adds what it set aside to r.
func (c *Change) Commit(r *report.Report) error {
	s := c.scope
	if s.DryRun {
		return nil
	}
	lock, err := c.changedLock()
	if err == nil {
		err = c.stageFiles(lock)
	}
	if err == nil {
		err = c.describe()
	}
	if err != nil {
		return &store.RolledBackError{Cause: err}
	}
	asides, err := s.Tx().Commit()
	r.SetAside = append(r.SetAside, moves(asides)...)
	if err != nil {
		return err
	}
	for _, dir := range c.emptied {
		removeEmpty(dir, 3) // which stops above the plugins' own folders
	}
	s.Store.TrimCache(config.LockName)
	if lock != nil && len(s.Config.Policy.LockSigners) > 0 {
		s.UI.Notice("the lock has changed, and is refused until it is signed: " + s.Command("sign --lock --key KEY"))
	}
	s.Remember(func(m *store.Memory) { m.HadLock = m.HadLock || s.Lock != nil })
	return s.SaveMemory()
}

func moves(asides []store.Aside) (list []report.Move) {
	for _, aside := range asides {
		list = append(list, report.Move{From: aside.From, To: aside.Path, Copy: aside.Copy})
	}
	return list
}

func (c *Change) stageFiles(lock []byte) error {
	s := c.scope
	if err := s.CheckSettingsUnchanged(); err != nil {
		return err
	}
	if err := c.stageSettings(); err != nil {
		return err
	}
	if c.manifest != nil {
		if err := putFile(s, s.Layer.Path, c.manifest, 0o666, store.Replace{Was: store.SeenFile(s.Layer.Text)}); err != nil {
			return err
		}
	}
	if lock == nil {
		return nil
	}
	if err := putFile(s, s.LockPath(), lock, 0o666, store.Replace{Was: store.SeenFile(s.LockText)}); err != nil {
		return err
	}
	if s.HasFiles() || s.Memory().Trusted {
		return nil
	}
	// A project whose first file extlock makes is trusted. That is written
	// first, so that it also holds if the next run has to finish this one.
	c.madeTrusted = true
	s.Remember(func(m *store.Memory) { m.Trusted = true })
	return s.Store.Remember(store.Memory{Dir: s.Dir, Trusted: true, HadLock: s.Memory().HadLock})
}

// changedLock returns the lock's new bytes, or nil if the file says the same
// already, whatever its line endings.
func (c *Change) changedLock() ([]byte, error) {
	s := c.scope
	if s.Lock == nil {
		return nil, nil
	}
	next, err := s.Lock.Bytes()
	if err != nil || bytes.Equal(next, s.LockText) {
		return nil, err
	}
	if old, err := lockfile.Parse(s.LockText); err == nil {
		if rewritten, _ := old.Bytes(); bytes.Equal(rewritten, next) {
			return nil, nil
		}
	}
	return next, nil
}

// putFile stages a file, through a link if it is one.
func putFile(s *scope.Scope, path string, data []byte, perm fs.FileMode, old store.Replace) error {
	place, err := FilePlace(s, path)
	if err != nil {
		return err
	}
	return s.Tx().PutFile(place, data, perm, old)
}

// FilePlace returns where a write to a file really goes. It refuses a link that leads out of a project.
func FilePlace(s *scope.Scope, path string) (store.Place, error) {
	target := store.Real(path)
	place, err := s.WritePlace(filepath.Dir(target), target)
	if err != nil {
		return place, store.LinkRefusal(path, target)
	}
	return place, nil
}

func (c *Change) remove(place store.Place, old store.Replace) error {
	if c.scope.DryRun {
		return nil
	}
	return c.scope.Tx().Remove(place, old)
}
