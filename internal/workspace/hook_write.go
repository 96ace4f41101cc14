package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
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
	"github.com/extlock/extlock/internal/syntax/text"
)

// A touch is a write, and the spellings of its path.
type touch struct {
	hook.Write
	forms []string
}

// A hookText is a settings file as some write leaves it.
type hookText struct{ file, text string }

func (h *hookRun) touching(w hook.Write) touch {
	return touch{w, h.paths.Forms(w.Path, w.Op != cmdline.OpRemove && !w.Link)}
}

// brings reports whether the write puts something there.
func (t touch) brings() bool { return t.Op == cmdline.OpWrite || t.Op == cmdline.OpExtract }

// folder reports whether the write may be about more than one file.
func (t touch) folder() bool { return t.Tree || t.Op == cmdline.OpExtract }

func ownFile(path string) *objection {
	return objectf("%s is one of extlock's own files, which only a person may change", path)
}

// write judges one change on disk.
func (h *hookRun) write(ctx context.Context, w hook.Write) *objection {
	p := h.guarded()
	// One write may be judged for several places, and each has to start from the same text.
	defer func() {
		for _, left := range h.leaves {
			h.written[left.file] = left.text
		}
		h.leaves = nil
	}()
	if w.Unresolved {
		unknown := w.Path[max(strings.IndexAny(w.Path, "$`"), 0):]
		if place := p.SpelledIn(unknown); place != "" {
			return objectf("only the shell knows where %s is, and %s is a place that hosts or extlock load from", w.Path, place)
		}
		if !filepath.IsAbs(w.Path) {
			return nil
		}
	}
	t := h.touching(w)
	for _, form := range t.forms {
		name, dir := hook.Fold(filepath.Base(form)), filepath.Dir(form)
		// A new extlock.toml in a subfolder would start a project with no lock,
		// and a program of this name could be found first.
		if slices.Contains(config.ScopeFiles(), name) || (name == "extlock" || strings.HasPrefix(name, "extlock.")) && h.onPath(dir) {
			return ownFile(w.Path)
		}
		if (name == "installed_plugins.json" || name == "known_marketplaces.json") && len(p.Under([]string{dir})) > 0 {
			return objectf("%s says which plugins and marketplaces a host loads", w.Path)
		}
	}
	if o := h.inPlaces(ctx, t); o != nil {
		return o
	}
	for _, link := range p.LinksOut(t.forms[len(t.forms)-1]) {
		if rel, ok := h.paths.Within(link.Path, t.forms); ok {
			if o := h.inPlace(ctx, link.Place, filepath.Base(link.Path)+"/"+rel, t); o != nil {
				return o
			}
		}
	}
	// The path may be a load path of a subfolder, or of another project.
	return firstObjection(t.forms, func(form string) *objection {
		return firstObjection(p.Bases(form), func(base string) *objection {
			if other := h.in(base); other != h && base != h.project.dir {
				return other.inPlaces(ctx, t)
			}
			return nil
		})
	})
}

func (h *hookRun) onPath(dir string) bool {
	return slices.ContainsFunc(filepath.SplitList(h.opts.Env.Get("PATH")), func(entry string) bool {
		rel, ok := h.paths.Within(entry, []string{dir})
		return filepath.IsAbs(entry) && ok && rel == ""
	})
}

func (h *hookRun) inPlaces(ctx context.Context, t touch) *objection {
	p := h.guarded()
	var done []string // one folder or file may hold several kinds, and is judged once
	o := firstObjection(p.Holding(t.forms), func(hit guarded.Hit) *objection {
		place := hit.LoadPath
		if slices.Contains(done, place.Path) {
			return nil
		}
		done = append(done, place.Path)
		return h.inPlace(ctx, place, hit.Rel, t)
	})
	switch {
	case o != nil:
		return o
	case t.folder():
		o = firstObjection(p.Under(t.forms), func(hit guarded.Hit) *objection { return h.abovePlace(ctx, hit.LoadPath, hit.Rel, t) })
	}
	if o == nil {
		o = h.hookScript(ctx, t)
	}
	return o
}

// abovePlace judges a write to a folder that has a place at rel below it.
func (h *hookRun) abovePlace(ctx context.Context, place host.LoadPath, rel string, t touch) *objection {
	inner := t.Write
	inner.Path = place.Path
	// Archives are unpacked where people work all day, and what is in one is not known.
	workplace := slices.ContainsFunc([]string{h.project.dir, h.opts.Home, h.opts.Cwd}, func(dir string) bool {
		_, ok := h.paths.Within(t.Path, h.paths.Forms(dir, true))
		return ok
	})
	var source fs.FileInfo
	if filepath.IsAbs(t.Source) {
		source = h.paths.Stat(t.Source)
	}
	switch {
	case !t.brings():
		if h.paths.Stat(place.Path) == nil || t.Op == cmdline.OpMode && (workplace || place.Kind != "") {
			return nil
		}
	case t.Link && !workplace:
	case source != nil && source.IsDir():
		if inner.Source = filepath.Join(t.Source, filepath.FromSlash(rel)); h.paths.Stat(inner.Source) == nil {
			return nil
		}
	case workplace || t.Source == "" || strings.Contains(rel, "/") || place.File || place.Kind == "" || place.Kind == extlock.Instructions:
		return nil
	}
	return h.inPlace(ctx, place, "", h.touching(inner))
}

