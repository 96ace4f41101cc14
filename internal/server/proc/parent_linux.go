package proc

import "syscall"

func signalOnParentDeath() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGUSR2}
}

// leadsNamespace reports whether a program is to be process 1 of its own, with which all that it starts ends.
func leadsNamespace(attr *syscall.SysProcAttr) bool {
	return attr != nil && attr.Cloneflags&syscall.CLONE_NEWPID != 0
}
