package workspace

import "github.com/extlock/extlock/internal/report"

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
	if w.tx != nil && r.Command != "verify" && r.Command != "check" {
		w.log(r.Events(w.now)...)
	}
}
