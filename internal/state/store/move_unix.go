//go:build linux || darwin

package store

import (
	"errors"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// renameAt renames with one of the flags that only the system call has.
func renameAt(root *os.Root, from, to string, flag renameFlag) error {
	fromDir, err := root.Open(path.Dir(from))
	if err != nil {
		return err
	}
	defer fromDir.Close()
	toDir, err := root.Open(path.Dir(to))
	if err != nil {
		return err
	}
	defer toDir.Close()
	err = renameWithFlag(int(fromDir.Fd()), path.Base(from), int(toDir.Fd()), path.Base(to), flag)
	if errors.Is(err, unix.EINVAL) { // the answer of a file system that lacks the flag, such as NFS
		return errors.ErrUnsupported
	}
	return err
}
