package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/cmdline"
)

// Deadline is well short of the time-out that extlock registers, after which a
// host would let the call through.
const Deadline = 20 * time.Second

// A Server answers one event.
type Server struct {
	Host     string // the dialect; "" to recognise it
	Shell    cmdline.Shell
	Deadline time.Duration
	Judge    func(context.Context, *Call) Answer
	// Failed is told of a refusal that did not come from Judge.
	Failed func(c *Call, reason string)
}

// Serve answers the event on stdin, and returns the exit code. Whatever keeps
// it from an answer is a refusal. Work may still be going on when it returns.
func (s Server) Serve(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Deadline, fmt.Errorf("the check took more than %s", s.Deadline))
	defer cancel()
	var call atomic.Pointer[Call]
	call.Store(&Call{Host: s.Host, Cwd: s.Shell.Cwd})
	answered, failed := make(chan Answer, 1), make(chan error, 1)
	go func() {
		defer func() {
			if fault := recover(); fault != nil {
				failed <- fmt.Errorf("extlock has a bug (%v)", fault)
			}
		}()
		c, err := s.read(stdin)
		switch call.Store(c); {
		case err != nil:
			failed <- fmt.Errorf("the host's event cannot be read: %w", err)
		case c.Unrelated():
			answered <- Answer{}
		default:
			answered <- s.Judge(ctx, c)
		}
	}()
	var err error
	select {
	case a := <-answered:
		if err = context.Cause(ctx); err == nil { // work that was cut short proves nothing
			return call.Load().Reply(stdout, stderr, a)
		}
	case err = <-failed:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	c := call.Load()
	if c.Start {
		return c.Reply(stdout, stderr, Answer{State: fmt.Sprintf("the extensions were not checked: %v\nCheck them: extlock verify", err)})
	}
	reason := fmt.Sprintf("refused, because it could not be checked: %v", err)
	s.Failed(c, reason)
	return c.Reply(stdout, stderr, Answer{Refusal: reason + "\nTell the person that you work for."})
}

func (s Server) read(stdin io.Reader) (*Call, error) {
	limit := extlock.Limits{}.OrDefault().ReplyBytes
	data, err := io.ReadAll(io.LimitReader(stdin, limit+1))
	if int64(len(data)) > limit {
		err = errors.Join(err, fmt.Errorf("it is larger than %d MiB", limit>>20))
	}
	if err != nil {
		return &Call{Host: s.Host, Cwd: s.Shell.Cwd}, err
	}
	return Read(data, s.Host, s.Shell)
}
