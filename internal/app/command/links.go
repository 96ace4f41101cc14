package command

import (
	"cmp"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/report"
)

// The skills installer keeps one copy of a skill, and links each further host's folder to it.
// A link approves nothing, so the lock only lists it, for install to make again.

// recordLinks brings the links in an entry up to date. Only --prune drops one that is gone, since a fresh clone has none.
func (l *locker) recordLinks(row *explain.Row) {
	if l.Check || row.Entry == nil || row.Absent || row.Edited() {
		return
	}
	links := row.Links()
	if l.Prune {
		missing := row.MissingLinks()
		links = slices.DeleteFunc(links, func(key extlock.Key) bool { return slices.Contains(missing, key) })
	}
	if entry, locked := l.scope.Lock.Get(row.Entry.Key); locked && !slices.Equal(links, entry.Links) {
		entry.Links = links
		l.change.Record(entry)
		row.Action = report.Locked
	}
}

// noteMissingLinks says which hosts do not see a skill that is here.
func noteMissingLinks(row *explain.Row) {
	missing := row.MissingLinks()
	if len(missing) == 0 || row.Absent || !row.Allowed() {
		return
	}
	for _, key := range missing {
		row.Note("its link %s is missing, so a host that loads from there lacks it", row.Scope.Short(row.Scope.PathOf(key)))
	}
	row.Next = []report.Step{
		row.Scope.Step("Make it again", "install", row.Selector()),
		row.Scope.Step("If it was removed on purpose", "lock --prune"),
	}
}

// restoreLinks makes the links that a skill lacks, once the skill itself is in place.
func restoreLinks(row *explain.Row) {
	if row.Absent || !row.Allowed() {
		return
	}
	for _, key := range row.MissingLinks() {
		if err := stage.Link(row.Scope, key, row.Entry.Key); err != nil {
			row.Note("its link %s could not be made: %v", row.Scope.Short(row.Scope.PathOf(key)), err)
		} else {
			row.Action = cmp.Or(row.Action, report.Restored)
		}
	}
}
