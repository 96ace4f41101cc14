// Package permit works out the grants that a server needs: from its entry and
// its capabilities, from what it used while it was learning, and from what it was denied.
package permit

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/extlock/extlock/internal/confine/sandbox"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
)

// A Denial is a refused access, in words.
type Denial struct {
	Message string `json:"message"`
	// Grant is the line that would allow it, which many denials may share.
	Grant string `json:"-"`
	// Command would grant it. It is empty if nothing can.
	Command string `json:"command,omitempty"`
}

func (d Denial) String() string {
	if d.Command == "" {
		return d.Message
	}
	return d.Message + "; to allow it: " + d.Command
}

// Explain words an access that was refused.
func Explain(ref extension.Ref, access store.Access) Denial {
	s, subject, wanted := ref.Scope, access.Subject, access.Subject
	if access.Kind == "read" || access.Kind == "write" {
		subject, wanted = s.Short(subject), extension.GrantPath(s, grantFor(ref, access))
	}
	verb := map[string]string{
		"read": "was not allowed to read ", "write": "was not allowed to write ", "net": "was not allowed to reach ",
		"listen": "cannot be called on its port ",
	}[access.Kind]
	d := Denial{Message: verb + report.Visible(subject), Grant: access.Kind + " " + wanted}
	switch sandbox.Outcome(access.Outcome) {
	case sandbox.Protected:
		d.Message += ", which no grant makes writable"
		return d
	case sandbox.Closed:
		d.Message += ", which holds credentials"
	}
	d.Command = s.Command("sandbox", ref.Selector(), "--"+access.Kind, wanted)
	return d
}

// grantFor returns the path to grant. To write a file, a program usually needs its folder, for the copy that it renames.
func grantFor(ref extension.Ref, access store.Access) string {
	path, folder := access.Subject, filepath.Dir(access.Subject)
	if info, err := os.Stat(path); access.Kind == "read" || err == nil && !info.Mode().IsRegular() || isTooWide(ref, folder) {
		return path
	}
	return folder
}

// isTooWide reports whether a folder holds the data of many programs, so that no use of one file in it should grant it all.
func isTooWide(ref extension.Ref, folder string) bool {
	home := store.Real(ref.Scope.Home)
	rest, inHome := store.Within(home, store.Real(folder))
	_, holdsHome := store.Within(store.Real(folder), home)
	return holdsHome || filepath.Dir(folder) == "/" ||
		inHome && slices.Contains([]string{".cache", ".config", ".local", ".local/share", ".local/state", ".local/bin", "Library"}, rest)
}

// Denials returns what a server was refused since its grants last changed, with one for each grant.
func Denials(ref extension.Ref) (denials []Denial) {
	for _, access := range ref.SandboxState().Accesses() {
		if sandbox.Outcome(access.Outcome) == sandbox.Allowed {
			continue
		}
		d := Explain(ref, access)
		if !slices.ContainsFunc(denials, func(other Denial) bool { return other.Grant == d.Grant }) {
			denials = append(denials, d)
		}
	}
	return denials
}
