package deps

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/extlock/extlock"
)

type digest = [sha256.Size]byte

// An item is a file or link that a tree must hold.
type item struct {
	sum     digest
	link    string
	exec    bool
	checked bool                          // compared already, or left to an install script
	open    func() (io.ReadCloser, error) // nil if fetch has written it
	spare   bool                          // a tree that an earlier extlock built lacks it
	seen    bool
	sound   fs.FileInfo // of a file that was found to have the sum
}

// A plan is all that a tree may hold, by slash-separated path.
type plan struct {
	items     map[string]*item
	unchecked map[string]bool // package folders whose install scripts ran
	files     []io.Closer
	// folders returns the folders that hold the items, and may be called once all are added.
	folders func() map[string]bool
}

func newPlan() *plan {
	p := &plan{items: map[string]*item{}, unchecked: map[string]bool{}}
	p.folders = sync.OnceValue(func() map[string]bool {
		folders := map[string]bool{}
		for name := range p.items {
			for name = path.Dir(name); !folders[name]; name = path.Dir(name) {
				folders[name] = true
			}
		}
		return folders
	})
	return p
}

// loose reports whether a name lies in a package whose install scripts ran.
func (p *plan) loose(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if ran, isPackage := p.unchecked[name]; isPackage {
			return ran
		}
	}
	return false
}

// generate adds a file of extlock's own.
func (p *plan) generate(name, content string, exec bool) { p.items[name] = generated(content, exec) }

func generated(content string, exec bool) *item {
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
	return &item{sum: sha256.Sum256([]byte(content)), exec: exec, open: open}
}

func (p *plan) close() {
	for _, f := range p.files {
		f.Close()
	}
}

func workers(ctx context.Context) (*errgroup.Group, context.Context) {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(runtime.GOMAXPROCS(0))
	return g, ctx
}

func (p *plan) write(ctx context.Context, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	g, ctx := workers(ctx)
	for name, it := range p.items {
		g.Go(func() error {
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case it.link != "":
				if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
					return err
				}
				return root.Symlink(it.link, name)
			case it.open != nil:
				return writeFile(root, name, it.exec, it.open)
			case it.exec:
				return root.Chmod(name, 0o755)
			}
			return nil
		})
	}
	return g.Wait()
}

func writeFile(root *os.Root, name string, exec bool, open func() (io.ReadCloser, error)) error {
	r, err := open()
	if err != nil {
		return err
	}
	defer r.Close()
	mode := os.FileMode(0o644)
	if exec {
		mode = 0o755
	}
	create := func() (*os.File, error) { return root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode) }
	f, err := create()
	if os.IsNotExist(err) {
		if err = root.MkdirAll(path.Dir(name), 0o755); err == nil {
			f, err = create()
		}
	}
	if os.IsExist(err) {
		return refuse(extlock.RuleUnsafePath, name, "collides with another of the tree's files on this file system")
	} else if err != nil {
		return err
	}
	if _, err := io.Copy(f, r); err != nil {
		f.Close()
		return fmt.Errorf("cannot install %s: %w", name, err)
	}
	return f.Close()
}

// openRegular opens a file in the cache. It does not hang on a FIFO.
func openRegular(name string) (*os.File, int64, error) {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, 0, fmt.Errorf("%s is not a regular file", name)
	}
	return f, info.Size(), nil
}

// readSmall reads a manifest or file list in the cache.
func readSmall(name string) ([]byte, error) {
	f, size, err := openRegular(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := make([]byte, min(size, 64<<20)) // cut short, it fails to hash or parse
	_, err = io.ReadFull(f, data)
	return data, err
}
