package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/report"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/verify"
)

// advice returns the commands that deal with what the gate found.
func (w *Workspace) advice(u *subject, row report.Extension) []report.Step {
	var steps []report.Step
	name := u.selector()
	add := func(why, verb string, words ...string) {
		if step := u.scope.step(why, verb, words...); !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
	}
	if row.Verdict != extlock.Pass && w.trustWouldHelp(u, row) {
		return []report.Step{{Why: "Its exception in extlock.toml counts once you trust the project", Command: "extlock trust"}}
	}
	if why := u.scope.cfg.Forbidden; why != "" && row.Verdict == extlock.Block &&
		(u.withheld() || slices.ContainsFunc(row.Findings, func(j verify.Judgement) bool { return j.Waivable })) {
		add("No waiver, editable or mutable counts here, since "+why, "policy")
	}
	if slices.ContainsFunc(u.ev.Errors, isEdited) {
		add("Set its tree aside, and build it again", "install --restore", name)
	}
	if u.scope.cfg.Sealed && row.Verdict == extlock.Block && u.withheld() {
		add("No editable, mutable or follow counts here, since a higher layer wants the lock signed", "policy")
	}
	sourced := u.entry != nil && u.entry.Sourced()
	// These find the ways out only for a row that needs them.
	setAside := func() {
		if step, ok := hostUninstall(u); w.canDelete(u) || u.kept {
			add("Set it aside", "remove", name)
		} else if ok && !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
	}
	fromGit := func() {
		if step, ok := w.gitRestore(u); ok && !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
	}
	for _, f := range row.Findings {
		if f.Verdict == extlock.Pass {
			continue
		}
		switch f.Rule {
		case server.RuleUnpinned, server.RuleFloatingTree:
			if _, ok := u.server.Fetches(); ok && !u.unpinnable && u.Key.Kind == extlock.MCP && u.entry != nil && row.Lock == extlock.Locked {
				if u.code.IsZero() {
					add("Lock what it runs", "lock")
				}
				add("Have the host run only that", "pin", name)
			}
		case verify.RuleDrift:
			switch {
			case u.diff != nil && u.ev.Question == verify.Installed:
				add("Read the new text, and approve it", "accept --probe", name)
			case u.Key.Root == enabledRoot && sourced:
				add("If its marketplace has this version, approve it", "update", name)
			case u.ev.Question != verify.Installed:
				add("See the change, and approve it", "update", name)
			case sourced && (u.kept || w.installable(u)):
				add("Keep the change", "accept", name)
				add("Undo it", "install --restore", name)
			default:
				add("Keep the change", "accept", name)
				fromGit()
				setAside()
			}
		case verify.RuleFollowed:
			add("Record it", "accept", name)
		case verify.RuleMissing:
			if sourced && !w.hostsOwn(u) {
				add("Put it back", "install")
			}
			if id := w.lastAside(u); id != "" {
				steps = append(steps, report.Step{Why: "Take it out of quarantine, as it was", Command: report.CommandLine("quarantine restore", id)})
			}
			fromGit()
			if u.scope.onDisk[u.Name] { // the name would take the other copies too
				add("Forget it", "remove", u.Key.String())
			} else {
				add("Forget it", "remove", name)
			}
		case verify.RuleUnlocked:
			if u.Key.Root != enabledRoot && len(u.table) > 0 {
				add("Approve it", "accept", name)
			}
			add("Approve all that is new", "lock")
			setAside()
		case verify.RuleLockLost:
			add("Restore the lock from version control, or if it was removed on purpose", "trust --forget")
		case verify.RuleLockOutdated:
			add("Bring the lock up to date", "lock")
		case verify.RuleLockSecret:
			add("Take it out of the lock", "lock --upgrade")
		case verify.RuleLockStale:
			add("Drop the entry", "lock --prune")
		case verify.RuleMode, verify.RuleBytecodeCache:
			add("Mend it", "install")
		case verify.RuleUntrusted:
			add("Read extlock.toml and .npmrc, then", "trust")
		case extlock.RuleSourceChanged:
			add("See what it has now", "update", name)
		case verify.RuleSignerChanged:
			add("If the publisher confirms it", "update", name, "--signer", signerName(row.Signature))
		case verify.RuleDeniedSource, verify.RuleDeniedDigest, verify.RuleDeniedCapability, verify.RuleReleaseAge,
			verify.RuleSignerRequired, verify.RuleWrongSigner:
			add("See the rules in force", "policy")
		}
	}
	return steps
}

