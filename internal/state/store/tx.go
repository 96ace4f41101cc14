package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
)

// stagePrefix starts the name of everything temporary that extlock puts among
// a user's files.
const stagePrefix = ".extlock-"

// A Tx is the sole right to change one scope, and a set of changes to it. They
// are staged beside their destinations and take effect together in [Tx.Commit].
// A process killed at any moment leaves a journal, from which the next [Store.Begin]
// either discards the changes or finishes them.
type Tx struct {
	store Store
	dir   string
	flock *flock.Flock

	mu      sync.Mutex
	journal journal
	roots   map[string]*os.Root
	staged  int
	// recordName is that of its record in the history, once it has one.
	recordName string
}

func (s Store) journalFile(dir string) string { return filepath.Join(s.scopeDir(dir), "journal.json") }

// Busy reports whether a change to the scope in dir is under way or was cut short.
func (s Store) Busy(dir string) bool {
	_, err := os.Stat(s.journalFile(dir))
	return err == nil
}

// Begin waits for the scope in dir, calling waiting if another process has it,
// and recovers from any interrupted change.
func (s Store) Begin(ctx context.Context, dir string, waiting func()) (*Tx, error) {
	if err := os.MkdirAll(s.scopeDir(dir), 0o700); err != nil {
		return nil, s.stateError(err)
	}
	tx := &Tx{store: s, dir: dir, flock: flock.New(filepath.Join(s.scopeDir(dir), "lock")), roots: map[string]*os.Root{}}
	got, err := tx.flock.TryLock()
	if err == nil && !got {
		waiting()
		_, err = tx.flock.TryLockContext(ctx, 20*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot get sole use of %s: %w", dir, err)
	}
	if err := tx.recover(); err != nil {
		tx.release()
		return nil, fmt.Errorf("cannot recover from an interrupted run (its journal is %s): %w", s.journalFile(dir), err)
	}
	s.deleteSpent(dir)
	return tx, nil
}

// Close discards what was not committed, and lets other processes in.
func (tx *Tx) Close() {
	if tx.journal.Phase == staging {
		_ = tx.finish() // what it cannot clear stays in the journal for the next run
	}
	tx.release()
}

func (tx *Tx) release() {
	for _, root := range tx.roots {
		root.Close()
	}
	_ = tx.flock.Close()
}

// Replace says what is in a place now, and what becomes of it.
type Replace struct {
	Was Seen `json:"was,omitzero"`
	// Keep is why it has to be set aside. Empty means that it may be deleted.
	Keep string `json:"keep,omitempty"`
	// Carry lists paths inside it that move into the new folder. They have to
	// be among those that Was leaves out.
	Carry []string `json:"carry,omitempty"`
}

// PutTree stages a folder. It is safe to call from several goroutines.
func (tx *Tx) PutTree(p Place, t *tree.Tree, r Replace) error {
	table, err := lockfile.Hash(t, extlock.Limits{})
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", p.Path(), err)
	}
	s := step{Place: p, Replace: r, Now: SeenFiles(table, r.Carry)}
	return tx.stage(s, func(root *os.Root, name string) error {
		if err := writeTree(root, name, t); err != nil {
			return err
		}
		if old, err := root.Lstat(p.Rel); err == nil {
			return errors.Join(inheritInside(root, name, p.Rel, old), inherit(root, name, old))
		}
		return nil
	})
}

// PutFile stages a file, with the owner and mode of the one that it replaces,
// or else with perm.
func (tx *Tx) PutFile(p Place, data []byte, perm fs.FileMode, r Replace) error {
	s := step{Place: p, Replace: r, File: true, Now: SeenFile(append([]byte{}, data...))}
	return tx.stage(s, func(root *os.Root, name string) error { return createLike(root, name, p.Rel, data, perm) })
}

// Remove stages the removal of whatever is in a place.
func (tx *Tx) Remove(p Place, r Replace) error {
	return tx.stage(step{Place: p, Replace: r, Remove: true}, func(*os.Root, string) error { return nil })
}

func (tx *Tx) stage(s step, write func(root *os.Root, name string) error) error {
	if s.Was.Digest == unread && s.Keep == "" {
		s.Keep = "could not be read before it was replaced"
	}
	s.Made = firstAbsent(s.Path())
	root, err := tx.reserve(&s)
	if err == nil {
		err = write(root, s.staged())
	}
	if _, inState := errors.AsType[*stateError](err); inState {
		return err
	} else if err != nil {
		return fmt.Errorf("cannot write %s: %w", s.Path(), withoutPath(err))
	}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.journal.Steps = append(tx.journal.Steps, s)
	return nil
}

// reserve names a step's files in its root's stage folder, which is in the
// journal before it is on disk.
func (tx *Tx) reserve(s *step) (*os.Root, error) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	j := &tx.journal
	if j.Stages == nil {
		j.Phase, j.Stages = staging, map[string]string{}
	}
	if j.Stages[s.Root] == "" {
		j.Stages[s.Root] = stagePrefix + rand.Text()[:10]
		if err := tx.record(staging); err != nil {
			delete(j.Stages, s.Root)
			return nil, err
		}
		if err := os.MkdirAll(s.Root, 0o777); err != nil {
			return nil, err
		}
	}
	root, err := tx.root(s.Root)
	if err != nil {
		return nil, err
	}
	tx.staged++
	s.Name = j.Stages[s.Root] + "/" + strconv.Itoa(tx.staged)
	return root, root.MkdirAll(j.Stages[s.Root], 0o700)
}

func (tx *Tx) root(dir string) (*os.Root, error) {
	if tx.roots[dir] == nil {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return nil, err
		}
		tx.roots[dir] = root
	}
	return tx.roots[dir], nil
}

// Staged reports whether there is anything to commit.
func (tx *Tx) Staged() bool { return len(tx.journal.Steps) > 0 }

// Commit makes every staged change, or none, and returns what it set aside. It
// makes none if a place no longer holds what was read there.
func (tx *Tx) Commit() ([]Aside, error) {
	if len(tx.journal.Steps) == 0 {
		defer func() { tx.journal.Record, tx.journal.Heading = "", nil }()
		return nil, tx.remember()
	}
	if err := tx.record(applying); err != nil {
		return nil, err
	}
	return tx.forward()
}
