package lockfile

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

// Mode is all that is recorded of a file's type and permissions.
type Mode string

// The modes.
const (
	Regular    Mode = "644"
	Executable Mode = "755"
	Link       Mode = "link" // the digest is that of the target's text
)

func (m Mode) valid() bool { return m == Regular || m == Executable || m == Link }

// DefinitionPath is the name under which a definition counts as a file of its
// extension. No real file can have it.
const DefinitionPath = "."

// A File is one line of a [Table].
type File struct {
	Path   string
	Mode   Mode
	SHA256 [sha256.Size]byte
}

// A Table lists an extension's files in byte order of path, on which its
// methods rely.
type Table []File

// Hash reads every file of fsys, but for its own .git, and returns their table.
// It follows no link, so fsys must be an [fs.ReadLinkFS] if it holds any.
func Hash(fsys fs.FS, limits extlock.Limits) (Table, error) {
	t, err := tree.From(fsys, limits)
	if err != nil {
		return nil, err
	}
	table := make(Table, len(t.Entries()))
	for i, e := range t.Entries() {
		if table[i], err = hashEntry(e); err != nil {
			return nil, err
		}
	}
	return table, nil
}

func hashEntry(e tree.Entry) (File, error) {
	if e.Link != "" {
		return File{Path: e.Path, Mode: Link, SHA256: sha256.Sum256([]byte(e.Link))}, nil
	}
	f := File{Path: e.Path, Mode: Regular}
	if e.Exec {
		f.Mode = Executable
	}
	var err error
	f.SHA256, err = e.SHA256()
	return f, err
}

// Fingerprint returns the "h1:" digest that dirhash.Hash1 of golang.org/x/mod
// gives for the files. A link counts under its path plus "/", with its target
// as content. Modes do not count. For a folder without links, and
// without a backslash or line end in a name, it equals
//
//	find . -type f | cut -c3- | LC_ALL=C sort | xargs -d '\n' sha256sum | openssl dgst -sha256 -binary | base64
func (t Table) Fingerprint() string {
	name := func(f File) string {
		if f.Mode == Link {
			return f.Path + "/"
		}
		return f.Path
	}
	if slices.ContainsFunc(t, func(f File) bool { return f.Mode == Link }) {
		t = slices.Clone(t)
		slices.SortFunc(t, func(a, b File) int { return strings.Compare(name(a), name(b)) })
	}
	h := sha256.New()
	var line []byte
	for _, f := range t {
		path := name(f)
		// No lock can hold such a name. It is escaped as sha256sum does it, or it could pass for two files.
		line = line[:0]
		if strings.Contains(path, "\n") {
			line, path = append(line, '\\'), strings.NewReplacer(`\`, `\\`, "\n", `\n`).Replace(path)
		}
		line = append(hex.AppendEncode(line, f.SHA256[:]), "  "...)
		line = append(append(line, path...), '\n')
		h.Write(line)
	}
	return "h1:" + base64.StdEncoding.EncodeToString(h.Sum(nil))
}

// Lookup returns the file at path.
func (t Table) Lookup(path string) (File, bool) {
	if i := t.search(path); i < len(t) && t[i].Path == path {
		return t[i], true
	}
	return File{}, false
}

// Holds reports whether path is one of the files, or a folder of one.
func (t Table) Holds(path string) bool {
	if _, ok := t.Lookup(path); ok {
		return true
	}
	i := t.search(path + "/")
	return i < len(t) && strings.HasPrefix(t[i].Path, path+"/")
}

func (t Table) search(path string) int {
	i, _ := slices.BinarySearchFunc(t, path, func(f File, p string) int { return strings.Compare(f.Path, p) })
	return i
}

// Diff lists what differs in next, for a person who is about to approve it.
func (t Table) Diff(next Table) []extlock.Change {
	var changes []extlock.Change
	for _, old := range t {
		switch now, ok := next.Lookup(old.Path); {
		case !ok:
			changes = append(changes, extlock.Change{Path: old.Path, Type: extlock.Removed})
		case now.SHA256 != old.SHA256 || (now.Mode == Link) != (old.Mode == Link):
			changes = append(changes, extlock.Change{Path: old.Path, Type: extlock.Modified})
		case now.Mode != old.Mode:
			changes = append(changes, modeChange(old, now))
		}
	}
	for _, f := range next {
		if _, ok := t.Lookup(f.Path); !ok {
			changes = append(changes, extlock.Change{Path: f.Path, Type: extlock.Added})
		}
	}
	return sortChanges(changes)
}

func modeChange(old, now File) extlock.Change {
	detail := "lost its execute bit"
	if now.Mode == Executable {
		detail = "became executable"
	}
	return extlock.Change{Path: old.Path, Type: extlock.Mode, Detail: detail}
}

func sortChanges(changes []extlock.Change) []extlock.Change {
	slices.SortStableFunc(changes, func(a, b extlock.Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

// line returns the file's line in a lock: digest, mode and path.
func (f File) line() string {
	return hex.EncodeToString(f.SHA256[:]) + " " + string(f.Mode) + " " + f.Path
}

func parseFile(line string) (File, error) {
	sum, rest, _ := strings.Cut(line, " ")
	mode, path, _ := strings.Cut(strings.Clone(rest), " ") // or the digest would be held twice
	f := File{Path: path, Mode: Mode(mode)}
	digest, err := hex.AppendDecode(f.SHA256[:0], []byte(sum))
	if err != nil || len(digest) != sha256.Size || !f.Mode.valid() {
		return File{}, fmt.Errorf("%.200q is not a line of the form SHA256 MODE PATH", line)
	}
	return f, nil
}

func (t Table) check() error {
	for i, f := range t {
		switch {
		case !fs.ValidPath(f.Path) || strings.ContainsAny(f.Path, "\n\x00"):
			return fmt.Errorf("the file %.200q does not stay inside the extension's folder", f.Path)
		case !f.Mode.valid():
			return fmt.Errorf("the file %.200q has the unknown mode %.20q", f.Path, f.Mode)
		case i > 0 && t[i-1].Path >= f.Path:
			return fmt.Errorf("the file %.200q is repeated or out of order", f.Path)
		}
	}
	return nil
}
