package scope

import (
	"context"

	"github.com/extlock/extlock/internal/state/store"
)

// Acquire takes the sole right to change the scope, and recovers from an interrupted change.
func (s *Scope) Acquire(ctx context.Context) error {
	if s.tx != nil {
		return nil
	}
	tx, err := s.Begin(ctx)
	s.tx = tx
	return err
}

// Begin is like [Scope.Acquire], for a caller that closes the transaction itself.
func (s *Scope) Begin(ctx context.Context) (*store.Tx, error) {
	tx, err := s.Store.Begin(ctx, s.Dir, func() { s.UI.Notice("waiting for another extlock to finish") })
	if err == nil {
		s.tellRecovery()
	}
	return tx, err
}

// Settle lets a command that only reads see a whole state. It waits for a
// change that is under way, and deals with one that was cut short.
func (s *Scope) Settle(ctx context.Context) error {
	if s.Store.Busy(s.Dir) {
		return s.Acquire(ctx)
	}
	s.tellRecovery()
	return nil
}

// tellRecovery passes on what was done about an interrupted change, by this command or an earlier one.
func (s *Scope) tellRecovery() {
	if s.Mode.Unattended {
		return
	}
	for _, message := range s.Store.TakeMessages(s.Dir) {
		s.UI.Alert(message)
	}
}

// Tx returns the transaction of a command that has acquired its scope.
func (s *Shared) Tx() *store.Tx { return s.tx }

// Release lets other processes change the scope.
func (s *Shared) Release() {
	if s.tx != nil {
		s.tx.Close()
		s.tx = nil
	}
}
