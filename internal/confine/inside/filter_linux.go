//go:build amd64 || arm64

package inside

import (
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// refused are the calls that reach around the confinement, or into parts of the kernel that no namespace divides.
var refused = []uint32{
	unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD,
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_SYSLOG,
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_FANOTIFY_INIT,
	unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_MOVE_MOUNT, unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR,
	unix.SYS_FSOPEN, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR, unix.SYS_SETNS,
}

// refusedWithoutNamespaces are those that only a namespace would keep from other processes and their files.
var refusedWithoutNamespaces = slices.Concat([]uint32{
	unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
	unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
}, olderRefused)

// unsupported are the calls about extended attributes, which could give a file capabilities. Programs expect a file system to lack them.
var unsupported = []uint32{
	unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
	unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
}

// absent are the calls that a program does without if it is told that the kernel lacks them. The filter could not see what they do.
var absent = []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER, unix.SYS_OPENAT2}

// supervised are the calls that the supervisor is asked about.
var supervised = slices.Concat([]uint32{
	unix.SYS_OPENAT, unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2, unix.SYS_EXECVE, unix.SYS_MKDIRAT, unix.SYS_UNLINKAT, unix.SYS_RENAMEAT,
	unix.SYS_RENAMEAT2, unix.SYS_SYMLINKAT, unix.SYS_LINKAT, unix.SYS_TRUNCATE, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_UTIMENSAT,
	unix.SYS_FCHMOD, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_CONNECT, unix.SYS_BIND,
}, olderSupervised)

// A program is classic BPF over struct seccomp_data.
type program []unix.SockFilter

const (
	allow  = unix.SECCOMP_RET_ALLOW
	notify = unix.SECCOMP_RET_USER_NOTIF
)

func fail(errno unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }

func give(verdict uint32) program { return program{{Code: unix.BPF_RET | unix.BPF_K, K: verdict}} }

func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// argument loads the low half of one, which is all that the kernel reads of an int.
func argument(n uint32) program { return load(16 + 8*n) }

// socketType loads the second argument of a call that makes sockets, without its flags.
func socketType() program {
	return append(argument(1), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: 0xf})
}

// when runs the parts, which have to end in a verdict or load the same again, if a test of what is loaded holds.
func when(test uint16, value uint32, parts ...program) program {
	body := slices.Concat(parts...)
	return append(program{{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: uint8(len(body))}}, body...)
}

func is(value uint32, parts ...program) program { return when(unix.BPF_JEQ, value, parts...) }

func each(values []uint32, verdict uint32) (p program) {
	for _, value := range values {
		p = append(p, is(value, give(verdict))...)
	}
	return p
}

func filter(spec Spec, supervisor bool) program {
	const number, architecture = 0, 4 // offsets in seccomp_data
	const x32 = 1 << 30
	calls := slices.Concat(
		load(number), when(unix.BPF_JSET, x32, give(fail(unix.ENOSYS))),
		each(refused, fail(unix.EPERM)), each(absent, fail(unix.ENOSYS)), each(unsupported, fail(unix.EOPNOTSUPP)),
		// A process that has outlived the supervisor could otherwise become its own.
		is(unix.SYS_SECCOMP, argument(1), when(unix.BPF_JSET, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, give(fail(unix.EBUSY))), give(allow)),
		is(unix.SYS_FCHMOD, argument(1), when(unix.BPF_JSET, unix.S_ISUID|unix.S_ISGID, give(fail(unix.EPERM))), load(number)),
		is(unix.SYS_PRLIMIT64, ownLimitsOnly()),
		is(unix.SYS_IOCTL, argument(1), each([]uint32{unix.TIOCSTI, unix.TIOCLINUX}, fail(unix.EPERM)), give(allow)),
		is(unix.SYS_SOCKET, sockets(spec, supervisor)),
	)
	if supervisor {
		calls = append(calls, each(supervised, notify)...)
	}
	if !spec.Namespaces {
		calls = append(calls, withoutNamespaces(supervisor)...)
	}
	foreign := slices.Concat(load(architecture), program{{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: auditArch, Jt: 1}})
	return slices.Concat(foreign, give(unix.SECCOMP_RET_KILL_PROCESS), calls, give(allow))
}

// ownLimitsOnly refuses to set another process's limits. The kernel allows that for any of the same user,
// so the server could leave the helper or the supervisor without descriptors.
func ownLimitsOnly() program {
	const newLimit, upperHalf = 2, 4 // of a pointer, which is nil for a call that only reads
	return slices.Concat(
		argument(0), is(0, give(allow)),
		argument(newLimit), is(0, load(16+8*newLimit+upperHalf), is(0, give(allow))),
		give(fail(unix.EPERM)),
	)
}

// sockets allows only the families that a network namespace divides, and without one, only those that the supervisor can hold.
func sockets(spec Spec, supervisor bool) program {
	internet, local := give(allow), give(allow)
	switch {
	case supervisor && spec.Namespaces: // it starts to answer DNS when the first socket for that is made
		internet = slices.Concat(socketType(), is(unix.SOCK_DGRAM, give(notify)), give(allow))
	case supervisor:
		internet = give(notify)
	case !spec.Namespaces && !spec.Networked:
		internet = give(fail(unix.EACCES))
	}
	if !spec.Namespaces {
		local = give(fail(unix.EACCES))
	}
	return slices.Concat(
		argument(0), is(unix.AF_INET, internet), is(unix.AF_INET6, internet), is(unix.AF_UNIX, local),
		is(unix.AF_NETLINK, argument(2), is(unix.NETLINK_ROUTE, give(allow)), give(fail(unix.EACCES))),
		give(fail(unix.EAFNOSUPPORT)),
	)
}

func withoutNamespaces(supervisor bool) program {
	// With this flag a send connects, and the supervisor would not be asked.
	noFastOpen := func(flags uint32) program {
		return slices.Concat(argument(flags), when(unix.BPF_JSET, unix.MSG_FASTOPEN, give(fail(unix.EOPNOTSUPP))), give(allow))
	}
	p := slices.Concat(
		each(refusedWithoutNamespaces, fail(unix.EPERM)),
		is(unix.SYS_SENDTO, noFastOpen(3)), is(unix.SYS_SENDMSG, noFastOpen(2)), is(unix.SYS_SENDMMSG, noFastOpen(3)),
		// One of a pair of datagram sockets could send to any other.
		is(unix.SYS_SOCKETPAIR, argument(0), is(unix.AF_UNIX, socketType(),
			each([]uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, allow), give(fail(unix.EACCES))), give(fail(unix.EACCES))),
	)
	if supervisor {
		p = append(p, is(unix.SYS_LISTEN, give(notify))...)
	}
	return p
}

// installFilter filters the calling thread. A process tree can have only one listener, and WSL may hold it.
func installFilter(spec Spec) (listener int, err error) {
	// Without the second flag, which came with Linux 5.19, a signal makes a call start again after the supervisor has done it.
	for _, flags := range []uintptr{
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, 0,
	} {
		p := filter(spec, flags != 0)
		text := unix.SockFprog{Len: uint16(len(p)), Filter: &p[0]}
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&text)))
		if errno == 0 && flags == 0 {
			return -1, nil
		} else if errno == 0 {
			return int(fd), nil
		}
		err = errno
	}
	return -1, fmt.Errorf("%w: seccomp: %w", errRefused, err)
}
