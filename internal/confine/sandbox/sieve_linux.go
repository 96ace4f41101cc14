//go:build amd64 || arm64

package sandbox

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A sieve receives a program's calls. It lets an ordinary read go on, and keeps the rest for the supervisor.
//
// A server opens hundreds of its own files as it loads. Waking Go's scheduler for each would cost more than
// the answer does, so the runtime is told that all of [sieve.next] is one system call. What that calls must not
// allocate, store a pointer, panic or grow the stack. The counters of -cover break that rule when -race is on too.
//
// A mistake here cannot widen what the program may do, since the kernel's limits hold for a call that goes on.
type sieve struct {
	folders []watched

	// The kernel reads and writes these.
	listener unix.PollFd
	call     call
	response response
	path     [512]byte // a longer one goes to the supervisor
	local    unix.Iovec
	remote   unix.RemoteIovec
}

// The runtime keeps these two for the programs that link to them: https://go.dev/issue/67401.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

func newSieve(listener int, folders []watched) *sieve {
	s := &sieve{folders: folders, listener: unix.PollFd{Fd: int32(listener), Events: unix.POLLIN}}
	s.local = unix.Iovec{Base: &s.path[0], Len: uint64(len(s.path))}
	return s
}

// next waits for a call that the supervisor has to answer, and reports false if none can come.
//
//go:noinline
//go:norace
//go:nocheckptr
func (s *sieve) next() (call, bool) {
	entersyscallblock()
	received := s.receive()
	for received && s.isOrdinary() {
		s.response = response{id: s.call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		_, _ = control(s.listener.Fd, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&s.response)) // the caller may have been killed
		received = s.receive()
	}
	exitsyscall()
	return s.call, received
}

//go:nosplit
//go:norace
//go:nocheckptr
func (s *sieve) receive() bool {
	for {
		_, _, errno := syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&s.listener)), 1, 0, 0, 0, 0)
		switch {
		case errno == syscall.EINTR:
			continue
		case errno != 0, s.listener.Revents&(unix.POLLHUP|unix.POLLNVAL) != 0:
			return false
		case s.listener.Revents&unix.POLLIN == 0: // POLLERR says only that a signal has interrupted the kernel
			continue
		}
		s.call = call{} // the kernel insists
		if _, errno := control(s.listener.Fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&s.call)); errno == 0 {
			return true
		}
	}
}

// isOrdinary reports whether the call opens a path for reading, in a folder where that is of no interest.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (s *sieve) isOrdinary() bool {
	if len(s.folders) == 0 || s.call.number != unix.SYS_OPENAT || s.call.argument[2]&writeFlags != 0 {
		return false
	}
	s.remote = unix.RemoteIovec{Base: uintptr(s.call.argument[1]), Len: len(s.path)}
	n, _, errno := syscall.RawSyscall6(unix.SYS_PROCESS_VM_READV, uintptr(s.call.pid),
		uintptr(unsafe.Pointer(&s.local)), 1, uintptr(unsafe.Pointer(&s.remote)), 1, 0)
	for end := 0; errno == 0 && end < int(n); end++ {
		if s.path[end] == 0 {
			return isQuiet(s.folders, unsafe.String(&s.path[0], end))
		}
	}
	return false
}

// control makes a request of the listener that does not wait.
//
//go:nosplit
//go:norace
//go:nocheckptr
func control(listener int32, request uintptr, argument unsafe.Pointer) (uintptr, syscall.Errno) {
	for {
		value, _, errno := syscall.RawSyscall6(unix.SYS_IOCTL, uintptr(listener), request, uintptr(argument), 0, 0, 0)
		if errno != syscall.EINTR {
			return value, errno
		}
	}
}
