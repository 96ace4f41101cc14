package scope

import (
	"context"
	"errors"
	"fmt"

	"github.com/extlock/extlock/internal/report"
)

// A UsageError is a request that cannot be carried out as it was put, or a
// configuration or lock that cannot be read.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }
func (e *UsageError) Unwrap() error { return e.Err }

// ErrUsage is what every [UsageError] is, for [errors.Is].
var ErrUsage = errors.New("wrong usage")

// Is reports whether target is [ErrUsage].
func (e *UsageError) Is(target error) bool { return target == ErrUsage }

// Usage returns err as a [UsageError], or nil if it is nil.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return &UsageError{err}
}

// Usagef returns a new [UsageError].
func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }

// A RefusedError ends a command before it starts on any extension, and carries
// the report that says why.
type RefusedError struct{ Report *report.Report }

func (e *RefusedError) Error() string { return "refused" }

// Describe returns the cause of an error. For a [RefusedError] that is the first note of its report.
func Describe(err error) string {
	refused, ok := errors.AsType[*RefusedError](err)
	switch {
	case !ok:
		return err.Error()
	case len(refused.Report.Notes) > 0:
		return refused.Report.Notes[0].About + " " + refused.Report.Notes[0].Message
	}
	return "the verdict is " + string(refused.Report.Verdict)
}

// Interruption returns nil while ctx lasts, and then an error that wraps that of ctx.
func Interruption(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	return interruption{ctx.Err()}
}

type interruption struct{ cause error }

func (interruption) Error() string   { return "interrupted; nothing was changed" }
func (e interruption) Unwrap() error { return e.cause }
