package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// A message is where the parts of one JSON-RPC message lie in its frame.
type message struct {
	span
	version, id, method, params, result, failure span
	name, meta                                   span // in params
	tools, prompts, instructions, cursor         span // in result
	// ambiguous is one of those keys that was repeated, or spelled in another
	// case. Peers disagree on what such a message says, so it is never passed on.
	ambiguous string
}

var (
	errNotJSON = errors.New("it is not JSON-RPC on one line")
	errBatch   = errors.New("it is a batch of more than 10,000 messages")
)

// parse returns a frame's message, or those of its batch. With an error, they
// hold what came before the fault.
func (f frame) parse(oneLine bool) (messages []message, batch bool, err error) {
	s := f.scan(f.all())
	batch = s.next() == '['
	if batch {
		s.elements(func() {
			messages = append(messages, s.message())
			if len(messages) > 10_000 {
				s.bad, err = true, errBatch
			}
		})
	} else {
		messages = []message{s.message()}
	}
	split := oneLine && s.sawCR
	s.next()
	if err == nil && (s.bad || split || s.pos() != s.end || len(messages) == 0) {
		err = errNotJSON
	}
	return messages, batch, err
}

func (s *scanner) message() (m message) {
	type field struct {
		key   string
		at    *span
		inner []field
	}
	var read func(fields []field) span
	read = func(fields []field) span {
		if fields == nil || s.next() != '{' {
			return s.skip()
		}
		start := s.pos()
		s.members(func(keyAt span) {
			key := s.f.text(keyAt)
			i := slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.key, key) })
			if i < 0 {
				s.skip()
				return
			}
			if fields[i].key != key || fields[i].at.present() {
				m.ambiguous = fields[i].key
			}
			*fields[i].at = read(fields[i].inner)
		})
		return span{start, s.pos()}
	}
	s.bad = s.next() != '{' || s.bad
	whole := read([]field{
		{"jsonrpc", &m.version, nil}, {"id", &m.id, nil}, {"method", &m.method, nil}, {"error", &m.failure, nil},
		{"params", &m.params, []field{{"name", &m.name, nil}, {"_meta", &m.meta, nil}}},
		{"result", &m.result, []field{
			{"tools", &m.tools, nil}, {"prompts", &m.prompts, nil}, {"instructions", &m.instructions, nil}, {"nextCursor", &m.cursor, nil},
		}},
	})
	m.span = whole
	return m
}

// isProtocol tells messages from what a server logs, which may be JSON too.
func isProtocol(messages []message) bool {
	return len(messages) > 0 && !slices.ContainsFunc(messages, func(m message) bool { return !m.version.present() })
}

// A catalog is a kind of definition that a server lists.
type catalog struct {
	kind extlock.ToolKind
	key  string // of its capability and its array, and the prefix of its methods
	use  string // the method that uses one
}

var catalogs = [...]catalog{
	{extlock.ServerTool, "tools", "tools/call"},
	{extlock.ServerPrompt, "prompts", "prompts/get"},
}

func (c catalog) in(m message) span {
	if c.kind == extlock.ServerTool {
		return m.tools
	}
	return m.prompts
}

// hasValue reports whether a span holds more than null or an empty string.
func (f frame) hasValue(s span) bool {
	return s.present() && (s.end-s.start > 4 || string(f.bytes(s)) != "null" && string(f.bytes(s)) != `""`)
}

// definition reads the tool, prompt or instructions in a span.
func (f frame) definition(kind extlock.ToolKind, s span) (extlock.Tool, error) {
	raw := f.bytes(s)
	if raw == nil {
		return extlock.Tool{}, fmt.Errorf("the %s is larger than 4 MiB", kind)
	}
	return extlock.NewTool(kind, raw)
}

// definitions calls each for the elements of a list. What is not an array or
// null counts as one unreadable element.
func (f frame) definitions(kind extlock.ToolKind, list span, each func(span, extlock.Tool, error)) {
	if s := f.scan(list); s.next() == '[' {
		s.elements(func() {
			at := s.skip()
			tool, err := f.definition(kind, at)
			each(at, tool, err)
		})
	} else if f.hasValue(list) {
		each(list, extlock.Tool{}, fmt.Errorf("the list of %ss is not an array", kind))
	}
}

// The error codes of JSON-RPC and MCP that are used here.
const (
	codeParse          = -32700
	codeInvalidRequest = -32600
	codeNoMethod       = -32601
	codeInvalidParams  = -32602
	codeInternal       = -32603
	codeNoRevision     = -32022
)

type rpcError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *rpcError) Error() string {
	return fmt.Sprintf("the server answered with error %d: %.300q", e.Code, e.Message)
}

// failed returns the error in a reply, if it is one.
func (f frame) failed(m message) error {
	if m.ambiguous != "" {
		return fmt.Errorf("the server's reply repeats the key %q, or spells it in another case", m.ambiguous)
	}
	if !f.hasValue(m.failure) {
		return nil
	}
	e := new(rpcError)
	_ = json.Unmarshal(f.bytes(m.failure), e) // a malformed error is still an error
	return e
}

// outgoing is a message of extlock's own.
type outgoing struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  *params         `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type params struct {
	Meta         map[string]json.RawMessage `json:"_meta,omitempty"`
	Cursor       json.RawMessage            `json:"cursor,omitempty"`
	Revision     string                     `json:"protocolVersion,omitempty"`
	Capabilities json.RawMessage            `json:"capabilities,omitempty"`
	ClientInfo   json.RawMessage            `json:"clientInfo,omitempty"`
}

// The keys of _meta by which a request stands alone, from revision 2026-07-28.
const (
	metaRevision     = "io.modelcontextprotocol/protocolVersion"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	metaClientInfo   = "io.modelcontextprotocol/clientInfo"
)

func (o outgoing) encode() []byte {
	o.Version = "2.0"
	data, _ := json.Marshal(o) // its raw parts have all been validated
	return data
}

func errorReply(id []byte, code int, text string) []byte {
	if len(id) == 0 {
		id = []byte("null")
	}
	return outgoing{ID: id, Error: &rpcError{Code: code, Message: text}}.encode()
}

// A caller sends a request and returns the reply, unless that is an error.
type caller func(method string, p params) (frame, message, error)

// list returns the definitions on all of a catalog's pages. One that cannot be
// read is passed to unreadable.
func (c catalog) list(call caller, limits extlock.Limits, unreadable func(error)) (tools []extlock.Tool, err error) {
	const maxPages = 1000
	limits = limits.OrDefault()
	var p params
	var size int64
	for range maxPages {
		f, m, err := call(c.key+"/list", p)
		if err != nil {
			return nil, err
		}
		size += m.end - m.start
		if size > limits.ReplyBytes {
			return nil, tooLarge(limits.ReplyBytes)
		}
		f.definitions(c.kind, c.in(m), func(_ span, tool extlock.Tool, err error) {
			if err != nil {
				unreadable(err)
			} else if len(tools) <= limits.Entries {
				tools = append(tools, tool)
			}
		})
		if len(tools) > limits.Entries {
			return nil, &extlock.Refusal{
				Rule:   extlock.RuleLimit,
				Reason: fmt.Sprintf("the server lists more than the limit of %d %s (limits.entries)", limits.Entries, c.key),
			}
		}
		if !f.hasValue(m.cursor) {
			return tools, nil
		}
		p.Cursor = f.bytes(m.cursor)
	}
	return nil, fmt.Errorf("the server's list of %s does not end after %d pages", c.key, maxPages)
}
