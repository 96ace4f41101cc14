package permit

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/confine/sandbox"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/grant"
)

// Learned returns the grants for what a server used while it was learning. A credential store is never among them.
func Learned(ref extension.Ref) (g extlock.Grants) {
	var read, write []string
	for _, access := range ref.SandboxState().Accesses() {
		if outcome := sandbox.Outcome(access.Outcome); outcome != sandbox.Allowed && outcome != sandbox.Denied {
			continue
		}
		switch port, _ := strconv.Atoi(access.Subject); access.Kind {
		case "read":
			read = append(read, access.Subject)
		case "write":
			write = append(write, grantFor(ref, access))
		case "net":
			g.Net = append(g.Net, access.Subject)
		case "listen":
			g.Listen = append(g.Listen, port)
		}
	}
	// A program makes the folders above what it wants, and looks into them.
	write = outermost(slices.DeleteFunc(existing(write), func(path string) bool { return isTooWide(ref, path) }))
	for _, path := range write {
		g.Write = append(g.Write, extension.GrantPath(ref.Scope, path))
	}
	for _, path := range outermost(gathered(ref, existing(read))) {
		if !heldBy(write, path) {
			g.Read = append(g.Read, extension.GrantPath(ref.Scope, path))
		}
	}
	return g
}

// existing leaves out temporary files.
func existing(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil
	})
}

// gathered puts their folder in place of several files, since the next use will be of another.
func gathered(ref extension.Ref, paths []string) (fewer []string) {
	const several = 3
	byFolder := map[string][]string{}
	for _, path := range paths {
		if !isTooWide(ref, path) {
			byFolder[filepath.Dir(path)] = append(byFolder[filepath.Dir(path)], path)
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		if len(byFolder[folder]) >= several && !isTooWide(ref, folder) {
			fewer = append(fewer, folder)
		} else {
			fewer = append(fewer, byFolder[folder]...)
		}
	}
	return fewer
}

// outermost leaves out each path that another holds.
func outermost(paths []string) (kept []string) {
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if !heldBy(kept, path) {
			kept = append(kept, path)
		}
	}
	return kept
}

func heldBy(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { _, ok := store.Within(folder, path); return ok })
}

// Beyond returns those of the wanted grants that others do not cover already.
func Beyond(ref extension.Ref, wanted, granted extlock.Grants) extlock.Grants {
	s := ref.Scope
	heldIn := func(grants []string) func(string) bool {
		var folders []string
		for _, text := range grants {
			folders = append(folders, extension.GrantedPath(s, text, s.Cwd))
		}
		return func(text string) bool { return heldBy(folders, extension.GrantedPath(s, text, s.Cwd)) }
	}
	wanted.Read = slices.DeleteFunc(wanted.Read, heldIn(slices.Concat(granted.Read, granted.Write)))
	wanted.Write = slices.DeleteFunc(wanted.Write, heldIn(granted.Write))
	wanted.Net = slices.DeleteFunc(wanted.Net, func(text string) bool {
		want, err := grant.ParseNet(text)
		return err != nil || slices.ContainsFunc(granted.Net, func(text string) bool {
			has, _ := grant.ParseNet(text) // it was checked when it was read
			return want.Name != "" && has.Covers(want.Name) && slices.Contains(has.Ports, want.Ports[0])
		})
	})
	return wanted
}
