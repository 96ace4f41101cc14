//go:build amd64 || arm64

package sandbox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/extlock/extlock/internal/confine/egress"
	"github.com/extlock/extlock/internal/confine/inside"
)

// A network answers a program's calls about sockets.
type network interface {
	decide(*supervisor, *call) answer
	close()
}

const dnsPort = 53

var localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// ownNetwork is a namespace in which every address is local. A connection leaves it only where the supervisor listens.
type ownNetwork struct {
	*session
	mu        sync.Mutex
	listeners []listener // the oldest first
	offered   []int
	// servesPackets is set once DNS is answered over UDP.
	servesPackets bool
}

type listener struct {
	io.Closer
	at netip.AddrPort
}

// maxListeners bounds those of a program that visits many hosts. One that was dropped is opened again when it is wanted.
const maxListeners = 512

func newOwnNetwork(s *session, supervised bool) (*ownNetwork, error) {
	n := &ownNetwork{session: s}
	s.onEnd(n.close)
	if supervised { // everything waits until the program asks for it
		return n, nil
	}
	for _, at := range s.gate.Fixed() {
		n.open(at)
	}
	for _, port := range s.Listen {
		n.offer(port)
	}
	return n, n.serveNames(func(name string, addrs []netip.Addr) {
		for _, addr := range addrs {
			for _, port := range s.gate.Ports(name) {
				n.open(netip.AddrPortFrom(addr, port))
			}
		}
	})
}

func (n *ownNetwork) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, l := range n.listeners {
		l.Close()
	}
	n.listeners = nil
}

// socket returns one that is bound to a place in the namespace, or with connect, connected to it.
func (n *ownNetwork) socket(kind int, at netip.AddrPort, connect bool) (*os.File, error) {
	family := unix.AF_INET
	if at.Addr().Is6() {
		family = unix.AF_INET6
	}
	_, fd, err := n.ask(inside.Request{Family: family, Type: kind})
	if err != nil {
		return nil, err
	}
	if connect {
		err = connectSocket(fd, at, family)
	} else {
		// Only a route makes the address local, which bind does not look at for IPv6.
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_FREEBIND, 1)
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
		_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") // loopback needs no pacing, which costs timers
		if err = unix.Bind(fd, socketAddress(at, family)); err == nil && kind == unix.SOCK_STREAM {
			err = unix.Listen(fd, unix.SOMAXCONN)
		}
	}
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}

// listen serves a place in the namespace, unless something does already. The caller holds the lock.
func (n *ownNetwork) listen(at netip.AddrPort, serve func(net.Conn)) (*listener, error) {
	if slices.ContainsFunc(n.listeners, func(l listener) bool { return l.at == at }) {
		return nil, nil
	}
	file, err := n.socket(unix.SOCK_STREAM, at, false)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	l, err := net.FileListener(file)
	if err != nil {
		return nil, err
	}
	go n.accept(l, serve)
	return &listener{l, at}, nil
}

// accept serves a listener until it is closed.
func (s *session) accept(l net.Listener, serve func(net.Conn)) {
	for {
		switch conn, err := l.Accept(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // no descriptor is free, until another connection ends
			time.Sleep(50 * time.Millisecond)
		default:
			s.spend()
			go serve(conn)
		}
	}
}

// open relays the connections to a place. Each is judged again, since the place may have another name by then.
func (n *ownNetwork) open(at netip.AddrPort) {
	n.mu.Lock()
	defer n.mu.Unlock()
	l, _ := n.listen(at, func(conn net.Conn) { // without a listener the connection is refused
		if route, allowed := n.gate.Admit(at); allowed {
			n.gate.Relay(conn, route)
		} else {
			egress.Reset(conn)
		}
	})
	if l == nil {
		return
	}
	n.listeners = append(n.listeners, *l)
	oldest := slices.IndexFunc(n.listeners, func(l listener) bool { return !l.at.Addr().IsLoopback() })
	if len(n.listeners) > maxListeners && oldest >= 0 {
		n.listeners[oldest].Close()
		n.listeners = slices.Delete(n.listeners, oldest, oldest+1)
	}
}

// serveNames answers DNS in the namespace, unless it does already.
func (n *ownNetwork) serveNames(prepare func(string, []netip.Addr)) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	at, resolver := netip.AddrPortFrom(localhost, dnsPort), egress.Resolver{Gate: n.gate, Prepare: prepare}
	l, err := n.listen(at, resolver.ServeStream)
	if l != nil {
		n.listeners = append(n.listeners, *l)
	}
	if err != nil || n.servesPackets {
		return err
	}
	file, err := n.socket(unix.SOCK_DGRAM, at, false)
	if err != nil {
		return err
	}
	defer file.Close()
	packets, err := net.FilePacketConn(file)
	if err != nil {
		return err
	}
	n.listeners, n.servesPackets = append(n.listeners, listener{packets, at}), true
	go resolver.ServePackets(packets)
	return nil
}

// offer lets this machine call the program on a port of loopback.
func (n *ownNetwork) offer(port int) {
	if slices.Contains(n.offered, port) {
		return
	}
	loopbacks := []netip.Addr{localhost, netip.IPv6Loopback()}
	for _, addr := range loopbacks {
		l, err := net.Listen("tcp", net.JoinHostPort(addr.String(), strconv.Itoa(port)))
		if err != nil {
			continue // another copy of the program may have the port
		}
		n.offered = append(n.offered, port)
		n.onEnd(func() { l.Close() })
		go n.accept(l, func(caller net.Conn) {
			for _, addr := range loopbacks {
				if conn, err := n.dial(netip.AddrPortFrom(addr, uint16(port))); err == nil {
					egress.Join(caller, conn)
					return
				}
			}
			egress.Reset(caller)
		})
	}
}

