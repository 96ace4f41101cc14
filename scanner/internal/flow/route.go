package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// A Position is a place in a file of the bundle.
type Position struct {
	Path   string
	Part   int // as in [File]
	Offset int
	Size   int // of the text that Offset is in, which may be a cleaned form of the part
}

// A Lead is a step that a reader took from one file into another.
type Lead struct {
	From Position
	To   string
	Auto bool // the host runs the command that took it
}

// Compare orders leads by their places.
func (l Lead) Compare(m Lead) int {
	return cmp.Or(cmp.Compare(l.From.Path, m.From.Path), cmp.Compare(l.To, m.To), cmp.Compare(l.From.Offset, m.From.Offset))
}

// A Route says how a host comes to a position.
type Route struct {
	Reach extlock.Reach
	Via   []string
	// Doubtful is set where an unreached position could well be met all the same.
	Doubtful bool
}

// A Router knows the routes through one bundle.
type Router interface{ Route(Position) Route }

// A Branch is a stretch of a program that runs only if one of its words is given as a subcommand.
type Branch struct {
	Words    []string
	From, To int
}

// Subcommand reports whether a word is spelled as subcommands and their options are.
func Subcommand(word string) bool {
	return word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}

// A Function is the stretch of a program that defines a name.
type Function struct {
	Name     string
	From, To int
}

// Subcommands returns the words of the widest branch around an offset, or nil if there is none.
func Subcommands(branches []Branch, offset int) (words []string) {
	width := 0
	for _, b := range branches {
		if offset >= b.From && offset < b.To && b.To-b.From > width {
			words, width = b.Words, b.To-b.From
		}
	}
	return words
}

// RunsByName reports whether a tool runs a file for its name alone, as pytest does conftest.py.
func RunsByName(name string) bool {
	switch name {
	case "setup.py", "conftest.py", "sitecustomize.py", "usercustomize.py", ".envrc", "build.rs", "extconf.rb":
		return true
	}
	return strings.HasSuffix(name, ".pth")
}

// A note is a finding, with what is needed to weigh it once the whole bundle has been read.
type note struct {
	extlock.Finding
	at      Position
	trail   extlock.Chain // the files that the reader went through, if it started in another
	started bool          // the file was run as a program, and not called into
	mode    Mode
	harm    bool // it has no honest use
}

// weigh gives a note its reach, and lowers what nothing leads to.
func (n *note) weigh(router Router) {
	route := n.route(router)
	n.Reach, n.Via = route.Reach, extlock.NewChain(route.Via...)
	if route.Reach != extlock.Unreached {
		if n.mode&Auto != 0 {
			n.Reach = extlock.ReachAuto
		}
		return
	}
	if most := n.mostUnreached(route.Doubtful); n.Severity.Compare(most) > 0 {
		n.Severity = most
	}
}

// route is that of the file in which the reading started: a library that erases
// whatever a test tells it to is not thereby reached.
func (n *note) route(router Router) Route {
	trail := n.trail.Paths()
	if len(trail) == 0 {
		return router.Route(n.at)
	}
	route := router.Route(Position{Path: trail[0]})
	if route.Reach == extlock.Unreached {
		return route
	}
	// A subcommand may still leave out the file, or this part of a program.
	at := Position{Path: n.Path}
	if n.started {
		at = n.at
	}
	if own := router.Route(at); own.Reach == extlock.Unreached {
		return own
	}
	route.Via = slices.Concat(route.Via, trail[1:])
	return route
}

// mostUnreached returns the highest severity that a note keeps when it is not reached.
func (n *note) mostUnreached(doubtful bool) extlock.Severity {
	// Text that was read on the chance that it is code, such as a string in test data, is only a string.
	isCode := n.mode&Guess == 0 || n.mode&Hidden != 0
	switch {
	case n.harm && isCode, n.Rule == extlock.RuleLimit:
		return extlock.Critical
	case n.Severity.Compare(extlock.High) < 0:
		return extlock.Low
	case doubtful, isCode && unexplained(n.Rule):
		return extlock.Medium
	}
	return extlock.Low
}

// unexplained reports whether a rule finds what no installer needs, or what cannot be read at all.
func unexplained(id string) bool {
	switch id {
	case rule.Executable, rule.Bytecode, rule.Unanalysed, rule.DecodeExec, rule.Exfiltration, rule.RemoteShell, rule.Destructive:
		return true
	}
	return false
}
