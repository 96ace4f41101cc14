package store

import (
	"io/fs"
	"os"
	"strings"
)

// inherit gives a new file or folder the owner and mode of the one that it
// replaces. Only root may give files away, so anyone else keeps just the group.
func inherit(root *os.Root, name string, old fs.FileInfo) error {
	fresh, err := root.Lstat(name)
	if err != nil || fresh.Mode().Type() != old.Mode().Type() {
		return err
	}
	if owner := ownerOf(old); owner != ownerOf(fresh) {
		err := fs.WalkDir(root.FS(), name, func(inner string, _ fs.DirEntry, err error) error {
			if err == nil && root.Lchown(inner, owner.user, owner.group) != nil {
				_ = root.Lchown(inner, -1, owner.group) // refused to someone outside that group
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	mode := old.Mode() & (fs.ModePerm | fs.ModeSetgid | fs.ModeSticky)
	if old.IsDir() {
		mode |= 0o700 // a folder that cannot be written cannot be moved either
	}
	return root.Chmod(name, mode)
}

// inheritInside gives everything in a new folder the mode of its namesake in the
// folder that it replaces. Only whether a file is executable follows the new one.
func inheritInside(root *os.Root, dir, replaces string, replaced fs.FileInfo) error {
	if !replaced.IsDir() {
		return nil
	}
	return fs.WalkDir(root.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == dir || entry.Type() == fs.ModeSymlink {
			return err
		}
		fresh, err := entry.Info()
		old, absent := root.Lstat(replaces + strings.TrimPrefix(name, dir))
		if err != nil || absent != nil || old.Mode().Type() != entry.Type() {
			return err
		}
		mode := old.Mode().Perm() | 0o400
		switch executable := fresh.Mode()&0o111 != 0; {
		case entry.IsDir():
			mode |= 0o700 | fresh.Mode()&fs.ModeSetgid
		case !executable:
			mode &^= 0o111
		case mode&0o100 == 0:
			mode |= mode & 0o444 >> 2
		}
		return root.Chmod(name, mode)
	})
}

type owner struct{ user, group int }
