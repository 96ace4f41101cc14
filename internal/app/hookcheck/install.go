package hookcheck

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
)

const addIt = "Check, lock and install it"

// An install is a call to another program that adds or changes extensions, and the scope that it does that in.
type install struct {
	cmdline.Install
	scope *scope.Scope
}

// addCommand is the call of add that does what the installer was asked to.
func (in install) addCommand(words ...string) string {
	for _, skill := range in.Skills {
		words = append(words, "--skill", skill)
	}
	for _, id := range in.Hosts {
		if in.scope.CheckHosts(id) == nil {
			words = append(words, "--host", id)
		}
	}
	return in.scope.Command("add", words...)
}

func (in install) unchecked(verb string, why any) *refusal {
	return refuse("what %s would %s cannot be checked: %v", in.Installer, verb, why)
}

// place works out which scope an installer writes to.
func (c *checker) place(call cmdline.Install) install {
	if filepath.IsAbs(call.Dir) {
		places := c.guarded().Holding(c.paths.Forms(call.Dir, true))
		if len(places) > 0 && places[0].Kind != "" {
			call.Global, call.Hosts = places[0].Scope == extlock.User, []string{c.hostOf(places[0].LoadPath)}
		} else if _, inside := c.paths.Within(c.Project.Dir, []string{call.Dir}); !inside {
			call.Uncertain = cmp.Or(call.Uncertain, "it installs outside the project, in "+call.Dir)
		}
	}
	if call.Global {
		return install{call, c.User}
	}
	return install{call, c.Project}
}

func (c *checker) installer(ctx context.Context, call cmdline.Install) *refusal {
	c.readScopes(ctx)
	in := c.place(call)
	if refused := c.unusable(in.scope, "this install"); refused != nil {
		return refused
	}
	switch in.Verb {
	case cmdline.VerbUpdate:
		return refuse("%s would replace extensions with versions that nobody has approved", in.Installer).
			then("See what would change, and approve it", in.scope.Command("update", in.Names...))
	case cmdline.VerbAddMarketplace:
		refused := refuse("%s would add a marketplace that nobody has approved", in.Installer)
		for _, reference := range in.References {
			refused.then("Add one of its plugins", in.addCommand("plugin:NAME@"+reference))
		}
		return refused
	case cmdline.VerbEnable:
		return c.enabling(ctx, in)
	case cmdline.VerbAddServer:
		return c.addingServer(ctx, in)
	}
	if in.Replays {
		return c.replaying(ctx, in)
	}
	if len(in.References) == 0 {
		return in.unchecked("install", in.Uncertain).then("Check and install each extension", in.addCommand("REFERENCE"))
	}
	return firstRefusal(in.References, func(reference string) *refusal {
		return c.fetching(ctx, in, reference, func(row *explain.Row) (lockfile.Entry, bool) { return evidence.EntryFor(row.Extension) })
	})
}

// An entryFinder returns the entry that a candidate answers to, if there is one.
type entryFinder func(candidate *explain.Row) (lockfile.Entry, bool)

// fetching judges one reference.
func (c *checker) fetching(ctx context.Context, in install, reference string, findEntry entryFinder) *refusal {
	add := report.Step{Why: addIt, Command: in.addCommand(reference)}
	request, err := evidence.Want{Reference: reference, Skills: in.Skills, Kind: in.Kind}.Request(in.scope)
	switch {
	case in.Uncertain != "":
		return in.unchecked("install", in.Uncertain).thenStep(add)
	case err != nil:
		return in.unchecked("install", err).thenStep(add)
	case filepath.IsAbs(reference) && c.writesTo(reference):
		return refuse("%s cannot be checked, because the same command changes it", reference).thenStep(add)
	}
	candidates, err := c.candidates(ctx, in.scope, request)
	if err != nil {
		why, _, _ := strings.Cut(err.Error(), "\n")
		return in.unchecked("install", why).thenStep(add)
	}
	return firstRefusal(explain.NewRows(candidates, decide.Arrive), func(row *explain.Row) *refusal {
		if entry, locked := findEntry(row); locked && row.Tree != nil {
			row.Extension = evidence.Compared(row.Extension, entry)
		}
		return c.arriving(row, add)
	})
}

