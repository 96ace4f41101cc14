package adapt

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/extlock/extlock/internal/confine/helper"
)

// Unforked changes the attributes of [helper.Namespaces] so that the helper starts without a copy of this
// process's memory. Go makes that copy only so that it can map the helper's IDs before the exec. The
// function that is returned maps them afterwards, and has to be called before the helper is sent anything.
func Unforked(attr *syscall.SysProcAttr) (mapIDs func(pid int) error) {
	// Until its IDs are mapped, even root can start and read only what the file's mode allows.
	if info, err := os.Stat(helper.Self); err != nil || info.Mode()&0o555 != 0o555 {
		return func(int) error { return nil }
	}
	setgroups := "deny"
	if attr.GidMappingsEnableSetgroups {
		setgroups = "allow"
	}
	files := [][2]string{{"uid_map", table(attr.UidMappings)}, {"setgroups", setgroups}, {"gid_map", table(attr.GidMappings)}}
	attr.UidMappings, attr.GidMappings = nil, nil
	attr.Cloneflags |= unix.CLONE_VM | unix.CLONE_VFORK
	if os.Geteuid() == 0 { // the exec would have given root these, with which it reaches a project in another's home
		attr.AmbientCaps = append(attr.AmbientCaps, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER)
	}
	return func(pid int) error {
		for _, file := range files {
			if err := os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, file[0]), []byte(file[1]), 0); err != nil {
				return err
			}
		}
		return nil
	}
}

func table(ranges []syscall.SysProcIDMap) string {
	var lines strings.Builder
	for _, r := range ranges {
		fmt.Fprintln(&lines, r.ContainerID, r.HostID, r.Size)
	}
	return lines.String()
}
