package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/verify"
)

// A placement is a candidate for one place, and what is in that place now.
type placement struct {
	*subject
	disk *subject
}

// place pairs a copy of a candidate with what is under a key. What is there
// is compared with its own entry, or else with the candidate.
func (w *Workspace) place(ctx context.Context, v *survey, u *subject, key extlock.Key) (placement, error) {
	disk, err := w.occupant(v, key, u.Name)
	if err != nil {
		return placement{}, err
	}
	c := *u
	c.ev.Findings, c.ev.Changes, c.ev.Errors = slices.Clone(u.ev.Findings), slices.Clone(u.ev.Changes), slices.Clone(u.ev.Errors)
	c.inCode = slices.Clone(u.inCode)
	c.Key, c.Aliases, c.Path, c.Hosts = key, disk.keys(), disk.Path, disk.Hosts
	if disk.entry != nil {
		c.Key = disk.entry.Key
	}
	if key.Root != enabledRoot {
		_, err := w.destination(&c)
		c.fail(err)
		w.checkPlace(&c)
	}
	if key.Kind == extlock.MCP && u.files != nil {
		c.ev.Runs = slices.Clone(u.ev.Runs)
		c.fail(w.spell(&c))
	}
	own := disk.entry
	if own == nil {
		disk.against(w.record(&c, key))
	}
	w.inspect(ctx, disk, hashing)
	disk.entry = own
	return placement{&c, disk}, nil
}

// checkPlace refuses a place that would not hold on every machine, or that
// overlaps the folder that it is copied from.
func (w *Workspace) checkPlace(u *subject) {
	if other, ok := u.scope.lock.Lookalike(u.Key); ok && !u.Key.Kind.Defined() {
		u.raise(verify.RuleOccupied, "differs only by case or Unicode form from %s, and on macOS or Windows those are one folder", other.Path)
	}
	if source, ok := w.sourceFolder(u); ok {
		source, place := store.Real(source), store.Real(u.Path)
		_, holds := store.Within(source, place)
		if _, held := store.Within(place, source); holds || held {
			u.raise(verify.RuleOccupied, "would be installed into its own source, %s", u.ev.Pin.Source)
			u.suggest("Lock what is in a host's folder already as it is", "lock")
		}
	}
}

// occupant returns a fresh subject for whatever is under a key.
func (w *Workspace) occupant(v *survey, key extlock.Key, name string) (*subject, error) {
	if u := v.index().byKey[key]; u != nil {
		c := w.newSubject(u.scope, u.Item)
		c.parts, c.decl, c.ev.Absent, c.ev.Editable = u.parts, u.decl, u.ev.Absent, u.ev.Editable
		if u.entry != nil {
			c.locked(*u.entry)
		}
		return c, nil
	}
	u, err := w.at(w.scope, key, name)
	if err != nil {
		return nil, &UsageError{err}
	}
	return u, nil
}

// destination is where a subject's files may be written.
func (w *Workspace) destination(u *subject) (store.Place, error) {
	place, err := w.locate(u.scope, u.Key)
	if err != nil {
		return store.Place{}, err
	}
	if !place.Installable {
		return store.Place{}, fmt.Errorf("only its host puts things in %s", filepath.Dir(u.Path))
	}
	path := w.pathOf(u.scope, u.Key)
	// Where hosts share one folder through a link, it is the folder that is replaced.
	for _, key := range u.Aliases {
		if other, err := w.locate(u.scope, key); err == nil && other.Installable && !u.Key.Kind.Defined() {
			if at, _ := u.scope.place(other.Base, w.pathOf(u.scope, key)); at.Path() == store.Real(path) {
				return at, nil
			}
		}
	}
	return u.scope.place(place.Base, path)
}

// put stages a subject's files in its place.
func (w *Workspace) put(u *subject, old store.Replace) error {
	place, err := w.destination(u)
	if err == nil && u.Key.Kind == extlock.MCP {
		err = w.putServer(u, old)
	} else if err == nil {
		err = w.tx.PutTree(place, u.files, old)
	}
	if err != nil {
		return fmt.Errorf("%w; nothing was changed", err)
	}
	u.scope.installed(u.Key, u.ev.Fingerprint)
	return nil
}

// replacing says what to keep of the copy on disk when next takes its place:
// what is mutable moves over, and anything else that is not in the lock is set aside.
func (u *subject) replacing(next *subject) store.Replace {
	next.replaces = u
	var r store.Replace
	for _, name := range u.mutable {
		r.Carry = append(r.Carry, name)
		// Into a folder that the new version ships too, they move one by one.
		if inside, err := tree.Dir(filepath.Join(u.Path, name), u.scope.cfg.Limits, nil); err == nil && next.table.Holds(name) {
			if _, isFile := next.table.Lookup(name); !isFile {
				r.Carry = r.Carry[:len(r.Carry)-1]
				for _, e := range inside.Entries() {
					r.Carry = append(r.Carry, name+"/"+e.Path)
				}
			}
		}
	}
	for _, c := range u.ev.Changes {
		if c.Type == extlock.Litter && !c.Runs && !next.table.Holds(c.Path) {
			r.Carry = append(r.Carry, c.Path)
		}
	}
	r.Was = u.seen(r.Carry)
	switch {
	case u.ev.Absent:
	case u.edited() && !u.superseded():
		r.Keep = "edited, and then replaced"
	case u.onlyCopy():
		r.Keep = "replaced, and no source has it"
	case slices.ContainsFunc(r.Carry, next.table.Holds):
		r.Keep = "held mutable files that the new version ships"
	case u.hadRepository:
		r.Keep = "held a git repository"
	}
	return r
}

// seen returns what the inspection found in a subject's place, apart from some paths that it did not read.
func (u *subject) seen(except []string) store.Seen {
	switch {
	case u.ev.Absent:
		return store.Seen{}
	case len(u.ev.Errors) > 0:
		return store.Unread()
	}
	except = slices.Clone(except)
	for _, c := range u.ev.Changes {
		if c.Type == extlock.Litter {
			except = append(except, c.Path)
		}
	}
	if u.hadRepository {
		except = append(except, ".git")
	}
	return store.SeenFiles(u.table, except)
}

// onlyCopy reports whether no source is known to have what is on disk.
func (u *subject) onlyCopy() bool { return u.entry == nil || !u.entry.Sourced() || u.ev.Editable }

// hasRepository reports whether its folder has a .git, which no fingerprint covers.
func (u *subject) hasRepository() bool {
	_, err := os.Lstat(filepath.Join(u.Path, ".git"))
	return err == nil
}

// installable reports whether extlock, and not only its host, puts things in a subject's place.
func (w *Workspace) installable(u *subject) bool {
	place, _ := w.locate(u.scope, u.Key)
	return place.Installable
}

// hostsOwn reports whether a subject has a source, and yet only its host can fetch it.
func (w *Workspace) hostsOwn(u *subject) bool {
	return u.entry != nil && u.entry.Sourced() && u.Key.Root != enabledRoot && !w.installable(u)
}
