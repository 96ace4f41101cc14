package registry

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/source/gitcmd"
	"github.com/extlock/extlock/internal/tree"
)

// These tell what a repository lacks from a repository that is not there.
var (
	errNoRef    = fmt.Errorf("%w", ErrNotFound)
	errNoCommit = fmt.Errorf("%w", ErrNotFound)
)

// A remote is a repository, and the way to ask it.
type remote struct {
	*Client
	url    string
	key    string // for the memo
	origin string // the host that is really asked; empty for a folder
	git    gitcmd.Git
}

func (c *Client) remote(ctx context.Context, ref Reference) (*remote, error) {
	key := fmt.Sprintf("git %s %q ", ref.url, ref.credential())
	return once(ctx, &c.memo, key+"from "+ref.from, func() (*remote, error) { return c.newRemote(ctx, ref, key) })
}

func (c *Client) newRemote(ctx context.Context, ref Reference, key string) (*remote, error) {
	r := &remote{Client: c, url: ref.url, key: key, git: gitcmd.Git{Env: c.opts.Env}}
	scheme, host := gitAddress(ref.url)
	if scheme == "file" {
		if err := r.reachRepository(ctx); err != nil {
			return nil, err
		}
	} else if c.opts.Offline {
		return nil, fmt.Errorf("git: %w", ErrOffline)
	}
	if ref.from != "" && !isForge(host) {
		if err := c.web.Permit(ctx, ref.from, host); err != nil {
			return nil, err
		}
		// git would follow a redirect anywhere.
		r.git.Config = append(r.git.Config, [2]string{"http.followRedirects", "false"})
	}
	// An empty repository to work in, so that none nearby lends its settings.
	var err error
	if r.git.Dir, err = once(ctx, &c.memo, "empty repository", func() (string, error) { return c.bareRepository("") }); err != nil {
		return nil, err
	}
	out, err := r.git.Output(ctx, "--git-dir=.", "ls-remote", "--get-url", "--", ref.url)
	if err != nil {
		return nil, err
	}
	// Only the user's own insteadOf can lead to a transport that Parse refuses.
	scheme, r.origin = gitAddress(strings.TrimSpace(string(out)))
	r.git.Protocols = []string{scheme, "https"}
	// Should this process be killed, a transfer that hangs still ends.
	r.git.Config = append(r.git.Config, [2]string{"http.lowSpeedLimit", "1"},
		[2]string{"http.lowSpeedTime", fmt.Sprint(2*int(c.opts.Timeout.Seconds()) + 10)})
	if ref.secret != nil && ref.secret.user != nil {
		r.lend(ref.secret.user)
	}
	return r, nil
}

// gitAddress returns the transport and host of an address as git reads it.
func gitAddress(address string) (scheme, host string) {
	if u, err := url.Parse(address); err == nil && strings.Contains(address, "://") {
		return u.Scheme, u.Hostname()
	}
	before, after, colon := strings.Cut(address, ":")
	switch {
	case !colon || filepath.IsAbs(address) || strings.Contains(before, "/"):
		return "file", ""
	case strings.HasPrefix(after, ":"): // a remote helper
		return before, before
	}
	return "ssh", before[strings.LastIndex(before, "@")+1:]
}

// lend gives git the credentials from a reference, for that host alone, on no
// command line and without the user's helpers storing them.
func (r *remote) lend(user *url.Userinfo) {
	u, _ := url.Parse(r.url)
	password, _ := user.Password()
	if !printable(user.Username() + password) {
		return
	}
	key := "credential." + u.Scheme + "://" + u.Host + ".helper"
	r.git.Env = append(slices.Clone(r.git.Env), "EXTLOCK_GIT_USER="+user.Username(), "EXTLOCK_GIT_PASSWORD="+password)
	r.git.Config = append(r.git.Config, [2]string{key, ""},
		[2]string{key, `!f() { printf 'username=%s\npassword=%s\n' "$EXTLOCK_GIT_USER" "$EXTLOCK_GIT_PASSWORD"; }; f`})
}

// reachRepository keeps an untrusted project from reading a repository outside it.
func (r *remote) reachRepository(ctx context.Context) error {
	u, err := url.Parse(r.url)
	if err != nil {
		return err
	}
	if runtime.GOOS == "windows" {
		u.Path = strings.TrimPrefix(u.Path, "/")
	}
	dir, err := r.reach(filepath.FromSlash(u.Path))
	if err != nil || r.opts.Trusted || r.opts.User {
		return err
	}
	// A .git file, a link or an alternate could lead out again.
	// So could a NAME.git beside a folder that is no repository itself.
	env := append(slices.Clone(r.opts.Env), "GIT_CEILING_DIRECTORIES="+filepath.Dir(dir))
	out, err := gitcmd.Git{Env: env, Dir: dir}.Output(ctx, "rev-parse", "--git-path", "objects")
	if err != nil {
		return failf(ErrNotFound, "%v", err)
	}
	objects := strings.TrimSpace(string(out))
	if !filepath.IsAbs(objects) {
		objects = filepath.Join(dir, objects)
	}
	if _, err := os.Lstat(filepath.Join(objects, "info", "alternates")); err == nil {
		return failf(ErrUntrusted, "the repository borrows objects from another")
	}
	_, err = r.reach(objects)
	return err
}

