package workspace

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/report"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/verify"
)

// A subject is one extension that a command looks at, on disk or on its way
// there, with everything learned about it so far.
type subject struct {
	host.Item
	scope *scope
	parts []host.Item
	entry *lockfile.Entry // nil if it is not locked
	decl  *declaration    // nil if it is not declared

	reference, skill, description string
	// remote is set for a plugin that the project enables, and that its host
	// has not fetched on this machine.
	remote bool
	// kept is set for something of the user's whose scope is that of a [keeper].
	kept bool
	// provisional is set while it is not about to be loaded or recorded, so
	// that the rules which need its content or its signature have to wait.
	provisional bool

	ev verify.Evidence // see [subject.evidence]
	content
	runnable
	outcome
}

// content is a subject's files.
type content struct {
	files   *tree.Tree // held only where they will be installed
	table   lockfile.Table
	mutable []string // the paths that were left out as mutable
	// hadRepository is set if its folder had a .git when it was read.
	hadRepository bool
	replaces      *subject // what is in its place now, once it is to be written
}

// runnable is what a server, a hook or a plugin's servers run. The server_*.go
// files fill it in.
type runnable struct {
	server  serverFacts
	code    lockfile.Code            // what a server runs
	servers map[string]lockfile.Code // what a plugin's servers run
	tools   []extlock.Tool
	// offered is a server's launch as its source gave it, before any host's spelling.
	offered    *extlock.Definition
	setup      server.Setup // what a person added to that
	unpinnable bool         // its code has no fixed content
	learned    bool         // something was found that its entry lacks
	gaps       []error      // why its code or tools could not be had this time
	// inCode and inTools are the findings in what the fingerprint does not cover.
	inCode, inTools []extlock.Finding
	// recorded are its entry's findings, in the parts that were not scanned again.
	recorded lockfile.Findings
	// unscanned is set if it keeps a part from an entry that records no findings.
	unscanned bool
}

// outcome is what a report says beside the gate's answer. None of it reaches the gate.
type outcome struct {
	action  report.Action
	state   extlock.LockState // in place of the gate's, for a candidate that was not installed
	diff    *report.Diff
	patches []report.Patch
	// partsCan holds the capabilities of a plugin's parts, by their paths in it.
	partsCan map[string][]extlock.Capability
	changes  []extlock.Change // in place of those in the evidence
	next     []report.Step    // in place of the usual advice, unless it is nil
}

// raise adds one of the gate's own findings.
func (u *subject) raise(rule, format string, args ...any) {
	u.raiseAt(rule, "", fmt.Sprintf(format, args...))
}

func (u *subject) raiseAt(rule, path, message string) {
	u.ev.Findings = append(u.ev.Findings, verify.NewFinding(rule, path, message))
}

// suggest names the one command to type next.
func (u *subject) suggest(why, verb string, words ...string) {
	u.next = []report.Step{u.scope.step(why, verb, words...)}
}

func (u *subject) fail(err error) {
	if err != nil {
		u.ev.Errors = append(u.ev.Errors, err)
	}
}

// against gives a subject the record that it answers to.
func (u *subject) against(e lockfile.Entry) {
	u.entry = &e
	u.ev.Record = &verify.Record{Fingerprint: e.Fingerprint(), Signers: e.Signers, Capabilities: e.Capabilities, Waived: e.Waived}
	if e.Findings != nil {
		u.ev.Record.Findings = e.Findings.Files
	}
}

// keys are all the names that a lock may know it by.
func (u *subject) keys() []extlock.Key { return append([]extlock.Key{u.Key}, u.Aliases...) }

// locked makes a subject the installed copy of an entry.
func (u *subject) locked(e lockfile.Entry) {
	u.against(e)
	u.ev.Pin, u.reference, u.skill = e.Pin, e.Reference, e.Skill
	u.code, u.servers, u.tools = e.Code, e.Servers, e.Tools
	u.recorded, u.unscanned = *cmp.Or(e.Findings, new(lockfile.Findings)), e.Findings == nil
	if i := slices.IndexFunc(e.Code.Packages, func(p extlock.Package) bool { return p.Top }); i >= 0 || e.Code.Image != "" {
		u.ev.Main = server.Pins(e.Code)[max(i, 0)]
	}
	for _, code := range e.AllCode() {
		u.ev.Runs = append(u.ev.Runs, server.Pins(code)...)
	}
}

// patterns are the paths that may appear in a subject without being checked.
func (u *subject) patterns() config.Patterns {
	if u.decl == nil || !u.scope.cfg.Exceptions {
		return u.Mutable
	}
	return slices.Concat(config.Patterns(u.Mutable), u.decl.Mutable)
}

// withheld reports whether it is declared with an exception that does not count.
func (u *subject) withheld() bool {
	return u.decl != nil && !u.scope.cfg.Exceptions && (u.decl.Editable || len(u.decl.Mutable) > 0 || u.decl.Follow)
}

// edited reports whether a copy on disk holds anything that its record does not.
func (u *subject) edited() bool {
	return len(u.ev.Errors) > 0 || slices.ContainsFunc(u.ev.Changes, verify.IsDrift)
}

func (u *subject) absorb(found scanner.Result) {
	u.ev.Findings = append(u.ev.Findings, found.Findings...)
	u.ev.Capabilities = append(u.ev.Capabilities, found.Capabilities...)
	slices.Sort(u.ev.Capabilities)
	u.ev.Capabilities = slices.Compact(u.ev.Capabilities)
	for _, p := range found.Problems {
		u.fail(p)
	}
}

// hold makes t the bytes that are hashed, scanned and installed.
func (u *subject) hold(t *tree.Tree) (err error) {
	if u.table, err = lockfile.Hash(t, u.scope.cfg.Limits); err == nil {
		u.files, u.ev.Fingerprint = t, u.table.Fingerprint()
	}
	return err
}

// superseded reports whether a copy is just as extlock left it, and it is the
// lock that has moved on, as it does with a git pull.
func (u *subject) superseded() bool {
	return len(u.ev.Errors) == 0 && u.ev.Fingerprint == u.scope.lastInstalled(u.entry.Key)
}

// compareTo holds a candidate against the entry that it has to be the same as.
func (u *subject) compareTo(e lockfile.Entry) {
	u.against(e)
	u.ev.Changes = append(u.ev.Changes, e.Files.Diff(u.table)...)
	for i, c := range u.ev.Changes {
		// From a source, another mode is another release.
		u.ev.Changes[i].Runs = c.Runs || c.Type == extlock.Mode
	}
	if slices.ContainsFunc(u.ev.Changes, verify.IsDrift) && (e.Pin.Source != u.ev.Pin.Source || e.Pin.Path != u.ev.Pin.Path) {
		u.raise(verify.RuleOccupied, "the lock has another %s of this name, from %s", e.Key.Kind, cmp.Or(e.Pin.Source, "no source: it was adopted or edited here"))
		u.suggest("Use another name with --name, or first", "remove", u.selector())
	}
}

// gone leaves a subject with nothing to judge, and the given notes.
func (u *subject) gone(action report.Action, notes ...extlock.Finding) {
	u.ev, u.inCode, u.inTools = verify.Evidence{Question: verify.Content, Findings: notes}, nil, nil
	u.recorded = lockfile.Findings{}
	u.action, u.entry, u.parts, u.state, u.next = action, nil, nil, "", []report.Step{}
}
