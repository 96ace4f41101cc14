package advisory

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// A Silence remembers that the API let a request time out. The requests under
// way then end too, and later ones fail at once. Its zero value is ready for use.
type Silence struct {
	once    sync.Once
	noticed context.Context // done from the first time-out on
	notice  context.CancelCauseFunc
}

// limit makes a request, and gives it the time in wait.
func (s *Silence) limit(ctx context.Context, wait time.Duration, request func(context.Context) error) error {
	s.once.Do(func() { s.noticed, s.notice = context.WithCancelCause(context.Background()) })
	if err := context.Cause(s.noticed); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(s.noticed, cancel)
	defer stop()
	deadline := time.Now().Add(wait)
	ctx, release := context.WithDeadline(ctx, deadline)
	defer release()

	err := request(ctx)
	if err == nil {
		return nil
	}
	if !time.Now().Before(deadline) {
		s.notice(fmt.Errorf("it gave no answer in %v (to wait longer, set timeout or EXTLOCK_TIMEOUT)", wait))
	}
	if silent := context.Cause(s.noticed); silent != nil {
		return silent
	}
	return err
}
