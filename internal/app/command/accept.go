package command

import (
	"cmp"
	"context"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/app/review"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/start"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/lockfile"
)

// AcceptOptions are the flags of accept.
type AcceptOptions struct {
	Probe bool // record a server's tools anew
	Patch bool // show the lines that changed
}

// Accept takes what is on disk as the new record, once the differences are
// agreed to and the gate allows it.
func Accept(ctx context.Context, options scope.Options, names []string, opts AcceptOptions) (*report.Report, error) {
	return writing(ctx, options, "accept", func(s *scope.Scope) (*report.Report, error) {
		v, err := survey.Take(s)
		if err != nil {
			return nil, err
		}
		refs, err := v.Choose(v.Refs, names, nil)
		if err != nil {
			return nil, err
		}
		for _, ref := range refs { // run compares a server's entry even so
			ref.Editable = ref.Editable && (!ref.IsServer() || ref.Entry == nil)
			ref.OwnCodeEditable = false
		}
		rows, err := inspect(ctx, s, refs, evidence.Recording)
		if err != nil {
			return nil, err
		}
		return accept(ctx, s, rows, opts)
	})
}

func accept(ctx context.Context, s *scope.Scope, rows []*explain.Row, opts AcceptOptions) (*report.Report, error) {
	for _, row := range rows {
		if opts.Patch {
			row.Patches = review.Edits(ctx, row.Extension)
		}
	}
	// A probe runs what has not been approved yet.
	unapproved := survey.Filter(rows, func(row *explain.Row) bool { return row.IsServer() && (row.Entry == nil || row.Edited()) })
	if opts.Probe && len(unapproved) > 0 {
		if err := s.UI.Confirm(explain.NewReport(s, unapproved...), "Start it as it is now, to read its tools?"); err != nil {
			return nil, err
		}
	}
	entries := map[*explain.Row]lockfile.Entry{}
	for _, row := range rows {
		entry, changed := recordAgain(ctx, row, opts.Probe)
		if !changed {
			showUnrecordable(ctx, row)
		} else if row.Allowed() {
			entries[row] = entry
		}
	}
	if len(entries) == 0 {
		return explain.NewReport(s, rows...), nil
	}
	if !s.DryRun {
		if err := s.UI.Confirm(explain.NewReport(s, rows...), "Accept?"); err != nil {
			return nil, err
		}
	}
	change := stage.New(s)
	for row, entry := range entries {
		row.Action = report.Accepted
		if s.DryRun {
			continue
		}
		change.Record(entry)
		evidence.HoldHere(row.Extension, entry)
		evidence.Keep(ctx, row.Extension)
		s.SetInstalled(entry.Key, "")
		if row.Entry == nil {
			row.Extension = row.Against(entry)
		}
	}
	return commit(s, change, s.NewReport(), rows)
}

// recordAgain returns the entry for what is on disk, and whether it is a new one.
func recordAgain(ctx context.Context, row *explain.Row, probe bool) (lockfile.Entry, bool) {
	if len(row.Table) == 0 || row.Editable || row.Generated && row.Entry == nil {
		return lockfile.Entry{}, false
	}
	old := *cmp.Or(row.Entry, &lockfile.Entry{Key: row.Key})
	// What the lock tolerates is no reason to give up a pin.
	edited := !slices.Equal(old.Files, row.Table) && (!old.Sourced() || row.Edited())
	reinstalled := row.IsDefined() && (row.Edited() || !slices.Equal(old.Installed, row.Installed()))
	edited = edited || reinstalled
	switch {
	case !edited:
		row.Extension = evidence.AsUnedited(row.Extension)
	case row.Entry == nil:
		row.Case = decide.For(evidence.AsEdited(ctx, row.Extension), decide.Adopt)
	default:
		row.Case = decide.For(evidence.AsEdited(ctx, row.Extension), decide.Accept)
	}
	if edited {
		row.Extension = evidence.WithSourceKept(ctx, row.Extension)
	}
	if edited && old.Sourced() && row.Pin.IsZero() {
		row.Note("is now known only by its bytes: install cannot fetch it, and update does not ask its source")
	}
	inOldTools := row.InTools
	if probe && row.Allowed() {
		row.Case = start.Probe(ctx, row.Case)
	}
	entry := row.NewEntry()
	if !edited {
		entry = withNewTools(row.Case, inOldTools)
	}
	entry.Key = old.Key
	if entry.Equal(old) && !reinstalled {
		return entry, false
	}
	row.Diff = report.Between(old, entry)
	row.Diff.Version = nil
	return entry, true
}

// withNewTools returns the entry of an unedited server. A finding that was only in its old tools needs no waiver now.
func withNewTools(c decide.Case, inOldTools []extlock.Finding) lockfile.Entry {
	entry := c.FilledEntry()
	entry.Capabilities = c.Entry.Capabilities
	needed := slices.Concat(c.Judge().Waived(), c.WaivedIn(definition.CodeDigest(c.Code())))
	entry.Waived = survey.Filter(entry.Waived, func(f extlock.Finding) bool {
		return !extension.HasRule(inOldTools, f.Rule) || extension.HasRule(needed, f.Rule)
	})
	return entry
}

// showUnrecordable reports what verify sees and accept cannot record: a mode or
// line endings that git's form of the files does not have.
func showUnrecordable(ctx context.Context, row *explain.Row) {
	if row.Entry == nil || row.Editable || len(row.Table) == 0 || len(row.Changes) > 0 {
		return
	}
	asItIs := evidence.OnDisk(ctx, row.Ref, evidence.Hashing)
	if !asItIs.HasChange(extlock.Mode, extlock.LineEndings) {
		return
	}
	row.Extension = evidence.WithOccupant(row.Extension, asItIs)
	row.Note("has nothing to record, since the lock holds git's form of its files")
	if row.Sourced() {
		row.Suggest("Put the locked files back", "install --restore", row.Selector())
	} else if step, ok := explain.GitRestore(row.Extension); ok {
		row.Next = []report.Step{step}
	}
}
