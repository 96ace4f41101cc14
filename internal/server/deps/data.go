package deps

import (
	"path"
	"slices"
	"strings"
)

// A server may keep data beside its code. Data is told by its name, from a list
// and not by exclusion, since Node runs a file of nearly any name that it is asked for.
const (
	storeTypes = ".log .jsonl .ndjson .csv .tsv .db .sqlite .sqlite3 .duckdb"
	otherTypes = ".json .txt .md .yaml .yml .tmp .bak .pid .lock .png .jpg .jpeg .pdf"
)

// fileType returns a name's extension, without what SQLite or the rotation of a log adds to it.
func fileType(name string) string {
	name = strings.ToLower(path.Base(name))
	for _, suffix := range []string{"-wal", "-shm", "-journal", ".wal"} {
		name = strings.TrimSuffix(name, suffix)
	}
	if rotated := strings.TrimRight(name, "0123456789-_."); strings.HasSuffix(rotated, ".log") {
		return ".log"
	}
	return path.Ext(name)
}

func isStore(name string) bool { return slices.Contains(strings.Fields(storeTypes), fileType(name)) }

func hasDataType(name string) bool {
	return strings.ToLower(path.Base(name)) != "package.json" &&
		(isStore(name) || slices.Contains(strings.Fields(otherTypes), fileType(name)))
}

// searched reports whether a runtime or a shell looks in a folder for packages, programs or entry points.
func searched(folder string) bool {
	folder = strings.ToLower(folder)
	parent, base := path.Base(path.Dir(folder)), path.Base(folder)
	return base == "node_modules" || parent == "node_modules" && (base[0] == '@' || base == ".bin") ||
		folder == "bin" || folder == shimDir || strings.HasSuffix(base, ".dist-info") || strings.HasSuffix(base, ".egg-info")
}

// mayHoldData reports whether a server may make a folder that no package ships.
func mayHoldData(folder string) bool { return !searched(folder) && !searched(path.Dir(folder)) }

// isData reports whether a file that no package ships can neither be loaded as
// code, nor be found in place of a file that is.
func (p *plan) isData(name string) bool {
	if !hasDataType(name) || searched(path.Dir(name)) {
		return false
	}
	// Node tries a name as it is, then with each extension, and then as a folder.
	lower := path.Join(path.Dir(name), strings.ToLower(path.Base(name)))
	for _, name := range []string{name, lower} {
		stem, isJSON := strings.CutSuffix(name, ".json")
		if p.items[name+".js"] != nil || p.items[name+".json"] != nil || p.items[name+".node"] != nil ||
			isJSON && (p.folders()[stem] || p.items[stem+".node"] != nil || path.Base(stem) == "index") {
			return false
		}
	}
	return true
}

// A mutableSet holds the patterns of [Options.Mutable].
type mutableSet []string

func (m mutableSet) matches(name string) bool {
	return slices.ContainsFunc(m, func(pattern string) bool {
		pattern = strings.TrimSuffix(pattern, "/")
		whole, _ := path.Match(pattern, name) // a bad pattern allows nothing
		base, _ := path.Match(pattern, path.Base(name))
		return whole || base
	})
}

// covers reports whether a pattern matches a file or a folder above it.
func (m mutableSet) covers(name string) bool {
	for ; len(m) > 0 && name != "."; name = path.Dir(name) {
		if m.matches(name) {
			return true
		}
	}
	return false
}

// mayChange reports whether a server may write to a file that its package
// ships: a log, or data that the user has declared mutable.
func (m mutableSet) mayChange(name string) bool {
	return fileType(name) == ".log" || m.covers(name) && hasDataType(name) && !searched(path.Dir(name))
}
