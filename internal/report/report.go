// Package report is the one result that every command gives, and the only way
// out for it: each format writes a copy from which secrets have been removed,
// and escapes what its medium would act on.
package report

import (
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify"
)

// A Report is a command's result. Its JSON names are a contract.
type Report struct {
	Schema     int               `json:"schema"`
	Command    string            `json:"command"`
	Verdict    extlock.Verdict   `json:"verdict"`
	Extensions []Extension       `json:"extensions"`
	Problems   []extlock.Problem `json:"problems"`
	// DryRun is set when the actions were not taken.
	DryRun bool `json:"dry_run,omitempty"`
	// Notes are findings about a host or a lock, not about one extension.
	Notes []Note `json:"notes,omitempty"`
	// SetAside lists what was moved away rather than overwritten or deleted.
	SetAside []Move `json:"set_aside,omitempty"`
	// Protection is what protect has to say of the machine.
	Protection *Protection `json:"protection,omitempty"`

	// Dir and Home shorten paths for people.
	Dir  string `json:"-"`
	Home string `json:"-"`
	// Unsigned is set when a lock was refused, so that locking more would not help.
	Unsigned bool `json:"-"`
	// Now dates the waivers that are suggested.
	Now time.Time `json:"-"`
	// Secrets are values known to be credentials, whatever they look like.
	Secrets []string `json:"-"`
}

// WaiverLife is how long a suggested waiver lasts.
const WaiverLife = 90 * 24 * time.Hour

// New returns an empty report, which passes.
func New(command, dir, home string) *Report {
	return &Report{Schema: 1, Command: command, Verdict: extlock.Pass, Dir: dir, Home: home}
}

// Add appends extensions, and takes on the worst verdict.
func (r *Report) Add(extensions ...Extension) {
	for _, e := range extensions {
		r.Extensions = append(r.Extensions, e)
		r.Verdict = r.Verdict.Worst(e.Verdict)
	}
}

// AddNotes appends the gate's findings about something other than an extension.
func (r *Report) AddNotes(about string, d verify.Decision, next ...Step) {
	for _, j := range d.Findings {
		r.Notes = append(r.Notes, Note{About: about, Judgement: j, Next: next})
	}
	r.Verdict = r.Verdict.Worst(d.Verdict)
}

// AddProblems appends what could not be checked.
func (r *Report) AddProblems(problems ...extlock.Problem) {
	for _, p := range problems {
		r.Problems = append(r.Problems, p)
		r.Verdict = r.Verdict.Worst(extlock.Incomplete)
	}
}

// An Extension is one row of a report.
type Extension struct {
	Kind extlock.Kind `json:"kind"`
	Name string       `json:"name"`
	// Path is the absolute folder, or the declaring file of a server or hook.
	// It is empty for something that is not on disk.
	Path         string               `json:"path"`
	Hosts        []string             `json:"hosts"`
	Scope        extlock.Scope        `json:"scope"`
	Parent       string               `json:"parent"`
	State        string               `json:"state"`
	Lock         extlock.LockState    `json:"lock"`
	Digest       string               `json:"digest"`
	Verdict      extlock.Verdict      `json:"verdict"`
	Signature    extlock.Signature    `json:"signature"`
	Capabilities []extlock.Capability `json:"capabilities"`
	Changes      []extlock.Change     `json:"changes"`
	Findings     []verify.Judgement   `json:"findings"`

	Key         string            `json:"key,omitempty"`
	ParentKey   string            `json:"parent_key,omitempty"`
	Description string            `json:"description,omitempty"`
	Files       int               `json:"files,omitempty"`
	Origin      Origin            `json:"origin,omitempty"`
	Reference   string            `json:"reference,omitempty"`
	Pin         extlock.Pin       `json:"pin,omitzero"`
	Claim       *Claim            `json:"claim,omitempty"`
	Definition  string            `json:"definition,omitempty"`
	Coverage    string            `json:"coverage,omitempty"`
	Uncovered   []string          `json:"uncovered,omitempty"` // the code that is not locked, in words
	Runs        []string          `json:"runs,omitempty"`      // a server's packages, image or address, as its entry has them
	Packages    []extlock.Package `json:"packages,omitempty"`  // its locked tree
	Image       string            `json:"image,omitempty"`
	Sandbox     *extlock.Grants   `json:"sandbox,omitempty"` // a confined server's grants, as they are locked
	Pinned      bool              `json:"pinned,omitempty"`  // it starts through extlock run, or is a plugin that its host does not update
	Approval    *Approval         `json:"approval,omitempty"`
	Action      Action            `json:"action,omitempty"`
	Diff        *Diff             `json:"diff,omitempty"`
	Patches     []Patch           `json:"patches,omitempty"`
	// Shown is set if a person has seen the details, and decided on them.
	Shown bool `json:"-"`
	// NoWaivers is set where a waiver in extlock.toml would not count.
	NoWaivers bool   `json:"-"`
	Next      []Step `json:"next,omitempty"`
}

