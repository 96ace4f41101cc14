package tree

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/extlock/extlock"
)

func unsafe(path, format string, args ...any) error {
	return &extlock.Refusal{Rule: extlock.RuleUnsafePath, Path: path, Reason: fmt.Sprintf(format, args...)}
}

// Check refuses a tree that would not be the same, or not stay in its folder,
// once written to some file system: one with a special file, an unprintable
// name, a link that leaves or loops, or names that collide.
func (t *Tree) Check() error {
	if err := t.checkNames(); err != nil {
		return err
	}
	// Links are resolved as the most forgiving file system would, since there
	// "A/../x" goes through a link named "a".
	var links []Entry
	for _, e := range t.entries {
		if e.Special {
			return unsafe(e.Path, "is a FIFO, socket or device, not a regular file")
		}
		if e.Link != "" {
			links = append(links, Entry{Path: fold(e.Path), Link: fold(e.Link)})
		}
	}
	folded := New(links)
	for _, e := range t.entries {
		if e.Link == "" {
			continue
		}
		target, err := folded.resolve(fold(e.Path), true, ".")
		switch {
		case !printable(e.Link):
			return unsafe(e.Path, "is a link whose target has control characters or is not UTF-8")
		case errors.Is(err, errLeaves):
			return unsafe(e.Path, "is a link to %s, outside the bundle", e.Link)
		case err != nil || contains(target, fold(e.Path)):
			return unsafe(e.Path, "is a link to %s, which makes a loop", e.Link)
		case target == ".git" || strings.HasPrefix(target, ".git/"):
			return unsafe(e.Path, "is a link into .git, which is not fingerprinted")
		}
	}
	return nil
}

func (t *Tree) checkNames() error {
	type claim struct {
		name string
		dir  bool
	}
	seen := make(map[string]claim, len(t.entries))
	for _, e := range t.entries {
		if !printable(e.Path) {
			return unsafe(e.Path, "has a name with control characters, or one that is not UTF-8")
		}
		for c := (claim{e.Path, false}); c.name != "."; c = (claim{path.Dir(c.name), true}) {
			key := fold(c.name)
			other, taken := seen[key]
			if !taken {
				seen[key] = c
				continue
			}
			if other == c && c.dir {
				break
			}
			switch {
			case other == c:
				return unsafe(c.name, "appears twice")
			case other.name == c.name:
				return unsafe(c.name, "is both a folder and a file or link")
			}
			return unsafe(c.name, "collides with %s where names ignore case or Unicode form", other.name)
		}
	}
	return nil
}

func printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

// fold maps names that macOS or Windows take for one to the same string.
func fold(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(s)
	}
	return norm.NFC.String(cases.Fold().String(s))
}
