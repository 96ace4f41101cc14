// Package review shows a person what they approve: the difference between two
// locks, and the lines behind a change. Files come from the cache, the disk, git
// or their source, and count only if they have the lock's hashes.
package review

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// Options are the arguments of [Diff]. Old and New are each a lock file or a
// git revision. Left empty, they are HEAD and the working copy.
type Options struct {
	Old, New string
	Patch    bool
}

// A side is one of the two locks.
type side struct {
	lock   *lockfile.Lock
	commit string // empty for a file
	onDisk bool   // it is the working copy
}

// A comparison is one key's entries in the two locks. One of them may be zero.
type comparison struct {
	place     extension.Ref
	action    report.Action
	old, next lockfile.Entry
	installed *extension.Ref // what is in its place now, if anything
}

// ProgressName says what diff is waiting for.
func (c *comparison) ProgressName() string { return c.place.Name }

// Diff says what someone approves by taking one lock in place of another. Only
// what is new is put to the gate.
func Diff(ctx context.Context, options scope.Options, opts Options) (*report.Report, error) {
	s, err := scope.Open(options, scope.Mode{Command: "diff"})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if err := s.ReadSettings(); err != nil {
		return nil, err
	}
	old, next, err := readSides(ctx, s, opts)
	if err != nil {
		return nil, err
	}
	if next.lock.Version() < lockfile.Latest {
		s.Lock = new(lockfile.Lock) // so that definitions on disk are read as that version has them
	}
	commits := slices.Compact([]string{cmp.Or(next.commit, "HEAD"), cmp.Or(old.commit, "HEAD")})
	settings, err := changedSettings(ctx, s, old, next)
	if err != nil {
		return nil, err
	}
	changed := pair(s, old.lock, next.lock, settings)
	lines, err := scope.Map(ctx, s.UI, "comparing", scope.Connections, changed, func(c *comparison) report.Extension {
		return c.line(ctx, commits, opts.Patch)
	})
	if err != nil {
		return nil, err
	}
	r := s.NewReport()
	r.Add(lines...)
	r.Add(unapprovedSettings(ctx, s, settings, next.lock)...)
	return explain.Report(s, r), nil
}

func readSides(ctx context.Context, s *scope.Scope, opts Options) (old, next side, err error) {
	if old, err = readSide(ctx, s, opts.Old); err != nil {
		return old, next, err
	}
	_, absent := os.Lstat(s.LockPath())
	next.onDisk = true
	switch {
	case opts.New != "":
		next, err = readSide(ctx, s, opts.New)
	case absent == nil:
		next.lock, err = readLock(s, s.LockPath())
	case old.lock == nil:
		err = s.RequireLock()
	}
	return old, next, err
}

// readSide reads the lock that a word names, or for no word that of HEAD. A file never
// stands in for a revision of its name, since a pull request could add one called "main".
func readSide(ctx context.Context, s *scope.Scope, word string) (side, error) {
	commit, notCommit := s.Commit(ctx, cmp.Or(word, "HEAD"))
	if notCommit == nil {
		lock, err := s.LockAt(ctx, commit)
		return side{lock: lock, commit: commit}, err
	}
	if word == "" {
		return side{}, withoutHead(ctx, s)
	}
	if info, err := os.Stat(s.Abs(word)); err != nil || info.IsDir() {
		return side{},
			scope.Usagef("%q is neither a lock file nor a commit here (a shallow clone has to fetch it first): %w", word, notCommit)
	}
	lock, err := readLock(s, s.Abs(word))
	return side{lock: lock}, err
}

// withoutHead returns nil before a repository's first commit, when everything is new.
func withoutHead(ctx context.Context, s *scope.Scope) error {
	_, err := s.Git().Output(ctx, "rev-parse", "--git-dir")
	if err == nil || errors.Is(err, exec.ErrNotFound) {
		return scope.Usage(err)
	}
	return scope.Usagef("there is no HEAD to compare with, since %s is in no git repository\n"+
		"For edits on disk: %s\nFor newer releases: %s\nFor an older copy of the lock: %s",
		s.Dir, s.Command("verify --patch"), s.Command("update --dry-run --patch"), s.Command("diff OLD.lock"))
}

func readLock(s *scope.Scope, file string) (*lockfile.Lock, error) {
	data, err := text.ReadRaw(file, s.Limits())
	if err != nil {
		return nil, scope.Usagef("cannot read the lock: %w", err)
	}
	lock, err := lockfile.Parse(data)
	if err != nil {
		return nil, scope.Usagef("%s %w", file, err)
	}
	return lock, nil
}

