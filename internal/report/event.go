package report

import (
	"bytes"
	"time"

	"github.com/extlock/extlock"
)

// An Event is one line of the log.
type Event struct {
	Time time.Time `json:"time"`
	// Event is "refused", "quarantined", or the [Action] of an approval.
	Event   string       `json:"event"`
	Command string       `json:"command"` // extlock's own
	Dir     string       `json:"dir"`
	Host    string       `json:"host,omitempty"`
	Kind    extlock.Kind `json:"kind,omitempty"`
	Name    string       `json:"name,omitempty"`
	Key     string       `json:"key,omitempty"`
	Digest  string       `json:"digest,omitempty"`
	Call    string       `json:"call,omitempty"` // what a model tried
	Reason  string       `json:"reason,omitempty"`
}

// Lines returns events as JSON Lines, without credentials.
func Lines(events []Event, secrets []string) []byte {
	var out bytes.Buffer
	for _, e := range Redacted(events, secrets...) {
		_ = encode(&out, e, "") // neither a buffer nor these fields can fail
	}
	return out.Bytes()
}

// Events returns what a command that writes has approved and refused.
func (r *Report) Events(now time.Time) []Event {
	var events []Event
	for _, e := range r.Extensions {
		event := Event{
			Time: now.UTC(), Event: string(e.Action), Command: r.Command, Dir: r.Dir,
			Kind: e.Kind, Name: e.Name, Key: e.Key, Digest: e.Digest,
		}
		if e.Verdict == extlock.Block && len(e.Findings) > 0 {
			event.Event, event.Reason = "refused", e.Findings[0].Rule+": "+e.Findings[0].Message
		}
		if e.Parent == "" && event.Event != "" && e.Action != Skipped {
			events = append(events, event)
		}
	}
	return events
}
