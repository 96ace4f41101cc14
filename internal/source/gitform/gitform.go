// Package gitform gives files on disk the form that git has for them, so that
// a lock made on a Windows checkout holds on Linux.
package gitform

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock/internal/source/gitcmd"
	"github.com/extlock/extlock/internal/tree"
)

// Modes in git's index.
const (
	modeExecutable = "100755"
	modeLink       = "120000"
)

// A Reader reads each repository's index once. It is safe for concurrent use.
type Reader struct {
	Env []string

	repos sync.Map // root -> *repo
}

type repo struct {
	once     sync.Once
	git      gitcmd.Git
	modes    map[string]string
	fileMode bool // execute bits on disk mean something
}

// Apply returns t, the files of the folder or lone file at root, with git's
// line endings, modes and links for those that git tracks.
func (r *Reader) Apply(ctx context.Context, root string, t *tree.Tree) (*tree.Tree, error) {
	dir, err := filepath.EvalSymlinks(root)
	if err != nil || len(t.Entries()) == 0 {
		return t, err
	}
	if in, err := os.Stat(dir); err == nil && !in.IsDir() {
		dir = filepath.Dir(dir)
	}
	repo, prefix := r.find(ctx, dir)
	if repo == nil {
		return t, nil
	}
	converted := sync.OnceValues(func() (map[string]bool, error) { return repo.converted(ctx, prefix) })
	entries := slices.Clone(t.Entries())
	for i, e := range entries {
		name := path.Join(prefix, e.Path)
		mode, tracked := repo.modes[name]
		if !tracked || e.Open == nil {
			continue
		}
		content, err := e.ReadAll()
		if err != nil {
			return nil, err
		}
		// Where git cannot make a link, it writes the target as text.
		if mode == modeLink && len(content) > 0 && !bytes.ContainsAny(content, "\n\x00") {
			entries[i] = tree.Entry{Path: e.Path, Link: string(content)}
			continue
		}
		if bytes.Contains(content, []byte("\r\n")) {
			names, err := converted()
			if err != nil {
				return nil, err
			}
			if names[name] {
				entries[i] = tree.Bytes(e.Path, bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")))
			}
		}
		entries[i].Exec = mode == modeExecutable || e.Exec && repo.fileMode
	}
	return tree.New(entries), nil
}

// find returns the repository that dir is in, and dir's path in it.
func (r *Reader) find(ctx context.Context, dir string) (*repo, string) {
	for root := dir; ; root = filepath.Dir(root) {
		if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			v, _ := r.repos.LoadOrStore(root, &repo{git: gitcmd.Git{Env: r.Env, Dir: root}})
			found := v.(*repo)
			found.once.Do(func() { found.read(ctx) })
			prefix, _ := filepath.Rel(root, dir)
			return found, filepath.ToSlash(prefix)
		}
		if root == filepath.Dir(root) {
			return nil, ""
		}
	}
}

// read leaves the index empty where git cannot give one. The files are then
// taken as they are, like any others that are not tracked.
func (r *repo) read(ctx context.Context) {
	index, _ := r.git.Output(ctx, "ls-files", "--stage", "-z")
	r.modes = map[string]string{}
	for record := range strings.SplitSeq(string(index), "\x00") {
		if info, name, ok := strings.Cut(record, "\t"); ok {
			r.modes[name], _, _ = strings.Cut(info, " ")
		}
	}
	setting, _ := r.git.Output(ctx, "config", "--type=bool", "--get", "core.filemode")
	r.fileMode = string(bytes.TrimSpace(setting)) != "false"
}

// converted lists the files below dir that have LF in the index and CRLF on disk.
func (r *repo) converted(ctx context.Context, dir string) (map[string]bool, error) {
	out, err := r.git.Output(ctx, "--literal-pathspecs", "ls-files", "--eol", "-z", "--", dir)
	names := map[string]bool{}
	for record := range strings.SplitSeq(string(out), "\x00") {
		info, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(info)
		names[name] = len(fields) > 1 && fields[0] == "i/lf" && fields[1] == "w/crlf" && !slices.Contains(fields, "attr/-text")
	}
	return names, err
}
