package gitcmd

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/extlock/extlock/internal/syntax/environ"
)

// LookPath finds a program on the PATH in env. Relative folders do not count,
// since they would lie in the project under inspection.
func LookPath(env []string, name string) (string, error) {
	for _, dir := range filepath.SplitList(environ.Get(env, "PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("needs %s: %w", name, exec.ErrNotFound)
}

// Program returns a command for one of the user's tools. It has exactly the
// environment env and no terminal to prompt on, and ends with its children
// when ctx does.
func Program(ctx context.Context, env []string, name string, args ...string) (*exec.Cmd, error) {
	path, err := LookPath(env, name)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = env
	cmd.WaitDelay = 2 * time.Second // a child may outlive it, holding its output open
	detach(cmd)
	return cmd, nil
}
