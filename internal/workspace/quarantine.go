package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
)

// Quarantined lists what any command has set aside, in every scope.
func (w *Workspace) Quarantined() ([]store.Aside, error) {
	all, err := w.store.Asides()
	if err != nil {
		return nil, fmt.Errorf("cannot read the quarantine: %w", err)
	}
	return all, nil
}

// Unquarantine moves something back to where it was, or else to the path to,
// and returns it with its new Path. It overwrites nothing, and approves nothing.
func (w *Workspace) Unquarantine(id, to string) (store.Aside, error) {
	all, err := w.Quarantined()
	if err != nil {
		return store.Aside{}, err
	}
	i := slices.IndexFunc(all, func(a store.Aside) bool { return a.ID == id })
	if i < 0 {
		return store.Aside{}, usagef("the quarantine has nothing with the ID %q\nSee what there is: extlock quarantine", id)
	}
	a := all[i]
	elsewhere := "\nPut it somewhere else: extlock quarantine restore " + report.ShellWord(id) + " --to PATH"
	switch parent := filepath.Dir(a.From); {
	case to != "":
		to = config.Abs(to, w.opts.Cwd, w.opts.Home)
	case a.From == "":
		return a, usagef("it is not known where %s was%s", id, elsewhere)
	case store.Real(parent) != parent:
		return a, usagef("%s now leads through a link to %s%s", parent, store.Real(parent), elsewhere)
	default:
		to = a.From
	}
	if err := w.store.Restore(a, to); errors.Is(err, fs.ErrExist) && a.Copy && to == a.From {
		return a, usagef("%s is a copy of %s as it was, and that file is still in use\nTake the entry that you need from %s", id, to, a.Path)
	} else if errors.Is(err, fs.ErrExist) {
		return a, usagef("%s is taken, and nothing was overwritten%s", to, elsewhere)
	} else if err != nil {
		return a, fmt.Errorf("cannot restore %s, which stays in %s: %w", id, a.Path, err)
	}
	w.log(report.Event{Time: time.Now().UTC(), Event: string(report.Restored), Command: "quarantine", Dir: w.project.dir,
		Name: filepath.Base(a.Path), Reason: id + " was moved to " + to})
	a.Path = to
	return a, nil
}
