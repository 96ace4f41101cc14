// Package lockfile reads and writes extlock.lock, takes fingerprints, and
// names what has drifted from them. It uses no network.
//
// A lock is TOML: a version, one [[extension]] table for each [Entry] in order
// of key, and an empty [end] table that tells a whole lock from a truncated
// one. [Lock.Bytes] gives the same bytes for the same entries on every
// machine. A lock keeps the version that it was read with.
//
// A lock is untrusted input, so [Parse] refuses unknown fields, a
// newer version, a repeated key, a path that leaves its folder, and a
// fingerprint that is not that of the entry's own file table.
package lockfile

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/extlock/extlock"
)

// The versions of the format. This package reads and writes both.
const (
	// Version is the first, which the zero [Lock] has.
	Version = 1
	// Latest is that of a lock from [New]. It adds [Entry.Findings], and takes
	// a definition's fingerprint in another way.
	Latest = 2
)

// A Lock is a set of entries. The zero value is an empty lock. It may be read
// concurrently, but not while it is being changed.
type Lock struct {
	version int // zero for the first
	entries map[extlock.Key]Entry

	mu sync.Mutex
	// alike holds every key that the lock has or had, by [folded] place. It is
	// nil until it is asked for.
	alike map[[2]string][]extlock.Key
}

// New returns an empty lock of the latest version.
func New() *Lock { return &Lock{version: Latest} }

// Version returns the lock's format. A nil lock has the one that a new lock would.
func (l *Lock) Version() int {
	if l == nil {
		return Latest
	}
	return max(l.version, Version)
}

// Upgrade gives the lock the latest version. The caller has to set anew each
// entry whose fingerprint is another in that version.
func (l *Lock) Upgrade() { l.version = Latest }

// Coverage says how much of what a server or hook runs is pinned.
type Coverage string

// The coverages.
const (
	CoverageFull       Coverage = "full"
	CoveragePartial    Coverage = "partial"    // some of its code is pinned; only in version 2
	CoverageDefinition Coverage = "definition" // its entry is pinned, and its code is not
)

// An Entry is the record of one extension in one place.
type Entry struct {
	Key  extlock.Key
	Name string
	// Reference is what was asked for, and Skill which of its skills.
	Reference, Skill string
	// Pin is zero for an adopted extension, which is known only by its bytes.
	Pin   extlock.Pin
	Files Table
	// Links are the places where a link lets another host load a skill. Each has the name of its folder. Only version 2 has them.
	Links []extlock.Key
	// Signers are the authors whose signatures verified.
	Signers []extlock.Signer
	// Waived holds the rule and severity of each finding that a waiver let
	// through, so that its expiry is noticed without a scan.
	Waived []extlock.Finding
	// Findings is nil where they are not recorded, as in a lock of version 1.
	Findings *Findings
	// Capabilities are for reviewers. A scanner that sees more does not make
	// them stale.
	Capabilities []extlock.Capability

	// Definition shows a server's or hook's entry, without secrets.
	Definition string
	Coverage   Coverage
	Uncovered  []string       // the code that is not pinned, in words
	Installed  []Installed    // in order of name
	Code       Code           // what a server runs
	Tools      []extlock.Tool // what it offered when it was probed
	// Sandbox is nil for a server that is not confined. Only version 2 has it.
	Sandbox *extlock.Grants
	// Servers is the code of a plugin's own servers, by name.
	Servers map[string]Code
}

// Findings holds the rule and severity of what the scanner found in an extension,
// from medium up, so that a stricter policy can judge it without a scan. A
// scanner that finds others does not make them stale.
type Findings struct {
	Files    []extlock.Finding // in what the fingerprint covers
	Packages []extlock.Finding
	Tools    []extlock.Finding
}

// places returns each list with the word that a lock has for it.
func (f *Findings) places() []findingsIn {
	return []findingsIn{{"", &f.Files}, {"packages", &f.Packages}, {"tools", &f.Tools}}
}

type findingsIn struct {
	word string
	list *[]extlock.Finding
}

// Code pins what a launcher would fetch.
type Code struct {
	Packages []extlock.Package // the whole dependency tree
	Image    string            // REPOSITORY@sha256:DIGEST
}

// IsZero reports whether nothing is pinned.
func (c Code) IsZero() bool { return len(c.Packages) == 0 && c.Image == "" }

// AllCode returns the code of the entry and of its servers, in a fixed order.
func (e Entry) AllCode() []Code {
	all := []Code{e.Code}
	for _, name := range slices.Sorted(maps.Keys(e.Servers)) {
		all = append(all, e.Servers[name])
	}
	return slices.DeleteFunc(all, Code.IsZero)
}

// Fingerprint returns the fingerprint of the entry's files.
func (e Entry) Fingerprint() string { return e.Files.Fingerprint() }

// Sourced reports whether the entry has a pin, so that it can be installed
// and updated.
func (e Entry) Sourced() bool { return !e.Pin.IsZero() }

// Equal reports whether e and f would be written alike.
func (e Entry) Equal(f Entry) bool {
	a, errA := e.appendTo(nil)
	b, errB := f.appendTo(nil)
	return errA == nil && errB == nil && slices.Equal(a, b)
}

// Get returns the entry with this key. A nil lock has none.
func (l *Lock) Get(key extlock.Key) (Entry, bool) {
	if l == nil {
		return Entry{}, false
	}
	e, ok := l.entries[key]
	return e, ok
}

// Lookalike returns the first key whose path differs from this one's only by
// case or Unicode form, so that macOS or Windows would keep both in one place.
func (l *Lock) Lookalike(key extlock.Key) (extlock.Key, bool) {
	var first extlock.Key
	if l == nil {
		return first, false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.alike == nil {
		l.alike = make(map[[2]string][]extlock.Key, len(l.entries))
		for other := range l.entries {
			l.noteAlike(other)
		}
	}
	for _, other := range l.alike[folded(key)] {
		if _, held := l.entries[other]; held && other.Path != key.Path && (first.Root == "" || other.String() < first.String()) {
			first = other
		}
	}
	return first, first.Root != ""
}

func (l *Lock) noteAlike(key extlock.Key) {
	place := folded(key)
	l.alike[place] = append(l.alike[place], key)
}

// folded is the same for two keys of one root just when [strings.EqualFold]
// holds for their composed paths.
func folded(key extlock.Key) [2]string {
	return [2]string{key.Root, strings.Map(func(r rune) rune {
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		return least
	}, norm.NFC.String(key.Path))}
}

// Set adds e, in place of any entry with its key. It leaves out what the lock's version cannot hold.
func (l *Lock) Set(e Entry) {
	if l.Version() < Latest {
		e = e.inVersion1()
		e.Findings = nil
	}
	if l.entries == nil {
		l.entries = map[extlock.Key]Entry{}
	}
	l.entries[e.Key] = e
	if l.alike != nil {
		l.noteAlike(e.Key)
	}
}

// Delete removes the entry with this key, if there is one.
func (l *Lock) Delete(key extlock.Key) { delete(l.entries, key) }

// Entries returns the entries in order of key. A nil lock has none.
func (l *Lock) Entries() []Entry {
	if l == nil {
		return nil
	}
	type sortable struct {
		text string
		key  extlock.Key
	}
	keys := make([]sortable, 0, len(l.entries))
	for key := range l.entries {
		keys = append(keys, sortable{key.String(), key})
	}
	slices.SortFunc(keys, func(a, b sortable) int { return strings.Compare(a.text, b.text) })
	entries := make([]Entry, len(keys))
	for i, k := range keys {
		entries[i] = l.entries[k.key]
	}
	return entries
}
