package command

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/app/review"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/source/catalog"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// ApproveOptions are the flags of catalog approve.
type ApproveOptions struct {
	Decision
	Want   evidence.Want // what is wanted of each reference
	Digest string        // the fingerprint that was asked for
	Waive  []string      // rules
	// Grants, if there are any or Sandbox is set, are the sandbox that a server is approved in, in place of its own.
	Grants  extlock.Grants
	Sandbox bool
	Edited  bool // take the copy on disk, although it differs from its entry
}

// CatalogApprove records approvals in a catalogue's folder: all that were asked for,
// or none. Each word is one of the scope's extensions, or a reference.
func CatalogApprove(ctx context.Context, options scope.Options, words []string, opts ApproveOptions) (*report.Report, error) {
	mode := scope.Mode{Command: "catalog approve", Reviewing: opts.In}
	return reading(ctx, options, mode, func(s *scope.Scope) (*report.Report, error) {
		folder, err := opts.folder(s, false)
		if err != nil {
			return nil, err
		}
		v, err := survey.Take(s)
		if err != nil {
			return nil, err
		}
		a := &approver{ApproveOptions: opts, scope: s, survey: v, folder: folder, by: opts.author(ctx, s)}
		if a.Grants, err = spellGrants(s, opts.Grants); err != nil {
			return nil, err
		}
		for _, word := range words {
			rows, err := a.examine(ctx, word)
			for i := 0; i < len(rows) && err == nil; i++ {
				err = a.plan(ctx, rows[i])
			}
			if err != nil {
				return nil, err
			}
		}
		return a.finish()
	})
}

type approver struct {
	ApproveOptions
	scope  *scope.Scope
	survey *survey.Survey
	folder catalog.Folder
	by     string

	rows    []*explain.Row
	planned []plannedApproval
	covered []string // the fingerprints so far, each with its tree
	waived  []string // the rules of Waive that something has
}

type plannedApproval struct {
	catalog.Approval
	row *explain.Row
}

// examine returns a row for each extension that a word means.
func (a *approver) examine(ctx context.Context, word string) (rows []*explain.Row, err error) {
	refs, err := a.survey.Choose(a.survey.Refs, []string{word}, func(ref *extension.Ref) string {
		if ref.Key.Kind == extlock.Instructions {
			return "needs no approval"
		}
		return ""
	})
	if _, notReference := registry.Parse(word); err != nil && notReference == nil {
		return a.examineReference(ctx, word)
	}
	if err == nil && (!a.Want.IsZero() || len(a.Want.Skills) > 0) {
		return nil, scope.Usagef("%s is installed here, and is approved as it is; --skill, --env and arguments go with a reference", word)
	}
	for _, ref := range refs {
		rows = append(rows, a.examineOwn(ctx, *ref))
	}
	return rows, err
}

func (a *approver) examineReference(ctx context.Context, reference string) (rows []*explain.Row, err error) {
	want := a.Want
	want.Reference = reference
	request, err := want.Request(a.scope)
	if err != nil {
		return nil, err
	}
	request.Adding, request.Form = true, evidence.Standalone
	candidates, err := evidence.FromSource(ctx, a.scope, request)
	for _, candidate := range candidates {
		rows = append(rows, explain.NewRow(evidence.ForReview(candidate), decide.Install))
	}
	return rows, err
}

// examineOwn takes no entry on its author's word, since a lock under review may come from anyone.
func (a *approver) examineOwn(ctx context.Context, ref extension.Ref) *explain.Row {
	ref.Editable, ref.OwnCodeEditable = false, false
	onDisk := evidence.OnDisk(ctx, ref, evidence.Recording)
	switch {
	case ref.Entry == nil:
		return explain.NewRow(evidence.AsEdited(ctx, onDisk), decide.Adopt)
	case onDisk.Edited() && a.Edited:
		return explain.NewRow(evidence.AsEdited(ctx, onDisk), decide.Accept)
	case onDisk.Edited():
		row := explain.NewRow(onDisk, decide.Load)
		row.Suggest("To approve it as it is now", "catalog approve", row.Selector(), "--edited", "--in", a.In)
		return row
	case a.scope.Offline:
		row := explain.NewRow(onDisk, decide.Load)
		row.Note("its entry was not compared with its source, since extlock is offline")
		return row
	}
	return explain.NewRow(evidence.Rederived(ctx, ref), decide.Install)
}

