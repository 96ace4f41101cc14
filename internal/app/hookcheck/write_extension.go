package hookcheck

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/lockfile"
)

// inLoadPath judges a write at rel in a folder of skills, plugins or prompts, or to instructions.
func (c *checker) inLoadPath(ctx context.Context, place host.LoadPath, rel string, w fileWrite) *refusal {
	first, _, _ := strings.Cut(rel, "/")
	removesGate := rel == "" && !w.brings() && c.paths.Stat(filepath.Join(place.Path, hook.RavenGate)) != nil
	if hook.Fold(first) == hook.RavenGate || removesGate {
		return ownFile(w.Path)
	}
	refs, s := c.refs(ctx), c.Of(place.Scope)
	if refused := c.unusable(s, w.Path); refused != nil && place.Kind != extlock.Instructions {
		return refused
	}
	declared, counts := c.inOwnWork(w)
	if counts {
		return nil
	}
	inExtension := false
	refused := firstRefusal(refs, func(ref *extension.Ref) *refusal {
		if ref.IsDefined() || ref.Files != nil || ref.Editable {
			return nil
		}
		if inner, ok := c.paths.Within(ref.Path, w.forms); ok {
			inExtension = true
			return c.inExtension(ctx, place, *ref, inner, w)
		}
		return c.removesFromAbove(*ref, w)
	})
	name := hook.Fold(rel)
	inert := !w.folder() && (name == ".gitkeep" || name == ".gitignore" || name == "readme.md" && place.Kind != extlock.Prompt)
	switch {
	case refused != nil || inExtension || !w.brings() || inert || place.Kind == extlock.Instructions:
		return refused
	case declared:
		return refuse("%s is declared editable, and that does not count here",
			w.Path).then("If the project is not trusted yet", "extlock trust")
	case place.Kind == extlock.Prompt && w.Tool:
		item := host.Item{Key: extlock.Key{Kind: place.Kind}, Name: rel, NeedsVersion2: place.NeedsVersion2}
		return c.inUnlocked(extension.NewRef(s, item), w)
	}
	return c.dropping(ctx, place, rel, w, nil)
}

// removesFromAbove refuses the removal of a folder that holds a locked extension.
func (c *checker) removesFromAbove(ref extension.Ref, w fileWrite) *refusal {
	if w.Op != cmdline.OpRemove || ref.Entry == nil || ref.Absent {
		return nil
	}
	removed := w.Path
	if w.Unresolved {
		removed = filepath.Dir(removed[:shellPart(removed)] + "x")
	}
	if _, above := c.paths.Within(removed, c.paths.Forms(ref.Path, false)); above && c.paths.Real(removed) != c.paths.Real(ref.Path) {
		return lockedFiles(ref, w)
	}
	return nil
}

// inOwnWork reports whether a write is in something that is declared editable,
// whether or not that exists yet, and whether the declaration counts.
func (c *checker) inOwnWork(w fileWrite) (declared, counts bool) {
	for _, s := range []*scope.Scope{c.Project, c.User} {
		for _, d := range s.Layer.Declarations() {
			if !d.Editable {
				continue
			}
			// Where the write really lands decides, since a link in there may lead to what is locked.
			if _, ok := c.paths.Within(s.Resolve(d.Path), []string{w.realPath()}); ok {
				declared, counts = true, counts || s.Config.Exceptions
			}
		}
	}
	return declared, counts
}

// inExtension judges a write at rel inside an extension that is not editable.
func (c *checker) inExtension(ctx context.Context, place host.LoadPath, ref extension.Ref, rel string, w fileWrite) *refusal {
	if ref.Entry == nil {
		imported := w.Source != "" || w.folder() || !w.Tool && hook.Fold(rel) == "skill.md"
		switch {
		case !w.brings() || ref.Key.Kind == extlock.Instructions:
			return nil
		case imported:
			return c.dropping(ctx, place, filepath.Base(ref.Path)+"/"+rel, w, nil)
		}
		return c.inUnlocked(ref, w)
	}
	touches := func(file lockfile.File) bool {
		_, ok := hook.Below(rel, file.Path)
		return ok
	}
	shipped := rel == "" || w.Unresolved && w.Op == cmdline.OpRemove || slices.ContainsFunc(ref.Entry.Files, touches)
	inPluginBin := ref.Key.Kind == extlock.Plugin && (rel == "" || strings.HasPrefix(hook.Fold(rel), "bin"))
	switch {
	case w.Op == cmdline.OpMode && !inPluginBin: // the lock tolerates it
		return nil
	case !shipped && (!w.brings() || ref.MutablePatterns().Match(rel, w.folder())):
		return nil
	case ref.Absent && rel == "" && w.brings() && w.Source != "":
		return c.dropping(ctx, place, filepath.Base(ref.Path), w, ref.Entry)
	}
	return lockedFiles(ref, w)
}