func signerName(sig extlock.Signature) string {
	if len(sig.Signers) == 0 {
		return verify.NoSigner
	}
	return sig.Signers[0].String()
}

// trustWouldHelp reports whether the lack of trust changed a result.
func (w *Workspace) trustWouldHelp(u *subject, row report.Extension) bool {
	if u.scope.trusted || u.scope.cfg.Forbidden != "" {
		return false
	}
	if u.withheld() && !u.scope.cfg.Sealed && (u.decl.Editable || u.decl.Follow && row.Lock == extlock.Drifted ||
		slices.ContainsFunc(row.Changes, func(c extlock.Change) bool { return c.Type == extlock.Added && u.decl.Mutable.Match(c.Path, false) })) {
		return true
	}
	policy := u.scope.cfg.Policy
	policy.Waivers = slices.Concat(policy.Waivers, u.scope.cfg.Withheld)
	return len(u.scope.cfg.Withheld) > 0 && verify.Decide(u.evidence(), policy, w.now).Verdict != row.Verdict
}

// hostUninstall returns the host's own command that takes a plugin away, where that is known.
func hostUninstall(u *subject) (report.Step, bool) {
	known := u.Key.Kind == extlock.Plugin && (u.Key.Root == enabledRoot || slices.Index(u.Hosts, hook.ClaudeCode) == 0)
	command := "claude plugin uninstall " + report.ShellWord(u.Name)
	if u.Key.Root == enabledRoot {
		command += " --scope project"
	}
	return report.Step{Why: "Have its host uninstall it", Command: command}, known && !strings.HasPrefix(u.Name, "-")
}

// gitRestore offers version control's copy of an adopted extension of the project.
func (w *Workspace) gitRestore(u *subject) (report.Step, bool) {
	onlyAdded := !u.ev.Absent && !slices.ContainsFunc(u.ev.Changes, func(c extlock.Change) bool { return c.Type != extlock.Litter && c.Type != extlock.Added })
	if u.scope != w.project || u.entry == nil || u.entry.Sourced() || u.Key.Kind.Defined() || u.Key.Root == enabledRoot || onlyAdded {
		return report.Step{}, false
	}
	_, absent := os.Lstat(filepath.Join(u.scope.dir, ".git"))
	rel, err := filepath.Rel(w.opts.Cwd, w.pathOf(u.scope, u.entry.Key))
	return report.Step{Why: "Go back to git's copy, and lose any edit", Command: "git restore -- " + report.ShellWord(filepath.ToSlash(rel))}, absent == nil && err == nil
}

// lastAside returns the ID of what was last moved from a subject's place to the quarantine.
func (w *Workspace) lastAside(u *subject) string {
	if u.Key.Kind.Defined() {
		return ""
	}
	asides, _ := w.asides() // without them, the other steps still stand
	from := store.Real(u.Path)
	for _, a := range slices.Backward(asides) {
		if a.From == from {
			return a.ID
		}
	}
	return ""
}

// suggestPin is for a server that has just been written to its host's settings.
func (w *Workspace) suggestPin(u *subject) {
	if !u.code.IsZero() && !u.server.pinned {
		u.suggest("Have the host run only these bytes", "pin", u.selector())
		if w.allowListed(u) {
			u.raise(verify.RuleNote, allowListNote)
		}
	}
}

// noteEmpty points from a project that has nothing to the user's own extensions,
// which is where every personal agent keeps them.
func (w *Workspace) noteEmpty(r *report.Report, v *survey) {
	if w.scope != w.project || len(lockable(v.subjects))+len(v.decls) > 0 {
		return
	}
	if slices.ContainsFunc(w.machine.Inventory(extlock.User).Items, func(item host.Item) bool { return item.Key.Kind != extlock.Instructions && !item.Generated }) {
		w.note(r, w.scope, w.scope.lockPath(), verify.NewFinding(verify.RuleNote, "", "is for this project, which has no extensions; yours are in your own scope"),
			w.user.step("For those", r.Command))
	}
}
