package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/cmdline"
	"github.com/extlock/extlock/internal/config"
	"github.com/extlock/extlock/internal/hook"
	"github.com/extlock/extlock/internal/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/text"
	"github.com/extlock/extlock/lockfile"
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
		if place := p.spelledIn(unknown); place != "" {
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
		if slices.Contains(ownNames(), name) || (name == "extlock" || strings.HasPrefix(name, "extlock.")) && h.onPath(dir) {
			return ownFile(w.Path)
		}
		if (name == "installed_plugins.json" || name == "known_marketplaces.json") && len(p.index.Under([]string{dir})) > 0 {
			return objectf("%s says which plugins and marketplaces a host loads", w.Path)
		}
	}
	if o := h.inPlaces(ctx, t); o != nil {
		return o
	}
	for _, link := range h.linksOut(t.forms[len(t.forms)-1]) {
		if rel, ok := h.paths.Within(link.path, t.forms); ok {
			if o := h.inPlace(ctx, link.place, filepath.Base(link.path)+"/"+rel, t); o != nil {
				return o
			}
		}
	}
	// The path may be a load path of a subfolder, or of another project.
	return firstObjection(t.forms, func(form string) *objection {
		return firstObjection(p.bases(form), func(base string) *objection {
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
	o := firstObjection(p.index.Holding(t.forms), func(hit hook.Hit) *objection {
		place := p.list[hit.Place]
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
		o = firstObjection(p.index.Under(t.forms), func(hit hook.Hit) *objection { return h.abovePlace(ctx, p.list[hit.Place], hit.Rel, t) })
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
	changed, err := hook.SettingsChange(place.Path, before, after, h.places.serverKeys...)
	switch {
	case err != nil:
		return objectf("%s may hold servers or hooks, and could not be read after this: %v", t.Path, err).
			instead("Send an edit that leaves the file valid.")
	case changed != "":
		s := h.scopeOf(place.Scope)
		return objectf("this would change %s in %s", cutText(changed, 200), t.Path).
			then("Add a server or plugin", "extlock add REFERENCE"+flags(s)).then("Or edit the file by hand, then approve it", "extlock lock"+flags(s))
	}
	h.leaves = append(h.leaves, hookText{t.forms[len(t.forms)-1], after})
	return nil
}

// hookScript protects what a locked hook runs from a host's folder of hooks.
// For any other script only the lock could tell, and it is not read for every write.
func (h *hookRun) hookScript(ctx context.Context, t touch) *objection {
	conventional := func(form string) bool {
		dir, _, ok := strings.Cut(hook.Fold(filepath.ToSlash(form))+"/", "/hooks/")
		return ok && strings.HasPrefix(filepath.Base(dir), ".") && filepath.Base(dir) != ".git"
	}
	if t.Op == cmdline.OpMode || !slices.ContainsFunc(t.forms, conventional) {
		return nil
	}
	return firstObjection(h.subjects(ctx), func(u *subject) *objection {
		if u.entry == nil || !u.Key.Kind.Defined() || !slices.ContainsFunc(t.forms, func(form string) bool {
			return u.entry.Files.Holds(h.scriptName(u.scope, form))
		}) {
			return nil
		}
		return lockedFiles(u, t)
	})
}

func lockedFiles(u *subject, t touch) *objection {
	o := objectf("%s belongs to %s, which is locked", t.Path, u.title())
	if o.about = u; u.withheld() {
		return o.then("Its exception in extlock.toml counts once you trust the project", "extlock trust")
	}
	if t.Op == cmdline.OpRemove {
		o.then("Remove it", commandLine("remove", u.Name)+flags(u.scope))
	}
	return o.then("Change it by hand, then approve it", commandLine("accept", u.Name)+flags(u.scope))
}

// inExtension judges a write to a folder of skills, plugins or prompts, or to instructions.
func (h *hookRun) inExtension(ctx context.Context, place host.LoadPath, rel string, t touch) *objection {
	first, _, _ := strings.Cut(rel, "/")
	if hook.Fold(first) == hook.RavenGate || rel == "" && !t.brings() && h.paths.Stat(filepath.Join(place.Path, hook.RavenGate)) != nil {
		return ownFile(t.Path)
	}
	subjects, s := h.subjects(ctx), h.scopeOf(place.Scope)
	if o := h.unusable(s, t.Path); o != nil && place.Kind != extlock.Instructions {
		return o
	}
	declared, counts := h.editable(t)
	if counts {
		return nil
	}
	owned := false
	o := firstObjection(subjects, func(u *subject) *objection {
		if u.Key.Kind.Defined() || u.Files != nil || u.ev.Editable {
			return nil
		}
		if inner, ok := h.paths.Within(u.Path, t.forms); ok {
			owned = true
			return h.inSubject(ctx, place, u, inner, t)
		}
		gone := t.Path
		if t.Unresolved {
			gone = filepath.Dir(gone[:max(strings.IndexAny(gone, "$`"), 0)] + "x")
		}
		if t.Op == cmdline.OpRemove && u.entry != nil && !u.ev.Absent {
			if _, above := h.paths.Within(gone, h.paths.Forms(u.Path, false)); above && h.paths.Real(gone) != h.paths.Real(u.Path) {
				return lockedFiles(u, t)
			}
		}
		return nil
	})
	inert := !t.folder() && (slices.Contains([]string{".gitkeep", ".gitignore"}, hook.Fold(rel)) || hook.Fold(rel) == "readme.md" && place.Kind != extlock.Prompt)
	switch {
	case o != nil || owned || !t.brings() || inert || place.Kind == extlock.Instructions:
		return o
	case declared:
		return objectf("%s is declared editable, and that does not count here", t.Path).then("If the project is not trusted yet", "extlock trust")
	case place.Kind == extlock.Prompt && t.Tool:
		return h.inUnlocked(h.newSubject(s, host.Item{Key: extlock.Key{Kind: place.Kind}, Name: rel}), t)
	}
	return h.dropping(ctx, place, rel, t, nil)
}

// editable reports whether a path is in something declared as the team's own
// work, whether or not that exists yet, and whether the declaration counts.
func (h *hookRun) editable(t touch) (declared, counts bool) {
	for _, s := range []*scope{h.project, h.user} {
		for _, d := range s.layer.Declarations() {
			if !d.Editable {
				continue
			}
			// Where the write really lands decides: a link in there may lead to what is locked.
			if _, ok := h.paths.Within(config.Abs(d.Path, s.dir, h.opts.Home), t.forms[len(t.forms)-1:]); ok {
				declared, counts = true, counts || s.cfg.Exceptions
			}
		}
	}
	return declared, counts
}

// inSubject judges a write at rel inside an extension that is not editable.
func (h *hookRun) inSubject(ctx context.Context, place host.LoadPath, u *subject, rel string, t touch) *objection {
	if u.entry == nil {
		imported := t.Source != "" || t.folder() || !t.Tool && hook.Fold(rel) == "skill.md"
		switch {
		case !t.brings() || u.Key.Kind == extlock.Instructions:
			return nil
		case imported:
			return h.dropping(ctx, place, filepath.Base(u.Path)+"/"+rel, t, nil)
		}
		return h.inUnlocked(u, t)
	}
	shipped := rel == "" || t.Unresolved && t.Op == cmdline.OpRemove ||
		slices.ContainsFunc(u.entry.Files, func(f lockfile.File) bool { _, ok := hook.Below(rel, f.Path); return ok })
	switch {
	case t.Op == cmdline.OpMode && (u.Key.Kind != extlock.Plugin || rel != "" && !strings.HasPrefix(hook.Fold(rel), "bin")):
		return nil // the lock tolerates it
	case !shipped && (!t.brings() || u.patterns().Match(rel, t.folder())):
		return nil
	case u.ev.Absent && rel == "" && t.brings() && t.Source != "":
		return h.dropping(ctx, place, filepath.Base(u.Path), t, u.entry)
	}
	return lockedFiles(u, t)
}

// inUnlocked lets a model edit what the gate would load without a lock entry,
// but not give it a server or hook.
func (h *hookRun) inUnlocked(u *subject, t touch) *objection {
	u.ev.Generated = false // it would not be, afterwards
	if o := h.verdict(u); o != nil {
		if u.Path == "" && !u.ev.LockLost { // there is nothing to lock or remove yet
			o.next = []report.Step{{Why: "Write it by hand, then approve it", Command: "extlock lock" + flags(u.scope)}}
		}
		return o.then("For work of your own, add to extlock.toml", ownWork)
	}
	switch strings.ToLower(filepath.Ext(t.Path)) {
	case ".json":
		if u.Key.Kind == extlock.Plugin {
			return h.inSettings(host.LoadPath{Path: t.Path, Scope: u.Scope}, t)
		}
	case ".md", ".toml":
		if before, after, known := h.texts(t); known {
			if changed := hook.DeclaredChange(t.Path, before, after); changed != "" {
				return objectf("this would change %s in %s", changed, t.Path)
			}
		}
	}
	return nil
}

const ownWork = `[[extension]] with its path, and editable = true`

// dropping judges an install that is made by putting files in a load path.
// Only the entry for that very place can vouch for it.
func (h *hookRun) dropping(ctx context.Context, place host.LoadPath, rel string, t touch, entry *lockfile.Entry) *objection {
	h.scope = h.scopeOf(place.Scope)
	in := cmdline.Install{Installer: t.Program, Verb: cmdline.VerbInstall, Global: place.Scope == extlock.User, Hosts: []string{h.hostOf(place)}}
	whole := t.Op == cmdline.OpWrite && t.Tree && !t.Link && !t.Unresolved && rel != "" && !strings.Contains(strings.TrimSuffix(rel, "/"), "/")
	if whole && t.Source != "" && place.Kind != extlock.Prompt {
		return h.fetching(ctx, in, t.Source, func(u *subject) (lockfile.Entry, bool) {
			if u.ev.Pin.Path != "" {
				u.fail(errors.New("is only a part of what would be copied"))
			}
			if entry == nil {
				return lockfile.Entry{}, false
			}
			return *entry, true
		})
	}
	o := objectf("%s is in a place that %s loads from, and is not in the lock", t.Path, h.hostOf(place))
	if t.Source != "" {
		return o.then("Check, lock and install it", commandLine("add", t.Source)+h.addFlags(in))
	}
	return o.then("Once it is written somewhere else, check, lock and install it", "extlock add ./FOLDER"+h.addFlags(in)).
		then("For work of your own, add to extlock.toml", ownWork)
}
