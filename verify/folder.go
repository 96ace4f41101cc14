package verify

import (
	"errors"
	"net/url"
	"path"
	"strings"
)

// A Base holds the two folders from which local sources are spelled. With it, a
// pattern such as "/srv/share" or "~/share" matches the source "../share/pdf".
// Paths are compared as text, so links are not followed.
type Base struct {
	Dir  string // where "./" and "../" start
	Home string // what "~" stands for
}

// isLocal reports whether a pattern or a source is a path.
func isLocal(s string) bool { return s != "" && strings.ContainsAny(s[:1], `./\~`) || hasDrive(s) }

func hasDrive(s string) bool { return len(s) > 2 && s[1] == ':' && (s[2] == '/' || s[2] == '\\') }

// isRooted reports whether a pattern names the same folder in every scope.
func isRooted(pattern string) bool {
	return isLocal(pattern) && pattern[0] != '.' || strings.HasPrefix(pattern, "file://")
}

// absolute spells a local source from the root, with slashes. It returns any other source as it is.
func (b Base) absolute(source string) string {
	switch {
	case strings.HasPrefix(source, "file://"):
		source = strings.TrimPrefix(strings.TrimPrefix(source, "file://"), "localhost")
	case strings.HasPrefix(source, ".") && b.Dir != "":
		source = b.Dir + "/" + source
	case strings.HasPrefix(source, "~") && b.Home != "":
		source = b.Home + source[1:]
	case !hasDrive(source):
		return source
	}
	return path.Clean("/" + strings.ReplaceAll(source, `\`, "/"))
}

// rootedSegments takes a rooted pattern apart.
func (b Base) rootedSegments(pattern string) []string {
	if plain, err := url.PathUnescape(pattern); err == nil && strings.HasPrefix(pattern, "file://") {
		pattern = plain
	}
	if pattern = b.absolute(pattern); pattern == "/" {
		return []string{""}
	}
	return segments(pattern)
}

// checkFolder is [CheckPattern] for a pattern that names a folder on this machine.
func checkFolder(pattern string) error {
	address, isURL := strings.CutPrefix(pattern, "file://")
	switch {
	case isURL && !strings.HasPrefix(strings.TrimPrefix(address, "localhost"), "/"):
		return errors.New(`a file address takes an absolute path, as in "file:///srv/share"`)
	case pattern[0] == '~' && pattern != "~" && !strings.HasPrefix(pattern, "~/"):
		return errors.New(`"~" stands only for your own home folder, as in "~/share"`)
	case strings.ContainsAny(pattern, "?[]{}"):
		return errors.New("only * is special in a pattern; if a folder has such a sign in its name, write * in its place")
	}
	return nil
}
