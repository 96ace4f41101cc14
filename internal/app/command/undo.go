package command

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
)

// Undone is what undo takes back.
type Undone struct {
	Schema int  `json:"schema"`
	DryRun bool `json:"dry_run"`
	// Command made the change, at Time.
	Command  string           `json:"command"`
	Time     time.Time        `json:"time"`
	Changes  []store.Deed     `json:"changes"`
	Places   []stage.Reverted `json:"places"`
	SetAside []report.Move    `json:"set_aside"`
	// Earlier counts the changes before this one that can be taken back too.
	Earlier int `json:"earlier"`
}

// Undo takes back the scope's last change, once agree has not failed. It reads
// neither the settings nor the lock, since the change may be what broke them.
func Undo(ctx context.Context, options scope.Options, agree func(*Undone) error) (*Undone, error) {
	s, err := scope.Open(options, scope.Mode{Command: "undo", Write: true, Offline: true})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if s.DryRun {
		err = s.Settle(ctx)
	} else {
		err = s.Acquire(ctx)
	}
	if err != nil {
		return nil, err
	}
	history, err := s.Store.History(s.Dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the history: %w", err)
	}
	if len(history) == 0 {
		return nil, nothingToUndo(s)
	}
	last := history[len(history)-1]
	reversal, err := stage.Reverse(s, last)
	if err != nil {
		return nil, fmt.Errorf("cannot take back extlock %s: %w; nothing was changed", last.Command, err)
	}
	isFile := func(place stage.Reverted) bool { return place.File }
	places := survey.Filter(reversal.Places, func(place stage.Reverted) bool {
		_, inState := store.Within(store.Real(s.Store.State), place.Path)
		return !inState
	})
	folders := slices.DeleteFunc(slices.Clone(places), isFile) // they come first, since they mean most to a person
	result := &Undone{
		Schema: 1, DryRun: s.DryRun, Command: last.Command, Time: last.Time, Changes: last.Deeds,
		Places: append(folders, survey.Filter(places, isFile)...), Earlier: len(history) - 1,
	}
	if s.DryRun {
		return result, nil
	}
	if err := agree(result); err != nil {
		return nil, err
	}
	if result.SetAside, err = reversal.Commit(); err != nil {
		return nil, err
	}
	s.Log(s.Event("undone", "extlock "+last.Command+" of "+last.Time.Format(time.RFC3339)))
	return result, nil
}

func nothingToUndo(s *scope.Scope) error {
	if own, _ := s.Store.History(s.User.Dir); len(own) > 0 {
		return scope.Usagef("this project has no change to take back\nFor your own scope: %s", s.User.Command("undo"))
	}
	return scope.Usagef("there is no change to take back")
}
