//go:build amd64 || arm64

package sandbox

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// decideFile answers a call that names a file.
func (s *supervisor) decideFile(c *call) answer {
	switch c.number {
	case unix.SYS_OPENAT:
		return s.open(c)
	case unix.SYS_EXECVE:
		s.watchRead(c, s.path(c, 0, false))
	case unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2:
		return s.access(c)
	case unix.SYS_MKDIRAT:
		return s.change(c, target{path: s.path(c, 1, true), makes: true}, func(at spot) error {
			return unix.Mkdirat(at.dir, at.name, creationMode(c, 2))
		})
	case unix.SYS_UNLINKAT:
		return s.change(c, target{path: s.path(c, 1, true), how: moving, takes: true}, func(at spot) error {
			return unix.Unlinkat(at.dir, at.name, c.int(2))
		})
	case unix.SYS_SYMLINKAT:
		leads := s.text(c, 0)
		return s.change(c, target{path: s.path(c, 2, true), how: moving, makes: true}, func(at spot) error {
			return unix.Symlinkat(leads, at.dir, at.name)
		})
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT:
		return s.move(c)
	case unix.SYS_TRUNCATE:
		return s.change(c, target{path: s.path(c, 0, false), follow: true, unconfined: true}, func(at spot) error {
			return at.opened(func(path string) error { return unix.Truncate(path, int64(c.argument[1])) })
		})
	default:
		return s.decideAttributes(c)
	}
	return goOn
}

// A target is the path that a call wants to change, and in what way.
type target struct {
	path   string
	how    change
	follow bool // a link at the end
	makes  bool // the call fails if something is there
	takes  bool // the call fails if nothing is
	// unconfined is set for a call that Landlock would not refuse, or not in every version.
	unconfined bool
}

// isIdle reports whether nobody minds a refusal. Programs make folders that exist, remove files that do not, and cache bytecode.
func (t target) isIdle(at spot) bool {
	exists := at.kind() != 0
	return t.makes && exists || t.takes && !exists || strings.Contains(at.path, "/__pycache__")
}

// isOwn reports whether the kernel lets the program write a path by itself, going by its spelling.
func (s *supervisor) isOwn(path string) bool {
	path = filepath.Clean(path)
	return s.level == Namespaces && s.areaOf(path).zone == private || within("/dev", path) || within("/proc", path)
}

// admit finds a target, and says whether the supervisor is to change it for the program. If so, the caller closes at.dir.
func (s *supervisor) admit(c *call, t target) (at spot, ok bool) {
	if t.path == "" || s.isOwn(t.path) {
		return at, false
	}
	if at, ok = locate(t.path, t.follow); !ok {
		return at, false
	}
	if a := s.areaOf(at.path); s.level == Landlock && a.zone == private {
		ok = t.unconfined
	} else {
		outcome := s.judgeWrite(at.path, t.how)
		if ok = outcome == Allowed; !t.isIdle(at) && (!ok || a.zone != code) {
			s.note("write", at.path, outcome)
		}
	}
	if !ok || !s.waits(c) {
		unix.Close(at.dir)
		return at, false
	}
	return at, true
}

// change does a call for the program, if it may change the target.
func (s *supervisor) change(c *call, t target, do func(spot) error) answer {
	at, ok := s.admit(c, t)
	switch {
	case ok:
		defer unix.Close(at.dir)
		return result(do(at))
	case t.unconfined && s.level == Landlock:
		return result(unix.EACCES)
	}
	return goOn
}

// creationMode returns the mode in an argument, less the caller's umask.
func creationMode(c *call, n int) uint32 {
	status, _ := os.ReadFile(c.proc("status")) // without it, this process's own umask still applies
	_, rest, _ := bytes.Cut(status, []byte("\nUmask:\t"))
	mask, _ := strconv.ParseUint(string(rest[:min(len(rest), 4)]), 8, 32)
	return uint32(c.argument[n] & 0o777 &^ mask)
}

// writeFlags are those with which an open is more than a read.
const writeFlags = unix.O_ACCMODE | unix.O_CREAT | unix.O_TRUNC

func (s *supervisor) open(c *call) answer {
	path, flags := s.path(c, 1, true), c.int(2)
	follow := flags&unix.O_NOFOLLOW == 0 && flags&(unix.O_CREAT|unix.O_EXCL) != unix.O_CREAT|unix.O_EXCL
	if flags&writeFlags == 0 || flags&unix.O_PATH != 0 {
		return s.openToRead(c, path, flags, follow)
	}
	if flags&unix.O_DIRECTORY != 0 { // O_TMPFILE has this flag
		return goOn
	}
	at, ok := s.admit(c, target{path: path, follow: follow})
	if !ok {
		return goOn
	}
	defer unix.Close(at.dir)
	var mode uint32
	if flags&unix.O_CREAT != 0 {
		mode = creationMode(c, 3)
	}
	return handOver(at, flags, mode)
}

