//go:build amd64 || arm64

package sandbox

import (
	"encoding/binary"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// decideAttributes answers a change of a mode, an owner or a time. Landlock limits none of those.
func (s *supervisor) decideAttributes(c *call) answer {
	switch c.number {
	case unix.SYS_FCHMOD:
		return s.chmod(c, s.descriptor(c, c.int(0)), c.argument[1])
	case unix.SYS_FCHMODAT:
		return s.chmod(c, s.named(c, 0), c.argument[2])
	case unix.SYS_FCHMODAT2:
		return s.chmod(c, s.named(c, c.int(3)), c.argument[2])
	case unix.SYS_FCHOWN:
		return s.chown(c, s.descriptor(c, c.int(0)), c.int(1), c.int(2))
	case unix.SYS_FCHOWNAT:
		return s.chown(c, s.named(c, c.int(4)), c.int(2), c.int(3))
	case unix.SYS_UTIMENSAT:
		return s.touch(c, s.named(c, c.int(3)))
	}
	return goOn
}

// descriptor returns the file that the caller has open. A folder that it opened itself lies on a read-only mount.
func (s *supervisor) descriptor(c *call, fd int) target {
	path, _ := os.Readlink(c.proc("fd/" + strconv.Itoa(fd)))
	if !strings.HasPrefix(path, "/") || strings.HasSuffix(path, " (deleted)") {
		path = ""
	}
	return target{path: path, unconfined: true}
}

// named returns the target of a call whose first arguments are a folder and a path. With no path, the folder is meant.
func (s *supervisor) named(c *call, flags int) target {
	path := s.path(c, 1, true)
	number, isDescriptor := strings.CutPrefix(path, "/proc/self/fd/") // glibc changes a mode that way, so as not to follow a link
	if fd, err := strconv.Atoi(number); isDescriptor && err == nil {
		return s.descriptor(c, fd)
	}
	if path == "" && (c.argument[1] == 0 || flags&unix.AT_EMPTY_PATH != 0) {
		return s.descriptor(c, c.int(0))
	}
	return target{path: path, follow: flags&unix.AT_SYMLINK_NOFOLLOW == 0, unconfined: true}
}

func (s *supervisor) chmod(c *call, t target, mode uint64) answer {
	return s.change(c, t, func(at spot) error {
		return at.opened(func(path string) error { return unix.Chmod(path, uint32(mode&0o777)) })
	})
}

// chown changes nothing. It succeeds where the owner is to stay as it is, which is what an archiver asks for.
func (s *supervisor) chown(c *call, t target, user, group int) answer {
	return s.change(c, t, func(at spot) error {
		var stat unix.Stat_t
		if err := unix.Fstatat(at.dir, at.name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return err
		}
		if user != -1 && user != int(stat.Uid) || group != -1 && group != int(stat.Gid) {
			return unix.EPERM
		}
		return nil
	})
}

func (s *supervisor) touch(c *call, t target) answer {
	var times []unix.Timespec
	if c.argument[2] != 0 {
		times = make([]unix.Timespec, 2)
		if _, err := binary.Decode(s.read(c, c.argument[2], binary.Size(times)), binary.NativeEndian, times); err != nil {
			return result(unix.EFAULT)
		}
	}
	return s.change(c, t, func(at spot) error { return unix.UtimesNanoAt(at.dir, at.name, times, unix.AT_SYMLINK_NOFOLLOW) })
}
