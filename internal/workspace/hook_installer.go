package workspace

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
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// installer judges a call to another program that adds or changes extensions.
func (h *hookRun) installer(ctx context.Context, in cmdline.Install) *objection {
	h.readScopes(ctx)
	if in.Dir != "" && filepath.IsAbs(in.Dir) {
		if places := h.guarded().Holding(h.paths.Forms(in.Dir, true)); len(places) > 0 && places[0].Kind != "" {
			in.Global, in.Hosts = places[0].Scope == extlock.User, []string{h.hostOf(places[0].LoadPath)}
		} else if _, inside := h.paths.Within(h.project.dir, []string{in.Dir}); !inside {
			in.Uncertain = cmp.Or(in.Uncertain, "it installs outside the project, in "+in.Dir)
		}
	}
	if h.scope = h.project; in.Global {
		h.scope = h.user
	}
	if o := h.unusable(h.scope, "this install"); o != nil {
		return o
	}
	switch in.Verb {
	case cmdline.VerbUpdate:
		return objectf("%s would replace extensions with versions that nobody has approved", in.Installer).
			then("See what would change, and approve it", h.scope.command("update", in.Names...))
	case cmdline.VerbAddMarketplace:
		o := objectf("%s would add a marketplace that nobody has approved", in.Installer)
		for _, reference := range in.References {
			o.then("Add one of its plugins", h.addInstead(in, "plugin:NAME@"+reference))
		}
		return o
	case cmdline.VerbEnable:
		return h.enabling(ctx, in)
	case cmdline.VerbAddServer:
		return h.addingServer(ctx, in)
	}
	if len(in.References) == 0 {
		return objectf("what %s would install cannot be checked: %s", in.Installer, in.Uncertain).
			then("Check and install each extension", h.addInstead(in, "REFERENCE"))
	}
	return firstObjection(in.References, func(reference string) *objection { return h.fetching(ctx, in, reference, h.recordOf) })
}

// fetching judges one reference. It asks the source only if the lock or the
// policy could let the answer through. Record finds the entry that a candidate answers to.
func (h *hookRun) fetching(ctx context.Context, in cmdline.Install, reference string, record func(*subject) (lockfile.Entry, bool)) *objection {
	s, add := h.scope, h.addInstead(in, reference)
	refuse := func(o *objection) *objection { return o.then("Check, lock and install it", add) }
	req, err := h.parse(Want{Reference: reference, Skills: in.Skills, Kind: in.Kind})
	switch {
	case in.Uncertain != "":
		return refuse(objectf("what %s would install cannot be checked: %s", in.Installer, in.Uncertain))
	case err != nil:
		return refuse(objectf("what %s would install cannot be checked: %v", in.Installer, err))
	case filepath.IsAbs(reference) && h.writesTo(reference):
		return refuse(objectf("%s cannot be checked, because the same command changes it", reference))
	}
	known := slices.ContainsFunc(s.lock.Entries(), func(e lockfile.Entry) bool {
		return e.Reference == req.ref.String() || e.Sourced() && e.Pin.Source == req.ref.Source() ||
			req.ref.Type() == extlock.SourceLocal && !e.Key.Kind.Defined()
	})
	candidates := []*subject{h.blank(req)}
	if known || s.cfg.AllowCleanInstalls {
		h.subjects(ctx) // for the hosts in use, and the names that are shared
		found, err := h.resolve(ctx, req)
		if _, several := errors.AsType[*UsageError](err); several && len(req.skills) == 0 {
			req.skills = []string{"*"} // the installer may take any of them
			found, err = h.resolve(ctx, req)
		}
		if err != nil {
			why, _, _ := strings.Cut(err.Error(), "\n")
			return refuse(objectf("what %s would install cannot be checked: %s", in.Installer, why))
		}
		candidates = found
	}
	return firstObjection(candidates, func(u *subject) *objection {
		if e, ok := record(u); ok && u.files != nil {
			u.compareTo(e)
		}
		return h.arriving(u, report.Step{Why: "Check, lock and install it", Command: add})
	})
}

