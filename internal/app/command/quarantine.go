package command

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
)

// Quarantined lists what any command has set aside, in every scope.
func Quarantined(options scope.Options) ([]store.Aside, error) {
	s, err := scope.Open(options, scope.Mode{Command: "quarantine"})
	if err != nil {
		return nil, err
	}
	return quarantined(s)
}

func quarantined(s *scope.Scope) ([]store.Aside, error) {
	all, err := s.Store.Asides()
	if err != nil {
		return nil, fmt.Errorf("cannot read the quarantine: %w", err)
	}
	return all, nil
}

// Unquarantine moves something back to where it was, or else to the path to,
// and returns it with its new Path. It overwrites nothing, and approves nothing.
func Unquarantine(options scope.Options, id, to string) (store.Aside, error) {
	s, err := scope.Open(options, scope.Mode{Command: "quarantine"})
	if err != nil {
		return store.Aside{}, err
	}
	all, err := quarantined(s)
	if err != nil {
		return store.Aside{}, err
	}
	i := slices.IndexFunc(all, func(aside store.Aside) bool { return aside.ID == id })
	if i < 0 {
		return store.Aside{}, scope.Usagef("the quarantine has nothing with the ID %q\nSee what there is: extlock quarantine", id)
	}
	aside, parent := all[i], filepath.Dir(all[i].From)
	elsewhere := "\nPut it somewhere else: extlock quarantine restore " + report.ShellWord(id) + " --to PATH"
	switch {
	case to != "":
		to = s.Abs(to)
	case aside.From == "":
		return aside, scope.Usagef("it is not known where %s was%s", id, elsewhere)
	case store.Real(parent) != parent:
		return aside, scope.Usagef("%s now leads through a link to %s%s", parent, store.Real(parent), elsewhere)
	default:
		to = aside.From
	}
	switch err := s.Store.Restore(aside, to); {
	case errors.Is(err, fs.ErrExist) && aside.Copy && to == aside.From:
		return aside, scope.Usagef("%s is a copy of %s as it was, and that file is still in use\nTake the entry that you need from %s",
			id, to, aside.Path)
	case errors.Is(err, fs.ErrExist):
		return aside, scope.Usagef("%s is taken, and nothing was overwritten%s", to, elsewhere)
	case err != nil:
		return aside, fmt.Errorf("cannot restore %s, which stays in %s: %w", id, aside.Path, err)
	}
	event := s.Event(string(report.Restored), id+" was moved to "+to)
	event.Name = filepath.Base(aside.Path)
	s.Log(event)
	aside.Path = to
	return aside, nil
}
