//go:build amd64 || arm64

package egress

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// A transfer is fast once a piece has arrived within this time, and while the other side takes data that soon.
	piece, fast = 1 << 20, 5 * time.Millisecond
	// Its data is then gathered up to this size or for this time, since a wake-up costs more than moving a TLS record does.
	gathered, gathering = 4 << 20, time.Millisecond
)

// copyAll is [io.Copy], but hands a fast transfer to a pump for as long as it stays fast.
func copyAll(to, from net.Conn) error {
	for {
		began := time.Now()
		// Go's own splice would stop for good at urgent data, and hold two large pipes for each idle connection.
		_, err := io.CopyN(struct{ io.Writer }{to}, from, piece)
		if err == nil && time.Since(began) < fast {
			err = pumpWhileFast(to, from)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// pumpWhileFast returns when either side has kept it waiting. It does nothing where it cannot have what it needs.
func pumpWhileFast(to, from net.Conn) error {
	target, isTCP := to.(*net.TCPConn)
	source, isAlsoTCP := from.(*net.TCPConn)
	p := &pump{}
	if !isTCP || !isAlsoTCP || unix.Pipe2(p.pipe[:], unix.O_CLOEXEC) != nil {
		return nil
	}
	held := os.NewFile(uintptr(p.pipe[0]), "pipe")
	defer held.Close()
	defer unix.Close(p.pipe[1])
	if size, _ := unix.FcntlInt(uintptr(p.pipe[1]), unix.F_SETPIPE_SZ, piece); size < piece { // the user's pipes have a quota
		return nil
	}
	var errno syscall.Errno
	err := withSocket(target, func(to int) error {
		return withSocket(source, func(from int) error {
			_ = unix.SetsockoptInt(from, unix.SOL_SOCKET, unix.SO_RCVLOWAT, gathered) // without it there are only more wake-ups
			errno = p.run(to, from)
			return unix.SetsockoptInt(from, unix.SOL_SOCKET, unix.SO_RCVLOWAT, 1)
		})
	})
	if errno != 0 {
		return errno
	}
	_, rest := io.CopyN(to, held, int64(p.held))
	return cmp.Or(err, rest)
}

// isOver reports whether a connection has ended in both directions, and has no error left to tell of.
func isOver(conn net.Conn) (over bool) {
	tcp, isTCP := conn.(*net.TCPConn)
	return isTCP && withSocket(tcp, func(fd int) error {
		_, peerErr := unix.Getpeername(fd)
		if !errors.Is(peerErr, unix.ENOTCONN) {
			return nil
		}
		untold, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ERROR)
		over = untold == 0
		return err
	}) == nil && over
}

// withSocket keeps a connection's descriptor from being closed while it is used.
func withSocket(conn *net.TCPConn, use func(fd int) error) (err error) {
	raw, _ := conn.SyscallConn() // it fails only for a nil connection
	closed := raw.Control(func(fd uintptr) { err = use(int(fd)) })
	return cmp.Or(closed, err)
}

// A pump splices from one socket to another through a pipe.
//
// Go's scheduler would wake several threads for each piece, so the runtime is told that all of [pump.run] is one
// system call. What that calls must not allocate, store a pointer, panic or grow the stack.
type pump struct {
	pipe [2]int
	held uintptr // bytes that are in the pipe

	// The kernel reads and writes these.
	socket  unix.PollFd
	timeout unix.Timespec
}

// The runtime keeps these two for the programs that link to them: https://go.dev/issue/67401.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

// run moves data until the source gives little, the target takes nothing in time, or either fails.
// It also returns now and then, since closing a connection waits for that.
//
//go:noinline
//go:norace
//go:nocheckptr
func (p *pump) run(to, from int) (errno syscall.Errno) {
	const turns, little = 512, 16 << 10
	entersyscallblock()
	for turn, goOn := 0, true; goOn && turn < turns; turn++ {
		if p.held == 0 {
			p.wait(from, unix.POLLIN, gathering)
			p.held, errno = splice(p.pipe[1], from)
			goOn = p.held > little
		} else {
			var moved uintptr
			p.wait(to, unix.POLLOUT, fast)
			moved, errno = splice(to, p.pipe[0])
			p.held -= moved
			goOn = moved > 0
		}
	}
	exitsyscall()
	return errno
}

//go:nosplit
//go:norace
//go:nocheckptr
func (p *pump) wait(socket int, event int16, longest time.Duration) {
	p.socket, p.timeout = unix.PollFd{Fd: int32(socket), Events: event}, unix.Timespec{Nsec: int64(longest)}
	_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&p.socket)), 1, uintptr(unsafe.Pointer(&p.timeout)), 0, 0, 0)
}

// splice moves what it can without waiting.
//
//go:nosplit
//go:norace
func splice(to, from int) (uintptr, syscall.Errno) {
	moved, _, errno := syscall.RawSyscall6(unix.SYS_SPLICE, uintptr(from), 0, uintptr(to), 0, 2*gathered, unix.SPLICE_F_NONBLOCK)
	switch errno {
	case 0:
		return moved, 0
	case syscall.EAGAIN, syscall.EINTR:
		return 0, 0
	}
	return 0, errno
}
