package store

import (
	"errors"
	"io/fs"
	"os"
)

func exists(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return err == nil
}

// moveNew renames from to to, and fails with [fs.ErrExist] if something is there.
func moveNew(root *os.Root, from, to string) error {
	err := renameAt(root, from, to, noReplace)
	if !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if exists(root, to) {
		return &fs.PathError{Op: "move", Path: to, Err: fs.ErrExist}
	}
	return root.Rename(from, to)
}

// swapSuffix ends a file's second name while it is being swapped in.
const swapSuffix = ".swap"

// swapIn moves the file in to place, and the file that was there to out. The
// place is never empty. Where the system can exchange two names at once, a
// file that another program saves at that moment ends up in one or the other.
func swapIn(root *os.Root, in, place, out string) error {
	if root.Link(in, in+swapSuffix) == nil {
		exchanged := renameAt(root, in+swapSuffix, place, exchange) == nil
		if err := settleSwap(root, in, out); exchanged || err != nil {
			return err
		}
	}
	if root.Link(place, out) != nil {
		if err := root.Rename(place, out); err != nil {
			return err
		}
	}
	return root.Rename(in, place)
}

// settleSwap ends an exchange that [swapIn] has begun, or takes its start back.
func settleSwap(root *os.Root, in, out string) error {
	second, err := root.Lstat(in + swapSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if first, err := root.Lstat(in); err == nil && os.SameFile(first, second) {
		return root.Remove(in + swapSuffix)
	}
	if err := root.Remove(in); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return root.Rename(in+swapSuffix, out)
}
