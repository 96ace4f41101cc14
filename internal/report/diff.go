package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/lockfile"
)

// A Diff is what a person approves when one record replaces another, apart
// from the files, which are an extension's Changes.
type Diff struct {
	Source       *Pair `json:"source,omitempty"`
	Version      *Pair `json:"version,omitempty"`
	Signer       *Pair `json:"signer,omitempty"`
	Definition   *Pair `json:"definition,omitempty"`
	Capabilities Sets  `json:"capabilities,omitzero"`
	Waived       Sets  `json:"waived,omitzero"`
	Findings     Sets  `json:"findings,omitzero"`
	Packages     Sets  `json:"packages,omitzero"`
	Tools        Sets  `json:"tools,omitzero"`
	// Sandbox is "on" or "off", and Grants are the lines of [extlock.Grants].
	Sandbox *Pair `json:"sandbox,omitempty"`
	Grants  Sets  `json:"grants,omitzero"`
}

// A Pair is a value before and after. Either may be empty.
type Pair struct {
	Old string `json:"old"`
	New string `json:"new"`
}

// Sets is what a list gained and lost.
type Sets struct {
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
}

// Between compares two records of an extension.
func Between(old, next lockfile.Entry) *Diff {
	toolLine := func(t extlock.Tool) string { return string(t.Kind) + " " + t.Name + " " + t.Digest + " " + t.JSON }
	return &Diff{
		Source:       pair(source(old.Pin), source(next.Pin)),
		Version:      pair(Version(old.Pin), Version(next.Pin)),
		Signer:       pair(signers(old.Signers), signers(next.Signers)),
		Definition:   pair(old.Definition, next.Definition),
		Capabilities: sets(old.Capabilities, next.Capabilities, func(c extlock.Capability) string { return string(c) }),
		Waived:       sets(old.Waived, next.Waived, func(f extlock.Finding) string { return f.Rule }),
		Findings: sets(recorded(old), recorded(next), func(f extlock.Finding) string {
			return f.Rule + " (" + string(f.Severity) + ")"
		}),
		Packages: sets(codeLines(old), codeLines(next), func(s string) string { return s }),
		Tools:    sets(old.Tools, next.Tools, toolLine),
		Sandbox:  pair(onOrOff[old.Sandbox != nil], onOrOff[next.Sandbox != nil]),
		Grants:   sets(grantLines(old), grantLines(next), func(s string) string { return s }),
	}
}

var onOrOff = map[bool]string{true: "on", false: "off"}

func grantLines(e lockfile.Entry) []string {
	if e.Sandbox == nil {
		return nil
	}
	return e.Sandbox.Lines()
}

// GrantsText words a server's grants, or is empty if it is not confined.
func GrantsText(grants *extlock.Grants) string {
	if grants == nil {
		return ""
	}
	return cmp.Or(strings.Join(grants.Lines(), ", "), "nothing but its own code and data")
}

// codeLines lists the packages, images and installed code of an entry.
func codeLines(e lockfile.Entry) []string {
	lines := definition.CodeLines(e.AllCode())
	for _, installed := range e.Installed {
		lines = append(lines, fmt.Sprintf("installed %s sha256=%x", installed.Name, installed.SHA256))
	}
	return lines
}

func recorded(e lockfile.Entry) []extlock.Finding {
	if e.Findings == nil {
		return nil
	}
	return slices.Concat(e.Findings.Files, e.Findings.Packages, e.Findings.Tools)
}

func pair(old, next string) *Pair {
	if old == next {
		return nil
	}
	return &Pair{Old: old, New: next}
}

func sets[T any](old, next []T, name func(T) string) Sets {
	only := func(in, notIn []T) (names []string) {
		other := make(map[string]bool, len(notIn))
		for _, v := range notIn {
			other[name(v)] = true
		}
		for _, v := range in {
			if n := name(v); !other[n] {
				names = append(names, n)
			}
		}
		slices.Sort(names)
		return slices.Compact(names)
	}
	return Sets{Added: only(next, old), Removed: only(old, next)}
}

func source(p extlock.Pin) string {
	if p.Path == "" {
		return p.Source
	}
	return p.Source + "//" + p.Path
}

// Version names a pin's release for people: its version and the start of its
// revision.
func Version(p extlock.Pin) string {
	revision := p.Revision
	if keep := strings.IndexAny(revision, ":-") + 13; len(revision) > keep {
		revision = revision[:keep]
	}
	return strings.TrimSpace(p.Version + " " + revision)
}

func signers(list []extlock.Signer) string {
	names := make([]string, len(list))
	for i, s := range list {
		names[i] = s.String()
	}
	return strings.Join(names, ", ")
}