func (n *ownNetwork) dial(at netip.AddrPort) (net.Conn, error) {
	file, err := n.socket(unix.SOCK_STREAM, at, true)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return net.FileConn(file)
}

// decide always lets the kernel go on, since nothing leaves the namespace that way. It only prepares for the call, or notes it.
func (n *ownNetwork) decide(s *supervisor, c *call) answer {
	if c.number == unix.SYS_SOCKET { // one for datagrams, which can ask for a name without a connect
		_ = n.serveNames(nil) // without it the question is refused
		return goOn
	}
	raw := s.read(c, c.argument[1], c.int(2))
	at, ok := parseAddress(raw)
	switch {
	case !ok && c.number == unix.SYS_CONNECT:
		s.watchRead(c, socketPath(raw))
	case !ok:
	case at == netip.AddrPortFrom(localhost, dnsPort):
		_ = n.serveNames(nil)
	case !isTCP(c):
	case c.number == unix.SYS_BIND && at.Port() != 0:
		n.giveWay(at.Port())
		if port := int(at.Port()); n.OpenNetwork || slices.Contains(n.Listen, port) {
			n.note("listen", strconv.Itoa(port), Allowed)
			n.offer(port)
		} else {
			n.note("listen", strconv.Itoa(port), Denied)
		}
	case c.number == unix.SYS_CONNECT:
		n.prepare(c, at)
	}
	return goOn
}

// giveWay stops relaying a port that the program wants for itself.
func (n *ownNetwork) giveWay(port uint16) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners = slices.DeleteFunc(n.listeners, func(l listener) bool {
		return l.at.Port() == port && port != dnsPort && l.Close() == nil
	})
}

func (n *ownNetwork) prepare(c *call, at netip.AddrPort) {
	if at.Addr().IsUnspecified() {
		at = netip.AddrPortFrom(localhost, at.Port())
	}
	n.mu.Lock()
	relayed := slices.ContainsFunc(n.listeners, func(l listener) bool { return l.at.Port() == at.Port() && l.at.Addr().IsLoopback() })
	n.mu.Unlock()
	if at.Addr().IsLoopback() && !relayed && listensItself(c, at.Port()) {
		return
	}
	if _, allowed := n.gate.Admit(at); allowed {
		n.open(at)
	}
}

// listensItself reports whether something in the caller's namespace listens on a port of loopback.
func listensItself(c *call, port uint16) bool {
	// The tables have each address in hexadecimal words. These are 0.0.0.0, 127.0.0.1, :: and ::1.
	local := []string{"00000000", "0100007F", strings.Repeat("0", 32), strings.Repeat("0", 24) + "01000000"}
	return anyListener(c, port, func(address, _ string) bool { return slices.Contains(local, address) })
}

// anyListener tests the address and the inode of each socket that listens on a port in the caller's namespace.
func anyListener(c *call, port uint16, test func(address, inode string) bool) bool {
	const listening = "0A"
	for _, table := range []string{"net/tcp", "net/tcp6"} {
		text, _ := os.ReadFile(c.proc(table))
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); len(f) > 9 && f[3] == listening {
				if address, ok := strings.CutSuffix(f[1], fmt.Sprintf(":%04X", port)); ok && test(address, f[9]) {
					return true
				}
			}
		}
	}
	return false
}

// isTCP tells a connection from a datagram socket's connect, with which a resolver only asks for a route.
func isTCP(c *call) bool {
	name := make([]byte, 32)
	_, err := unix.Getxattr(c.proc("fd/"+strconv.Itoa(c.int(0))), "system.sockprotoname", name)
	return err != nil || bytes.Contains(name, []byte("TCP"))
}

// parseAddress reads a struct sockaddr_in or sockaddr_in6.
func parseAddress(raw []byte) (netip.AddrPort, bool) {
	if len(raw) < 8 {
		return netip.AddrPort{}, false
	}
	port := binary.BigEndian.Uint16(raw[2:])
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_INET:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port), true
	case family == unix.AF_INET6 && len(raw) >= 24:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])).Unmap(), port), true
	}
	return netip.AddrPort{}, false
}

// socketPath returns the absolute path in a struct sockaddr_un, or "". Every C program tries nscd's, and does without.
func socketPath(raw []byte) string {
	if len(raw) < 3 || binary.NativeEndian.Uint16(raw) != unix.AF_UNIX || raw[2] != '/' || bytes.Contains(raw, []byte("/nscd/")) {
		return ""
	}
	path, _, _ := bytes.Cut(raw[2:], []byte{0})
	return string(path)
}

func socketAddress(at netip.AddrPort, family int) unix.Sockaddr {
	if family == unix.AF_INET {
		return &unix.SockaddrInet4{Port: int(at.Port()), Addr: at.Addr().As4()}
	}
	return &unix.SockaddrInet6{Port: int(at.Port()), Addr: at.Addr().As16()}
}

// connectSocket gives a connection on loopback a second at most, since a listener's queue may be full.
func connectSocket(fd int, at netip.AddrPort, family int) error {
	was, _ := unix.GetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO)
	_ = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: 1})
	defer func() { _ = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, was) }()
	return unix.Connect(fd, socketAddress(at, family))
}
