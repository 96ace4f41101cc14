//go:build unix && !linux

package proc

import "syscall"

// Only Linux has such a signal. Elsewhere the watcher's pipe tells it.
func signalOnParentDeath() *syscall.SysProcAttr { return nil }

func leadsNamespace(*syscall.SysProcAttr) bool { return false }
