package confedit

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
)

// ErrChanged is returned by [Patch.Undo] for any document but the one that the patch produced.
var ErrChanged = errors.New("the file has changed since it was edited")

// A Patch turns an edited document back into the original. It can be stored as
// JSON, privately: Old is text of the document, and may hold a secret.
type Patch struct {
	Offset int    `json:"offset"`
	Length int    `json:"length"` // of what took Old's place
	Old    []byte `json:"old"`
	Sum    string `json:"sum"` // SHA-256 of the edited document
}

// Splice describes the difference between a document before and after any edits.
func Splice(before, after []byte) Patch {
	head, tail := 0, 0
	for head < min(len(before), len(after)) && before[head] == after[head] {
		head++
	}
	for head+tail < min(len(before), len(after)) && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	return Patch{head, len(after) - head - tail, slices.Clone(before[head : len(before)-tail]), sum(after)}
}

// Undo returns the original bytes.
func (p Patch) Undo(doc []byte) ([]byte, error) {
	if sum(doc) != p.Sum || p.Offset < 0 || p.Length < 0 || p.Length > len(doc)-p.Offset {
		return nil, ErrChanged
	}
	return slices.Concat(doc[:p.Offset], p.Old, doc[p.Offset+p.Length:]), nil
}

func sum(doc []byte) string {
	s := sha256.Sum256(doc)
	return hex.EncodeToString(s[:])
}
