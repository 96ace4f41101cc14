package verify

import (
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// IsDrift reports whether a change makes an extension another one than was
// approved. The other changes are tolerated, with at most a review.
func IsDrift(c extlock.Change) bool {
	switch c.Type {
	case extlock.Litter:
		return false
	case extlock.Mode, extlock.LineEndings:
		return c.Runs
	}
	return true
}

// lockState compares an extension with its lock.
func (j *judge) lockState() extlock.LockState {
	switch {
	case j.Editable:
		return extlock.Editable
	case j.Generated && j.Record == nil:
		return extlock.Generated
	case j.Record == nil:
		j.tolerated()
		j.unlocked()
		return extlock.Unlocked
	case j.Absent:
		j.raise(RuleMissing, "", "is in the lock, but not on disk")
		return extlock.Missing
	case j.Question == Replacement:
		j.gained()
		return extlock.Locked
	}
	j.tolerated()
	drift := slices.DeleteFunc(slices.Clone(j.Changes), func(c extlock.Change) bool { return !IsDrift(c) })
	// Of the tolerated changes, only these give another fingerprint.
	explained := slices.ContainsFunc(j.Changes, func(c extlock.Change) bool {
		return c.Type == extlock.LineEndings || c.Type == extlock.Mode
	})
	if len(drift) == 0 && !explained && j.Fingerprint != "" && j.Fingerprint != j.Record.Fingerprint {
		j.raise(RuleDrift, "", "has the fingerprint %s, and the lock has %s", j.Fingerprint, j.Record.Fingerprint)
		return extlock.Drifted
	}
	switch {
	case len(drift) == 0:
		return extlock.Locked
	case j.Follows && j.Scanned && len(j.newCapabilities()) == 0:
		j.raise(RuleFollowed, "", "was updated by its host, from the same source and with no new capability")
		return extlock.Drifted
	case j.Follows:
		j.gained()
	}
	for _, c := range drift {
		j.raise(RuleDrift, c.Path, "%s", describe(c, string(c.Type)+" since it was locked"))
	}
	return extlock.Drifted
}

func (j *judge) unlocked() {
	switch {
	case j.Question != Installed || j.Part || j.Kind == extlock.Instructions:
	case j.HasLock:
		j.raise(RuleUnlocked, "", "is not in the lock")
	case j.LockLost:
		j.raise(RuleLockLost, "", "is not locked, because the lock that was here is gone")
	case j.policy.RequireLock:
		j.raise(RuleUnlocked, "", "is not locked, and policy requires a lock")
	}
}

// tolerated reports the changes that are not drift.
func (j *judge) tolerated() {
	for _, c := range j.Changes {
		switch {
		case IsDrift(c):
		case c.Type == extlock.Mode:
			j.raise(RuleMode, c.Path, "%s", describe(c, "has another mode"))
		case c.Type == extlock.LineEndings:
			j.raise(RuleLineEndings, c.Path, "differs from the lock only in its line endings")
		case c.Runs:
			j.raise(RuleBytecodeCache, c.Path, "is cached bytecode, which is not checked and which Python may run in place of its source")
		}
	}
}

func (j *judge) gained() {
	if gained := j.newCapabilities(); len(gained) > 0 {
		j.raise(RuleNewCapability, "", "can now do %s", strings.Join(gained, ", "))
	}
}

func (j *judge) newCapabilities() []string {
	var gained []string
	for _, c := range j.Capabilities {
		if !slices.Contains(j.Record.Capabilities, c) {
			gained = append(gained, string(c))
		}
	}
	return gained
}

func describe(c extlock.Change, plain string) string {
	if c.Detail == "" {
		return plain
	}
	return plain + ": " + c.Detail
}
