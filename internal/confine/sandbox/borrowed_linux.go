//go:build amd64 || arm64

package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/extlock/extlock/internal/confine/egress"
)

// borrowedNetwork is the machine's own, for a program that has no namespace. The
// supervisor makes each of its sockets and keeps a copy, with which it binds
// and connects for it. No connect or listen goes on to the kernel, so the address
// that was judged is the one that is used.
type borrowedNetwork struct {
	*session
	sockets []socket // those that are neither connected nor listening yet, the oldest first
	// listening holds the inode of the last socket that the program had listen at each place.
	listening map[netip.AddrPort]uint64
}

type socket struct {
	fd, family int
	inode      uint64
}

// maxSockets bounds the copies of those that the program has made and never used.
const maxSockets = 256

func (n *borrowedNetwork) close() {
	for _, s := range n.sockets {
		unix.Close(s.fd)
	}
}

func (n *borrowedNetwork) decide(s *supervisor, c *call) answer {
	if c.number == unix.SYS_SOCKET {
		return n.create(c)
	}
	var stat unix.Stat_t
	err := unix.Stat(c.proc("fd/"+strconv.Itoa(c.int(0))), &stat)
	i := slices.IndexFunc(n.sockets, func(s socket) bool { return s.inode == stat.Ino })
	at, ok := parseAddress(s.read(c, c.argument[1], c.int(2)))
	switch {
	case err != nil || !s.waits(c):
		return result(unix.EBADF)
	case i < 0 && c.number == unix.SYS_CONNECT && isTCP(c):
		return result(unix.EISCONN)
	case i < 0 && c.number == unix.SYS_BIND:
		return goOn // it is a netlink socket. If it turns out to be another, listen still refuses it
	case i < 0 && c.number == unix.SYS_LISTEN && slices.Contains(slices.Collect(maps.Values(n.listening)), stat.Ino):
		return result(nil)
	case i < 0:
		return result(unix.EACCES)
	case c.number != unix.SYS_LISTEN && (!ok || n.sockets[i].family == unix.AF_INET && at.Addr().Is6()):
		return result(unix.EAFNOSUPPORT)
	case c.number == unix.SYS_BIND:
		sock := n.sockets[i]
		n.dropClosed(c, at.Port())
		return result(n.bind(sock, at))
	}
	sock := n.sockets[i]
	n.sockets = slices.Delete(n.sockets, i, i+1)
	defer unix.Close(sock.fd) // a copy would keep the connection open after the program has closed it
	if c.number == unix.SYS_LISTEN {
		return result(n.listen(sock, c.int(1)))
	}
	return result(n.connect(c, sock, at))
}

// create makes only plain TCP sockets. Any other could send without a connect.
func (n *borrowedNetwork) create(c *call) answer {
	family, kind := c.int(0), c.int(1)
	if kind&^(unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC) != unix.SOCK_STREAM || c.int(2) != 0 && c.int(2) != unix.IPPROTO_TCP {
		return result(unix.EPROTONOSUPPORT)
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return result(err)
	}
	var stat unix.Stat_t
	given, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil || unix.Fstat(fd, &stat) != nil {
		unix.Close(fd)
		return result(unix.EMFILE)
	}
	if n.sockets = append(n.sockets, socket{fd, family, stat.Ino}); len(n.sockets) > maxSockets {
		unix.Close(n.sockets[0].fd)
		n.sockets = n.sockets[1:]
	}
	return answer{given: true, file: given, hasFile: true, closeOnExec: kind&unix.SOCK_CLOEXEC != 0}
}

// dropClosed lets go of the copies that hold a port, and that the caller no longer has. Programs find a free port by binding it once.
func (n *borrowedNetwork) dropClosed(c *call, port uint16) {
	n.sockets = slices.DeleteFunc(n.sockets, func(s socket) bool {
		if port == 0 || s.name().Port() != port {
			return false
		}
		open, _ := os.ReadDir(c.proc("fd"))
		held := slices.ContainsFunc(open, func(fd os.DirEntry) bool {
			name, _ := os.Readlink(c.proc("fd/" + fd.Name()))
			return name == fmt.Sprintf("socket:[%d]", s.inode)
		})
		return !held && unix.Close(s.fd) == nil
	})
}

// bind keeps a socket to loopback, also where the program asks for every address.
func (n *borrowedNetwork) bind(s socket, at netip.AddrPort) error {
	if at.Addr().IsUnspecified() {
		at = netip.AddrPortFrom(localhost, at.Port())
	}
	if !at.Addr().IsLoopback() {
		return unix.EADDRNOTAVAIL
	}
	s.allowIPv4(at)
	return unix.Bind(s.fd, socketAddress(at, s.family))
}

func (s socket) allowIPv4(at netip.AddrPort) {
	if s.family == unix.AF_INET6 && at.Addr().Is4() {
		_ = unix.SetsockoptInt(s.fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0) // the next call tells if that mattered
	}
}

// name returns what the socket is bound to.
func (s socket) name() netip.AddrPort {
	switch name, _ := unix.Getsockname(s.fd); name := name.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(name.Addr).Unmap(), uint16(name.Port))
	}
	return netip.AddrPort{}
}

func (n *borrowedNetwork) listen(s socket, backlog int) error {
	if s.name().Port() == 0 { // the kernel would bind it to every address
		if err := n.bind(s, netip.AddrPortFrom(localhost, 0)); err != nil {
			return err
		}
	}
	if !s.name().Addr().IsLoopback() {
		return unix.EACCES
	}
	if err := unix.Listen(s.fd, backlog); err != nil {
		return err
	}
	n.listening[s.name()] = s.inode
	return nil
}

func (n *borrowedNetwork) connect(c *call, s socket, at netip.AddrPort) error {
	if at.Addr().IsUnspecified() {
		at = netip.AddrPortFrom(localhost, at.Port())
	}
	if at.Port() == dnsPort {
		return s.divert(egress.Resolver{Gate: n.gate}.ServeStream)
	}
	for own, inode := range n.listening {
		stillListens := func(_, listener string) bool { return listener == strconv.FormatUint(inode, 10) }
		if own.Port() != at.Port() || !at.Addr().IsLoopback() || !anyListener(c, own.Port(), stillListens) {
			continue
		}
		// Its own address is used, since another program may have the same port on another.
		if s.family == unix.AF_INET && own.Addr().Is6() {
			return unix.ECONNREFUSED
		}
		s.allowIPv4(own)
		return connectSocket(s.fd, own, s.family)
	}
	route, allowed := n.gate.Admit(at)
	if !allowed {
		return unix.ECONNREFUSED
	}
	return s.divert(func(conn net.Conn) { n.gate.Relay(conn, route) })
}

// divert connects the socket to this process, on a port that is open for this one connection.
func (s socket) divert(serve func(net.Conn)) error {
	l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: localhost.AsSlice()})
	if err != nil {
		return err
	}
	at := l.Addr().(*net.TCPAddr).AddrPort()
	s.allowIPv4(at)
	err = connectSocket(s.fd, at, s.family)
	if err != nil && !errors.Is(err, unix.EINPROGRESS) {
		l.Close()
		return err
	}
	port := s.name().Port()
	go func() {
		_ = l.SetDeadline(time.Now().Add(10 * time.Second))
		conn, err := l.AcceptTCP()
		for ; err == nil && conn.RemoteAddr().(*net.TCPAddr).Port != int(port); conn, err = l.AcceptTCP() {
			conn.Close() // another process has found the port
		}
		if l.Close(); err == nil {
			serve(conn)
		}
	}()
	return err
}
