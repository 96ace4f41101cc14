package lockfile

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"path"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
)

// A file is litter only up to these sizes.
const (
	maxFolderView = 1 << 20
	maxStamp      = 4 << 10
)

// Sweep returns a folder's files without what file managers, installers, Vim and
// Python leave behind, and lists what it left out. Use it on a folder on disk
// only: whatever a commit or an archive ships is fingerprinted.
func Sweep(disk fs.FS, limits extlock.Limits) (fs.FS, []extlock.Change, error) {
	t, err := tree.From(disk, limits)
	if err != nil {
		return nil, nil, err
	}
	var litter []extlock.Change
	has := func(p string) bool { _, ok := t.Lookup(p); return ok }
	clean := t.Filter(func(e tree.Entry) bool {
		change, ok := asLitter(e, has)
		if ok {
			litter = append(litter, change)
		}
		return !ok
	})
	return clean, litter, nil
}

// asLitter classifies a file that is not recorded. Has says which are.
func asLitter(e tree.Entry, has func(path string) bool) (extlock.Change, bool) {
	change := extlock.Change{Path: e.Path, Type: extlock.Litter}
	if e.Open == nil {
		return change, false
	}
	if source, ok := compiledFrom(e.Path); ok {
		change.Runs, change.Detail = true, "cached bytecode"
		return change, has(source)
	}
	limit, matches := litterFormat(e.Path)
	if matches == nil || e.Size > limit {
		return change, false
	}
	content, err := e.ReadAll()
	return change, err == nil && matches(content)
}

// compiledFrom returns the source of "dir/__pycache__/x.cpython-312.pyc".
func compiledFrom(name string) (string, bool) {
	dir, file := path.Split(name)
	if path.Base(dir) != "__pycache__" || !strings.HasSuffix(file, ".pyc") {
		return "", false
	}
	module, _, _ := strings.Cut(file, ".")
	return path.Join(dir, "..", module+".py"), true
}

func litterFormat(name string) (limit int64, matches func([]byte) bool) {
	magic := func(prefix string) func([]byte) bool {
		return func(content []byte) bool { return bytes.HasPrefix(content, []byte(prefix)) }
	}
	if swap, _ := path.Match(".*.sw[a-p]", path.Base(name)); swap { // Vim makes it empty, as soon as a file is opened
		return maxFolderView, func(content []byte) bool { return len(content) == 0 || magic("b0VIM ")(content) }
	}
	switch strings.ToLower(path.Base(name)) {
	case ".ds_store":
		return maxFolderView, magic("\x00\x00\x00\x01Bud1")
	case "thumbs.db":
		return maxFolderView, magic("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")
	case "desktop.ini":
		return maxStamp, isINI
	}
	switch name {
	case ".clawhub/origin.json", ".clawdhub/origin.json":
		return maxStamp, stamp("slug", "registry")
	case "_meta.json":
		return maxStamp, stamp("slug", "ownerId")
	case ".openclaw/source-origin.json":
		return maxStamp, stamp("source", "spec")
	case ".atomic-skill-lock.json":
		return maxStamp, stamp("source", "identifier")
	case ".skillhub.json":
		return maxStamp, stamp("id", "hub")
	case ".install-meta.json":
		return maxStamp, stamp("slug", "source")
	case ".gemini-extension-install.json":
		return maxStamp, stamp("source", "type")
	}
	return 0, nil
}

// stamp matches an installer's record: a JSON object with the given fields.
func stamp(fields ...string) func([]byte) bool {
	return func(content []byte) bool {
		var object map[string]json.RawMessage
		if json.Unmarshal(text.Decode(content), &object) != nil {
			return false
		}
		for _, field := range fields {
			if object[field] == nil {
				return false
			}
		}
		return true
	}
}

func isINI(content []byte) bool {
	sections := 0
	for line := range strings.Lines(string(text.Decode(content))) {
		line = strings.TrimSpace(line)
		name, _, assigns := strings.Cut(line, "=")
		switch {
		case strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]"):
			sections++
		case line != "" && (sections == 0 || !assigns || strings.ContainsAny(name, "|;$`")):
			return false
		}
	}
	return sections > 0
}
