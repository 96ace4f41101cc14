package scope

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"

	"github.com/extlock/extlock/internal/state/config"
)

// Options are what a person or a program has asked of every command.
type Options struct {
	Cwd     string
	Home    string // empty for the one that Env names
	Env     config.Env
	Global  bool
	Offline bool
	Strict  bool
	Trust   bool
	DryRun  bool // a command that writes only says what it would do
	// SecondOpinion has the user's model read the prose of what is checked.
	SecondOpinion bool
	Version       string
	UI            UI
}

// Complete makes the folders absolute, and turns on what the environment switches on.
func (o Options) Complete() (Options, error) {
	// A value that is neither true nor false must not leave a protection off.
	for _, name := range []string{"EXTLOCK_OFFLINE", "EXTLOCK_STRICT"} {
		if _, err := strconv.ParseBool(cmp.Or(o.Env.Get(name), "0")); err != nil {
			return o, Usagef("%s is %q; use 1 or 0", name, o.Env.Get(name))
		}
	}
	isOn := func(name string) bool {
		on, _ := strconv.ParseBool(o.Env.Get(name))
		return on
	}
	o.Offline, o.Strict, o.Trust = o.Offline || isOn("EXTLOCK_OFFLINE"), o.Strict ||
		isOn("EXTLOCK_STRICT"), o.Trust || isOn("EXTLOCK_TRUST")
	cwd, err := filepath.Abs(o.Cwd)
	if err != nil {
		return o, err
	}
	o.Cwd = cwd
	if err := requireFolder("-C", o.Cwd); err != nil || o.Home == "" {
		return o, err
	}
	o.Home = config.Abs(o.Home, o.Cwd, o.Env.Get("HOME"))
	return o, requireFolder("--home", o.Home)
}

func requireFolder(flag, path string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return Usagef("%s: %s is not a folder", flag, path)
	}
	return nil
}
