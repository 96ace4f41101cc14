package command

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/app/review"
	"github.com/extlock/extlock/internal/confine/sandbox"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/permit"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/lockfile"
)

// offerSandboxes proposes grants for each pinned server that a person has not been asked about yet.
func (p *protector) offerSandboxes(ctx context.Context, r *report.Report) error {
	s := p.scope
	servers, err := p.confinable(ctx)
	if err != nil || len(servers) == 0 {
		return err
	}
	if found, err := sandbox.Detect(s.Home); err != nil || found.Level == sandbox.None {
		return nil //nolint:nilerr // a sandbox that this machine cannot enforce is not offered, and extlock sandbox says why
	}
	names, proposed := slices.Sorted(maps.Keys(servers)), map[string]*extlock.Grants{}
	for name, rows := range servers {
		proposed[name] = new(extlock.Grants)
		for _, row := range rows {
			*proposed[name] = proposed[name].With(permit.Proposed(row.Extension))
		}
	}
	chosen, err := review.ChooseSandboxes(p.Person, names, proposed)
	if errors.Is(err, review.ErrAbandoned) {
		return nil
	} else if err != nil {
		return err
	}
	s.Remember(func(m *store.Memory) { m.OfferedSandbox = slices.Concat(m.OfferedSandbox, names) })
	change := stage.New(s)
	for _, name := range chosen {
		if err := stageGrants(change, servers[name], proposed[name]); err != nil {
			return err
		}
		change.Did(report.Confined, extlock.MCP, name)
	}
	if err := change.Commit(r); err != nil {
		return err
	}
	v, err := surveyAgain(ctx, s)
	if err != nil {
		return err
	}
	p.confined, err = inspect(ctx, s, survey.Filter(v.Refs, func(ref *extension.Ref) bool {
		return ref.IsServer() && slices.Contains(chosen, ref.Name)
	}), evidence.Hashing)
	return err
}

// confinable returns the servers that could be given a sandbox, by name. Namesakes share one table in extlock.toml.
func (p *protector) confinable(ctx context.Context) (map[string][]*explain.Row, error) {
	s := p.scope
	v, err := surveyAgain(ctx, s)
	if err != nil || s.Lock.Version() < lockfile.Latest {
		return nil, err
	}
	rows, err := inspect(ctx, s, survey.Filter(v.Refs, func(ref *extension.Ref) bool {
		return ref.IsServer() && ref.Entry != nil && !ref.InAgentProject && !slices.Contains(s.Memory().OfferedSandbox, ref.Name)
	}), evidence.Hashing)
	servers := map[string][]*explain.Row{}
	for _, row := range rows {
		servers[row.Name] = append(servers[row.Name], row)
	}
	maps.DeleteFunc(servers, func(_ string, namesakes []*explain.Row) bool {
		return slices.ContainsFunc(namesakes, func(row *explain.Row) bool {
			return !row.Pinned() || row.Grants() != nil || row.Self().Unconfinable() != "" || !row.Allowed()
		})
	})
	return servers, err
}
