package workspace

import (
	"bytes"
	"io/fs"
	"path/filepath"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/lockfile"
)

// set records an entry, and starts a lock where there is none.
func (s *scope) set(e lockfile.Entry) {
	if s.lock == nil {
		s.lock = lockfile.New()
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
	place, err := w.placeOfFile(path)
	if err != nil {
		return err
	}
	return w.tx.PutFile(place, data, perm, r)
}

// placeOfFile refuses a link that leads out of a project.
func (w *Workspace) placeOfFile(path string) (store.Place, error) {
	target := store.Real(path)
	place, err := w.scope.place(filepath.Dir(target), target)
	if err != nil {
		return place, store.LinkRefusal(path, target)
	}
	return place, nil
}

// discard stages the removal of whatever is in a place.
func (w *Workspace) discard(place store.Place, r store.Replace) error {
	if w.opts.DryRun {
		return nil
	}
	return w.tx.Remove(place, r)
}

// commit writes the scope's files together with everything that was staged.
func (w *Workspace) commit(r *report.Report) error {
	if w.opts.DryRun {
		return nil
	}
	s := w.scope
	next, err := s.pendingLock()
	if err == nil {
		err = w.stageEdits()
	}
	if err == nil && s.manifest != nil {
		err = w.putFile(s.layer.Path, s.manifest, 0o666, store.Replace{Was: store.SeenFile(s.layer.Text)})
	}
	if err == nil && next != nil {
		err = w.putFile(s.lockPath(), next, 0o666, store.Replace{Was: store.SeenFile(s.lockText)})
	}
	// Trust is noted first, so that it also holds if the next run has to finish this one.
	if first := !s.layer.Exists && s.lockText == nil && next != nil; err == nil && first && !s.memory.Trusted {
		err = w.store.Remember(store.Memory{Dir: s.dir, Trusted: true, HadLock: s.memory.HadLock})
		s.memory.Trusted = true
	}
	if err != nil {
		return &store.RolledBackError{Cause: err}
	}
	asides, err := w.tx.Commit()
	for _, a := range asides {
		r.SetAside = append(r.SetAside, report.Move{From: a.From, To: a.Path, Copy: a.Copy})
	}
	if err != nil {
		return err
	}
	if next != nil && len(s.cfg.Policy.LockSigners) > 0 {
		w.opts.UI.Notice("the lock has changed, and is refused until it is signed: " + s.command("sign --lock --key KEY"))
	}
	s.memory.HadLock = s.memory.HadLock || s.lock != nil
	return w.store.Remember(s.memory)
}
