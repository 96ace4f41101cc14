package command

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/apm"
	"github.com/extlock/extlock/internal/agent/host"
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
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// UpdateOptions are the flags of update.
type UpdateOptions struct {
	Patch   bool     // show the lines that change
	Signers []string // approved by name, for a change of signer
	// Person, if not nil, decides on one extension at a time.
	Person review.Person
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

	proposals []*proposal
	// lists show a host what else the marketplaces of its pinned plugins have now. They approve nothing.
	lists []host.Edit
}

// A proposal is what update would do with the copies of one extension.
type proposal struct {
	rows []*explain.Row
	// replacements get other files, and newTrees only other packages. The gate may still refuse them.
	replacements []placement
	newTrees     []*explain.Row
	// Its matter has no rows if there is nothing to decide.
	review.Matter
}

func (u *updater) plan(ctx context.Context, chosen []*extension.Ref) error {
	renewable := survey.Filter(chosen, func(ref *extension.Ref) bool {
		return !ref.Editable && !ref.OnlyHostInstalls() && !pinnedByAPM(*ref)
	})
	renewals, err := u.renew(ctx, renewable)
	if err != nil {
		return err
	}
	for _, n := range renewals {
		p, err := u.proposeRelease(ctx, n)
		if err != nil {
			return err
		}
		u.proposals = append(u.proposals, p)
		chosen = survey.Filter(chosen, func(ref *extension.Ref) bool { return !slices.Contains(n.copies, ref) })
	}
	rest, err := scope.Map(ctx, u.scope.UI, "resolving", 2*scope.Cores, chosen, func(ref *extension.Ref) *proposal {
		if !ref.Absent && len(ref.Entry.AllCode()) > 0 {
			return u.proposeTree(ctx, *ref)
		}
		row := nothingToUpdate(evidence.OnDisk(ctx, *ref, evidence.Hashing))
		row.Shown = u.Person != nil && ref.Key.Kind == extlock.Hook && row.LockState == extlock.Locked // nobody expects an update of one
		return &proposal{rows: []*explain.Row{row}}
	})
	u.proposals = append(u.proposals, rest...)
	return err
}

// proposeRelease sets a source's new candidate against each locked copy.
func (u *updater) proposeRelease(ctx context.Context, n *renewal) (*proposal, error) {
	p := new(proposal)
	for _, old := range n.copies {
		if err := u.planReplacement(ctx, p, n, *old); err != nil {
			return nil, err
		}
	}
	if n.candidate.Fetching() || n.candidate.Offer != nil { // its packages are not resolved while it is blocked
		p.Again = func() {
			n.candidate = evidence.OneFromSource(ctx, u.scope, n.request)
			if next, err := u.proposeRelease(ctx, n); err == nil && next.Rows != nil {
				p.rows, p.replacements, p.Rows, p.Patches = next.rows, next.replacements, next.Rows, next.Patches
			} else {
				wentBack := errors.New("its source has gone back to the locked release")
				p.Rows[0].Fail(cmp.Or(err, errors.Join(n.candidate.Errors...), wentBack))
			}
		}
	}
	return p, nil
}

// offer puts a row up for a decision.
func (u *updater) offer(ctx context.Context, p *proposal, row *explain.Row, installed extension.Ref, next lockfile.Entry) {
	review.DateFindings(ctx, row)
	if u.Patch {
		review.ShowUpdate(ctx, row, installed, next)
	}
	p.Rows, p.What = append(p.Rows, row), "has an update"
	p.Patches = func() []report.Patch {
		shown := *row
		review.ShowUpdate(ctx, &shown, installed, next)
		return shown.Patches
	}
	if row.Allowed() {
		row.Action = report.Outdated
	}
}

func (u *updater) planReplacement(ctx context.Context, all *proposal, n *renewal, old extension.Ref) error {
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
	all.rows = append(all.rows, p.Row)
	if p.Table == nil {
		p.SuggestNothing()
		return nil
	}
	if old.Held() && p.Scope.Trusted {
		u.lists = append(u.lists, old.Hold.Refresh(p.Catalog)...)
	}
	p.Extension = evidence.AsInstalled(p.Extension)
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
	p.refuseToUndoEdits()
	all.replacements = append(all.replacements, p)
	u.offer(ctx, all, p.Row, occupant, next)
	return nil
}

