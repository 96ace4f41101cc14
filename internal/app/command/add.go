package command

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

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
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// AddOptions are the flags of add.
type AddOptions struct {
	Hosts    []string
	SignedBy SignedBy
	// Person, if not nil, may waive what blocks it.
	Person review.Person
}

// Add checks a reference, and then declares, locks and installs it: all of what
// was asked for, or none.
func Add(ctx context.Context, options scope.Options, want evidence.Want, opts AddOptions) (*report.Report, error) {
	return writing(ctx, options, "add", func(s *scope.Scope) (*report.Report, error) {
		if err := opts.SignedBy.demand(s); err != nil {
			return nil, err
		}
		request, err := want.Request(s)
		if err != nil {
			return nil, err
		}
		if err := s.CheckHosts(opts.Hosts...); err != nil {
			return nil, err
		}
		v, err := survey.Take(s)
		if err != nil {
			return nil, err
		}
		request.Adding, request.PreferApproved, request.Form = true, true, evidence.Standalone
		if len(request.Skills) > 0 { // without any, a source that has grown lists what it holds
			request.Locked = v.SourcedEntries()
		}
		var waived []*review.Matter
		for { // a server's packages are resolved only once nothing blocks the server, and may then need a waiver too
			a := &adder{AddOptions: opts, scope: s, survey: v, change: stage.New(s), request: request, waived: waived}
			if err := a.planAll(ctx); err != nil {
				return nil, err
			}
			blocked := blockedCandidates(a.rows)
			if opts.Person == nil || blocked == nil {
				return a.finish(ctx)
			}
			if err := review.Walk(s, opts.Person, blocked); err != nil {
				return nil, err
			}
			if slices.ContainsFunc(blocked, func(m *review.Matter) bool { return m.Waivers == nil }) {
				return explain.NewReport(s, a.rows...), nil
			}
			waived = append(waived, blocked...)
		}
	})
}

type adder struct {
	AddOptions
	scope   *scope.Scope
	survey  *survey.Survey
	change  *stage.Change
	request evidence.Request
	waived  []*review.Matter

	planned []placement
	// grants are the sandboxes of the servers that get a new table, as they were approved, by name.
	grants map[string]*extlock.Grants
	rows   []*explain.Row
}

func (a *adder) planAll(ctx context.Context) error {
	a.grants = map[string]*extlock.Grants{}
	candidates, err := evidence.FromSource(ctx, a.scope, a.request)
	for i := 0; err == nil && i < len(candidates); i++ {
		err = a.plan(ctx, evidence.WithOpinion(ctx, candidates[i], nil))
	}
	return err
}

// plan finds a candidate's places, and drafts its table in extlock.toml.
func (a *adder) plan(ctx context.Context, candidate *extension.Extension) error {
	if candidate.Tree == nil {
		a.rows = append(a.rows, explain.NewRow(candidate, decide.Install))
		return nil
	}
	table := a.tableFor(candidate)
	hosts, guessed := a.hostsFor(candidate, table)
	placements, err := a.places(ctx, candidate, hosts)
	if err != nil {
		return err
	}
	if guessed {
		noteUnloaded(a.scope, placements)
	}
	if err := a.declare(candidate, table, hosts, placements); err != nil {
		return err
	}
	for _, p := range placements {
		switch {
		case slices.Contains(a.request.Skills, "*") && p.lockedFromSameSource():
			a.rows = append(a.rows, p.leftLocked())
		case slices.ContainsFunc(a.planned, func(other placement) bool { return other.Key == p.Key }):
			return scope.Usagef("two of these would be installed as %s; add one of them alone, with --name", p.Path)
		default:
			a.planned, a.rows = append(a.planned, p), append(a.rows, p.Row)
		}
	}
	return nil
}

// tableFor returns the table that asks for a candidate already, or nil.
func (a *adder) tableFor(candidate *extension.Extension) *scope.Declaration {
	entry := lockfile.Entry{Key: candidate.Key, Name: candidate.Name, Reference: candidate.Reference, Skill: candidate.Skill}
	for _, d := range a.survey.Declarations {
		if d.AsksFor(entry) {
			return &d
		}
	}
	return nil
}

