package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

func (s Store) bundleFile(fingerprint string) string {
	sum := sha256.Sum256([]byte(fingerprint))
	return filepath.Join(s.Cache, "bundles", hex.EncodeToString(sum[:])+".tar")
}

// Keep caches a bundle under its fingerprint.
func (s Store) Keep(fingerprint string, t *tree.Tree) error {
	path := s.bundleFile(fingerprint)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), "*.part")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(t.WriteTar(f), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// HasBundle reports whether the cache has something under a fingerprint.
func (s Store) HasBundle(fingerprint string) bool {
	_, err := os.Stat(s.bundleFile(fingerprint))
	return err == nil
}

// Cached returns a private copy of what the cache has under a fingerprint.
// Anyone may have changed it: the caller has to compare it with the lock.
func (s Store) Cached(fingerprint string, limits extlock.Limits) (*tree.Tree, error) {
	t, err := tree.Archive(s.bundleFile(fingerprint), limits)
	if err != nil {
		return nil, err
	}
	return t, t.Check()
}
