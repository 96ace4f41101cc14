package flow

import (
	"fmt"
	"sync"

	"github.com/extlock/extlock"
)

// Mode is the setting in which text was met. It moves severities.
type Mode uint32

// The settings.
const (
	Auto       Mode = 1 << iota // runs unasked: a hook, an install script, a load-time command
	Hidden                      // a reviewer does not see it
	Quoted                      // an example or a warning, not an instruction
	Document                    // in a document, for the agent or a person to run
	Pushed                      // the prose around it presses the reader to run it
	Persisted                   // to be run later from a profile or a scheduler
	Quiet                       // detached, or with its output thrown away
	Tucks                       // from a hidden file
	Tool                        // in an MCP tool's definition
	Guess                       // read on the chance that it is code: gives no capabilities
	Aside                       // a comment or a string of code or data: prose there counts only if it speaks to the agent
	Server                      // started by a host, but then it waits to be called
	Command                     // known to be a command line, and not prose
	Split                       // a command word that held a whole line
	Muted                       // read only for its values
	Noted                       // in the agent's standing instructions, as a document has it written
	Unused                      // a document that is for people, and so gives no capabilities
	Contained                   // in the recipe for a container, and so not on the user's machine
	Installing                  // a server's install script, which extlock does not run
	Looking                     // a hook that is only for tools that search
)

// Language names a reader.
type Language uint8

// The languages.
const (
	Unknown Language = iota
	Sh
	Python
	JavaScript
	PowerShell
	Ruby
	Perl
	PHP
	CLike // Go, Rust, Java, C#, Swift, Lua and the like
	Markdown
	Prose
	Data // JSON, YAML, TOML, XML and other settings
)

// A Bundle gives the readers access to one another and to the other files.
type Bundle interface {
	// Read analyses code, and returns what it prints. With Unknown, the
	// language is told from the text.
	Read(s *Scope, lang Language, code Value, in Input) Value
	// Find returns the text file that ref names, seen from the file at from.
	Find(from, ref string) (*File, bool)
}

// Input is what a program is started with.
type Input struct {
	Args  []Value
	Stdin Value
}

// A File is text that findings can point into.
type File struct {
	Path     string
	Text     string
	Lang     Language
	Part     int  // which part Text is, from 0, when a large file is read in parts
	Skipped  int  // lines before that part
	Lineless bool // Text was extracted, so its lines are not the file's
	Memo     *Memo

	from    *File // the file that led the reader here
	started bool  // it is being run as a program
}

// A Memo keeps what a reader made of a file that many others import.
type Memo struct {
	mu     sync.Mutex
	lang   Language
	parsed any
}

// Parsed returns the result of parse, which must never be changed, if text is
// the whole of a file that has a memo.
func Parsed[T any](f *File, lang Language, text string, parse func() T) (parsed T, ok bool) {
	if f.Memo == nil || text != f.Text {
		return parsed, false
	}
	f.Memo.mu.Lock()
	defer f.Memo.mu.Unlock()
	if f.Memo.parsed == nil {
		f.Memo.lang, f.Memo.parsed = lang, parse()
	}
	parsed, ok = f.Memo.parsed.(T)
	return parsed, ok && f.Memo.lang == lang
}

// Effect is a set of things that code was seen to do.
type Effect uint16

// The effects.
const (
	Networks Effect = 1 << iota
	Detaches
	RunsHidden // a program in a hidden or temporary folder
	Hijacks    // redefines a common command
	Alarms     // gave a finding that blocks
	Reads      // a credential store
	Branches   // does one thing or another
	Verifies   // checks a digest or a signature
	Weakens    // changed a value that protects the agent, in settings that it may go on to write
	Foreign    // a hook or a server that it sets up is not the bundle's own
	Harms      // gave a finding that blocks wherever it is
)

// MaxDepth bounds code within code: strings that are run, layers of encoding,
// files that start files.
const MaxDepth = 12

// A Run is the analysis of one file and of what it leads to.
type Run struct {
	Bundle  Bundle
	Out     *Collector
	Effects Effect

	written     map[string]Value // files made so far
	ran         map[ranKey]outcome
	unpacked    Value  // the last archive from outside, and where it went
	folder      string // the current one, if it is one that matters
	staged      Value  // the last secret that was copied into a file
	unpackedIn  string
	temporaries int
	nested      int // bytes of derived text that may still be read
	refused     bool
	work        int // bytes of values and tokens that may still be handled
	borrowed    int // bytes of other files that may still be read
}

// An outcome is what a file printed and did when it was started.
type outcome struct {
	out     Value
	effects Effect
}

type ranKey struct {
	path  string
	mode  Mode
	taint Taint
}

// A Scope is a position in a file, and the setting there.
type Scope struct {
	*Run
	File  *File
	Mode  Mode
	Depth int

	base, at int
	pinned   bool // the text being read is not a part of File.Text
}

