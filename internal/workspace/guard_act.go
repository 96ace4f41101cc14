package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/watch"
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

// A suspect is a subject that the gate has refused at every look since some time.
type suspect struct {
	*subject
	verify.Decision
	since time.Time // zero while there is nothing new to do about it
	told  string    // the state that a person was last told of
}

// A removal is something that this guard has moved to the quarantine.
type removal struct {
	store.Aside
	fingerprint string
}

func (g *Guard) suspect(u *subject) *suspect {
	id := u.Key.String() + "\x00" + u.Path
	if u.Key.Root == "" {
		id += u.ev.Errors[0].Error()
	}
	if g.suspects[id] == nil {
		g.suspects[id] = new(suspect)
	}
	x := g.suspects[id]
	x.subject, x.Decision = u, g.w.decide(u)
	return x
}

func (x *suspect) state() string { return x.ev.Fingerprint + x.reason() }

func (g *Guard) title(x *suspect) string {
	if x.Key.Root == "" {
		return report.Visible(g.w.Short(x.Path))
	}
	return fmt.Sprintf("%s %s (%s)", x.Key.Kind, report.Visible(x.Name), report.Visible(g.w.Short(x.Path)))
}

func (x *suspect) reason() string {
	var changes []string
	for _, c := range x.ev.Changes {
		if verify.IsDrift(c) {
			changes = append(changes, strings.TrimSuffix(fmt.Sprintf("%s %s: %s", c.Type, report.Visible(c.Path), c.Detail), ": "))
		}
	}
	switch {
	case x.Key.Root == "":
		return x.ev.Errors[0].Error()
	case x.Lock == extlock.Unlocked && x.scope.lock == nil:
		return "was not here at the start"
	case x.Lock == extlock.Unlocked:
		return "is not in the lock"
	case x.Lock == extlock.Drifted && len(changes) > 0:
		from := "the lock"
		if _, locked := x.scope.lock.Get(x.entry.Key); !locked {
			from = "what was here at the start"
		}
		return "differs from " + from + ": " + strings.Join(report.Few(changes, 3), ", ")
	case x.Verdict.Allowed():
		return "has a part that is not allowed"
	}
	f := x.Findings[0]
	return strings.TrimSpace(fmt.Sprintf("%s %s (%s)", report.Visible(f.Path), f.Message, f.Rule))
}

// round looks, and acts on what is due. If some suspect is still open, it
// says how long to wait for the next round.
func (g *Guard) round(ctx context.Context, batch watch.Batch) (wait time.Duration, open bool) {
	began := time.Now()
	due := func(x *suspect) bool { return !x.since.IsZero() && began.Sub(x.since) >= grace }

	// The scope is taken first, so that the lock that is read next is the last word.
	tried, busy := map[string]bool{}, map[string]bool{}
	for _, x := range g.suspects {
		if s := x.scope; due(x) && !tried[s.dir] {
			brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), retry/2)
			tx, err := g.w.store.Begin(brief, s.dir, func() {})
			cancel()
			if tried[s.dir], busy[s.dir] = true, errors.Is(err, context.DeadlineExceeded); err == nil {
				defer tx.Close()
			}
		}
	}
	refused, allowed := g.look(ctx, batch)
	if !batch.Empty() {
		defer g.watch(slices.Concat(refused, allowed)) // last, since a move is more urgent
	}

	var suspects []*suspect
	current, waiting := map[*suspect]bool{}, map[string]bool{}
	for _, u := range refused {
		if u.ev.Absent && !u.Key.Kind.Defined() {
			g.giveBack(u)
			continue
		}
		x := g.suspect(u)
		if x.told == x.state() {
			x.since = time.Time{}
		} else if x.since.IsZero() {
			x.since = began
		}
		suspects, current[x] = append(suspects, x), true
		if due(x) {
			patient := began.Sub(x.since) < patience
			waiting[x.Path] = waiting[x.Path] || busy[x.scope.dir] && (patient || store.Staged(x.Path)) || patient && checkingOut(x)
		}
	}
	for id, x := range g.suspects {
		if !current[x] {
			delete(g.suspects, id)
		}
	}
	wait = grace
	for _, x := range suspects {
		switch {
		case x.since.IsZero():
		case !due(x):
			wait, open = min(wait, time.Until(x.since.Add(grace))), true
		case waiting[x.Path]:
			wait, open = min(wait, retry), true
		default:
			x.since = time.Time{}
			g.act(x, allowed)
		}
	}
	return wait, open
}

// checkingOut reports whether git is writing the work tree that a suspect or
// its lock is in. It holds index.lock from the first file to the last.
func checkingOut(x *suspect) bool {
	for _, dir := range []string{filepath.Dir(x.Path), x.scope.dir} {
		for dir = store.Real(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			git := filepath.Join(dir, ".git")
			// In a linked work tree or a submodule, .git is a file that names the folder.
			if pointer, err := text.ReadFile(git, x.scope.cfg.Limits); err == nil {
				if git = strings.TrimSpace(strings.TrimPrefix(string(pointer), "gitdir:")); !filepath.IsAbs(git) {
					git = filepath.Join(dir, git)
				}
			}
			// An old one was left by a crash, or is a commit that waits for its message.
			if in, err := os.Lstat(filepath.Join(git, "index.lock")); err == nil && time.Since(in.ModTime()) < time.Minute {
				return true
			}
		}
	}
	return false
}

