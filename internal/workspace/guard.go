package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/agent/watch"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// GuardOptions say how to guard.
type GuardOptions struct {
	// Stop, if not nil, is called for a change that no move can undo.
	Stop func()
}

// A Guard keeps what hosts load to what was approved, while an agent runs.
type Guard struct {
	w       *Workspace
	opts    GuardOptions
	scopes  []*scope
	watcher *watch.Watcher
	reach   host.Reach

	// baseline stands in for the lock of a scope that had none at the start.
	baseline map[extlock.Key]lockfile.Entry
	// rules holds the bytes of each lock and extlock.toml that is in force.
	rules    map[string]string
	approved map[extlock.Key]approval
	suspects map[string]*suspect
	taken    map[extlock.Key][]removal
}

// Guard verifies both scopes, or with --global the user's, and starts to watch
// them. If it returns no error the agent may start, and the caller then owes
// the guard a Run and a Close.
func (w *Workspace) Guard(ctx context.Context, opts GuardOptions) (*Guard, error) {
	w.network.offline = true
	g := &Guard{w: w, opts: opts, scopes: []*scope{w.user, w.project}, watcher: watch.New(),
		baseline: map[extlock.Key]lockfile.Entry{}, rules: map[string]string{}, approved: map[extlock.Key]approval{},
		suspects: map[string]*suspect{}, taken: map[extlock.Key][]removal{}}
	if w.opts.Global || store.Real(w.user.dir) == store.Real(w.project.dir) {
		g.scopes = g.scopes[:1]
	}
	err := g.start(ctx)
	if err == nil {
		w.opts.UI = unobtrusive{w.opts.UI}
		return g, nil
	}
	g.Close()
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		w.log(refused.Report.Events(w.now)...)
	}
	g.log("refused", nil, "the agent was not started: "+describeRefusal(err))
	return nil, err
}

// Close ends the watching.
func (g *Guard) Close() { g.watcher.Close() }

// unobtrusive draws no progress line, since the terminal is the agent's.
type unobtrusive struct{ UI }

func (unobtrusive) Progress(string, int, int) {}

func (g *Guard) start(ctx context.Context) error {
	w := g.w
	for _, s := range g.scopes {
		tx, err := w.store.Begin(ctx, s.dir, func() { w.opts.UI.Notice("waiting for another extlock to finish") })
		if err != nil {
			return err
		}
		defer tx.Close()
		w.tellRecovery(s)
	}
	r := w.newReport("guard")
	if err := g.readRules(r); err != nil {
		return err
	}
	g.watch(nil)
	g.warn(g.watcher.Take())
	subjects, problems, err := g.survey()
	if g.changedRules(subjects); err == nil {
		err = w.inspectAll(ctx, subjects, hashing)
	}
	if err != nil {
		return err
	}
	for _, u := range subjects {
		if err := w.repair(ctx, u, nil); err != nil {
			g.alert("cannot clear the cached bytecode in %s: %v", u.Path, err)
		}
		u.action = "" // a refusal is headed by its cause
	}
	if w.report(r, slices.DeleteFunc(slices.Clone(subjects), w.allowed)...); !r.Verdict.Allowed() {
		return &RefusedError{r}
	}
	for _, u := range subjects {
		if u.entry == nil && !u.ev.Editable && !u.ev.Generated {
			g.baseline[u.Key] = w.record(u, u.Key)
			u.against(g.baseline[u.Key])
		}
		g.approve(u)
	}
	for _, u := range problems {
		x := g.suspect(u)
		x.told = x.state()
		g.alert("%s: %s", u.Path, x.reason())
	}
	g.watch(subjects)
	message := fmt.Sprintf("guarding %d extensions", len(subjects))
	if len(subjects) == 1 {
		message = "guarding 1 extension"
	}
	if len(g.baseline) > 0 {
		message += fmt.Sprintf("; %d in no lock, taken as found", len(g.baseline))
	}
	w.opts.UI.Notice(message)
	return nil
}

// readRules reads the settings and locks at the start, and notes a lost lock in r.
func (g *Guard) readRules(r *report.Report) error {
	w := g.w
	if err := w.configure(); err != nil {
		return err
	}
	for _, s := range g.scopes {
		err := w.readLock(s, "guard")
		if unreadable, ok := errors.AsType[*UsageError](err); ok {
			return &extlock.Refusal{Rule: verify.RuleLockLost, Reason: unreadable.Error()}
		} else if err != nil {
			return err
		}
		w.noteLost(r, s)
		// So an agent cannot delete the lock and have the next start take what it finds.
		if s.lock != nil && !s.memory.HadLock {
			s.memory.HadLock = true
			if err := w.store.Remember(s.memory); err != nil {
				return err
			}
		}
	}
	return nil
}

func describeRefusal(err error) string {
	refused, ok := errors.AsType[*RefusedError](err)
	switch {
	case !ok:
		return err.Error()
	case len(refused.Report.Notes) > 0:
		return refused.Report.Notes[0].About + " " + refused.Report.Notes[0].Message
	}
	return "the verdict is " + string(refused.Report.Verdict)
}

// Run guards until done is closed, and then deals with what the agent did
// last. While nothing changes it runs no timer, and holds no scope.
func (g *Guard) Run(ctx context.Context, done <-chan struct{}) {
	var due <-chan time.Time
	for running := true; running; {
		timed := false
		select {
		case <-g.watcher.Ready():
		case <-due:
			timed = true
		case <-done:
			running = false
		}
		batch := g.watcher.Take()
		// Not every write is reported: one through a hard link, or to a network share.
		batch.All = batch.All || !running
		if g.warn(batch); timed || !batch.Empty() {
			due = nil
			if wait, open := g.round(ctx, batch); open {
				due = time.After(wait)
			}
		}
	}
	for end := time.Now().Add(patience + 2*grace); due != nil && time.Now().Before(end); {
		<-due
		due = nil
		if wait, open := g.round(ctx, g.watcher.Take()); open {
			due = time.After(wait)
		}
	}
}

func (g *Guard) warn(batch watch.Batch) {
	for _, message := range batch.Warnings {
		g.log("warned", nil, message)
		g.alert("%s", message)
	}
}

func (g *Guard) alert(format string, args ...any) {
	g.w.opts.UI.Alert(report.Redacted(fmt.Sprintf(format, args...), g.w.secrets...))
}

// log records an event, which may be about a subject.
func (g *Guard) log(event string, u *subject, reason string) {
	g.w.log(g.w.event("guard", event, reason, u))
}
