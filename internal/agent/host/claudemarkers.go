package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/text"
)

// Claude Code keeps two kinds of marker in the folder of each cached plugin. A
// running session writes .in_use/PID, by way of a temporary name, and a version
// that was replaced gets .orphaned_at. Each has to have exactly the shape that
// Claude Code gives it, so that a marker can hold no content.
var (
	sessionName = lazyPattern(`^\.in_use/\d{1,10}(\.tmp\.[0-9a-f]{1,16})?$`)
	// The process's start is a count of ticks, or on macOS a date as ps prints it.
	sessionText = lazyPattern(`^(\{"pid":\d{1,10}` +
		`(,"procStart(Ft)?":"(\d{1,20}|[A-Za-z]{3} [A-Za-z]{3} +\d{1,2} [\d:]{8} \d{4})"){0,2}\}\n?)?$`)
	orphanText = lazyPattern(`^\d{0,16}\n?$`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// MarkerPlaces returns the paths in an item's folder that its host may write at any moment.
func (item Item) MarkerPlaces() []string {
	if !item.ClaudeCache {
		return nil
	}
	return []string{".in_use", ".orphaned_at"}
}

// IsMarker reports whether a file in an item's folder is one that its host
// writes there for its own use. A marker that has just been deleted counts too.
func (item Item) IsMarker(name string) bool {
	shape := sessionText
	switch {
	case !item.ClaudeCache:
		return false
	case name == ".orphaned_at":
		shape = orphanText
	case !strings.HasPrefix(name, ".in_use/") || !sessionName().MatchString(name):
		return false
	}
	path := filepath.Join(item.Path, filepath.FromSlash(name))
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 != 0 {
		return errors.Is(err, fs.ErrNotExist)
	}
	data, err := text.ReadRaw(path, extlock.Limits{ReplyBytes: 256})
	return errors.Is(err, fs.ErrNotExist) || err == nil && shape().Match(data)
}
