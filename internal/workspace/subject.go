package workspace

import (
	"fmt"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/config"
	"github.com/extlock/extlock/internal/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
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

	ev      verify.Evidence
	files   *tree.Tree // held only where they will be installed
	table   lockfile.Table
	mutable []string // the paths that were left out as mutable
	server  serverFacts
	code    lockfile.Code            // what a server runs
	servers map[string]lockfile.Code // what a plugin's servers run
	tools   []extlock.Tool
	// offered is a server's launch as its source gave it, before any host's spelling.
	offered    *extlock.Definition
	replaces   *subject // what is in its place now, once it is to be written
	unpinnable bool     // its code has no fixed content
	learned    bool     // code or tools were found that its entry lacks
	gaps       []error  // why its code could not be pinned this time
	// remote is set for a plugin that the project enables, and that its host
	// has not fetched on this machine.
	remote bool

	reference, skill, description string

	action  report.Action
	state   extlock.LockState // to show in place of the gate's, for a candidate that was not installed
	diff    *report.Diff
	changes []extlock.Change // to show in place of those in ev
	next    []report.Step    // in place of the usual advice
}

func (u *subject) fail(err error) {
	if err != nil {
		u.ev.Errors = append(u.ev.Errors, err)
	}
}

// raise adds one of the gate's own findings.
func (u *subject) raise(rule, format string, args ...any) {
	u.ev.Findings = append(u.ev.Findings, verify.Finding(rule, "", fmt.Sprintf(format, args...)))
}

// against gives a subject the record that it answers to.
func (u *subject) against(e lockfile.Entry) {
	u.entry = &e
	u.ev.Record = &verify.Record{Fingerprint: e.Fingerprint(), Signers: e.Signers, Capabilities: e.Capabilities, Waived: e.Waived}
}

// keys are all the names that a lock may know it by.
func (u *subject) keys() []extlock.Key { return append([]extlock.Key{u.Key}, u.Aliases...) }

// locked makes a subject the installed copy of an entry.
func (u *subject) locked(e lockfile.Entry) {
	u.against(e)
	u.ev.Pin, u.reference, u.skill = e.Pin, e.Reference, e.Skill
	u.code, u.servers, u.tools = e.Code, e.Servers, e.Tools
	if i := slices.IndexFunc(e.Code.Packages, func(p extlock.Package) bool { return p.Top }); i >= 0 || e.Code.Image != "" {
		u.ev.Main = pinsOf(e.Code)[max(i, 0)]
	}
	for _, code := range e.AllCode() {
		u.ev.Runs = append(u.ev.Runs, pinsOf(code)...)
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
