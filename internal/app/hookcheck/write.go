package hookcheck

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/guarded"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/syntax/cmdline"
)

// A fileWrite is a change on disk, and the spellings of its path. The last spelling is where it really lands.
type fileWrite struct {
	hook.Write
	forms []string
}

func (c *checker) fileWrite(w hook.Write) fileWrite {
	return fileWrite{w, c.paths.Forms(w.Path, w.Op != cmdline.OpRemove && !w.Link)}
}

func (w fileWrite) realPath() string { return w.forms[len(w.forms)-1] }

// brings reports whether the write puts something there.
func (w fileWrite) brings() bool { return w.Op == cmdline.OpWrite || w.Op == cmdline.OpExtract }

// folder reports whether the write may be about more than one file.
func (w fileWrite) folder() bool { return w.Tree || w.Op == cmdline.OpExtract }

// shellPart returns where in a path the part begins that only the shell can work out.
func shellPart(path string) int { return max(strings.IndexAny(path, "$`"), 0) }

func ownFile(path string) *refusal {
	return refuse("%s is one of extlock's own files, which only a person may change", path)
}

// write judges one change on disk.
func (c *checker) write(ctx context.Context, change hook.Write) *refusal {
	places := c.guarded()
	// One write may be judged for several places, and each has to start from the same text.
	defer func() {
		maps.Copy(c.written, c.pending)
		clear(c.pending)
	}()
	if change.Unresolved {
		if place := places.SpelledIn(change.Path[shellPart(change.Path):]); place != "" {
			return refuse("only the shell knows where %s is, and %s is a place that hosts or extlock load from", change.Path, place)
		}
		if !filepath.IsAbs(change.Path) {
			return nil
		}
	}
	w := c.fileWrite(change)
	if refused := firstRefusal(w.forms, func(form string) *refusal { return c.byName(w, form) }); refused != nil {
		return refused
	}
	if refused := c.inPlaces(ctx, w); refused != nil {
		return refused
	}
	if refused := c.importedFile(ctx, w); refused != nil {
		return refused
	}
	for _, link := range places.LinksOut(w.realPath()) {
		if rel, ok := c.paths.Within(link.Path, w.forms); ok {
			if refused := c.inPlace(ctx, link.Place, filepath.Base(link.Path)+"/"+rel, w); refused != nil {
				return refused
			}
		}
	}
	// The path may be a load path of a subfolder, or of another project.
	return firstRefusal(w.forms, func(form string) *refusal {
		return firstRefusal(places.Bases(form), func(base string) *refusal {
			if other := c.in(base); other != c && base != c.Project.Dir {
				return other.inPlaces(ctx, w)
			}
			return nil
		})
	})
}

// byName refuses the files that matter by their name, wherever they are.
func (c *checker) byName(w fileWrite, form string) *refusal {
	name, dir := hook.Fold(filepath.Base(form)), filepath.Dir(form)
	switch {
	case slices.Contains(config.ScopeFiles(), name): // a new extlock.toml in a subfolder would start a project with no lock
		return ownFile(w.Path)
	case (name == "extlock" || strings.HasPrefix(name, "extlock.")) && c.onPath(dir): // a host could find this program first
		return ownFile(w.Path)
	case (name == "installed_plugins.json" || name == "known_marketplaces.json") && len(c.guarded().Under([]string{dir})) > 0:
		return refuse("%s says which plugins and marketplaces a host loads", w.Path)
	}
	return nil
}

func (c *checker) onPath(dir string) bool {
	return slices.ContainsFunc(filepath.SplitList(c.Env.Get("PATH")), func(entry string) bool {
		rel, ok := c.paths.Within(entry, []string{dir})
		return filepath.IsAbs(entry) && ok && rel == ""
	})
}

// writesTo reports whether the call changes anything at or below a path.
func (c *checker) writesTo(source string) bool {
	return slices.ContainsFunc(c.call.Writes, func(w hook.Write) bool {
		movesItAway := w.Op == cmdline.OpRemove && w.Program == "mv" && w.Path == source
		if w.Op == cmdline.OpMode || movesItAway {
			return false
		}
		_, below := c.paths.Within(source, c.paths.Forms(w.Path, true))
		_, above := c.paths.Within(w.Path, c.paths.Forms(source, true))
		return below || above || w.Unresolved
	})
}

func (c *checker) inPlaces(ctx context.Context, w fileWrite) *refusal {
	var done []string // one folder or file may hold several kinds, and is judged once
	refused := firstRefusal(c.guarded().Holding(w.forms), func(hit guarded.Hit) *refusal {
		if slices.Contains(done, hit.Path) {
			return nil
		}
		done = append(done, hit.Path)
		return c.inPlace(ctx, hit.LoadPath, hit.Rel, w)
	})
	if refused == nil && w.folder() {
		refused = firstRefusal(c.guarded().Under(w.forms), func(hit guarded.Hit) *refusal {
			return c.abovePlace(ctx, hit.LoadPath, hit.Rel, w)
		})
	}
	if refused != nil {
		return refused
	}
	return c.hookScript(ctx, w)
}

