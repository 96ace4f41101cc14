package guard

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Outlast returns a channel that is closed once the agent has exited. Under
// --read-only it also waits for what the agent has left running, since an agent
// may restart itself as a detached process. A signal or --stop ends that wait.
func (g *Guard) Outlast(agent <-chan struct{}) <-chan struct{} {
	if g.cage == nil {
		return agent
	}
	const interval = 250 * time.Millisecond
	done, signals := make(chan struct{}), make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	go func() {
		defer close(done)
		<-agent
		signal.Notify(signals, os.Interrupt) // until now, Ctrl-C was the agent's to interpret
		for round := 0; ; round++ {
			left := g.cage.Occupants()
			if len(left) == 0 {
				return
			}
			if round == 8 { // by now, those that were ending have gone
				const staying = "the agent has left processes running (%d), and guard stays until they end; Ctrl-C ends them"
				g.UI.Notice(fmt.Sprintf(staying, len(left)))
			}
			select {
			case <-time.After(interval):
			case <-signals:
				g.endOccupants()
				return
			case <-g.stopped:
				g.endOccupants()
				return
			}
		}
	}()
	return done
}

// endOccupants gives them a second to end by themselves. Closing the cage kills the rest.
func (g *Guard) endOccupants() {
	for _, pid := range g.cage.Occupants() {
		if process, err := os.FindProcess(pid); err == nil {
			_ = process.Signal(syscall.SIGTERM) // it may have ended
		}
	}
	for end := time.Now().Add(time.Second); len(g.cage.Occupants()) > 0 && time.Now().Before(end); {
		time.Sleep(20 * time.Millisecond)
	}
}
