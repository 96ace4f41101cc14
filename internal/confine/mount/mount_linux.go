package mount

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// Here is the folder argument for a path that is absolute.
const Here = unix.AT_FDCWD

// A Tree is a mount, with those below it.
type Tree int

// Isolate keeps this namespace's mounts from spreading. With unix.MS_SLAVE those made outside still
// arrive, and with unix.MS_PRIVATE they do not. It is a helper's first mount, and so tells whether the system allows any.
func Isolate(propagation uintptr) error {
	return failure("mount", "/", unix.Mount("", "/", "", unix.MS_REC|propagation, ""))
}

// Clone returns a second view of what is at a path, or of dir itself for an empty one. It does not follow a link at the end.
func Clone(dir int, path string) (Tree, error) {
	const how = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_RECURSIVE | unix.AT_SYMLINK_NOFOLLOW | unix.AT_EMPTY_PATH
	fd, err := unix.OpenTree(dir, path, how)
	return Tree(fd), failure("bind", path, err)
}

// New returns a new file system of a type, such as tmpfs. Options are pairs of name and value.
func New(fsType string, options ...string) (Tree, error) {
	context, err := unix.Fsopen(fsType, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, failure("mount", fsType, err)
	}
	defer unix.Close(context)
	for i := 0; i < len(options) && err == nil; i += 2 {
		err = unix.FsconfigSetString(context, options[i], options[i+1])
	}
	if err == nil {
		err = unix.FsconfigCreate(context)
	}
	fd := -1
	if err == nil {
		fd, err = unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
	}
	return Tree(fd), failure("mount", fsType, err)
}

// Set gives attributes, such as unix.MOUNT_ATTR_RDONLY, to every mount in the tree.
func (t Tree) Set(attributes uint64) error {
	return unix.MountSetattr(int(t), "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
}

// SetTop changes the attributes of the top mount alone.
func (t Tree) SetTop(set, unset uint64) error {
	return unix.MountSetattr(int(t), "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: set, Attr_clr: unset})
}

// Attach puts the tree at a path. A link at the end is covered, not followed.
func (t Tree) Attach(dir int, path string) error {
	return failure("mount", path, unix.MoveMount(int(t), "", dir, path, unix.MOVE_MOUNT_F_EMPTY_PATH))
}

// Close lets go of the tree. One that is attached stays.
func (t Tree) Close() { _ = unix.Close(int(t)) }

// Rebind mounts a path on itself, after a change to its attributes.
func Rebind(dir int, path string, change func(Tree) error) error {
	tree, err := Clone(dir, path)
	if err != nil {
		return err
	}
	defer tree.Close()
	if err := change(tree); err != nil {
		return failure("mount", path, err)
	}
	return tree.Attach(dir, path)
}

// ReadOnly is a change for [Rebind].
func ReadOnly(t Tree) error { return t.Set(unix.MOUNT_ATTR_RDONLY) }

func failure(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// Changes returns what to poll for a mount that comes or goes in this namespace.
func Changes() (unix.PollFd, error) {
	fd, err := unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return unix.PollFd{Fd: int32(fd), Events: unix.POLLPRI}, err
}

// IsPoint reports whether something is mounted at a path. It is false too for one that does not exist.
func IsPoint(dir int, path string) (mounted, exists bool) {
	var stat unix.Statx_t
	err := unix.Statx(dir, path, unix.AT_SYMLINK_NOFOLLOW, 0, &stat)
	return stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0, err == nil
}
