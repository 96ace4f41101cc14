package evidence

import (
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// The functions here relate a candidate to a place, or to an entry.

// Placed returns a candidate as it would be under a key, where occupant is now.
func Placed(candidate *extension.Extension, key extlock.Key, occupant extension.Ref) *extension.Extension {
	d := extend(candidate)
	d.Key, d.Aliases, d.Path, d.Hosts = key, occupant.Keys(), occupant.Path, occupant.Hosts
	if occupant.Entry != nil {
		d.Key = occupant.Entry.Key
	}
	d.Hold = occupant.Hold
	if !d.IsEnabled() && !d.Held() {
		_, err := d.Destination()
		d.fail(err)
	}
	if d.Offer != nil {
		d.fail(d.spellEntry())
	}
	return d.Extension
}

// Checked returns a candidate that has no place, compared with the entry that it would replace, if there is one.
func Checked(candidate *extension.Extension) *extension.Extension {
	d := extend(candidate)
	if folder, ok := d.SourceFolder(); ok {
		d.Path = folder
	} else if d.Pin.Type == extlock.SourceLocal {
		d.Path = d.Scope.Resolve(d.Pin.Source)
	}
	entry, locked := EntryFor(candidate)
	if d.Offer != nil {
		if locked {
			d.Key = entry.Key
		}
		d.fail(d.spellEntry())
	}
	if locked && d.Tree != nil {
		return Compared(d.Extension, entry)
	}
	return d.Extension
}

// EntryFor finds the entry that a candidate would take the place of: one from
// the same source, or else one of its name, since a host goes by the name.
func EntryFor(candidate *extension.Extension) (lockfile.Entry, bool) {
	entries := slices.DeleteFunc(candidate.Scope.Lock.Entries(), func(e lockfile.Entry) bool { return e.Key.Kind != candidate.Key.Kind })
	sameSource := func(e lockfile.Entry) bool {
		return e.Pin.Source == candidate.Pin.Source && e.Pin.Path == candidate.Pin.Path
	}
	sameName := func(e lockfile.Entry) bool { return e.Name == candidate.Name }
	sameBytes := func(e lockfile.Entry) bool {
		return (sameSource(e) || sameName(e)) && e.Fingerprint() == candidate.Fingerprint
	}
	for _, fits := range []func(lockfile.Entry) bool{sameBytes, sameName, sameSource} {
		if i := slices.IndexFunc(entries, fits); i >= 0 {
			return entries[i], true
		}
	}
	return lockfile.Entry{}, false
}

// Compared returns a candidate held against the entry that it has to be the same as.
func Compared(candidate *extension.Extension, entry lockfile.Entry) *extension.Extension {
	d := draft{candidate.Against(entry)}
	d.Changes = append(d.Changes, entry.Files.Diff(d.Table)...)
	for i, change := range d.Changes {
		d.Changes[i].Runs = change.Runs || change.Type == extlock.Mode // from a source, another mode is another release
	}
	otherSource := entry.Pin.Source != d.Pin.Source || entry.Pin.Path != d.Pin.Path
	if otherSource && slices.ContainsFunc(d.Changes, verify.IsDrift) {
		d.Namesake = &entry
	}
	return d.Extension
}

// Uncompared returns a candidate without the comparison. Another source's files are no drift of its own.
func Uncompared(candidate *extension.Extension) *extension.Extension {
	d := extend(candidate)
	d.Entry, d.Changes = nil, nil
	return d.Extension
}

// Successor returns a candidate as the one that is to replace a locked copy.
// It keeps that one's name, table in extlock.toml and recorded tools.
func Successor(candidate *extension.Extension, old extension.Ref) *extension.Extension {
	d := draft{candidate.Against(*old.Entry)}
	d.Name, d.Decl, d.Changes = old.Entry.Name, old.Decl, nil
	d.keepTools()
	return d.Extension
}

// AtLockedPin returns a successor that has its entry's files, and so stays at its entry's pin.
func AtLockedPin(successor *extension.Extension) *extension.Extension {
	d := extend(successor)
	d.Pin = d.Entry.Pin
	return d.Extension
}

// WithOccupant returns a candidate with what is wrong with the copy in its place.
func WithOccupant(candidate, occupant *extension.Extension) *extension.Extension {
	d := extend(candidate)
	d.Changes, d.Errors = occupant.Changes, append(d.Errors, occupant.Errors...)
	return d.Extension
}

// Cache keeps a candidate's files if the gate allows it, so that it can be installed offline.
func Cache(c decide.Case) {
	if c.Tree == nil || c.IsEnabled() && !c.Holdable() || !c.Allowed() {
		return
	}
	files := c.Tree
	if c.Offer != nil {
		files = cachedOffer(c.Extension)
	}
	_ = c.Scope.Store.Keep(c.Fingerprint, files) // without it, the next install fetches again
}
