package store

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// maxLog is the size at which the log starts anew. One older file is kept.
const maxLog = 32 << 20

// Append adds whole lines to the log, which is the record of refusals, approvals
// and quarantines. One write keeps them apart from those of another process.
func (s Store) Append(lines []byte) error {
	err := appendToLog(s.State, lines)
	if errors.Is(err, syscall.EROFS) {
		return appendToLog(s.ConfinedDir(), lines)
	}
	return err
}

func appendToLog(dir string, lines []byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file := filepath.Join(dir, "log.jsonl")
	if in, err := os.Stat(file); err == nil && in.Size() > maxLog {
		_ = os.Rename(file, file+".1") // failing that, the log only grows
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(lines)
	return errors.Join(err, f.Close())
}
