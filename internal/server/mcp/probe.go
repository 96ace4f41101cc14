// Package mcp reads and enforces what an MCP server puts before a model: its
// tools, prompts and instructions. It works on the raw JSON, so that a field
// which it does not know still counts.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/proc"
)

// A Target is a server to probe.
type Target struct {
	Transport extlock.Transport // streamable HTTP falls back to SSE, as hosts do

	Argv    []string // for stdio; Argv[0] is a path
	Env     []string // all of the server's environment
	Dir     string
	Starter proc.Starter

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
	return greeting && !refusal && !Denied(err)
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
