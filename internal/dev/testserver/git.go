package testserver

import (
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/extlock/extlock/internal/dev/testenv"
)

// Run runs a program in dir with exactly env, and returns what it printed.
func Run(tb testing.TB, env []string, dir, program string, args ...string) string {
	tb.Helper()
	cmd := exec.Command(testenv.Program(tb, program), args...)
	var stderr strings.Builder
	cmd.Env, cmd.Dir, cmd.Stderr = env, dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		tb.Fatalf("%s %s: %v\n%s%s", program, strings.Join(args, " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// A Repo is a git repository with a working copy.
type Repo struct {
	Dir string
	tb  testing.TB
	env []string
}

// NewRepo makes a repository in dir, on the branch main.
func NewRepo(tb testing.TB, dir string, initOptions ...string) *Repo {
	tb.Helper()
	check(tb, os.MkdirAll(dir, 0o755))
	r := &Repo{Dir: dir, tb: tb, env: testenv.Env(tb)}
	r.Git(append([]string{"init", "-q", "-b", "main", "--template="}, initOptions...)...)
	return r
}

// Git runs git in the repository.
func (r *Repo) Git(args ...string) string {
	r.tb.Helper()
	return Run(r.tb, r.env, r.Dir, "git", args...)
}

// Commit writes the files, commits everything and returns the commit.
func (r *Repo) Commit(files Files) string {
	r.tb.Helper()
	files.Write(r.tb, r.Dir)
	r.Git("add", "-A")
	r.Git("commit", "-q", "--allow-empty", "-m", "change")
	return r.Git("rev-parse", "HEAD")
}

// URL returns the repository's file:// address.
func (r *Repo) URL() string {
	return "file:///" + strings.TrimPrefix(filepath.ToSlash(r.Dir), "/")
}

// GitHTTP serves the repositories below root through git http-backend. Like a
// forge, it can leave trees out of a fetch.
func GitHTTP(tb testing.TB, root string) http.Handler {
	tb.Helper()
	return &cgi.Handler{
		Path: testenv.Program(tb, "git"), Args: []string{"-c", "uploadpack.allowFilter=true", "http-backend"},
		Env:    append(testenv.Env(tb), "GIT_PROJECT_ROOT="+root, "GIT_HTTP_EXPORT_ALL=1"),
		Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
	}
}
