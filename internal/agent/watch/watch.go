// Package watch tells when something changes in a set of folders and files,
// which need not exist yet. It says only where to look again, and errs on the
// side of looking: where the system will not watch, it falls back on a timer.
package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// gather is how long changes are collected after the first.
	gather = 50 * time.Millisecond
	// interval is how often folders that cannot be watched count as changed.
	interval = 300 * time.Millisecond
	// maxPaths bounds the memory of one batch. Past it, everything has changed.
	maxPaths = 1 << 16
)

// A Batch is what changed since the last one.
type Batch struct {
	// All is set when it is not known what changed.
	All bool
	// Warnings say in what way the watching falls short. Each comes once.
	Warnings []string

	paths, above map[string]bool
}

// Empty reports whether nothing changed.
func (b Batch) Empty() bool { return !b.All && len(b.paths) == 0 }

// Touches reports whether anything at, below or above a real path changed.
func (b Batch) Touches(path string) bool {
	if b.All || b.above[path] {
		return true
	}
	for ; !b.paths[path]; path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

func (b *Batch) add(path string) {
	if b.paths == nil {
		b.paths, b.above = map[string]bool{}, map[string]bool{}
	}
	b.All = b.All || len(b.paths) >= maxPaths
	if b.All {
		return
	}
	b.paths[path] = true
	for dir := filepath.Dir(path); !b.above[dir]; dir = filepath.Dir(dir) {
		b.above[dir] = true
	}
}

// A Watcher watches the [Targets] that it was last given.
type Watcher struct {
	system  *fsnotify.Watcher // nil if the system gave none
	refused error             // why not
	ready   chan struct{}

	mu        sync.Mutex
	plan      *plan
	batch     Batch
	visits    map[string]bool // see [Watcher.followSearch]
	pending   bool
	warned    map[string]bool
	unwatched map[string]bool
}

// New returns a watcher of nothing.
func New() *Watcher {
	w := &Watcher{ready: make(chan struct{}, 1), plan: &plan{}, visits: map[string]bool{}, warned: map[string]bool{}}
	if w.system, w.refused = fsnotify.NewWatcher(); w.refused == nil {
		go w.listen()
	}
	return w
}

// Close ends the watching.
func (w *Watcher) Close() {
	if w.system != nil {
		_ = w.system.Close() // it only frees what the process's end would
	}
}

// Ready receives when there is a batch to take.
func (w *Watcher) Ready() <-chan struct{} { return w.ready }

// Take returns what has changed, which may be nothing, and starts a new batch.
// It and Set have to be called from one goroutine.
func (w *Watcher) Take() Batch {
	w.followSearch()
	w.mu.Lock()
	defer w.mu.Unlock()
	b := w.batch
	w.batch = Batch{}
	return b
}

func (w *Watcher) listen() {
	for {
		select {
		case e, ok := <-w.system.Events:
			if !ok {
				return
			}
			w.mu.Lock()
			switch path := filepath.Clean(e.Name); {
			case e.Has(fsnotify.Create|fsnotify.Remove) && w.plan.onlySearched(path) && len(w.visits) < maxPaths:
				w.visits[path] = true
				w.wake()
			case w.plan.matters(path, e.Has(fsnotify.Create)) || len(w.visits) == maxPaths:
				w.changed(path)
			}
			w.mu.Unlock()
		case err, ok := <-w.system.Errors:
			if !ok {
				return
			}
			w.mu.Lock()
			if errors.Is(err, fsnotify.ErrEventOverflow) {
				w.warn("changes came faster than the system could report them, so everything is checked again")
			}
			w.batch.All = true
			w.wake()
			w.mu.Unlock()
		}
	}
}

func (w *Watcher) changed(path string) {
	w.batch.add(path)
	w.wake()
}

func (w *Watcher) warn(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !w.warned[message] {
		w.warned[message], w.batch.Warnings = true, append(w.batch.Warnings, message)
		w.wake()
	}
}

// wake makes the watcher ready soon, so that a steady writer cannot put it off.
func (w *Watcher) wake() {
	if w.pending {
		return
	}
	w.pending = true
	time.AfterFunc(gather, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.pending = false
		select {
		case w.ready <- struct{}{}:
		default:
		}
	})
}

