package extension

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// An Extension is a [Ref], and all that was learned of it.
type Extension struct {
	Ref
	Origin
	Content

	// Servers are what it has a host start: its own definition if it has one,
	// and a plugin's servers and hooks.
	Servers []Server
	Parts   []Part
	// Offer is set for a server that a source offers.
	Offer *Offer

	Scanned      bool
	Findings     []extlock.Finding
	Capabilities []extlock.Capability
	// InPackages and InTools are the findings in what the fingerprint does not cover.
	InPackages, InTools []extlock.Finding
	// Recorded are its entry's findings, in whatever was not scanned again.
	Recorded lockfile.Findings
	// Rechecked are the capabilities that a scan found where its entry's are not believed.
	Rechecked []extlock.Capability
	// Unrecorded is set if it keeps something from an entry that has no findings.
	Unrecorded bool

	// Errors say what went wrong while the evidence was gathered.
	Errors []error
	// Gaps say why its packages or tools could not be had. The rest can still be locked.
	Gaps []error
	// Learned is set when something was found that its entry lacks.
	Learned bool
}

// Origin is where an extension came from, and who signed it.
type Origin struct {
	Reference, Skill, Description string

	Pin extlock.Pin
	// Main is the package or image that a server without a pin runs.
	Main      extlock.Pin
	Published time.Time
	Signature *extlock.Signature // nil if none was examined
	// SignerClaimed is set for a copy on disk whose signer is unproven: see [Ref.SignerUnproven].
	SignerClaimed bool
	// Follows is set for a plugin that its host has updated from the same source, and may.
	Follows bool
	// Catalog is the list of the marketplace that it was just fetched through.
	Catalog *conf.Value
	// Namesake is the lock's entry of this name, if that is from another source.
	Namesake *lockfile.Entry
}

// Content is an extension's files.
type Content struct {
	Tree        *tree.Tree // held only where they may be installed
	Table       lockfile.Table
	Fingerprint string
	Changes     []extlock.Change // against its entry
	// Unread are the paths that were left out as mutable.
	Unread        []string
	Imported      []string // the absolute paths of the files that a file of instructions imports
	HasRepository bool     // its folder has a .git, which no fingerprint covers
}

// OwnFiles returns the files that it holds, without the stand-in for its definition.
func (c Content) OwnFiles() *tree.Tree {
	return c.Tree.Filter(func(e tree.Entry) bool { return e.Path != lockfile.DefinitionPath })
}

// A Part is a skill, server or hook in a plugin. The plugin's entry covers it.
type Part struct {
	host.Item
	Rel          string // where it lies in the plugin
	Server       int    // its place in [Extension.Servers], if it has a definition
	Digest       string // of its definition
	Capabilities []extlock.Capability
	Err          error
}

// Within returns a path of the plugin as the part sees it, and whether it is the part's.
func (p Part) Within(path string) (string, bool) {
	if rest, ok := strings.CutPrefix(path, p.Rel+"/"); ok {
		return rest, true
	}
	return path, path == p.Rel
}

// New returns an extension of which only its place and its entry are known.
func New(ref Ref) *Extension {
	ext := &Extension{Ref: ref, Findings: slices.Clone(ref.Findings)}
	if ref.Fault != nil {
		ext.Errors = []error{ref.Fault}
	}
	if ref.IsDefined() {
		ext.Servers = []Server{{Kind: ref.Key.Kind, Name: ref.Name, Own: true}}
	}
	entry := ref.Entry
	if entry == nil {
		return ext
	}
	ext.Pin, ext.Reference, ext.Skill = entry.Pin, entry.Reference, entry.Skill
	if entry.Findings != nil {
		ext.Recorded = *entry.Findings
	}
	ext.Unrecorded = entry.Findings == nil
	if ref.IsDefined() {
		ext.Servers[0].Code, ext.Servers[0].Tools = entry.Code, entry.Tools
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Servers)) {
		ext.Servers = append(ext.Servers, Server{Kind: extlock.MCP, Name: name, Code: entry.Servers[name]})
	}
	top := slices.IndexFunc(entry.Code.Packages, func(p extlock.Package) bool { return p.Top })
	if top >= 0 || entry.Code.Image != "" {
		ext.Main = definition.Pins(entry.Code)[max(top, 0)]
	}
	return ext
}

// Clone returns a copy that can be added to without changing e.
func (e *Extension) Clone() *Extension {
	c := *e
	c.Servers, c.Parts, c.Changes = slices.Clone(e.Servers), slices.Clone(e.Parts), slices.Clone(e.Changes)
	c.Findings, c.InPackages, c.InTools = slices.Clip(e.Findings), slices.Clip(e.InPackages), slices.Clip(e.InTools)
	c.Errors, c.Gaps, c.Unread = slices.Clip(e.Errors), slices.Clip(e.Gaps), slices.Clip(e.Unread)
	return &c
}

// Against returns a copy that answers to an entry.
func (e *Extension) Against(entry lockfile.Entry) *Extension {
	c := e.Clone()
	c.Entry = &entry
	return c
}

// WithoutTree returns a copy that holds no files, for a command that keeps thousands.
func (e *Extension) WithoutTree() *Extension {
	c := e.Clone()
	c.Tree = nil
	return c
}

// Handed returns the files that another installer is given, or nil. For a server they are its package or its bundle.
func (e *Extension) Handed() *tree.Tree {
	if e.Offer != nil {
		return e.Offer.Package
	}
	return e.Tree
}

// Edited reports whether a copy on disk holds anything that its entry does not.
func (e *Extension) Edited() bool {
	return len(e.Errors) > 0 || slices.ContainsFunc(e.Changes, verify.IsDrift)
}

// HasChange reports whether any of its files has changed in one of these ways.
func (e *Extension) HasChange(types ...extlock.ChangeType) bool {
	return slices.ContainsFunc(e.Changes, func(c extlock.Change) bool { return slices.Contains(types, c.Type) })
}

// Superseded reports whether a locked copy is just as extlock left it, and it
// is the lock that has moved on, as it does with a git pull.
func (e *Extension) Superseded() bool {
	return len(e.Errors) == 0 && e.Fingerprint == e.Scope.LastInstalled(e.Entry.Key)
}

// SourceFolder returns the folder on disk that its pin names, if it names one.
func (e *Extension) SourceFolder() (string, bool) {
	if e.Pin.Type != extlock.SourceLocal || e.Pin.Revision != "" {
		return "", false
	}
	return filepath.Join(e.Scope.Resolve(e.Pin.Source), filepath.FromSlash(e.Pin.Path)), true
}

// Event returns a line for the log that is about the extension.
func (e *Extension) Event(event, reason string) report.Event {
	line := e.Scope.Event(event, reason)
	line.Kind, line.Name, line.Digest = e.Key.Kind, e.Name, e.Fingerprint
	if e.Key.Root != "" {
		line.Key = e.Key.String()
	}
	return line
}
