package web

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Loopback reports whether host, without a port, is this machine by its very name.
func Loopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.Unmap().IsLoopback() || strings.EqualFold(host, "localhost")
}

// Private reports whether an address is not one of the public internet.
func Private(ip netip.Addr) bool {
	ip = ip.Unmap()
	b := ip.As16()
	if ip.Is6() && netip.MustParsePrefix("64:ff9b::/96").Contains(ip) { // NAT64
		ip = netip.AddrFrom4([4]byte(b[12:]))
	}
	return !ip.IsGlobalUnicast() || ip.IsPrivate() ||
		slices.ContainsFunc([]string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "fec0::/10"},
			func(p string) bool { return netip.MustParsePrefix(p).Contains(ip) })
}

// privateName reports what can be told of host without a resolver.
func privateName(host string) bool {
	ip, err := netip.ParseAddr(host)
	name := "." + strings.TrimSuffix(strings.ToLower(host), ".")
	return err == nil && Private(ip) || strings.HasSuffix(name, ".localhost")
}

func errPrivate(host string) error {
	return fmt.Errorf("%w: a public service points to %s, which is a private address", ErrNotAllowed, host)
}

func (c *Client) lookup(ctx context.Context, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	return c.opts.Lookup(ctx, "ip", host)
}

func (c *Client) proxied(host string) bool {
	proxy, _ := c.proxy(&url.URL{Scheme: "https", Host: net.JoinHostPort(host, "443")})
	return proxy != nil
}

// Public reports whether host is a service on the internet. In doubt it is,
// and a host that has once had a public address stays public, so that changing
// its DNS answer gains it nothing.
func (c *Client) Public(ctx context.Context, host string) bool {
	if host == "" || privateName(host) {
		return false
	}
	if public, known := c.hosts.Load(host); known {
		return public.(bool)
	}
	if c.proxied(host) {
		return true
	}
	addrs, err := c.lookup(ctx, host)
	return err != nil || c.remember(host, addrs)
}

func (c *Client) remember(host string, addrs []netip.Addr) (public bool) {
	if slices.ContainsFunc(addrs, func(ip netip.Addr) bool { return !Private(ip) }) {
		c.hosts.Store(host, true)
	}
	stored, _ := c.hosts.LoadOrStore(host, false)
	return stored.(bool)
}

// Permit refuses a host that is private when the host that named it is public.
// It is for connections that another program makes, and so checks the name
// only now: the client's own requests are checked as they connect.
func (c *Client) Permit(ctx context.Context, from, host string) error {
	if !c.Public(ctx, from) {
		return nil
	}
	if privateName(host) {
		return errPrivate(host)
	}
	if c.proxied(host) {
		return nil
	}
	// If this fails, so will the other program, with a better message.
	if addrs, _ := c.lookup(ctx, host); slices.ContainsFunc(addrs, Private) {
		return errPrivate(host)
	}
	return nil
}

// dialer connects to the very addresses that it has judged.
func (c *Client) dialer(guarded bool) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		addrs, err := c.lookup(ctx, host)
		if err != nil {
			return nil, err
		}
		c.remember(host, addrs)
		if guarded && slices.ContainsFunc(addrs, Private) {
			return nil, errPrivate(host)
		}
		err = fmt.Errorf("%s has no address", host)
		for i, ip := range addrs {
			// A dead address, often IPv6, must leave time for the others.
			wait := c.opts.Timeout
			if i < len(addrs)-1 {
				wait /= 10
			}
			attempt, cancel := context.WithTimeout(ctx, wait)
			var conn net.Conn
			conn, err = c.opts.Dial(attempt, network, net.JoinHostPort(ip.Unmap().String(), port))
			cancel()
			if err == nil {
				return conn, nil
			}
		}
		return nil, err
	}
}
