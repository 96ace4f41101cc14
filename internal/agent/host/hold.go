package host

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/confedit"
)

// A Hold is the way to keep one plugin from its host's own updates. It only
// says what would have to be written. Each host's way is in a file named hold_HOST.go.
type Hold struct {
	// On is set while the plugin is held.
	On bool
	// Begun is set while there is anything to give back, even if someone has undone a part.
	Begun bool
	// CanGate is set where the host can start the plugin's servers through extlock, and Gated where it does. See [ShellPrefix].
	CanGate, Gated bool
	// Dir is where the held copy lies. It is empty if the files stay where they are.
	Dir string

	take     func(Release) Steps
	giveBack func() Steps
	market   *heldMarket // nil for a plugin that has none
	// refreshes is set where the host reads the same list of a marketplace as extlock does.
	refreshes bool
}

// A Release is the version of a plugin that is to be held.
type Release struct {
	// Version is the one in the plugin's manifest, and Commit the one that it was taken from. Either may be empty.
	Version, Commit string
	// Listing is its marketplace entry. If it is nil, the host's present one stays.
	Listing *conf.Value
}

// Steps are what has to be written to take or give back a hold.
type Steps struct {
	Put    []string // folders that are to hold the plugin's files
	Remove []string // folders with a copy that is no longer needed
	Edits  []Edit
}

// An Edit changes one file. The text is nil for no file, both before and after.
type Edit struct {
	Path  string
	Apply func(doc []byte) ([]byte, error)
}

// Take returns the steps that make the host load a release, and no other.
func (h *Hold) Take(r Release) Steps { return h.take(r) }

// GiveBack returns the steps that leave the plugin to its host again. Those for
// its marketplace come from [Machine.GiveBackMarkets].
func (h *Hold) GiveBack() Steps { return h.giveBack() }

// ownFolder is where extlock keeps, in a host's folder, what that host has to read.
func ownFolder(hostDir keyedPath) keyedPath { return hostDir.join("extlock") }

// OwnFolders returns the folders inside hosts' own that only extlock writes to.
func (m *Machine) OwnFolders() []string {
	v, done := m.view()
	defer done()
	return []string{ownFolder(v.claudeDir()).abs, ownFolder(v.codexDir()).abs}
}

// GiveBackMarkets returns the steps for the marketplaces of some plugins that are
// being given back. It also lets go of what has been uninstalled since it was held.
func (m *Machine) GiveBackMarkets(given []*Hold) (steps Steps) {
	v, done := m.view()
	defer done()
	for _, markets := range [][]*heldMarket{v.claudeHeldMarkets(), v.codexHeldMarkets()} {
		var staying int
		for _, market := range markets {
			more, stays := market.giveBack(given)
			steps.Remove, steps.Edits = append(steps.Remove, more.Remove...), append(steps.Edits, more.Edits...)
			if stays {
				staying++
			}
		}
		if staying == 0 && len(markets) > 0 {
			steps.Edits = slices.Concat(steps.Edits, markets[0].lastEdits)
		}
	}
	return steps
}

// set returns an edit that puts a value at a pointer.
func set(path string, value *conf.Value, pointer ...string) Edit {
	return Edit{path, func(doc []byte) ([]byte, error) {
		return confedit.Set(doc, confedit.SyntaxOf(path), pointer, value.JSON())
	}}
}

// unset returns an edit that takes a value away, if it is there.
func unset(path string, pointer ...string) Edit {
	return Edit{path, func(doc []byte) ([]byte, error) {
		left, err := confedit.Delete(doc, confedit.SyntaxOf(path), pointer)
		if doc == nil || errors.Is(err, confedit.ErrNotFound) {
			return doc, nil
		}
		return left, err
	}}
}

func deleteFile(path string) Edit {
	return Edit{path, func([]byte) ([]byte, error) { return nil, nil }}
}

// folderName returns a version as the name of a folder.
func folderName(version, otherwise string) string {
	if name := plain(version); unusable(name) == "" && filepath.IsLocal(name) {
		return name
	}
	return otherwise
}
