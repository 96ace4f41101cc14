package helper

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Namespaces returns the attributes that start a helper in a new user namespace,
// a new mount namespace and any others. It keeps its user and group, and has
// the capabilities to set those namespaces up.
func Namespaces(others uintptr) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | others,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP},
	}
	if has(unix.CAP_SETUID) && has(unix.CAP_SETGID) { // root can keep seeing who owns each file
		attr.UidMappings, attr.GidMappings = everyID("/proc/self/uid_map"), everyID("/proc/self/gid_map")
		groups, _ := os.ReadFile("/proc/self/setgroups") // a namespace cannot allow what its parent denies
		attr.GidMappingsEnableSetgroups = strings.HasPrefix(string(groups), "allow")
	}
	return attr
}

// everyID maps each ID that exists in this namespace to itself.
func everyID(file string) (all []syscall.SysProcIDMap) {
	table, _ := os.ReadFile(file) // without /proc no helper can start
	for line := range strings.Lines(string(table)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			all = append(all, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return all
}

// Refuses reports whether an error from starting a helper in namespaces, or from
// its first mount, means that the system does not let this user have them.
func Refuses(err error) bool {
	for _, refusal := range []error{unix.EPERM, unix.EACCES, unix.ENOSPC, unix.EUSERS, unix.EINVAL, unix.ENOSYS} {
		if errors.Is(err, refusal) {
			return true
		}
	}
	return false
}

type capabilities struct {
	header unix.CapUserHeader
	data   [2]unix.CapUserData
}

func current() (c capabilities, err error) {
	c.header.Version = unix.LINUX_CAPABILITY_VERSION_3
	return c, unix.Capget(&c.header, &c.data[0])
}

func has(capability int) bool {
	c, err := current()
	return err == nil && c.data[capability/32].Effective&(1<<(capability%32)) != 0
}

// Drop takes capabilities from the calling thread and from every program that it
// starts, even as root. Those that the helper was lent go in any case.
func Drop(unwanted func(capability int) bool) error {
	c, err := current()
	if err != nil {
		return err
	}
	mayBound := has(unix.CAP_SETPCAP)
	for capability := range 64 {
		set := &c.data[capability/32]
		set.Inheritable = 0 // which also empties the ambient set
		if !unwanted(capability) {
			continue
		}
		set.Effective &^= 1 << (capability % 32)
		set.Permitted &^= 1 << (capability % 32)
		// The kernel does not know the highest numbers.
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, uintptr(capability), 0, 0, 0); mayBound && err != nil && !errors.Is(err, unix.EINVAL) {
			return fmt.Errorf("cannot drop a capability: %w", err)
		}
	}
	return unix.Capset(&c.header, &c.data[0])
}
