package store

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
)

// ServerDir returns the folder that one server of one scope runs from, and keeps its data in.
func (s Store) ServerDir(scope, key string) string {
	return filepath.Join(s.ServersDir(scope), fmt.Sprintf("%.6x", sha256.Sum256([]byte(key))))
}

// FormerTree returns the tree in the cache where extlock 1 left a server's mutable files, or "".
func (s Store) FormerTree(scope, key string) (dir string, err error) {
	_, err = readJSON(filepath.Join(s.scopeDir(scope), fmt.Sprintf("tree-%.12x.json", sha256.Sum256([]byte(key)))), &dir)
	return dir, err
}