// An Approval is a catalogue's, of an extension as it is.
type Approval struct {
	Catalog string    `json:"catalog"`
	By      string    `json:"by"`
	Time    time.Time `json:"time"`
	Note    string    `json:"note,omitempty"`
}

// words is empty for no approval.
func (a *Approval) words() string {
	if a == nil {
		return ""
	}
	return strings.TrimSuffix("by "+a.By+" on "+a.Time.Format(time.DateOnly)+": "+a.Note, ": ")
}

// Origin says how a locked extension is known.
type Origin string

// The origins.
const (
	Sourced Origin = "sourced"
	Adopted Origin = "adopted"
)

// A Claim is an origin that another installer wrote down. Nobody checked it.
type Claim struct {
	Installer string `json:"installer"`
	Reference string `json:"reference,omitempty"`
	Version   string `json:"version,omitempty"`
}

// An Action is what a command did to an extension.
type Action string

// The actions.
const (
	Added     Action = "added"
	Locked    Action = "locked"
	Installed Action = "installed"
	Restored  Action = "restored"
	Updated   Action = "updated"
	Outdated  Action = "outdated" // an update would change it
	Skipped   Action = "skipped"  // an update has no source to ask
	Accepted  Action = "accepted"
	Declared  Action = "declared" // it is editable from now on
	Removed   Action = "removed"
	Pinned    Action = "pinned"
	Unpinned  Action = "unpinned"
	Unlocked  Action = "unlocked" // it left the lock, and is still where its host loads it
	Changed   Action = "changed"  // two locks both have it, and differ
	Approved  Action = "approved" // in a catalogue
	Pushed    Action = "pushed"   // to a mirror
	Pruned    Action = "pruned"
	Upgraded  Action = "upgraded"  // its entry has what the latest version of the lock adds
	Rederived Action = "rederived" // its entry was made again from its source, and agrees

	Confined   Action = "confined"
	Unconfined Action = "unconfined"
	Learning   Action = "learning" // its sandbox records what it uses
)

// said words an action that a dry run has not taken as such.
func (a Action) said(dryRun bool) string {
	if dryRun && a != Outdated && a != Skipped {
		return "would be " + string(a)
	}
	return string(a)
}

// A Step is a command that a person may want to type next.
type Step struct {
	Why     string `json:"why"`
	Command string `json:"command"`
}

// A Note is a finding about a host or a file of extlock's own.
type Note struct {
	About string `json:"about"`
	verify.Judgement
	Next []Step `json:"next,omitempty"`
}

// A Move is something set aside.
type Move struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Copy is set where From was edited, and To is how it was before.
	Copy bool `json:"copy,omitempty"`
}

// words are what stands before From, and between it and To.
func (m Move) words() (before, between string) {
	if m.Copy {
		return "A copy of", "as it was is kept in"
	}
	return "What was in", "is kept in"
}