// pair returns the entries that differ, in order of key. Settings are the new side's, which the disk may lack.
func pair(s *scope.Scope, old, next *lockfile.Lock, settings []host.Item) []*comparison {
	var list []*comparison
	for _, entry := range next.Entries() {
		if before, ok := old.Get(entry.Key); !ok {
			list = append(list, &comparison{place: placeOf(s, entry), action: report.Added, next: entry})
		} else if !before.Equal(entry) {
			list = append(list, &comparison{place: placeOf(s, entry), action: report.Changed, old: before, next: entry})
		}
	}
	for _, entry := range old.Entries() {
		if _, ok := next.Get(entry.Key); !ok {
			list = append(list, &comparison{place: placeOf(s, entry), action: report.Removed, old: entry})
		}
	}
	if len(list) == 0 {
		return nil
	}
	installed := map[extlock.Key]*extension.Ref{}
	refs, _ := survey.Pair(s, s.Machine.Inventory(s.Kind))
	for _, ref := range refs {
		for _, key := range ref.Keys() {
			installed[key] = ref
		}
	}
	for _, item := range settings {
		installed[item.Key] = new(extension.NewRef(s, item))
	}
	for _, c := range list {
		c.installed = installed[c.place.Key]
	}
	slices.SortFunc(list, func(a, b *comparison) int { return strings.Compare(a.place.Key.String(), b.place.Key.String()) })
	return list
}

func placeOf(s *scope.Scope, entry lockfile.Entry) extension.Ref {
	ref, err := survey.At(s, entry.Key, entry.Name)
	if err != nil { // a key that no host here loads from is still compared
		return extension.NewRef(s, host.Item{Key: entry.Key, Name: entry.Name})
	}
	return ref
}

func (c *comparison) line(ctx context.Context, commits []string, patch bool) report.Extension {
	changes := append([]extlock.Change{}, c.old.Files.Diff(c.next.Files)...)
	row, entry := explain.NewRow(extension.New(c.place), decide.Remove), c.old
	if c.action != report.Removed {
		row = c.examine(ctx, len(changes) > 0, commits, patch)
		entry = c.next
		entry.Capabilities = row.Capabilities
		row.Diff, row.LockState = report.Between(c.old, entry), extlock.Locked
	}
	if c.action == report.Changed {
		c.remark(row)
	}
	for i, change := range changes {
		if change.Path != lockfile.DefinitionPath {
			continue
		}
		changes[i].Path, changes[i].Detail = path.Base(c.place.Key.Path), explain.ItsDefinition
		if c.action == report.Changed && row.Diff.Definition == nil {
			changes[i].Detail = "the value of a variable or header"
		}
	}
	row.Action, row.ShownChanges = c.action, changes
	row.SuggestNothing()
	line := row.Lines()[0]
	line.Origin, line.Reference, line.Pin = "", entry.Reference, entry.Pin
	line.Digest, line.Files, line.Capabilities = entry.Fingerprint(), len(entry.Files), entry.Capabilities
	line.Definition, line.Coverage = entry.Definition, string(entry.Coverage)
	line.Packages, line.Image, line.Signature = entry.Code.Packages, entry.Code.Image, *extension.SignatureOf(entry)
	return line
}

// examine finds what the locks alone do not say: new findings, and the lines that changed.
func (c *comparison) examine(ctx context.Context, filesDiffer bool, commits []string, patch bool) *explain.Row {
	f := &finder{place: c.place, installed: c.installed, commits: commits, held: fileSet{}}
	next, old := f.edition(ctx, c.next, c.old, filesDiffer), f.edition(ctx, c.old, c.next, filesDiffer)
	row := explain.NewRow(evidence.OfChange(ctx, c.place, old, next, c.installed), decide.Install)
	var lack error
	if next.Err != nil {
		lack = errors.New("its new files were not scanned: " + next.Err.Error())
	} else if old.Err != nil {
		lack = errors.New("its old files could not be had, so a finding may not be new: " + old.Err.Error())
	}
	// A lack never blocks. It is for lock --check --since to say whether a source bears an entry out.
	if patch {
		row.Fail(lack)
		row.Patches = f.patches(old, next)
	} else if lack != nil {
		row.Note("%v", lack)
	}
	return row
}

// remark names what deserves a look, and the changes that a diff has no line for.
func (c *comparison) remark(row *explain.Row) {
	old, next := c.old, c.next
	if gained := row.Diff.Capabilities.Added; len(gained) > 0 {
		row.Remark(verify.RuleNewCapability, "can now do %s", strings.Join(gained, ", "))
	}
	if len(old.Signers) > 0 && row.Diff.Signer != nil {
		row.Remark(verify.RuleSignerReplaced, "has another signer than before, or none")
	}
	if old.Sourced() && old.Pin.Source != next.Pin.Source {
		row.Remark(verify.RuleSourceReplaced, "came from %s, and now from %s", old.Pin.Source, SourceName(next))
	}
	noteChange := func(field, was, is string) {
		if was != is {
			row.Note("its %s was %q, and is now %q", field, was, is)
		}
	}
	noteChange("name", old.Name, next.Name)
	noteChange("coverage", string(old.Coverage), string(next.Coverage))
	if row.Diff.Source == nil && row.Diff.Version == nil {
		noteChange("reference", old.Reference, next.Reference)
		noteChange("address", old.Pin.URL, next.Pin.URL)
	}
}

// SourceName names the source of an entry that used to have another.
func SourceName(entry lockfile.Entry) string {
	return cmp.Or(entry.Pin.Source, "no source: it was edited here")
}
