package cmdline

import "github.com/extlock/extlock"

// An Effect is one thing that a shell call would do. Exactly one field is set.
type Effect struct {
	Install *Install
	Extlock *Call
	File    *File
}

// A Verb is what an installer is asked to do.
type Verb string

// The verbs.
const (
	VerbInstall        Verb = "install"
	VerbUpdate         Verb = "update"
	VerbAddServer      Verb = "add-server"
	VerbAddMarketplace Verb = "add-marketplace"
	VerbEnable         Verb = "enable"
)

// An Install is a call to a program that adds or changes extensions.
type Install struct {
	Installer string // "skills", "clawhub", "claude", "gh", ...
	Verb      Verb
	Kind      extlock.Kind // empty if it could be any
	// References are what it would fetch, in extlock's syntax; a local path is absolute.
	References []string
	Skills     []string // those chosen from the references; none means all
	// Names are installed extensions to update or enable, or plugins asked for
	// without a marketplace. An update with none is of everything.
	Names  []string
	Hosts  []string // extlock's names; empty if the installer decides
	Global bool     // it goes to the user's folders or settings, not a project's
	Cwd    string   // where the command runs
	Dir    string   // a folder that it is told to install under, absolute
	// Name and Definition describe the server for VerbAddServer. Raw holds the
	// JSON if the command gave some, and otherwise the portable form of the entry.
	Name       string
	Definition *extlock.Definition
	// Uncertain says why the fields above do not tell exactly what would arrive:
	// a variable, another registry, a list kept elsewhere. No lock can vouch for it then.
	Uncertain string
	// Replays is set if it installs just what the installer's own lock pins. NoServers leaves the servers of that out.
	Replays, NoServers bool
}

// A Call is a command of extlock itself.
type Call struct {
	Command string   // "accept", "pin", "hook uninstall", "quarantine restore"
	Args    []string // the operands after it
	// Flags are by name as typed ("--undo", "-C"), from anywhere on the line.
	// One without a value is "true".
	Flags map[string]string
	// Settings are all the values of --env, each NAME=VALUE.
	Settings []string
	Env      map[string]string // what the script sets for it, such as EXTLOCK_TRUST
}

// Has reports whether a flag is given and not switched off.
func (c *Call) Has(flag string) bool {
	value, ok := c.Flags[flag]
	return ok && !among("false False FALSE f F 0", value)
}

// An Op is what happens to a path.
type Op string

// The operations.
const (
	OpWrite   Op = "write"   // Path is created or changed
	OpRemove  Op = "remove"  // Path goes, with all below it
	OpExtract Op = "extract" // entries whose names are not known appear in the folder Path
	OpMode    Op = "mode"    // permissions or owner change
)

// A File is a change on disk.
type File struct {
	Op      Op
	Program string // "cp", "git"; ">" for a redirection
	// Path is absolute and clean, through the links that the script itself makes
	// but not those on disk. A pattern is replaced by what it matches on disk, and
	// stays as written if that is nothing.
	Path string
	// Unresolved means that Path holds an expansion as written, such as
	// "$DEST/.claude/skills/x". It may then not be absolute.
	Unresolved bool
	Tree       bool // Path may be a folder, with all below it
	Link       bool // Path becomes a link to Source
	// Source is where the content comes from, if known: an absolute path, a URL,
	// or for a clone a reference in extlock's syntax.
	Source  string
	Content *string // the text written, if the script spells it out
	Append  bool
	// Hunks are the lines of an apply_patch for this file; New means that they are all of it.
	Hunks []string
	New   bool
}
