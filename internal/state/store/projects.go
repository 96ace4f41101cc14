package store

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
)

// NoteProject remembers that an agent has worked in a project, which need have no lock.
// It is a file of its own, so that a hook never writes over what a command is just remembering.
func (s Store) NoteProject(dir string) {
	file := filepath.Join(s.scopeDir(dir), "seen.json")
	if _, err := os.Lstat(file); err != nil {
		_ = writeJSON(file, Memory{Dir: dir}) // a state that cannot be written is no reason to refuse a call
	}
}

// Projects returns the folders of the scopes that the state knows of, in order. Some may be gone.
func (s Store) Projects() (dirs []string) {
	scopes, _ := os.ReadDir(filepath.Join(s.State, "scopes")) // there is none before the first
	for _, scope := range scopes {
		for _, name := range []string{"memory.json", "seen.json"} {
			var known struct{ Dir string }
			data, _ := os.ReadFile(filepath.Join(s.State, "scopes", scope.Name(), name))
			if json.Unmarshal(data, &known) == nil && known.Dir != "" {
				dirs = append(dirs, Real(known.Dir))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(dirs)))
}
