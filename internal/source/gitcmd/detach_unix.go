//go:build unix

package gitcmd

import (
	"os/exec"
	"syscall"
)

// detach gives the command a session of its own, since ssh would otherwise
// prompt on /dev/tty.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(cmd.SysProcAttr)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
