package gitcmd

import (
	"os/exec"
	"syscall"
)

// detach gives the command no console to prompt on.
func detach(cmd *exec.Cmd) {
	const createNoWindow = 0x08000000
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: createNoWindow}
}
