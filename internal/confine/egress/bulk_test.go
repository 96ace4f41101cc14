package egress

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"
)

func connectedPair(t *testing.T) (a, b net.Conn) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		defer l.Close()
		a, err = net.Dial("tcp", l.Addr().String())
	}
	if err == nil {
		b, err = l.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { a.Close(); b.Close() })
	return a, b
}

// joined returns the far ends of a relay, and a channel that is closed when that has ended.
func joined(t *testing.T) (client, server net.Conn, ended chan struct{}) {
	client, inner := connectedPair(t)
	outer, server := connectedPair(t)
	ended = make(chan struct{})
	go func() {
		Join(inner, outer)
		close(ended)
	}()
	_ = client.SetDeadline(time.Now().Add(time.Minute))
	_ = server.SetDeadline(time.Now().Add(time.Minute))
	return client, server, ended
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return data
}

// The connection stays open, so the end of each answer has nothing to push it through.
func TestJoinDeliversTheEndOfALargeAnswer(t *testing.T) {
	client, server, _ := joined(t)
	for _, size := range []int{16<<20 + 7, 3, 4 << 20, 1} {
		sent, got := noise(size), make([]byte, size)
		go server.Write(sent) //nolint:errcheck // the read below fails if this does
		if _, err := io.ReadFull(client, got); err != nil || !bytes.Equal(got, sent) {
			t.Fatalf("%d bytes did not arrive as they were sent: %v", size, err)
		}
	}
}

// haltingWriter stops for a while after every few megabytes, so that a fast transfer meets a full buffer.
type haltingWriter struct{ written bytes.Buffer }

func (w *haltingWriter) Write(p []byte) (int, error) {
	const step = 24 << 20
	if w.written.Len()/step != (w.written.Len()+len(p))/step {
		time.Sleep(50 * time.Millisecond)
	}
	return w.written.Write(p)
}

func TestJoinLosesNothingWhenTheReaderHalts(t *testing.T) {
	client, server, _ := joined(t)
	sent, got := noise(96<<20+1), new(haltingWriter)
	got.written.Grow(len(sent))
	go func() {
		_, _ = server.Write(sent) // the comparison below fails if this does
		server.Close()
	}()
	if _, err := io.Copy(got, client); err != nil || !bytes.Equal(got.written.Bytes(), sent) {
		t.Fatalf("%d of %d bytes arrived, or others than were sent: %v", got.written.Len(), len(sent), err)
	}
}

func TestJoinPassesOnAFailureDuringAFastTransfer(t *testing.T) {
	data := noise(32 << 20)
	t.Run("of the sender", func(t *testing.T) {
		client, server, _ := joined(t)
		go func() {
			_, _ = server.Write(data) // either way it ends in a failure
			Reset(server)
		}()
		if _, err := io.Copy(io.Discard, client); err == nil || os.IsTimeout(err) {
			t.Fatalf("the download ended with %v, and not with a reset", err)
		}
	})
	t.Run("of the reader", func(t *testing.T) {
		client, server, ended := joined(t)
		go func() {
			_, _ = io.CopyN(io.Discard, client, int64(len(data))) // either way it ends in a failure
			Reset(client)
		}()
		var err error
		for err == nil {
			_, err = server.Write(data)
		}
		if os.IsTimeout(err) {
			t.Fatal("the sender was not told")
		}
		<-ended
	})
}

func TestJoinPassesOnTheEndOfEachDirection(t *testing.T) {
	client, server, ended := joined(t)
	for _, turn := range [][2]net.Conn{{client, server}, {server, client}} {
		_, _ = io.WriteString(turn[0], "all") // the comparison below fails if these do
		_ = turn[0].(*net.TCPConn).CloseWrite()
		if got, err := io.ReadAll(turn[1]); err != nil || string(got) != "all" {
			t.Fatalf("got %q: %v", got, err)
		}
	}
	<-ended
}