// abovePlace judges a write to a folder that has a place at rel below it.
func (c *checker) abovePlace(ctx context.Context, place host.LoadPath, rel string, w fileWrite) *refusal {
	inner := w.Write
	inner.Path = place.Path
	// Archives are unpacked where people work all day, and what is in one is not known.
	inWorkFolder := slices.ContainsFunc([]string{c.Project.Dir, c.Home, c.Cwd}, func(dir string) bool {
		_, ok := c.paths.Within(w.Path, c.paths.Forms(dir, true))
		return ok
	})
	var source fs.FileInfo
	if filepath.IsAbs(w.Source) {
		source = c.paths.Stat(w.Source)
	}
	var reaches bool
	switch {
	case !w.brings():
		reaches = c.paths.Stat(place.Path) != nil && (w.Op != cmdline.OpMode || !inWorkFolder && place.Kind == "")
	case w.Link && !inWorkFolder:
		reaches = true
	case source != nil && source.IsDir():
		inner.Source = filepath.Join(w.Source, filepath.FromSlash(rel))
		reaches = c.paths.Stat(inner.Source) != nil
	default:
		holdsExtensions := !place.File && place.Kind != "" && place.Kind != extlock.Instructions
		reaches = holdsExtensions && !inWorkFolder && w.Source != "" && !strings.Contains(rel, "/")
	}
	if !reaches {
		return nil
	}
	return c.inPlace(ctx, place, "", c.fileWrite(inner))
}

// inPlace judges a write at rel inside a place.
func (c *checker) inPlace(ctx context.Context, place host.LoadPath, rel string, w fileWrite) *refusal {
	switch {
	case place.Kind == "":
		return ownFile(w.Path)
	case !place.Kind.Defined():
		return c.inLoadPath(ctx, place, rel, w)
	case place.File || slices.Contains([]string{".json", ".toml"}, filepath.Ext(hook.Fold(strings.TrimSuffix(rel, "/")))):
		return c.inSettings(place, w)
	case w.brings() && (w.folder() || w.Unresolved):
		return refuse("what this would put in %s, where %s finds servers or hooks, cannot be checked", place.Path, c.hostOf(place))
	case w.Op == cmdline.OpRemove && (rel == "" || w.Unresolved):
		entries, _ := os.ReadDir(place.Path) // a host cannot load from a folder that cannot be read either
		return firstRefusal(entries, func(entry fs.DirEntry) *refusal {
			file := w.Write
			file.Path, file.Unresolved = filepath.Join(place.Path, entry.Name()), false
			return c.inPlace(ctx, place, entry.Name(), c.fileWrite(file))
		})
	}
	return nil
}

// guarded lists where a write has to be looked at. It reads no lock, and it
// reads extlock.toml only if that may describe a host.
func (c *checker) guarded() *guarded.Places {
	if c.places != nil {
		return c.places
	}
	layers := []string{config.SystemFile(), c.ExtraSystemFile(), c.User.ManifestPath(), c.Project.ManifestPath()}
	if c.Machine == nil && (!slices.ContainsFunc(layers, config.MayDescribeHosts) || c.ReadSettings() != nil) {
		c.UseDefaults()
	}
	program, _ := os.Executable() // without it, the name on PATH is still guarded
	own := []string{c.Dirs.Config, c.Dirs.State, c.Dirs.Cache, filepath.Dir(config.SystemFile()), c.ExtraSystemFile(), program}
	own = append(own, c.Machine.OwnFolders()...)
	for _, name := range config.ScopeFiles() {
		own = append(own, filepath.Join(c.Project.Dir, name), filepath.Join(c.User.Dir, name))
	}
	var list []host.LoadPath
	for _, path := range own {
		if path != "" {
			list = append(list, host.LoadPath{Path: path})
		}
	}
	c.places = guarded.New(&c.paths, append(list, c.Machine.LoadPaths()...), c.Project.Dir, c.Home)
	return c.places
}

// hostOf names the host that a place is meant for: the one that is asking if it
// loads from there, or else the one that the place is named after.
func (c *checker) hostOf(place host.LoadPath) string {
	if slices.Contains(place.Hosts, c.call.Host) {
		return c.call.Host
	}
	for _, id := range place.Hosts {
		if name, _, _ := strings.Cut(id, "-"); strings.Contains(place.Path, "."+name) {
			return id
		}
	}
	return place.Hosts[0]
}
