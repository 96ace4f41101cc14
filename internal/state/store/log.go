package store

import (
	"errors"
	"os"
	"path/filepath"
)

// maxLog is the size at which the log starts anew. One older file is kept.
const maxLog = 32 << 20

// logFile is the record of refusals, approvals and quarantines, in JSON Lines.
func (s Store) logFile() string { return filepath.Join(s.State, "log.jsonl") }

// Append adds whole lines to the log. One write keeps them apart from those of
// another process.
func (s Store) Append(lines []byte) error {
	if err := os.MkdirAll(s.State, 0o700); err != nil {
		return err
	}
	if in, err := os.Stat(s.logFile()); err == nil && in.Size() > maxLog {
		_ = os.Rename(s.logFile(), s.logFile()+".1") // failing that, the log only grows
	}
	f, err := os.OpenFile(s.logFile(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(lines)
	return errors.Join(err, f.Close())
}
