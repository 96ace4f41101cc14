package explain

import (
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// Note adds a finding about a host or a file of extlock's own, weighed like any other.
func Note(r *report.Report, s *scope.Scope, about string, finding extlock.Finding, next ...report.Step) {
	r.AddNotes(about, decide.Finding(s, finding), next...)
}

// NoteLock is [Note] for a finding of one of the gate's rules about the scope's lock.
func NoteLock(r *report.Report, s *scope.Scope, rule, message string, next ...report.Step) {
	Note(r, s, s.LockPath(), verify.NewFinding(rule, "", message), next...)
}

// NoteLostLock reports a lock that has vanished.
func NoteLostLock(r *report.Report, s *scope.Scope) {
	if s.LockLost() {
		NoteLock(r, s, verify.RuleLockLost, "was here, and is gone",
			s.Step("Restore it, or if it was removed on purpose", "trust --forget"))
	}
}

// NoteOldLock says that a lock lacks what the latest version holds.
func NoteOldLock(r *report.Report, s *scope.Scope) {
	message := "has version 1, which records no findings for a stricter fail_on to judge"
	if s.Lock.Version() == lockfile.Latest {
		var names []string
		for _, entry := range s.Lock.Entries() {
			if entry.Findings == nil {
				names = append(names, entry.Name)
			}
		}
		if names == nil {
			return
		}
		message = "records no findings for " + strings.Join(report.Few(names, 5), ", ")
	}
	NoteLock(r, s, verify.RuleLockUpgrade, message+"; run: "+s.Command("lock --upgrade"))
}

// NoteEmptyProject points from a project that has nothing to the user's own
// extensions, which is where every personal agent keeps them.
func NoteEmptyProject(r *report.Report, s *scope.Scope, v *survey.Survey) {
	if s.IsUser() || len(v.Lockable())+len(v.Declarations) > 0 {
		return
	}
	installed := func(item host.Item) bool {
		return item.Key.Kind != extlock.Instructions && item.Key.Kind != extlock.Settings && !item.Generated
	}
	if slices.ContainsFunc(s.Machine.Inventory(extlock.User).Items, installed) {
		message := "is for this project, which has no extensions; yours are in your own scope"
		NoteLock(r, s, verify.RuleNote, message, s.User.Step("For those", r.Command))
	}
}

// NoteUnheld names what a host loads, or seems to, and this lock cannot hold.
func NoteUnheld(r *report.Report, s *scope.Scope, v *survey.Survey) {
	for _, note := range v.Notes {
		if note.Finding.Rule == host.RuleStrayServers || note.Finding.Rule == host.RuleLoadedAbove {
			Note(r, s, note.Host, note.Finding)
		}
	}
}

// NoteAgentProjects says what a command that writes has left to other locks.
func NoteAgentProjects(r *report.Report, v *survey.Survey) {
	for _, project := range v.AgentProjects {
		NoteLock(r, project, verify.RuleNote, "is the lock of a folder that an agent works in, so that folder is left to it")
	}
}

// NoteUnplaced names the entries whose places cannot be found from here.
func NoteUnplaced(r *report.Report, s *scope.Scope, v *survey.Survey) {
	if v.Unplaced != nil {
		NoteLock(r, s, verify.RuleNote, "also has what was not checked, since it belongs to another project "+
			"or to a host that was not found from here: "+strings.Join(report.Few(v.Unplaced, 5), ", "))
	}
}
