package store

import "path/filepath"

// Under guard --read-only, the state folder is read-only but for the folders here.

// ConfinedDir takes the log of the commands that the agent starts.
func (s Store) ConfinedDir() string { return filepath.Join(s.State, "confined") }

// ServersDir holds the copies that a scope's servers run from, and their data.
func (s Store) ServersDir(scope string) string { return filepath.Join(s.scopeDir(scope), "servers") }
