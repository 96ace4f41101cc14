package registry

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/gitcmd"
	"github.com/extlock/extlock/internal/tree"
)

// readCommit lists a commit. Files are read when they are opened.
func (c *Client) readCommit(ctx context.Context, dir, commit string) (*tree.Tree, error) {
	store := &objects{git: gitcmd.Git{Env: c.opts.Env, Dir: dir}, limit: c.opts.Limits.FileBytes}
	c.scratch.onClose(store.close)
	// ls-tree would also take a tag or a tree.
	if _, err := store.read(commit, "commit"); errors.Is(err, fs.ErrNotExist) {
		return nil, failf(errNoCommit, "%s is not a commit of the repository", commit)
	} else if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Folders are listed too, so that a tree bomb of empty ones is counted.
	cmd, err := store.git.Command(ctx, "--git-dir=.", "ls-tree", "-r", "-t", "-z", "--long", commit)
	if err != nil {
		return nil, err
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	entries, err := store.list(bufio.NewReaderSize(out, 64<<10), c.opts.Limits.Entries*listingFactor)
	if err != nil {
		cancel()
	}
	if exit := cmd.Wait(); err == nil && exit != nil {
		err = &gitcmd.Error{Stderr: stderr.String(), Err: exit}
	}
	return tree.New(entries), err
}

// objects reads a repository through one "git cat-file --batch".
type objects struct {
	git   gitcmd.Git
	limit int64

	mu  sync.Mutex
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
	err error // once set, the stream is lost
}

func (o *objects) list(listing *bufio.Reader, limit int) (entries []tree.Entry, err error) {
	for n, size := 0, 0; ; n++ {
		record, err := listing.ReadSlice(0)
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		size += len(record)
		if n >= limit || size > limit*256 || errors.Is(err, bufio.ErrBufferFull) {
			return nil, refuse(extlock.RuleLimit,
				"the commit has more than %d entries, or paths of no sane length (%d times limits.entries)", limit, listingFactor)
		} else if err != nil {
			return nil, err
		}
		meta, name, _ := strings.Cut(string(record[:len(record)-1]), "\t")
		fields := strings.Fields(meta) // mode, type, id, size
		if len(fields) != 4 || name == "." || !fs.ValidPath(strings.ToValidUTF8(name, "?")) {
			return nil, &extlock.Refusal{
				Rule: extlock.RuleUnsafePath, Path: name, Reason: "is a name that would leave the repository's folder",
			}
		}
		if fields[1] == "tree" {
			continue
		}
		e, err := o.entry(name, fields[0], fields[2], fields[3])
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
}

func (o *objects) entry(name, mode, id, size string) (e tree.Entry, err error) {
	if mode == "160000" {
		return tree.Entry{Path: name, Special: true}, nil // a submodule
	}
	e = tree.Entry{Path: name, Exec: mode == "100755", Open: func() (io.ReadCloser, error) {
		spool, err := o.read(id, "blob")
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return spool.Entry(name).Open()
	}}
	if e.Size, err = strconv.ParseInt(size, 10, 64); err != nil {
		return e, fmt.Errorf("%s is missing from the repository", name)
	}
	if mode != "120000" {
		return e, nil
	}
	if e.Size == 0 || e.Size > 4096 {
		return e, &extlock.Refusal{Rule: extlock.RuleUnsafePath, Path: name, Reason: "is a link without a usable target"}
	}
	link, err := e.ReadAll()
	return tree.Entry{Path: name, Link: string(link)}, err
}

// read returns a copy of an object. One of another type does not exist.
func (o *objects) read(id, want string) (*tree.Spool, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cmd == nil && o.err == nil {
		o.err = o.start()
	}
	if o.err != nil {
		return nil, o.err
	}
	var header string
	if _, o.err = io.WriteString(o.in, id+"\n"); o.err == nil {
		header, o.err = o.out.ReadString('\n')
	}
	if o.err != nil {
		o.err = fmt.Errorf("git stopped reading the repository: %w", o.err)
		return nil, o.err
	}
	fields := strings.Fields(header) // id, type, size
	if len(fields) != 3 {
		return nil, fs.ErrNotExist
	}
	size, _ := strconv.ParseInt(fields[2], 10, 64)
	if want == "blob" && size > o.limit || size > max(o.limit, 1<<20) {
		o.stop() // the next read starts another, in place of skipping all this
		return nil, refuse(extlock.RuleLimit, "is larger than the limit of %s for one file (limits.file_bytes)", tree.Size(o.limit))
	}
	spool := new(tree.Spool)
	_, err := io.CopyN(spool, o.out, size)
	if err == nil {
		_, err = o.out.Discard(1)
	}
	if err != nil {
		o.stop()
		return nil, err
	}
	if fields[1] != want {
		return nil, fs.ErrNotExist
	}
	return spool, nil
}

func (o *objects) start() error {
	cmd, err := o.git.Command(context.Background(), "--git-dir=.", "cat-file", "--batch")
	if err != nil {
		return err
	}
	if o.in, err = cmd.StdinPipe(); err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	o.cmd, o.out = cmd, bufio.NewReaderSize(out, 64<<10)
	return nil
}

func (o *objects) stop() {
	if o.cmd != nil {
		o.in.Close()
		_ = o.cmd.Process.Kill()
		_ = o.cmd.Wait()
		o.cmd = nil
	}
}

func (o *objects) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stop()
	o.err = errClosed
}
