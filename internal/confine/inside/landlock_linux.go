//go:build amd64 || arm64

package inside

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Landlock's rights to files.
const (
	// resolveUnix is the right to connect to a socket that a process outside has made.
	resolveUnix = 1 << 16

	listing  = unix.LANDLOCK_ACCESS_FS_READ_DIR
	reading  = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | listing
	changing = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	writing  = reading | changing | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO |
		unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER
	// ofFiles are the rights that a rule about a single file may have.
	ofFiles = reading&^listing | changing | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV | resolveUnix
)

func landlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// knownRights returns the rights to files that a version of Landlock can withhold.
func knownRights(version int) uint64 {
	known := uint64(unix.LANDLOCK_ACCESS_FS_MAKE_SYM<<1 - 1)
	for since, right := range map[int]uint64{
		2: unix.LANDLOCK_ACCESS_FS_REFER, 3: unix.LANDLOCK_ACCESS_FS_TRUNCATE, 5: unix.LANDLOCK_ACCESS_FS_IOCTL_DEV, 9: resolveUnix,
	} {
		if version >= since {
			known |= right
		}
	}
	return known
}

// A rule is a place that has been opened.
type rule struct {
	Place
	fd     int
	folder bool
}

func openRules(places []Place) (rules []rule, err error) {
	for _, place := range places {
		if place.Kind == Kept || place.Kind >= Scratch {
			continue
		}
		fd, err := unix.Open(place.Path, unix.O_PATH|unix.O_CLOEXEC, 0)
		var stat unix.Stat_t
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			continue
		} else if err != nil || unix.Fstat(fd, &stat) != nil {
			return nil, fmt.Errorf("cannot give the server %s: %w", place.Path, err)
		}
		rules = append(rules, rule{place, fd, stat.Mode&unix.S_IFMT == unix.S_IFDIR})
	}
	return rules, nil
}

func (r rule) rights(supervised bool) uint64 {
	switch {
	case r.Kind == Listed, r.Split && supervised:
		return listing
	case r.Kind == Writable, r.Kind == Brokered && !supervised:
		return writing
	case r.Kind == Device:
		return reading | changing | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	case r.Kind == Socket:
		return resolveUnix
	}
	return reading
}

// confineFiles limits the calling thread to the places, and keeps it from other processes.
func confineFiles(version int, rules []rule, supervised, networked bool) error {
	handled := unix.LandlockRulesetAttr{Handled_access_fs: knownRights(version)}
	if version >= 4 && (supervised || !networked) { // the supervisor binds and connects for it
		handled.Handled_access_net = unix.LANDLOCK_ACCESS_NET_BIND_TCP | unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	if version >= 6 {
		handled.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
	}
	return enforce(handled, rules, func(r rule) uint64 { return r.rights(supervised) })
}

func onlySockets(places []Place) []Place {
	return slices.DeleteFunc(slices.Clone(places), func(p Place) bool { return p.Kind != Socket })
}

// confineSockets keeps the calling thread from the sockets in a granted folder, which a read-only mount does not.
func confineSockets(version int, sockets []rule) error {
	if knownRights(version)&resolveUnix == 0 {
		return nil
	}
	top, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	// Any set of rules forbids a move between folders, unless one allows it.
	rules := append(slices.Clip(sockets), rule{fd: top, folder: true})
	return enforce(unix.LandlockRulesetAttr{Handled_access_fs: resolveUnix | unix.LANDLOCK_ACCESS_FS_REFER}, rules, func(r rule) uint64 {
		if r.Kind == Socket {
			return resolveUnix
		}
		return unix.LANDLOCK_ACCESS_FS_REFER
	})
}

func enforce(handled unix.LandlockRulesetAttr, rules []rule, rights func(rule) uint64) error {
	set, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return fmt.Errorf("cannot make Landlock's rules: %w", errno)
	}
	for _, r := range rules {
		allowed := unix.LandlockPathBeneathAttr{Allowed_access: rights(r) & handled.Handled_access_fs, Parent_fd: int32(r.fd)}
		if !r.folder {
			allowed.Allowed_access &= ofFiles
		}
		if allowed.Allowed_access != 0 {
			_, _, errno = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, set, unix.LANDLOCK_RULE_PATH_BENEATH,
				uintptr(unsafe.Pointer(&allowed)), 0, 0, 0)
		}
		if unix.Close(r.fd); errno != 0 {
			return fmt.Errorf("cannot give the server %s: %w", r.Path, errno)
		}
	}
	if _, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, set, 0, 0); errno != 0 {
		return fmt.Errorf("cannot enforce Landlock's rules: %w", errno)
	}
	return unix.Close(int(set))
}
