//go:build unix

package proc

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// watchScript ends its own process group once its input closes, or on USR2. With
// an argument it first waits for that process to go, since a program may close
// descriptors that it does not know. TERM comes first so that "docker run" can
// stop its container.
const watchScript = `end() { kill -TERM 0; sleep 1; kill -KILL 0; }
trap '' TERM INT HUP QUIT USR1; trap end USR2; echo; read -r x
while [ -n "$1" ] && kill -0 "$1"; do sleep 1; done; end`

type group struct {
	id       int
	watcher  *exec.Cmd // nil on a system with no shell
	lifeline *os.File
}

// watch starts the shell, and returns once its traps are set.
func watch(attr *syscall.SysProcAttr, pid string) (*group, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	cmd := Command([]string{"/bin/sh", "-c", watchScript, "extlock-watch", pid}, []string{"PATH=/usr/bin:/bin"}, "/")
	cmd.Stdin, cmd.SysProcAttr = r, attr
	ready, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	_, _ = ready.Read(make([]byte, 1)) // a shell that died watches nothing, and harms nothing
	return &group{id: cmd.Process.Pid, watcher: cmd, lifeline: w}, nil
}

func startInGroup(cmd *exec.Cmd) (*group, error) {
	if leadsNamespace(cmd.SysProcAttr) { // it could not join a group outside, and watches this process by itself
		cmd.SysProcAttr.Setpgid = true
		return new(group), cmd.Start()
	}
	g, err := watch(&syscall.SysProcAttr{Setpgid: true}, "")
	if os.IsNotExist(err) {
		g = new(group)
	} else if err != nil {
		return nil, err
	}
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, new(syscall.SysProcAttr))
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pgid = true, g.id
	if err := cmd.Start(); err != nil {
		g.close()
		return nil, err
	}
	if g.id == 0 {
		g.id = cmd.Process.Pid
	}
	return g, nil
}

func (g *group) close() {
	if g.id != 0 {
		_ = syscall.Kill(-g.id, syscall.SIGKILL) // it may be empty already
	}
	if g.watcher != nil {
		g.lifeline.Close()
		_ = g.watcher.Wait() // killed just above
	}
}

func terminate(p *Process) bool { return p.Signaller(syscall.SIGTERM) == nil }

func status(state *os.ProcessState) int {
	if ws, ok := state.Sys().(syscall.WaitStatus); ok && ws.Signaled() {
		return 128 + int(ws.Signal())
	}
	return state.ExitCode()
}

// Signals returns the signals that a wrapper passes on.
func Signals() []os.Signal {
	return []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}
}

// Replace turns this process into the program. It returns only on failure, and
// with [errors.ErrUnsupported] on a system that cannot do it.
func Replace(argv, env []string, dir string) error {
	if dir != "" {
		if err := os.Chdir(dir); err != nil {
			return fmt.Errorf("cannot start the program: %w", err)
		}
	}
	// Linux signals the watcher when the thread that started it ends, and only
	// the thread that calls exec lives on.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// A group that we lead already may hold the rest of a shell's pipeline, and
	// a new one could not read a terminal.
	pid := os.Getpid()
	sid, _ := unix.Getsid(0)
	pgid, _ := unix.Getpgid(0)
	if !term.IsTerminal(0) && (sid == pid || pgid != pid && syscall.Setpgid(0, 0) == nil) {
		if g, err := watch(signalOnParentDeath(), strconv.Itoa(pid)); err == nil {
			_, _ = unix.FcntlInt(g.lifeline.Fd(), unix.F_SETFD, 0) // without it the watcher polls
			defer func() {
				_ = g.watcher.Process.Kill()
				_ = g.watcher.Wait()
				g.lifeline.Close()
			}()
		}
	}
	return fmt.Errorf("cannot start the program: %s: %w", argv[0], syscall.Exec(argv[0], argv, env))
}