// bareRepository makes a repository for ids like the given one. Writing its
// few files saves a process, and takes nothing from the user's templates.
func (c *Client) bareRepository(id string) (string, error) {
	dir, err := c.tempDir()
	if err != nil {
		return "", err
	}
	config := "[core]\nbare = true\nrepositoryformatversion = 0\n"
	if len(id) == 64 {
		config = "[core]\nbare = true\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
	}
	return dir, errors.Join(os.MkdirAll(filepath.Join(dir, "objects", "pack"), 0o700), os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600))
}

// refs returns the branches, tags and HEAD by full name.
func (r *remote) refs(ctx context.Context) (map[string]target, error) {
	return once(ctx, &r.memo, r.key+"refs", func() (map[string]target, error) {
		out, err := retry(ctx, func() ([]byte, error) {
			return r.ask(ctx, r.git.Dir, "ls-remote", "--", r.url, "HEAD", "refs/heads/*", "refs/tags/*")
		})
		refs := map[string]target{}
		for line := range strings.Lines(string(out)) {
			id, full, _ := strings.Cut(strings.TrimSpace(line), "\t")
			full, peeled := strings.CutSuffix(full, "^{}")
			t := target{commit: id, tip: id, ref: full}
			if peeled {
				t.tip = refs[full].tip
			}
			if parts := strings.SplitN(full, "/", 3); len(parts) == 3 && (parts[1] == "heads" || parts[1] == "tags") {
				t.name = parts[2]
			}
			if isCommit(id) && (t.name != "" || full == "HEAD") {
				refs[full] = t
			}
		}
		return refs, err
	})
}

// download fetches into a new repository, and returns its folder.
func (r *remote) download(ctx context.Context, like string, options []string, refspecs ...string) (string, error) {
	return retry(ctx, func() (string, error) {
		dir, err := r.bareRepository(like)
		if err != nil {
			return "", err
		}
		args := append([]string{"fetch", "--progress", "--no-tags", "--no-recurse-submodules"}, options...)
		_, err = r.ask(ctx, dir, append(append(args, "--", r.url), refspecs...)...)
		return dir, err
	})
}

// history fetches every branch and tag: with files, or if the server can, the
// commits alone. It returns "" for an empty repository.
func (r *remote) history(ctx context.Context, files bool) (string, error) {
	return once(ctx, &r.memo, fmt.Sprint(r.key, "history", files), func() (string, error) {
		refs, err := r.refs(ctx)
		if len(refs) == 0 {
			return "", err
		}
		var like string
		for _, t := range refs {
			like = t.commit
			break
		}
		options := []string{"--update-shallow"}
		if !files {
			options = append(options, "--filter=tree:0")
		}
		refspecs := []string{"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}
		if _, ok := refs["HEAD"]; ok {
			refspecs = append(refspecs, "+HEAD:refs/default")
		}
		return r.download(ctx, like, options, refspecs...)
	})
}

// commits lists the history of t, or with no ref in t, of all branches and
// tags. Asking git about one commit instead might make it fetch that commit.
func (r *remote) commits(ctx context.Context, t target, files bool) (dir string, ids []string, err error) {
	if dir, err = r.history(ctx, files); err != nil || dir == "" {
		return "", nil, err
	}
	from := t.ref
	switch from {
	case "":
		from = "--all"
	case "HEAD":
		from = "refs/default"
	}
	ids, err = once(ctx, &r.memo, dir+" "+from, func() ([]string, error) {
		out, err := gitcmd.Git{Env: r.opts.Env, Dir: dir}.Output(ctx, "--git-dir=.", "rev-list", "--date-order", from, "--")
		return strings.Fields(string(out)), err
	})
	return dir, ids, err
}

func (r *remote) reaches(ctx context.Context, t target, commit string) (bool, error) {
	_, ids, err := r.commits(ctx, t, false)
	return slices.Contains(ids, commit), err
}

func (r *remote) withPrefix(ctx context.Context, prefix string) ([]string, error) {
	_, ids, err := r.commits(ctx, target{}, false)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !strings.HasPrefix(id, prefix) }), err
}

// checkout returns the files of a commit. Nothing is checked out on disk.
func (r *remote) checkout(ctx context.Context, t target) (*tree.Tree, error) {
	return once(ctx, &r.memo, r.key+t.commit, func() (*tree.Tree, error) {
		want := t.tip
		if want == "" {
			want = t.commit
		}
		dir, err := r.download(ctx, want, []string{"--depth=1"}, want)
		if errors.Is(err, errUnwilling) {
			var ids []string
			if dir, ids, err = r.commits(ctx, target{}, true); err == nil && !slices.Contains(ids, t.commit) {
				err = failf(errNoCommit, "the repository has no commit %s", t.commit)
			}
		}
		if err != nil {
			return nil, err
		}
		return r.readCommit(ctx, dir, t.commit)
	})
}
