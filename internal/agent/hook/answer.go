package hook

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/extlock/extlock/internal/report"
)

// An Answer is what there is to say about a call. The zero Answer is no objection.
type Answer struct {
	Refusal string
	State   string // for the start of a session
	// Routine is set when State names nothing that the model has to avoid.
	Routine bool
}

// exitRefused, with text on stderr and none on stdout, is the one refusal that
// every host's tool hook obeys.
const exitRefused = 2

// Reply writes an answer in the call's dialect, and returns the exit code. No
// objection is silence: an explicit allow would skip the host's own prompt.
func (c *Call) Reply(stdout, stderr io.Writer, a Answer) int {
	type context struct {
		Event string `json:"hookEventName"`
		Text  string `json:"additionalContext"`
	}
	var reply struct {
		Version  int     `json:"protocolVersion,omitempty"`
		Decision string  `json:"decision,omitempty"`
		Reason   string  `json:"reason,omitempty"`
		Specific context `json:"hookSpecificOutput,omitzero"`
		Cursor   string  `json:"additional_context,omitempty"`
		Copilot  string  `json:"additionalContext,omitempty"`

		Permission       string `json:"permissionDecision,omitempty"`
		PermissionReason string `json:"permissionDecisionReason,omitempty"`
	}
	text, code := "", 0
	if a.Refusal+a.State != "" {
		text = "extlock: " + report.Message(a.Refusal+a.State)
	}
	switch {
	case c.Host == OpenClaw: // it shows the reason only with exit code 0, and as one line
		reply.Version, reply.Decision, reply.Reason = 1, "allow", strings.ReplaceAll(text, "\n ", "")
		if text != "" {
			reply.Decision = "block"
		}
	case text == "":
		return 0
	case c.Host == Gemini && a.Routine: // it puts the text before the prompt of -p, which then no longer starts with its /command
		return 0
	case !c.Start:
		fmt.Fprintln(stderr, text)
		if c.Host != Copilot {
			return exitRefused
		}
		// Copilot obeys the exit code, and takes the reason only from stdout.
		reply.Permission, reply.PermissionReason, code = "deny", text, exitRefused
	case c.Host == Cursor:
		reply.Cursor = text
	case c.Host == Copilot:
		reply.Copilot = text
	default:
		reply.Specific = context{"SessionStart", text}
	}
	out := json.NewEncoder(stdout)
	out.SetEscapeHTML(false)
	if out.Encode(reply) != nil {
		return exitRefused
	}
	return code
}
