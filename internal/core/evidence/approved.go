package evidence

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/source/catalog"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// The functions here choose what a catalogue has approved, where policy requires
// that. They only propose: the gate judges their choice like any other.

// newestApproved returns the newest release that the request allows and a catalogue
// approves. If there is none, it returns newest, which is what the request means now.
func (d draft) newestApproved(ctx context.Context, newest draft, request Request) draft {
	if !request.PreferApproved || newest.Table == nil || len(d.Scope.ApprovedFrom()) == 0 || newest.isApproved() {
		return newest
	}
	client := request.client(d.Scope)
	pins, err := d.approvedBefore(ctx, client, newest.Pin)
	for i := 0; i < len(pins) && err == nil; i++ {
		var artifact *registry.Artifact
		if err = client.Confirm(ctx, request.Reference, pins[i]); err == nil {
			artifact, err = fetchPin(ctx, client, d.Key.Kind, pins[i])
		}
		if _, refused := errors.AsType[*extlock.Refusal](err); refused { // the request rules it out, or it is gone
			err = nil
		} else if err == nil && d.mayBeApproved(ctx, artifact, request) {
			older := extend(d.Extension)
			if older.examine(ctx, artifact, ".", request); older.isApproved() {
				older.noteHeldBack(newest)
				return older
			}
		}
	}
	newest.fail(err)
	return newest
}

func (d draft) noteHeldBack(newest draft) {
	usual := newest.inUsualSpelling()
	if decide.For(usual.Extension, decide.Install).Judge().Found(verify.RuleRevoked) {
		d.note("%s was held back: it is revoked", report.Version(newest.Pin))
		return
	}
	d.note("%s was held back: it is not approved; to ask for it, send your reviewers:\n%s",
		report.Version(newest.Pin), usual.ApprovalRequest(false, nil))
}

// approvedBefore returns the approved pins of the same extension that are older than one, the newest first.
func (d draft) approvedBefore(ctx context.Context, client *registry.Client, newest extlock.Pin) ([]extlock.Pin, error) {
	var releases []catalog.Release
	for _, records := range d.Scope.ApprovedFrom() {
		releases = append(releases, records.Releases(newest.Source)...)
	}
	// Where releases have no order of their own, the one that was approved last is the newest.
	slices.SortStableFunc(releases, func(a, b catalog.Release) int { return b.Approved.Compare(a.Approved) })
	pins := []extlock.Pin{newest}
	for _, release := range releases {
		pin := release.Pin
		// A reviewer may have reached the same bytes another way.
		pin.URL = newest.URL
		if pin.Type == extlock.SourceGit {
			pin.Version = newest.Version
		}
		if d.Key.Kind != extlock.MCP || newest.Via == "" {
			pin.Via = newest.Via
		}
		if path.Clean(pin.Path) == path.Clean(newest.Path) && !slices.Contains(pins, pin) {
			pins = append(pins, pin)
		}
	}
	err := client.Sort(ctx, pins)
	return pins[slices.Index(pins, newest)+1:], err
}

// mayBeApproved spares the resolution of a tree for a server whose launch nobody approved.
func (d draft) mayBeApproved(ctx context.Context, artifact *registry.Artifact, request Request) bool {
	if !d.IsServer() {
		return true
	}
	trial := extend(d.Extension)
	if trial.takeBundle(ctx, artifact, ".", FilesOnly) != nil {
		return false
	}
	trial.takeOffer(artifact, request.Setup)
	return len(trial.approvedTrees()) > 0
}

// inUsualSpelling gives an offered server that has no place yet the fingerprint that an approval names.
func (d draft) inUsualSpelling() draft {
	if d.Offer == nil || d.Definition != nil {
		return d
	}
	spelled := extend(d.Extension)
	spelled.fail(spelled.spellEntry())
	return spelled
}

// isApproved reports whether a candidate is approved, and neither revoked nor too new.
func (d draft) isApproved() bool {
	result := decide.For(d.inUsualSpelling().Extension, decide.Install).Judge()
	return result.Approval != nil && !result.Found(verify.RuleRevoked) && !result.Found(verify.RuleReleaseAge)
}

// approvedTrees returns the code that each approval of the draft's fingerprint goes with, the latest first.
func (d draft) approvedTrees() (trees [][]lockfile.Code) {
	for _, records := range d.Scope.ApprovedFrom() {
		approvals, _ := records.Approvals(d.inUsualSpelling().Fingerprint) // the gate reports a fault
		for _, approval := range approvals {
			trees = append(trees, records.Code(approval.Tree))
		}
	}
	return trees
}

// approvedCode returns the reviewed packages or image of a launch. A resolver
// would choose today's dependencies, which nobody has reviewed.
func (d draft) approvedCode(launch cmdline.Launch) (lockfile.Code, bool) {
	for _, code := range slices.Concat(d.approvedTrees()...) {
		if definition.Satisfies(code, launch) && !decide.Revoked(d.Scope, definition.Pins(code)...) {
			return code, true
		}
	}
	return lockfile.Code{}, false
}

// ForReview returns a candidate as it would be locked for the usual host.
func ForReview(candidate *extension.Extension) *extension.Extension {
	d := extend(candidate)
	if d.Table == nil {
		return d.Extension
	}
	keys, err := d.Scope.Targets([]string{"claude-code"}, d.Key.Kind, d.Name)
	if !d.fail(err) {
		d.Key = keys[0]
	}
	return d.inUsualSpelling().Extension
}

// Spellings returns the other fingerprints that a server from a source has, in the settings of any host.
func Spellings(server *extension.Extension) (fingerprints []string) {
	if server.Offer == nil {
		return nil
	}
	keys := []extlock.Key{{Kind: extlock.MCP}}
	for _, id := range server.Scope.Machine.IDs() {
		for _, kind := range []extlock.Scope{extlock.Project, extlock.User} {
			if key, err := server.Scope.Machine.Target(id, extlock.MCP, kind, server.Name); err == nil {
				keys = append(keys, key)
			}
		}
	}
	for _, key := range keys {
		d := extend(server)
		d.Key, d.Tree = key, tree.New(nil)
		if d.Offer.IsBundle() {
			d.Tree = d.Offer.Package
		}
		if d.spellEntry() == nil && d.Fingerprint != server.Fingerprint {
			fingerprints = append(fingerprints, d.Fingerprint)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(fingerprints)))
}

// mayLockCode is [draft.mayFetch] for a candidate's packages. The waivers of an approval count only once those are known.
func (d draft) mayLockCode() bool {
	return d.mayFetch() || d.inUsualSpelling().mayFetch() || d.hasApproval()
}

func (d draft) hasApproval() bool {
	return slices.ContainsFunc(d.Scope.Config.Policy.Catalogs, func(c verify.Catalog) bool {
		if c.Records == nil || !c.Trusted {
			return false
		}
		approvals, _ := c.Records.Approvals(d.inUsualSpelling().Fingerprint) // the gate reports a fault
		return len(approvals) > 0
	})
}
