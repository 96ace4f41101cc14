//go:build amd64 || arm64

package sandbox

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/extlock/extlock/internal/confine/inside"
)

// A supervisor answers a program's system calls, one at a time. So no two of its writes can race.
type supervisor struct {
	*session
	listener int
	network  network
	buffer   [unix.PathMax]byte
}

// A call is struct seccomp_notif.
type call struct {
	id       uint64
	pid      uint32
	_        uint32
	number   int32
	_        uint32
	_        uint64
	argument [6]uint64
}

// A response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// int returns an argument that is a C int.
func (c *call) int(n int) int { return int(int32(c.argument[n])) }

// proc returns a path in the caller's folder in /proc.
func (c *call) proc(rest string) string { return "/proc/" + strconv.Itoa(int(c.pid)) + "/" + rest }

// An answer is what the caller gets. The zero value lets the kernel go on with the call, within its own limits.
type answer struct {
	given bool
	err   error
	// file is put among the caller's descriptors, and its number is the result.
	file        int
	hasFile     bool
	closeOnExec bool
}

var goOn answer

func result(err error) answer { return answer{given: true, err: err} }

func (s *supervisor) control(request uintptr, argument unsafe.Pointer) (uintptr, error) {
	value, errno := control(int32(s.listener), request, argument)
	if errno != 0 {
		return 0, errno
	}
	return value, nil
}

// serve answers calls until the program and all that it started have ended.
func (s *supervisor) serve() {
	defer unix.Close(s.listener)
	defer s.network.close()
	// Since Linux 6.6 this hands the processor straight over, which halves the cost of a call.
	_ = unix.IoctlSetInt(s.listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	calls := newSieve(s.listener, s.sifted())
	for c, ok := calls.next(); ok; c, ok = calls.next() {
		c.number, c.argument = inside.Modern(c.number, c.argument)
		s.respond(&c, s.decide(&c))
	}
}

// sifted returns the list by which the sieve can tell that the supervisor would have nothing to do about a read.
func (s *supervisor) sifted() []watched {
	if s.level == Namespaces {
		return s.watched
	}
	if s.hasSplit { // a link anywhere may lead to where the supervisor has to read for the program
		return nil
	}
	var replaced []watched
	for path := range ownFiles {
		replaced = append(replaced, watched{path: path})
	}
	return append(replaced, s.watched...)
}

func (s *supervisor) decide(c *call) answer {
	switch c.number {
	case unix.SYS_SOCKET, unix.SYS_CONNECT, unix.SYS_BIND, unix.SYS_LISTEN:
		s.spend()
		return s.network.decide(s, c)
	}
	return s.decideFile(c)
}

func (s *supervisor) respond(c *call, a answer) {
	response := response{id: c.id}
	if a.hasFile {
		addition := struct { // seccomp_notif_addfd
			id                            uint64
			_, source, _, descriptorFlags uint32
		}{id: c.id, source: uint32(a.file)}
		if a.closeOnExec {
			addition.descriptorFlags = unix.O_CLOEXEC
		}
		var number uintptr
		number, a.err = s.control(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&addition))
		response.value = int64(number)
		unix.Close(a.file)
	}
	if errno, ok := errors.AsType[unix.Errno](a.err); ok {
		response.value, response.errno = 0, -int32(errno)
	} else if a.err != nil {
		response.value, response.errno = 0, -int32(unix.EIO)
	} else if !a.given {
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	_, _ = s.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) // the caller may have been killed
}

// waits reports whether the caller is still there. If not, what was read by its number may have been another process's.
func (s *supervisor) waits(c *call) bool {
	_, err := s.control(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id))
	return err == nil
}

// read copies bytes from the caller's memory, until the next call of read. It returns fewer where that memory ends.
func (s *supervisor) read(c *call, address uint64, size int) []byte {
	size = min(max(size, 0), len(s.buffer))
	// The kernel copies each piece whole or not at all, so the first ends with its page.
	first := min(size, os.Getpagesize()-int(address%uint64(os.Getpagesize())))
	local := []unix.Iovec{{Base: &s.buffer[0], Len: uint64(size)}}
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: size - first}}
	n, _ := unix.ProcessVMReadv(int(c.pid), local, remote, 0)
	return s.buffer[:max(n, 0)]
}

// text returns the string that an argument points to, or "".
func (s *supervisor) text(c *call, n int) string {
	for _, size := range []int{256, unix.PathMax} {
		if text, _, ends := bytes.Cut(s.read(c, c.argument[n], size), []byte{0}); ends {
			return string(text)
		}
	}
	return ""
}

// path returns the absolute path in an argument, or "". The argument before it may hold its folder.
func (s *supervisor) path(c *call, n int, hasFolder bool) string {
	path := s.text(c, n)
	if path == "" || path[0] == '/' {
		return path
	}
	link := "cwd"
	if hasFolder && c.int(n-1) != unix.AT_FDCWD {
		link = "fd/" + strconv.Itoa(c.int(n-1))
	}
	dir, err := os.Readlink(c.proc(link))
	if err != nil || dir[0] != '/' {
		return ""
	}
	return dir + "/" + path
}
