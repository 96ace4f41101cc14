package egress

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/extlock/extlock/internal/syntax/grant"
)

const dialTimeout = 10 * time.Second

// Relay carries one connection of the program along a route, and closes it.
func (g *Gate) Relay(client net.Conn, route Route) {
	defer client.Close()
	server, err := g.dial(route)
	if err != nil {
		Reset(client)
		return
	}
	defer server.Close()
	// Some servers speak first, so their side cannot wait for the client's.
	received := make(chan struct{})
	go func() {
		carry(client, server)
		close(received)
	}()
	if route.name != "" && !g.Open {
		opening := &recorder{source: client}
		name := nameAskedFor(opening, slices.Contains(grant.WebPorts, route.to.Port()))
		if name != "" && name != route.name && !g.grantsHost(name, route.to.Port()) {
			g.Note(grant.Target(name, route.to.Port()), false)
			Reset(client)
			return
		}
		if _, err := opening.data.WriteTo(server); err != nil || opening.failed {
			Reset(client)
			Reset(server)
			return
		}
	}
	carry(server, client)
	<-received
}

// A recorder keeps what is read through it. That includes a reset, which the kernel tells of only once.
type recorder struct {
	source io.Reader
	data   bytes.Buffer
	failed bool
}

func (r *recorder) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	r.data.Write(p[:n])
	r.failed = r.failed || err != nil && !errors.Is(err, io.EOF)
	return n, err
}

func (g *Gate) grantsHost(host string, port uint16) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return g.grantsAddress(netip.AddrPortFrom(addr, port)) || addr.IsLoopback() && g.grantsName("localhost", port)
	}
	return g.grantsName(host, port)
}

// Join carries data both ways between two connections, and closes them.
func Join(a, b net.Conn) {
	defer a.Close()
	defer b.Close()
	received := make(chan struct{})
	go func() {
		carry(a, b)
		close(received)
	}()
	carry(b, a)
	<-received
}

// carry passes on the end of the data too. After a failure it ends the other direction as well.
func carry(to, from net.Conn) {
	err := copyAll(to, from)
	if err == nil && isOver(from) { // the other direction has ended cleanly too, or was told of a reset and passes that on
		return
	}
	if half, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
		_ = half.CloseWrite() // the other direction tells if it has gone
		return
	}
	Reset(to)
	Reset(from)
}

// Reset closes a connection so that its other end sees a failure, and not an empty answer.
func Reset(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // it may be closed already
	}
	conn.Close()
}

// unreadable stands for a name that could not be read, and is granted to nobody.
const unreadable = "unreadable.invalid"

// nameAskedFor returns the server's name in a TLS greeting or an HTTP request, which one
// address may serve many of. It returns "" for another protocol, and for a greeting without a name.
// With onlyWeb, no other protocol is expected but SSH, which some forges serve on port 443.
func nameAskedFor(client io.Reader, onlyWeb bool) string {
	const handshakeRecord, most = 0x16, 128 << 10
	opening := bufio.NewReader(io.LimitReader(client, most))
	first, err := opening.Peek(1)
	if err != nil {
		return ""
	}
	if first[0] == handshakeRecord {
		return serverName(opening)
	}
	// Another protocol may wait for an answer after a few bytes, so elsewhere only a whole request line counts.
	start, _ := opening.Peek(opening.Buffered())
	line, _, _ := bytes.Cut(start, []byte("\n"))
	if !bytes.Contains(line, []byte(" HTTP/1.")) && (!onlyWeb || bytes.HasPrefix(line, []byte("SSH-"))) {
		return ""
	}
	request, err := http.ReadRequest(opening)
	if err != nil || request.ProtoMajor != 1 {
		return unreadable
	}
	return hostName((&url.URL{Host: request.Host}).Hostname())
}

func serverName(client io.Reader) string {
	name := unreadable
	// The handshake is cut short as soon as the greeting has been read.
	_ = tls.Server(listening{client}, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		name = hostName(hello.ServerName)
		return nil, errors.ErrUnsupported
	}}).Handshake()
	return name
}

