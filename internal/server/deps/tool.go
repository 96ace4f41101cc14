package deps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock/internal/confine/sandbox"
	"github.com/extlock/extlock/internal/server/confined"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/server/proc"
	"github.com/extlock/extlock/internal/syntax/environ"
)

// scratch makes a work folder, and clears those that killed processes left.
func (o Options) scratch() (string, error) {
	parent := filepath.Join(o.CacheDir, "work")
	entries, _ := os.ReadDir(parent) // absent at first
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			os.RemoveAll(filepath.Join(parent, e.Name()))
		}
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "")
}

// A toolError is a failure of npm or uv, with the end of what it printed.
type toolError struct {
	tool, output string
	err          error
}

func (e *toolError) Error() string {
	return fmt.Sprintf("%s failed (%v):\n%s", e.tool, e.err, e.output)
}
func (e *toolError) Unwrap() error { return e.err }

func (o Options) runTool(ctx context.Context, name string, argv, env []string, dir string) error {
	var output proc.Tail
	// As for extlock's own requests, no proxy stands before this machine.
	direct := strings.TrimPrefix(cmp.Or(environ.Get(env, "no_proxy"), environ.Get(env, "NO_PROXY"))+",localhost,127.0.0.1,::1", ",")
	// Nor does a resolver load code that was meant for, or aimed at, a server.
	env = slices.DeleteFunc(slices.Clone(env), func(v string) bool { return strings.HasPrefix(v, "NODE_OPTIONS=") })
	env = append(env, "NO_PROXY="+direct, "no_proxy="+direct)
	cmd := proc.Command(argv, launch.WithPath(env, filepath.Dir(argv[0])), dir)
	cmd.Stdout, cmd.Stderr = &output, &output
	var starter proc.Starter
	if o.confinement != nil {
		policy := *o.confinement
		policy.Code = slices.Concat(policy.Code, confined.Runtime(argv[0], policy.Home))
		policy.Note = func(a sandbox.Access) { fmt.Fprintf(&output, "\n(its sandbox denied: %s %s)\n", a.Kind, a.Subject) }
		starter = policy.Start
	}
	if err := starter.Run(ctx, cmd); err != nil {
		return &toolError{name, output.String(), err}
	}
	return nil
}

// said reports whether err is a failure of npm or uv that holds some text.
func said(err error, text string) bool {
	e, ok := errors.AsType[*toolError](err)
	return ok && strings.Contains(e.output, text)
}
