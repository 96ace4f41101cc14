// Package grant reads and checks what a confined server is granted, as a person writes it.
package grant

import (
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/extlock/extlock"
)

// A Net is one grant of the network.
type Net struct {
	Name  string     // in lower case; "*.NAME" or "*" for many, and empty for an address
	Addr  netip.Addr // valid for an address
	Ports []uint16
}

// WebPorts are those of a grant that names none.
var WebPorts = []uint16{80, 443}

// ParseNet reads HOST or HOST:PORT.
func ParseNet(text string) (Net, error) {
	n, host := Net{Ports: WebPorts}, strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	if strings.Contains(text, "/") {
		return n, fmt.Errorf("%.200q is not HOST or HOST:PORT; leave out the scheme and the path", text)
	}
	if at := strings.LastIndexByte(text, ':'); at >= 0 && (strings.Count(text, ":") == 1 || strings.HasSuffix(text[:at], "]")) {
		number, err := strconv.ParseUint(text[at+1:], 10, 16)
		if err != nil || number == 0 {
			return n, fmt.Errorf("%.200q does not end in a port from 1 to 65535", text)
		}
		host, n.Ports = strings.TrimSuffix(strings.TrimPrefix(text[:at], "["), "]"), []uint16{uint16(number)}
	}
	if addr, err := netip.ParseAddr(host); err == nil && addr.Zone() == "" {
		n.Addr = addr.Unmap()
		return n, nil
	}
	n.Name = strings.ToLower(strings.TrimSuffix(host, "."))
	if n.Name != "*" && !IsName(strings.TrimPrefix(n.Name, "*.")) {
		return n, fmt.Errorf("%.200q is not a host's name, *.NAME, * or an address", text)
	}
	return n, nil
}

// IsName reports whether text is a host's name, in lower case.
func IsName(text string) bool {
	return len(text) <= 253 && !slices.ContainsFunc(strings.Split(text, "."), func(label string) bool {
		return label == "" || label[0] == '-' || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != ""
	})
}

// Covers reports whether the grant is about a name. "*" is not about those of a private network.
func (n Net) Covers(name string) bool {
	if n.Name == "*" {
		return !IsLocal(name)
	}
	domain, wild := strings.CutPrefix(n.Name, "*")
	return name == n.Name || wild && strings.HasSuffix(name, domain)
}

// IsLocal reports whether a name is one that only a private network can answer for.
func IsLocal(name string) bool {
	last := name[strings.LastIndexByte(name, '.')+1:]
	return last == name || strings.HasSuffix(name, ".home.arpa") ||
		slices.Contains([]string{"localhost", "local", "internal", "intranet", "private", "corp", "home", "lan", "svc"}, last)
}

// Target writes a host and a port as the narrowest grant that a person would give for them.
func Target(host string, port uint16) string {
	if addr, err := netip.ParseAddr(host); err == nil {
		return netip.AddrPortFrom(addr, port).String()
	}
	if slices.Contains(WebPorts, port) && !IsLocal(host) {
		return host
	}
	return host + ":" + strconv.Itoa(int(port))
}

// Check says what is wrong with any of the grants.
func Check(g extlock.Grants) error {
	var faults []error
	for _, name := range slices.Concat(g.Read, g.Write) {
		faults = append(faults, checkPath(name))
	}
	for _, text := range g.Net {
		_, err := ParseNet(text)
		faults = append(faults, err)
	}
	for _, port := range g.Listen {
		if port < 1 || port > 65535 {
			faults = append(faults, fmt.Errorf("%d is not a port from 1 to 65535", port))
		}
	}
	return errors.Join(faults...)
}

// checkPath refuses what a reviewer would read as another place than the one that is granted.
func checkPath(name string) error {
	switch {
	case name == "" || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("%.200q is not a path", name)
	case strings.HasPrefix(name, "$") || strings.Contains(name, "*"):
		return fmt.Errorf("%.200q has a variable or a pattern, and a grant is one file or folder; ~ stands for the home folder", name)
	case strings.HasPrefix(name, "~") && name != "~" && !strings.HasPrefix(name, "~/"):
		return fmt.Errorf("%.200q names another user's home folder; write it out", name)
	case slices.Contains(strings.Split(name, "/"), "..") && path.Clean(name) != strings.TrimSuffix(name, "/"),
		strings.HasPrefix(name, "~/.."):
		return fmt.Errorf("%.200q goes through \"..\"; write the path that it leads to", name)
	}
	return nil
}