// inUnlocked lets a model edit what the gate would load without an entry, but not give it a server or hook.
func (c *checker) inUnlocked(ref extension.Ref, w fileWrite) *refusal {
	if refused := verdict(explain.NewRow(evidence.Unread(ref), decide.Edit)); refused != nil {
		if ref.Path == "" && !ref.Scope.LockLost() { // there is nothing to lock or remove yet
			refused.next = []report.Step{ref.Scope.Step("Write it by hand, then approve it", "lock")}
		}
		return refused.thenOwnWork()
	}
	switch strings.ToLower(filepath.Ext(w.Path)) {
	case ".json":
		if ref.Key.Kind == extlock.Plugin {
			return c.inSettings(host.LoadPath{Path: w.Path, Scope: ref.Scope.Kind}, w)
		}
	case ".md", ".toml":
		if before, after, known := c.texts(w); known {
			if changed := hook.DeclaredChange(w.Path, before, after); changed != "" {
				return refuse("this would change %s in %s", changed, w.Path)
			}
		}
	}
	return nil
}

func (r *refusal) thenOwnWork() *refusal {
	return r.then("For work of your own, add to extlock.toml", "[[extension]] with its path, and editable = true")
}

// dropping judges an install that is made by putting files in a load path. Only
// the entry for that very place, which may be nil, can vouch for it.
func (c *checker) dropping(ctx context.Context, place host.LoadPath, rel string, w fileWrite, entry *lockfile.Entry) *refusal {
	in := install{cmdline.Install{Installer: w.Program, Verb: cmdline.VerbInstall, Hosts: []string{c.hostOf(place)}}, c.Of(place.Scope)}
	oneFolderDeep := rel != "" && !strings.Contains(strings.TrimSuffix(rel, "/"), "/")
	copiesWhole := w.Op == cmdline.OpWrite && w.Tree && !w.Link && !w.Unresolved && w.Source != ""
	if oneFolderDeep && copiesWhole && place.Kind != extlock.Prompt {
		return c.fetching(ctx, in, w.Source, func(candidate *explain.Row) (lockfile.Entry, bool) {
			if candidate.Pin.Path != "" {
				candidate.Fail(errors.New("is only a part of what would be copied"))
			}
			return *cmp.Or(entry, new(lockfile.Entry)), entry != nil
		})
	}
	refused := refuse("%s is in a place that %s loads from, and is not in the lock", w.Path, c.hostOf(place))
	if w.Source != "" {
		return refused.then(addIt, in.addCommand(w.Source))
	}
	return refused.then("Once it is written somewhere else, check, lock and install it", in.addCommand("./FOLDER")).thenOwnWork()
}

// hookScript protects what a locked hook runs from a host's folder of hooks. For
// any other script only the lock could tell, and that is not read for every write.
func (c *checker) hookScript(ctx context.Context, w fileWrite) *refusal {
	inHooksFolder := func(form string) bool {
		dir, _, ok := strings.Cut(hook.Fold(filepath.ToSlash(form))+"/", "/hooks/")
		return ok && strings.HasPrefix(filepath.Base(dir), ".") && filepath.Base(dir) != ".git"
	}
	if w.Op == cmdline.OpMode || !slices.ContainsFunc(w.forms, inHooksFolder) {
		return nil
	}
	return firstRefusal(c.refs(ctx), func(ref *extension.Ref) *refusal {
		locked := func(form string) bool { return ref.Entry.Files.Holds(ref.Scope.ScriptName(form)) }
		if ref.Entry != nil && ref.IsDefined() && slices.ContainsFunc(w.forms, locked) {
			return lockedFiles(*ref, w)
		}
		return nil
	})
}

func lockedFiles(ref extension.Ref, w fileWrite) *refusal {
	refused := refuse("%s belongs to %s, which is locked", w.Path, ref.Title())
	refused.about = extension.New(ref)
	if ref.ExceptionIgnored() {
		return refused.then("Its exception in extlock.toml counts once you trust the project", "extlock trust")
	}
	if w.Op == cmdline.OpRemove {
		refused.then("Remove it", ref.Scope.Command("remove", ref.Selector()))
	}
	return refused.then("Change it by hand, then approve it", ref.Scope.Command("accept", ref.Selector()))
}