// differs reports whether an entry has to be written anew. A later scanner that
// sees more is no reason. Neither is a repository that moved on without touching
// these files, unless the pinned commit has left its history.
func (u *updater) differs(ctx context.Context, reference registry.Reference, old, next lockfile.Entry) bool {
	next.Capabilities, next.Findings, next.Links = old.Capabilities, old.Findings, old.Links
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

// proposeTree resolves the packages of an adopted server or plugin again.
func (u *updater) proposeTree(ctx context.Context, ref extension.Ref) *proposal {
	row := explain.NewRow(evidence.OnDisk(ctx, ref, evidence.Recording), decide.Load)
	p := &proposal{rows: []*explain.Row{row}}
	if row.Edited() {
		return p
	}
	row.Extension, row.Purpose, row.ApprovedSigners = evidence.WithNewCode(ctx, row.Extension), decide.Replace, u.Signers
	next := row.NewEntry()
	diff := report.Between(*ref.Entry, next)
	if len(row.Gaps)+len(row.Errors) > 0 || len(diff.Packages.Added)+len(diff.Packages.Removed) == 0 {
		return p
	}
	row.Diff, p.newTrees = diff, p.rows
	if u.scope.SecondOpinion {
		row.Note("no second opinion was asked on its new packages")
	}
	if u.offer(ctx, p, row, ref, next); row.Allowed() {
		noteOldTools(row)
	}
	return p
}

func noteOldTools(row *explain.Row) {
	if len(row.Self().Tools) > 0 {
		command := row.Scope.Command("accept --probe", row.Selector())
		row.Note("its recorded tools are the old release's, and any that changed are withheld until: %s", command)
	}
}

// pinnedByAPM reports whether the next "apm install" would take an update back.
func pinnedByAPM(ref extension.Ref) bool { return ref.Claim != nil && ref.Claim.Installer == apm.Name }

// nothingToUpdate returns the row of something that update has no source to ask about.
func nothingToUpdate(ext *extension.Extension) *explain.Row {
	row := skippedRow(ext)
	switch {
	case ext.Editable:
		row.Note("is editable, so it is yours to update")
	case pinnedByAPM(ext.Ref):
		row.Note("%s pins it: run apm update, and then: %s", apm.LockFile, ext.Scope.Command("accept"))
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

func (u *updater) rows() (rows []*explain.Row) {
	for _, p := range u.proposals {
		rows = append(rows, p.rows...)
	}
	return rows
}

// choose returns the proposals that are agreed to: one by one, or else all that the gate allows.
func (u *updater) choose() ([]*proposal, error) {
	if u.Person != nil {
		var matters []*review.Matter
		for _, p := range survey.Filter(u.proposals, func(p *proposal) bool { return p.Rows != nil }) {
			matters = append(matters, &p.Matter)
		}
		err := review.Walk(u.scope, u.Person, matters)
		return survey.Filter(u.proposals, func(p *proposal) bool { return p.Answer == review.Accept }), err
	}
	allowed := survey.Filter(u.proposals, func(p *proposal) bool { return slices.ContainsFunc(p.Rows, (*explain.Row).Allowed) })
	if len(allowed) == 0 || u.scope.DryRun {
		return nil, nil
	}
	if !slices.ContainsFunc(allowed, func(p *proposal) bool { return !p.Vouched() }) {
		return allowed, nil
	}
	return allowed, u.scope.UI.Confirm(explain.NewReport(u.scope, u.rows()...), "Update?")
}

func (u *updater) finish(ctx context.Context) (*report.Report, error) {
	s := u.scope
	agreed, err := u.choose()
	if err != nil {
		return nil, err
	}
	if s.DryRun || len(agreed)+len(u.lists) == 0 {
		return explain.NewReport(s, u.rows()...), nil
	}
	change := stage.New(s)
	if err := change.EditUserFiles(u.lists...); err != nil {
		return nil, err
	}
	var matters []*review.Matter
	for _, p := range agreed {
		if err := p.stage(ctx, change); err != nil {
			return nil, err
		}
		matters = append(matters, &p.Matter)
	}
	if err := stageWaivers(change, matters); err != nil {
		return nil, err
	}
	u.prepareTrees(ctx)
	r, rows := s.NewReport(), u.rows()
	if err := write(change, r, rows); err != nil {
		return nil, err
	}
	installPackages(ctx, rows)
	return explain.Report(s, r, rows...), nil
}

// prepareTrees builds the new tree of each pinned server, since a host gives a start little time.
func (u *updater) prepareTrees(ctx context.Context) {
	pinned := survey.Filter(u.rows(), func(row *explain.Row) bool {
		return row.Action == report.Updated && row.Pinned() && len(row.Self().Code.Packages) > 0
	})
	_ = scope.Each(ctx, u.scope.UI, "installing", scope.Cores, pinned, func(row *explain.Row) { // the first start builds what is left
		if err := start.Prepare(ctx, row.Extension); err != nil {
			row.Note("its new packages are not installed yet: %v", err)
			row.Suggest("Try again", "install", row.Selector())
		}
	})
}

func (p *proposal) stage(ctx context.Context, change *stage.Change) error {
	for _, next := range survey.Filter(p.replacements, placement.Allowed) {
		change.Record(next.NewEntry())
		next.Action = report.Updated
		evidence.Cache(next.Case)
		inPlace := !next.occupant.Absent && len(next.occupant.Errors) == 0 && slices.Equal(next.occupant.Table, next.Table)
		if !next.Held() && (next.IsEnabled() || inPlace) {
			continue
		}
		if err := next.put(ctx, change); err != nil {
			return err
		}
	}
	for _, row := range p.newTrees {
		entry := row.NewEntry()
		entry.Key, row.Action = row.Entry.Key, report.Updated
		change.Record(entry)
	}
	return nil
}
