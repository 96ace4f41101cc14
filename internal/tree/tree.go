// Package tree is a bounded, read-only file tree taken from a folder or an
// archive.
//
// A tree holds files and symbolic links. Folders exist only as the parents of
// those, and the only mode kept is the execute bit. An archive is never
// unpacked under its members' names: contents go to one anonymous [Spool], so
// a hostile name has nothing to escape to, and a killed process leaves nothing
// behind. A tree needs no closing.
package tree

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

// An Entry is a file or a link.
type Entry struct {
	Path    string // slash-separated, relative to the tree
	Size    int64
	Exec    bool
	Link    string // the target, for a symbolic link
	Special bool   // a FIFO, socket or device, which is never opened
	// Open reads a file. It is nil for a link or a special file.
	Open func() (io.ReadCloser, error)
	Held *Held // what Open reads, after [Tree.Preload]
}

// Bytes returns a file entry that holds data.
func Bytes(path string, data []byte) Entry {
	return Entry{Path: path, Size: int64(len(data)), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(data)), nil
	}}
}

// ReadAll returns a file's content.
func (e Entry) ReadAll() ([]byte, error) {
	var buf bytes.Buffer
	buf.Grow(int(e.Size) + bytes.MinRead)
	err := e.CopyTo(&buf)
	return buf.Bytes(), err
}

// CopyTo writes a file's content to w. It fails if the file is not of the
// size that was listed, so that limits checked on sizes also hold for bytes.
func (e Entry) CopyTo(w io.Writer) error {
	if e.Open == nil {
		return pathError("open", e.Path, errNotRegular)
	}
	r, err := e.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	buf := buffers.Get().(*[]byte)
	defer buffers.Put(buf)
	n, err := io.CopyBuffer(w, io.LimitReader(r, e.Size+1), *buf)
	if err == nil && n != e.Size {
		err = pathError("read", e.Path, errResized)
	}
	return err
}

// A Tree is a set of entries. It implements [fs.ReadLinkFS], [fs.ReadDirFS]
// and [fs.StatFS], and is safe for concurrent use if its entries are.
type Tree struct {
	entries []Entry // sorted by path
}

// New returns a tree of the given entries, and keeps the slice.
func New(entries []Entry) *Tree {
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return &Tree{entries: entries}
}

// Entries returns the entries in byte order of path. Do not change them.
func (t *Tree) Entries() []Entry { return t.entries }

// Lookup returns the entry at exactly this path, following no link.
func (t *Tree) Lookup(path string) (Entry, bool) {
	if i := t.search(path); i < len(t.entries) && t.entries[i].Path == path {
		return t.entries[i], true
	}
	return Entry{}, false
}

// Filter returns the tree of the entries that keep accepts.
func (t *Tree) Filter(keep func(Entry) bool) *Tree {
	return &Tree{entries: slices.DeleteFunc(slices.Clone(t.entries), func(e Entry) bool { return !keep(e) })}
}

// Sub returns the entries below dir, with paths relative to it.
func (t *Tree) Sub(dir string) *Tree {
	if dir == "." || dir == "" {
		return t
	}
	entries := slices.Clone(t.below(dir))
	for i := range entries {
		entries[i].Path = entries[i].Path[len(dir)+1:]
	}
	return &Tree{entries: entries}
}

// Unwrap strips the one folder that archives often put around everything. The
// __MACOSX folder that Finder adds beside it does not count.
func (t *Tree) Unwrap() *Tree {
	wrapper := ""
	for _, e := range t.entries {
		top, _, nested := strings.Cut(e.Path, "/")
		switch {
		case top == "__MACOSX" || strings.HasPrefix(e.Path, "._") && !nested:
		case !nested || wrapper != "" && top != wrapper:
			return t
		default:
			wrapper = top
		}
	}
	// These hold a manifest for the folder around them.
	if strings.HasPrefix(wrapper, ".") {
		return t
	}
	return t.Sub(wrapper)
}

// Freeze copies every file into a private spool, so that the bytes hashed,
// scanned and installed are the same whatever happens to the original.
func (t *Tree) Freeze() (*Tree, error) {
	spool := new(Spool)
	entries := slices.Clone(t.entries)
	for i, e := range entries {
		if e.Open == nil {
			continue
		}
		start := spool.Size()
		if err := e.CopyTo(spool); err != nil {
			return nil, err
		}
		entries[i].Open = spool.opener(start, e.Size)
	}
	return &Tree{entries: entries}, nil
}

func (t *Tree) search(path string) int {
	i, _ := slices.BinarySearchFunc(t.entries, path, func(e Entry, p string) int { return strings.Compare(e.Path, p) })
	return i
}

// below returns the entries under dir. They are adjacent, since "0" is the
// byte after "/".
func (t *Tree) below(dir string) []Entry {
	if dir == "." {
		return t.entries
	}
	return t.entries[t.search(dir+"/"):t.search(dir+"0")]
}