// Set replaces the targets. Call it after every batch that is not empty, since
// that is when new folders get their watches. Whatever was not watched until
// now counts as changed, so nothing falls between a look and a watch.
func (w *Watcher) Set(t Targets) {
	next := newPlan(t)
	w.mu.Lock()
	old := w.plan
	w.plan = next
	w.mu.Unlock()

	added, failed := w.arm(old, next)

	w.mu.Lock()
	defer w.mu.Unlock()
	for dir, in := range next.dirs {
		was := old.dirs[dir]
		if added[dir] || was == nil || in.all && !was.all || in.folders && !was.folders || in.searched && !was.searched {
			w.changed(dir)
		} else {
			for name := range in.names {
				if !was.names[name] {
					w.changed(filepath.Join(dir, name))
				}
			}
		}
	}
	for path := range old.skip {
		if !next.skip[path] {
			w.changed(path)
		}
	}
	w.fallBack(next, failed)
}

// arm makes the system's watches those of a plan.
func (w *Watcher) arm(old, next *plan) (added map[string]bool, failed map[string]error) {
	added, failed = map[string]bool{}, map[string]error{}
	if w.system == nil {
		for dir := range next.dirs {
			failed[dir] = w.refused
		}
		return added, failed
	}
	// A watch stays with a folder that is moved, so the stale ones go first.
	kept := map[string]bool{}
	for _, dir := range w.system.WatchList() {
		was, now := old.dirs[dir], next.dirs[dir]
		kept[dir] = was != nil && now != nil && os.SameFile(was.info, now.info)
		if !kept[dir] {
			_ = w.system.Remove(dir) // it may have gone with its folder
		}
	}
	tried := map[string]bool{}
	for dir := range next.dirs {
		if kept[dir] {
			continue
		}
		if err := w.system.Add(dir); err != nil {
			failed[dir] = err
		} else {
			tried[dir] = true
		}
	}
	for _, dir := range w.system.WatchList() {
		added[dir] = tried[dir]
		delete(tried, dir)
	}
	for dir := range tried { // gone already, or mounted in two places and reported under the other
		failed[dir] = fs.ErrNotExist
	}
	return added, failed
}

// fallBack has what could not be watched looked at again after a while.
func (w *Watcher) fallBack(p *plan, failed map[string]error) {
	var again []string
	for dir, err := range failed {
		switch {
		case errors.Is(err, fs.ErrPermission):
			// Nor could it be listed. Its parent tells when its mode changes.
			if p.dirs[dir].all {
				w.warn("cannot watch %s: permission denied", dir)
			}
			continue
		case errors.Is(err, syscall.ENOSPC):
			w.warn("the system's limit on watches is reached (raise fs.inotify.max_user_watches), so the rest is checked every %v",
				interval)
		case !errors.Is(err, fs.ErrNotExist):
			if cause, ok := errors.AsType[syscall.Errno](err); ok {
				err = cause
			}
			w.warn("the system will not watch every folder (%v), so the rest is checked every %v", err, interval)
		}
		again = append(again, dir)
	}
	for _, tree := range p.tooLarge {
		w.warn("%s has too many folders to watch (limits.entries), so it is checked every %v", tree, interval)
		again = append(again, p.resolved[tree])
	}
	if len(again) == 0 {
		return
	}
	// One timer serves every Set until it fires, so that none can put it off.
	if w.unwatched == nil {
		w.unwatched = map[string]bool{}
		time.AfterFunc(interval, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			for dir := range w.unwatched {
				w.changed(dir)
			}
			w.unwatched = nil
		})
	}
	for _, dir := range again {
		w.unwatched[dir] = true
	}
}
