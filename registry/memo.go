package registry

import (
	"context"
	"sync"
)

// A memo holds the outcome of each piece of work that a client has done.
type memo struct {
	mu    sync.Mutex
	calls map[string]*call
}

type call struct {
	done      chan struct{}
	value     any
	err       error
	abandoned bool
}

// once does the work for key unless that is done or under way. A failure is
// kept too, so that a dead service is waited for only once; work whose caller
// gave up is not.
func once[T any](ctx context.Context, m *memo, key string, work func() (T, error)) (T, error) {
	for {
		m.mu.Lock()
		c, started := m.calls[key]
		if !started {
			if m.calls == nil {
				m.calls = map[string]*call{}
			}
			c = &call{done: make(chan struct{})}
			m.calls[key] = c
		}
		m.mu.Unlock()
		if !started {
			defer close(c.done)
			value, err := work()
			c.value, c.err = value, err
			if err != nil && ctx.Err() != nil {
				m.mu.Lock()
				delete(m.calls, key)
				m.mu.Unlock()
				c.abandoned = true
			}
			return value, err
		}
		var value T
		select {
		case <-ctx.Done():
			return value, ctx.Err()
		case <-c.done:
		}
		if !c.abandoned {
			value, _ = c.value.(T)
			return value, c.err
		}
	}
}
