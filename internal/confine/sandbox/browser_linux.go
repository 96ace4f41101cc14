//go:build amd64 || arm64

package sandbox

import (
	"bufio"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// opener is the program that a server finds in $BROWSER. It hands the address to the supervisor through a pipe.
const (
	opener       = "open-url"
	openerScript = "#!/bin/sh\nprintf '%s\\n' \"$1\" >\"${0%/*}/urls\"\n"
)

// offerBrowser lets the program open a sign-in page, on a host that it may reach anyway. It returns the opener's folder.
func (s *session) offerBrowser(p *Policy) (string, error) {
	dir, err := s.scratch()
	if err != nil {
		return "", err
	}
	name := filepath.Join(dir, "urls")
	if err := errors.Join(os.WriteFile(filepath.Join(dir, opener), []byte(openerScript), 0o700), unix.Mkfifo(name, 0o600)); err != nil {
		return "", err
	}
	pipe, err := os.OpenFile(name, os.O_RDWR, 0) // so that it does not end when a writer does
	if err != nil {
		return "", err
	}
	s.onEnd(func() { pipe.Close() })
	go func() {
		for lines := bufio.NewScanner(pipe); lines.Scan(); {
			page, err := url.Parse(lines.Text())
			if err != nil || page.Scheme != "https" || page.User != nil {
				continue
			}
			host := strings.ToLower(page.Hostname())
			known := s.gate.Knows(host)
			if p.noteNet(host, known); known {
				s.spend()
				p.Browse(page.String())
			}
		}
	}()
	return dir, nil
}
