package registry

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

const (
	scratchPrefix = "extlock-fetch-"
	lockSuffix    = ".lock"
)

var errClosed = errors.New("the registry client is closed")

// A scratch is the folder for what other programs must write under real names.
// A file beside it stays locked while its owner lives, so that the next client
// can tell and remove what a killed one left.
type scratch struct {
	mu      sync.Mutex
	dir     string
	lock    *flock.Flock
	closers []func()
	closed  bool
}

// tempDir returns a new, empty folder that lasts until the client is closed.
func (c *Client) tempDir() (string, error) {
	s := &c.scratch
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return "", errClosed
	}
	if s.dir == "" {
		parent, err := filepath.Abs(cmp.Or(c.getenv("TMPDIR"), os.TempDir()))
		if err == nil {
			sweep(parent)
			err = s.claim(parent)
		}
		if err != nil {
			return "", fmt.Errorf("cannot make a temporary folder: %w", err)
		}
	}
	return os.MkdirTemp(s.dir, "")
}

func (s *scratch) claim(parent string) error {
	for range 10 {
		dir := filepath.Join(parent, scratchPrefix+rand.Text())
		lock := flock.New(dir + lockSuffix)
		if err := lock.Lock(); err != nil {
			return err
		}
		// Another client may have swept the file away before it was locked.
		if _, err := os.Lstat(lock.Path()); err != nil {
			_ = lock.Close()
			continue
		}
		if err := os.Mkdir(dir, 0o700); err != nil {
			return errors.Join(err, discard(lock))
		}
		s.dir, s.lock = dir, lock
		return nil
	}
	return errors.New("its lock file keeps vanishing")
}

// sweep removes the folders of dead clients, as far as it can.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, e := range entries {
		if !e.Type().IsRegular() || !strings.HasPrefix(e.Name(), scratchPrefix) || !strings.HasSuffix(e.Name(), lockSuffix) {
			continue
		}
		lock := flock.New(filepath.Join(parent, e.Name()), flock.SetFlag(os.O_RDWR))
		if dead, _ := lock.TryLock(); dead {
			_ = discard(lock)
		}
	}
}

// discard removes a folder, then its lock file.
func discard(lock *flock.Flock) error {
	if err := os.RemoveAll(strings.TrimSuffix(lock.Path(), lockSuffix)); err != nil {
		return errors.Join(err, lock.Close())
	}
	stuck := os.Remove(lock.Path()) != nil // Windows removes no open file
	err := lock.Close()
	if stuck {
		_ = os.Remove(lock.Path())
	}
	return err
}

func (s *scratch) onClose(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closers = append(s.closers, f)
}

func (s *scratch) close() error {
	s.mu.Lock()
	closers, lock := s.closers, s.lock
	s.closers, s.lock, s.closed = nil, nil, true
	s.mu.Unlock()
	for _, f := range closers {
		f()
	}
	if lock == nil {
		return nil
	}
	return discard(lock)
}
