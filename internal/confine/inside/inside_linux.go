//go:build amd64 || arm64

package inside

import (
	"errors"
	"fmt"
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/extlock/extlock/internal/confine/helper"
)

// Role is the name that the helper is started under.
const Role helper.Role = "extlock-sandbox"

const cannotRun = 126 // as a shell has it

func init() {
	if !Role.Taken() {
		return
	}
	parent := helper.Parent()
	var spec Spec
	_, err := parent.Receive(&spec)
	if err == nil { // a folder that the host has left open would lead out of the server's view
		_ = unix.CloseRange(3, math.MaxInt32, unix.CLOSE_RANGE_CLOEXEC) // a kernel without it has neither level
	}
	if err == nil && spec.Namespaces {
		err = stay(parent, spec)
	} else if err == nil {
		err = become(parent, spec)
	}
	_ = parent.Send(Reply{Error: err.Error(), Refused: errors.Is(err, errRefused)}) // it may have gone
	os.Exit(cannotRun)
}

var errRefused = errors.New("the system refuses it")

// become confines this process and replaces it with the server. It returns only on failure.
func become(parent *helper.Channel, spec Spec) error {
	version := landlockVersion()
	if version == 0 {
		return fmt.Errorf("%w: Landlock is not enabled", errRefused)
	}
	if err := os.Chdir(spec.Dir); err != nil {
		return err
	}
	// The server takes this process's number, and so its folder in /proc.
	// Once the filter is in place, an open would wait for the supervisor.
	rules, err := openRules(append(spec.Places, Place{Path: "/proc/self"}))
	if err != nil {
		return err
	}
	listener, err := restrict(spec)
	if err == nil {
		err = confineFiles(version, rules, listener >= 0, spec.Networked)
	}
	if err == nil {
		err = announce(parent, listener, version)
	}
	if err == nil {
		_, err = parent.Receive(new(Request))
	}
	if err != nil {
		return err
	}
	path, argv := helper.Program()
	return fmt.Errorf("%s: %w", path, syscall.Exec(path, argv, spec.Env))
}

// restrict takes every privilege from the calling thread, and filters its calls. The listener is -1 if the system gives none.
func restrict(spec Spec) (listener int, err error) {
	if err := helper.Drop(func(int) bool { return true }); err != nil {
		return -1, err
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return -1, err
	}
	return installFilter(spec)
}

// announce hands the listener over, and keeps no copy that the server could answer its own calls with.
func announce(parent *helper.Channel, listener, landlock int) error {
	if listener < 0 {
		return parent.Send(Reply{Landlock: landlock})
	}
	defer unix.Close(listener)
	return parent.Send(Reply{Landlock: landlock}, listener)
}
