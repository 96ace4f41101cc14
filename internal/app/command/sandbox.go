package command

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/permit"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/syntax/grant"
	"github.com/extlock/extlock/lockfile"
)

// SandboxOptions are the flags of sandbox.
type SandboxOptions struct {
	Add   extlock.Grants // with paths as a person typed them
	Learn bool
	Off   bool
}

// Sandbox records what a server may reach, in extlock.toml and the lock. A name stands for that server in every host.
func Sandbox(ctx context.Context, options scope.Options, name string, opts SandboxOptions) (*report.Report, error) {
	return writing(ctx, options, "sandbox", func(s *scope.Scope) (*report.Report, error) {
		added, err := spellGrants(s, opts.Add)
		if err != nil {
			return nil, err
		}
		rows, err := serversToConfine(ctx, s, name, opts.Off)
		if err != nil || slices.ContainsFunc(rows, func(row *explain.Row) bool { return !row.Allowed() }) {
			return explain.NewReport(s, rows...), err
		}
		if opts.Learn && decide.ApprovedOnlyInSandbox(rows[0].Extension) {
			return nil, scope.Usagef("%s cannot learn, since it is approved only with its grants\n"+
				"To see what it was denied: %s", rows[0].Title(), s.Command("audit"))
		}
		grants := nextGrants(rows, added, opts)
		if !withinApproval(rows, grants) {
			return explain.NewReport(s, rows...), nil
		}
		changed := false
		for _, row := range rows {
			entry := *row.Entry
			entry.Sandbox = grants
			if !entry.Equal(*row.Entry) || row.GrantsDiffer() {
				changed, row.Diff = true, report.Between(*row.Entry, entry)
			}
			noteSandbox(row, grants, opts)
		}
		if !s.DryRun && (changed || opts.Learn) {
			if err := s.UI.Confirm(explain.NewReport(s, rows...), sandboxQuestion(opts)); err != nil {
				return nil, err
			}
		}
		return recordGrants(s, rows, grants, changed, opts.Learn)
	})
}

func sandboxQuestion(opts SandboxOptions) string {
	switch {
	case opts.Off:
		return "Take its sandbox away?"
	case opts.Learn:
		return "Let it reach all but your credentials, until you next run this?"
	}
	return "Confine it to that?"
}

// spellGrants writes paths so that they mean the same on every machine.
func spellGrants(s *scope.Scope, typed extlock.Grants) (extlock.Grants, error) {
	if err := grant.Check(extlock.Grants{Net: typed.Net, Listen: typed.Listen}); err != nil {
		return typed, scope.Usagef("%w", err)
	}
	spell := func(paths []string) (spelled []string) {
		for _, path := range paths {
			switch {
			case path == "~" || strings.HasPrefix(path, "$") || strings.HasPrefix(path, "~") && !strings.HasPrefix(path, "~/"):
				spelled = append(spelled, path)
			default:
				spelled = append(spelled, extension.GrantPath(s, config.Abs(path, s.Cwd, s.Home)))
			}
		}
		return spelled
	}
	typed.Read, typed.Write = spell(typed.Read), spell(typed.Write)
	if err := grant.Check(typed); err != nil {
		return typed, scope.Usagef("%w", err)
	}
	return typed, nil
}

