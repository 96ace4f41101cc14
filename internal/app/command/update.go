package command

import (
	"context"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/app/review"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// UpdateOptions are the flags of update.
type UpdateOptions struct {
	Patch   bool     // show the lines that change
	Signers []string // approved by name, for a change of signer
}

// Update resolves references again. Once the differences are agreed to, it
// records and installs what the gate allows.
func Update(ctx context.Context, options scope.Options, names []string, opts UpdateOptions) (*report.Report, error) {
	return writing(ctx, options, "update", func(s *scope.Scope) (*report.Report, error) {
		v, err := survey.TakeLocked(s)
		if err != nil {
			return nil, err
		}
		chosen, err := v.Choose(v.Refs, names, survey.NotLocked)
		if err != nil {
			return nil, err
		}
		u := &updater{UpdateOptions: opts, scope: s, survey: v}
		if err := u.plan(ctx, chosen); err != nil {
			return nil, err
		}
		return u.finish(ctx)
	})
}

type updater struct {
	UpdateOptions
	scope  *scope.Scope
	survey *survey.Survey

	rows []*explain.Row
	// replacements get other files, and newTrees only other packages.
	replacements []placement
	newTrees     []*explain.Row
	// lists show a host what else the marketplaces of its pinned plugins have now. They approve nothing.
	lists []host.Edit
}

func (u *updater) plan(ctx context.Context, chosen []*extension.Ref) error {
	renewable := survey.Filter(chosen, func(ref *extension.Ref) bool { return !ref.Editable && !ref.OnlyHostInstalls() })
	renewals, err := u.renew(ctx, renewable)
	if err != nil {
		return err
	}
	renewed := map[*extension.Ref]bool{}
	for _, n := range renewals {
		for _, old := range n.copies {
			renewed[old] = true
			if err := u.planReplacement(ctx, n, *old); err != nil {
				return err
			}
		}
	}
	for _, ref := range chosen {
		switch {
		case renewed[ref]:
		case !ref.Absent && len(ref.Entry.AllCode()) > 0:
			u.planNewTree(ctx, *ref)
		default:
			u.rows = append(u.rows, nothingToUpdate(evidence.OnDisk(ctx, *ref, evidence.Hashing)))
		}
	}
	return nil
}

// planReplacement sets a source's new candidate against one locked copy.
func (u *updater) planReplacement(ctx context.Context, n *renewal, old extension.Ref) error {
	entry := *old.Entry
	occupant, err := u.survey.Occupant(entry.Key, n.candidate.Name)
	if err != nil {
		return err
	}
	if table := n.request.Decl; table != nil { // its mutable patterns hold although its source was edited
		old.Decl, occupant.Decl = table, table
	}
	p := place(ctx, n.candidate, entry.Key, occupant)
	p.Extension, p.Purpose, p.ApprovedSigners = evidence.Successor(p.Extension, old), decide.Replace, u.Signers
	if old.Held() {
		p.Purpose |= decide.Hold
	}
	u.rows = append(u.rows, p.Row)
	if p.Table == nil {
		p.SuggestNothing()
		return nil
	}
	if old.Held() && p.Scope.Trusted {
		u.lists = append(u.lists, old.Hold.Refresh(p.Catalog)...)
	}
	next := p.NewEntry()
	if !u.differs(ctx, n.request.Reference, entry, next) {
		p.Extension = evidence.AtLockedPin(p.Extension)
		showOccupant(p.Row, p.occupant)
		return nil
	}
	if u.scope.SecondOpinion {
		p.Extension = evidence.WithOpinion(ctx, p.Extension, review.ApprovedFiles(ctx, p.Extension, occupant))
	}
	noteOldTools(p.Row)
	p.Diff, p.ShownChanges = report.Between(entry, next), append([]extlock.Change{}, entry.Files.Diff(next.Files)...)
	if u.Patch {
		review.ShowUpdate(ctx, p.Row, occupant, next)
	}
	p.refuseToUndoEdits()
	if p.Allowed() {
		p.Action, u.replacements = report.Outdated, append(u.replacements, p)
	}
	return nil
}

// differs reports whether an entry has to be written anew. A later scanner that
// sees more is no reason. Neither is a repository that moved on without touching
// these files, unless the pinned commit has left its history.
func (u *updater) differs(ctx context.Context, reference registry.Reference, old, next lockfile.Entry) bool {
	next.Capabilities, next.Findings = old.Capabilities, old.Findings
	atOldPin := next
	atOldPin.Pin = old.Pin
	movedOn := next.Pin.Type == extlock.SourceGit && next.Pin.Revision != old.Pin.Revision && next.Reference == old.Reference
	if movedOn && atOldPin.Equal(old) {
		return u.scope.Client().Confirm(ctx, reference, old.Pin) != nil
	}
	return !next.Equal(old)
}

func (p placement) refuseToUndoEdits() {
	old := p.occupant
	if p.IsEnabled() && !p.Held() || !old.Edited() || old.Superseded() || slices.Equal(old.Table, p.Table) {
		return
	}
	for _, change := range old.Changes {
		if verify.IsDrift(change) {
			p.RemarkAt(verify.RuleOccupied, change.Path, string(change.Type)+" here, and the update would undo that")
		}
	}
	p.Fail(old.Errors...)
	p.Next = []report.Step{
		p.Scope.Step("Keep the change", "accept", p.Selector()),
		p.Scope.Step("Set it aside, then update", "install --restore", p.Selector()),
	}
}

// planNewTree resolves the packages of an adopted server or plugin again.
func (u *updater) planNewTree(ctx context.Context, ref extension.Ref) {
	row := explain.NewRow(evidence.OnDisk(ctx, ref, evidence.Recording), decide.Load)
	u.rows = append(u.rows, row)
	if row.Edited() {
		return
	}
	row.Extension, row.Purpose, row.ApprovedSigners = evidence.WithNewCode(ctx, row.Extension), decide.Replace, u.Signers
	next := row.NewEntry()
	diff := report.Between(*ref.Entry, next)
	if len(row.Gaps)+len(row.Errors) > 0 || len(diff.Packages.Added)+len(diff.Packages.Removed) == 0 {
		return
	}
	row.Diff = diff
	if u.scope.SecondOpinion {
		row.Note("no second opinion was asked on its new packages")
	}
	if u.Patch {
		review.ShowUpdate(ctx, row, ref, next)
	}
	if row.Allowed() {
		row.Action, u.newTrees = report.Outdated, append(u.newTrees, row)
		noteOldTools(row)
	}
}

func noteOldTools(row *explain.Row) {
	if len(row.Self().Tools) > 0 {
		command := row.Scope.Command("accept --probe", row.Selector())
		row.Note("its recorded tools are the old release's, and any that changed are withheld until: %s", command)
	}
}

// nothingToUpdate returns the row of something that update has no source to ask about.
func nothingToUpdate(ext *extension.Extension) *explain.Row {
	row := skippedRow(ext)
	switch {
	case ext.Editable:
		row.Note("is editable, so it is yours to update")
	case ext.OnlyHostInstalls():
		row.Note("is installed by its host: update it there, and then accept it")
		if ext.Holdable() {
			row.Suggest("Or see each update before it runs", "pin", row.Selector())
		}
	case ext.IsServer() && ext.Fetching():
		row.Note("what it runs is not locked yet, so there is nothing to update")
		row.Suggest("Lock that first", "lock")
	default:
		row.Note("was adopted, so there is no source to update it from")
	}
	return row
}

func (u *updater) finish(ctx context.Context) (*report.Report, error) {
	s := u.scope
	preview := explain.NewReport(s, u.rows...)
	needsConsent := len(u.replacements)+len(u.newTrees) > 0
	if s.DryRun || !needsConsent && len(u.lists) == 0 {
		return preview, nil
	}
	if needsConsent {
		if err := s.UI.Confirm(preview, "Update?"); err != nil {
			return nil, err
		}
	}
	change := stage.New(s)
	if err := change.EditUserFiles(u.lists...); err != nil {
		return nil, err
	}
	for _, p := range u.replacements {
		change.Record(p.NewEntry())
		p.Action = report.Updated
		evidence.Cache(p.Case)
		inPlace := !p.occupant.Absent && len(p.occupant.Errors) == 0 && slices.Equal(p.occupant.Table, p.Table)
		if !p.Held() && (p.IsEnabled() || inPlace) {
			continue
		}
		if err := p.put(ctx, change); err != nil {
			return nil, err
		}
	}
	for _, row := range u.newTrees {
		entry := row.NewEntry()
		entry.Key, row.Action = row.Entry.Key, report.Updated
		change.Record(entry)
	}
	return commit(s, change, s.NewReport(), u.rows)
}
