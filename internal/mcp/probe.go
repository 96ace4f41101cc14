// Package mcp reads and enforces what an MCP server puts before a model: its
// tools, prompts and instructions. It works on the raw JSON, so that a field
// which it does not know still counts.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/extlock/extlock"
)

// A Target is a server to probe.
type Target struct {
	Transport extlock.Transport // streamable HTTP falls back to SSE, as hosts do

	Argv []string // for stdio; Argv[0] is a path
	Env  []string // all of the server's environment
	Dir  string

	URL     string
	Headers map[string]string // sent only to the URL's own origin
	Client  *http.Client      // nil for the default

	Limits          extlock.Limits
	Timeout         time.Duration // for each answer, the first of which includes start-up; 60 s
	DiscoverTimeout time.Duration // for server/discover, which old servers may ignore; 5 s
}

// stateless is the revision that has no handshake.
const stateless = "2026-07-28"

// handshakes are the revisions that start with "initialize", newest first.
var handshakes = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

const (
	clientInfo      = `{"name":"extlock","version":"1"}`
	noCapabilities  = `{}`
	allCapabilities = `{"roots":{"listChanged":true},"sampling":{"context":{},"tools":{}},"elicitation":{"form":{},"url":{}},` +
		`"tasks":{"list":{},"cancel":{},"requests":{"sampling":{"createMessage":{}},"elicitation":{"create":{}}}},` +
		`"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}`
)

// Probe returns a server's tools, prompts and instructions, sorted. It calls no tool.
//
// Servers answer by what a client can do and by the revision that it speaks, so
// the result is the union over a client with every capability and one with
// none, in each revision that the server accepts. Each takes a new connection,
// which for stdio is a new process.
func Probe(ctx context.Context, t Target) ([]extlock.Tool, error) {
	t.Timeout = cmp.Or(t.Timeout, time.Minute)
	t.DiscoverTimeout = min(cmp.Or(t.DiscoverTimeout, 5*time.Second), t.Timeout)
	p := &prober{Target: t}
	_, modern := p.survey(ctx, stateless, true)
	if modern != nil && (!declined(modern) || ctx.Err() != nil) {
		return nil, modern
	}
	var first error
	spoken := "9999"
	for _, revision := range handshakes {
		if revision >= spoken {
			continue
		}
		agreed, err := p.survey(ctx, revision, spoken == "9999")
		if status, ok := errors.AsType[httpStatus](err); ok && !p.answered && p.Transport == extlock.HTTP && status < 500 && declined(err) {
			p.Transport = extlock.SSE
			if older, sseErr := p.survey(ctx, revision, true); !declined(sseErr) {
				agreed, err = older, sseErr
			} else {
				p.Transport = extlock.HTTP
			}
		}
		if err == nil {
			spoken = min(agreed, revision)
			continue
		}
		if !declined(err) || ctx.Err() != nil {
			return nil, err
		}
		first = cmp.Or(first, err)
		if _, spoke := errors.AsType[*rpcError](err); !spoke {
			break // silent or dead, as it would be for any other revision
		}
	}
	if _, spoke := errors.AsType[*rpcError](first); spoke && !p.answered && errors.Is(modern, context.DeadlineExceeded) {
		p.DiscoverTimeout = p.Timeout // it may be new, and only slow to start
		_, first = p.survey(ctx, stateless, true)
	}
	if !p.answered || first != nil && !declined(first) {
		return nil, first
	}
	return p.found, nil
}

type prober struct {
	Target
	found    []extlock.Tool
	answered bool
}

// A greetingError is a failure to open a session, which may only mean that the
// server does not speak that revision.
type greetingError struct{ error }

func (e greetingError) Unwrap() error { return e.error }

func declined(err error) bool {
	_, greeting := errors.AsType[greetingError](err)
	_, refusal := errors.AsType[*extlock.Refusal](err)
	status, _ := errors.AsType[httpStatus](err)
	return greeting && !refusal && !status.denied()
}

// survey adds what the server shows in one revision. Unless both is set, the
// plain client is spared when the capable one has learned nothing new.
func (p *prober) survey(ctx context.Context, revision string, both bool) (agreed string, err error) {
	for i, capabilities := range []string{allCapabilities, noCapabilities} {
		known := len(p.found)
		s := &session{Target: p.Target, revision: revision, capabilities: []byte(capabilities)}
		tools, err := s.run(ctx)
		_, spoke := errors.AsType[*rpcError](err)
		greeting, unopened := errors.AsType[greetingError](err)
		switch {
		case i == 0 && spoke && declined(err) && revision != stateless:
			both = true // a strict server may reject a capability that it does not know
			continue
		case agreed != "" && unopened && !spoke:
			// It speaks this revision, so half a record must not pass for the whole.
			return "", fmt.Errorf("on a second connection: %w", greeting.error)
		case err != nil:
			return "", err
		}
		p.found, p.answered, agreed = sorted(append(p.found, tools...)), true, s.revision
		if !both && len(p.found) == known {
			break
		}
	}
	return agreed, nil
}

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
		method, p, timeout = "initialize", params{Revision: s.revision, Capabilities: s.capabilities, ClientInfo: []byte(clientInfo)}, s.Timeout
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
		err = &rpcError{Code: codeNoRevision, Message: fmt.Sprintf("it speaks protocol revision %s%v, which extlock does not", hello.Revision, hello.Revisions)}
	}
	return instructions, hello.Capabilities, err
}

// A timeoutError is a deadline that names the request.
type timeoutError string

func (e timeoutError) Error() string { return string(e) }
func (timeoutError) Unwrap() error   { return context.DeadlineExceeded }

func (s *session) call(ctx context.Context, method string, p params, timeout time.Duration) (frame, message, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timeoutError(fmt.Sprintf("the server did not answer %s within %v (to wait longer, set timeout or EXTLOCK_TIMEOUT)", method, timeout)))
	defer cancel()
	if s.revision == stateless {
		p.Meta = map[string]json.RawMessage{metaRevision: []byte(`"` + stateless + `"`), metaCapabilities: s.capabilities, metaClientInfo: []byte(clientInfo)}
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
