package mcp

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/extlock/extlock"
)

// A Proxy stands between a client and a server on the stdio transport, and lets
// through only the tools, prompts and instructions that were recorded. All else
// passes byte for byte.
//
// A reply is judged by its shape, not by the request that its id names, since
// clients match ids loosely. A call goes through only once the server has shown
// the recorded definition since its last list-changed notice; if the client has
// not asked for the list, the proxy does.
type Proxy struct {
	Name     string // the NAME in "extlock accept --probe NAME"
	Recorded []extlock.Tool
	Limits   extlock.Limits // ReplyBytes bounds one message
	// Log takes notices, and the server's lines that are not protocol.
	Log io.Writer
	// ListTimeout bounds the wait for each page that the proxy asks for; 30 s.
	ListTimeout time.Duration
}

// Serve relays messages until the server's output ends. It closes toServer when
// the client's input does. A read of fromClient may still be waiting on return.
func (p Proxy) Serve(fromClient io.Reader, toClient io.Writer, fromServer io.Reader, toServer io.WriteCloser) error {
	p.ListTimeout = cmp.Or(p.ListTimeout, 30*time.Second)
	r := &relay{
		Proxy: p, client: newSink(toClient), server: newSink(toServer), log: newSink(cmp.Or(p.Log, io.Discard)),
		record: newRecord(p.Recorded), ownID: `"extlock-` + rand.Text() + "-",
		ownReplies: make(chan reply, 1), held: make(chan func(), 256), ended: make(chan struct{}),
	}
	defer close(r.ended)
	result := make(chan error, 2)
	go func() {
		for send := range r.held {
			send()
			r.waiting.Add(-1)
		}
		toServer.Close()
	}()
	go func() {
		defer close(r.held)
		if err := pump(newLineReader(fromClient, p.Limits), r.fromClient); err != nil {
			result <- fmt.Errorf("from the client: %w", err)
		}
	}()
	go func() {
		err := pump(newLineReader(fromServer, p.Limits), r.fromServer)
		if err != nil {
			err = fmt.Errorf("from the server: %w", err)
		}
		result <- err
	}()
	return <-result
}

func pump(lines lineReader, handle func(frame) error) error {
	for {
		f, err := lines.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := handle(f); err != nil {
			return err
		}
	}
}

// A relay is one session of a Proxy.
type relay struct {
	Proxy
	client, server, log *sink
	record              *record
	ended               chan struct{}

	ownID      string // how the ids of the proxy's own requests start
	ownCount   int
	ownReplies chan reply

	held    chan func() // the client's messages that wait, in order, behind a listing
	waiting atomic.Int32
	noticed sync.Map
	notices atomic.Int32
}

type reply struct {
	frame
	message
}

// A sink writes whole lines for several goroutines.
type sink struct {
	mu sync.Mutex
	w  *bufio.Writer
}

func newSink(w io.Writer) *sink { return &sink{w: bufio.NewWriterSize(w, 64<<10)} }

func (s *sink) write(f frame, edits ...edit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return f.writeTo(s.w, edits...)
}

// send is write for a peer that may have gone, which its reader will report.
func (s *sink) send(f frame, edits ...edit) { _ = s.write(f, edits...) }

// notice logs a text once.
func (r *relay) notice(text string) {
	const most = 1000
	if r.notices.Load() >= most {
		return
	}
	if _, again := r.noticed.LoadOrStore(text, true); !again {
		r.notices.Add(1)
		r.log.send(frame{data: []byte("extlock: " + text)})
	}
}

// without returns the edits that take the dropped messages out of a batch, and
// whether any is left.
func without(messages []message, dropped []bool) (edits []edit, rest bool) {
	for i, m := range messages {
		switch {
		case !dropped[i]:
			rest = true
		case rest:
			edits = append(edits, edit{span: span{messages[i-1].end, m.end}})
		case i+1 < len(messages):
			edits = append(edits, edit{span: span{m.start, messages[i+1].start}})
		}
	}
	return edits, rest
}
