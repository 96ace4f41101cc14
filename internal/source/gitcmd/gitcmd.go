// Package gitcmd runs the user's git so that no repository can make it run
// anything.
//
// The user's own configuration applies: credentials, insteadOf, proxies. Hooks,
// fsmonitor, prompts, maintenance, replacement objects, lazy fetches and every
// transport but https, http, ssh and file are off, and variables that point at
// another repository are dropped.
//
// Filters and diff drivers have no switch. Use plumbing that reads objects or
// the index (ls-tree, ls-files, cat-file, rev-list), and nothing that compares
// with the working copy (status, diff, add, ls-files --modified).
package gitcmd

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock/internal/syntax/environ"
)

// A Git says how to run git.
type Git struct {
	Env []string // the only environment that is used, PATH included
	Dir string   // where it runs
	// Protocols are the transports allowed; empty means https, http, ssh and file.
	Protocols []string
	// Config holds pairs of key and value. They travel in the environment,
	// where other users cannot read them, and need git 2.31.
	Config [][2]string
}

// inherited reports whether git may see this variable. A git hook that calls
// extlock has GIT_DIR and its like set, and tracing would print credentials.
func inherited(pair string) bool {
	key, _, _ := strings.Cut(strings.ToUpper(pair), "=")
	rest, isGit := strings.CutPrefix(key, "GIT_")
	return !isGit || slices.ContainsFunc([]string{
		"CONFIG_", "SSH", "SSL_", "PROXY_", "HTTP_", "ASKPASS", "EXEC_PATH", "CEILING_DIRECTORIES",
	},
		func(prefix string) bool { return strings.HasPrefix(rest, prefix) })
}

// Command returns a git command that has not started.
func (g Git) Command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	protocols := "https:http:ssh:file"
	if len(g.Protocols) > 0 {
		protocols = strings.Join(slices.DeleteFunc(slices.Clone(g.Protocols), func(p string) bool { return p == "ext" || p == "fd" }), ":")
	}
	env := slices.DeleteFunc(slices.Clone(g.Env), func(pair string) bool { return !inherited(pair) })
	env = append(env, "GIT_ALLOW_PROTOCOL="+protocols, "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never",
		"SSH_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1",
		"GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "LC_ALL=C", "LANGUAGE=C")
	n, _ := strconv.Atoi(environ.Get(env, "GIT_CONFIG_COUNT"))
	for i, pair := range g.Config {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", n+i, pair[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n+i, pair[1]),
			fmt.Sprintf("GIT_CONFIG_COUNT=%d", n+i+1))
	}
	all := []string{"--no-pager"}
	for _, setting := range []string{"core.hooksPath=" + os.DevNull, "core.fsmonitor=", "core.askPass=", "core.alternateRefsCommand=true",
		"credential.interactive=false", "gc.auto=0", "maintenance.auto=false", "fetch.recurseSubmodules=false",
		"fetch.writeCommitGraph=false", "log.showSignature=false"} {
		all = append(all, "-c", setting)
	}
	cmd, err := Program(ctx, env, "git", append(all, args...)...)
	if err != nil {
		return nil, err
	}
	cmd.Dir = g.Dir
	return cmd, nil
}

// Output runs git and returns what it printed. If git fails, the error is an [*Error].
func (g Git) Output(ctx context.Context, args ...string) ([]byte, error) {
	cmd, err := g.Command(ctx, args...)
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, &Error{Stderr: stderr.String(), Err: err}
	}
	return out, nil
}

// An Error is a failure of git.
type Error struct {
	Stderr string
	Err    error
}

func (e *Error) Unwrap() error { return e.Err }

// Error gives git's last words, without its progress and without credentials.
func (e *Error) Error() string {
	var kept []string
	for line := range strings.FieldsFuncSeq(e.Stderr, func(r rune) bool { return r == '\n' || r == '\r' }) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "hint:" || strings.Contains(line, "% (") || strings.Contains(line, " objects: ") {
			continue
		}
		for i, w := range words {
			if start, at := strings.Index(w, "://"), strings.LastIndex(w, "@"); start >= 0 && at > start {
				words[i] = w[:start+3] + w[at+1:]
			}
		}
		if len(kept) < 4 {
			kept = append(kept, strings.Join(words, " "))
		}
		if words[0] == "fatal:" {
			break
		}
	}
	if len(kept) == 0 {
		return "git: " + e.Err.Error()
	}
	return "git: " + strings.Join(kept, "; ")
}
