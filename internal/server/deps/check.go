package deps

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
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
	mutable []string
	folders map[string]bool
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

func (p *plan) check(ctx context.Context, dir string, mutable []string) error {
	c := &checker{plan: p, dir: dir, mutable: mutable, folders: map[string]bool{}, queue: make(chan string, len(p.items))}
	for name := range p.items {
		for name = path.Dir(name); !c.folders[name]; name = path.Dir(name) {
			c.folders[name] = true
		}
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
		if !it.seen && !it.checked && !it.spare {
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
	if i := slices.IndexFunc(c.faults, func(f fault) bool { return f.what == wasAdded }); i >= 0 {
		return &AddedError{Path: c.faults[i].path, Err: refusal}
	}
	return refusal
}

const wasAdded = "was added"

// An AddedError is the refusal of a tree that holds a file which no package ships.
type AddedError struct {
	Path string // the first such file
	Err  error
}

func (e *AddedError) Error() string { return e.Err.Error() }
func (e *AddedError) Unwrap() error { return e.Err }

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
		case e.IsDir() && c.folders[name]:
			inside, isPackage := c.unchecked[name]
			err = c.walk(name+"/", inside || loose && !isPackage)
		case c.folders[name]:
			c.fault(name, "is no longer a folder")
		case loose || e.Name() == ".DS_Store" && e.Type().IsRegular() || c.mayAppear(name):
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
	default:
		c.queue <- name
	}
}

func (c *checker) mayAppear(name string) bool {
	return slices.ContainsFunc(c.mutable, func(pattern string) bool {
		pattern = strings.TrimSuffix(pattern, "/")
		whole, _ := path.Match(pattern, name) // a bad pattern allows nothing
		base, _ := path.Match(pattern, path.Base(name))
		return whole || base
	})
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
		f, err := os.OpenFile(c.dir+string(filepath.Separator)+filepath.FromSlash(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		h.Reset()
		_, err = io.CopyBuffer(h, struct{ io.Reader }{f}, buf) // File.WriteTo would make a buffer each time
		f.Close()
		if err != nil {
			return err
		}
		if !bytes.Equal(h.Sum(buf[:0]), c.items[name].sum[:]) {
			c.fault(name, "was modified")
		}
	}
	return nil
}