// NewScope starts the analysis of f. Its budgets are proportional to the size
// of f, which keeps the whole scan linear.
func NewScope(b Bundle, out *Collector, f *File) *Scope {
	n := len(f.Text)
	return &Scope{File: f, Run: &Run{Bundle: b, Out: out, nested: 8*n + 1<<20, work: 32*n + 8<<20, borrowed: 16*n + 128<<10}}
}

// Seek moves to an offset in the text being read.
func (s *Scope) Seek(offset int) {
	if !s.pinned {
		s.at = s.base + offset
	}
}

// Offset returns the position in the file.
func (s *Scope) Offset() int { return s.at }

// Part returns the scope for a slice of the text being read.
func (s *Scope) Part(offset int, mode Mode) *Scope {
	sub := *s
	sub.Narrow(offset)
	sub.Mode |= mode
	return &sub
}

// Follow gives s the position and the setting of another scope in its file.
func (s *Scope) Follow(t *Scope) {
	s.Mode, s.Depth, s.base, s.at, s.pinned = t.Mode, t.Depth, t.base, t.at, t.pinned
}

// Narrow makes s itself the scope for a slice of its text.
func (s *Scope) Narrow(offset int) {
	s.Seek(offset)
	s.base = s.at
}

// In returns the scope for another file.
func (s *Scope) In(f *File) *Scope {
	mode := s.Mode &^ (Document | Pushed | Guess | Command | Quiet)
	if s.Is(Server) {
		mode &^= Auto
	}
	return &Scope{Run: s.Run, File: f, Mode: mode, Depth: s.Depth + 1}
}

// Derived returns the scope for text that was computed at this position.
func (s *Scope) Derived(mode Mode) *Scope {
	sub := *s
	sub.pinned, sub.Mode, sub.Depth = true, s.Mode|mode, s.Depth+1
	return &sub
}

// Is reports whether any of the given modes holds.
func (s *Scope) Is(m Mode) bool { return s.Mode&m != 0 }

// Shown reports whether this is a document's command, in plain sight and not pressed on the reader.
func (s *Scope) Shown() bool { return s.Is(Document) && !s.Is(Quiet|Pushed|Hidden|Auto) }

// Nested reads code that was computed at this position.
func (s *Scope) Nested(lang Language, code Value, mode Mode, in Input) Value {
	if code.Opaque() {
		return Value{}
	}
	s.nested -= len(code.Text) + 16
	switch {
	case s.Depth >= MaxDepth:
		s.Limit(fmt.Sprintf("holds code or encodings nested more than %d deep", MaxDepth))
	case s.nested < 0:
		s.Limit("computes more than 8 times its own size in code")
	default:
		return s.Bundle.Read(s.Derived(mode), lang, code, in)
	}
	return Value{}
}

// Spend charges for work that is not bounded by the text being read, such as
// each use of a long value. When it reports false, the file has been refused.
func (s *Scope) Spend(n int) bool {
	if s.work >= 0 {
		if s.work -= n; s.work < 0 {
			s.Limit("takes far more work to follow than its size allows")
		}
	}
	return s.work >= 0
}

// Use returns the value of a variable, without its text once work has run out.
func (s *Scope) Use(v Value) Value {
	if len(v.Text) > 128 && !s.Spend(len(v.Text)) {
		v.Text = Hole
	}
	return v
}

// Observe returns the effects that f adds.
func (s *Scope) Observe(f func()) Effect {
	before := s.Effects
	s.Effects = 0
	f()
	seen := s.Effects
	s.Effects |= before
	return seen
}

// Borrow returns another file of the bundle, if the budget allows. Every file
// is also read by itself, so only flows between files are lost past it.
func (s *Scope) Borrow(ref string) (*File, bool) {
	if s.borrowed <= 0 || s.Depth >= MaxDepth/2 {
		return nil, false
	}
	f, ok := s.Bundle.Find(s.File.Path, ref)
	if !ok || f.Path == s.File.Path {
		return nil, false
	}
	s.borrowed -= len(f.Text) + 256
	if s.work >= 0 {
		s.work += 32 * len(f.Text)
	}
	f.from = s.File
	if !s.Is(Guess | Quoted) {
		s.Out.leads = append(s.Out.leads, Lead{From: s.position(), To: f.Path, Auto: s.Is(Auto)})
	}
	return f, true
}

// Limit refuses the file.
func (s *Scope) Limit(reason string) {
	if s.refused {
		return
	}
	s.refused = true
	s.Out.Add(extlock.Finding{Rule: extlock.RuleLimit, Severity: extlock.High, Path: s.File.Path, Message: reason})
}

// Can records a capability.
func (s *Scope) Can(class, subject string) {
	if !s.Is(Quoted | Guess | Muted | Unused) {
		s.Out.Can(class, subject)
	}
}

// Worse is a when cond holds, and b otherwise.
func Worse(cond bool, a, b extlock.Severity) extlock.Severity {
	if cond {
		return a
	}
	return b
}