// writesTo reports whether the call changes anything at or below a path.
func (h *hookRun) writesTo(source string) bool {
	return slices.ContainsFunc(h.call.Writes, func(w hook.Write) bool {
		if w.Op == cmdline.OpMode || w.Op == cmdline.OpRemove && w.Program == "mv" && w.Path == source {
			return false
		}
		_, below := h.paths.Within(source, h.paths.Forms(w.Path, true))
		_, above := h.paths.Within(w.Path, h.paths.Forms(source, true))
		return below || above || w.Unresolved
	})
}

// arriving asks the gate about something that is not installed yet. It has to
// be in the lock, unless policy takes a check with no finding in place of that.
func (h *hookRun) arriving(u *subject, add report.Step) *objection {
	u.ev.Question = verify.Candidate
	u.requireTrust()
	reason := "it is the one in the lock"
	if u.entry == nil {
		clean := u.ev.Scanned && !slices.ContainsFunc(h.rows(u), func(row report.Extension) bool { return row.Verdict != extlock.Pass })
		switch u.next, reason = []report.Step{add}, "allow_clean_installs is set, and the check found nothing"; {
		case u.ev.LockLost:
			u.raise(verify.RuleLockLost, "is not locked, because the lock that was here is gone")
			u.next = append(u.next, u.scope.step("If the lock was removed on purpose", "trust --forget"))
		case !u.scope.cfg.AllowCleanInstalls:
			u.raise(verify.RuleUnlocked, "is not in the lock")
		case !clean:
			u.raise(verify.RuleUnlocked, "is not in the lock, and its check was not clean")
		}
	}
	o := h.verdict(u)
	if o == nil {
		h.approved = append(h.approved, h.hookEvent(h.call, "allowed", reason, u))
	}
	return o
}

// enabling lets a plugin be switched on that is locked, and as the lock has it.
func (h *hookRun) enabling(ctx context.Context, in cmdline.Install) *objection {
	if in.Uncertain != "" {
		return objectf("what %s would switch on cannot be checked: %s", in.Installer, in.Uncertain)
	}
	return firstObjection(in.Names, func(name string) *objection {
		named := slices.DeleteFunc(slices.Clone(h.subjects(ctx)), func(u *subject) bool {
			return u.Key.Kind.Defined() || u.Name != name && u.Name+skillsDir != name && !strings.HasPrefix(u.Name, name+"@")
		})
		if len(named) == 0 || slices.ContainsFunc(named, func(u *subject) bool { return u.entry == nil && !u.ev.Editable }) {
			return objectf("%s would switch on %q, which is not in the lock", in.Installer, name).then("Approve it", h.scope.command("lock"))
		}
		return firstObjection(named, func(u *subject) *objection {
			o := h.loadable(ctx, u)
			if o == nil {
				h.approved = append(h.approved, h.hookEvent(h.call, "allowed", "it is the one in the lock", u))
			}
			return o
		})
	})
}