// candidates asks the source only if the lock or the policy could let its answer through.
func (c *checker) candidates(ctx context.Context, s *scope.Scope, request evidence.Request) ([]*extension.Extension, error) {
	asked := request.Reference
	known := slices.ContainsFunc(s.Lock.Entries(), func(entry lockfile.Entry) bool {
		sameSource := entry.Reference == asked.String() || entry.Sourced() && entry.Pin.Source == asked.Source()
		return sameSource || asked.Type() == extlock.SourceLocal && !entry.Key.Kind.Defined()
	})
	if !known && !s.Config.AllowCleanInstalls {
		return []*extension.Extension{evidence.Unresolved(s, request)}, nil
	}
	c.refs(ctx) // the survey finds the hosts in use, and the names that are ambiguous
	found, err := evidence.FromSource(ctx, s, request)
	if _, several := errors.AsType[*scope.UsageError](err); several && len(request.Skills) == 0 {
		request.Skills = []string{"*"} // the installer may take any of them
		return evidence.FromSource(ctx, s, request)
	}
	return found, err
}

// arriving asks the gate about something that is not installed yet. Add is the way to get it into the lock.
func (c *checker) arriving(row *explain.Row, add report.Step) *refusal {
	reason := "it is the one in the lock"
	if row.Entry == nil {
		reason, row.Next = "allow_clean_installs is set, and the check found nothing", []report.Step{add}
		if row.Scope.LockLost() {
			row.Next = append(row.Next, row.Scope.Step("If the lock was removed on purpose", "trust --forget"))
		}
	}
	refused := verdict(row)
	if refused == nil {
		c.approve(row.Extension, reason)
	}
	return refused
}

// enabling lets a plugin be switched on that is locked, and is as the lock has it.
func (c *checker) enabling(ctx context.Context, in install) *refusal {
	if in.Uncertain != "" {
		return in.unchecked("switch on", in.Uncertain)
	}
	return firstRefusal(in.Names, func(name string) *refusal {
		named := survey.Filter(c.refs(ctx), func(ref *extension.Ref) bool {
			return !ref.IsDefined() &&
				(ref.Name == name || ref.Name+extension.SkillsDirSuffix == name || strings.HasPrefix(ref.Name, name+"@"))
		})
		if len(named) == 0 || slices.ContainsFunc(named, func(ref *extension.Ref) bool { return ref.Entry == nil && !ref.Editable }) {
			return refuse("%s would switch on %q, which is not in the lock", in.Installer,
				name).then("Approve it", in.scope.Command("lock"))
		}
		return firstRefusal(named, func(ref *extension.Ref) *refusal {
			ext, refused := c.loadable(ctx, *ref)
			if refused == nil {
				c.approve(ext, "it is the one in the lock")
			}
			return refused
		})
	})
}

// staged judges the files that a host has fetched, against the user's lock.
func (c *checker) staged(ctx context.Context) *refusal {
	staged := c.call.Staged
	if staged == nil {
		return nil
	}
	refs := c.refs(ctx)
	if refused := c.unusable(c.User, "this install"); refused != nil {
		return refused
	}
	for _, own := range refs { // a host also asks before it installs what a skill needs
		if own.Key.Kind == staged.Kind && own.Editable && c.paths.Real(own.Path) == c.paths.Real(staged.Path) {
			_, refused := c.loadable(ctx, *own)
			return refused
		}
	}
	var source extlock.Pin
	if reference, err := registry.Parse(staged.Reference); err == nil && reference.Source() != "" {
		source = extlock.Pin{Type: reference.Type(), Source: reference.Source()}
	}
	ref := extension.NewRef(c.User, host.Item{Key: extlock.Key{Kind: staged.Kind}, Name: staged.Name, Path: staged.Path})
	var found *extension.Extension
	for _, entry := range c.User.Lock.Entries() {
		named := entry.Name == staged.Name || filepath.Base(entry.Key.Path) == staged.Name
		meant := entry.Key.Kind == staged.Kind && (named || entry.Sourced() && entry.Pin.Source == source.Source)
		if meant && (found == nil || found.Edited()) {
			found = evidence.OnDisk(ctx, ref.WithEntry(entry), evidence.Hashing)
		}
	}
	if found == nil {
		found = evidence.Staged(ctx, ref, source)
	}
	add := c.User.Step(addIt, "add", cmp.Or(staged.Reference, "REFERENCE"), "--host", c.call.Host)
	return c.arriving(explain.NewRow(found, decide.Arrive), add)
}