// inPlace judges a write at rel inside a place.
func (h *hookRun) inPlace(ctx context.Context, place host.LoadPath, rel string, t touch) *objection {
	switch {
	case place.Kind == "":
		return ownFile(t.Path)
	case !place.Kind.Defined():
		return h.inExtension(ctx, place, rel, t)
	case place.File || strings.HasSuffix(hook.Fold(strings.TrimSuffix(rel, "/")), ".json"):
		return h.inSettings(place, t)
	case t.brings() && (t.folder() || t.Unresolved):
		return objectf("what this would put in %s, where %s finds servers or hooks, cannot be checked", place.Path, h.hostOf(place))
	case t.Op == cmdline.OpRemove && (rel == "" || t.Unresolved):
		entries, _ := os.ReadDir(place.Path) // a host cannot load from there either
		return firstObjection(entries, func(e fs.DirEntry) *objection {
			file := t.Write
			file.Path, file.Unresolved = filepath.Join(place.Path, e.Name()), false
			return h.inPlace(ctx, place, e.Name(), h.touching(file))
		})
	}
	return nil
}

// texts returns a file before and after a write.
func (h *hookRun) texts(t touch) (before, after string, known bool) {
	file := t.forms[len(t.forms)-1]
	before, again := h.written[file]
	if !again {
		data, err := text.ReadFile(t.Path, extlock.Limits{})
		if before = string(data); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", "", false
		}
	}
	after, known = t.After(before)
	if !known && t.Op == cmdline.OpWrite && !t.Link && !t.Append && (t.Program == "cp" || t.Program == "mv") && filepath.IsAbs(t.Source) && !h.writesTo(t.Source) {
		data, err := text.ReadFile(t.Source, extlock.Limits{})
		after, known = string(data), err == nil
	}
	return before, after, known
}

// inSettings lets a write through that leaves a file's servers, hooks, plugins
// and marketplaces as they are.
func (h *hookRun) inSettings(place host.LoadPath, t touch) *objection {
	before, after, known := h.texts(t)
	if t.Op == cmdline.OpMode && len(hook.Entries([]byte(before))) > 0 {
		return objectf("%s registers extlock's hook, so only a person may change who can read it", t.Path)
	}
	if !known {
		return objectf("%s may hold servers or hooks, and what this would leave in it cannot be worked out", t.Path).
			instead("Read the file, then make an exact edit with your file tool. That passes if it leaves servers, hooks and plugins as they are.")
	}
	var serverKeys []string
	for _, custom := range h.project.cfg.Hosts {
		serverKeys = append(serverKeys, cmp.Or(custom.ServersKey, "mcpServers"))
	}
	changed, err := hook.SettingsChange(place.Path, before, after, serverKeys...)
	switch {
	case err != nil:
		return objectf("%s may hold servers or hooks, and could not be read after this: %v", t.Path, err).
			instead("Send an edit that leaves the file valid.")
	case changed != "":
		s := h.scopeOf(place.Scope)
		return objectf("this would change %s in %s", cutText(changed, 200), t.Path).
			then("Add a server or plugin", s.command("add REFERENCE")).then("Or edit the file by hand, then approve it", s.command("lock"))
	}
	h.leaves = append(h.leaves, hookText{t.forms[len(t.forms)-1], after})
	return nil
}

// guarded lists where a write has to be looked at. It reads no lock, and extlock.toml only if that may
// describe a host.
func (h *hookRun) guarded() *guarded.Places {
	if h.places != nil {
		return h.places
	}
	extra := h.opts.Env.Get("EXTLOCK_SYSTEM_CONFIG")
	if extra != "" {
		extra = config.Abs(extra, h.opts.Cwd, h.opts.Home)
	}
	files := []string{config.SystemFile(), extra, filepath.Join(h.user.dir, config.ManifestName), filepath.Join(h.project.dir, config.ManifestName)}
	if h.machine == nil && (!slices.ContainsFunc(files, config.MayDescribeHosts) || h.configure() != nil) {
		h.withoutSettings()
	}
	program, _ := os.Executable() // without it, the name on PATH is still guarded
	own := []string{h.dirs.Config, h.dirs.State, h.dirs.Cache, filepath.Dir(config.SystemFile()), extra, program}
	for _, name := range config.ScopeFiles() {
		own = append(own, filepath.Join(h.project.dir, name), filepath.Join(h.user.dir, name))
	}
	var list []host.LoadPath
	for _, path := range own {
		if path != "" {
			list = append(list, host.LoadPath{Path: path})
		}
	}
	h.places = guarded.New(&h.paths, append(list, h.machine.LoadPaths()...), h.project.dir, h.opts.Home)
	return h.places
}

// hostOf names the host that a place is meant for: the one that is asking if it
// loads from there, or else the one that the place is named after.
func (h *hookRun) hostOf(place host.LoadPath) string {
	if slices.Contains(place.Hosts, h.call.Host) {
		return h.call.Host
	}
	return place.Hosts[max(0, slices.IndexFunc(place.Hosts, func(id string) bool {
		name, _, _ := strings.Cut(id, "-")
		return strings.Contains(place.Path, "."+name)
	}))]
}
