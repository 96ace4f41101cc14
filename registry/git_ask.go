package registry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/gitcmd"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/tree"
)

// A pulse keeps the last of what git prints, and notes that it is alive.
type pulse struct {
	buf   bytes.Buffer
	beats *atomic.Int64
	limit int
	tail  bool // past the limit, drop the start in place of failing
}

func (p *pulse) Write(data []byte) (int, error) {
	p.beats.Add(1)
	p.buf.Write(data)
	if over := p.buf.Len() - p.limit; over > 0 && p.tail {
		p.buf.Next(over)
	} else if over > 0 {
		return 0, io.ErrShortBuffer
	}
	return len(data), nil
}

// ask runs a git command that talks to the remote, in the repository dir. It
// stops one that falls silent or downloads too much.
func (r *remote) ask(parent context.Context, dir string, args ...string) ([]byte, error) {
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	git := r.git
	git.Dir = dir
	cmd, err := git.Command(ctx, append([]string{"--git-dir=.", "-c", "fetch.unpackLimit=1", "-c", "transfer.bundleURI=false"}, args...)...)
	if err != nil {
		return nil, err
	}
	var beats atomic.Int64
	stdout, stderr := &pulse{beats: &beats, limit: int(r.opts.Limits.ReplyBytes)}, &pulse{beats: &beats, limit: 8 << 10, tail: true}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	go func() {
		for last, since := int64(0), time.Now(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			size, err := r.packSize(dir)
			now := beats.Load() + size
			switch {
			case err != nil:
				stop(err)
			case now != last:
				last, since = now, time.Now()
			case time.Since(since) > r.opts.Timeout:
				stop(failf(ErrUnreachable, "the git server sent nothing for %v", r.opts.Timeout))
			}
		}
	}()
	err = cmd.Run()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case stdout.buf.Len() > stdout.limit:
		return nil, refuse(extlock.RuleLimit, "the repository lists more refs than the limit of %s (limits.reply_bytes)",
			tree.Size(r.opts.Limits.ReplyBytes))
	case err != nil && !errors.Is(err, exec.ErrWaitDelay): // ssh may leave a shared connection running
		return nil, classify(&gitcmd.Error{Stderr: stderr.buf.String(), Err: err})
	}
	_, err = r.packSize(dir)
	return stdout.buf.Bytes(), err
}

func (r *remote) packSize(dir string) (size int64, err error) {
	entries, _ := os.ReadDir(filepath.Join(dir, "objects", "pack"))
	for _, e := range entries {
		if in, err := e.Info(); err == nil {
			size += in.Size()
		}
	}
	if limit := r.opts.Limits.BundleBytes; size > limit {
		err = refuse(extlock.RuleLimit, "the repository is larger than the limit of %s (limits.bundle_bytes)", tree.Size(limit))
	}
	return size, err
}

var (
	// errUnwilling is a server that answers, but not to this kind of fetch.
	errUnwilling = fmt.Errorf("%w", ErrUnreachable)
	errBusy      = fmt.Errorf("%w", ErrUnreachable)
)

// classify reads git's message, which is all that it gives.
func classify(err *gitcmd.Error) error {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(strings.ToLower(err.Stderr), p) })
	}
	switch {
	case says("no space left", "quota exceeded", "file too large"):
		return err
	case says("not our ref", "unadvertised object", "does not support shallow", "couldn't find remote ref", "no such remote ref",
		"not valid", "expected sha/ref", "mismatched algorithms", "bad object", "did not send all necessary"):
		return failf(errUnwilling, "%v", err)
	case says("could not read username", "could not read password"):
		return failf(ErrNotAllowed, "the repository is private or does not exist, and git has no credentials for it")
	case says("authentication failed", "permission denied", "access denied", "error: 401", "error: 403",
		"host key verification", "not allowed", "dubious ownership"):
		return failf(ErrNotAllowed, "%v", err)
	case says("repository not found", "' not found", "does not appear to be a git repository", "could not be found", "error: 404"):
		return failf(ErrNotFound, "%v", err)
	case says("error: 429", "error: 50", "http 429", "http 50", "early eof", "connection reset",
		"transfer closed", "unexpected disconnect"):
		return failf(errBusy, "%v", err)
	}
	return failf(ErrUnreachable, "%v", err)
}

// retry repeats work that a busy server failed. git does not pass on Retry-After.
func retry[T any](ctx context.Context, work func() (T, error)) (T, error) {
	for attempt := 1; ; attempt++ {
		value, err := work()
		if !errors.Is(err, errBusy) || attempt == web.MaxAttempts || web.Pause(ctx, attempt) != nil {
			return value, err
		}
	}
}