// hostsFor returns the hosts that were named or declared, or else those in use here that can take the candidate.
func (a *adder) hostsFor(candidate *extension.Extension, table *scope.Declaration) (hosts []string, guessed bool) {
	s := a.scope
	if len(a.Hosts) > 0 {
		return a.Hosts, false
	}
	if table != nil && len(table.Hosts) > 0 {
		return table.Hosts, false
	}
	hosts = survey.Filter(s.Machine.Detected(s.Kind), func(id string) bool {
		_, err := s.Machine.Target(id, candidate.Key.Kind, s.Kind, candidate.Name)
		return err == nil || errors.Is(err, host.ErrSettings) // settings that cannot be read then stop the command
	})
	if len(hosts) == 0 {
		return scope.DefaultHosts(candidate.Key.Kind), true
	}
	return hosts, true
}

func (a *adder) places(ctx context.Context, candidate *extension.Extension, hosts []string) (placements []placement, err error) {
	keys, err := a.scope.Targets(hosts, candidate.Key.Kind, candidate.Name)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if project := survey.AgentProjectOf(a.scope, key); project != nil {
			return nil, scope.Usagef("that agent works in %s, which has a lock of its own\nAdd it there: %s",
				project.Dir, project.Command("add", candidate.Reference, "--host", strings.Join(hosts, ",")))
		}
		occupant, err := a.survey.Occupant(key, candidate.Name)
		if err != nil {
			return nil, err
		}
		p := place(ctx, candidate, key, occupant)
		if occupant.Entry != nil {
			p.compareWithEntry()
		} else if !occupant.Absent && (p.occupant.Edited() || occupant.Editable) {
			p.Remark(verify.RuleOccupied, "something else is there already, and it is not in the lock")
			p.Suggest("Use another name with --name, or first", "remove", occupant.Key.String())
		}
		placements = append(placements, p)
	}
	return placements, nil
}

// compareWithEntry holds a candidate against the entry that its place has
// already. Only update and accept may change that entry's fingerprint.
func (p placement) compareWithEntry() {
	entry := *p.occupant.Entry
	p.Extension = evidence.Compared(p.Extension, entry)
	switch {
	case p.Namesake != nil || extension.HasRule(p.Remarks, verify.RuleOccupied):
		p.Extension = evidence.Uncompared(p.Extension)
	case slices.ContainsFunc(p.Changes, verify.IsDrift):
	case p.occupant.Edited():
		p.Extension, p.Purpose = evidence.WithOccupant(p.Extension, p.occupant), decide.Load
	case entry.Reference != "" && !p.sameRequest():
		p.Remark(verify.RuleOccupied, "is locked already, from %s", entry.Reference)
		p.Suggest("Change its source in extlock.toml, then", "update", p.Selector())
	}
}

func (p placement) sameRequest() bool {
	return p.occupant.Entry.Reference == p.Reference && p.occupant.Entry.Skill == p.Skill
}

// lockedFromSameSource reports whether a candidate's place is declared and
// locked from the candidate's source already. A missing copy that the candidate
// can put back exactly does not count.
func (p placement) lockedFromSameSource() bool {
	old := p.occupant
	if !old.Sourced() || old.Decl == nil || old.Entry.Pin.Source != p.Pin.Source {
		return false
	}
	return !old.Absent || !p.sameRequest() || !slices.Equal(old.Entry.Files, p.Table)
}

// leftLocked returns the row of an entry that "*" leaves as it is.
func (p placement) leftLocked() *explain.Row {
	row := skippedRow(p.occupant)
	if slices.Equal(row.Entry.Files, p.Table) {
		row.Note("is locked already")
		return row
	}
	row.Note("is locked already, and its source has other files now")
	row.Suggest("See the change, and approve it", "update", row.Selector())
	return row
}

