package confined

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/server/proc"
)

// whereAmI has each runtime print its own path, and load nothing of a project's.
var whereAmI = map[string][]string{
	"node":    {"-p", "process.execPath"},
	"python":  {"-I", "-S", "-c", "import sys; print(sys.executable)"},
	"python3": {"-I", "-S", "-c", "import sys; print(sys.executable)"},
}

// BehindShim returns the runtime that a version manager's stand-in would start in dir, or else the
// program itself. The stand-in needs the manager's settings and state, which a confined program does not see.
func BehindShim(ctx context.Context, program string, env []string, dir string) string {
	folder, args := filepath.ToSlash(filepath.Dir(program)), whereAmI[filepath.Base(program)]
	if args == nil || !strings.HasSuffix(folder, "/shims") && !strings.HasSuffix(folder, "/.volta/bin") {
		return program
	}
	var said strings.Builder
	env = launch.Environment(env, []string{"MISE_*", "ASDF_*", "PYENV_*", "VOLTA_*"}, nil)
	cmd := proc.Command(append([]string{program}, args...), env, dir)
	cmd.Stdout = &said
	if proc.Run(ctx, cmd) != nil || !filepath.IsAbs(said.String()) {
		return program
	}
	return strings.TrimSpace(said.String())
}

// Runtimes returns the installations of the runtimes that a script may start by name, and env with their real folders first on PATH.
func Runtimes(ctx context.Context, env []string, dir string, keep ...string) (paths, withPath []string) {
	withPath = env
	for _, name := range []string{"node", "python3", "bun", "deno", "uv"} {
		found, err := launch.Find(env, name)
		if err != nil {
			continue
		}
		program := BehindShim(ctx, found, env, dir)
		if program != found {
			withPath = launch.WithPath(withPath, filepath.Dir(program))
		}
		paths = slices.Concat(paths, Runtime(program, keep...))
	}
	return paths, withPath
}
