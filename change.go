package extlock

// LockState is how an extension stands with its lock.
type LockState string

// The lock states.
const (
	Locked    LockState = "locked"
	Unlocked  LockState = "unlocked"
	Drifted   LockState = "drifted"
	Missing   LockState = "missing"   // locked, but not on disk
	Editable  LockState = "editable"  // the team's own work: scanned, not fingerprinted
	Generated LockState = "generated" // written by the host itself: scanned, not locked
)

// ChangeType is the way in which a file differs from its record.
type ChangeType string

// The types of change.
const (
	Added       ChangeType = "added"
	Removed     ChangeType = "removed"
	Modified    ChangeType = "modified"
	Mode        ChangeType = "mode"         // the execute bit, or a link checked out as text
	LineEndings ChangeType = "line-endings" // a whole file converted between LF and CRLF
	Litter      ChangeType = "litter"       // left by a file manager, an installer or Python
)

// A Change is one file that differs from its record.
type Change struct {
	Path   string     `json:"path"`
	Type   ChangeType `json:"change"`
	Detail string     `json:"detail,omitempty"`
	// Runs is set where a change of a mild type can alter what is executed:
	// a shell script's line endings, a new execute bit in a plugin's bin
	// folder, cached bytecode.
	Runs bool `json:"-"`
}
