package scope

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/source/gitcmd"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
	"github.com/extlock/extlock/verify/signature"
)

// A LockFile is a scope's lock.
type LockFile struct {
	Lock     *lockfile.Lock // nil when there is none
	LockText []byte         // as it is on disk; nil when there is none
	// LockUnsigned is set where policy wants the lock signed, and it is absent or being mended.
	LockUnsigned bool
}

// LockPath returns the path of the scope's lock.
func (s *Scope) LockPath() string { return filepath.Join(s.Dir, config.LockName) }

// LockSignaturePath returns the path of the lock's signature.
func (s *Scope) LockSignaturePath() string { return filepath.Join(s.Dir, config.LockSignatureName) }

// LockLost reports whether the scope had a lock, and has none now.
func (s *Scope) LockLost() bool { return s.LockText == nil && s.Memory().HadLock }

// ReadLock reads the lock, if there is one. It refuses a lock that policy wants
// signed and that is not.
func (s *Scope) ReadLock() error {
	data, err := text.ReadRaw(s.LockPath(), s.Limits())
	s.LockFile = LockFile{LockText: data, LockUnsigned: len(s.Config.Policy.LockSigners) > 0}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return Usagef("cannot read the lock: %w", err)
	}
	lock, err := lockfile.Parse(data)
	switch {
	case errors.Is(err, lockfile.ErrConflict):
		return Usagef("%s %w\nMend it: %s", s.LockPath(), err, s.Command("lock"))
	case errors.Is(err, lockfile.ErrNewer):
		return Usagef("%s %w\nUpgrade extlock.", s.LockPath(), err)
	case err != nil:
		return Usagef("%s %w\nRestore it from version control or a backup.", s.LockPath(), err)
	}
	if err := s.CheckPlaces(lock); err != nil {
		return err
	}
	decision := verify.DecideSigned(s.lockSignature(), s.Config.Policy.LockSigners)
	if !decision.Verdict.Allowed() {
		r := s.NewReport()
		r.AddNotes(s.LockPath(), decision, s.Step("Review it, then sign it", "sign --lock --key KEY"))
		return &RefusedError{r}
	}
	s.Lock, s.LockUnsigned = lock, false
	return nil
}

// CheckPlaces refuses a lock that names a place that no host loads from.
func (s *Scope) CheckPlaces(lock *lockfile.Lock) error {
	for _, entry := range lock.Entries() {
		_, err := s.Locate(entry.Key)
		if err == nil || errors.Is(err, host.ErrElsewhere) {
			continue
		}
		hint := ""
		if !s.Trusted && s.Layer.DescribesHosts() {
			hint = "\nThe project's [[host]] tables count once it is trusted: extlock trust"
		}
		return Usagef("%s names a place outside the hosts' folders: %w%s", s.LockPath(), err, hint)
	}
	return nil
}

// lockSignature checks the lock's signature, if policy asks for one.
func (s *Scope) lockSignature() extlock.Signature {
	unsigned := extlock.Signature{Status: extlock.Unsigned}
	if len(s.Config.Policy.LockSigners) == 0 {
		return unsigned
	}
	bundle, err := text.ReadFile(s.LockSignaturePath(), s.Limits())
	if errors.Is(err, fs.ErrNotExist) {
		return unsigned
	} else if err != nil {
		return extlock.Signature{Status: extlock.Untrusted, Unchecked: true, Reason: err.Error()}
	}
	trust := s.WithTrustedRoot(s.Config.LockTrust())
	found := signature.CheckFile(trust, bundle, bytes.NewReader(s.LockText))
	// A checkout may have converted what was signed.
	converted := bytes.ReplaceAll(s.LockText, []byte("\r\n"), []byte("\n"))
	if found.Status == extlock.Invalid && len(converted) != len(s.LockText) {
		return signature.CheckFile(trust, bundle, bytes.NewReader(converted))
	}
	return found
}

// RequireLock fails if the scope has no lock.
func (s *Scope) RequireLock() error {
	if s.Lock != nil {
		return nil
	}
	if s.LockLost() {
		return Usagef("there is no lock at %s, and there was one\nRestore it from version control or a backup.\n"+
			"Or record everything as it is now, drift included: %s", s.LockPath(), s.Command("lock"))
	}
	hint := ""
	if _, err := os.Stat(s.User.LockPath()); err == nil {
		hint = "\nFor your own lock, pass --global."
	}
	return Usagef("there is no lock at %s\nMake one: %s%s", s.LockPath(), s.Command("lock"), hint)
}

// LockAt reads the scope's lock as a git revision has it. It returns nil if that has none.
func (s *Scope) LockAt(ctx context.Context, revision string) (*lockfile.Lock, error) {
	commit, err := s.Commit(ctx, revision)
	if err != nil {
		return nil, Usagef("%q is not a commit here (a shallow clone has to fetch it first): %w", revision, err)
	}
	listed, err := s.Git().Output(ctx, "ls-tree", commit, "--", config.LockName)
	if err != nil || len(listed) == 0 {
		return nil, err
	}
	data, err := s.Git().Output(ctx, "cat-file", "blob", commit+":./"+config.LockName)
	if err != nil {
		return nil, err
	}
	lock, err := lockfile.Parse(data)
	if err != nil {
		return nil, Usagef("the lock at %s %w", revision, err)
	}
	return lock, nil
}

// Commit returns the commit that a revision names in the scope's repository.
func (s *Scope) Commit(ctx context.Context, revision string) (string, error) {
	commit, err := s.Git().Output(ctx, "rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
	return strings.TrimSpace(string(commit)), err
}

// Git runs git in the scope's folder.
func (s *Scope) Git() gitcmd.Git { return gitcmd.Git{Env: s.Env, Dir: s.Dir} }
