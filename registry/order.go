package registry

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	pep440 "github.com/aquasecurity/go-pep440-version"

	"github.com/extlock/extlock"
)

// A listedVersion is one version in a catalogue's list.
type listedVersion struct {
	version   string
	published time.Time
}

// follows orders versions as the MCP Registry does when it chooses the latest:
// semantic versions by number and above all others, and the others by date.
// A patch to an old line thus never displaces a newer line.
func (a listedVersion) follows(b listedVersion) bool {
	x, errA := semver.StrictNewVersion(a.version)
	y, errB := semver.StrictNewVersion(b.version)
	switch {
	case errA == nil && errB == nil:
		return x.GreaterThan(y)
	case errA == nil || errB == nil:
		return errA == nil
	}
	return a.published.After(b.published)
}

// newestBefore returns the highest version that was published by a time and is
// not above latest. If there is none, it returns latest.
func newestBefore(all []listedVersion, latest listedVersion, notAfter time.Time) string {
	var best *listedVersion
	for i, v := range all {
		if !v.published.After(notAfter) && !v.follows(latest) && (best == nil || v.follows(*best)) {
			best = &all[i]
		}
	}
	if best == nil {
		return latest.version
	}
	return best.version
}

// Sort orders pins of one source from the newest to the oldest: commits by their
// repository's history, and others by version. Those with no such order keep theirs, and come last.
func (c *Client) Sort(ctx context.Context, pins []extlock.Pin) error {
	if len(pins) < 2 {
		return nil
	}
	switch pins[0].Type {
	case extlock.SourceGit:
		return about(pins[0].Source, c.sortCommits(ctx, pins))
	case extlock.SourcePyPI:
		sortVersions(pins, pep440.Parse, pep440.Version.Compare)
	case extlock.SourceOCI: // a tag such as "latest" is not older than one that is a version
	default:
		sortVersions(pins, semver.NewVersion, (*semver.Version).Compare)
	}
	return nil
}

func sortVersions[V any](pins []extlock.Pin, parse func(string) (V, error), compare func(a, b V) int) {
	slices.SortStableFunc(pins, func(a, b extlock.Pin) int {
		x, errA := parse(a.Version)
		y, errB := parse(b.Version)
		switch {
		case errA == nil && errB == nil:
			return compare(y, x)
		case errA == nil:
			return -1
		case errB == nil:
			return 1
		}
		return 0
	})
}

func (c *Client) sortCommits(ctx context.Context, pins []extlock.Pin) error {
	ref, err := c.referenceOf(pins[0])
	if err != nil {
		return err
	}
	r, err := c.remote(ctx, ref)
	if err != nil {
		return err
	}
	_, history, err := r.commits(ctx, target{}, false)
	place := func(pin extlock.Pin) uint { return uint(slices.Index(history, pin.Revision)) } // one that is not there comes last
	slices.SortStableFunc(pins, func(a, b extlock.Pin) int { return cmp.Compare(place(a), place(b)) })
	return err
}
