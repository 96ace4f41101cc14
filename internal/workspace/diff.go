package workspace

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
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// DiffOptions are the arguments of diff. Old and New are each a lock file or a
// git revision; left empty, they are HEAD and the working copy.
type DiffOptions struct {
	Old, New string
	Patch    bool
}

// A side is one of the two locks.
type side struct {
	lock   *lockfile.Lock
	commit string // empty for a file
}

// A comparison is one key's entries in the two locks. One of them may be zero.
type comparison struct {
	*subject
	old, next lockfile.Entry
	installed *subject // what is in its place now, if anything
}

// Diff says what someone approves by taking one lock in place of another. Only
// what is new is put to the gate.
func (w *Workspace) Diff(ctx context.Context, opts DiffOptions) (*report.Report, error) {
	if err := w.configure(); err != nil {
		return nil, err
	}
	old, err := w.readSide(ctx, cmp.Or(opts.Old, "HEAD"), opts.Old != "")
	if err != nil {
		return nil, err
	}
	var next side
	if opts.New != "" {
		next, err = w.readSide(ctx, opts.New, true)
	} else if _, absent := os.Lstat(w.scope.lockPath()); absent == nil {
		next.lock, err = w.lockIn(w.scope.lockPath())
	} else if old.lock == nil {
		err = w.requireLock()
	}
	if err != nil {
		return nil, err
	}
	if next.lock.Version() < lockfile.Latest {
		w.scope.lock = new(lockfile.Lock) // so that definitions on disk are read as that version has them
	}
	list := w.comparisons(old.lock, next.lock)
	commits := slices.Compact([]string{cmp.Or(next.commit, "HEAD"), cmp.Or(old.commit, "HEAD")})
	if err := each(ctx, w, "comparing", connections, list, func(c *comparison) { w.compareContents(ctx, c, commits, opts.Patch) }); err != nil {
		return nil, err
	}
	r := w.newReport("diff")
	for _, c := range list {
		r.Add(w.diffRow(c))
	}
	return w.seal(r), nil
}

func (w *Workspace) lockIn(file string) (*lockfile.Lock, error) {
	data, err := text.ReadRaw(file, w.scope.cfg.Limits)
	if err != nil {
		return nil, usagef("cannot read the lock: %w", err)
	}
	lock, err := lockfile.Parse(data)
	if err != nil {
		return nil, usagef("%s %w", file, err)
	}
	return lock, nil
}

// readSide reads the lock that a word names. A file never stands in for a
// revision of its name, since a pull request could add one called "main".
func (w *Workspace) readSide(ctx context.Context, word string, typed bool) (s side, err error) {
	git := w.git()
	commit, notCommit := git.Output(ctx, "rev-parse", "--verify", "--end-of-options", word+"^{commit}")
	in, absent := os.Stat(w.abs(word))
	switch {
	case notCommit == nil:
		s.commit = strings.TrimSpace(string(commit))
		s.lock, err = w.lockAt(ctx, s.commit)
	case typed && absent == nil && !in.IsDir():
		s.lock, err = w.lockIn(w.abs(word))
	case typed:
		err = usagef("%q is neither a lock file nor a commit here (a shallow clone has to fetch it first): %w", word, notCommit)
	default:
		// Before a repository's first commit, everything is new.
		if _, outside := git.Output(ctx, "rev-parse", "--git-dir"); outside != nil {
			own := w.scope
			err = usagef("there is no HEAD to compare with, since %s is in no git repository\nFor edits on disk: %s\nFor newer releases: %s\nFor an older copy of the lock: %s",
				own.dir, own.command("verify --patch"), own.command("update --dry-run --patch"), own.command("diff OLD.lock"))
			if errors.Is(outside, exec.ErrNotFound) {
				err = &UsageError{outside}
			}
		}
	}
	return s, err
}

// comparisons pairs the entries that differ, in order of key.
func (w *Workspace) comparisons(old, next *lockfile.Lock) []*comparison {
	var list []*comparison
	add := func(e lockfile.Entry, action report.Action, c *comparison) {
		// A key that no host here loads from is still compared, and has no place on disk.
		if c.subject, _ = w.at(w.scope, e.Key, e.Name); c.subject == nil {
			c.subject = w.newSubject(w.scope, host.Item{Key: e.Key, Name: e.Name})
		}
		c.ev = verify.Evidence{Question: verify.Content, Kind: e.Key.Kind, Fingerprint: e.Fingerprint()}
		c.action, list = action, append(list, c)
	}
	for _, e := range next.Entries() {
		if before, ok := old.Get(e.Key); !ok {
			add(e, report.Added, &comparison{next: e})
		} else if !before.Equal(e) {
			add(e, report.Changed, &comparison{old: before, next: e})
		}
	}
	for _, e := range old.Entries() {
		if _, ok := next.Get(e.Key); !ok {
			add(e, report.Removed, &comparison{old: e})
		}
	}
	if len(list) == 0 {
		return nil
	}
	installed := map[extlock.Key]*subject{}
	for _, u := range w.pair(w.scope, w.machine.Inventory(w.scope.kind)) {
		for _, key := range u.keys() {
			installed[key] = u
		}
	}
	for _, c := range list {
		c.installed = installed[c.Key]
	}
	slices.SortFunc(list, func(a, b *comparison) int { return strings.Compare(a.Key.String(), b.Key.String()) })
	return list
}

