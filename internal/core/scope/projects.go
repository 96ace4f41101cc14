package scope

import (
	"os"
	"slices"

	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
)

// SeenProjects opens each project that extlock has changed or trusted, or that
// an agent has worked in under the hook, if it is still there. The caller has to close them.
func (s *Scope) SeenProjects() (projects []*Scope) {
	opened := []string{store.Real(s.Dir)}
	for _, dir := range s.Store.Projects() {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			continue
		}
		if project := s.OpenAt(dir, false); !project.IsUser() && !slices.Contains(opened, project.Dir) {
			project.Away, projects, opened = true, append(projects, project), append(opened, project.Dir)
		}
	}
	return projects
}

// OwnEnv returns the variables that say where the user's programs keep their files. With another home, this machine's do not.
func (s *Shared) OwnEnv() config.Env {
	if s.foreignHome {
		return nil
	}
	return s.Env
}
