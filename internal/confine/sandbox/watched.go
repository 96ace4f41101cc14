package sandbox

import (
	"cmp"
	"slices"
)

// A watched is a path, and whether a read at or below it is quiet: there is then nothing to refuse, and nothing to note.
type watched struct {
	path  string
	quiet bool
}

// watchList returns the places that a read can be judged by, the longest path first. StandIns are the private
// folders in which the program may be looking for something real: they cover it, or hold links to it.
func (v *view) watchList(standIns []string) []watched {
	var list []watched
	for _, a := range v.areas {
		quiet := a.zone == system || a.zone == code || a.zone > closed && !v.NoteUses
		list = append(list, watched{a.path, quiet || a.zone == private && !slices.Contains(standIns, a.path)})
	}
	// Libraries are opened through links such as /lib.
	areas := slices.Clone(list)
	for link, leads := range v.way {
		target, _ := v.walker.Walk(link)
		holdsMore := slices.ContainsFunc(areas, func(w watched) bool { return !w.quiet && within(target, w.path) })
		if leads != "" && !holdsMore && isQuiet(areas, target) {
			list = append(list, watched{link, true})
		}
	}
	list = append(list, watched{"/proc", true}, watched{"/dev", true}, watched{"/sys", true})
	slices.SortStableFunc(list, func(a, b watched) int { return cmp.Compare(len(b.path), len(a.path)) })
	return list
}

// isQuiet reports whether a path is in a quiet place, going by its spelling. It is false for one that is not clean.
// The sieve calls it, and so it keeps to what the sieve may do.
//
//go:nosplit
//go:norace
func isQuiet(list []watched, path string) bool {
	for i := 1; i < len(path); i++ {
		dots := path[i] == '.' && (i+1 == len(path) || path[i+1] == '.' || path[i+1] == '/')
		if path[i-1] == '/' && (path[i] == '/' || dots) {
			return false
		}
	}
	for i := range list {
		if n := len(list[i].path); n <= len(path) && path[:n] == list[i].path && (n == len(path) || path[n] == '/') {
			return list[i].quiet
		}
	}
	return false
}