func (w *Workspace) diffRow(c *comparison) report.Extension {
	e, state := c.next, extlock.Locked
	if c.action == report.Removed {
		e, state = c.old, extlock.Unlocked
	} else {
		c.diff = report.Between(c.old, c.next)
		c.takeAtItsWord()
	}
	if c.action == report.Changed {
		if gained := c.diff.Capabilities.Added; len(gained) > 0 {
			c.raise(verify.RuleNewCapability, "can now do %s", strings.Join(gained, ", "))
		}
		if len(c.old.Signers) > 0 && c.diff.Signer != nil {
			c.raise(verify.RuleSignerReplaced, "has another signer than before, or none")
		}
		if c.old.Sourced() && c.old.Pin.Source != c.next.Pin.Source {
			c.raise(verify.RuleSourceReplaced, "came from %s, and now from %s", c.old.Pin.Source, cmp.Or(c.next.Pin.Source, editedHere))
		}
		c.remarkOnTheRest()
	}
	for i, change := range c.changes {
		if change.Path == lockfile.DefinitionPath {
			c.changes[i].Path, c.changes[i].Detail = path.Base(c.Key.Path), itsEntry
			if c.action == report.Changed && c.diff.Definition == nil {
				c.changes[i].Detail = "the value of a variable or header"
			}
		}
	}
	c.state, c.table, c.reference = state, e.Files, e.Reference
	row := w.rows(c.subject)[0]
	row.Pin, row.Capabilities = e.Pin, e.Capabilities
	row.Packages, row.Image = e.Code.Packages, e.Code.Image
	row.Definition, row.Coverage = e.Definition, string(e.Coverage)
	row.Signature = *signatureOf(e)
	return row
}

// takeAtItsWord gives the gate the new entry's sources, signers and
// capabilities, so that policy says of it what it will say in verify.
func (c *comparison) takeAtItsWord() {
	var claimed subject
	claimed.locked(c.next)
	ev := &c.ev
	ev.Question, ev.Pin, ev.Main, ev.Capabilities = verify.Candidate, claimed.ev.Pin, claimed.ev.Main, c.next.Capabilities
	ev.Runs = append(ev.Runs, claimed.ev.Runs...)
	ev.Generated = c.installed != nil && c.installed.ev.Generated
	ev.Signature = signatureOf(c.next)
	// Its capabilities are its entry's, and its age is for lock --check --since to ask.
	ev.Record = &verify.Record{Fingerprint: ev.Fingerprint, Signers: c.next.Signers, Capabilities: c.next.Capabilities}
	if c.next.Findings != nil {
		// What was waived has a line of its own in the diff.
		unwaived := func(found []extlock.Finding) []extlock.Finding {
			return slices.DeleteFunc(slices.Clone(found), func(f extlock.Finding) bool { return hasRule(c.next.Waived, f.Rule) })
		}
		ev.Record.Findings = unwaived(c.next.Findings.Files)
		c.recorded = lockfile.Findings{Packages: unwaived(c.next.Findings.Packages), Tools: unwaived(c.next.Findings.Tools)}
	}
	c.code, c.servers, c.tools = c.next.Code, c.next.Servers, c.next.Tools
}

// remarkOnTheRest names the changes that a diff has no line for.
func (c *comparison) remarkOnTheRest() {
	fields := [][3]string{{"name", c.old.Name, c.next.Name}, {"coverage", string(c.old.Coverage), string(c.next.Coverage)}}
	if c.diff.Source == nil && c.diff.Version == nil {
		fields = append(fields, [3]string{"reference", c.old.Reference, c.next.Reference}, [3]string{"address", c.old.Pin.URL, c.next.Pin.URL})
	}
	for _, f := range fields {
		if f[1] != f[2] {
			c.raise(verify.RuleNote, "its %s was %q, and is now %q", f[0], f[1], f[2])
		}
	}
}
