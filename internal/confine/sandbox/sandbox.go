// Package sandbox starts a program that can touch only what a [Policy] gives it.
//
// On Linux the kernel holds the program to reading, and to a network that leads
// nowhere. This process supervises it through seccomp, and acts for it where the
// policy allows more: it writes files in the granted folders, and package egress
// relays its connections. So what a grant must not cover is decided by name, at
// each call, and needs nothing on disk. Where the supervisor lets a call go on,
// the kernel's limits still hold, so a program gains nothing by changing its
// arguments meanwhile.
//
// Package inside is the half that runs in the program's own namespaces.
package sandbox

import (
	"errors"
	"net/url"
	"os/exec"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/server/proc"
	"github.com/extlock/extlock/internal/syntax/environ"
	"github.com/extlock/extlock/internal/syntax/grant"
)

// A Policy says what a program can touch, besides the system's own folders. All paths are absolute.
type Policy struct {
	// Code is its own code and runtime, which stays read-only inside a grant too.
	Code        []string
	Read, Write []string
	// Data is a folder of Code in which it may write the names that MayWrite accepts.
	Data     string
	MayWrite func(name string) bool
	// Closed are left out of any grant that does not name them, or something in them.
	Closed []string
	// Protected may be nil. Where the supervisor writes for the program, it is called only once the program
	// writes to a granted folder or has made many connections.
	Protected func() Protection

	// Home is the user's home folder, and OwnHome the folder that the program gets in its place, unless Home is granted.
	Home, OwnHome string
	// Own are further folders that are the program's alone.
	Own []string

	Net    []grant.Net
	Listen []int
	// OpenNetwork allows every connection and port.
	OpenNetwork bool
	Proxy       func(*url.URL) (*url.URL, error)
	// Browse opens the page of a sign-in. It may be nil.
	Browse func(address string)

	// Required keeps the program from starting where nothing can be enforced.
	Required bool
	// Announce is told what is in force, before the program starts. It may be nil.
	Announce func(Enforcement)
	// Note is told of what was refused, and with NoteUses of what was allowed. It is called from any goroutine.
	Note     func(Access)
	NoteUses bool
}

// An Access is something that a program tried.
type Access struct {
	Kind    string  `json:"kind"` // read, write, net or listen, as a grant has it
	Subject string  `json:"subject"`
	Outcome Outcome `json:"outcome"`
}

// An Outcome is what became of an access.
type Outcome string

// The outcomes.
const (
	Allowed   Outcome = "allowed"
	Denied    Outcome = "denied"
	Closed    Outcome = "closed"    // denied, since it is one of [Policy.Closed]
	Protected Outcome = "protected" // denied, and no grant would allow it
)

// A Level is the means by which a policy is enforced.
type Level string

// The levels.
const (
	Namespaces Level = "namespaces"
	Landlock   Level = "landlock"
	Seatbelt   Level = "seatbelt"
	None       Level = "none"
)

// Enforcement says how well a policy holds on this machine.
type Enforcement struct {
	Level Level `json:"level"`
	// Reason says why no better level could be had.
	Reason string `json:"reason,omitempty"`
	// Gaps say what the program can do although the policy does not allow it.
	Gaps []string `json:"gaps,omitempty"`
}

// ErrUnavailable is the error of a policy that is required, and cannot be enforced.
var ErrUnavailable = errors.New("this system cannot confine a program")

// Start is a [proc.Starter] that confines the program.
func (p *Policy) Start(cmd *exec.Cmd) (*proc.Process, error) {
	process, err := p.start(cmd)
	lacking, ok := errors.AsType[*unavailableError](err)
	if !ok || p.Required {
		return process, err
	}
	p.announce(Enforcement{Level: None, Reason: lacking.reason})
	return proc.Start(cmd)
}

type unavailableError struct{ reason string }

func (e *unavailableError) Error() string { return ErrUnavailable.Error() + ": " + e.reason }
func (e *unavailableError) Unwrap() error { return ErrUnavailable }

func (p *Policy) announce(e Enforcement) {
	if p.Announce != nil {
		p.Announce(e)
	}
}

func (p *Policy) note(kind, subject string, outcome Outcome) {
	if p.Note != nil && (outcome != Allowed || p.NoteUses) {
		p.Note(Access{kind, subject, outcome})
	}
}

func (p *Policy) noteNet(target string, allowed bool) {
	if allowed {
		p.note("net", target, Allowed)
	} else {
		p.note("net", target, Denied)
	}
}

// Detect returns what a policy with network grants would get on this machine, by confining a program that does nothing.
func Detect(home string) (found Enforcement, err error) {
	p := &Policy{Home: home, OpenNetwork: true, Required: true, Announce: func(e Enforcement) { found = e }}
	process, err := p.Start(proc.Command([]string{"/bin/sh", "-c", ":"}, nil, "/"))
	if lacking, ok := errors.AsType[*unavailableError](err); ok {
		return Enforcement{Level: None, Reason: lacking.reason}, nil
	} else if err != nil {
		return found, err
	}
	<-process.Done()
	return found, nil
}

// withoutOutside drops the variables that point to what the program cannot reach. The gate uses a proxy for it.
func withoutOutside(env []string, ownHome bool) []string {
	names := []string{
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy",
		"TMPDIR", "XDG_RUNTIME_DIR", "DISPLAY", "WAYLAND_DISPLAY",
	}
	if ownHome {
		names = append(names, "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
	}
	return environ.Without(slices.Clone(env), names...)
}

// withVariables sets each NAME=VALUE in place of any value that it had.
func withVariables(env []string, settings ...string) []string {
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, "=")
		env = append(environ.Without(env, name), setting)
	}
	return env
}
