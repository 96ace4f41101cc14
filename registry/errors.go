package registry

import (
	"errors"
	"fmt"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/web"
)

// An error from this package is an [extlock.Refusal], or wraps one of these
// where the cause is known. The wording of errors may change.
var (
	ErrNotFound    = web.ErrNotFound                          // the source answered, and has no such thing
	ErrNotAllowed  = web.ErrNotAllowed                        // it refused the credentials, or led to a private address
	ErrUnreachable = web.ErrUnreachable                       // it gave no usable answer; a later try may work
	ErrOffline     = web.ErrOffline                           // see Options.Offline
	ErrUntrusted   = errors.New("the project is not trusted") // see Options.Trusted
	ErrAmbiguous   = errors.New("ambiguous")                  // the reference has several readings, which the error names
	ErrReference   = errors.New("not a usable reference")     // a mistake in what was asked for
)

func failf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
}

func refuse(rule, format string, args ...any) error {
	return &extlock.Refusal{Rule: rule, Reason: fmt.Sprintf(format, args...)}
}

func changed(format string, args ...any) error {
	return refuse(extlock.RuleSourceChanged, format, args...)
}

// gone turns "not found" into a refusal, for something that a pin says was there.
func gone(err error) error {
	if errors.Is(err, ErrNotFound) {
		return changed("the source no longer has what was pinned (%v)", err)
	}
	return err
}

// about names the reference in an error. A refusal is shown by its fields, so
// there the name goes into the reason.
func about(name string, err error) error {
	if err == nil {
		return nil
	}
	r, refused := errors.AsType[*extlock.Refusal](err)
	switch {
	case !refused:
		return fmt.Errorf("%s: %w", name, err)
	case r.Path != "":
		return &extlock.Refusal{Rule: r.Rule, Path: r.Path, Reason: r.Reason + " (in " + name + ")"}
	}
	return refuse(r.Rule, "%s: %s", name, r.Reason)
}
