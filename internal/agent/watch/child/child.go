// Package child runs an agent as if it had been started directly: on the same
// terminal, with signals and the exit status passed through.
package child

import (
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/extlock/extlock/internal/server/proc"
)

// A Process is a running agent.
type Process interface {
	// Done is closed once it has exited.
	Done() <-chan struct{}
	// Status waits for its exit status, which is 128+N after signal N.
	Status() int
	// Signal passes on a signal that this process got.
	Signal(os.Signal)
	// Stop ends it and what it started, once the grace period is over.
	Stop(grace time.Duration)
}

// Start runs cmd on this process's standard streams. From then on, a signal
// goes to the agent and no longer ends this process.
func Start(cmd *exec.Cmd) (Process, error) {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr

	// What nohup ignores has to stay ignored for the agent to inherit that.
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, slices.DeleteFunc(proc.Signals(), signal.Ignored)...)
	// A closed standard error must not end the watch.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	p, err := start(cmd)
	if err != nil {
		signal.Stop(signals)
		return nil, err
	}
	go func() {
		for sig := range signals {
			p.Signal(sig)
		}
	}()
	return p, nil
}
