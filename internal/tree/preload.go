package tree

import (
	"crypto/sha256"
	"io"
	"slices"
)

// Held is a file's content in memory.
type Held struct {
	Data   []byte
	SHA256 [sha256.Size]byte
}

// Preload returns t with the files that fit in buf read into it, so that they
// are read once however many use them. The result is valid until buf is changed.
// A file that cannot be read is left for its users to report.
func (t *Tree) Preload(buf []byte) *Tree {
	entries := slices.Clone(t.entries)
	for i, e := range entries {
		if e.Open != nil && e.Size < int64(len(buf)) && e.fill(buf[:e.Size+1]) {
			data := buf[:e.Size:e.Size]
			entries[i].Open, entries[i].Held, buf = Bytes(e.Path, data).Open, &Held{data, sha256.Sum256(data)}, buf[e.Size:]
		}
	}
	return &Tree{entries: entries}
}

// fill reads a file into room, whose one byte more shows a file that has grown.
func (e Entry) fill(room []byte) bool {
	r, err := e.Open()
	if err != nil {
		return false
	}
	defer r.Close()
	n, _ := io.ReadAtLeast(r, room, max(1, len(room)-1))
	return n == len(room)-1
}

// SHA256 returns the digest of a file's content.
func (e Entry) SHA256() (sum [sha256.Size]byte, err error) {
	if e.Held != nil {
		return e.Held.SHA256, nil
	}
	h := sha256.New()
	err = e.CopyTo(h)
	h.Sum(sum[:0])
	return sum, err
}
