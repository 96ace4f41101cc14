package lockfile

import (
	"bytes"
	"crypto/sha256"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
)

// maxConverted bounds the files that are read whole to test their line endings.
const maxConverted = 32 << 20

// DriftOptions describe the system that the files are on.
type DriftOptions struct {
	// Windows has no execute bit, and shells there read CRLF.
	Windows bool
	Limits  extlock.Limits
}

// Drift names every file of disk that differs from the entry. It also
// returns the table of what is there, without litter.
func (e Entry) Drift(disk fs.FS, opts DriftOptions) ([]extlock.Change, Table, error) {
	t, err := tree.From(disk, opts.Limits)
	if err != nil {
		return nil, nil, err
	}
	var changes []extlock.Change
	found := make(Table, 0, len(t.Entries()))
	for _, file := range t.Entries() {
		want, recorded := e.Files.Lookup(file.Path)
		change := extlock.Change{Path: file.Path, Type: extlock.Added}
		if recorded {
			change.Type = extlock.Modified
		} else if litter, ok := asLitter(file, func(p string) bool { _, ok := e.Files.Lookup(p); return ok }); ok {
			changes = append(changes, litter)
			continue
		}
		if file.Special {
			change.Detail = "a FIFO, socket or device"
			changes = append(changes, change)
			continue
		}
		got, err := hashEntry(file)
		if err != nil {
			return nil, nil, err
		}
		if opts.Windows && recorded && got.Mode != Link && want.Mode != Link {
			got.Mode = want.Mode
		}
		found = append(found, got)
		if recorded {
			changes = append(changes, e.differences(want, got, file, opts)...)
		} else {
			changes = append(changes, change)
		}
	}
	for _, want := range e.Files {
		if _, ok := t.Lookup(want.Path); !ok {
			changes = append(changes, extlock.Change{Path: want.Path, Type: extlock.Removed})
		}
	}
	return sortChanges(changes), found, nil
}

func (e Entry) differences(want, got File, file tree.Entry, opts DriftOptions) []extlock.Change {
	one := func(t extlock.ChangeType, detail string) []extlock.Change {
		return []extlock.Change{{Path: want.Path, Type: t, Detail: detail}}
	}
	switch {
	case want == got:
		return nil
	case got.Mode == Link && want.Mode == Link:
		return one(extlock.Modified, "now points to "+file.Link)
	case got.Mode == Link:
		return one(extlock.Modified, "became a link to "+file.Link)
	case want.Mode == Link && got.SHA256 == want.SHA256 && got.Mode == Regular:
		return one(extlock.Mode, "a link, checked out as text")
	case want.Mode == Link:
		return one(extlock.Modified, "was a link")
	}
	var changes []extlock.Change
	if got.SHA256 != want.SHA256 {
		var content []byte
		if file.Size <= maxConverted {
			content, _ = file.ReadAll() // unread, it is simply modified
		}
		if !onlyLineEndings(content, want.SHA256) {
			return one(extlock.Modified, encodingNote(content, want.SHA256))
		}
		changes = one(extlock.LineEndings, "")
		// A backslash before CRLF does not continue a line, so a shell reads other commands.
		if !opts.Windows && isShellScript(want.Path, content) {
			changes[0].Runs, changes[0].Detail = true, "a shell reads the script differently"
		}
	}
	if got.Mode != want.Mode {
		change := modeChange(want, got)
		// Hosts put a plugin's bin folder on PATH.
		change.Runs = got.Mode == Executable && e.Key.Kind == extlock.Plugin && strings.HasPrefix(want.Path, "bin/")
		changes = append(changes, change)
	}
	return changes
}

// onlyLineEndings reports whether converting the whole of a text file, in one
// direction or the other, gives the wanted digest.
func onlyLineEndings(content []byte, want [sha256.Size]byte) bool {
	if len(content) == 0 || bytes.IndexByte(content, 0) >= 0 {
		return false
	}
	lf, crlf := []byte("\n"), []byte("\r\n")
	switch bytes.Count(content, crlf) {
	case 0:
		return sha256.Sum256(bytes.ReplaceAll(content, lf, crlf)) == want
	case bytes.Count(content, lf):
		return sha256.Sum256(bytes.ReplaceAll(content, crlf, lf)) == want
	}
	return false
}

// encodingNote explains a change that no editor shows. It is still a change: a
// byte order mark hides front matter from a host, and "#!" from the system.
func encodingNote(content []byte, want [sha256.Size]byte) string {
	if plain := text.Decode(content); !bytes.Equal(plain, content) && (sha256.Sum256(plain) == want || onlyLineEndings(plain, want)) {
		return "the same text, saved with a byte order mark or as UTF-16"
	}
	return ""
}

func isShellScript(name string, content []byte) bool {
	shells := []string{"sh", "bash", "zsh", "ksh", "dash", "ash", "fish"}
	if slices.Contains(shells, strings.TrimPrefix(path.Ext(name), ".")) {
		return true
	}
	line, _, _ := bytes.Cut(content, []byte("\n"))
	interpreter, ok := strings.CutPrefix(string(line), "#!")
	return ok && slices.ContainsFunc(strings.Fields(interpreter), func(word string) bool {
		return slices.Contains(shells, path.Base(word))
	})
}
