//go:build amd64 || arm64

package inside

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/extlock/extlock/internal/confine/helper"
	"github.com/extlock/extlock/internal/confine/mount"
)

// stay builds the server's world, starts it, and serves as its process 1. It returns only on failure.
func stay(parent *helper.Channel, spec Spec) error {
	if err := mount.Isolate(unix.MS_PRIVATE); err != nil { // a mount that arrived later would be writable
		return refusal(err)
	}
	if err := raiseNetwork(); err != nil {
		return refusal(err)
	}
	// The server's thread is confined first, since the mounts depend on whether a supervisor can be had.
	thread, err := confinedThread(parent, spec)
	if err != nil {
		return err
	}
	if thread.listener < 0 {
		if spec.Places, err = withKept(parent, spec.Places); err != nil {
			return err
		}
	}
	root, err := buildRoot(spec.Places, thread.listener >= 0)
	if err != nil {
		return err
	}
	// The server runs as the same user, and must not reach into this process.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	if err := announce(parent, thread.listener, landlockVersion()); err != nil {
		return err
	}
	return serve(parent, root, thread)
}

// serve answers the supervisor until that has gone, and with process 1 all others end.
// One loop does it all, since every further thread adds to the cost of a start.
func serve(parent *helper.Channel, root *root, thread *thread) error {
	wait := []unix.PollFd{{Fd: int32(parent.Fd()), Events: unix.POLLIN}, root.changes}
	for {
		if err := helper.Retry(func() error { _, err := unix.Poll(wait, -1); return err }); err != nil {
			return err
		}
		if wait[1].Revents != 0 {
			if err := root.hideAgain(); err != nil {
				fmt.Fprintf(os.Stderr, "extlock: %v; the server has been ended, restart it\n", err) // the supervisor expects no reply
				return err
			}
		}
		if wait[0].Revents == 0 {
			continue
		}
		var request Request
		if _, err := parent.Receive(&request); err != nil {
			return err
		}
		if request.Start {
			if err := thread.start(); err != nil {
				return err
			}
		} else {
			sendSocket(parent, request)
		}
	}
}

func withKept(parent *helper.Channel, places []Place) ([]Place, error) {
	var kept []Place
	if err := parent.Send(Reply{WantsKept: true}); err != nil {
		return nil, err
	}
	_, err := parent.Receive(&kept)
	places = append(places, kept...)
	slices.SortStableFunc(places, func(a, b Place) int { return cmp.Compare(a.Path, b.Path) })
	return places, err
}

// refusal marks an error that Ubuntu gives, where a namespace can be made and not used.
func refusal(err error) error {
	if helper.Refuses(err) {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	return err
}

// A thread is confined as the server is to be, which inherits that from it. It starts the server, and waits for its end.
type thread struct {
	listener int
	begin    chan struct{}
	done     chan error
}

func confinedThread(parent *helper.Channel, spec Spec) (*thread, error) {
	t := &thread{begin: make(chan struct{}), done: make(chan error)}
	sockets, err := openRules(onlySockets(spec.Places))
	if err != nil {
		return nil, err
	}
	go func() {
		runtime.LockOSThread() // and never unlocked, so that nothing else runs on it
		var err error
		t.listener, err = restrict(spec)
		if t.done <- err; err != nil {
			return
		}
		<-t.begin
		server, err := startServer(parent, spec, sockets)
		if t.done <- err; err == nil {
			reap(server)
		}
	}()
	return t, <-t.done
}

func (t *thread) start() error {
	close(t.begin)
	return <-t.done
}

// startServer replies with a pidfd, by which the supervisor signals the server itself.
func startServer(parent *helper.Channel, spec Spec, sockets []rule) (pid int, err error) {
	if err := confineSockets(landlockVersion(), sockets); err != nil {
		return 0, err
	}
	path, argv := helper.Program()
	var pidfd int
	attr := &syscall.ProcAttr{Dir: spec.Dir, Env: spec.Env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{PidFD: &pidfd}}
	if pid, err = syscall.ForkExec(path, argv, attr); err != nil {
		return 0, fmt.Errorf("%s: %w", path, err)
	}
	defer unix.Close(pidfd)
	// A signal to their group is the server's to handle. It would have inherited this setting from an earlier call.
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	os.Stdin.Close() // the host has to notice when the server closes its streams
	os.Stdout.Close()
	return pid, parent.Send(Reply{}, pidfd)
}

func sendSocket(parent *helper.Channel, request Request) {
	fd, err := unix.Socket(request.Family, request.Type|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		_ = parent.Send(Reply{Error: err.Error()}) // the next Receive tells if it has gone
		return
	}
	_ = parent.Send(Reply{}, fd)
	unix.Close(fd)
}

// reap collects every orphan, and exits as the server does.
func reap(server int) {
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case pid == server && status.Signaled():
			os.Exit(128 + int(status.Signal()))
		case pid == server:
			os.Exit(status.ExitStatus())
		case err != nil && !errors.Is(err, syscall.EINTR):
			os.Exit(cannotRun)
		}
	}
}
