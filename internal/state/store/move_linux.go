package store

import "golang.org/x/sys/unix"

type renameFlag = uint

const noReplace, exchange renameFlag = unix.RENAME_NOREPLACE, unix.RENAME_EXCHANGE

var renameWithFlag = unix.Renameat2
