package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/extlock/extlock"
)

// A session is one client's visit.
type session struct {
	Target
	revision     string
	capabilities json.RawMessage
	link         link
	events       chan event
	requests     int
	changed      bool // a list-changed notice has come
}

// An event is a frame from the server, or the reason why no more will come.
type event struct {
	frame
	err error
	id  string // if set, err concerns only the request with this id
}

// A link is a connection to a server, which delivers to its session's events.
type link interface {
	send(ctx context.Context, m outgoing, revision string) error
	// close ends the connection, and adds to err what the server said of it.
	close(err error) error
}

func (s *session) run(ctx context.Context) (tools []extlock.Tool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.events = make(chan event, 16)
	deliver := func(e event) bool {
		select {
		case s.events <- e:
			return true
		case <-ctx.Done():
			return false
		}
	}
	switch s.Transport {
	case extlock.Stdio:
		s.link, err = dialStdio(s.Target, deliver)
	case extlock.HTTP, extlock.SSE:
		s.link, err = dialHTTP(ctx, s.Target, deliver)
	default:
		err = fmt.Errorf("a server on the %q transport cannot be probed", s.Transport)
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = s.link.close(err) }()

	instructions, offers, err := s.greet(ctx)
	if err != nil {
		return nil, greetingError{err}
	}
	// Some servers add tools just after the handshake, and say so.
	for range 3 {
		tools, s.changed = slices.Clone(instructions), false
		for _, c := range catalogs {
			if offers[c.key] == nil {
				continue
			}
			var unreadable error
			listed, err := c.list(func(method string, p params) (frame, message, error) {
				return s.call(ctx, method, p, s.Timeout)
			}, s.Limits, func(err error) { unreadable = err })
			if e, ok := errors.AsType[*rpcError](err); ok && e.Code == codeNoMethod {
				continue
			}
			if err = cmp.Or(err, unreadable); err != nil {
				return nil, fmt.Errorf("cannot list the server's %s: %w", c.key, err)
			}
			tools = append(tools, listed...)
		}
		if !s.changed {
			break
		}
	}
	return tools, nil
}

// greet opens the session, and returns the server's instructions and capabilities.
func (s *session) greet(ctx context.Context) (instructions []extlock.Tool, offers map[string]*json.RawMessage, err error) {
	method, p, timeout := "server/discover", params{}, s.DiscoverTimeout
	if s.revision != stateless {
		method, p, timeout = "initialize", params{Revision: s.revision, Capabilities: s.capabilities,
			ClientInfo: []byte(clientInfo)}, s.Timeout
	}
	f, m, err := s.call(ctx, method, p, timeout)
	if err != nil {
		return nil, nil, err
	}
	var hello struct {
		Revision     string                      `json:"protocolVersion"`
		Revisions    []string                    `json:"supportedVersions"`
		Capabilities map[string]*json.RawMessage `json:"capabilities"`
	}
	if err := json.Unmarshal(f.bytes(m.result), &hello); err != nil {
		return nil, nil, fmt.Errorf("cannot read the server's answer to %s: %w", method, err)
	}
	if f.hasValue(m.instructions) {
		tool, err := f.definition(extlock.ServerInstructions, m.instructions)
		if err != nil {
			return nil, nil, err
		}
		instructions = append(instructions, tool)
	}
	switch {
	case s.revision == stateless && slices.Contains(hello.Revisions, stateless):
	case s.revision != stateless && slices.Contains(handshakes, hello.Revision):
		s.revision = hello.Revision
		ctx, cancel := context.WithTimeout(ctx, s.Timeout)
		defer cancel()
		err = s.link.send(ctx, outgoing{Method: "notifications/initialized"}, s.revision)
	default:
		err = &rpcError{
			Code:    codeNoRevision,
			Message: fmt.Sprintf("it speaks protocol revision %s%v, which extlock does not", hello.Revision, hello.Revisions),
		}
	}
	return instructions, hello.Capabilities, err
}

// A timeoutError is a deadline that names the request.
type timeoutError string

func (e timeoutError) Error() string { return string(e) }
func (timeoutError) Unwrap() error   { return context.DeadlineExceeded }

func (s *session) call(ctx context.Context, method string, p params, timeout time.Duration) (frame, message, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout,
		timeoutError(fmt.Sprintf("the server did not answer %s within %v (to wait longer, set timeout or EXTLOCK_TIMEOUT)",
			method, timeout)))
	defer cancel()
	if s.revision == stateless {
		p.Meta = map[string]json.RawMessage{
			metaRevision: []byte(`"` + stateless + `"`), metaCapabilities: s.capabilities, metaClientInfo: []byte(clientInfo),
		}
	}
	s.requests++
	id := strconv.Itoa(s.requests)
	err := s.link.send(ctx, outgoing{ID: []byte(id), Method: method, Params: &p}, s.revision)
	for err == nil && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case e := <-s.events:
			if e.err == nil {
				if m, ok := s.receive(ctx, e.frame, id); ok {
					return e.frame, m, e.failed(m)
				}
			} else if e.id == "" || e.id == id {
				err = e.err
			}
		}
	}
	return frame{}, message{}, cmp.Or(context.Cause(ctx), err)
}

// receive answers the server's own requests, and returns the reply to id if
// the frame holds it.
func (s *session) receive(ctx context.Context, f frame, id string) (answer message, ok bool) {
	messages, _, err := f.parse(false)
	if err != nil || !isProtocol(messages) {
		return message{}, false // a log line
	}
	for _, m := range messages {
		method, got := f.text(m.method), string(f.bytes(m.id))
		switch {
		case method == "":
			if got == id || got == `"`+id+`"` || got == "null" && m.failure.present() {
				answer, ok = m, true
			}
		case got == "":
			s.changed = s.changed || method == "notifications/tools/list_changed" || method == "notifications/prompts/list_changed"
		default:
			out := outgoing{ID: []byte(got)}
			switch method {
			case "ping":
				out.Result = []byte(`{}`)
			case "roots/list":
				out.Result = []byte(`{"roots":[]}`)
			default:
				out.Error = &rpcError{Code: codeNoMethod, Message: "extlock only reads definitions"}
			}
			_ = s.link.send(ctx, out, s.revision) // if that matters, our own request will fail
		}
	}
	return answer, ok
}
