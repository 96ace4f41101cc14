package proc

import (
	"errors"
	"os"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A group is a job object, which Windows ends when its last handle closes.
type group struct{ job windows.Handle }

func startInGroup(cmd *exec.Cmd) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	g := &group{job}
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	info.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		g.close()
		return nil, err
	}
	_ = cmd.Process.WithHandle(func(h uintptr) {
		_ = windows.AssignProcessToJobObject(job, windows.Handle(h)) // fails if it has exited already
	})
	return g, nil
}

func (g *group) close() { _ = windows.CloseHandle(g.job) }

func terminate(*Process) bool { return false }

func status(state *os.ProcessState) int { return state.ExitCode() }

// Signals returns the signals that a wrapper passes on. A console sends Ctrl-C
// to the program itself; the wrapper only has to outlive it.
func Signals() []os.Signal { return []os.Signal{os.Interrupt} }

// Replace returns [errors.ErrUnsupported]: Windows has no exec.
func Replace(_, _ []string, _ string) error { return errors.ErrUnsupported }
