package command

import (
	"cmp"
	"context"
	"slices"

	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
)

// A renewal is one source to ask again, and the locked copies that came from it.
type renewal struct {
	request   evidence.Request
	copies    []*extension.Ref
	candidate *extension.Extension
}

// ProgressName is the source that is being asked.
func (n *renewal) ProgressName() string { return cmp.Or(n.request.Name, n.request.Reference.String()) }

// renew resolves the sources of the chosen copies.
func (u *updater) renew(ctx context.Context, chosen []*extension.Ref) ([]*renewal, error) {
	edited := u.editedSources(chosen)
	if err := u.resolve(ctx, edited); err != nil {
		return nil, err
	}
	// A table whose source was edited takes over the undeclared entries in its places.
	for _, n := range edited {
		table := *n.request.Decl
		keys, _ := u.survey.PlacesOf(table, n.candidate.Key.Kind, n.candidate.Name) // there are none if its source failed
		n.copies = survey.Filter(chosen, func(ref *extension.Ref) bool {
			meant := slices.Contains(keys, ref.Entry.Key) || n.candidate.Table == nil && survey.MayMean(table, ref)
			return meant && !ref.Decl.HasSource()
		})
		chosen = survey.Filter(chosen, func(ref *extension.Ref) bool { return !slices.Contains(n.copies, ref) })
	}
	locked, err := u.lockedSources(chosen)
	if err != nil {
		return nil, err
	}
	return append(edited, locked...), u.resolve(ctx, locked)
}

// editedSources returns a renewal for each table that the lock has nothing for,
// if some chosen copy has lost its table.
func (u *updater) editedSources(chosen []*extension.Ref) (renewals []*renewal) {
	if !slices.ContainsFunc(chosen, func(ref *extension.Ref) bool { return !ref.Decl.HasSource() }) {
		return nil
	}
	for _, d := range u.survey.UnlockedSources() {
		request := evidence.Declared(d)
		for _, ref := range chosen {
			if ref.Decl == nil && survey.MayMean(d, ref) {
				request.Locked = append(request.Locked, *ref.Entry)
			}
		}
		renewals = append(renewals, &renewal{request: request})
	}
	return renewals
}

// lockedSources returns a renewal for each source that the copies were locked from.
func (u *updater) lockedSources(copies []*extension.Ref) (renewals []*renewal, err error) {
	byIdentity := map[string]*renewal{}
	for _, ref := range copies {
		entry := ref.Entry
		// A pinned plugin has no other way to be updated, so it is enough that its host named a marketplace.
		if !ref.Sourced() && (!ref.Held() || entry.Reference == "") {
			continue
		}
		identity := survey.Identity(ref) + "\x00" + entry.Name
		if n := byIdentity[identity]; n != nil {
			n.copies = append(n.copies, ref)
			continue
		}
		request := evidence.Request{
			Name: entry.Name, Kind: entry.Key.Kind, Setup: ref.Decl.Setup(), PreferApproved: true,
			Enabled: entry.Key.Root == scope.EnabledRoot, Form: evidence.FormOf(*ref), Locked: []lockfile.Entry{*entry},
		}
		if request.Reference, err = registry.Parse(entry.Reference); err != nil {
			return nil, scope.Usagef("%s: %w", u.scope.LockPath(), err)
		}
		if entry.Skill != "" {
			request.Skills = []string{entry.Skill}
		}
		byIdentity[identity] = &renewal{request: request, copies: []*extension.Ref{ref}}
		renewals = append(renewals, byIdentity[identity])
	}
	return renewals, nil
}

func (u *updater) resolve(ctx context.Context, renewals []*renewal) error {
	return scope.Each(ctx, u.scope.UI, "resolving", scope.Connections, renewals, func(n *renewal) {
		n.candidate = evidence.OneFromSource(ctx, u.scope, n.request)
	})
}