// handOver opens a regular file for the program. A folder would let it walk out of its view, and a pipe could make this process wait.
func handOver(at spot, flags int, mode uint32) answer {
	if kind := at.kind(); kind != 0 && kind != unix.S_IFREG {
		return goOn
	}
	const passed = unix.O_ACCMODE | unix.O_CREAT | unix.O_EXCL | unix.O_TRUNC | unix.O_APPEND | unix.O_SYNC | unix.O_DSYNC | unix.O_DIRECT
	fd, err := unix.Openat(at.dir, at.name, flags&passed|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, mode)
	if err != nil {
		return result(err)
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || unix.SetNonblock(fd, flags&unix.O_NONBLOCK != 0) != nil {
		unix.Close(fd)
		return goOn
	}
	return answer{given: true, file: fd, hasFile: true, closeOnExec: flags&unix.O_CLOEXEC != 0}
}

func handOverText(text string, flags int) answer {
	fd, err := unix.MemfdCreate("text", unix.MFD_CLOEXEC)
	if err != nil {
		return result(err)
	}
	if _, err := unix.Pwrite(fd, []byte(text), 0); err != nil {
		unix.Close(fd)
		return result(err)
	}
	return answer{given: true, file: fd, hasFile: true, closeOnExec: flags&unix.O_CLOEXEC != 0}
}

func (s *supervisor) openToRead(c *call, path string, flags int, follow bool) answer {
	s.watchRead(c, path)
	if text, replaced := ownFiles[path]; replaced && s.level == Landlock {
		// Without a namespace only TCP can be redirected to the supervisor.
		return handOverText(strings.Replace(text, "nameserver", "options use-vc\nnameserver", 1), flags)
	}
	if s.level != Landlock || path == "" || flags&(unix.O_PATH|unix.O_DIRECTORY) != 0 || !s.hasSplit {
		return goOn
	}
	// Landlock cannot leave a closed place out of a folder, so there the program reads through the supervisor.
	at, ok := locate(path, follow)
	if !ok {
		return goOn
	}
	defer unix.Close(at.dir)
	if a := s.areaOf(at.path); a.zone > closed && s.isSplit(a) && s.opens(a, at.path) && s.waits(c) {
		return handOver(at, flags, 0)
	}
	return goOn
}

// watchRead notes a read of something that exists, and that the program cannot see.
func (s *supervisor) watchRead(c *call, path string) {
	if path == "" {
		return
	}
	path = filepath.Clean(path)
	if _, leads := s.way[path]; leads || path == "/" || isQuiet(s.watched, path) {
		return
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return
	}
	if s.areaOf(path).zone == private && s.level == Namespaces {
		if _, err := os.Stat(c.proc("root" + path)); err == nil {
			return // it has one of its own
		}
	}
	switch zone := s.areaOf(target).zone; {
	case zone == readable || zone == writable:
		s.note("read", target, Allowed)
	case zone == nowhere || zone == closed || zone == private && s.level == Namespaces:
		s.note("read", target, s.refusal(target))
	}
}

// access tells the program that it may write where the supervisor would write for it.
func (s *supervisor) access(c *call) answer {
	path := s.path(c, 1, true)
	s.watchRead(c, path)
	if c.int(2)&unix.W_OK == 0 || s.level != Namespaces || path == "" || s.isOwn(path) {
		return goOn
	}
	at, ok := locate(path, true)
	if !ok {
		return goOn
	}
	defer unix.Close(at.dir)
	name := at.path
	if at.kind() == unix.S_IFDIR {
		name += "/new"
	}
	if s.judgeWrite(name, inPlace) != Allowed {
		return goOn
	}
	return result(unix.Faccessat(at.dir, at.name, uint32(c.int(2)&0o7), 0))
}

// move answers a rename or a hard link. The old name has to be writable too, or the new one would make it so.
func (s *supervisor) move(c *call) answer {
	flags, oldPath, newPath := c.int(4), s.path(c, 1, true), s.path(c, 3, true)
	if c.number == unix.SYS_RENAMEAT {
		flags = 0
	}
	links := c.number == unix.SYS_LINKAT
	from, fromOK := s.admit(c, target{path: oldPath, how: moving, takes: true, follow: links && flags&unix.AT_SYMLINK_FOLLOW != 0})
	if fromOK {
		defer unix.Close(from.dir)
	}
	to, toOK := s.admit(c, target{path: newPath, how: moving})
	if toOK {
		defer unix.Close(to.dir)
	}
	switch {
	case fromOK && toOK && s.isData(from.path) != s.isData(to.path): // no name is protected among its data
		return result(unix.EXDEV)
	case fromOK && toOK && links:
		return result(unix.Linkat(from.dir, from.name, to.dir, to.name, 0))
	case fromOK && toOK:
		return result(unix.Renameat2(from.dir, from.name, to.dir, to.name, uint(flags&^unix.RENAME_WHITEOUT)))
	case fromOK != toOK && (s.isPrivate(oldPath) || s.isPrivate(newPath)):
		return result(unix.EXDEV) // on which a program copies instead
	}
	return goOn
}

func (s *supervisor) isData(path string) bool { return s.Data != "" && within(s.Data, path) }

func (s *supervisor) isPrivate(path string) bool {
	return s.areaOf(filepath.Clean(path)).zone == private
}