// addingServer lets a server be added whose entry will be the one in the lock.
func (h *hookRun) addingServer(ctx context.Context, in cmdline.Install) *objection {
	h.subjects(ctx) // for the servers that hosts have, and the names that are shared
	add := h.scope.step("Add it by hand, then approve it", "lock")
	if in.Definition == nil {
		return objectf("what %s would add cannot be checked: %s", in.Installer, in.Uncertain).then(add.Why, add.Command)
	}
	inspected := func(key extlock.Key, raw []byte, d depth) *subject {
		def := *in.Definition
		def.Raw, def.Transport = raw, cmp.Or(def.Transport, extlock.Stdio)
		u := h.newSubject(h.scope, host.Item{Key: key, Name: in.Name, Definition: &def, Dir: h.project.dir})
		if e, ok := h.scope.lock.Get(key); ok {
			u.locked(e)
			u.Path = h.pathOf(h.scope, key)
		}
		h.inspect(ctx, u, d)
		return u
	}
	u := inspected(extlock.Key{Kind: extlock.MCP}, in.Definition.Raw, scanning)
	h.runs[h.call.Cwd].conceal(u.server.secrets...)
	// Only for a bare package is it certain that add would give the same entry.
	if runs := u.server.References; len(runs) == 1 && !strings.Contains(runs[0], "://") && bare(in.Definition) {
		add = report.Step{Why: "Check, lock and install it", Command: h.addInstead(in, runs[0], "--kind", "mcp", "--name", in.Name)}
	}
	if in.Uncertain != "" {
		return objectf("what %s would add cannot be checked: %s", in.Installer, in.Uncertain).then(add.Why, add.Command)
	}
	for _, e := range h.scope.lock.Entries() {
		if e.Key.Kind != extlock.MCP || e.Name != in.Name {
			continue
		}
		// The lock has the entry as its host writes it, which may be with an empty env.
		spellings := [][]byte{in.Definition.Raw}
		if _, own, err := h.machine.ServerEntry(e.Key, *in.Definition); err == nil {
			if v, _ := conf.Parse(own, conf.JSON); v.Get("env") == nil {
				spellings = append(spellings, v.With("env", conf.NewObject()).JSON())
			}
			spellings = append(spellings, own)
		}
		for _, raw := range spellings {
			if u = inspected(e.Key, raw, hashing); !u.edited() {
				return h.arriving(u, add)
			}
		}
		u.suggest("Change it by hand, then approve it", "accept", u.selector())
	}
	return h.arriving(u, add)
}

// bare reports whether a server is given nothing but the package that it runs.
func bare(def *extlock.Definition) bool {
	return len(def.Env) == 0 && def.Cwd == "" && len(cmdline.Parse(*def).Args) == 0
}

// staged judges the files that a host has fetched, against the user's lock.
func (h *hookRun) staged(ctx context.Context, s *hook.Staged) *objection {
	if s == nil {
		return nil
	}
	h.subjects(ctx)
	if h.scope = h.user; h.broken[h.user] != nil {
		return h.unusable(h.user, "this install")
	}
	fresh := func() *subject {
		u := h.newSubject(h.user, host.Item{Key: extlock.Key{Kind: s.Kind}, Name: s.Name, Path: s.Path})
		if ref, err := registry.Parse(s.Reference); err == nil && ref.Source() != "" {
			u.ev.Pin = extlock.Pin{Type: ref.Type(), Source: ref.Source()}
		}
		return u
	}
	add := h.user.step("Check, lock and install it", "add", cmp.Or(s.Reference, "REFERENCE"), "--host", h.call.Host)
	for _, own := range h.view.subjects { // it asks too before it installs what a skill needs
		if own.Key.Kind == s.Kind && own.ev.Editable && h.paths.Real(own.Path) == h.paths.Real(s.Path) {
			return h.loadable(ctx, own)
		}
	}
	var u *subject
	for _, e := range h.user.lock.Entries() {
		if e.Key.Kind == s.Kind && (e.Name == s.Name || filepath.Base(e.Key.Path) == s.Name || e.Sourced() && e.Pin.Source == fresh().ev.Pin.Source) {
			u = fresh()
			u.locked(e)
			if h.inspect(ctx, u, hashing); !u.edited() {
				break
			}
		}
	}
	if u == nil {
		if u = fresh(); h.user.cfg.AllowCleanInstalls {
			if h.inspect(ctx, u, scanning); u.ev.Pin.IsZero() && len(h.user.cfg.Policy.DenySources) > 0 {
				u.fail(errors.New("the host does not say whose it is, so deny_sources cannot be applied"))
			}
		}
	}
	return h.arriving(u, add)
}

// addInstead is the call of add that does what an installer was asked to.
func (h *hookRun) addInstead(in cmdline.Install, words ...string) string {
	for _, skill := range in.Skills {
		words = append(words, "--skill", skill)
	}
	for _, id := range in.Hosts {
		if h.knownHost(id) == nil {
			words = append(words, "--host", id)
		}
	}
	return h.scope.command("add", words...)
}
