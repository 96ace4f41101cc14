// Package store is everything that extlock writes: the cache, the user's
// state, what is set aside, and changes to a scope that happen whole or not at
// all.
package store

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A Store is one user's cache and state folders. Neither need exist.
type Store struct {
	Cache, State string
}

// scopeDir is where the state of the scope in dir is kept. It is outside the
// scope, so that a cloned repository cannot bring its own.
func (s Store) scopeDir(dir string) string {
	sum := sha256.Sum256([]byte(Real(dir)))
	return filepath.Join(s.State, "scopes", hex.EncodeToString(sum[:12]))
}

// A stateError is a failure to write the user's state. It names that folder,
// since the files that the command was to change are not at fault.
type stateError struct {
	dir   string
	cause error
}

func (s Store) stateError(err error) error { return &stateError{s.State, withoutPath(err)} }

func (e *stateError) Unwrap() error { return e.cause }

func (e *stateError) Error() string {
	return fmt.Sprintf("cannot write extlock's state in %s (XDG_STATE_HOME moves it): %v", e.dir, e.cause)
}

// Real follows the links in as much of an absolute path as exists.
func Real(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Real(parent), filepath.Base(path))
	}
	return path
}

// Within reports whether path is dir or lies below it, and returns the
// slash-separated way there. It follows no link.
func Within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}

func writeJSON(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return WriteFile(path, append(data, '\n'), 0o600)
}

// readJSON reports whether the file exists.
func readJSON(path string, v any) (bool, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil {
		err = json.Unmarshal(data, v)
	}
	return true, err
}

// WriteFile replaces one file, which is never seen half written. It replaces a
// link rather than follow it.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer root.Close()
	temp := stagePrefix + rand.Text()
	if err = createLike(root, temp, filepath.Base(path), data, perm); err == nil {
		err = root.Rename(temp, filepath.Base(path))
	}
	if err != nil {
		_ = root.Remove(temp)
	}
	return err
}

// createLike creates a file with the owner and mode of the file that it is to
// replace, or with perm if there is none.
func createLike(root *os.Root, name, replaces string, data []byte, perm fs.FileMode) error {
	old, absent := root.Lstat(replaces)
	if absent != nil || !old.Mode().IsRegular() {
		return createSynced(root, name, data, perm)
	}
	if err := createSynced(root, name, data, 0o600); err != nil {
		return err
	}
	return inherit(root, name, old)
}

func createSynced(root *os.Root, name string, data []byte, perm fs.FileMode) error {
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}