// noteUnloaded says when places that nobody chose are none that a host in use loads from.
func noteUnloaded(s *scope.Scope, placements []placement) {
	if slices.ContainsFunc(placements, func(p placement) bool { return slices.ContainsFunc(p.Hosts, s.InUse) }) {
		return
	}
	for _, p := range placements {
		for _, id := range s.HostsInUse {
			if _, err := s.Machine.Target(id, p.Key.Kind, s.Kind, p.Name); err != nil {
				p.Note("%s, which is in use here, will not load it: %v", id, err)
			}
		}
	}
}

// declare adds a table for a candidate, or adds hosts to the table that it has.
func (a *adder) declare(candidate *extension.Extension, table *scope.Declaration, hosts []string, placements []placement) error {
	setup := a.request.Setup
	if table == nil {
		if !slices.ContainsFunc(placements, func(p placement) bool { return !p.lockedFromSameSource() }) {
			return nil // it has a table already, which spells its source another way
		}
		if a.scope.Lock.Version() == lockfile.Latest {
			a.grants[candidate.Name] = placements[0].ApprovedGrants()
		}
		return a.change.Declare(config.Declaration{
			Source: candidate.Reference, Skill: candidate.Skill, Name: candidate.Name, Kind: candidate.Key.Kind,
			Hosts: hosts, Args: setup.Args, Env: setup.Env, Sandbox: a.grants[candidate.Name],
		})
	}
	if !slices.Equal(table.Args, setup.Args) || !slices.Equal(table.Env, setup.Env) {
		return scope.Usagef("%s is in extlock.toml already, with other args or env\n"+
			"Give the same ones, add a second server with --name, or change them there and run: %s",
			candidate.Name, a.scope.Command("update", candidate.Name))
	}
	if len(table.Hosts) == 0 {
		return nil // its places are those that the lock has
	}
	all := slices.Clone(table.Hosts)
	for _, id := range hosts {
		if !slices.Contains(all, id) {
			all = append(all, id)
		}
	}
	return a.change.SetHosts(*table, all)
}

func (a *adder) finish(ctx context.Context) (*report.Report, error) {
	s := a.scope
	preview := explain.NewReport(s, a.rows...)
	if !preview.Verdict.Allowed() || len(a.planned) == 0 {
		return preview, nil
	}
	if err := a.keepSigner(); err != nil {
		return nil, err
	}
	if s.DryRun {
		return a.dryRun()
	}
	if slices.ContainsFunc(a.planned, func(p placement) bool { return !p.Vouched() }) {
		if err := s.UI.Confirm(preview, "Add it?"); err != nil {
			return nil, err
		}
	}
	for _, p := range a.planned {
		entry := p.NewEntry()
		entry.Sandbox = cmp.Or(entry.Sandbox, a.grants[p.Name])
		if p.occupant.Sourced() {
			signers := entry.Signers
			entry = *p.occupant.Entry
			if a.SignedBy != (SignedBy{}) { // it may have been added before anyone had the key
				entry.Signers = signers
			}
		}
		a.change.Record(entry)
		p.Extension, p.Action = evidence.Uncompared(p.Extension).Against(entry), report.Added
		if p.occupant.Absent {
			if err := p.put(ctx, a.change); err != nil {
				return nil, err
			}
		}
		evidence.Cache(p.Case)
		if !p.occupant.Self().Pinned {
			suggestPin(p.Row)
		}
	}
	if err := stageWaivers(a.change, a.waived); err != nil {
		return nil, err
	}
	return commitApproved(ctx, s, a.change, s.NewReport(), a.rows)
}

// dryRun fails as the real command would for a settings file that cannot be written.
func (a *adder) dryRun() (*report.Report, error) {
	for _, p := range a.planned {
		if p.IsServer() && p.occupant.Absent {
			if _, err := stage.FilePlace(a.scope, p.Path); err != nil {
				return nil, err
			}
		}
		p.Action = report.Added
	}
	return explain.NewReport(a.scope, a.rows...), nil
}
