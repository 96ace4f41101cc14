package workspace

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/lockfile"
)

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
	u.provisional = true
	u.ev.Generated = false // it would not be, afterwards
	if o := h.verdict(u); o != nil {
		if u.Path == "" && !u.ev.LockLost { // there is nothing to lock or remove yet
			o.next = []report.Step{{Why: "Write it by hand, then approve it", Command: u.scope.command("lock")}}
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
		return o.then("Check, lock and install it", h.addInstead(in, t.Source))
	}
	return o.then("Once it is written somewhere else, check, lock and install it", h.addInstead(in, "./FOLDER")).
		then("For work of your own, add to extlock.toml", ownWork)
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
		o.then("Remove it", u.scope.command("remove", u.selector()))
	}
	return o.then("Change it by hand, then approve it", u.scope.command("accept", u.selector()))
}
