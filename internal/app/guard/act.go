package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
)

// A removal is something that this guard has moved to the quarantine.
type removal struct {
	store.Aside
	fingerprint string
}

// act moves a suspect away, or else tells a person once.
func (g *Guard) act(s *suspect, allowed []*extension.Extension) {
	_, err := os.Lstat(s.Path)
	if errors.Is(err, fs.ErrNotExist) && !s.loadsNothing && !s.Editable && !s.IsDefined() {
		return // it went with another suspect
	}
	state := s.decision.Lock
	note, loads := "\nSee what to do: extlock audit", false
	switch {
	case s.loadsNothing || s.Editable || s.Absent || state == extlock.Generated:
	case len(s.Errors) == 0 && state == extlock.Locked:
		// These are the approved bytes. Policy has changed, or objects to litter.
	case g.onlyLockChanged(s.Extension) && state != extlock.Unlocked:
		note = "\nIt is the lock that has changed. Bring it up to date: " + s.Scope.Command("install")
	case g.onlyLockChanged(s.Extension):
		note = "\nIt is unchanged since it was approved, so it stays until the next start." + note
	case !s.movable():
		note, loads = "\nIt was left as it is, and the agent may load it."+note, true
	default:
		if err = g.quarantine(s, allowed); err == nil {
			return
		}
		note, loads = fmt.Sprintf("\nIt could not be moved, and the agent may load it: %v", err)+note, true
	}
	s.told = s.state()
	g.Log(s.Event("reported", s.title()+": "+s.reason()+note))
	g.alert("%s: %s%s", s.title(), s.reason(), note)
	if stop := g.stop; loads && stop != nil {
		g.stop = nil
		g.Log(s.Event("stopped", s.reason()))
		stop()
		close(g.stopped)
	}
}

// movable reports whether it is a folder or file of its own, and was really
// read. Running out of file descriptors says nothing against an extension.
func (r *refusal) movable() bool {
	starved := func(err error) bool { return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) }
	return r.Key.Kind != "" && !r.IsDefined() && r.Key.Kind != extlock.Instructions && !slices.ContainsFunc(r.Errors, starved)
}

// quarantine moves a suspect away, and every link that hosts reach it by.
func (g *Guard) quarantine(s *suspect, allowed []*extension.Extension) error {
	if s.Files != nil {
		return errors.New("it is an installed package")
	}
	if slices.ContainsFunc(allowed, func(ext *extension.Extension) bool { return ext.Path == s.Path }) {
		return errors.New("the other scope's lock approves it")
	}
	// Every place is found before any is moved, which may leave a link dangling.
	places, faults := g.placesOf(s.Ref, allowed)
	for _, place := range places {
		aside, err := g.Store.Quarantine(place, fmt.Sprintf("%s %s %s", s.Key.Kind, s.Name, s.reason()))
		if aside.ID == "" {
			if _, gone := os.Lstat(place); !errors.Is(gone, fs.ErrNotExist) {
				faults = append(faults, err)
			}
			continue
		}
		// A lock that had this fingerprint already objects to something else, such as a mode.
		if len(s.Errors) == 0 && lockedFingerprint(s.Ref) != s.Fingerprint {
			g.removed[s.Key] = append(g.removed[s.Key], removal{aside, s.Fingerprint})
		}
		g.Log(s.Event("quarantined", s.reason()+"; its ID is "+aside.ID))
		g.alert("quarantined %s: %s\nTake it out of quarantine, as it is: extlock quarantine restore %s", s.title(), s.reason(), aside.ID)
		if err != nil {
			g.alert("%v", err)
		}
	}
	return errors.Join(faults...)
}

// placesOf returns all that has to move so that no host loads an extension.
func (g *Guard) placesOf(ref extension.Ref, allowed []*extension.Extension) (places []string, faults []error) {
	paths := []string{ref.Path}
	for _, key := range ref.Keys() {
		if _, err := g.Machine.Locate(key, ref.Scope.Kind); err == nil {
			paths = append(paths, ref.Scope.PathOf(key))
		}
	}
	for _, path := range paths {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if place, err := g.placeToMove(ref.Scope, path, allowed); err != nil {
			faults = append(faults, err)
		} else if !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	return places, faults
}

// placeToMove returns what to move so that nothing loads from path. Where a link
// brought it in, that is the link, since what it leads to is someone's own folder.
func (g *Guard) placeToMove(s *scope.Scope, path string, allowed []*extension.Extension) (string, error) {
	load, ok := g.loadPathOf(path)
	if !ok {
		return "", fmt.Errorf("%s is outside the hosts' own folders, where a setting points to it", path)
	}
	top := s.Dir
	if s.IsUser() {
		top = load.Path
	}
	for dir := filepath.Dir(path); dir != top && inside(top, dir); dir = filepath.Dir(dir) {
		_, notLink := os.Readlink(dir)
		foreign := dir != load.Path && inside(load.Path, dir) || !inside(store.Real(top), store.Real(dir))
		holdsAllowed := func(ext *extension.Extension) bool { return inside(dir, ext.Path) }
		if notLink == nil && foreign && !slices.ContainsFunc(allowed, holdsAllowed) {
			path = dir
		}
	}
	place, err := s.WritePlace(load.Path, path)
	return place.Path(), err
}

// giveBack restores what was moved away before the lock that approves it had
// arrived, as happens in a slow checkout.
func (g *Guard) giveBack(missing *extension.Extension) {
	approves := func(r removal) bool {
		return r.fingerprint == lockedFingerprint(missing.Ref) && decide.For(missing, decide.Listed).Allowed()
	}
	for _, r := range slices.Backward(survey.Filter(g.removed[missing.Key], approves)) {
		parent := filepath.Dir(r.From)
		if store.Real(parent) == parent && g.Store.Restore(r.Aside, r.From) == nil {
			event := missing.Event(string(report.Restored), "the lock now approves "+r.ID)
			event.Digest = r.fingerprint
			g.Log(event)
			g.alert("restored %s, which the lock now approves", r.From)
		}
	}
	// Each is tried once, since what is restored is judged anew.
	g.removed[missing.Key] = slices.DeleteFunc(g.removed[missing.Key], approves)
}
