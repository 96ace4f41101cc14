package deps

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/extlock/extlock"
)

// A checker compares a folder with a plan. One goroutine lists, and all hash.
type checker struct {
	*plan
	dir     string
	mutable mutableSet
	own     bool // it is a server's own copy, which may hold data
	queue   chan string

	mu     sync.Mutex
	faults []fault
}

type fault struct{ path, what string }

func (c *checker) fault(name, what string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults = append(c.faults, fault{name, what})
}

func (p *plan) check(ctx context.Context, dir string, mutable []string, own bool) error {
	c := &checker{plan: p, dir: dir, mutable: mutable, own: own, queue: make(chan string, len(p.items))}
	for _, it := range p.items {
		it.seen = false
	}
	g, ctx := workers(ctx)
	for range runtime.GOMAXPROCS(0) {
		g.Go(func() error { return c.hash(ctx) })
	}
	err := c.walk("", false)
	close(c.queue)
	hashErr := g.Wait()
	if err == nil {
		err = hashErr
	}
	if err != nil {
		return fmt.Errorf("cannot check the installed tree: %w", err)
	}
	for name, it := range p.items {
		if !it.seen && !it.checked && !it.spare && !c.mayChange(name) {
			c.fault(name, "was removed")
		}
	}
	if len(c.faults) == 0 {
		return nil
	}
	slices.SortStableFunc(c.faults, func(a, b fault) int { return strings.Compare(a.path, b.path) })
	reason := c.faults[0].what + " in the server's installed tree"
	for i, f := range c.faults[1:] {
		if i == 4 {
			reason += fmt.Sprintf("; and %d more", len(c.faults)-5)
			break
		}
		reason += fmt.Sprintf("; %q %s", f.path, f.what)
	}
	refusal := refuse(extlock.RuleIntegrity, c.faults[0].path, "%s", reason)
	written := func(f fault) bool { return f.what == wasAdded || hasDataType(f.path) && !searched(path.Dir(f.path)) }
	if i := slices.IndexFunc(c.faults, written); i >= 0 {
		return &WrittenError{Path: c.faults[i].path, Err: refusal}
	}
	return refusal
}

const wasAdded = "was added"

// A WrittenError is the refusal of a tree for a file that [Options.Mutable] could
// allow: one that no package ships, or data that has changed.
type WrittenError struct {
	Path string // the first such file
	Err  error
}

func (e *WrittenError) Error() string { return e.Err.Error() }
func (e *WrittenError) Unwrap() error { return e.Err }

// walk lists a folder, given with its final slash. Where loose is set, an
// install script may have added to it.
func (c *checker) walk(prefix string, loose bool) error {
	f, err := os.OpenFile(filepath.Join(c.dir, prefix), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	entries, err := f.ReadDir(-1)
	f.Close()
	if err != nil {
		return err
	}
	for _, e := range entries {
		name := prefix + e.Name()
		it := c.items[name]
		switch {
		case it != nil:
			c.compare(name, it, e)
		case e.IsDir() && c.folders()[name]:
			inside, isPackage := c.unchecked[name]
			err = c.walk(name+"/", inside || loose && !isPackage)
		case c.folders()[name]:
			c.fault(name, "is no longer a folder")
		case loose || e.Name() == ".DS_Store" && e.Type().IsRegular() || c.mutable.matches(name):
		case c.own && e.IsDir() && mayHoldData(name):
			err = c.walk(name+"/", false)
		case c.own && e.Type().IsRegular() && (name == shippedFile || c.isData(name) && !executable(e)):
		case e.IsDir():
			// An empty folder counts too: Python would import it.
			c.fault(firstFile(c.dir, name), wasAdded)
		default:
			c.fault(name, wasAdded)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) compare(name string, it *item, e os.DirEntry) {
	switch it.seen = true; {
	case it.checked:
	case it.link != "":
		if target, _ := os.Readlink(filepath.Join(c.dir, name)); target != it.link {
			c.fault(name, "is no longer a link to "+it.link)
		}
	case !e.Type().IsRegular():
		c.fault(name, "is no longer a regular file")
	case c.mayChange(name):
	default:
		c.queue <- name
	}
}

func (c *checker) mayChange(name string) bool { return c.own && c.mutable.mayChange(name) }

func executable(e fs.DirEntry) bool {
	info, err := e.Info()
	return err == nil && info.Mode()&0o111 != 0
}

// firstFile descends from a folder to something in it that is worth naming.
func firstFile(dir, name string) string {
	for {
		entries, _ := os.ReadDir(filepath.Join(dir, name))
		if len(entries) == 0 {
			return name
		}
		name += "/" + entries[0].Name()
		if !entries[0].IsDir() {
			return name
		}
	}
}

func (c *checker) hash(ctx context.Context) error {
	h, buf := sha256.New(), make([]byte, 128<<10)
	for name := range c.queue {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		it, file := c.items[name], c.dir+string(filepath.Separator)+filepath.FromSlash(name)
		if it.sound != nil {
			if info, err := os.Lstat(file); err == nil && os.SameFile(info, it.sound) { // a link to what was just hashed
				continue
			}
		}
		f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		h.Reset()
		_, err = io.CopyBuffer(h, struct{ io.Reader }{f}, buf) // File.WriteTo would make a buffer each time
		info, _ := f.Stat()                                    // without it, a link to the file is hashed again
		f.Close()
		if err != nil {
			return err
		}
		if bytes.Equal(h.Sum(buf[:0]), it.sum[:]) {
			it.sound = info
		} else {
			c.fault(name, "was modified")
		}
	}
	return nil
}
