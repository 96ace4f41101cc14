//go:build !linux || !(amd64 || arm64)

package egress

import (
	"io"
	"net"
)

func copyAll(to, from net.Conn) error {
	_, err := io.Copy(to, from)
	return err
}

// isOver is false where it is not known.
func isOver(net.Conn) bool { return false }
