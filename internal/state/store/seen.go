package store

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
)

// Seen is what a command read in a place before it decided to change it. A
// change is made only while the place still holds that. The zero value says
// that nothing was there.
type Seen struct {
	Digest string `json:"digest,omitempty"`
	// Except lists the paths in a folder that the digest leaves out.
	Except []string `json:"except,omitempty"`
}

// unread is the digest of something that was not read. It matches anything.
const unread = "unread"

// Unread is for something that could not be read. It is always set aside.
func Unread() Seen { return Seen{Digest: unread} }

// SeenFile is for a file that held data. Nil data means that there was no file.
func SeenFile(data []byte) Seen {
	if data == nil {
		return Seen{}
	}
	return SeenFiles(lockfile.Table{{SHA256: sha256.Sum256(data)}}, nil)
}

// SeenFiles is for a folder that held these files, apart from the paths in except.
func SeenFiles(files lockfile.Table, except []string) Seen {
	skipped := pathSet(except)
	files = slices.DeleteFunc(slices.Clone(files), func(f lockfile.File) bool {
		return f.Path == lockfile.DefinitionPath || skipped.covers(f.Path)
	})
	if len(files) == 1 {
		files[0].Path = "" // a lone file has another name while it is staged
	}
	return Seen{Digest: files.Fingerprint(), Except: except}
}

func (s Seen) absent() bool { return s.Digest == "" }

// isAt reports whether a path holds what was seen. What cannot be read does not.
func (s Seen) isAt(path string) bool {
	if s.Digest == unread {
		return true
	}
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return s.absent() && !errors.Is(err, fs.ErrPermission)
	case s.absent():
		return false
	case info.Mode()&fs.ModeSymlink != 0:
		return true // only the link is replaced, and what it leads to stays
	}
	now, err := look(path, s.Except)
	return err == nil && now.Digest == s.Digest
}

// look reads what a path holds now.
func look(path string, except []string) (Seen, error) {
	skipped := pathSet(except)
	// A listing leaves a folder's own .git out, and its history must not be deleted unseen.
	if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil && !skipped[".git"] {
		return Seen{}, errors.New("it holds a git repository")
	}
	unlimited := extlock.Limits{BundleBytes: math.MaxInt64, FileBytes: math.MaxInt64, Entries: math.MaxInt, PathDepth: math.MaxInt}
	files, err := tree.Dir(path, unlimited, func(name string, _ bool) bool { return skipped[name] })
	if err != nil {
		return Seen{}, err
	}
	table, err := lockfile.Hash(files.Filter(func(e tree.Entry) bool { return !e.Special }), unlimited)
	return SeenFiles(table, except), err
}

type paths map[string]bool

func pathSet(list []string) paths {
	set := make(paths, len(list))
	for _, name := range list {
		set[name] = true
	}
	return set
}

// covers reports whether the set has a path, or a folder above it.
func (set paths) covers(name string) bool {
	for ; len(set) > 0 && name != "."; name = path.Dir(name) {
		if set[name] {
			return true
		}
	}
	return false
}

// A ChangedError says that a place no longer holds what a command read there.
type ChangedError struct{ Path string }

func (e *ChangedError) Error() string {
	return e.Path + " was changed by another program meanwhile, and is left as it is"
}
