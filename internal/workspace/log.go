package workspace

import (
	"time"

	"github.com/extlock/extlock/internal/report"
)

// log appends events. A log that cannot be written is said, and changes no result.
func (w *Workspace) log(events ...report.Event) {
	if len(events) == 0 {
		return
	}
	w.mu.Lock()
	lines := report.Lines(events, w.secrets)
	w.mu.Unlock()
	if err := w.store.Append(lines); err != nil {
		w.opts.UI.Notice("cannot write the log: " + err.Error())
	}
}

// Log records a command's result, if it was one that could write.
func (w *Workspace) Log(r *report.Report) {
	if w.writing {
		w.log(r.Events(w.now)...)
	}
}

// event returns a line for the log, which may be about a subject.
func (w *Workspace) event(command, event, reason string, u *subject) report.Event {
	e := report.Event{Time: time.Now().UTC(), Event: event, Command: command, Dir: w.project.dir, Reason: reason}
	if u != nil {
		if e.Kind, e.Name, e.Digest = u.Key.Kind, u.Name, u.ev.Fingerprint; u.Key.Root != "" {
			e.Key = u.Key.String()
		}
	}
	return e
}

// conceal keeps credentials out of every later report and log line.
func (w *Workspace) conceal(values ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.secrets = append(w.secrets, values...)
}
