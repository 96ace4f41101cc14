package main

// A client in a network namespace of its own reaches the script's stand-in sources through a Unix socket.

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// bridgeOut serves $URL on a socket, and returns the variable that tells [bridgeIn] of it.
func bridgeOut(ts *testscript.TestScript) []string {
	address, served := strings.CutPrefix(ts.Getenv("URL"), "http://")
	if !served {
		return nil
	}
	return []string{"BRIDGE=" + mcpShared(ts, "bridge", func() string {
		dir, err := os.MkdirTemp("", "bridge") // a script's own folder has too long a path for a socket
		ts.Check(err)
		listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
		ts.Check(err)
		ts.Defer(func() { listener.Close(); os.RemoveAll(dir) })
		go forward(listener, "tcp", address)
		return listener.Addr().String()
	})}
}

// bridgeIn makes $URL answer inside the namespace.
func bridgeIn() error {
	if os.Getenv("BRIDGE") == "" {
		return nil
	}
	listener, err := net.Listen("tcp", strings.TrimPrefix(os.Getenv("URL"), "http://"))
	if err == nil {
		go forward(listener, "unix", os.Getenv("BRIDGE"))
	}
	return err
}

func forward(listener net.Listener, network, address string) {
	for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
		server, err := net.Dial(network, address)
		if err != nil {
			client.Close()
			continue
		}
		go func() { _, _ = io.Copy(server, client); server.Close() }()
		go func() { _, _ = io.Copy(client, server); client.Close() }()
	}
}
