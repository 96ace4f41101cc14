package flow

import "strings"

// HasAny reports whether s contains any of the parts.
func HasAny(s string, parts ...string) bool {
	for _, p := range parts {
		if strings.Contains(s, p) {
			return true
		}
	}
	return false
}

// HasSuffix reports whether s ends in any of the suffixes, none of which is empty.
func HasSuffix(s string, suffixes ...string) bool {
	for _, p := range suffixes {
		if n := len(s) - len(p); n >= 0 && s[n] == p[0] && s[n:] == p {
			return true
		}
	}
	return false
}

// HasPrefix reports whether s starts with any of the prefixes, none of which is empty.
func HasPrefix(s string, prefixes ...string) bool {
	for _, p := range prefixes {
		if len(s) >= len(p) && s[0] == p[0] && s[:len(p)] == p {
			return true
		}
	}
	return false
}

// Base returns the last element of a path written with either kind of slash.
func Base(path string) string {
	i := len(path)
	for i > 0 && path[i-1] != '/' && path[i-1] != '\\' {
		i--
	}
	return path[i:]
}
