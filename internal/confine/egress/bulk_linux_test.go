//go:build amd64 || arm64

package egress

import (
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// The kernel tells only one caller of a reset. If that is the upload, the download sees an ordinary end.
func TestCarryDoesNotEndCleanlyAfterAReset(t *testing.T) {
	client, inner := connectedPair(t)
	outer, server := connectedPair(t)
	Reset(server)
	for err := error(nil); err == nil; {
		_, err = outer.Write([]byte("upload"))
	}
	carry(inner, outer)
	Reset(inner) // as the upload does next
	if _, err := io.ReadAll(client); err == nil {
		t.Fatal("the answer seems to be complete")
	}
}

func TestJoinGoesOnAfterUrgentData(t *testing.T) {
	client, server, _ := joined(t)
	_, _ = io.WriteString(server, "before ") // the comparison below fails if these do
	err := withSocket(server.(*net.TCPConn), func(fd int) error { return unix.Send(fd, []byte("!"), unix.MSG_OOB) })
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(server, "after")
	server.Close()
	if got, err := io.ReadAll(client); string(got) != "before after" {
		t.Fatalf("got %q: %v", got, err)
	}
}

func TestRelayEndsWhenTheClientIsResetBeforeItsGreeting(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	client, inner := connectedPair(t)
	Reset(client)
	go new(Gate).Relay(inner, Route{to: l.Addr().(*net.TCPAddr).AddrPort(), name: "localhost"})
	server, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	_ = server.SetDeadline(time.Now().Add(10 * time.Second))
	if _, err := io.ReadAll(server); !errors.Is(err, unix.ECONNRESET) {
		t.Fatalf("the server saw %v, and not a reset", err)
	}
}