func hostName(text string) string {
	name := strings.ToLower(strings.TrimSuffix(text, "."))
	if _, err := netip.ParseAddr(name); name != "" && err != nil && !grant.IsName(name) {
		return unreadable
	}
	return name
}

// listening is a connection that reads, and sends nothing.
type listening struct{ io.Reader }

func (listening) Write(p []byte) (int, error)      { return len(p), nil }
func (listening) Close() error                     { return nil }
func (listening) LocalAddr() net.Addr              { return nil }
func (listening) RemoteAddr() net.Addr             { return nil }
func (listening) SetDeadline(time.Time) error      { return nil }
func (listening) SetReadDeadline(time.Time) error  { return nil }
func (listening) SetWriteDeadline(time.Time) error { return nil }

func (g *Gate) proxyFor(host string, port uint16) *url.URL {
	if g.Proxy == nil {
		return nil
	}
	proxy, _ := g.Proxy(&url.URL{Scheme: "https", Host: net.JoinHostPort(host, strconv.Itoa(int(port)))})
	return proxy // one that cannot be parsed counts as none
}

// dial connects to the very addresses that were judged, or else has the proxy connect.
func (g *Gate) dial(route Route) (conn net.Conn, err error) {
	host, port := cmp.Or(route.name, route.to.Addr().String()), route.to.Port()
	madeUp := madeUpRange.Contains(route.to.Addr())
	// A company's proxy carries the web, and not what is on its own network.
	if proxy := g.proxyFor(host, port); proxy != nil && (madeUp || !g.isPrivate(route.to.Addr())) {
		return throughProxy(proxy, net.JoinHostPort(host, strconv.Itoa(int(port))))
	}
	addrs := append([]netip.Addr{route.to.Addr()}, route.others...)
	// Inside, IPv6 always seems to work, so a client may choose it on a network where it does not.
	slices.SortStableFunc(addrs, func(a, b netip.Addr) int { return cmp.Compare(a.BitLen(), b.BitLen()) })
	for _, addr := range addrs {
		if conn, err = net.DialTimeout("tcp", netip.AddrPortFrom(addr, port).String(), dialTimeout); err == nil {
			break
		}
	}
	return conn, err
}

func throughProxy(proxy *url.URL, target string) (conn net.Conn, err error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	if proxy.Scheme == "https" {
		conn, err = tls.DialWithDialer(dialer, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "443")), nil)
	} else {
		conn, err = dialer.Dial("tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "80")))
	}
	if err != nil {
		return nil, err
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if password, _ := proxy.User.Password(); proxy.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	}
	var response *http.Response
	if err = errors.Join(conn.SetDeadline(time.Now().Add(3*dialTimeout)), request.Write(conn)); err == nil {
		response, err = http.ReadResponse(bufio.NewReader(byteByByte{conn}), request) //nolint:bodyclose // its body is the tunnel
	}
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy answered %s", response.Status)
	}
	if err = cmp.Or(err, conn.SetDeadline(time.Time{})); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// byteByByte keeps a buffer from taking what follows a header.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }

// ServeProxy is the gate for a system that cannot redirect connections: it
// answers one CONNECT request, as an HTTP proxy does, and closes the connection.
func (g *Gate) ServeProxy(client net.Conn) {
	defer client.Close()
	request, err := http.ReadRequest(bufio.NewReader(byteByByte{client}))
	if err != nil || request.Method != http.MethodConnect {
		fmt.Fprint(client, "HTTP/1.1 405 Method Not Allowed\r\n\r\n")
		return
	}
	if wanted, err := grant.ParseNet(request.Host); err == nil && !strings.Contains(wanted.Name, "*") {
		addrs := []netip.Addr{wanted.Addr}
		if wanted.Name != "" {
			addrs = g.Resolve(wanted.Name)
		}
		for _, addr := range addrs {
			if route, allowed := g.Admit(netip.AddrPortFrom(addr, wanted.Ports[0])); allowed {
				fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
				g.Relay(client, route)
				return
			}
		}
	}
	fmt.Fprint(client, "HTTP/1.1 403 Forbidden\r\n\r\n")
}
