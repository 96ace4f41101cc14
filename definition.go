package extlock

import "encoding/json"

// Transport is the way in which a host talks to an MCP server.
type Transport string

// The transports.
const (
	Stdio     Transport = "stdio"
	HTTP      Transport = "http" // streamable HTTP
	SSE       Transport = "sse"
	WebSocket Transport = "ws"
)

// A Definition is a server's or hook's entry in a host's settings. Variables
// are never expanded, and values may be secrets.
type Definition struct {
	// Raw is the whole entry as JSON, unknown fields included, whatever the
	// syntax of its file. The fingerprint covers Raw; the other fields are the
	// host's reading of it.
	Raw json.RawMessage

	Transport Transport // empty for a hook
	Command   string
	Args      []string
	// Scripts are command lines that the host gives to a shell: a hook's
	// command, or a helper that computes a server's headers.
	Scripts []string
	Env     map[string]string
	PassEnv []string // variables that the entry asks for by name
	Cwd     string
	URL     string
	Headers map[string]string
}
