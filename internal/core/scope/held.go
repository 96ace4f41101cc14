package scope

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/trace"
	"github.com/extlock/extlock/internal/source/gitcmd"
	"github.com/extlock/extlock/internal/state/store"
)

// HeldHere returns this machine's record of an entry's code, and whether it has one.
func (s *Scope) HeldHere(key extlock.Key) (store.Held, bool) {
	s.memoryMu.Lock()
	defer s.memoryMu.Unlock()
	held, ok := s.memory.Held[key.String()]
	return held, ok
}

// SetHeldHere replaces this machine's record of an entry's code.
func (s *Scope) SetHeldHere(key extlock.Key, held store.Held) {
	s.Remember(func(m *store.Memory) {
		if m.Held == nil {
			m.Held = map[string]store.Held{}
		}
		m.Held[key.String()] = held
	})
}

// Ignored returns the paths of those files that git ignores in a project, which are its build outputs.
func (s *Scope) Ignored(ctx context.Context, files []trace.File) (paths []string) {
	var names []string
	for _, file := range files {
		if rel, ok := store.Within(s.Dir, file.Path); ok && file.Text == "" && !s.IsUser() {
			// git stops at a path that goes through a link.
			if store.Real(filepath.Dir(file.Path)) == filepath.Join(store.Real(s.Dir), filepath.Dir(rel)) {
				names = append(names, "./"+rel)
			}
		}
	}
	if names == nil {
		return nil
	}
	cmd, err := gitcmd.Git{Env: s.Env, Dir: s.Dir}.Command(ctx, "check-ignore", "--stdin", "-z")
	if err != nil {
		return nil
	}
	cmd.Env = append(cmd.Env, "GIT_LITERAL_PATHSPECS=0") // check-ignore refuses it, and takes names literally anyway
	cmd.Stdin = strings.NewReader(strings.Join(names, "\x00"))
	out, _ := cmd.Output() // it fails where nothing is ignored, and outside a repository
	for name := range strings.SplitSeq(string(out), "\x00") {
		paths = append(paths, filepath.Join(s.Dir, name))
	}
	return paths
}
