package host

import (
	"cmp"
	"os"
	"path"
	"slices"

	"golang.org/x/mod/semver"
)

// cache declares the plugins in dir/MARKETPLACE/NAME/VERSION, under the keys
// NAME@MARKETPLACE in keys. Only the version that the host would use counts.
func (b *builder) cache(keys, dir keyedPath, enabled func(id string) bool) (plugins []*source) {
	b.plugins(keys.at(dir.abs), 1, 0, catalog|hostOnly)
	for _, market := range b.folders(dir) {
		for _, plugin := range b.folders(market) {
			versions := b.folders(plugin)
			if len(versions) == 0 {
				continue
			}
			id, used := path.Base(plugin.path)+"@"+path.Base(market.path), slices.MaxFunc(versions, newer)
			claim := &Claim{Installer: b.id, Reference: "plugin:" + id, Version: path.Base(used.path)}
			plugins = append(plugins, b.plugin(keys.entry(id, used.abs), record{name: id, off: !enabled(id), claim: claim}))
		}
	}
	return plugins
}

// newer puts "local" above all, then compares versions, and for commits the
// times of the folders.
func newer(a, b keyedPath) int {
	x, y := path.Base(a.path), path.Base(b.path)
	switch {
	case x == "local":
		return 1
	case y == "local":
		return -1
	}
	return cmp.Or(semver.Compare("v"+x, "v"+y), cmp.Compare(modified(a), modified(b)), cmp.Compare(x, y))
}

func modified(dir keyedPath) int64 {
	in, err := os.Stat(dir.abs)
	if err != nil {
		return 0
	}
	return in.ModTime().UnixNano()
}
