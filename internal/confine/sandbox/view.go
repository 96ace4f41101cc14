package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/extlock/extlock/internal/confine/mount"
)

// A zone is what a policy says of a folder. Of two for the same path, the higher counts.
type zone int

const (
	nowhere zone = iota
	private      // the program's own, in place of what is there
	closed
	readable
	system
	writable
	code
)

// An area is a real path, and its zone.
type area struct {
	path string
	zone zone
}

// A view is a policy's paths with their links resolved.
type view struct {
	*Policy
	walker   mount.Walker
	areas    []area // the longest path first
	hasSplit bool
	stores   []string // the real path of each of Closed
	// way holds each folder and link that leads to an area, with where it leads if it is a link.
	way map[string]string
	// shield takes a search, so it is not made before the start unless the level needs it then.
	shield func() *shield
}

// systemFolders hold programs, libraries and their settings, and nothing of a user's.
var systemFolders = strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /nix/store /gnu/store /run/current-system
	/home/linuxbrew/.linuxbrew /var/cache/fontconfig /var/lib/ca-certificates /sys/devices/system /sys/fs/cgroup`)

func newView(p *Policy, systemPaths []string, privatePaths ...string) *view {
	v := &view{Policy: p, way: map[string]string{}, shield: sync.OnceValue(func() *shield { return newShield(p) })}
	for _, path := range p.Closed {
		target, _ := v.walker.Walk(path)
		v.stores = append(v.stores, target)
	}
	for _, group := range []struct {
		zone  zone
		paths []string
	}{{system, systemPaths}, {readable, p.Read}, {writable, p.Write}, {code, p.Code}, {private, privatePaths}} {
		for _, path := range group.paths {
			v.add(path, group.zone)
		}
	}
	v.order()
	for _, path := range v.stores {
		v.close(path)
	}
	v.order()
	return v
}

func (v *view) add(path string, z zone) {
	target, way := v.walker.Walk(path)
	if _, err := os.Lstat(target); err != nil {
		return
	}
	for _, step := range way {
		v.way[step] = v.walker.Link(step)
	}
	// A link must not turn a harmless name into a key to a closed place.
	if store := v.closedAround(target); z != code && z != private && store != "" && !within(store, path) {
		return
	}
	if target != "/" {
		v.areas = append(v.areas, area{target, z})
		return
	}
	entries, _ := os.ReadDir("/") // what cannot be listed cannot be granted
	for _, entry := range entries {
		if !slices.Contains([]string{"proc", "sys", "dev", "run", "tmp"}, entry.Name()) {
			v.add("/"+entry.Name(), z)
		}
	}
}

// closedAround returns the closed place that a real path lies in, as the policy spells it.
func (v *view) closedAround(target string) string {
	for i, store := range v.stores {
		if within(store, target) {
			return v.Closed[i]
		}
	}
	return ""
}

// close leaves a place out of the area that holds it, if one does.
func (v *view) close(path string) {
	if around := v.areaOf(path); around.zone <= closed || around.path == path {
		return
	}
	if file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil { // or else it is closed already
		file.Close()
		v.areas, v.hasSplit = append(v.areas, area{path, closed}), true
	}
}

func (v *view) order() {
	slices.SortFunc(v.areas, func(a, b area) int {
		return cmp.Or(cmp.Compare(len(b.path), len(a.path)), cmp.Compare(a.path, b.path), cmp.Compare(b.zone, a.zone))
	})
	v.areas = slices.CompactFunc(v.areas, func(a, b area) bool { return a.path == b.path })
}

func within(dir, path string) bool {
	return strings.HasPrefix(path, dir) && (len(path) == len(dir) || path[len(dir)] == '/' || dir == "/")
}

// areaOf returns the nearest area that holds a real path.
func (v *view) areaOf(path string) area {
	for _, a := range v.areas {
		if within(a.path, path) {
			return a
		}
	}
	return area{}
}

// around returns the nearest area that holds another.
func (v *view) around(a area) area { return v.areaOf(filepath.Dir(a.path)) }

// isSplit reports whether an area holds a closed one.
func (v *view) isSplit(a area) bool {
	return slices.ContainsFunc(v.areas, func(other area) bool { return other.zone == closed && within(a.path, other.path) })
}

// refusal says why a real path cannot be read.
func (v *view) refusal(path string) Outcome {
	if v.areaOf(path).zone == closed || v.closedAround(path) != "" {
		return Closed
	}
	return Denied
}

// A change is a kind of write.
type change bool

const (
	inPlace change = false // it makes or changes one file or folder
	// moving gives the name to something else, or takes it away, and so affects all that lies below it.
	moving change = true
)

// judgeWrite says whether the program may change a real path.
func (v *view) judgeWrite(path string, how change) Outcome {
	if rest, ok := strings.CutPrefix(path, v.Data+"/"); ok && v.Data != "" && v.MayWrite(rest) {
		return Allowed
	}
	if _, leads := v.way[path]; how == moving && leads || v.shield().covers(path, how) {
		return Protected
	}
	for _, a := range v.areas {
		switch {
		case how == moving && within(path, a.path):
			return Protected
		case !within(a.path, path), a.zone == readable:
		case a.zone == writable && v.opens(a, path):
			return Allowed
		case a.zone == code:
			return Protected
		default:
			return v.refusal(path)
		}
	}
	return v.refusal(path)
}

// opens reports whether a path of an area is in no closed place, which may not exist yet.
func (v *view) opens(a area, path string) bool {
	return v.closedAround(path) == "" || v.closedAround(a.path) != ""
}
