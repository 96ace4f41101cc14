//go:build unix

package child

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/extlock/extlock/internal/server/proc"
)

// A shared is an agent in this process's own group. In another it could not
// read the terminal, and the shell's job control would not reach it.
type shared struct {
	cmd      *exec.Cmd
	terminal *os.File
	done     chan struct{}
}

func start(cmd *exec.Cmd) (Process, error) {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return proc.Start(cmd)
	}
	p, started := &shared{cmd: cmd, terminal: terminal, done: make(chan struct{})}, make(chan error)
	endWithParent(cmd)
	go func() {
		runtime.LockOSThread() // to Linux, the parent is the thread
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the status says it all
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		terminal.Close()
		return nil, fmt.Errorf("cannot start the program: %w", err)
	}
	return p, nil
}

func (p *shared) Done() <-chan struct{} { return p.done }

func (p *shared) Status() int {
	<-p.done
	if ws, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && ws.Signaled() {
		return 128 + int(ws.Signal())
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *shared) Signal(sig os.Signal) {
	// The terminal sent the agent its own, and to many a second Ctrl-C means "quit".
	if sig == syscall.SIGINT || sig == syscall.SIGQUIT {
		own, _ := unix.Getpgid(0)
		if front, err := unix.IoctlGetInt(int(p.terminal.Fd()), unix.TIOCGPGRP); err == nil && front == own {
			return
		}
	}
	_ = p.cmd.Process.Signal(sig) // it may have exited
}

// Stop reaches descendants too, since the command is often a launcher.
func (p *shared) Stop(grace time.Duration) {
	select {
	case <-p.done:
		return
	case <-time.After(grace):
	}
	family := descendants([]int{p.cmd.Process.Pid})
	send := func(sig syscall.Signal) {
		family = slices.DeleteFunc(family, func(pid int) bool { return syscall.Kill(pid, sig) != nil })
	}
	send(syscall.SIGTERM)
	for end := time.Now().Add(time.Second); len(family) > 0 && time.Now().Before(end); send(0) {
		time.Sleep(20 * time.Millisecond)
	}
	family = descendants(family)
	send(syscall.SIGKILL)
	<-p.done
}

// descendants adds to some processes all that they started.
func descendants(family []int) []int {
	children := children()
	for i := 0; i < len(family); i++ {
		pid := family[i]
		family = append(family, children[pid]...)
		delete(children, pid)
	}
	return family
}
