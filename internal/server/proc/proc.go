// Package proc starts a program so that neither it nor its descendants outlive
// this process, however this process ends.
//
// On Unix they share a process group with a small shell that ends the group
// when its pipe closes; a descendant that starts a session of its own escapes.
// On Windows they are in a job object.
package proc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// A Process is a started program and all that it starts.
type Process struct {
	cmd   *exec.Cmd
	group *group
	done  chan struct{}
	err   error

	// Signaller takes the signals for the program. A [Starter] sets it if the process is only the program's parent.
	Signaller func(os.Signal) error
}

// Command returns a command that has only the given environment, even if that is nil.
func Command(argv, env []string, dir string) *exec.Cmd {
	// Wait would otherwise last as long as any descendant keeps a pipe open.
	return &exec.Cmd{Path: argv[0], Args: argv, Env: append([]string{}, env...), Dir: dir, WaitDelay: 200 * time.Millisecond}
}

// A Starter is [Start], or a function that also confines the program. Nil means [Start].
type Starter func(*exec.Cmd) (*Process, error)

// Start starts cmd.
func (start Starter) Start(cmd *exec.Cmd) (*Process, error) {
	if start == nil {
		return Start(cmd)
	}
	return start(cmd)
}

// Start starts cmd. When it exits, its descendants are killed.
func Start(cmd *exec.Cmd) (*Process, error) { return StartThen(cmd, func() {}) }

// StartThen is [Start], and calls then after that, before the process counts as done.
func StartThen(cmd *exec.Cmd, then func()) (*Process, error) {
	g, err := startInGroup(cmd)
	if err != nil {
		return nil, fmt.Errorf("cannot start the program: %w", err)
	}
	p := &Process{cmd: cmd, group: g, done: make(chan struct{}), Signaller: cmd.Process.Signal}
	go func() {
		p.err = cmd.Wait()
		g.close()
		then()
		close(p.done)
	}()
	return p, nil
}

// Run starts cmd and waits for it, or kills it when ctx ends.
func Run(ctx context.Context, cmd *exec.Cmd) error { return Starter(nil).Run(ctx, cmd) }

// Run is [Run] with this starter.
func (start Starter) Run(ctx context.Context, cmd *exec.Cmd) error {
	p, err := start.Start(cmd)
	if err != nil {
		return err
	}
	select {
	case <-p.done:
		if p.Status() == 0 {
			return nil
		}
		return p.err
	case <-ctx.Done():
		p.Stop(0)
		return context.Cause(ctx)
	}
}

// Done is closed once the program has exited and its descendants are killed.
func (p *Process) Done() <-chan struct{} { return p.done }

// Status waits for the exit status, which is 128+N after signal N.
func (p *Process) Status() int {
	<-p.done
	return status(p.cmd.ProcessState)
}

// Signal sends sig to the program, if it still runs.
func (p *Process) Signal(sig os.Signal) { _ = p.Signaller(sig) }

// Stop gives the program the grace period to exit, asks it to, gives it a
// second, and then kills it.
func (p *Process) Stop(grace time.Duration) {
	exits := func(d time.Duration) bool {
		select {
		case <-p.done:
			return true
		case <-time.After(d):
			return false
		}
	}
	if !exits(grace) && (!terminate(p) || !exits(time.Second)) {
		_ = p.cmd.Process.Kill() // fails only if it has just exited
	}
	<-p.done
}

// A Tail keeps the end of what is written to it, for an error message.
type Tail struct {
	mu  sync.Mutex
	buf []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	const keep = 2 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.buf = append(t.buf, p[max(0, len(p)-keep):]...)
	t.buf = t.buf[max(0, len(t.buf)-keep):]
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.buf))
}
