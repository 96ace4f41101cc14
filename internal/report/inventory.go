package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/extlock/extlock"
)

// An Inventory is what one user's scopes hold on one machine.
type Inventory struct {
	Schema   int               `json:"schema"`
	Rows     []Item            `json:"rows"`
	Problems []extlock.Problem `json:"problems"`
	// Secrets are values known to be credentials, whatever they look like.
	Secrets []string `json:"-"`
}

// An Item is one row of an inventory. It is flat, and always has every field, so that any table can take it.
// It holds no command line, variable or address that could have a credential.
type Item struct {
	Machine string        `json:"machine"`
	User    string        `json:"user"`
	Time    time.Time     `json:"time"`
	Scope   extlock.Scope `json:"scope"`
	Project string        `json:"project"` // its folder; empty in the user's scope
	// Key is that of the extension, or of the one that this is a part or a package of. Parent is the name of that one.
	Key     string            `json:"key"`
	Parent  string            `json:"parent"`
	Kind    string            `json:"kind"` // an [extlock.Kind], or [Package]
	Name    string            `json:"name"`
	Version string            `json:"version"`
	Digest  string            `json:"digest"`
	PURL    string            `json:"purl"`
	Lock    extlock.LockState `json:"lock"`
	// From says where a package's version was read.
	From     string          `json:"from"`
	Pinned   bool            `json:"pinned"`
	Approval Standing        `json:"approval"`
	Verdict  extlock.Verdict `json:"verdict"`
}

// Package is the kind of an [Item] that is a package or an image.
const Package = "package"

// Standing is what the catalogues say of something. It is empty where there are none, or they have no say.
type Standing string

// The standings.
const (
	IsApproved   Standing = "approved"
	IsUnapproved Standing = "unapproved"
	IsRevoked    Standing = "revoked"
	IsUnknown    Standing = "unknown" // a catalogue has no current copy
)

// Release gives an item the version and the package URL of a pin.
func (i *Item) Release(pin extlock.Pin) {
	pin.URL = "" // a download's query may be a credential
	i.Version, i.PURL = cmp.Or(pin.Version, pin.Revision), purl(pin)
	if pin.Type == extlock.SourceGit {
		i.Version = cmp.Or(pin.Revision, pin.Version)
	}
}

// Claimed returns the pin that an extension's installer wrote down, or zero.
func (e Extension) Claimed() extlock.Pin {
	if e.Claim == nil {
		return extlock.Pin{}
	}
	pin := pinOf(e.Claim.Reference)
	pin.Version = cmp.Or(e.Claim.Version, pin.Version)
	return pin
}

// JSON writes the inventory as one object.
func (v Inventory) JSON(w io.Writer) error { return encode(w, Redacted(v, v.Secrets...), "  ") }

// JSONLines writes each row as a line.
func (v Inventory) JSONLines(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, row := range Redacted(v.Rows, v.Secrets...) {
		if err := encode(out, row, ""); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Text writes a table for each scope. It lists a server's packages only if they are revoked, or all are asked for.
func (v Inventory) Text(w io.Writer, home string, style Style) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	rows, last := Redacted(v.Rows, v.Secrets...), ""
	extensions, folded := 0, 0
	for _, row := range rows {
		if title := cmp.Or(Short(row.Project, "", home), "your own"); title != last {
			last = title
			fmt.Fprintln(table, Visible(title))
		}
		if row.Kind == Package && row.Approval != IsRevoked && !style.Verbose {
			folded++
			continue
		}
		indent := "    "
		if row.Parent == "" {
			indent, extensions = "  ", extensions+1
		}
		fmt.Fprintf(table, "%s%s\t%s\t%s\t%s\t%s\t%s\n",
			indent, row.Kind, Visible(row.Name), Visible(clip(row.Version, 20)), row.Lock, row.Approval, row.From)
	}
	if fmt.Fprint(table, Plural(extensions, "extension")); folded > 0 {
		fmt.Fprintf(table, ", and %s that --verbose lists", Plural(folded, "package"))
	}
	fmt.Fprintln(table)
	return table.Flush()
}
