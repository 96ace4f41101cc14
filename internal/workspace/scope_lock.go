package workspace

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
	"github.com/extlock/extlock/verify/signature"
)

// readLock reads a scope's lock, if it has one, and refuses one that policy
// wants signed and is not.
func (w *Workspace) readLock(s *scope, command string) (err error) {
	s.lock, s.signed = nil, len(s.cfg.Policy.LockSigners) == 0
	if s.lockText, err = text.ReadRaw(s.lockPath(), s.cfg.Limits); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return usagef("cannot read the lock: %w", err)
	}
	lock, err := lockfile.Parse(s.lockText)
	switch {
	case errors.Is(err, lockfile.ErrConflict):
		return usagef("%s %w\nMend it: %s", s.lockPath(), err, s.command("lock"))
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
		r.AddNotes(s.lockPath(), d, s.step("Review it, then sign it", "sign --lock --key KEY"))
		return &RefusedError{r}
	}
	s.lock, s.signed = lock, true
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
	if s.lost() {
		return usagef("there is no lock at %s, and there was one\nRestore it from version control or a backup.\nOr record everything as it is now, drift included: %s", s.lockPath(), s.command("lock"))
	}
	if _, err := os.Stat(w.user.lockPath()); err == nil {
		hint = "\nFor your own lock, pass --global."
	}
	return usagef("there is no lock at %s\nMake one: %s%s", s.lockPath(), s.command("lock"), hint)
}
