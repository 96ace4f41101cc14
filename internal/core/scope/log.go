package scope

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/extlock/extlock/internal/report"
)

// Log appends events. If the log cannot be written, that is said and changes no result.
func (s *Shared) Log(events ...report.Event) {
	if len(events) == 0 {
		return
	}
	if err := s.Store.Append(report.Lines(events, s.Secrets())); err != nil {
		s.UI.Notice("cannot write the log: " + err.Error())
	}
}

// Event returns a line for the log.
func (s *Shared) Event(event, reason string) report.Event {
	return report.Event{Time: time.Now().UTC(), Event: event, Command: s.Mode.Command, Dir: s.Project.Dir, Reason: reason}
}

// secrets are the credentials that a command has met.
type secrets struct {
	mu     sync.Mutex
	values map[string]bool
}

// Conceal keeps credentials out of every later report and log line.
func (s *Shared) Conceal(values ...string) {
	s.secrets.mu.Lock()
	defer s.secrets.mu.Unlock()
	for _, value := range values {
		if s.secrets.values == nil {
			s.secrets.values = map[string]bool{}
		}
		s.secrets.values[value] = true
	}
}

// Secrets returns all that was concealed.
func (s *Shared) Secrets() []string {
	s.secrets.mu.Lock()
	defer s.secrets.mu.Unlock()
	return slices.Sorted(maps.Keys(s.secrets.values))
}
