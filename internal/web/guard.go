package web

import (
	"net/netip"
	"strings"
)

// Loopback reports whether host, without a port, is this machine by its very name.
func Loopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.Unmap().IsLoopback() || strings.EqualFold(host, "localhost")
}
