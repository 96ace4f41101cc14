package guard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/agent/watch"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/verify"
)

const (
	// grace is how long something has to stay refused. A host that copies its
	// own skills afresh, or a writer of both lock and files, is done by then.
	grace = 400 * time.Millisecond
	// patience is how long another extlock or git may put a move off. It has an
	// end because an agent can pretend to be either.
	patience = 5 * time.Second
	retry    = 100 * time.Millisecond
)

// A refusal is an extension that the gate does not allow, or a place that could not be read.
type refusal struct {
	*extension.Extension
	decision verify.Decision
	// loadsNothing is set for one of extlock's own files.
	loadsNothing bool
}

// unreadable returns the refusal of a place that could not be checked. Kind is what a host would load it as, if anything.
func unreadable(s *scope.Scope, kind extlock.Kind, path string, err error) *refusal {
	ref := extension.NewRef(s, host.Item{Key: extlock.Key{Kind: kind}, Name: filepath.Base(path), Path: path})
	ref.Fault = err
	return &refusal{Extension: extension.New(ref)}
}

// isPlace reports whether it is about a place that no lock can name.
func (r *refusal) isPlace() bool { return r.Key.Root == "" }

// state changes when there is something new to tell a person.
func (r *refusal) state() string { return r.Fingerprint + r.reason() }

func (r *refusal) title() string {
	path := report.Visible(r.Scope.Short(r.Path))
	if r.isPlace() {
		return path
	}
	return fmt.Sprintf("%s %s (%s)", r.Key.Kind, report.Visible(r.Name), path)
}

func (r *refusal) reason() string {
	var changes []string
	for _, change := range survey.Filter(r.Changes, verify.IsDrift) {
		changes = append(changes,
			strings.TrimSuffix(fmt.Sprintf("%s %s: %s", change.Type, report.Visible(change.Path), change.Detail), ": "))
	}
	switch state := r.decision.Lock; {
	case r.isPlace():
		return r.Fault.Error()
	case state == extlock.Unlocked && r.Scope.Lock == nil:
		return "was not here at the start"
	case state == extlock.Unlocked:
		return "is not in the lock"
	case state == extlock.Drifted && len(changes) > 0:
		from := "the lock"
		if _, locked := r.Scope.Lock.Get(r.Entry.Key); !locked {
			from = "what was here at the start"
		}
		return "differs from " + from + ": " + strings.Join(report.Few(changes, 3), ", ")
	case r.decision.Verdict.Allowed():
		return "has a part that is not allowed"
	}
	worst := r.decision.Findings[0]
	return strings.TrimSpace(fmt.Sprintf("%s %s (%s)", report.Visible(worst.Path), worst.Message, worst.Rule))
}

// A suspect is something that has been refused at every look since some time.
type suspect struct {
	*refusal
	since time.Time // zero while there is nothing new to do about it
	told  string    // the state that a person was last told of
}

func (s *suspect) dueAt(now time.Time) bool { return !s.since.IsZero() && now.Sub(s.since) >= grace }

// suspect returns the record of a refusal, which may have begun at an earlier look.
func (g *Guard) suspect(r *refusal) *suspect {
	id := r.Key.String() + "\x00" + r.Path
	if r.isPlace() {
		id += r.Fault.Error()
	}
	if g.suspects[id] == nil {
		g.suspects[id] = new(suspect)
	}
	g.suspects[id].refusal = r
	return g.suspects[id]
}

// round looks, and acts on what is due. If some suspect is still open, it returns a timer for the next round.
func (g *Guard) round(ctx context.Context, batch watch.Batch) <-chan time.Time {
	began := time.Now()
	// The scopes are taken first, so that the lock that is read next is the last word.
	busy, release := g.takeScopes(ctx, began)
	defer release()
	refused, allowed := g.look(ctx, batch)
	if !batch.Empty() {
		all := slices.Clone(allowed)
		for _, r := range refused {
			all = append(all, r.Extension)
		}
		g.protect(allowed)
		defer g.watch(all) // this comes last, since a move is more urgent
	}
	suspects := g.track(refused, began)
	waiting := map[string]bool{}
	for _, s := range suspects {
		patient := began.Sub(s.since) < patience
		if s.dueAt(began) && (busy[s.Scope.Dir] && (patient || store.Staged(s.Path)) || patient && checkingOut(s.Ref)) {
			waiting[s.Path] = true
		}
	}
	var waits []time.Duration
	for _, s := range suspects {
		switch {
		case s.since.IsZero():
		case !s.dueAt(began):
			waits = append(waits, time.Until(s.since.Add(grace)))
		case waiting[s.Path]:
			waits = append(waits, retry)
		default:
			s.since = time.Time{}
			g.act(s, allowed)
		}
	}
	if waits == nil {
		return nil
	}
	return time.After(slices.Min(waits))
}

// takeScopes gets the sole right to change each scope that has a suspect which
// is due. It returns the folders of those that another extlock has.
func (g *Guard) takeScopes(ctx context.Context, now time.Time) (busy map[string]bool, release func()) {
	busy = map[string]bool{}
	var held []*store.Tx
	for _, s := range g.suspects {
		if _, tried := busy[s.Scope.Dir]; tried || !s.dueAt(now) {
			continue
		}
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), retry/2)
		tx, err := g.Store.Begin(brief, s.Scope.Dir, func() {})
		cancel()
		busy[s.Scope.Dir] = errors.Is(err, context.DeadlineExceeded)
		if err == nil {
			held = append(held, tx)
		}
	}
	return busy, func() {
		for _, tx := range held {
			tx.Close()
		}
	}
}

// track returns the suspects of one look, and forgets those that are no longer refused.
func (g *Guard) track(refused []*refusal, now time.Time) (suspects []*suspect) {
	current := map[*suspect]bool{}
	for _, r := range refused {
		if r.Absent && !r.IsDefined() {
			g.giveBack(r.Extension)
			continue
		}
		s := g.suspect(r)
		if s.told == s.state() {
			s.since = time.Time{}
		} else if s.since.IsZero() {
			s.since = now
		}
		suspects, current[s] = append(suspects, s), true
	}
	maps.DeleteFunc(g.suspects, func(_ string, s *suspect) bool { return !current[s] })
	return suspects
}

// checkingOut reports whether git is writing the work tree that an extension or
// its lock is in. It holds index.lock from the first file to the last.
func checkingOut(ref extension.Ref) bool {
	for _, dir := range []string{filepath.Dir(ref.Path), ref.Scope.Dir} {
		for dir = store.Real(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			// An old one was left by a crash, or is a commit that waits for its message.
			info, err := os.Lstat(filepath.Join(gitDir(dir, ref.Scope.Limits()), "index.lock"))
			if err == nil && time.Since(info.ModTime()) < time.Minute {
				return true
			}
		}
	}
	return false
}

// gitDir returns where git keeps the state of a work tree. In a linked work
// tree or a submodule, .git is a file that names that folder.
func gitDir(workTree string, limits extlock.Limits) string {
	pointer, err := text.ReadFile(filepath.Join(workTree, ".git"), limits)
	if err != nil {
		return filepath.Join(workTree, ".git")
	}
	dir := strings.TrimSpace(strings.TrimPrefix(string(pointer), "gitdir:"))
	if filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(workTree, dir)
}
