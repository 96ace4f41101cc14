//go:build amd64 || arm64

package sandbox

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A spot is a name in a folder that is held open, so that it stays the place that was judged.
type spot struct {
	dir        int
	name, path string // path has no link in it
}

// locate finds a path as this process sees it. It fails if the folder does not exist.
func locate(path string, follow bool) (at spot, ok bool) {
	const maxLinks = 40
	for range maxLinks {
		folder, name := filepath.Split(strings.TrimRight(path, "/"))
		if name == "." || name == ".." {
			if path, ok = realFolder(path); !ok {
				return at, false
			}
			folder, name = filepath.Split(path)
		}
		dir, err := openFolder(folder)
		if err != nil || name == "" {
			unix.Close(dir)
			return at, false
		}
		folder, _ = os.Readlink(descriptorPath(dir))
		leads := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(dir, name, leads)
		if !follow || err != nil {
			return spot{dir, name, filepath.Join(folder, name)}, true
		}
		unix.Close(dir)
		if path = string(leads[:n]); path[0] != '/' {
			path = folder + "/" + path
		}
	}
	return at, false
}

// openFolder does not go through the links in /proc, which would be this process's own.
func openFolder(path string) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{
		Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS,
	})
}

func realFolder(path string) (string, bool) {
	dir, err := openFolder(path)
	if err != nil {
		return "", false
	}
	defer unix.Close(dir)
	path, err = os.Readlink(descriptorPath(dir))
	return path, err == nil
}

func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// opened calls do with a path to the very file that is at the spot, for a call that would otherwise follow a link there.
func (at spot) opened(do func(path string) error) error {
	fd, err := unix.Openat2(at.dir, at.name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return do(descriptorPath(fd))
}

// kind returns the type of file that is at the spot, or 0.
func (at spot) kind() uint32 {
	var stat unix.Stat_t
	_ = unix.Fstatat(at.dir, at.name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return stat.Mode & unix.S_IFMT
}
