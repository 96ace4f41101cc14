//go:build amd64 || arm64

package sandbox

import (
	"errors"
	"net"
	"net/netip"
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
	ports   []uint16 // those that the program has listened on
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
	case i < 0:
		return result(unix.EACCES)
	case c.number != unix.SYS_LISTEN && (!ok || n.sockets[i].family == unix.AF_INET && at.Addr().Is6()):
		return result(unix.EAFNOSUPPORT)
	case c.number == unix.SYS_BIND:
		return result(n.bind(n.sockets[i], at))
	}
	sock := n.sockets[i]
	n.sockets = slices.Delete(n.sockets, i, i+1)
	defer unix.Close(sock.fd) // a copy would keep the connection open after the program has closed it
	if c.number == unix.SYS_LISTEN {
		return result(n.listen(sock, c.int(1)))
	}
	return result(n.connect(sock, at))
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
	given, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0) //nolint:gosec // a descriptor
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
		return netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port)) //nolint:gosec // a port
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(name.Addr).Unmap(), uint16(name.Port)) //nolint:gosec // a port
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
	n.ports = append(n.ports, s.name().Port())
	return nil
}

func (n *borrowedNetwork) connect(s socket, at netip.AddrPort) error {
	if at.Addr().IsUnspecified() {
		at = netip.AddrPortFrom(localhost, at.Port())
	}
	if at.Port() == dnsPort {
		return s.divert(egress.Resolver{Gate: n.gate}.ServeStream)
	}
	if at.Addr().IsLoopback() && slices.Contains(n.ports, at.Port()) {
		s.allowIPv4(at)
		return connectSocket(s.fd, at, s.family)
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
