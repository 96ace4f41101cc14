package explain

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/start"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/verify"
)

// An adviser collects the commands that deal with what the gate found, once each.
type adviser struct {
	*Row
	told  verify.Evidence
	steps []report.Step
}

func (a *adviser) add(why, verb string, words ...string) {
	a.addStep(a.Scope.Step(why, verb, words...), true)
}

func (a *adviser) addStep(step report.Step, applies bool) {
	if applies && !slices.Contains(a.steps, step) {
		a.steps = append(a.steps, step)
	}
}

func failedWith[E error](told verify.Evidence) bool {
	return slices.ContainsFunc(told.Errors, func(err error) bool {
		_, ok := errors.AsType[E](err)
		return ok
	})
}

func (r *Row) advice(line report.Extension, told verify.Evidence) []report.Step {
	a, s := &adviser{Row: r, told: told}, r.Scope
	// Each of these is the only way on.
	switch {
	case r.AwaitsUpgrade() && r.Purpose.Has(decide.Adopt|decide.Install):
		a.add("Upgrade the lock, which also locks this", "lock --upgrade")
	case r.IsSetting() && r.Absent && r.Entry != nil:
		a.add("Drop the approval", "lock")
	case r.Namesake != nil:
		a.add("Use another name with --name, or first", "remove", r.WithEntry(*r.Namesake).Selector())
	case r.Self().Pinned && failedWith[*start.BuildError](told):
		a.add("Once that is mended, build its tree", "install", r.Selector())
	case slices.Contains(told.Errors, decide.ErrCodeNotLocked):
		a.add("Lock that first", "lock")
	case line.Verdict != extlock.Pass && r.trustWouldHelp(line):
		a.addStep(report.Step{Why: "Its exception in extlock.toml counts once you trust the project", Command: "extlock trust"}, true)
	}
	if a.steps != nil {
		return a.steps
	}
	blocked := line.Verdict == extlock.Block
	waivable := slices.ContainsFunc(line.Findings, func(j verify.Judgement) bool { return j.Waivable })
	if blocked && s.Config.Forbidden != "" && (waivable || r.ExceptionIgnored()) {
		a.add("No waiver, editable or mutable counts here, since "+s.Config.Forbidden, "policy")
	}
	if failedWith[*deps.EditedError](told) {
		a.add("Set its tree aside, and build it again", "install --restore", r.Selector())
	}
	if blocked && s.Config.Sealed && r.ExceptionIgnored() {
		a.add("No editable, mutable or follow counts here, since a higher layer wants the lock signed", "policy")
	}
	for _, finding := range line.Findings {
		if finding.Verdict != extlock.Pass {
			a.forRule(finding.Rule, line)
		}
	}
	return a.steps
}

func (a *adviser) forRule(rule string, line report.Extension) {
	name := a.Selector()
	switch rule {
	case definition.RuleUnpinned, definition.RuleFloatingTree:
		a.forFloating(line)
	case verify.RuleDrift:
		a.forDrift()
	case verify.RuleMissing:
		a.forMissing()
	case verify.RuleUnlocked:
		if !a.IsEnabled() && len(a.Table) > 0 {
			a.add("Approve it", "accept", name)
		}
		a.add("Approve all that is new", "lock")
		a.setAside()
	case verify.RuleFollowed:
		a.add("Record it", "accept", name)
	case verify.RuleLockLost:
		a.add("Restore the lock from version control, or if it was removed on purpose", "trust --forget")
	case verify.RuleLockOutdated:
		a.add("Bring the lock up to date", "lock")
	case verify.RuleLockSecret:
		a.add("Take it out of the lock", "lock --upgrade")
	case verify.RuleLockStale:
		a.add("Drop the entry", "lock --prune")
	case verify.RuleMode, verify.RuleBytecodeCache:
		a.add("Mend it", "install")
	case verify.RuleUnapproved:
		a.forUnapproved(line)
	case verify.RuleRevoked:
		a.forRevoked()
	case verify.RuleCatalogStale:
		a.add("Fetch the latest", "catalog sync")
	case verify.RuleGrantsChanged:
		a.add("See the difference, and record it", "sandbox", name)
	case verify.RuleUnconfined:
		a.forUnconfined()
	case verify.RuleUntrusted:
		a.add("Read extlock.toml and .npmrc, then", "trust")
	case extlock.RuleSourceChanged:
		a.add("See what it has now", "update", name)
	case verify.RuleSignerChanged:
		signer := verify.NoSigner
		if len(line.Signature.Signers) > 0 {
			signer = line.Signature.Signers[0].String()
		}
		// Naming the signer does not help where a [[signer]] table asks for another.
		if !slices.ContainsFunc(line.Findings, func(j verify.Judgement) bool {
			return j.Rule == verify.RuleSignerRequired || j.Rule == verify.RuleWrongSigner
		}) {
			a.add("If the publisher confirms it", "update", name, "--signer", signer)
		}
	case verify.RuleDeniedSource, verify.RuleDeniedDigest, verify.RuleDeniedCapability, verify.RuleReleaseAge,
		verify.RuleSignerRequired, verify.RuleWrongSigner, verify.RuleUncovered:
		a.add("See the rules in force", "policy")
	}
}

func (a *adviser) forFloating(line report.Extension) {
	self := a.Self()
	launch, fetches := self.Launch()
	alreadyHeld := self.Pinned && !self.Code.IsZero()
	cannotBeLocked := self.Unpinnable || self.Code.IsZero() && launch.FromAddress()
	if !fetches || alreadyHeld || cannotBeLocked || a.Entry == nil || line.Lock != extlock.Locked {
		return
	}
	if self.Code.IsZero() && a.Scope.Mode.Command == "lock" {
		return // it has just been tried, and the row says why that failed
	}
	if self.Code.IsZero() {
		a.add("Lock what it runs", "lock")
	}
	a.add("Have the host run only that", "pin", a.Selector())
}

