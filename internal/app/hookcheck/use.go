package hookcheck

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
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
	"github.com/extlock/extlock/internal/state/config"
)

// uses checks each name that the call uses, and whatever the host loads along with it.
func (c *checker) uses(ctx context.Context) *refusal {
	if len(c.call.Uses) == 0 {
		return nil
	}
	projects := c.sessionProjects()
	queue := slices.Clone(c.call.Uses)
	for i := 0; i < len(queue); i++ {
		for _, project := range projects {
			for _, ref := range project.named(ctx, queue[i]) {
				if _, refused := project.loadable(ctx, *ref); refused != nil {
					return refused
				}
				queue = withBrought(queue, namedItems(queue[i], ref))
			}
		}
	}
	return nil
}

// withBrought adds to a queue what some items bring along, unless it is there already.
func withBrought(queue []hook.Use, items []host.Item) []hook.Use {
	for _, item := range items {
		for _, use := range hook.Brings(item) {
			if !slices.Contains(queue, use) {
				queue = append(queue, use)
			}
		}
	}
	return queue
}

// sessionProjects returns a checker for each project that the session may have extensions from:
// those that it started in, those around them in the same repository, and the one that it works in now.
func (c *checker) sessionProjects() (projects []*checker) {
	add := func(dir string) {
		other := c.in(dir)
		if !slices.ContainsFunc(projects, func(p *checker) bool { return p.Project.Dir == other.Project.Dir }) {
			projects = append(projects, other)
		}
	}
	roots := c.call.Roots
	if len(roots) == 0 {
		roots = []string{c.call.Cwd}
	}
	for _, root := range roots {
		add(root)
		for _, dir := range c.aboveInRepository(root) {
			if config.HoldsScope(dir) {
				add(dir)
			}
		}
	}
	add(c.call.Cwd)
	return projects
}

// aboveInRepository returns the folders above dir, up to the root of its repository. Outside one there are none.
func (c *checker) aboveInRepository(dir string) (above []string) {
	for c.paths.Stat(filepath.Join(dir, ".git")) == nil {
		parent := filepath.Dir(dir)
		if parent == dir || parent == c.Home {
			return nil
		}
		dir, above = parent, append(above, parent)
	}
	return above
}

// named returns the extensions behind a name. A name that no file declares is
// the host's own, or its account's, and no lock could hold it.
func (c *checker) named(ctx context.Context, use hook.Use) []*extension.Ref {
	isNamed := func(ref *extension.Ref) bool { return !ref.Absent && len(namedItems(use, ref)) > 0 }
	ofHost := func(ref *extension.Ref) bool { return slices.Contains(ref.Hosts, c.call.Host) }
	enabled := func(ref *extension.Ref) bool { return ref.State != host.Disabled }
	if use.Every {
		return survey.Filter(survey.Filter(survey.Filter(c.refs(ctx), isNamed), ofHost), enabled)
	}
	// Of several with one name, those count that this host would take.
	near := survey.Prefer(survey.Filter(c.nearRefs(ctx, use), isNamed), ofHost, enabled)
	if slices.ContainsFunc(near, func(ref *extension.Ref) bool { return ofHost(ref) && enabled(ref) && c.hidesSubfolders(use, ref) }) {
		return near
	}
	return survey.Prefer(survey.Filter(c.refs(ctx), isNamed), ofHost, enabled)
}

// nearRefs returns what both scopes hold, without searching the subfolders that the session is not in.
func (c *checker) nearRefs(ctx context.Context, use hook.Use) []*extension.Ref {
	c.readScopes(ctx)
	folders := append([]string{c.call.Cwd}, c.call.Roots...)
	if folder, _, qualified := strings.Cut(use.Name, ":"); qualified { // it names a plugin or a subfolder
		for _, from := range slices.Clone(folders) {
			folders = append(folders, filepath.Join(from, folder))
		}
	}
	v, _ := survey.TakeOf(&host.Focus{Folders: folders}, c.User, c.Project) // only a declaration can be at fault, and those have been read
	return v.Refs
}

// hidesSubfolders reports whether the host takes an extension for a name, whatever other subfolders hold.
// A host starts no server of theirs. Claude Code gives their namesake of a skill another name, FOLDER:NAME.
// Cursor is not known to.
func (c *checker) hidesSubfolders(use hook.Use, ref *extension.Ref) bool {
	switch prefix, _, qualified := strings.Cut(use.Name, ":"); {
	case use.Server:
		return true
	case c.call.Host == hook.Cursor:
		return false
	case qualified:
		return ref.Key.Kind == extlock.Plugin && strings.HasPrefix(ref.Name, prefix+"@")
	}
	isSubagent := filepath.Base(filepath.Dir(ref.Path)) == "agents"
	return ref.Name == use.Name && strings.TrimSuffix(filepath.Base(ref.Path), ".md") == use.Name && isSubagent == use.Subagent
}

// namedItems returns what a use could mean, of an extension and its parts.
func namedItems(use hook.Use, ref *extension.Ref) (items []host.Item) {
	if use.Names(ref.Item, "") {
		items = append(items, ref.Item)
	}
	for _, part := range ref.PartItems {
		if use.Names(part, ref.Name) {
			items = append(items, part)
		}
	}
	return items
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
func (c *checker) startingState(ctx context.Context) hook.Answer {
	c.refs(ctx)
	refs := survey.Filter(c.survey.Lockable(), func(ref *extension.Ref) bool {
		s := ref.Scope
		return c.broken[s] == nil && (s.Lock != nil || s.LockLost() || s.Config.Policy.RequireLock || len(s.Catalogs) > 0)
	})
	refusals, err := scope.Map(ctx, c.UI, "checking", scope.Cores, refs, func(ref *extension.Ref) *refusal {
		return verdict(inspectForUse(ctx, *ref))
	})
	if err != nil {
		return hook.Answer{State: "the extensions were not checked"}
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
		return hook.Answer{State: report.Redacted(opening+strings.Join(lines, "\n"), c.Secrets()...)}
	case c.Project.Lock == nil && c.User.Lock == nil && len(refs) == 0:
		const state = "there is no lock, so the extensions that are here were not checked; new ones are refused"
		return hook.Answer{State: state, Routine: true}
	}
	if c.Project.Lock == nil && c.User.Lock == nil {
		return hook.Answer{State: fmt.Sprintf("there is no lock, and policy allows the extensions (%d checked)", len(refs)), Routine: true}
	}
	return hook.Answer{State: fmt.Sprintf("the extensions match the lock (%d checked)", len(refs)), Routine: true}
}
