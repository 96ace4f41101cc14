package store

import (
	"io/fs"
	"os"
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

type owner struct{ user, group int }
