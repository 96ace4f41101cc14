package workspace

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
)

// Concurrency for work that waits on a processor, and on a service.
var cores = runtime.GOMAXPROCS(0)

const connections = 16

// each calls f for every element, at most limit at a time.
func each[T any](ctx context.Context, w *Workspace, label string, limit int, list []T, f func(T)) error {
	var next, done atomic.Int64
	var workers sync.WaitGroup
	for range min(limit, len(list)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(list)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				w.opts.UI.Progress(label, int(done.Load()), len(list))
				f(list[i])
				done.Add(1)
			}
		})
	}
	workers.Wait()
	w.opts.UI.Progress(label, len(list), len(list))
	if ctx.Err() != nil {
		return errors.New("interrupted; nothing was changed")
	}
	return nil
}

// busy shows that one long piece of work is under way, until its result is called.
func (w *Workspace) busy(label string) (done func()) {
	w.opts.UI.Progress(label, 0, 1)
	return func() { w.opts.UI.Progress(label, 1, 1) }
}
