// Package egress is the only way out to the network for a confined program. It
// answers the program's DNS queries, remembers which name each address was given
// for, and relays the connections that a grant allows.
//
// A granted name is answered with its real addresses, since clients refuse
// made-up private ones. Any other is answered with a made-up address and never
// looked up, so that the connection that follows tells which port was wanted.
package egress

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/syntax/grant"
)

// A Gate holds the grants of one program. It is safe for concurrent use.
type Gate struct {
	Grants []grant.Net
	// Open allows every name, address and port, apart from link-local addresses.
	Open bool
	// Proxy returns the proxy for a URL, or nil.
	Proxy func(*url.URL) (*url.URL, error)
	// Note is told of each use and each refusal, as the grant that covers it.
	Note func(target string, allowed bool)

	mu        sync.Mutex
	names     map[netip.Addr][]string // the newest is last
	addresses map[string][]netip.Addr
	madeUp    map[string]netip.Addr
	unused    map[string]*time.Timer // refused names that no connection has followed yet
}

// maxNames bounds what a program can make the gate remember. Past it, the gate starts anew.
const maxNames = 1 << 14

// madeUpRange is reserved for benchmarks, and so is no real server's.
var madeUpRange = netip.MustParsePrefix("198.18.0.0/15")

var loopbacks = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}

// Ports returns those that are granted for a name.
func (g *Gate) Ports(name string) (ports []uint16) {
	for _, n := range g.Grants {
		if n.Covers(name) {
			ports = append(ports, n.Ports...)
		}
	}
	return ports
}

// Knows reports whether some port of a name is granted.
func (g *Gate) Knows(name string) bool { return g.Open || len(g.Ports(name)) > 0 }

func (g *Gate) grantsName(name string, port uint16) bool {
	return g.Open || slices.Contains(g.Ports(name), port)
}

func (g *Gate) grantsAddress(to netip.AddrPort) bool {
	return g.Open && !to.Addr().IsLinkLocalUnicast() || slices.ContainsFunc(g.Grants, func(n grant.Net) bool {
		return slices.Contains(n.Ports, to.Port()) && (n.Addr == to.Addr() || n.Name == "*" && !g.isPrivate(to.Addr()))
	})
}

// Fixed returns the places that are granted and need no lookup.
func (g *Gate) Fixed() (places []netip.AddrPort) {
	for _, n := range g.Grants {
		addrs := []netip.Addr{n.Addr}
		if n.Name == "localhost" {
			addrs = loopbacks
		} else if !n.Addr.IsValid() {
			continue
		}
		for _, addr := range addrs {
			for _, port := range n.Ports {
				places = append(places, netip.AddrPortFrom(addr, port))
			}
		}
	}
	return places
}

// Resolve returns the addresses that the program is to use for a name.
func (g *Gate) Resolve(name string) []netip.Addr {
	if name == "localhost" {
		return loopbacks
	}
	var addrs []netip.Addr
	if g.Knows(name) {
		ctx, cancel := context.WithTimeout(context.Background(), 4*time.Second) // glibc gives up after five
		defer cancel()
		addrs, _ = net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		if len(addrs) == 0 && g.proxyFor(name, 443) == nil { // behind a proxy, often only the proxy can look it up
			return nil
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.names == nil || len(g.addresses) >= maxNames {
		g.names, g.addresses, g.madeUp = map[netip.Addr][]string{}, map[string][]netip.Addr{}, map[string]netip.Addr{}
	}
	if len(addrs) == 0 {
		addrs = []netip.Addr{g.makeUp(name)}
	}
	for i, addr := range addrs {
		addrs[i] = addr.Unmap()
		g.names[addrs[i]] = append(slices.DeleteFunc(g.names[addrs[i]], func(other string) bool { return other == name }), name)
	}
	g.addresses[name] = addrs
	return addrs
}

func (g *Gate) makeUp(name string) netip.Addr {
	if _, known := g.madeUp[name]; known {
		return g.madeUp[name]
	}
	bytes, n := madeUpRange.Addr().As4(), len(g.madeUp)+1
	bytes[2], bytes[3] = byte(n>>8), byte(n)
	g.madeUp[name] = netip.AddrFrom4(bytes)
	if !g.Knows(name) && len(g.unused) < maxNames {
		if g.unused == nil {
			g.unused = map[string]*time.Timer{}
		}
		g.unused[name] = time.AfterFunc(time.Second, func() { g.Note(name, false) })
	}
	return g.madeUp[name]
}

// Close tells of the refused names that are still waiting for a connection.
func (g *Gate) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for name, timer := range g.unused {
		if timer.Stop() {
			g.Note(name, false)
		}
	}
}

// A Route is a connection that the gate allows.
type Route struct {
	to netip.AddrPort
	// name is what the address was given for, or empty if the address itself is granted.
	name string
	// others are tried if the first address does not answer. The client cannot, since it is connected already.
	others []netip.Addr
}

// Admit says whether the program may connect to a place, and tells [Gate.Note].
func (g *Gate) Admit(to netip.AddrPort) (Route, bool) {
	to = netip.AddrPortFrom(to.Addr().Unmap(), to.Port())
	g.mu.Lock()
	names := slices.Clone(g.names[to.Addr()])
	for _, name := range names {
		if timer := g.unused[name]; timer != nil {
			timer.Stop()
		}
	}
	g.mu.Unlock()
	if slices.Contains(loopbacks, to.Addr()) {
		names = append(names, "localhost")
	}
	wanted := to.Addr().String()
	for _, name := range slices.Backward(names) {
		switch granted := g.grantsName(name, to.Port()); {
		case granted && g.mayLead(name, to):
			g.Note(grant.Target(name, to.Port()), true)
			if g.Open && !grant.IsLocal(name) && g.isPrivate(to.Addr()) { // the name alone would not be enough later
				g.Note(to.String(), true)
			}
			return Route{to, name, g.othersOf(name, to)}, true
		case !granted && name == names[len(names)-1]:
			wanted = name
		}
	}
	if !madeUpRange.Contains(to.Addr()) && g.grantsAddress(to) {
		g.Note(to.String(), true)
		return Route{to: to}, true
	}
	g.Note(grant.Target(wanted, to.Port()), false)
	return Route{}, false
}

// mayLead keeps a public name from leading to a private address, unless that address is granted too.
func (g *Gate) mayLead(name string, to netip.AddrPort) bool {
	return !g.isPrivate(to.Addr()) || g.grantsAddress(to) || grant.IsLocal(name) && !to.Addr().IsLinkLocalUnicast()
}

func (g *Gate) othersOf(name string, to netip.AddrPort) []netip.Addr {
	g.mu.Lock()
	addrs := slices.Clone(g.addresses[name])
	g.mu.Unlock()
	if name == "localhost" {
		addrs = slices.Clone(loopbacks)
	}
	return slices.DeleteFunc(addrs, func(addr netip.Addr) bool {
		return addr == to.Addr() || !g.mayLead(name, netip.AddrPortFrom(addr, to.Port()))
	})
}

// isPrivate includes this machine's own public addresses, behind which its services trust a local caller.
func (g *Gate) isPrivate(addr netip.Addr) bool {
	return web.Private(addr) || slices.Contains(ownAddresses(), addr)
}

// FindOwnAddresses looks now for this machine's addresses, which a gate otherwise does when it first needs them.
func FindOwnAddresses() { ownAddresses() }

var ownAddresses = sync.OnceValue(func() (own []netip.Addr) {
	all, _ := net.InterfaceAddrs() // without them, the private ranges still count
	for _, a := range all {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil {
			own = append(own, prefix.Addr().Unmap())
		}
	}
	return own
})
