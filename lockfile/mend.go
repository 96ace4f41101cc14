package lockfile

import (
	"bytes"
	"fmt"

	"github.com/extlock/extlock/internal/syntax/text"
)

// A Conflict is one extension that the two sides of a merge record differently.
type Conflict struct {
	Ours, Theirs Entry
}

// Mend reads a lock with git conflict markers. It returns every entry that
// only one side has or that both agree on, and leaves the rest to the caller.
func Mend(data []byte) (*Lock, []Conflict, error) {
	oursText, theirsText, err := sides(text.Decode(data))
	if err != nil {
		return nil, nil, err
	}
	// Where both sides changed one entry, git merges its lines into something
	// that is neither's, and that fails here.
	ours, err := Parse(oursText)
	if err != nil {
		return nil, nil, fmt.Errorf("%w, and our side %w", ErrConflict, err)
	}
	theirs, err := Parse(theirsText)
	if err != nil {
		return nil, nil, fmt.Errorf("%w, and their side %w", ErrConflict, err)
	}
	ours.version = max(ours.version, theirs.version)
	var conflicts []Conflict
	for _, e := range theirs.Entries() {
		switch mine, ok := ours.Get(e.Key); {
		case !ok:
			ours.Set(e)
		case !mine.Equal(e):
			ours.Delete(e.Key)
			conflicts = append(conflicts, Conflict{Ours: mine, Theirs: e})
		}
	}
	return ours, conflicts, nil
}

// marker returns the character of a conflict marker line, or 0.
func marker(line []byte) byte {
	if len(line) < 7 || bytes.IndexByte([]byte("<|=>"), line[0]) < 0 || bytes.Count(line[:7], line[:1]) != 7 {
		return 0
	}
	return line[0]
}

func hasMarkers(data []byte) bool {
	for line := range bytes.Lines(data) {
		if marker(line) != 0 {
			return true
		}
	}
	return false
}

// sides rebuilds both versions of a conflicted file, in any conflict style.
func sides(data []byte) (ours, theirs []byte, err error) {
	follows := map[byte]string{'<': ">", '|': "<", '=': "<|", '>': "="}
	malformed := fmt.Errorf("%w that are not in the order that git writes", ErrConflict)
	state := byte('>')
	for line := range bytes.Lines(data) {
		if m := marker(line); m != 0 {
			if !bytes.ContainsRune([]byte(follows[m]), rune(state)) {
				return nil, nil, malformed
			}
			state = m
			continue
		}
		if state == '>' || state == '<' {
			ours = append(ours, line...)
		}
		if state == '>' || state == '=' {
			theirs = append(theirs, line...)
		}
	}
	if state != '>' {
		return nil, nil, malformed
	}
	return ours, theirs, nil
}
