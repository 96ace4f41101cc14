package hookcheck

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
)

// use checks the extension behind a name, at the moment of its use. A name that
// no file declares is the host's own, or its account's, and no lock could hold it.
func (c *checker) use(ctx context.Context, use hook.Use) *refusal {
	named := survey.Filter(c.refs(ctx), func(ref *extension.Ref) bool {
		namesPart := func(part host.Item) bool { return use.Names(part, ref.Name) }
		return !ref.Absent && (use.Names(ref.Item, "") || slices.ContainsFunc(ref.PartItems, namesPart))
	})
	// Of several with one name, those count that this host would take.
	named = survey.Prefer(named,
		func(ref *extension.Ref) bool { return slices.Contains(ref.Hosts, c.call.Host) },
		func(ref *extension.Ref) bool { return ref.State != host.Disabled })
	return firstRefusal(named, func(ref *extension.Ref) *refusal {
		_, refused := c.loadable(ctx, *ref)
		return refused
	})
}

// loadable judges what is on disk, and returns it too.
func (c *checker) loadable(ctx context.Context, ref extension.Ref) (*extension.Extension, *refusal) {
	if refused := c.unusable(ref.Scope, ref.Title()); refused != nil {
		return nil, refused
	}
	row := inspectForUse(ctx, ref)
	return row.Extension, verdict(row)
}

// inspectForUse gathers the evidence about an extension, after tidying a locked copy.
func inspectForUse(ctx context.Context, ref extension.Ref) *explain.Row {
	row := explain.NewRow(evidence.ForUse(ctx, ref), decide.Use)
	if ref.Entry != nil && ref.Scope.Trusted { // a stranger's lock gets nothing written
		tidied, err := stage.Tidy(ctx, row.Extension)
		row.Extension = tidied
		row.Fail(err)
	}
	return row
}

// startingState tells a model that is starting what it must not use.
func (c *checker) startingState(ctx context.Context) string {
	c.refs(ctx)
	refs := survey.Filter(c.survey.Lockable(), func(ref *extension.Ref) bool {
		s := ref.Scope
		return c.broken[s] == nil && (s.Lock != nil || s.LockLost() || s.Config.Policy.RequireLock)
	})
	refusals, err := scope.Map(ctx, c.UI, "checking", scope.Cores, refs, func(ref *extension.Ref) *refusal {
		return verdict(inspectForUse(ctx, *ref))
	})
	if err != nil {
		return "the extensions were not checked"
	}
	const most = 10
	refusals = slices.DeleteFunc(refusals, func(r *refusal) bool { return r == nil })
	shown := []*refusal{c.unusable(c.Project, "the project's extensions"), c.unusable(c.User, "the user's extensions")}
	var lines []string
	for _, refused := range append(shown, refusals[:min(len(refusals), most)]...) {
		if refused != nil {
			lines = append(lines, report.Visible(refused.reason)+refused.steps())
		}
	}
	if len(refusals) > most {
		lines = append(lines, fmt.Sprintf("and %d more; see them all: extlock audit", len(refusals)-most))
	}
	switch {
	case len(lines) > 0:
		const opening = "do not use these, and tell the person that you work for; the commands are theirs to run:\n"
		return report.Redacted(opening+strings.Join(lines, "\n"), c.Secrets()...)
	case c.Project.Lock == nil && c.User.Lock == nil:
		return "there is no lock, so the extensions that are here were not checked; new ones are refused"
	}
	return fmt.Sprintf("the extensions match the lock (%d checked)", len(refs))
}