func (a *adviser) forDrift() {
	name, onDisk := a.Selector(), a.told.Question == verify.Installed
	switch {
	case onDisk && a.Diff != nil:
		a.add("Read the new text, and approve it", "accept --probe", name)
	case onDisk && a.Held():
		a.add("Keep the change", "accept", name)
		a.add("Undo it", "install --restore", name)
	case onDisk && a.Holdable() && a.Sourced():
		a.add("Approve this version", "accept", name)
		a.add("Go back to the locked one, and pin it", "install --restore", name)
	case a.IsEnabled() && a.Sourced():
		a.add("If its marketplace has this version, approve it", "update", name)
	case !onDisk:
		a.add("See the change, and approve it", "update", name)
	case a.Sourced() && (a.InAgentProject || a.Installable()):
		a.add("Keep the change", "accept", name)
		a.add("Undo it", "install --restore", name)
	default:
		a.add("Keep the change", "accept", name)
		a.goBack("Undo it")
		if !a.IsDefined() && a.Installable() && a.Scope.Config.Exceptions {
			a.add("If it is your own work, make it editable", "accept --mine", name)
		}
		a.setAside()
	}
}

// goBack names the way to the locked files of an extension that has no source.
func (a *adviser) goBack(why string) {
	if a.Restorable() {
		a.add(why, "install --restore", a.Selector())
	} else {
		a.addStep(GitRestore(a.Extension))
	}
}

func (a *adviser) forMissing() {
	if a.Held() || a.Sourced() && !a.OnlyHostInstalls() {
		a.add("Put it back", "install")
	} else {
		a.goBack("Put it back")
	}
	if id := a.Scope.LastQuarantined(a.Path); id != "" && !a.IsDefined() {
		a.addStep(report.Step{Why: "Take it out of quarantine, as it was", Command: report.CommandLine("quarantine restore", id)}, true)
	}
	if a.Scope.Names.OnDisk[a.Name] { // the name would take the other copies too
		a.add("Forget it", "remove", a.Key.String())
	} else {
		a.add("Forget it", "remove", a.Selector())
	}
}

func (a *adviser) setAside() {
	switch {
	case a.IsSetting() && a.Removable():
		a.add("Take it out of the file", "remove", a.Selector())
	case a.Removable() || a.InAgentProject:
		a.add("Set it aside", "remove", a.Selector())
	default:
		a.addStep(HostUninstall(a.Ref))
	}
}

// trustWouldHelp reports whether the lack of trust changed a result.
func (r *Row) trustWouldHelp(line report.Extension) bool {
	settings := r.Scope.Config
	if r.Scope.Trusted || settings.Forbidden != "" {
		return false
	}
	if r.ExceptionIgnored() && !settings.Sealed {
		mutable := func(c extlock.Change) bool { return c.Type == extlock.Added && r.Decl.Mutable.Match(c.Path, false) }
		if r.Decl.Editable || r.Decl.Follow && line.Lock == extlock.Drifted || slices.ContainsFunc(line.Changes, mutable) {
			return true
		}
	}
	return (len(settings.Withheld) > 0 || settings.CatalogsWithheld) && r.VerdictIfTrusted() != line.Verdict
}

// HostUninstall returns the host's own command that takes a plugin away, and whether that is known.
func HostUninstall(ref extension.Ref) (report.Step, bool) {
	command := "claude plugin uninstall " + report.ShellWord(ref.Name)
	if ref.IsEnabled() {
		command += " --scope project"
	}
	claudes := ref.IsEnabled() || slices.Index(ref.Hosts, hook.ClaudeCode) == 0
	known := claudes && ref.Key.Kind == extlock.Plugin && !strings.HasPrefix(ref.Name, "-")
	return report.Step{Why: "Have its host uninstall it", Command: command}, known
}

// GitRestore returns the command that brings back git's copy of an adopted
// extension of the project, and whether that would help.
func GitRestore(ext *extension.Extension) (report.Step, bool) {
	s := ext.Scope
	adoptedFolder := ext.Entry != nil && !ext.Sourced() && !ext.IsDefined() && !ext.IsEnabled()
	lostSomething := ext.Absent || ext.HasChange(extlock.Removed, extlock.Modified, extlock.Mode, extlock.LineEndings)
	if s.IsUser() || ext.InAgentProject || !adoptedFolder || !lostSomething {
		return report.Step{}, false
	}
	_, noRepository := os.Lstat(filepath.Join(s.Dir, ".git"))
	rel, err := filepath.Rel(s.Cwd, s.PathOf(ext.Entry.Key))
	command := "git restore -- " + report.ShellWord(filepath.ToSlash(rel))
	return report.Step{Why: "Go back to git's copy, and lose any edit", Command: command}, noRepository == nil && err == nil
}

func (a *adviser) forUnconfined() {
	switch {
	case !a.IsServer() || a.Self().Unconfinable() != "":
		a.add("See the rules in force", "policy")
	case a.Entry == nil:
	case a.NeedsPin():
		a.add("Have it start through extlock", "pin", a.Selector())
	case a.ApprovedGrants() != nil:
		a.add("Confine it as it was approved", "sandbox", append([]string{a.Selector()}, extension.GrantFlags(*a.ApprovedGrants())...)...)
	default:
		a.add("Confine it", "sandbox", a.Selector())
	}
}