func (a *approver) plan(ctx context.Context, row *explain.Row) error {
	a.waive(row)
	if row.Entry == nil && row.Allowed() { // nothing was resolved for it while it was blocked
		row.Extension = evidence.WithCode(ctx, row.Extension)
		a.waive(row)
	}
	entry := row.NewEntry()
	if row.Entry != nil && !row.Purpose.Has(decide.Accept) {
		entry = *row.Entry
	}
	if a.Sandbox || len(a.Grants.Lines()) > 0 {
		entry.Sandbox = &a.Grants
		switch {
		case row.Table == nil && row.Entry == nil: // its row says why it could not be had
		case !row.IsServer():
			return scope.Usagef("%s is no MCP server of its own, and only those can be confined", row.Title())
		case row.Self().Unconfinable() != "":
			return scope.Usagef("%s %s", row.Title(), row.Self().Unconfinable())
		}
	}
	approval := catalog.NewApproval(entry)
	approval.Spellings = evidence.Spellings(row.Extension)
	if slices.Contains(a.covered, approval.Digest+approval.Tree) && row.Allowed() {
		return nil // another host's copy
	}
	for _, fingerprint := range approval.Fingerprints() {
		a.covered = append(a.covered, fingerprint+approval.Tree)
	}
	a.rows = append(a.rows, row)
	if a.Digest != "" && row.Fingerprint != "" && !slices.Contains(approval.Fingerprints(), a.Digest) {
		row.Fail(&extlock.Refusal{Rule: extlock.RuleIntegrity, Reason: "is not what was asked for, which has the fingerprint " + a.Digest})
	}
	if row.Allowed() && slices.ContainsFunc(row.Servers, floats) {
		row.Fail(errors.New("the packages that it runs are not locked, so an approval would not cover them"))
	}
	if !row.Allowed() {
		return nil
	}
	approval.By, approval.Time, approval.Note = a.by, wholeSeconds(a.scope.Now), a.Note
	approval.Waivers = waiversOf(row, approval.Digest)
	if entry.Sandbox != nil {
		row.Note("may run only in a sandbox, with at most: %s", report.GrantsText(entry.Sandbox))
	}
	return a.compare(ctx, row, approval, entry)
}

func floats(server extension.Server) bool {
	launch, fetches := server.Launch()
	return fetches && server.Code.IsZero() && !server.Unpinnable && !launch.FromAddress()
}

// compare plans an approval that the folder lacks, and shows how it differs from those that are there.
func (a *approver) compare(ctx context.Context, row *explain.Row, approval catalog.Approval, entry lockfile.Entry) error {
	earlier, err := a.folder.Releases(entry)
	if err != nil {
		return scope.Usage(err)
	}
	same := slices.IndexFunc(earlier, approval.Replaces)
	switch {
	case same >= 0 && earlier[same].Covers(approval):
		row.Note("is approved already, in %s", earlier[same].File)
		return nil
	case same >= 0:
		approval.File, row.Diff = earlier[same].File, report.Between(*earlier[same].Entry, entry)
		row.Note("takes the place of the approval in %s", approval.File)
	case row.Purpose.Has(decide.Accept): // what is new in an edit is its difference from the lock
		row.Diff, row.Patches = report.Between(*row.Entry, entry), review.Edits(ctx, row.Extension)
	default:
		review.ShowSinceApproved(ctx, row, entry, earlier)
	}
	a.planned = append(a.planned, plannedApproval{approval, row})
	return nil
}

// waive has the gate take the rules of --waive as waived in a row.
func (a *approver) waive(row *explain.Row) {
	policy := &a.scope.Config.Policy
	for _, finding := range row.Judge().Findings {
		if slices.Contains(a.Waive, finding.Rule) {
			waiver := verify.Waiver{Rule: finding.Rule, Digest: cmp.Or(finding.Digest, row.Fingerprint), Reason: a.Note}
			policy.Waivers, a.waived = slices.Insert(policy.Waivers, 0, waiver), append(a.waived, finding.Rule)
		}
	}
}

// waiversOf returns the waivers that a row needs.
func waiversOf(row *explain.Row, fingerprint string) (waivers []catalog.Waiver) {
	findings := row.Judge().Findings
	for _, w := range row.Scope.Config.Policy.Waivers {
		needed := slices.ContainsFunc(findings, func(j verify.Judgement) bool {
			return j.Waiver == w.Reason && j.Rule == w.Rule && cmp.Or(j.Digest, fingerprint) == w.Digest
		})
		if kept := catalog.WaiverOf(w, fingerprint); needed && !slices.Contains(waivers, kept) {
			waivers = append(waivers, kept)
		}
	}
	return waivers
}

// report offers --waive where other commands offer a table for extlock.toml.
func (a *approver) report() *report.Report {
	r := explain.NewReport(a.scope, a.rows...)
	for i, line := range r.Extensions {
		line.NoWaivers = false
		var rules []string
		for _, waiver := range report.Waivable(line) {
			rules = append(rules, waiver.Rule)
		}
		r.Extensions[i].NoWaivers = true
		if rules != nil {
			slices.Sort(rules)
			flags := "--waive " + strings.Join(slices.Compact(rules), ",") + " --note 'why this is acceptable'"
			r.Extensions[i].Next = []report.Step{{Why: "If you have read it and approve it anyway, add", Command: flags}}
		}
	}
	return r
}

func (a *approver) finish() (*report.Report, error) {
	s := a.scope
	if preview := a.report(); !preview.Verdict.Allowed() {
		return preview, nil
	}
	for _, rule := range a.Waive {
		if !slices.Contains(a.waived, rule) {
			return nil, scope.Usagef("--waive names %q, and there is no such finding", rule)
		}
	}
	if len(a.planned) > 0 && !s.DryRun {
		if err := s.UI.Confirm(a.report(), "Approve?"); err != nil {
			return nil, err
		}
	}
	var files []string
	for _, p := range a.planned {
		p.row.Action = report.Approved
		if s.DryRun {
			continue
		}
		file, err := a.folder.Approve(p.Approval)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
		evidence.Cache(p.row.Case) // for the comparison with its next release
	}
	r := a.report()
	a.noteUnpublished(r, s, files)
	return r, nil
}
