package store

import "golang.org/x/sys/unix"

type renameFlag = uint32

const noReplace, exchange renameFlag = unix.RENAME_EXCL, unix.RENAME_SWAP

var renameWithFlag = unix.RenameatxNp