// act moves a suspect away, or else tells a person once.
func (g *Guard) act(x *suspect, allowed []*subject) {
	if _, err := os.Lstat(x.Path); errors.Is(err, fs.ErrNotExist) && !x.ev.Editable && !x.Key.Kind.Defined() {
		return // it went with another suspect
	}
	starved := func(err error) bool { return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) }
	note, loads := "", false
	switch {
	case x.ev.Editable || x.ev.Absent || x.Lock == extlock.Generated:
	case len(x.ev.Errors) == 0 && x.Lock == extlock.Locked:
		// It is the approved bytes: policy has changed, or objects to litter.
	case g.outdated(x.subject) && x.Lock != extlock.Unlocked:
		note = "\nIt is the lock that has changed. Bring it up to date: " + x.scope.command("install")
	case g.outdated(x.subject):
		note = "\nIt is unchanged since it was approved, so it stays until the next start."
	case x.Key.Kind == "" || x.Key.Kind.Defined() || x.Key.Kind == extlock.Instructions || slices.ContainsFunc(x.ev.Errors, starved):
		note, loads = "\nIt was left as it is, and the agent may load it.", true
	default:
		err := g.remove(x, allowed)
		if err == nil {
			return
		}
		note, loads = fmt.Sprintf("\nIt could not be moved, and the agent may load it: %v", err), true
	}
	x.told = x.state()
	g.log("reported", x.subject, g.title(x)+": "+x.reason()+note)
	if !strings.Contains(note, ": extlock ") {
		note += "\nSee what to do: extlock audit"
	}
	g.alert("%s: %s%s", g.title(x), x.reason(), note)
	if stop := g.opts.Stop; loads && stop != nil {
		g.opts.Stop = nil
		g.log("stopped", x.subject, x.reason())
		stop()
	}
}

// remove quarantines a suspect, and every link that hosts reach it by.
func (g *Guard) remove(x *suspect, allowed []*subject) error {
	switch {
	case x.Files != nil:
		return errors.New("it is an installed package")
	case slices.ContainsFunc(allowed, func(u *subject) bool { return u.Path == x.Path }):
		return errors.New("the other scope's lock approves it")
	}
	paths := []string{x.Path}
	for _, key := range x.keys() {
		if _, err := g.w.machine.Locate(key, x.scope.kind); err == nil {
			paths = append(paths, g.w.pathOf(x.scope, key))
		}
	}
	// Every place is found before any is moved, which may leave a link dangling.
	var places []string
	var faults []error
	for _, path := range paths {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if place, err := g.movable(x.scope, path, allowed); err != nil {
			faults = append(faults, err)
		} else if !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	for _, place := range places {
		aside, err := g.w.store.Quarantine(place, fmt.Sprintf("%s %s %s", x.Key.Kind, x.Name, x.reason()))
		if aside.ID == "" {
			if _, gone := os.Lstat(place); !errors.Is(gone, fs.ErrNotExist) {
				faults = append(faults, err)
			}
			continue
		}
		// A lock that had this fingerprint already objects to something else, such as a mode.
		if len(x.ev.Errors) == 0 && (x.ev.Record == nil || x.ev.Record.Fingerprint != x.ev.Fingerprint) {
			g.taken[x.Key] = append(g.taken[x.Key], removal{aside, x.ev.Fingerprint})
		}
		g.log("quarantined", x.subject, x.reason()+"; its ID is "+aside.ID)
		g.alert("quarantined %s: %s\nTake it out of quarantine, as it is: extlock quarantine restore %s", g.title(x), x.reason(), aside.ID)
		if err != nil {
			g.alert("%v", err)
		}
	}
	return errors.Join(faults...)
}

// movable returns what to move so that nothing loads from path. Where a link
// brought it in, that is the link: what it leads to is someone's own folder.
func (g *Guard) movable(s *scope, path string, allowed []*subject) (string, error) {
	load, ok := g.loadPathOf(path)
	if !ok {
		return "", fmt.Errorf("%s is outside the hosts' own folders, where a setting points to it", path)
	}
	top := load.Path
	if s.kind == extlock.Project {
		top = s.dir
	}
	for dir := filepath.Dir(path); dir != top && inside(top, dir); dir = filepath.Dir(dir) {
		_, notLink := os.Readlink(dir)
		foreign := dir != load.Path && inside(load.Path, dir) || !inside(store.Real(top), store.Real(dir))
		if notLink == nil && foreign && !slices.ContainsFunc(allowed, func(u *subject) bool { return inside(dir, u.Path) }) {
			path = dir
		}
	}
	place, err := s.place(load.Path, path)
	return place.Path(), err
}

// giveBack restores what was moved away before the lock that approves it had
// arrived, as in a slow checkout.
func (g *Guard) giveBack(missing *subject) {
	for _, r := range slices.Backward(g.taken[missing.Key]) {
		u := *missing
		u.ev.Absent, u.ev.Fingerprint = false, r.fingerprint
		if !g.w.allowed(&u) {
			continue
		}
		if parent := filepath.Dir(r.From); store.Real(parent) == parent && g.w.store.Restore(r.Aside, r.From) == nil {
			g.log(string(report.Restored), &u, "the lock now approves "+r.ID)
			g.alert("restored %s, which the lock now approves", r.From)
		}
		// Once only, since what is restored is judged anew.
		g.taken[u.Key] = slices.DeleteFunc(slices.Clone(g.taken[u.Key]), func(o removal) bool { return o.ID == r.ID })
	}
}
