//go:build !linux && !darwin

package store

import (
	"errors"
	"os"
)

type renameFlag int

const noReplace, exchange renameFlag = 1, 2

func renameAt(*os.Root, string, string, renameFlag) error { return errors.ErrUnsupported }
