//go:build unix && !linux

package gitcmd

import "syscall"

// Without Linux's signal, an orphan ends when it next writes to its closed pipes.
func dieWithParent(*syscall.SysProcAttr) {}
