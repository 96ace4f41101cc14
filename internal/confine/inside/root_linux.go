//go:build amd64 || arm64

package inside

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/extlock/extlock/internal/confine/mount"
)

// A root is the server's file system.
type root struct {
	mount.Tree
	texts  int
	hidden []Place
	// changes is ready when a mount has come or gone.
	changes unix.PollFd
}

// buildRoot makes a root of only the given places, and moves this process into it.
func buildRoot(places []Place, supervised bool) (*root, error) {
	tree, err := mount.New("tmpfs", "mode", "0755")
	if err != nil {
		return nil, refusal(err)
	}
	// On top of the old root it hides nothing, since this process's own root stays beneath.
	if err := tree.Attach(mount.Here, "/"); err != nil {
		return nil, refusal(err)
	}
	r := &root{Tree: tree, hidden: slices.DeleteFunc(slices.Clone(places), func(p Place) bool { return p.Kind != Hidden })}
	r.changes, _ = mount.Changes() // without /proc there is nothing to poll, and poll skips it
	for _, place := range places {
		// A path may have gone since the supervisor looked.
		if err := r.add(place, supervised); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot give the server %s: %w", place.Path, err)
		}
	}
	r.addProc()
	return r, errors.Join(r.SetTop(unix.MOUNT_ATTR_RDONLY, 0), unix.Fchdir(int(r.Tree)), unix.PivotRoot(".", "."),
		unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"))
}

// hideAgain covers each hidden path that another process has replaced, which takes its mount away.
func (r *root) hideAgain() error {
	const attempts = 10 // it may be replaced again meanwhile, and with no mount on it, nothing would tell of that
	for _, place := range r.hidden {
		var err error
		for i := 0; isUncovered(place.Path); i++ {
			if i == attempts {
				return fmt.Errorf("%s has been replaced, and cannot be hidden again: %w", place.Path, cmp.Or(err, error(unix.EAGAIN)))
			}
			err = r.add(place, true)
		}
	}
	return nil
}

func isUncovered(path string) bool {
	mounted, exists := mount.IsPoint(mount.Here, path)
	return exists && !mounted
}

func (r *root) add(place Place, supervised bool) error {
	const inert = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	switch place.Kind {
	case Brokered:
		if !supervised {
			return r.bind(place.Path, place.Path, inert)
		}
		fallthrough
	case ReadOnly, Socket:
		return r.bind(place.Path, place.Path, inert|unix.MOUNT_ATTR_RDONLY)
	case Kept:
		if supervised {
			return nil
		}
		return r.bind(place.Path, place.Path, inert|unix.MOUNT_ATTR_RDONLY)
	case Writable:
		return r.bind(cmp.Or(place.Source, place.Path), place.Path, inert)
	case Device:
		return r.bind(place.Path, place.Path, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_RDONLY)
	case Listed:
		return r.at(place.Path, func(dir int, name string) error { return makePoint(dir, name, true) })
	case Link:
		return r.at(place.Path, func(dir int, name string) error {
			_ = unix.Unlinkat(dir, name, 0)             // a private home keeps the link of an earlier start
			_ = unix.Symlinkat(place.Source, dir, name) // inside a read-only place, the real link is there
			return nil
		})
	case Hidden:
		if info, err := os.Stat(place.Path); err != nil || !info.IsDir() {
			return cmp.Or(err, r.bind(os.DevNull, place.Path, inert|unix.MOUNT_ATTR_RDONLY)) // with no devices, it cannot be opened
		}
		return r.scratch(place.Path, "0700")
	case Scratch:
		return r.scratch(place.Path, "1777")
	case Text:
		return r.text(place)
	}
	return errors.ErrUnsupported
}

func (r *root) bind(source, path string, attributes uint64) error {
	// The supervisor has resolved every link. One that is there now was put there since.
	fd, err := unix.Openat2(mount.Here, source, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	tree, err := mount.Clone(fd, "")
	if err != nil {
		return err
	}
	defer tree.Close()
	var stat unix.Stat_t
	if err := errors.Join(tree.Set(attributes), unix.Fstat(fd, &stat)); err != nil {
		return err
	}
	return r.attach(tree, path, stat.Mode&unix.S_IFMT == unix.S_IFDIR)
}

func (r *root) scratch(path, mode string) error {
	tree, err := mount.New("tmpfs", "mode", mode)
	if err != nil {
		return err
	}
	defer tree.Close()
	return r.attach(tree, path, true)
}

// text covers a file, or a link, with one that the helper writes.
func (r *root) text(place Place) error {
	r.texts++
	name := ".text" + strconv.Itoa(r.texts)
	fd, err := unix.Openat(int(r.Tree), name, unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o444)
	if err != nil {
		return err
	}
	_, err = unix.Write(fd, []byte(place.Source))
	if err := errors.Join(err, unix.Close(fd)); err != nil {
		return err
	}
	tree, err := mount.Clone(int(r.Tree), name)
	if err != nil {
		return err
	}
	defer tree.Close()
	return errors.Join(mount.ReadOnly(tree), r.at(place.Path, tree.Attach))
}

// addProc gives the server its own processes. A container that covers a part of /proc forbids that, and most servers do without.
func (r *root) addProc() {
	tree, err := mount.New("proc")
	if err != nil {
		return
	}
	defer tree.Close()
	// Root owns the kernel's settings there, and needs no capability to write them.
	if os.Geteuid() != 0 || mount.ReadOnly(tree) == nil {
		_ = r.attach(tree, "/proc", true)
	}
}

func (r *root) attach(tree mount.Tree, path string, folder bool) error {
	return r.at(path, func(dir int, name string) error {
		if err := makePoint(dir, name, folder); err != nil {
			return err
		}
		return tree.Attach(dir, name)
	})
}

// at calls do with the folder of a path in the new root, which it makes if need be. It follows no link.
func (r *root) at(path string, do func(dir int, name string) error) error {
	dir, names := int(r.Tree), strings.Split(strings.TrimPrefix(path, "/"), "/")
	for _, name := range names[:len(names)-1] {
		const how = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
		next, err := unix.Openat(dir, name, how, 0)
		if err != nil {
			if err = makePoint(dir, name, true); err == nil {
				next, err = unix.Openat(dir, name, how, 0)
			}
		}
		if err != nil {
			return err
		}
		defer unix.Close(next)
		dir = next
	}
	return do(dir, cmp.Or(names[len(names)-1], "."))
}

// makePoint makes sure of a folder, or of a file. In the private home, a link or something empty may be in the way, and is removed.
func makePoint(dir int, name string, folder bool) error {
	var stat unix.Stat_t
	if unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil {
		switch kind := stat.Mode & unix.S_IFMT; {
		case kind != unix.S_IFLNK && folder == (kind == unix.S_IFDIR):
			return nil
		case kind == unix.S_IFDIR:
			_ = unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) // what stays makes the next call fail
		case kind == unix.S_IFLNK || stat.Size == 0:
			_ = unix.Unlinkat(dir, name, 0)
		}
	}
	if folder {
		return unix.Mkdirat(dir, name, 0o755)
	}
	return unix.Mknodat(dir, name, unix.S_IFREG|0o644, 0)
}