// serversToConfine returns the rows of a server and its namesakes, which share one table in extlock.toml.
func serversToConfine(ctx context.Context, s *scope.Scope, name string, off bool) ([]*explain.Row, error) {
	v, err := survey.Take(s)
	if err != nil {
		return nil, err
	}
	chosen, err := v.Choose(v.Refs, []string{name}, func(ref *extension.Ref) string {
		if !ref.IsServer() {
			return "is no MCP server of its own, and only those can be confined"
		}
		return survey.NotLocked(ref)
	})
	if err != nil {
		return nil, err
	}
	if s.Lock.Version() < lockfile.Latest {
		return nil, scope.Usagef("a lock of version 1 cannot hold grants; first run: %s", s.Command("lock --upgrade"))
	}
	refs := survey.Filter(v.Refs, func(ref *extension.Ref) bool { return ref.IsServer() && ref.Entry != nil && ref.Name == chosen[0].Name })
	found, err := evidence.AllOnDisk(ctx, s.UI, refs, evidence.Hashing)
	rows := explain.NewRows(found, decide.Grant)
	for _, row := range rows {
		if why := row.Self().Unconfinable(); off {
			row.Purpose = decide.Remove
		} else if why != "" {
			return nil, scope.Usagef("%s %s", row.Title(), why)
		} else if row.NeedsPin() && row.Allowed() {
			return nil, scope.Usagef("%s does not start through extlock yet; first run: %s", row.Title(), s.Command("pin", row.Selector()))
		}
	}
	return rows, err
}

// nextGrants returns what is to be recorded, or nil for no sandbox. An edit of extlock.toml is taken as it is.
func nextGrants(rows []*explain.Row, added extlock.Grants, opts SandboxOptions) *extlock.Grants {
	first := rows[0]
	grants := cmp.Or(first.DeclaredGrants(), first.Entry.Sandbox)
	switch {
	case opts.Off:
		return nil
	case len(added.Lines()) > 0:
		return new(cmp.Or(grants, new(extlock.Grants)).With(added))
	case opts.Learn:
		return grants
	case first.GrantsDiffer() && first.DeclaredGrants() != nil:
		return grants
	}
	if grants == nil {
		grants = new(permit.Proposed(first.Extension))
	}
	for _, row := range rows {
		if row.SandboxState().Learning() {
			grants = new(grants.With(permit.Beyond(row.Ref, permit.Learned(row.Ref), *grants)))
		}
	}
	return grants
}

func noteSandbox(row *explain.Row, grants *extlock.Grants, opts SandboxOptions) {
	s := row.Scope
	if opts.Learn {
		row.Note("records what it uses from its next start on, with credential stores closed")
		row.Suggest("Restart the host and use it as usual, then", "sandbox", row.Selector())
	}
	if grants == nil {
		return
	}
	for _, text := range slices.Concat(grants.Read, grants.Write) {
		path := extension.GrantedPath(s, text, s.Cwd)
		if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) && (!s.IsUser() || filepath.IsAbs(text) || text[0] == '~') {
			row.Note("is granted %s, which does not exist here, so it cannot reach that yet", text)
		}
	}
}

func recordGrants(s *scope.Scope, rows []*explain.Row, grants *extlock.Grants, changed, learn bool) (*report.Report, error) {
	change := stage.New(s)
	for _, row := range rows {
		wasLearning := row.SandboxState().Learning()
		switch {
		case learn:
			row.Action = report.Learning
		case grants == nil && (changed || wasLearning):
			row.Action = report.Unconfined
		case changed || wasLearning:
			row.Action = report.Confined
		}
	}
	if !s.DryRun && changed {
		if err := stageGrants(change, rows, grants); err != nil {
			return nil, err
		}
	}
	r, err := commit(s, change, s.NewReport(), rows)
	for _, row := range rows {
		if err == nil && !s.DryRun && row.Action != "" {
			err = row.SandboxState().Reset(learn)
		}
	}
	return r, err
}

// stageGrants records the grants of a server and its namesakes.
func stageGrants(change *stage.Change, rows []*explain.Row, grants *extlock.Grants) error {
	for i, row := range rows {
		entry := *row.Entry
		entry.Sandbox = grants
		change.Record(entry)
		shared := slices.ContainsFunc(rows[:i], func(other *explain.Row) bool {
			if other.Decl == nil || row.Decl == nil {
				return other.Decl == row.Decl
			}
			return other.Decl.SandboxIndex == row.Decl.SandboxIndex
		})
		if !shared {
			if err := change.DeclareGrants(row.Ref, grants); err != nil {
				return err
			}
		}
		row.Extension = row.Against(entry)
	}
	return nil
}
